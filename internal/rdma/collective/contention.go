package collective

import (
	"cmp"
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

// chooseControl returns the trial to run again with the fabric to itself, or nil. It is of a host that is about to be named: the one
// that did best at another time, since a slow host's figures are steady, or else a typical one.
func (s *Tester) chooseControl() *trial {
	candidates := lists.Filter(s.slowTogether(), func(t *trial) bool {
		return t.gbps > 0 && !slices.ContainsFunc(t.nodes, func(n *node) bool { return !n.usable() || n.Faulty })
	})
	spreads := map[*trial]float64{}
	for _, n := range lists.Filter(s.nodes, (*node).guilty) {
		best := slices.Max(lists.Map(n.failedPairs(), func(t *trial) float64 { return t.gbps }))
		for _, t := range n.witnessed() {
			spreads[t] = best / t.gbps
		}
	}
	// Where no host has passed, none is named, and any pair will do.
	if slices.ContainsFunc(s.nodes, (*node).healthy) {
		candidates = lists.Filter(candidates, func(t *trial) bool { return spreads[t] > 0 })
	}
	// It takes the place of a retest, or of the round for each switch.
	if len(candidates) == 0 || s.paired == pairRounds && len(s.groupsOf(Switch)) > 0 {
		return nil
	}
	if widest := slices.MaxFunc(candidates, func(a, b *trial) int { return cmp.Compare(spreads[a], spreads[b]) }); spreads[widest] > aloneGain {
		return widest
	}
	return lists.Median(candidates, func(t *trial) float64 { return t.gbps })
}

// contended returns the pairs that were slow together, if they held each other down. That shows in a control that gained,
// or in slow pairs whose hosts pass at other times: slow hosts leave none, and chance few.
func (s *Tester) contended() []*trial {
	slow, gained := s.slowTogether(), false
	if s.control != nil {
		repeats := s.control.repeats()
		again := repeats[len(repeats)-1]
		gained = again.passed() || again.gbps > aloneGain*s.control.gbps
	}
	ofHealthy := lists.Count(slow, func(t *trial) bool { return !slices.ContainsFunc(t.nodes, func(n *node) bool { return !n.cleared }) })
	if !gained && ofHealthy < max(2, lists.Count(s.nodes, (*node).guilty)) {
		return nil
	}
	return slow
}

// contentionFault only warns once each of the hosts has passed.
func contentionFault(trials []*trial) fault {
	f := fault{trouble: gravest(trials).trouble, trials: trials, contended: true}
	f.nodes = lists.Distinct(lists.FlatMap(trials, func(t *trial) []*node { return t.nodes }))
	never := lists.Filter(f.nodes, func(n *node) bool { return !n.cleared })
	if len(never) > 0 {
		f.nodes = never
	}
	f.mild, f.fix = f.mild || len(never) == 0, contentionFix
	return f
}
