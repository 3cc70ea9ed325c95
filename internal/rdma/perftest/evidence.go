package perftest

import (
	"slices"

	"rdmarun/internal/lists"
)

const (
	// sameCeiling is how near two ceilings must be for one to stand in for the other.
	sameCeiling = 0.97
	// nearFailures are needed within a port's switch, where that is known: one may be
	// chance, and the rest the doing of a bad uplink.
	nearFailures = 2
	// Above manyPorts, three chance failures in a row would strike one port or another too often.
	manyPorts = 50
	// erraticFailures are needed where a bad path may fail any test.
	erraticFailures = 12
)

// confirmations is how many failures in a row rule out chance.
func (s *Tester) confirmations() int {
	if len(s.nodes) > manyPorts {
		return 4
	}
	return 3
}

// end is what is known of a port in one role.
type end struct {
	trials []*trial
	// passed is set by any pass, and proven is the highest ceiling among them.
	passed bool
	proven float64
	// cleared is set by a pass at the port's attainable ceiling, asExpected by one
	// that earns no warning, and strong by one that leaves no doubt.
	cleared, asExpected, strong bool
	// failedWith and laggedWith count the partners, healthy themselves, with which
	// it failed or fell short of its reference.
	failedWith, laggedWith int
	// failures counts the tests that it failed with them, and failedNear those within its switch or over links that pass.
	// failedUnplaced counts a batch's failures with partners whose switch is unknown, and may be its own.
	failures, failedNear, failedUnplaced int
}

// hasPassedAsHard reports whether the end has passed a test as hard as t.
func (s *Tester) hasPassedAsHard(e *end, t *trial) bool {
	return e.passed && (!s.rules.byCeiling() || e.proven >= sameCeiling*t.ceiling)
}

func (n *node) usable() bool { return n.withdrawn == "" && !n.faulty }

func (n *node) hasPassed(r role) bool {
	return slices.ContainsFunc(n.ends[r].trials, func(t *trial) bool { return t.passed })
}

// failed reports whether the trial is evidence against its ports.
func (t *trial) failed() bool { return !t.passed && !t.Void }

// assess works out anew all that follows from the trials so far. It visits each of
// them, so it waits until something rests on it: the pattern's own rounds do not.
func (s *Tester) assess() {
	s.judge(s.trials)
	s.noteHopPasses()
	for _, r := range s.rails {
		r.update()
		for _, n := range r.nodes {
			s.notePasses(n, asClient)
			s.notePasses(n, asServer)
		}
	}
	for _, r := range s.rails {
		r.erratic = s.erratic(r)
		for _, n := range r.nodes {
			s.countFailures(n, asClient)
			s.countFailures(n, asServer)
			n.guilty = s.proved(n, asClient) || s.proved(n, asServer)
		}
	}
	markIntermittent(s.all())
	s.countHopFailures()
}

// proved reports whether the port is at fault in role r.
func (s *Tester) proved(n *node, r role) bool {
	e := &n.ends[r]
	if s.rules.Pattern == Loopback {
		return !e.passed && lists.Count(e.trials, (*trial).failed) > 1
	}
	if n.rail.erratic && e.failures < erraticFailures {
		return false
	}
	// A failure more is asked for only as long as there are rounds to ask in.
	confirmed := len(s.nodes) <= manyPorts || e.failures >= s.confirmations() || s.finished
	return e.failedWith >= n.rail.witnesses && confirmed && (n.leaf == "" || e.failedNear >= nearFailures || e.failedUnplaced >= nearFailures)
}

// update sets what depends on who is still taking part.
func (r *rail) update() {
	hosts := map[string]bool{}
	// best has the highest ceiling, and second the highest on another host.
	var best, second *node
	for _, n := range r.nodes {
		// A host that was measured before it was lost still counts as a witness.
		if n.withdrawn == "" || n.hasPassed(asClient) && n.hasPassed(asServer) {
			hosts[n.Host] = true
		}
		switch {
		case !n.usable():
		case best == nil || n.ceiling.Gbps > best.ceiling.Gbps:
			if best != nil && best.Host != n.Host {
				second = best
			}
			best = n
		case n.Host != best.Host && (second == nil || n.ceiling.Gbps > second.ceiling.Gbps):
			second = n
		}
	}
	for _, n := range r.nodes {
		partner := best
		if best != nil && best.Host == n.Host {
			partner = second
		}
		if n.attainable = 0; partner != nil {
			n.attainable = min(n.ceiling.Gbps, partner.ceiling.Gbps)
		}
	}
	r.witnesses = 3
	if len(hosts) <= 3 {
		r.witnesses = 2
	}
}

