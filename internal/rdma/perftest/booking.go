package perftest

import (
	"slices"

	"rdmarun/internal/rdma"
)

// booking is a round in the making.
type booking struct {
	s     *Tester
	pairs []Pair
	// load is the Gb/s booked on each part in use, and turn is whose turn it is on each machine.
	load map[string]float64
	turn map[*machine]int
	// crowding books a machine's ports side by side, though they take turns. A draft is of a wave, and heeds nothing within a host.
	crowding, draft bool
	// sparing gives each link between switches one test. hops marks those in use, by number. Where the links are unknown,
	// it allows one test out of each switch and one into it: crossed holds the switches so used, by the role of their port.
	sparing bool
	hops    []bool
	crossed [2]map[string]bool
	// crossings counts the tests between switches by fabric, and reserved marks the fabrics that are to have no more.
	crossings map[string]int
	reserved  map[string]bool
	// blind counts the tests with an end whose switch is unknown.
	blind int
}

func (s *Tester) newBooking() *booking {
	return &booking{
		s: s, load: map[string]float64{}, turn: map[*machine]int{}, hops: make([]bool, len(s.hops)),
		crossed: [2]map[string]bool{{}, {}}, crossings: map[string]int{}, reserved: map[string]bool{},
		sparing: s.rules.Pattern.sparesUplinks() && !s.rules.Settings.Latency(),
	}
}

func (b *booking) free(n *node) bool {
	if n.booked == b || b.draft {
		return n.booked != b
	}
	if turn, inUse := b.turn[n.machine]; inUse && turn != n.turn() && !b.crowding {
		return false
	}
	return !slices.ContainsFunc(n.parts, func(part rdma.Part) bool {
		load, inUse := b.load[part.Name]
		return inUse && (n.ceiling.Gbps == 0 || load+n.ceiling.Gbps > part.Gbps)
	})
}

// full reports whether the round has as many tests over unknown links as these have shown room for.
func (b *booking) full() bool { return b.s.width > 0 && b.blind >= b.s.width }

// mayCross reports whether n can take role r with a port of another switch, over unknown links.
func (b *booking) mayCross(n *node, r role) bool {
	return !b.sparing || n.leaf == "" || !b.crossed[r][n.leaf] && (!b.s.rules.Settings.Bidirectional || !b.crossed[r.opposite()][n.leaf])
}

// book adds a test of n in role r, if both ports and the way between them are free.
func (b *booking) book(n *node, r role, partner *node) bool {
	if r == asServer {
		n, partner = partner, n
	}
	return b.bookWay(n, partner, Way{})
}

func (b *booking) bookWay(client, server *node, way Way) bool {
	blind := client.leaf == "" || server.leaf == ""
	if !b.free(client) || !b.free(server) || blind && b.full() {
		return false
	}
	path, routed := b.s.routeOf(client, server)
	crosses := client.leaf != server.leaf || len(path.hops) > 0
	if b.sparing && slices.ContainsFunc(path.hops, func(h *hop) bool { return b.hops[h.number] }) ||
		crosses && !routed && (!b.mayCross(client, asClient) || !b.mayCross(server, asServer)) {
		return false
	}
	for r, n := range [2]*node{client, server} {
		if n.booked = b; !b.draft {
			b.turn[n.machine] = n.turn()
		}
		for _, part := range n.parts {
			b.load[part.Name] += n.ceiling.Gbps
		}
		b.crossed[r][n.leaf] = b.crossed[r][n.leaf] || crosses
	}
	for _, h := range path.hops {
		b.hops[h.number] = true
	}
	if blind {
		b.blind++
	}
	if crosses || way.Sample {
		b.crossings[client.fabric()]++
	}
	b.pairs = append(b.pairs, Pair{Client: client.Port, Server: server.Port, Way: way})
	return true
}

func (b *booking) round(purpose string) (Round, bool) {
	return Round{Purpose: purpose, Pairs: b.pairs, Metered: b.s.wantsMeter(b)}, len(b.pairs) > 0
}
