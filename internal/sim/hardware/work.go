package hardware

import (
	"fmt"
	"regexp"
	"slices"
)

// Work is what a technician did to a port. It fixes no fault.
type Work struct {
	// Port is its id before any work.
	Port string
	// SwapCard gives the card new GUIDs and MACs, and Device, if set, is the port's new device name.
	SwapCard bool
	Device   string
	// MoveCable takes the cable to a free port of the same leaf.
	MoveCable bool
	// NewModule replaces the port's module. With Other it trades modules, or with SwapCables its place on their leaf.
	NewModule, SwapCables bool
	Other                 string
}

var deviceName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

func doWork(machines []*Machine, jobs []Work) error {
	ports, owners := map[string]*Port{}, map[*Port]*Machine{}
	lastSocket := map[string]int{}
	for _, machine := range machines {
		for _, port := range machine.Ports {
			if ports[port.ID()] == nil { // A bond goes by its first member.
				ports[port.ID()], owners[port] = port, machine
			}
			lastSocket[port.leaf()] = max(lastSocket[port.leaf()], port.LeafPort)
		}
	}
	for i, job := range jobs {
		port := ports[job.Port]
		if port == nil {
			return fmt.Errorf("there is no port %q; a port is HOST/DEVICE/1, by the name that it started with", job.Port)
		}
		for _, other := range owners[port].Ports {
			if job.SwapCard && other.card() == port.card() {
				other.Swaps++
			}
		}
		if job.Device != "" {
			taken := slices.ContainsFunc(owners[port].Ports, func(p *Port) bool { return p != port && p.Device == job.Device })
			if taken || !deviceName.MatchString(job.Device) || len(job.Device) > 31 {
				return fmt.Errorf("%q is not a valid and unused device name", job.Device)
			}
			port.Device = job.Device
		}
		if err := job.trade(port, ports[job.Other], maxSerial+1+i); err != nil {
			return err
		}
		if job.MoveCable {
			if port.LeafPort = lastSocket[port.leaf()] + 1; port.LeafPort == port.FirstUplink {
				port.LeafPort += port.Uplinks
			}
			lastSocket[port.leaf()] = port.LeafPort
		}
	}
	return nil
}

func (job Work) trade(port, other *Port, newModule int) error {
	switch {
	case job.NewModule:
		port.Module = newModule
	case job.Other == "":
	case other == nil || job.SwapCables && other.leaf() != port.leaf():
		return fmt.Errorf("there is no port %q, or it is on another leaf", job.Other)
	case job.SwapCables:
		port.LeafPort, other.LeafPort = other.LeafPort, port.LeafPort
	default:
		port.Module, other.Module = other.Module, port.Module
	}
	return nil
}
