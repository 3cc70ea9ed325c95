package facts

import (
	"math"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
)

// Known turns the zero value, which means unknown, into null.
func Known[T comparable](v T) any {
	var zero T
	if v == zero {
		return nil
	}
	return v
}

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
		return value.NewDict("speed", Known(l.Speed), "width", Known(l.Width))
	}
	gid := func(g rdma.GID) any {
		return value.NewDict("index", g.Index, "address", g.Address.String(), "type", Known(g.Type), "netdev", Known(g.Netdev))
	}
	return value.NewDict(
		"id", port.ID(), "device", port.Device, "port", port.Number,
		"state", Known(port.State), "physical_state", Known(port.PhysicalState), "link_layer", Known(port.LinkLayer),
		"rate_gbps", Known(port.Rate.Gbps), "ceiling_gbps", Known(math.Round(port.Ceiling().Gbps*10)/10),
		"firmware", Known(port.Firmware), "psid", Known(port.PSID), "model", Known(port.Model),
		"soft", port.Soft, "virtual", port.Virtual, "pci_address", Known(port.PCI.Address),
		"pcie", value.NewDict("trained", link(port.PCI.Trained), "card", link(port.PCI.Card), "slot", link(port.PCI.Slot)),
		"numa_node", numaNode, "netdev", Known(port.Netdev), "mtu", Known(port.MTU), "lid", Known(port.LID),
		"addresses", addresses, "gids", lists.Map(port.GIDs, gid), "problems", port.Problems,
	)
}
