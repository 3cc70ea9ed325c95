package hardware

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// FaultKind names something that can be wrong.
type FaultKind string

// The faults. Unreachable strikes a host, and the others a port.
const (
	Slow        FaultKind = "slow"
	SlowSend    FaultKind = "slow-send"
	SlowReceive FaultKind = "slow-receive"
	Dead        FaultKind = "dead"
	Hanging     FaultKind = "hanging"
	PortDown    FaultKind = "port-down"
	PCIeX8      FaultKind = "pcie-x8"
	Unreachable FaultKind = "unreachable"
)

// Fault is one thing wrong in one place.
type Fault struct {
	Kind FaultKind
	// At is a port as reports name it, "node07/mlx5_0/1", a host for all its ports, or "all".
	At string
	// Share is the part of its bandwidth that a slow port keeps. Zero means 0.4.
	Share float64
}

func (f Fault) share() float64 { return cmp.Or(f.Share, 0.4) }

// An effect changes the host, or a port of it, that a fault strikes. A new fault
// is a row here and, if none serves, a field of Port that sysfs or PathBetween reads.
type effect struct {
	// layer, if set, is the only one whose ports it strikes.
	layer  LinkLayer
	onHost func(*Machine)
	onPort func(*Machine, *Port, Fault)
}

var effects = withTraffic(withConditions(map[FaultKind]effect{
	Slow:        {onPort: func(_ *Machine, p *Port, f Fault) { p.SendShare, p.ReceiveShare = f.share(), f.share() }},
	SlowSend:    {onPort: func(_ *Machine, p *Port, f Fault) { p.SendShare = f.share() }},
	SlowReceive: {onPort: func(_ *Machine, p *Port, f Fault) { p.ReceiveShare = f.share() }},
	Dead:        {onPort: func(_ *Machine, p *Port, _ Fault) { p.Dead = true }},
	Hanging:     {onPort: func(_ *Machine, p *Port, _ Fault) { p.Hangs = true }},
	PortDown:    {onPort: func(_ *Machine, p *Port, _ Fault) { p.Down = true }},
	PCIeX8:      cardEffect(func(p *Port) { p.Trained.Width = min(p.Trained.Width, 8) }),
	Unreachable: {onHost: func(m *Machine) { m.Unreachable = true }},
}))

// FaultKinds lists the faults that can be planted.
func FaultKinds() string {
	var names []string
	for _, kind := range slices.Sorted(maps.Keys(effects)) {
		names = append(names, string(kind))
	}
	return strings.Join(names, ", ")
}

func (f Fault) plant(machines []*Machine) error {
	effect, known := effects[f.Kind]
	if !known {
		return fmt.Errorf("no such fault; there are %s", FaultKinds())
	}
	if f.Share < 0 || f.Share >= 1 {
		return fmt.Errorf("the share %g is not between 0 and 1", f.Share)
	}
	if f.Kind == SlowUplink && len(machines) <= HostsPerRack {
		return fmt.Errorf("a cluster has uplinks only with more than %d hosts", HostsPerRack)
	}
	planted := false
	for _, machine := range machines {
		whole := machine.Name == f.At || f.At == "all"
		if effect.onHost != nil && whole {
			effect.onHost(machine)
			planted = true
		}
		for _, port := range machine.Ports {
			if effect.onPort != nil && cmp.Or(effect.layer, port.Card.LinkLayer) == port.Card.LinkLayer && (whole || port.ID() == f.At) {
				effect.onPort(machine, port, f)
				planted = true
			}
		}
	}
	switch {
	case planted:
		return nil
	case effect.onHost != nil:
		return fmt.Errorf("there is no host %q", f.At)
	case effect.layer != "":
		return fmt.Errorf("there is no %s port, or host with one, named %q", effect.layer, f.At)
	default:
		return fmt.Errorf("there is no port, or host with ports, named %q; a port is HOST/DEVICE/1", f.At)
	}
}

func portEffect(change func(*Port)) effect {
	return effect{onPort: func(_ *Machine, p *Port, _ Fault) { change(p) }}
}

// cardEffect strikes all ports of a card.
func cardEffect(change func(*Port)) effect {
	return effect{onPort: func(m *Machine, struck *Port, _ Fault) {
		for _, port := range m.Ports {
			if port.Bus == struck.Bus {
				change(port)
			}
		}
	}}
}

// on keeps an effect to the link layer where it has a meaning.
func (e effect) on(layer LinkLayer) effect {
	e.layer = layer
	return e
}
