package hardware

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
)

// Machine is a Host with its addresses given out and its faults planted.
type Machine struct {
	Name string
	// Address is on the management network. Like the ports' addresses, it means
	// something only to the simulator: no packet is ever sent to it.
	Address     netip.Addr
	Ports       []*Port
	Unreachable bool
	// Firewalled keeps other hosts from its TCP ports.
	Firewalled bool
	// Idle are the PCI functions that have no RDMA device.
	Idle []*Port
	System
}

// Port is port 1 of an RDMA device.
type Port struct {
	Card                 Card
	Host, Device, Netdev string
	Bus, Function        int
	NUMANode             int
	BehindSwitch         bool
	// Serial is unique in the cluster. LID, GUID, MAC and Address follow from it.
	Serial  int
	Address netip.Addr
	// Swaps counts the cards that the slot had before this one.
	Swaps int

	Trained                 PCIe
	SendShare, ReceiveShare float64
	// A Dead port looks well and passes nothing. One that Hangs never even fails.
	Down, Dead, Hangs bool
	Condition
	Traffic
	Socket

	homeNode int
}

const (
	// MaxCards is the most that one host takes.
	MaxCards   = 16
	maxFabrics = 10
	// maxSerial keeps LIDs within the unicast range.
	maxSerial = 0xbfff - maxFabrics
)

