package perftest

import (
	"cmp"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
)

const (
	// retestRounds follow the two that open a series, which makes eight. Where ports
	// take turns on a slot, both take as many times longer.
	retestRounds = 6
	// A rail on which over a quarter of the ports fail has few partners to spare, and gets overtime times as many.
	overtime = 4
	// mostTurns is the most ports that a card has.
	mostTurns = 4
	// mostDoubtfulPartners is how often a port is tried with partners that are in doubt themselves.
	mostDoubtfulPartners = 3
	// mostVoids is how often a port's test may fail to start before it is given up.
	mostVoids = 4
)

// Next returns the next round, or false when nothing more can be learnt.
func (s *Tester) Next() (Round, bool) {
	if s.finished {
		return s.planLast()
	}
	if s.filling = false; s.strayed {
		return Round{Reread: true}, true
	}
	if round, needed := s.planAlone(); needed {
		return round, true
	}
	if round, needed := s.planControl(s.widelyContended); needed {
		return round, true
	}
	for len(s.waves) > 0 && !s.waves[0].trailing {
		b := s.newBooking()
		if round, booked := b.round(s.bookWave(b)); booked {
			return round, true
		}
	}
	s.assess()
	s.retests++
	if round, needed := s.planDoubts(); needed {
		return round, true
	}
	if s.width > 1 {
		// The only partners left may be those that a port had among other tests.
		s.width, s.retests = 1, s.retests-1
		return s.Next()
	}
	if round, needed := s.planLoad(); needed {
		return round, true
	}
	if round, needed := s.planControl(s.lastingFailures); needed {
		s.retests--
		return round, true
	}
	if s.unverified && s.rules.Judged() && !s.rules.later {
		s.retests--
		return Round{Reread: true}, true
	}
	s.finished = true
	return s.planLast()
}

// planLast returns the rounds that follow once each port has been judged by itself.
func (s *Tester) planLast() (Round, bool) {
	if round, needed := s.planSideBySide(); needed {
		return round, true
	}
	return s.planControl(s.slowedTogether)
}

// planDoubts returns a round for what the pattern's own have left in doubt or untried. It has the purpose of the first step that books anything.
func (s *Tester) planDoubts() (Round, bool) {
	b, purpose := s.newBooking(), ""
	step := func(name string, wanted bool, plan func(*booking)) {
		if wanted {
			plan(b)
		}
		if len(b.pairs) > 0 {
			purpose = cmp.Or(purpose, name)
		}
	}
	if len(s.waves) > 0 {
		step(s.bookWave(b), false, nil)
	}
	inTime, retests := s.retests <= s.retestLimit, s.rules.Pattern.retests() && len(s.rules.Pairs) == 0
	hashed := s.retests <= s.retestLimit+hashedRounds && slices.ContainsFunc(s.all(), func(n *node) bool { return n.LinkLayer == rdma.Ethernet })
	// A port that failed goes first, and one that merely waits for a test may prove a link with it.
	portsFirst := slices.ContainsFunc(s.all(), func(n *node) bool { return !n.guilty && n.usable() && (n.suspected(asClient) || n.suspected(asServer)) })
	step("within switches", inTime && retests && len(s.known.partners) > 0, s.planWithinSwitches)
	step("across switches", inTime && !portsFirst, s.planLinks)
	step("retest with other partners", s.rules.Pattern != Incast && len(s.rules.Pairs) == 0, func(b *booking) {
		// Taking turns keeps one rail from holding a shared slot round after round.
		for i := range s.rails {
			r := s.rails[(i+s.retests)%len(s.rails)]
			if inTime || retests && (hashed && r.erratic || s.retests <= overtime*s.retestLimit && s.width == 0 && r.widelyFailing()) {
				s.planRetests(r, b)
			}
		}
	})
	step("across switches", inTime && portsFirst, s.planLinks)
	doubted := lists.Count(s.hops, func(h *hop) bool { return len(h.failed) > 0 })
	step("across switches", !inTime && s.retests <= overtime*s.retestLimit && 2*doubted > lists.Count(s.hops, s.wants), s.planLinks)
	// Where few ports have many links to prove, the last of those may fail too late.
	step("across switches", !inTime && s.retests <= s.retestLimit+s.confirmations(), s.planProbes)
	step("repeat", inTime && retests, s.planRepeats)
	step("repeat", (inTime || hashed) && retests, s.planWays)
	step("across switches", inTime || hashed, s.planSamples)
	return b.round(purpose)
}

// widelyFailing reports whether many ports of the rail fail, though some could prove them at fault.
func (r *rail) widelyFailing() bool {
	failing := lists.Count(r.nodes, func(n *node) bool { return !n.ends[asClient].passed || !n.ends[asServer].passed })
	return 4*failing > len(r.nodes) && slices.ContainsFunc(r.nodes, func(n *node) bool { return n.ends[asClient].strong })
}

