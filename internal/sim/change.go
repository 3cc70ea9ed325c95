package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"syscall"

	"rdmarun/internal/sim/hardware"
)

// Break plants a fault in the running cluster.
func (c *Cluster) Break(fault hardware.Fault) error {
	return c.change(func(d *hardware.Description) error {
		d.Faults = append(d.Faults, fault)
		return nil
	})
}

// Repair fixes the faults that were planted at a port, at a host or a switch and its ports, or with "all" anywhere.
func (c *Cluster) Repair(place string) error {
	return c.change(func(d *hardware.Description) error {
		var elsewhere []string
		planted := len(d.Faults)
		d.Faults = slices.DeleteFunc(d.Faults, func(f hardware.Fault) bool {
			here := place == hardware.Everywhere || f.At == place || strings.HasPrefix(f.At, place+"/")
			if !here {
				elsewhere = append(elsewhere, string(f.Kind)+":"+f.At)
			}
			return here
		})
		switch {
		case planted == 0:
			return errors.New("the cluster has no fault")
		case len(d.Faults) == planted:
			return fmt.Errorf("no fault was planted at %s; there are %s", place, strings.Join(elsewhere, ", "))
		}
		return nil
	})
}

// SwapCard replaces a port's card with one of the same make. device, unless
// empty, is the new card's name. The port's faults stay until Repair.
func (c *Cluster) SwapCard(port, device string) error {
	return c.Work(hardware.Work{Port: port, SwapCard: true, Device: device})
}

// MoveCable takes a port's cable to a free port of the same switch.
func (c *Cluster) MoveCable(port string) error {
	return c.Work(hardware.Work{Port: port, MoveCable: true})
}

// Work does what a technician would, and fixes no fault.
func (c *Cluster) Work(job hardware.Work) error {
	return c.change(func(d *hardware.Description) error {
		d.Work = append(d.Work, job)
		return nil
	})
}

// change builds the machines anew, and brings the hosts that differ into line.
func (c *Cluster) change(edit func(*hardware.Description) error) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	d := c.description
	d.Faults, d.Work = slices.Clone(d.Faults), slices.Clone(d.Work)
	if err := edit(&d); err != nil {
		return err
	}
	machines, err := d.Build()
	if err != nil {
		return err
	}
	for i, host := range c.hosts {
		if host.init != nil && !reflect.DeepEqual(setAtBoot(host.Machine()), setAtBoot(machines[i])) {
			return fmt.Errorf("%s: low-memlock, ordinary-memlock, old-driver and pending-firmware cannot change while a host runs", host.Name())
		}
	}
	c.description = d
	c.traffic.SetMachines(machines)
	c.switches.Show(machines, c.network)
	var errs []error
	for i, host := range c.hosts {
		if !reflect.DeepEqual(host.Machine(), machines[i]) {
			errs = append(errs, host.become(machines[i]))
		}
	}
	return errors.Join(errs...)
}

func setAtBoot(m *hardware.Machine) []string {
	settings := []string{m.OFED, fmt.Sprint(m.LowMemlock, m.OrdinaryMemlock)}
	for _, port := range m.Ports {
		if port.Flash != "" {
			settings = append(settings, port.PCIAddress())
		}
	}
	return settings
}

func (h *Host) become(machine *hardware.Machine) error {
	before := h.Machine()
	h.machine.Store(machine)
	if h.init == nil {
		if machine.Unreachable {
			return nil
		}
		h.config.Machine = machine
		return errors.Join(syscall.Listen(int(h.socket.Fd()), syscall.SOMAXCONN), h.boot())
	}
	root := h.Root()
	// The host's own copy has the paths that it sees.
	config, err := readConfig(root)
	if err != nil {
		return err
	}
	oldLinks := links(config)
	config.Machine = machine
	data, err := json.Marshal(config)
	errs := []error{err, os.WriteFile(root+configPath+".new", data, 0o600), os.Rename(root+configPath+".new", root+configPath)}
	for path, target := range links(config) {
		if oldLinks[path] == "" {
			errs = append(errs, os.Symlink(target, root+path))
		}
		delete(oldLinks, path)
	}
	for path := range oldLinks {
		errs = append(errs, os.Remove(root+path))
	}
	for path, text := range deviceFiles(machine) {
		errs = append(errs, os.MkdirAll(root+deviceFolder, 0o755), os.WriteFile(root+path, []byte(text), 0o644))
	}
	return errors.Join(errors.Join(errs...), machine.RedrawSysfs(root+"/sys", before, h.written), writeRoutes(root, config))
}
