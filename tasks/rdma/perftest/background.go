package perftest

import (
	"cmp"
	"slices"

	"rdmarun/internal/module"
	"rdmarun/internal/rdma/check"
	"rdmarun/internal/rdma/perftest"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/record"
)

// background gathers what the inventory and the run's earlier tasks know of the hosts.
func background(fleet module.Fleet, hosts []*host) perftest.Known {
	known := perftest.Known{
		Attachments: fleet.Known.Topology.ByPort(), References: map[string]float64{}, Links: map[string]bool{},
		Versions: map[string]tool.Version{}, Ignore: check.Ignores{},
		Findings: perftest.AsCauses(fleet.Known.Findings), Tests: fleet.Known.Tests, Baselines: fleet.Past.Baselines().With(fleet.Known.Before),
		Shared: slices.Concat(fleet.Past.Shared(), fleet.Known.Shared), Turn: fleet.Past.Turn(), Validates: fleet.Known.Run.Kind == record.KindValidate,
	}
	for _, link := range cmp.Or(fleet.Known.Recheck, &record.Recheck{}).Links {
		if link.LeftOut {
			continue
		}
		known.Paths = append(known.Paths, link.Finding.Pairs...)
		for _, end := range link.SwitchPorts {
			known.Links[end.Place()] = true
		}
	}
	for _, h := range hosts {
		if h.Err != nil {
			continue
		}
		known.Versions[h.Name], known.Ignore[h.Name] = h.version(), h.Vars.Ignore
		for _, port := range h.facts.Ports {
			known.References[port.ID()] = h.Vars.Expect.Gbps
		}
	}
	keepReferences(&known, hosts)
	return known
}

// notYetListed leaves out the hosts and ports that an earlier task left untested too.
func notYetListed(fleet module.Fleet, untested []record.Untested) []record.Untested {
	listed := map[[2]string]bool{}
	for _, entry := range fleet.Known.Untested {
		listed[[2]string{entry.Host, entry.Port}] = true
	}
	return slices.DeleteFunc(untested, func(entry record.Untested) bool {
		return listed[[2]string{entry.Host, entry.Port}] || listed[[2]string{entry.Host, ""}]
	})
}