// hostName has no bound on its length, which every stand-in would take long to compile.
var hostName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.-]*$`)

// Build checks the description and returns its machines, in order.
func (d Description) Build() ([]*Machine, error) {
	if len(d.Hosts) == 0 {
		return nil, errors.New("a cluster needs at least one host")
	}
	var machines []*Machine
	seen := map[string]bool{}
	ports := 0
	for i, host := range d.Hosts {
		if !hostName.MatchString(host.Name) || len(host.Name) > 63 || seen[host.Name] {
			return nil, fmt.Errorf("%q is not a valid and unique host name", host.Name)
		}
		seen[host.Name] = true
		machine, err := host.build(i+1, ports+1)
		if err != nil {
			return nil, fmt.Errorf("host %s: %w", host.Name, err)
		}
		ports += len(machine.Ports)
		machines = append(machines, machine)
	}
	if max(ports, len(machines)) > maxSerial {
		return nil, fmt.Errorf("a cluster has at most %d hosts or ports", maxSerial)
	}
	cable(machines)
	shareUplinks(machines)
	for _, fault := range d.Faults {
		if err := fault.plant(machines); err != nil {
			return nil, fmt.Errorf("fault %s at %s: %w", fault.Kind, fault.At, err)
		}
	}
	if err := doWork(machines, d.Work); err != nil {
		return nil, err
	}
	for _, machine := range machines {
		machine.settle()
	}
	return machines, nil
}

func (h Host) build(number, firstSerial int) (*Machine, error) {
	if len(h.Cards) > MaxCards {
		return nil, fmt.Errorf("a host takes at most %d cards", MaxCards)
	}
	// 198.18.0.0/15 is set aside for benchmarks.
	machine := &Machine{Name: h.Name, Address: netip.AddrFrom4([4]byte{198, 18, byte(number >> 8), byte(number)})}
	machine.GPUs = h.GPUs
	for slot, card := range h.Cards {
		if err := card.check(); err != nil {
			return nil, fmt.Errorf("card %d: %w", slot+1, err)
		}
		functions := 1
		if card.DualPort {
			functions = 2
		}
		for function := range functions {
			index := len(machine.Ports)
			serial := firstSerial + index
			port := &Port{
				Card: card, Host: h.Name, Device: fmt.Sprintf("mlx5_%d", index), Netdev: fmt.Sprintf("ib%d", index),
				Bus: 0x3b + 8*slot, Function: function, NUMANode: 2 * slot / len(h.Cards), Serial: serial,
				Address: netip.AddrFrom4([4]byte{10, byte(100 + card.Fabric), byte(serial >> 8), byte(serial)}),
				Trained: card.PCIe, SendShare: 1, ReceiveShare: 1,
			}
			if card.LinkLayer == RoCE {
				port.Netdev = fmt.Sprintf("ens%df%dnp%d", slot+1, function, function)
			}
			if card.Bond {
				port.Device = fmt.Sprintf("mlx5_bond_%d", slot)
			}
			port.Down, port.homeNode = card.SecondUncabled && function == 1, port.NUMANode
			machine.Ports = append(machine.Ports, port)
		}
	}
	return machine, nil
}

func (c Card) check() error {
	_, knownRate := linkRates[c.Gbps]
	_, knownGeneration := pcieGenerations[c.PCIe.Generation]
	switch {
	case c.LinkLayer != InfiniBand && c.LinkLayer != RoCE:
		return fmt.Errorf("unknown link layer %q", c.LinkLayer)
	case !knownRate:
		return fmt.Errorf("no link runs at %d Gb/s", c.Gbps)
	case !knownGeneration || c.PCIe.Width < 1 || c.PCIe.Width > 16:
		return fmt.Errorf("there is no PCIe Gen%d x%d", c.PCIe.Generation, c.PCIe.Width)
	case c.LinkLayer == RoCE && c.MTU < 576:
		return fmt.Errorf("the MTU %d is too low for RoCE", c.MTU)
	case c.VirtualFunctions > 3:
		return errors.New("a port has at most 3 virtual functions")
	case c.Fabric < 0 || c.Fabric >= maxFabrics:
		return fmt.Errorf("the fabric %d is not between 0 and %d", c.Fabric, maxFabrics-1)
	}
	return nil
}

// ID is the port's name in reports.
func (p *Port) ID() string { return p.Host + "/" + p.Device + "/1" }

// PCIAddress is the port's PCI function.
func (p *Port) PCIAddress() string { return fmt.Sprintf("0000:%02x:00.%d", p.Bus, p.Function) }

// LID is zero on RoCE. The LIDs below the first port's are subnet managers.
func (p *Port) LID() int {
	if p.Card.LinkLayer == RoCE {
		return 0
	}
	return p.Serial + maxFabrics
}

func (p *Port) mac() [6]byte {
	return [6]byte{0xb8, 0xce, 0xf6, byte(0x10 + p.Swaps), byte(p.Serial >> 8), byte(p.Serial)}
}

func (p *Port) guid() [8]byte {
	mac := p.mac()
	return [8]byte{mac[0], mac[1], mac[2], 0x03, 0x00, mac[3], mac[4], mac[5]}
}

// GID is an entry of a port's GID table.
type GID struct {
	Address netip.Addr
	RoCEv2  bool
}

// GIDs returns the filled entries, in mlx5's order: on RoCE the link-local
// address and then the IPv4 one, each for version 1 and version 2.
func (p *Port) GIDs() []GID {
	local := [16]byte{0xfe, 0x80}
	if p.Card.LinkLayer == InfiniBand {
		guid := p.guid()
		copy(local[8:], guid[:])
		return []GID{{Address: netip.AddrFrom16(local)}}
	}
	mac := p.mac()
	copy(local[8:], []byte{mac[0] ^ 2, mac[1], mac[2], 0xff, 0xfe, mac[3], mac[4], mac[5]})
	linkLocal, mapped := netip.AddrFrom16(local), netip.AddrFrom16(p.Address.As16())
	if p.NoAddress {
		return []GID{{linkLocal, false}, {linkLocal, true}}
	}
	return []GID{{linkLocal, false}, {linkLocal, true}, {mapped, false}, {mapped, true}}
}

// Answers reports whether the machine goes by this name or address.
func (m *Machine) Answers(address string) bool {
	for _, port := range m.Ports {
		if !port.Down && port.Address.String() == address {
			return true
		}
	}
	return address == m.Name || address == m.Address.String()
}
