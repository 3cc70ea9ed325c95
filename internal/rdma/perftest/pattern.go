package perftest

import (
	"slices"

	"rdmarun/internal/lists"
)

// Pattern is a way to pair ports.
type Pattern string

// The patterns. Auto starts as Pairs does, and then retests what it doubts.
const (
	Auto      Pattern = "auto"
	Pairs     Pattern = "pairs"
	Ring      Pattern = "ring"
	AllPairs  Pattern = "all-pairs"
	OneToAll  Pattern = "one-to-all"
	Incast    Pattern = "incast"
	CrossRail Pattern = "cross-rail"
	Loopback  Pattern = "loopback"
	Soak      Pattern = "soak"
	Bisection Pattern = "bisection"
	Explicit  Pattern = "explicit"
)

// retests reports whether the pattern tries a suspect with other partners.
func (p Pattern) retests() bool { return p == Auto || p == Soak }

// sparesUplinks reports whether the pattern keeps its own traffic from crowding the links between switches.
func (p Pattern) sparesUplinks() bool { return p.retests() || p == Pairs }

// wave is a set of tests that takes one round, or more where they share a port or a slot.
type wave struct {
	purpose string
	tests   [][2]*node
	// trailing marks a wave so small that retests share its rounds.
	trailing bool
	// rounds counts those that it has taken.
	rounds int
}

// adder puts a test into a wave.
type adder func(step int, client, server *node)

func (s *Tester) addTest(step int, client, server *node) {
	for len(s.waves) <= step {
		s.waves = append(s.waves, s.newWave(len(s.waves)))
	}
	s.waves[step].tests = append(s.waves[step].tests, [2]*node{client, server})
}

// layOut lays the pattern over all rails at once.
func (s *Tester) layOut() {
	for _, pair := range s.rules.Pairs {
		s.addTest(0, s.nodes[pair[0]], s.nodes[pair[1]])
	}
	for _, rails := range lists.GroupBy(s.rails, func(r *rail) string { return r.fabric }) {
		routed := s.coversLinks() && s.routedFabrics[rails[0].fabric] && len(s.known.partners) == 0
		switch {
		case len(s.rules.Pairs) > 0:
		case routed && s.rules.Pattern == Auto:
			s.layOutCover(rails, [2]int{0, 1}, s.addTest)
		case routed:
			s.layOutRoutedSoak(rails)
		default:
			for _, r := range rails {
				s.layOutRail(r, s.addTest)
			}
		}
	}
	if s.rules.Pattern == Bisection {
		s.layOutBisection(s.addTest)
	}
	if s.rules.Pattern == Explicit || s.rules.Pattern == Incast {
		s.excuseUnusedRoles()
	}
}

func (s *Tester) layOutRail(r *rail, add adder) {
	nodes := present(r.nodes)
	switch pattern := s.rules.Pattern; {
	case pattern == Explicit || pattern == Bisection || len(nodes) == 0:
	case len(s.known.partners) > 0:
		s.withPartners(nodes, add)
	case pattern == Loopback:
		for _, n := range nodes {
			add(0, n, n)
		}
	case pattern == Ring:
		ring(nodes, add)
	case pattern == AllPairs:
		roundRobin(nodes, add)
	case pattern == CrossRail:
		acrossLanes(nodes, add)
	case pattern == OneToAll:
		if hub, others := s.hub(nodes); hub != nil {
			for i, n := range others {
				add(2*i, hub, n)
				add(2*i+1, n, hub)
			}
		}
	case pattern == Incast:
		s.converge(nodes, add)
	case pattern == Soak:
		soak(lists.FlatMap(neighbourhoods(r), racks), s.rules.SoakRounds, add)
	default:
		for _, group := range neighbourhoods(r) {
			inTwos(group, add)
		}
	}
}

func (s *Tester) newWave(step int) wave {
	switch pattern := s.rules.Pattern; {
	case len(s.known.partners) > 0:
		return wave{purpose: "with partners"}
	case s.rules.compared:
		return wave{purpose: s.rules.Variant}
	case pattern == Auto || pattern == Pairs:
		return wave{purpose: [...]string{"first direction", "reverse direction", "odd ports"}[step], trailing: step == 2}
	default:
		return wave{purpose: string(pattern)}
	}
}

func (s *Tester) excuseUnusedRoles() {
	used := map[*node][2]bool{}
	for _, w := range s.waves {
		for _, test := range w.tests {
			for r, n := range test {
				roles := used[n]
				roles[r] = true
				used[n] = roles
			}
		}
	}
	for n, roles := range used {
		n.excused = [2]bool{!roles[asClient], !roles[asServer]}
	}
}

func present(nodes []*node) []*node {
	return lists.Filter(nodes, func(n *node) bool { return n.withdrawn == "" })
}

// hub returns nil if the hub that the rules name has no port among the nodes.
func (s *Tester) hub(nodes []*node) (hub *node, others []*node) {
	i := slices.IndexFunc(nodes, func(n *node) bool { return n.Host == s.rules.Hub || s.rules.Hub == "" && !n.faulty })
	if i < 0 {
		return nil, nil
	}
	return nodes[i], lists.Filter(nodes, func(n *node) bool { return n.Host != nodes[i].Host })
}

