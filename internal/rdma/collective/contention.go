package collective

import (
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
)

const contentionFix = "Let rdmarun learn the switches, with -b and infiniband-diags or LLDP, or from rdma_switch, or list the hosts in rack order. If the fabric should carry all pairs at once, check its uplinks."

// aloneGain is how much faster a pair is alone if others held it down.
const aloneGain = 1.2

// slowTogether returns the pairs that were slow in a round with others, and may have met on a link between unknown switches.
func (s *Tester) slowTogether() []*trial {
	slow := lists.Filter(s.trials, func(t *trial) bool {
		blind := slices.ContainsFunc(t.nodes, func(n *node) bool { return n.Switch == "" })
		return t.Scope == Pair && blind && len(t.own) == 0 && (t.code == finding.NCCLSlow || t.code == finding.Regression)
	})
	rounds := lists.GroupBy(slow, func(t *trial) int { return t.round })
	return slices.Concat(lists.Filter(rounds, func(round []*trial) bool { return len(round) > 1 })...)
}

// chooseControl returns a typical trial of those that are about to fail the run, to run again with the fabric to itself, or nil.
// It takes the place of a retest, or of the round for each switch.
func (s *Tester) chooseControl() *trial {
	if s.paired+len(s.controls)+min(1, len(s.groupsOf(Switch))) > pairRounds || s.controlPassed() {
		return nil
	}
	tried := lists.Set(lists.Filter(nodesOf(s.controls), (*node).neverPassed))
	candidates := lists.Filter(s.slowTogether(), func(t *trial) bool {
		return t.gbps > 0 && !slices.ContainsFunc(t.repeats(), func(again *trial) bool { return slices.Contains(s.controls, again) }) &&
			!slices.ContainsFunc(t.nodes, func(n *node) bool { return !n.usable() || n.Faulty || tried[n] })
	})
	// A host that is about to be named comes first.
	naming := lists.Set(lists.FlatMap(lists.Filter(s.nodes, (*node).guilty), (*node).witnessed))
	for _, wanted := range []func(*trial) bool{func(t *trial) bool { return naming[t] }, (*trial).lasted} {
		if some := lists.Filter(candidates, wanted); len(some) > 0 {
			return lists.Median(some, func(t *trial) float64 { return t.gbps })
		}
	}
	return nil
}

// lasted reports whether a failure has a host that never passed, or came again and never went.
func (t *trial) lasted() bool {
	return !t.hostsPass() || len(t.repeats()) > 1 && !slices.ContainsFunc(t.repeats(), (*trial).passed)
}

func (s *Tester) controlPassed() bool {
	return slices.ContainsFunc(s.controls, func(t *trial) bool { return t.latestRepeat().passed() })
}

func (t *trial) latestRepeat() *trial {
	repeats := t.repeats()
	return repeats[len(repeats)-1]
}

// contended returns the pairs that were slow together, if a control passed. Controls may have met only hosts that are really slow,
// so no other host is named either where one of them gained, or pairs of healthy hosts were slow too.
func (s *Tester) contended() []*trial {
	slow := s.slowTogether()
	ofHealthy, isSlow := lists.Count(slow, (*trial).hostsPass), lists.Set(slow)
	unconfirmed := func(n *node) bool { return n.guilty() && n.guiltRestsOn(isSlow) }
	gained := slices.ContainsFunc(s.controls, func(t *trial) bool { return t.latestRepeat().gbps > aloneGain*t.gbps })
	if s.controlPassed() || (gained || ofHealthy > 1) && slices.ContainsFunc(s.nodes, unconfirmed) {
		return slow
	}
	return nil
}

// guiltRestsOn reports whether nothing but these trials speaks against the host.
func (n *node) guiltRestsOn(trials map[*trial]bool) bool {
	return !n.Faulty && !slices.ContainsFunc(n.witnessed(), func(t *trial) bool { return !trials[t] })
}

// contentionFault only warns once each of the hosts has passed.
func contentionFault(trials []*trial) fault {
	f := fault{trouble: gravest(trials).trouble, trials: trials, nodes: nodesOf(trials), contended: true}
	never := lists.Filter(f.nodes, (*node).neverPassed)
	if len(never) > 0 {
		f.nodes = never
	}
	f.mild, f.fix = f.mild || len(never) == 0, contentionFix
	return f
}
