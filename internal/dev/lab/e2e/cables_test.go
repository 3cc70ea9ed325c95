//go:build lab

package e2e_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// join adds two cables from each lower switch to each upper one, on their first free ports.
func join(wiring *lab.Topology, lower, upper []string) {
	free := func(node string) lab.End {
		return lab.End{Node: node, Port: 1 + lists.Count(wiring.Links, func(l lab.Link) bool { return l.A.Node == node || l.B.Node == node })}
	}
	wiring.Switches = lists.Distinct(slices.Concat(wiring.Switches, lower, upper))
	for _, below := range lower {
		for _, above := range upper {
			for range 2 {
				wiring.Links = append(wiring.Links, lab.Link{A: free(below), B: free(above)})
			}
		}
	}
}

// twoTiers has 24 hosts on 4 leaves, and 2 cables from each leaf to each of 3 spines.
func twoTiers() lab.Topology {
	wiring := lab.FatTree(0, 4, 6)
	join(&wiring, wiring.Switches, []string{"spine1", "spine2", "spine3"})
	return wiring
}

// threeTiers has 16 hosts in two pods of 2 leaves and 2 spines, under 2 cores. Every cable has a twin.
func threeTiers() lab.Topology {
	wiring := lab.FatTree(0, 4, 4)
	join(&wiring, []string{"leaf1", "leaf2"}, []string{"spine1", "spine2"})
	join(&wiring, []string{"leaf3", "leaf4"}, []string{"spine3", "spine4"})
	join(&wiring, []string{"spine1", "spine3"}, []string{"core1"})
	join(&wiring, []string{"spine2", "spine4"}, []string{"core2"})
	return wiring
}

func place(end lab.End) string { return fmt.Sprint(end.Node, " port ", end.Port) }

// direction is one way through a cable between switches, and the pairs of hosts that are routed over it.
type direction struct {
	from, to lab.End
	pairs    map[lab.Pair]bool
}

func (f *traffic) directions() (all []direction) {
	for _, link := range f.subnet.Links {
		if !slices.Contains(f.subnet.Switches, link.A.Node) {
			continue
		}
		for _, d := range []direction{{from: link.A, to: link.B}, {from: link.B, to: link.A}} {
			d.pairs = map[lab.Pair]bool{}
			for pair, route := range f.routes {
				if slices.Contains(route, d.from) {
					d.pairs[pair] = true
				}
			}
			all = append(all, d)
		}
	}
	return all
}

func TestCablesEachSlowOneIsNamed(t *testing.T) {
	for _, c := range []struct {
		name, engine string
		wiring       lab.Topology
	}{
		{"two tiers", "minhop", twoTiers()},
		{"two tiers", "ftree", twoTiers()},
		{"three tiers", "minhop", threeTiers()},
	} {
		t.Run(c.name+" by "+c.engine, func(t *testing.T) {
			fabric := startTraffic(t, c.wiring, c.engine)
			all := fabric.directions()
			t.Run("sound", func(t *testing.T) { wantProved(t, fabric, all) })
			// Of two parallel cables, one is slow upwards and the other downwards.
			for cable := range len(all) / 2 {
				if slow := all[2*cable+cable%2]; len(slow.pairs) > 0 {
					t.Run(place(slow.from), func(t *testing.T) { wantNamed(t, fabric, slow, all) })
				}
			}
		})
	}
}

// wantProved checks that a healthy run proves the links that carry a route, and claims no other.
func wantProved(t *testing.T, fabric *traffic, all []direction) {
	t.Helper()
	report := fabric.validate(t, lab.End{})
	wantEqual(t, "the verdict", record.VerdictPass, report.Run.Status)
	wantEqual(t, "the findings", nil, located(report))
	wantEqual(t, "the ports measured", fabric.subnet.Size, report.Counts.Measured)
	wantEqual(t, "the cables", len(all)/2, report.Counts.Links)
	routed, crossed, proved := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, d := range all {
		routed[place(d.from)], crossed[place(d.from)] = len(d.pairs) > 0, fabric.crossed[d.from]
	}
	for _, link := range report.Links {
		proved[link.Name()] = link.Proved
	}
	wantEqual(t, "the links that carried a test", routed, crossed)
	wantEqual(t, "the links proved", routed, proved)
	if fabric.rounds > 4 {
		t.Errorf("%d bandwidth rounds, want at most 4", fabric.rounds)
	}
	t.Logf("%d rounds; %d of %d directions carry a route", fabric.rounds, lists.Count(all, func(d direction) bool { return len(d.pairs) > 0 }), len(all))
}

// wantNamed checks that the one finding names the slow link, and with it only those that no pair of hosts can tell from it.
func wantNamed(t *testing.T, fabric *traffic, slow direction, all []direction) {
	t.Helper()
	report := fabric.validate(t, slow.from)
	wantEqual(t, "the verdict", record.VerdictFail, report.Run.Status)
	wantEqual(t, "the accused", nil, accused(report))
	wantEqual(t, "the ports that pass", fabric.subnet.Size, passing(report))
	if fabric.rounds > 8 {
		t.Errorf("%d bandwidth rounds, want at most 8", fabric.rounds)
	}
	found := lists.Filter(report.Findings, func(f record.Finding) bool { return f.Severity != record.SeverityInfo })
	if len(found) != 1 || found[0].Code != "switch_link" {
		t.Fatalf("the findings are %q, want one switch_link", located(report))
	}
	alike := lists.Filter(all, func(d direction) bool { return maps.Equal(d.pairs, slow.pairs) })
	sorted := func(places []string) []string { return slices.Sorted(slices.Values(places)) }
	cable := func(ends ...string) string { return strings.Join(sorted(ends), " and ") }
	var named []string
	for ends := range slices.Chunk(found[0].SwitchPorts, 2) {
		named = append(named, cable(lists.Map(ends, record.Attachment.Place)...))
	}
	wantEqual(t, "the cables", sorted(lists.Map(alike, func(d direction) string { return cable(place(d.from), place(d.to)) })), sorted(named))
	wantEqual(t, "the directions", sorted(lists.Map(alike, func(d direction) string { return place(d.from) })), sorted(found[0].Directions))
	wantEqual(t, "undecided", len(alike) > 1, found[0].Undecided)
}

func passing(report *record.Record) int {
	return lists.Count(report.Results, func(port record.PortResult) bool { return port.Result == record.ResultPass })
}
