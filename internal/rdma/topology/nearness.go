package topology

import (
	"cmp"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// Neighbours has the switches that each switch is linked to.
type Neighbours map[string][]string

// NeighboursOf takes a topology, which may be nil.
func NeighboursOf(t *record.Topology) Neighbours {
	n := Neighbours{}
	for _, link := range cmp.Or(t, &record.Topology{}).Links {
		a, b := link.Ends[0].Switch, link.Ends[1].Switch
		n[a], n[b] = append(n[a], b), append(n[b], a)
	}
	return n
}

// Outward lists some switches and those that they reach without passing through another, nearest first, and counts the hops to each.
func (n Neighbours) Outward(from []string, without string) (order []string, hops map[string]int) {
	order, hops = lists.Distinct(from), map[string]int{}
	for _, name := range order {
		hops[name] = 0
	}
	for i := 0; i < len(order); i++ {
		for _, next := range n[order[i]] {
			if _, met := hops[next]; !met && next != without {
				order, hops[next] = append(order, next), hops[order[i]]+1
			}
		}
	}
	return order, hops
}

// Nearness knows how far hosts are from each other.
type Nearness struct {
	neighbours Neighbours
	switchesOf map[string][]string
}

// NearnessOf takes the switch of each port.
func NearnessOf(attached map[string]record.Attachment, neighbours Neighbours) Nearness {
	switchesOf := map[string][]string{}
	for port, a := range attached {
		if host := record.HostOf(port); !slices.Contains(switchesOf[host], a.Switch) {
			switchesOf[host] = append(switchesOf[host], a.Switch)
		}
	}
	return Nearness{neighbours, switchesOf}
}

// Order returns hosts in their order as partners of the members. Those of the members' own switches come first, since only they can prove
// a member at fault; each switch gives as many in turn as it has members. Then come those that the fewest hops lead to.
func (n Nearness) Order(hosts, members []string) []string {
	own, seats := lists.FlatMap(members, func(host string) []string { return n.switchesOf[host] }), map[string]int{}
	for _, name := range own {
		seats[name]++
	}
	_, hops := n.neighbours.Outward(own, "")
	given := map[string]int{}
	type rank struct{ hops, turn, shared int }
	return lists.Ranked(hosts, func(host string) rank {
		r := rank{hops: len(hops) + 1, turn: len(hosts)}
		for _, name := range n.switchesOf[host] {
			distance, reached := hops[name]
			if !reached {
				continue
			}
			if r.hops = min(r.hops, distance); distance == 0 {
				r.turn, r.shared = min(r.turn, given[name]/seats[name]), r.shared+1
				given[name]++
			}
		}
		return r
	}, func(x, y rank) int { return cmp.Or(x.hops-y.hops, y.shared-x.shared, x.turn-y.turn) })
}
