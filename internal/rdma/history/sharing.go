package history

import (
	"cmp"
	"maps"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// enterShared keeps, for each host and set of settings, the latest account of the most ports at once.
func (h *History) enterShared(run *run) {
	h.Shared = orEmpty(h.Shared)
	for _, now := range slices.Concat(run.passedAtOnce(), run.Shared) {
		known := h.Shared[now.Host()]
		switch i := slices.IndexFunc(known, func(s record.SharedPorts) bool { return s.Settings == now.Settings }); {
		case len(now.Ports) == 0:
		case i < 0:
			h.Shared[now.Host()] = append(known, now)
		case len(now.Ports) >= len(known[i].Ports) || run.Run.NewBaseline:
			known[i] = now
		}
	}
	maps.DeleteFunc(h.Shared, func(host string, _ []record.SharedPorts) bool { return h.Hosts[host] == nil })
}

// passedAtOnce returns each host's round in which the most ports passed. Ports that
// once needed no turns have a fault if they need them later.
func (r *run) passedAtOnce() (all []record.SharedPorts) {
	type end struct {
		port string
		*record.Test
	}
	for _, s := range r.series() {
		var ends []end
		for _, test := range s.Tests {
			if s.Judged && test.Passed() && test.Gbps != nil && test.MinGbps != nil && len(test.Members) == 0 && !r.ports[test.Client].Soft {
				ends = append(ends, end{test.Client, test}, end{test.Server, test})
			}
		}
		for _, ofHost := range lists.GroupBy(ends, func(e end) string { return record.HostOf(e.port) }) {
			rounds := lists.GroupBy(ofHost, func(e end) [2]int { return [2]int{e.Round, slices.Index([]string{e.Client, e.Server}, e.port)} })
			most := slices.MaxFunc(rounds, func(a, b []end) int { return len(a) - len(b) })
			shared := record.SharedPorts{Settings: s.Settings, Turns: 1}
			for _, e := range most {
				shared.Ports, shared.Gbps = append(shared.Ports, e.port), shared.Gbps+*e.Gbps
			}
			if len(most) > 1 {
				all = append(all, shared)
			}
		}
	}
	return all
}

// Shared returns what the hosts' ports reached at once in earlier runs. With a new baseline, only their turns count.
func (p Past) Shared() []record.SharedPorts {
	byHost := map[string][]record.SharedPorts{}
	maps.Copy(byHost, cmp.Or(p.Pinned, p.History, &History{}).Shared)
	// What is rechecked may be put together from several runs, whose rounds say nothing. Only what they stated counts.
	for host, known := range cmp.Or(p.Rechecked, &History{}).Shared {
		if stated := lists.Filter(known, func(s record.SharedPorts) bool { return s.Turns > 1 }); len(stated) > 0 {
			byHost[host] = stated
		}
	}
	all := slices.Concat(lists.Map(slices.Sorted(maps.Keys(byHost)), func(host string) []record.SharedPorts { return byHost[host] })...)
	for i := range all {
		if p.NewBaseline {
			all[i].Gbps, all[i].ExpectedGbps = 0, 0
		}
	}
	return all
}
