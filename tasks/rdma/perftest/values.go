package perftest

import (
	"math"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

// known turns the zero value, which means unknown, into null.
func known[T comparable](v T) any {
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
		return value.NewDict("speed", known(l.Speed), "width", known(l.Width))
	}
	gid := func(g rdma.GID) any {
		return value.NewDict("index", g.Index, "address", g.Address.String(), "type", known(g.Type), "netdev", known(g.Netdev))
	}
	return value.NewDict(
		"id", port.ID(), "device", port.Device, "port", port.Number,
		"state", known(port.State), "physical_state", known(port.PhysicalState), "link_layer", known(port.LinkLayer),
		"rate_gbps", known(port.Rate.Gbps), "ceiling_gbps", known(math.Round(port.Ceiling().Gbps*10)/10),
		"firmware", known(port.Firmware), "psid", known(port.PSID), "model", known(port.Model),
		"soft", port.Soft, "virtual", port.Virtual, "pci_address", known(port.PCI.Address),
		"pcie", value.NewDict("trained", link(port.PCI.Trained), "card", link(port.PCI.Card), "slot", link(port.PCI.Slot)),
		"numa_node", numaNode, "netdev", known(port.Netdev), "mtu", known(port.MTU), "lid", known(port.LID),
		"addresses", addresses, "gids", lists.Map(port.GIDs, gid), "problems", port.Problems,
	)
}

func testValue(test record.Test) any {
	number := func(n *float64) any {
		if n == nil {
			return nil
		}
		return *n
	}
	return value.NewDict(
		"client", test.Client, "server", test.Server, "status", string(test.Status), "size_bytes", test.SizeBytes,
		"gbps", number(test.Gbps), "min_gbps", number(test.MinGbps), "latency_us", number(test.LatencyUs), "error", known(test.Error),
		"variant", known(test.Variant), "latency_p99_us", known(test.LatencyP99Us),
	)
}

// FindingValue is a finding as a registered result has it.
func FindingValue(finding record.Finding) any {
	return value.NewDict(
		"severity", string(finding.Severity), "code", finding.Code, "ports", []string(finding.Ports),
		"summary", finding.Summary, "fix", finding.Fix,
	)
}