// bookWave books what it can of the next wave.
func (s *Tester) bookWave(b *booking) (purpose string) {
	next := &s.waves[0]
	next.tests = slices.DeleteFunc(next.tests, func(test [2]*node) bool {
		client, server := test[asClient], test[asServer]
		switch {
		case client.withdrawn != "" || server.withdrawn != "" || client.Host == server.Host && s.rules.Pattern != Loopback:
		case s.mirror(client, server):
		case s.rules.Pattern == Incast:
			b.pairs = append(b.pairs, Pair{Client: client.Port, Server: server.Port})
		case !b.book(client, asClient, server):
			return false
		default:
			s.planned[Pair{Client: client.Port, Server: server.Port}] = true
		}
		return true
	})
	next.rounds++
	s.retestLimit = max(s.retestLimit, retestRounds*min(next.rounds, mostTurns))
	if len(next.tests) == 0 {
		s.waves, s.wavesDone = s.waves[1:], s.wavesDone+1
	}
	return next.purpose
}

// mirror spares a test of latency whose reverse has left no doubt: a ping-pong goes both ways, so that one stands for both.
func (s *Tester) mirror(client, server *node) bool {
	if s.rules.Settings.Tool != "ib_write_lat" && s.rules.Settings.Tool != "ib_send_lat" || s.rules.Pattern != Auto || s.rules.compared {
		return false
	}
	i := slices.IndexFunc(server.ends[asClient].trials, func(t *trial) bool {
		return t.nodes[asServer] == client && t.passed && s.asExpected(t) && !s.farBehindBest(t)
	})
	if i < 0 {
		return false
	}
	t := *server.ends[asClient].trials[i]
	t.Client, t.Server, t.nodes, t.Readings, t.mirrored = client.Port, server.Port, [2]*node{client, server}, [2]Reading{}, true
	s.trials = append(s.trials, &t)
	client.ends[asClient].trials, server.ends[asServer].trials = append(client.ends[asClient].trials, &t), append(server.ends[asServer].trials, &t)
	s.noteBests([]*trial{&t})
	return true
}

// planRetests finds partners for the ports in doubt: first those that leave no
// doubt, and only then, for the ports still idle, any that might pass.
func (s *Tester) planRetests(r *rail, b *booking) {
	doubted := lists.Filter(r.nodes, func(n *node) bool { return s.inDoubt(n, asClient) || s.inDoubt(n, asServer) })
	// A port with less against it is likelier to pass, and then serves as a partner.
	slices.SortStableFunc(doubted, func(x, y *node) int { return x.failedPartners() - y.failedPartners() })
	for _, wanted := range []partnerKind{proven, stranger, doubtful, met} {
		for _, n := range doubted {
			roles := []role{asClient, asServer}
			if n.ends[asServer].failedWith > n.ends[asClient].failedWith {
				slices.Reverse(roles)
			}
			for _, role := range roles {
				if b.free(n) && (n.leaf != "" || !b.full()) && s.inDoubt(n, role) && n.wants(role, wanted) {
					s.bookNearest(n, role, wanted, b)
				}
			}
		}
	}
}

// planWithinSwitches pairs the members that fell short only with partners on other switches, since jobs may be using the uplinks.
func (s *Tester) planWithinSwitches(b *booking) {
	onlyAcross := func(n *node, r role) bool {
		e := &n.ends[r]
		return !n.outside && !e.asExpected && s.inDoubt(n, r) && len(e.trials) > 0 &&
			!slices.ContainsFunc(e.trials, func(t *trial) bool { return !t.crosses() || t.Error != "" })
	}
	for _, leaf := range lists.FlatMap(s.rails, func(r *rail) [][]*node { return r.leaves }) {
		for _, r := range []role{asClient, asServer} {
			for _, n := range lists.Filter(leaf, func(n *node) bool { return onlyAcross(n, r) }) {
				others := lists.Filter(leaf, func(other *node) bool {
					return other.Host != n.Host && other.usable() && !other.guilty && b.free(other)
				})
				// One test can serve two members.
				if i := slices.IndexFunc(others, func(other *node) bool { return onlyAcross(other, r.opposite()) }); len(others) > 0 {
					b.book(n, r, others[max(i, 0)])
				}
			}
		}
	}
}

// partnerKind is a kind of partner.
type partnerKind int

const (
	// A proven partner has passed beyond doubt, and a doubtful one has not. A stranger is a
	// doubtful one that was not met in the other direction either, and so is likelier to be healthy.
	proven partnerKind = iota
	stranger
	doubtful
	// One that was met is proven, and confirms a failure where no other is left.
	met
)

func (n *node) wants(r role, partner partnerKind) bool {
	e := &n.ends[r]
	switch partner {
	case stranger, doubtful:
		return n.doubtfulPartners(r) < mostDoubtfulPartners
	case met:
		return e.failedWith >= n.rail.witnesses
	default:
		return true
	}
}

func (n *node) failedPartners() int { return n.ends[asClient].failedWith + n.ends[asServer].failedWith }

// doubtfulPartners counts the trials of n in role r whose partner is still in doubt.
func (n *node) doubtfulPartners(r role) int {
	count := 0
	for _, t := range n.ends[r].trials {
		if partner := t.nodes[r.opposite()]; !t.Void && !partner.guilty && !partner.faulty && !partner.ends[r.opposite()].strong {
			count++
		}
	}
	return count
}

