// Package rdma knows what RDMA ports are, what they should deliver, and which
// of them belong together. It talks to no host.
package rdma

import (
	"fmt"
	"net/netip"
	"strconv"

	"rdmarun/internal/rdma/linkhealth"
	"rdmarun/internal/record"
)

// The link layers that can be tested.
const (
	InfiniBand = "InfiniBand"
	Ethernet   = "Ethernet"
)

// Host is what one host says of its RDMA hardware.
type Host struct {
	Name string
	// Ports are in the order of their PCI addresses, then of their names.
	Ports []*Port
	// Portless names the devices whose ports could not be listed.
	Portless []string
	// Tools are the perftest programs on the host's PATH.
	Tools []string
	// PerftestVersion is what they print for --version, such as "6.20".
	PerftestVersion string
	// SSHAddress is the host's own end of the SSH connection.
	SSHAddress netip.Addr
	// Software lacks the version of perftest, which is above.
	Software record.System
}

// Port is one port of an RDMA device. A zero field is unknown.
type Port struct {
	Host, Device string
	Number       int
	// State is DOWN, INIT, ARMED or ACTIVE; PhysicalState is LinkUp, Polling and so on.
	State, PhysicalState string
	LinkLayer            string
	Rate                 Rate
	LID, ManagerLID      int
	// Subnet is the subnet manager's GUID, which sysfs does not tell.
	Subnet string
	GIDs   []GID
	// PKeys has only the first key where that is the default partition's, as a full member.
	PKeys  []PKey
	Netdev string
	// MTU is the netdev's.
	MTU int
	// Addresses are the port's IP addresses, each with its subnet's length.
	Addresses []netip.Prefix
	// Routes are the networks that its netdev reaches through a gateway.
	Routes []netip.Prefix
	// DefaultRoute is set if the host's default route leads through it, and Raised if its netdev is known to be switched on.
	DefaultRoute, Raised bool
	// EarlierRole is the one that an earlier run found its PCI function in, while it was up.
	EarlierRole record.Role
	// Members are the links of a bond that the device stands for.
	Members []Member
	// QoS is read on RoCE cards only.
	QoS QoS

	// Counters are the StandingCounters that could be read.
	Counters Counters

	Firmware, PSID, Model, GUID string
	// Soft marks rxe and siw, and Virtual an SR-IOV virtual function.
	Soft, Virtual, IWARP bool
	PCI                  PCI
	// Wire is equal for the functions that share a cable, as both halves of a Socket Direct card do.
	Wire string
	// Internal marks a port that leads only to the host's NVSwitches, and NoVerbs a device that programs cannot open.
	Internal, NoVerbs bool

	// Cabled is what mlxlink said of a port that is down, and Capped is set if the switch port can do no better.
	Cabled *bool
	Capped bool
	// Card and Health are what the checks read, Past what earlier runs did, and Switch what the topology found.
	Card   record.Asset
	Health *record.LinkHealth
	Past   linkhealth.Past
	Switch string
	// Select sets Use.
	record.Use

	// Problems lists the files that every port has, and that could not be read.
	Problems []string
}

// Rate is a link's speed as sysfs gives it: "100 Gb/sec (4X EDR)".
type Rate struct {
	Gbps  float64
	Lanes int
	Name  string
}

func (r Rate) String() string {
	if r.Lanes == 0 || r.Name == "" {
		return fmt.Sprintf("%g Gb/s", r.Gbps)
	}
	return fmt.Sprintf("%g Gb/s (%dX %s)", r.Gbps, r.Lanes, r.Name)
}

// ID is "host/device/port".
func (p *Port) ID() string { return p.Host + "/" + p.Device + "/" + strconv.Itoa(p.Number) }

// Name is "device/port".
func (p *Port) Name() string { return p.Device + "/" + strconv.Itoa(p.Number) }

// Active reports whether the port can carry traffic.
func (p *Port) Active() bool { return p.State == "ACTIVE" }

// kind is equal for ports of the same make of card on the same kind of link.
func (p *Port) kind() string { return p.PSID + " " + p.Model + " " + p.LinkLayer }

// Enter adds the host's ports and software to what a task has learnt.
func (h *Host) Enter(learnt *record.Update) {
	if learnt.Systems == nil {
		learnt.Ports, learnt.Systems = map[string][]record.Port{}, map[string]*record.System{}
	}
	system := h.Software
	system.Perftest = h.PerftestVersion
	learnt.Ports[h.Name], learnt.Systems[h.Name] = h.Records(), &system
}

// Records returns the host's ports as the report lists them.
func (h *Host) Records() []record.Port {
	records := make([]record.Port, len(h.Ports))
	for i, port := range h.Ports {
		records[i] = record.Port{
			ID: port.ID(), State: port.State, Firmware: port.Firmware,
			LinkLayer: port.LinkLayer, PSID: port.PSID, PCIAddress: port.PCI.Address, Netdev: port.Netdev,
			Model: port.Model, GUID: port.GUID, NUMANode: port.PCI.NUMANode, MTU: port.MTU,
			Soft: port.Soft, Virtual: port.Virtual, Counters: port.Counters, Cabled: port.Cabled, Card: port.Card, Health: port.Health, Use: port.Use,
		}
		if port.PCI.Trained.Width > 0 {
			records[i].PCIe = port.PCI.Trained.String()
		}
		for _, address := range port.Addresses {
			records[i].Addresses = append(records[i].Addresses, address.String())
		}
		if port.State == "" {
			records[i].State = "UNKNOWN"
		}
		if port.Rate.Gbps > 0 {
			records[i].RateGbps = new(port.Rate.Gbps)
		}
	}
	return records
}
