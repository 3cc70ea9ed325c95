package perftest

// booking is a round in the making.
type booking struct {
	pairs []Pair
	busy  map[*node]bool
	// load is the Gb/s booked on each slot in use.
	load map[string]float64
	// sparing allows one test out of each switch and one into it, so that no two share
	// an uplink. crossed holds the switches so used, by the role of their port.
	sparing, bothWays bool
	crossed           [2]map[string]bool
	// crossings counts the tests between switches, by fabric.
	crossings map[string]int
}

func (s *Tester) newBooking() *booking {
	return &booking{
		busy: map[*node]bool{}, load: map[string]float64{}, crossed: [2]map[string]bool{{}, {}}, crossings: map[string]int{},
		sparing:  s.rules.Pattern.sparesUplinks() && !s.rules.Settings.Latency(),
		bothWays: s.rules.Settings.Bidirectional,
	}
}

func (b *booking) free(n *node) bool {
	if b.busy[n] {
		return false
	}
	load, shared := b.load[n.slot]
	return !shared || n.LinkGbps() > 0 && load+n.LinkGbps() <= n.SlotGbps()
}

// mayCross reports whether n can take role r with a port of another switch.
func (b *booking) mayCross(n *node, r role) bool {
	return !b.sparing || n.leaf == "" || !b.crossed[r][n.leaf] && (!b.bothWays || !b.crossed[r.opposite()][n.leaf])
}

// book adds a test of n in role r, if both ports and the way between them are free.
func (b *booking) book(n *node, r role, partner *node) bool {
	crosses := n.leaf != partner.leaf
	if !b.free(n) || !b.free(partner) || crosses && (!b.mayCross(n, r) || !b.mayCross(partner, r.opposite())) {
		return false
	}
	var ends [2]*node
	ends[r], ends[r.opposite()] = n, partner
	for r, booked := range ends {
		b.busy[booked] = true
		b.load[booked.slot] += booked.LinkGbps()
		b.crossed[r][booked.leaf] = b.crossed[r][booked.leaf] || crosses
	}
	if crosses {
		b.crossings[n.rail.fabric]++
	}
	b.pairs = append(b.pairs, Pair{Client: ends[asClient].Port, Server: ends[asServer].Port})
	return true
}
