package perftest

import (
	"cmp"
	"maps"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma/perftest"
	"rdmarun/internal/record"
)

// softReferences returns what each soft port was judged by. A few hosts that are
// tested again have no median of their own to go by.
func softReferences(hosts []*host, shared Shared, tests []record.Test) map[string]float64 {
	first := shared.plan()[0][0]
	floors := map[string]float64{}
	for _, test := range tests {
		if test.MinGbps != nil && test.SizeBytes == first.Settings.Size && test.Variant == first.Variant {
			floors[test.Client], floors[test.Server] = *test.MinGbps, *test.MinGbps
		}
	}
	references := map[string]float64{}
	for _, h := range hosts {
		if h.facts == nil {
			continue
		}
		for _, port := range h.facts.Ports {
			if reference := first.ReferenceFor(floors[port.ID()]); port.Soft && reference > 0 {
				references[port.ID()] = reference
			}
		}
	}
	return references
}

// keepReferences holds soft ports to an earlier run's references, unless the user gave others.
// A port with a baseline is left to that, which knows its noise.
func keepReferences(known *perftest.Known, hosts []*host) {
	if len(hosts) == 0 || len(hosts[0].Args.ReferenceGbps) == 0 {
		return
	}
	earlier := hosts[0].Args.ReferenceGbps
	usual := lists.Median(slices.Collect(maps.Values(earlier)), lists.Self)
	held := map[string]bool{}
	for _, baselines := range known.Baselines {
		for p := range baselines {
			held[p.Port] = held[p.Port] || p.Measure.Metric().Name == record.Bandwidth
		}
	}
	for _, h := range hosts {
		if h.Err != nil {
			continue
		}
		for _, port := range h.facts.Ports {
			if id := port.ID(); port.Soft && !held[id] {
				known.References[id] = cmp.Or(known.References[id], earlier[id], usual)
			}
		}
	}
}
