package perftest

import (
	"slices"

	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/check"
	"rdmarun/internal/rdma/perftest"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/record"
)

// background gathers what the inventory and the run's earlier tasks know of the hosts.
func background(fleet module.Fleet, hosts []*host) perftest.Known {
	known := perftest.Known{
		Attachments: topologyOf(fleet).ByPort(), References: map[string]float64{},
		Versions: map[string]tool.Version{}, Ignore: map[string]check.Ignore{},
	}
	if fleet.Known != nil {
		known.Findings, known.Tests, known.Baselines = perftest.AsCauses(fleet.Known.Findings), fleet.Known.Tests, fleet.Known.Baselines
	}
	for _, h := range hosts {
		if h.err != nil {
			continue
		}
		known.Versions[h.Name], known.Ignore[h.Name] = h.version(), h.ignore
		for _, port := range h.facts.Ports {
			known.References[port.ID()] = h.expect.Gbps
		}
	}
	keepReferences(&known, hosts, fleet.References)
	return known
}

func topologyOf(fleet module.Fleet) *record.Topology {
	if fleet.Known == nil {
		return nil
	}
	return fleet.Known.Topology
}

// MarkSubnets tells the hosts' ports which InfiniBand subnet they were seen in.
func MarkSubnets(fleet module.Fleet, hosts []rdma.Candidate) {
	subnets := map[string]string{}
	if topology := topologyOf(fleet); topology != nil {
		for _, subnet := range topology.Subnets {
			for _, port := range subnet.Ports {
				subnets[port] = subnet.ID
			}
		}
	}
	for _, candidate := range hosts {
		for _, port := range candidate.Ports {
			port.Subnet = subnets[port.ID()]
		}
	}
}

// notYetListed leaves out the hosts and ports that an earlier task left untested too.
func notYetListed(fleet module.Fleet, untested []record.Untested) []record.Untested {
	listed := map[[2]string]bool{}
	if fleet.Known != nil {
		for _, entry := range fleet.Known.Untested {
			listed[[2]string{entry.Host, entry.Port}] = true
		}
	}
	return slices.DeleteFunc(untested, func(entry record.Untested) bool { return listed[[2]string{entry.Host, entry.Port}] })
}