// notePasses notes what speaks for a port in one role.
func (s *Tester) notePasses(n *node, r role) {
	e := end{trials: n.ends[r].trials}
	for _, t := range e.trials {
		if !t.passed {
			continue
		}
		e.passed, e.proven = true, max(e.proven, t.ceiling)
		if !s.rules.Judged() || s.rules.Settings.Latency() || s.rules.Pattern == Loopback || t.ceiling >= sameCeiling*n.attainable {
			e.cleared = true
			asExpected := s.asExpected(t) && s.reachesOwnBaseline(n, r, t)
			e.asExpected = e.asExpected || asExpected
			e.strong = e.strong || asExpected && !s.farBehindBest(t)
		}
	}
	n.ends[r] = e
}

// countFailures notes what speaks against a port in one role.
func (s *Tester) countFailures(n *node, r role) {
	e := &n.ends[r]
	if e.asExpected && s.rules.Pattern != Soak || s.rules.Pattern == Incast {
		return
	}
	failedWith, laggedWith := map[string]bool{}, map[string]bool{}
	for _, t := range e.trials {
		partner := t.nodes[r.opposite()]
		witness := &partner.ends[r.opposite()]
		if t.Void || t.metOthers() || !partner.witnessFor(n) || !s.hasPassedAsHard(witness, t) {
			continue
		}
		if t.failed() && (!s.hasPassedAsHard(e, t) || s.rules.Pattern == Soak && 2*partner.partnersFailedWith(r.opposite()) <= n.partnersFailedWith(r)) {
			failedWith[partner.Host] = true
			e.failures++
			if partner.leaf == n.leaf || t.routed && s.rules.Pattern != Soak && len(s.doubtedHops(t)) == 0 {
				e.failedNear++
			}
			if len(s.known.partners) > 0 && partner.leaf == "" {
				e.failedUnplaced++
			}
		}
		if t.Error == "" && !s.asExpected(t) && witness.asExpected {
			laggedWith[partner.Host] = true
		}
	}
	e.failedWith, e.laggedWith = len(failedWith), len(laggedWith)
}

// partnersFailedWith counts the partners with which the port has failed in role r. In a soak
// a pass clears nobody, and a port that fails now and then stands out by this.
func (n *node) partnersFailedWith(r role) int {
	var partners []*node
	for _, t := range n.ends[r].trials {
		if partner := t.nodes[r.opposite()]; t.failed() && !slices.Contains(partners, partner) {
			partners = append(partners, partner)
		}
	}
	return len(partners)
}

// failedOnPath reports whether a trial failed though both its ports passed with others.
func (s *Tester) failedOnPath(t *trial) bool {
	return t.failed() && !s.explained(t) && s.hasPassedAsHard(&t.nodes[asClient].ends[asClient], t) && s.hasPassedAsHard(&t.nodes[asServer].ends[asServer], t)
}

// explained reports whether a failed trial is put down to a port or a link that has a finding.
func (s *Tester) explained(t *trial) bool {
	for r, n := range t.nodes {
		if other := t.nodes[role(r).opposite()]; n.faulty && (other.faulty || !n.witnessFor(other)) || n.intermittent && t.broke() {
			return true
		}
		if n.guilty && (!s.hasPassedAsHard(&n.ends[r], t) || s.rules.Pattern == Soak) {
			return true
		}
	}
	return s.onGuiltyHop(t)
}

// meetings sums up the trials of one pair in one direction.
type meetings struct {
	passed, failed, void int
}

func (t *trial) meetings() meetings { return t.nodes[asClient].meetings(asClient, t.nodes[asServer]) }

func (n *node) meetings(r role, partner *node) meetings {
	var m meetings
	for _, t := range n.ends[r].trials {
		switch {
		case t.nodes[r.opposite()] != partner:
		case t.passed:
			m.passed++
		case t.Void:
			m.void++
		default:
			m.failed++
		}
	}
	return m
}
