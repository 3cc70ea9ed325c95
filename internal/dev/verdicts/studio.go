package main

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
	"rdmarun/internal/sim/switches"
	"rdmarun/transport"
)

// sysroot is every host's rdma_sysroot, so that scripts and answers are the same wherever a host is
// drawn. Its space makes sure that a script has it in quotes.
const sysroot = "/simulated root"

// studio runs scripts on drawn hosts, and remembers the answers. It serves one run at a time.
type studio struct {
	*sim.Studio
	switches *switches.Service
	folder   string
	hosts    map[[sha256.Size]byte]*drawnHost

	mutex       sync.Mutex
	inspections []string
}

// drawnHost stands for all the machines that look the same without traffic.
type drawnHost struct {
	digest  [sha256.Size]byte
	folder  string
	still   func() (*sim.Still, error)
	answers module.Memo
	// kept marks a healthy one, which every fault has use for.
	kept bool
}

func newStudio() (*studio, error) {
	executable, err := simtest.Executable()
	if err != nil {
		return nil, err
	}
	// A host is thousands of files, which are drawn several times as fast in memory.
	folder, err := os.MkdirTemp("/dev/shm", "verdicts-")
	if err != nil {
		if folder, err = os.MkdirTemp("", "verdicts-"); err != nil {
			return nil, err
		}
	}
	s := &studio{folder: folder, hosts: map[[sha256.Size]byte]*drawnHost{}}
	if s.Studio, err = sim.NewStudio(folder, executable); err == nil {
		s.switches, err = switches.Listen(s.Switches())
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(folder))
	}
	return s, nil
}

func (s *studio) close() error { return errors.Join(s.switches.Close(), os.RemoveAll(s.folder)) }

// forget removes the hosts that were drawn for a fault.
func (s *studio) forget() (err error) {
	for digest, host := range s.hosts {
		if !host.kept {
			delete(s.hosts, digest)
			err = errors.Join(err, os.RemoveAll(host.folder))
		}
	}
	return err
}

func (s *studio) host(machine *hardware.Machine) *drawnHost {
	shown := atRest(*machine)
	text, _ := json.Marshal(shown) // The stand-ins are given the same.
	digest := sha256.Sum256(text)
	if s.hosts[digest] == nil {
		host := &drawnHost{digest: digest}
		host.still = sync.OnceValues(func() (_ *sim.Still, err error) {
			if host.folder, err = os.MkdirTemp(s.folder, ""); err != nil {
				return nil, err
			}
			return s.Draw(host.folder, shown)
		})
		s.hosts[digest] = host
	}
	return s.hosts[digest]
}

// atRest takes away the faults that only traffic meets.
func atRest(m hardware.Machine) hardware.Machine {
	m.Faults, m.Unreachable, m.Firewalled = nil, false, false
	calm := func(p *hardware.Port) *hardware.Port {
		port := *p
		port.Faults, port.Traffic, port.SendShare, port.ReceiveShare = nil, hardware.Traffic{}, 1, 1
		port.Dead, port.Hangs, port.Firewalled, port.Adaptive = false, false, false, false
		return &port
	}
	m.Ports, m.Idle, m.Planes = lists.Map(m.Ports, calm), lists.Map(m.Idle, calm), lists.Map(m.Planes, calm)
	return m
}

// run runs a script once for each setting, which stands for whatever else its answer depends on.
func (h *drawnHost) run(script, setting string) (sim.Output, error) {
	return module.Once(&h.answers, setting+script, func() (sim.Output, error) { return h.runAnew(script) })
}

func (h *drawnHost) runAnew(script string) (sim.Output, error) {
	still, err := h.still()
	if err != nil {
		return sim.Output{}, err
	}
	output, err := still.Run(strings.ReplaceAll(script, sysroot, h.folder))
	output.Stdout = strings.ReplaceAll(output.Stdout, h.folder, sysroot)
	return output, err
}

// inspect is run for the scripts that begin by reading the host's facts. All those that the
// studio has met are run together, so that the host is read once and not for each.
func (s *studio) inspect(h *drawnHost, script string) (sim.Output, error) {
	s.mutex.Lock()
	if !slices.Contains(s.inspections, script) {
		s.inspections = append(s.inspections, script)
	}
	scripts := s.inspections
	s.mutex.Unlock()
	return module.Once(&h.answers, script, func() (sim.Output, error) {
		const divider = "\n-- the next script --\n"
		stem := commonLines(scripts)
		ends := lists.Map(scripts, func(one string) string {
			return "printf %s " + transport.Quote(divider) + "\n(:\n" + one[len(stem):] + "\n) || exit\n"
		})
		all, err := h.run(stem+"wait\n"+strings.Join(ends, ""), "")
		if parts := strings.Split(all.Stdout, divider); all.Status == 0 && err == nil {
			all.Stdout = parts[0] + parts[1+slices.Index(scripts, script)]
		}
		return all, err
	})
}

// commonLines returns the whole lines that all the texts start with.
func commonLines(texts []string) string {
	first, last := slices.Min(texts), slices.Max(texts)
	same := 0
	for same < len(first) && first[same] == last[same] {
		same++
	}
	return first[:strings.LastIndexByte(first[:same], '\n')+1]
}
