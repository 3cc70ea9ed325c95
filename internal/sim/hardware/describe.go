// Package hardware describes a simulated cluster's hosts, cards and faults, and
// draws each host's /sys from that description.
package hardware

import (
	"fmt"
	"strconv"
)

// Description is a cluster as its user thinks of it.
type Description struct {
	Hosts  []Host
	Faults []Fault
	Work   []Work
}

// Host is one machine.
type Host struct {
	Name  string
	Cards []Card
	// GPUs puts a GPU beside each card, behind a PCIe switch.
	GPUs bool
}

// LinkLayer is a port's kind, as sysfs spells it.
type LinkLayer string

// The link layers.
const (
	InfiniBand LinkLayer = "InfiniBand"
	RoCE       LinkLayer = "Ethernet"
)

// PCIe is a link to the host: generation 1 to 5, and lanes.
type PCIe struct {
	Generation, Width int
}

// Card is one adapter. As with mlx5, each of its ports is a PCI function and an
// RDMA device of its own, numbered through the host: mlx5_0, mlx5_1 and so on.
type Card struct {
	// PCIDevice is the PCI device id, such as 0x101b for a ConnectX-6.
	PCIDevice      uint16
	PSID, Firmware string
	LinkLayer      LinkLayer
	// Gbps is the rate that sysfs shows.
	Gbps     int
	PCIe     PCIe
	DualPort bool
	// Of a dual-port card, Bond makes one device of both ports, and SecondUncabled leaves one down.
	Bond, SecondUncabled bool
	// VirtualFunctions counts those of each port, up to 3. They carry no traffic.
	VirtualFunctions int
	// MTU is the netdev's, on RoCE.
	MTU int
	// Fabric numbers the subnet, from 0 to 9. No traffic passes between two.
	Fabric int
}

// HDR returns a single-port ConnectX-6 on 200 Gb/s InfiniBand.
func HDR() Card {
	return Card{
		PCIDevice: 0x101b, PSID: "MT_0000000223", Firmware: "20.35.3006",
		LinkLayer: InfiniBand, Gbps: 200, PCIe: PCIe{Generation: 4, Width: 16},
	}
}

// RoCE100 returns a single-port ConnectX-6 Dx on 100 Gb/s Ethernet.
func RoCE100() Card {
	return Card{
		PCIDevice: 0x101d, PSID: "MT_0000000434", Firmware: "22.35.3006",
		LinkLayer: RoCE, Gbps: 100, PCIe: PCIe{Generation: 4, Width: 16}, MTU: 9000,
	}
}

// Alike returns count hosts, named from node01, that each have the given cards.
func Alike(count int, cards ...Card) []Host {
	digits := max(2, len(strconv.Itoa(count)))
	var hosts []Host
	for i := range count {
		hosts = append(hosts, Host{Name: fmt.Sprintf("node%0*d", digits, i+1), Cards: append([]Card(nil), cards...)})
	}
	return hosts
}
