package recheck

import (
	"cmp"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
)

// crossingsTaken is how many of the earlier tests through one direction of a link lend their hosts.
const crossingsTaken = 3

// surroundings is what it takes to find hosts beside a link.
type surroundings struct {
	neighbours topology.Neighbours
	// hostsOn has each switch's hosts, once for each port.
	hostsOn map[string][]string
	faulty  map[string]bool
}

func surroundingsOf(rec *record.Record) surroundings {
	s := surroundings{neighbours: topology.NeighboursOf(rec.Topology), hostsOn: map[string][]string{}}
	for _, a := range cmp.Or(rec.Topology, &record.Topology{}).Attachments {
		s.hostsOn[a.Switch] = append(s.hostsOn[a.Switch], record.HostOf(a.Port))
	}
	s.faulty = lists.Set(lists.FlatMap(lists.Filter(rec.Findings, isFault), func(f record.Finding) []string { return f.Hosts }))
	return s
}

// hostsAcross returns the healthy hosts whose tests may cross a finding's links, likeliest first, and how many
// should do. First come those of the tests that did. Where there were none, or the routes have changed since,
// it takes whole leaves at both ends: each link to a leaf carries the traffic to only some of its ports.
func (v *view) hostsAcross(f record.Finding) (hosts []string, enough int) {
	around := v.surroundings()
	take := func(names ...string) {
		hosts = append(hosts, lists.Filter(names, func(name string) bool { return !around.faulty[name] })...)
	}
	takeFrom := func(tests []*record.Test, most int) {
		pairs := lists.Distinct(lists.Map(tests, func(test *record.Test) [2]string {
			return [2]string{record.HostOf(test.Client), record.HostOf(test.Server)}
		}))
		for _, pair := range pairs[:min(len(pairs), most)] {
			take(pair[:]...)
		}
	}
	places, tests, crossed := f.LinkPlaces(), v.links().Tests, true
	for _, place := range places {
		takeFrom(tests[place], max(1, 2*crossingsTaken/max(2, len(places))))
		crossed = crossed && len(tests[place]) > 0
	}
	// The tests that cleared its neighbours then can do so again.
	for _, place := range places[:min(len(places), 2)] {
		for _, test := range tests[place][:min(len(tests[place]), crossingsTaken)] {
			for _, beside := range test.Path {
				takeFrom(lists.Filter(tests[beside], (*record.Test).Passed), 1)
			}
		}
	}
	enough = len(lists.Distinct(hosts))
	for i, layer := range around.leavesBeside(f) {
		// The first two hosts are at different ends.
		for k := 0; len(layer) > 0; k++ {
			for _, leaf := range layer {
				take(leaf[k])
			}
			layer = lists.Filter(layer, func(leaf []string) bool { return len(leaf) > k+1 })
		}
		// Where load showed the fault, a third leaf tells the link from those after it.
		if !crossed && (i == 0 || i == 1 && len(f.Directions) > 0) {
			enough = len(lists.Distinct(hosts))
		}
	}
	// A fault must be rechecked, however many of the hosts near it have their own.
	if len(hosts) == 0 {
		return lists.Map(v.portsBeside(f), record.HostOf), 0
	}
	return lists.Distinct(hosts), enough
}

// leavesBeside returns the hosts of each leaf, in layers: the nearest leaf to each end of a finding's links, then the next.
func (s surroundings) leavesBeside(f record.Finding) (layers [][][]string) {
	const mostLayers = 8
	var sides [][]string
	walked := map[[2]string]bool{}
	for i, end := range f.SwitchPorts[:len(f.SwitchPorts)&^1] {
		if key := [2]string{end.Switch, f.SwitchPorts[i^1].Switch}; !walked[key] {
			near, _ := s.neighbours.Outward([]string{key[0]}, key[1])
			sides, walked[key] = append(sides, lists.Filter(near, func(name string) bool { return len(s.hostsOn[name]) > 0 })), true
		}
	}
	taken := map[string]bool{}
	for range mostLayers {
		var layer [][]string
		for _, side := range sides {
			if i := slices.IndexFunc(side, func(name string) bool { return !taken[name] }); i >= 0 {
				layer, taken[side[i]] = append(layer, s.hostsOn[side[i]]), true
			}
		}
		layers = append(layers, layer)
	}
	return layers
}

// isBlind is true of a path of which not even the switches are known.
func isBlind(link record.RecheckedLink) bool {
	return len(link.SwitchPorts)+len(link.Finding.Switches) == 0
}

// KeepsOrder reports whether the hosts are to be paired as the inventory lists them. Where a path's
// switches are unknown, any other pair might cross it, and its ports would be blamed.
func KeepsOrder(r *record.Recheck) bool {
	return slices.ContainsFunc(r.Links, func(link record.RecheckedLink) bool { return !link.LeftOut && isBlind(link) })
}

// pairedWith returns the hosts that these passed with, other than in samples.
func (v *view) pairedWith(hosts []string) (partners []string) {
	ours := lists.Set(hosts)
	for _, test := range v.Tests {
		if client, server := record.HostOf(test.Client), record.HostOf(test.Server); test.Passed() && !test.Sample && (ours[client] || ours[server]) {
			partners = append(partners, client, server)
		}
	}
	return lists.Distinct(partners)
}

// linkNeeds says which partners the links take. offers are the hosts that may serve at all.
func (p *Plan) linkNeeds(r *record.Recheck, hosts, offers []string) (needs []Need) {
	present, offered := lists.Set(hosts), lists.Set(offers)
	for i, open := range p.links {
		var across []string
		var enough int
		switch {
		case r.Links[i].LeftOut:
			continue
		case isBlind(open.RecheckedLink):
			across = open.source.pairedWith(open.Hosts)
			enough = len(across)
		case len(open.SwitchPorts) > 0:
			across, enough = open.source.hostsAcross(open.Finding)
		default:
			continue
		}
		if last := open.source.Recheck; last != nil {
			across = lists.Distinct(slices.Concat(across, last.Candidates))
		}
		isOffered := func(host string) bool { return offered[host] }
		needs = append(needs, Need{
			Hosts: lists.Filter(open.Hosts, func(host string) bool { return present[host] }), ForLink: true,
			Wanted: lists.Count(across[:enough], isOffered), Offers: lists.Filter(across, isOffered),
		})
	}
	return needs
}
