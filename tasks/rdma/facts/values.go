package facts

import (
	"math"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
)

func factValue(facts *rdma.Host) *value.Dict {
	var devices []string
	for _, port := range facts.Ports {
		devices = append(devices, port.Device)
	}
	return value.NewDict("devices", append(slices.Compact(devices), facts.Portless...), "ports", lists.Map(facts.Ports, portValue))
}

func portValue(port *rdma.Port) any {
	var numaNode any
	if port.PCI.NUMANode != nil {
		numaNode = *port.PCI.NUMANode
	}
	var addresses []string
	for _, address := range port.Addresses {
		addresses = append(addresses, address.String())
	}
	link := func(l rdma.PCILink) *value.Dict {
		return value.NewDict("speed", value.OrNull(l.Speed), "width", value.OrNull(l.Width))
	}
	gid := func(g rdma.GID) any {
		return value.NewDict("index", g.Index, "address", g.Address.String(), "type", value.OrNull(g.Type), "netdev", value.OrNull(g.Netdev))
	}
	return value.NewDict(
		"id", port.ID(), "device", port.Device, "port", port.Number,
		"state", value.OrNull(port.State), "physical_state", value.OrNull(port.PhysicalState), "link_layer", value.OrNull(port.LinkLayer),
		"rate_gbps", value.OrNull(port.Rate.Gbps), "ceiling_gbps", value.OrNull(math.Round(port.Ceiling().Gbps*10)/10),
		"firmware", value.OrNull(port.Firmware), "psid", value.OrNull(port.PSID), "model", value.OrNull(port.Model),
		"soft", port.Soft, "virtual", port.Virtual, "pci_address", value.OrNull(port.PCI.Address),
		"pcie", value.NewDict("trained", link(port.PCI.Trained), "card", link(port.PCI.Card), "slot", link(port.PCI.Slot)),
		"numa_node", numaNode, "netdev", value.OrNull(port.Netdev), "mtu", value.OrNull(port.MTU), "lid", value.OrNull(port.LID),
		"addresses", addresses, "gids", lists.Map(port.GIDs, gid), "problems", port.Problems,
	)
}