// neighbourhoods splits a rail by switch. The ports that are alone on theirs go together.
func neighbourhoods(r *rail) (groups [][]*node) {
	var lone []*node
	for _, leaf := range r.leaves {
		if leaf = present(leaf); len(leaf) > 1 {
			groups = append(groups, leaf)
		} else {
			lone = append(lone, leaf...)
		}
	}
	switch {
	case len(lone) > 1:
		groups = append(groups, lone)
	case len(groups) > 0:
		groups[0] = append(groups[0], lone...)
	}
	return groups
}

// racks splits ports whose switches are unknown into neighbours in the inventory, lest nearly all their tests share the uplinks.
func racks(nodes []*node) (groups [][]*node) {
	// Fewer partners would hide a port that lapses only now and then.
	const size = 16
	for nodes[0].leaf == "" && len(nodes) >= size+size/2 {
		groups, nodes = append(groups, nodes[:size]), nodes[size:]
	}
	return append(groups, nodes)
}

// inTwos tests neighbours both ways. The last three of an odd count form a ring.
func inTwos(nodes []*node, add adder) {
	for len(nodes) > 3 {
		ring(nodes[:2], add)
		nodes = nodes[2:]
	}
	ring(nodes, add)
}

func ring(nodes []*node, add adder) {
	for i, n := range nodes {
		step := i % 2
		if i == len(nodes)-1 && len(nodes)%2 == 1 {
			step = 2
		}
		add(step, n, nodes[(i+1)%len(nodes)])
	}
}

// circle calls meet for the pairs of one turn of the circle method, in which one
// seat stays and the rest turn. With an odd count that seat is empty.
func circle(count, turn int, meet func(a, b int)) {
	turning := count - 1 + count%2
	turn %= turning
	for i := range (turning + 1) / 2 {
		a, b := (turn+i)%turning, (turn-i+turning)%turning
		if i == 0 {
			b = turning
		}
		if b < count {
			meet(min(a, b), max(a, b))
		}
	}
}

// roundRobin has each pair meet once, and each port be the client of half its tests.
func roundRobin(nodes []*node, add adder) {
	for turn := range len(nodes) - 1 + len(nodes)%2 {
		circle(len(nodes), turn, func(a, b int) {
			if (b-a)%2 == 0 {
				a, b = b, a
			}
			add(turn, nodes[a], nodes[b])
		})
	}
}

// soak tests each pair of a switch both ways, and then changes partners. In every second
// two rounds, one pair of each switch trades its server with the next switch's.
func soak(leaves [][]*node, rounds int, add adder) {
	for step := range rounds {
		var tests [][][2]*node
		for _, nodes := range leaves {
			var own [][2]*node
			circle(len(nodes), step/2, func(a, b int) {
				if step%2 == 1 {
					a, b = b, a
				}
				own = append(own, [2]*node{nodes[a], nodes[b]})
			})
			if len(own) > 0 {
				tests = append(tests, own)
			}
		}
		for j, own := range tests {
			for i, test := range own {
				if next := tests[(j+1)%len(tests)]; step%4 > 1 && i == step/4%len(own) {
					test[asServer] = next[step/4%len(next)][asServer]
				}
				add(step, test[asClient], test[asServer])
			}
		}
	}
}

// layOutRoutedSoak has two rounds across all links follow each two within the switches, which tell a port's lapses from its links'.
func (s *Tester) layOutRoutedSoak(rails []*rail) {
	for _, r := range rails {
		s.layOutRail(r, func(step int, client, server *node) {
			if step%4 < 2 {
				s.addTest(step, client, server)
			}
		})
	}
	for step := 2; step < s.rules.SoakRounds; step += 4 {
		s.layOutCover(rails, [2]int{step, step + 1}, func(step int, client, server *node) {
			if step < s.rules.SoakRounds {
				s.addTest(step, client, server)
			}
		})
	}
}

// acrossLanes has each port send to the next host's port on the next rail.
func acrossLanes(nodes []*node, add adder) {
	lanes := lists.GroupBy(nodes, func(n *node) int { return n.lane })
	for k := 0; k < len(lanes) && len(lanes) > 1; k++ {
		next := lanes[(k+1)%len(lanes)]
		for i, n := range lanes[k] {
			add(0, n, next[(i+1)%len(next)])
		}
	}
}

// withPartners tests each member both ways with a healthy partner: one of its own switch, unless another is free sooner.
func (s *Tester) withPartners(nodes []*node, add adder) {
	partners := lists.Filter(nodes, func(n *node) bool { return n.outside && !n.faulty })
	turns, crossings, latency := map[*node]int{}, map[string]int{}, s.rules.Settings.Latency()
	for _, member := range lists.Filter(nodes, func(n *node) bool { return !n.outside && len(partners) > 0 }) {
		isNear := func(n *node) bool { return n.leaf == member.leaf }
		choice := lists.Filter(partners, isNear)
		// Each switch on the way would add to a latency.
		if len(choice) == 0 || !latency {
			choice = append(choice, lists.Filter(partners, func(n *node) bool { return !isNear(n) })...)
		}
		uplinks := max(1, lists.Count(s.hops, func(h *hop) bool { return member.station != nil && h.Source == member.station.Switch }))
		turnWith := func(n *node) int {
			if isNear(n) {
				return turns[n]
			}
			return max(turns[n], crossings[member.leaf]/uplinks)
		}
		partner := slices.MinFunc(choice, func(a, b *node) int { return turnWith(a) - turnWith(b) })
		turn := turnWith(partner)
		add(2*turn, member, partner)
		add(2*turn+1, partner, member)
		if turns[partner] = turn + 1; !isNear(partner) && !latency && member.leaf != "" {
			crossings[member.leaf]++
		}
	}
}