// inDoubt reports whether another test of n in role r could tell something.
func (s *Tester) inDoubt(n *node, r role) bool {
	e := &n.ends[r]
	if e.strong || !n.usable() || n.guilty {
		return false
	}
	tested := lists.Count(e.trials, func(t *trial) bool { return !t.Void })
	switch {
	case len(e.trials)-tested >= mostVoids || n.outside && tested == 0:
		return false
	case s.rules.Pattern == Loopback:
		return !e.passed
	case !s.rules.Pattern.retests():
		// A fixed pattern only makes up for the tests that a partner spoilt.
		return !e.cleared && !slices.ContainsFunc(e.trials, func(t *trial) bool { return t.failed() && !s.explained(t) })
	case e.asExpected:
		return tested < n.rail.witnesses
	case e.cleared:
		return e.laggedWith < n.rail.witnesses && tested < 2*n.rail.witnesses
	default:
		return true
	}
}

// bookNearest tries the port's own switch first, and where that is unknown, its
// neighbours in the inventory, as they tend to share one.
func (s *Tester) bookNearest(n *node, r role, wanted partnerKind, b *booking) {
	if s.rules.Pattern == Loopback {
		b.book(n, r, n)
		return
	}
	nodes := n.rail.nodes
	for _, near := range []bool{true, false} {
		for distance, more := 1, true; more; distance++ {
			more = false
			for _, i := range [2]int{n.index + distance, n.index - distance} {
				if i < 0 || i >= len(nodes) || near && nodes[i].leaf != n.leaf {
					continue
				}
				more = true
				if partner := nodes[i]; near == (partner.leaf == n.leaf) && s.suits(n, r, partner, wanted) && b.book(n, r, partner) {
					return
				}
			}
		}
		// A far witness adds nothing to a port that lacks only a near one, unless it has none and the links are known.
		e, lone := &n.ends[r], n.station != nil && !slices.ContainsFunc(n.rail.nodes, func(other *node) bool { return other != n && other.leaf == n.leaf && other.usable() })
		if n.leaf != "" && e.failedWith >= n.rail.witnesses && e.failedNear < nearFailures && !lone || n.station == nil && !b.mayCross(n, r) {
			return
		}
	}
}

func (s *Tester) suits(n *node, r role, partner *node, wanted partnerKind) bool {
	theirs, anyPartner := &partner.ends[r.opposite()], wanted == doubtful || wanted == stranger
	switch {
	case wanted == stranger && n.meetings(r.opposite(), partner).failed > 0:
		return false
	case !anyPartner && (!theirs.strong || partner.guilty), partner.guilty && !theirs.cleared:
		return false
	case partner.withdrawn != "" || !partner.witnessFor(n) || partner.Host == n.Host || s.rules.Pattern == CrossRail && partner.lane == n.lane:
		return false
	case s.rules.Pattern == OneToAll && len(n.ends[r].trials) == 0:
		return false
	case len(s.known.partners) > 0 && !n.outside && !partner.outside && (anyPartner || !slices.ContainsFunc(n.ends[r].trials, (*trial).failed)):
		// Members meet only to prove a failure with a partner.
		return false
	case (!anyPartner || n.ends[r].passed) && partner.ceiling.Gbps < sameCeiling*n.attainable:
		return false
	}
	// Once the port has failed within its switch, it is the likelier cause of the doubt on its own route.
	ends, doubted := [2]*node{n, partner}, func(h *hop) bool { return h.guilty || h.busy || len(h.failed) > 0 && n.ends[r].failedNear == 0 }
	if path, _ := s.routeOf(ends[r], ends[r.opposite()]); slices.ContainsFunc(slices.Concat(path.hops, path.back), doubted) {
		return false
	}
	// Another partner may be on the port's own switch.
	if s.width > 1 && s.hindered[Pair{Client: ends[r].Port, Server: ends[r.opposite()].Port}] {
		return false
	}
	m := n.meetings(r, partner)
	return (wanted == met || m.passed+m.failed == 0) && m.void < 2
}

// unconfirmed reports whether the trial failed only against earlier runs or the usual latency, and is all that is known of its ports.
func (s *Tester) unconfirmed(t *trial) bool {
	relative := t.withinLimits || t.limit > 0 && s.rules.MaxLatencyUs == 0
	return t.failed() && t.Error == "" && relative && len(t.hops) == 0 && len(t.nodes[asClient].ends[asClient].trials) == 1 && len(t.nodes[asServer].ends[asServer].trials) == 1
}

// planRepeats runs again the failed tests whose ports both passed with others,
// to tell a passing hiccup from a fault of the path between them.
func (s *Tester) planRepeats(b *booking) {
	for _, t := range s.trials {
		most := s.confirmations()
		switch {
		case s.unconfirmed(t):
			most = 2
		case !s.failedOnPath(t) || t.crosses():
			continue
		}
		if m := t.meetings(); m.passed == 0 && m.failed+m.void < most && t.nodes[asClient].usable() && t.nodes[asServer].usable() {
			b.book(t.nodes[asClient], asClient, t.nodes[asServer])
		}
	}
}
