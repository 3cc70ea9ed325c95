package collective

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// pairRounds are for the pairs and their retests. Four more follow at most.
const pairRounds = 4

// Tester runs one collective on hosts of one Kind: in pairs, then by switch, all together, each alone, and last as a job would.
// Only the hosts that pass go on to the next.
type Tester struct {
	rules  Rules
	nodes  []*node
	byHost map[*Host]*node
	trials []*trial
	// paired counts the rounds of pairs until pairsDone, and later has the scopes still to come.
	paired    int
	pairsDone bool
	later     []Scope
	// controls are the slow trials that were run again with no other.
	controls []*trial
	// usual is the upper quartile of the first round of each scope, by the groups' ceiling.
	usual map[peerGroup]float64
	// given are the user's variables for NCCL that all hosts share, and ports is the most that one has.
	given Variables
	ports int
}

type peerGroup struct {
	scope   Scope
	ceiling int
	far     bool
}

type node struct {
	*Host
	trials []*trial
	// cleared is set once it has passed with another, and held where a larger group of its failed.
	cleared, held bool
	// own is a trouble that its own log or a test of it alone showed.
	own trouble
	// out says why it takes no more part.
	out string
}

// Round is the tests that run at once.
type Round struct {
	Purpose string
	Groups  []Group
}

// New takes at least two hosts.
func New(hosts []*Host, rules Rules) *Tester {
	s := &Tester{rules: rules, byHost: map[*Host]*node{}, later: []Scope{Switch, Cluster, Alone, Job}, usual: map[peerGroup]float64{}, given: maps.Clone(hosts[0].Given)}
	// Neighbours in a ring then share a switch.
	for _, h := range slices.Concat(lists.GroupBy(hosts, func(h *Host) string { return h.Switch })...) {
		s.byHost[h], s.ports = &node{Host: h}, max(s.ports, len(h.Ports))
		s.nodes = append(s.nodes, s.byHost[h])
		maps.DeleteFunc(s.given, func(name, setting string) bool { return h.Given[name] != setting || !strings.Contains(name, "CCL_") })
	}
	return s
}

// Withdraw takes a host out of the tests to come.
func (s *Tester) Withdraw(h *Host, reason string) { s.byHost[h].out = cmp.Or(s.byHost[h].out, reason) }

// Next returns the next round, or false if there is none.
func (s *Tester) Next() (Round, bool) {
	if !s.pairsDone && len(s.controls) == 0 && s.paired < pairRounds {
		purpose, choose := "retest of suspects", s.retests
		if s.paired == 0 {
			purpose, choose = "pairs of hosts", s.firstPairs
		}
		if groups := choose(); len(groups) > 0 {
			s.paired++
			return s.round(purpose, Pair, groups), true
		}
	}
	if !s.pairsDone {
		if t := s.chooseControl(); t != nil {
			s.controls = append(s.controls, t)
			return s.round("one pair alone", Pair, [][]*node{t.nodes}), true
		}
		s.pairsDone = true
	}
	for len(s.later) > 0 {
		scope := s.later[0]
		s.later = s.later[1:]
		if groups := s.groupsOf(scope); len(groups) > 0 {
			return s.round(map[Scope]string{Switch: "each switch", Cluster: "all hosts", Alone: "each host alone", Job: "all GPUs, as a job"}[scope], scope, groups), true
		}
	}
	return Round{}, false
}

func (s *Tester) round(purpose string, scope Scope, groups [][]*node) Round {
	return Round{s.rules.Collective + ", " + purpose, lists.Map(groups, func(nodes []*node) Group {
		return s.rules.group(scope, hostsOf(nodes))
	})}
}

func (n *node) usable() bool  { return n.out == "" && (n.own.problem == "" || n.own.mild) }
func (n *node) healthy() bool { return n.cleared && n.usable() }

func (n *node) neverPassed() bool { return !n.cleared }

func (t *trial) hostsPass() bool { return !slices.ContainsFunc(t.nodes, (*node).neverPassed) }

// goesOn reports whether its pairs let it into larger groups. A warning does, or it would hide their failures.
func (n *node) goesOn() bool {
	pairs := n.failedPairs()
	return n.cleared || len(pairs) > 0 && !slices.ContainsFunc(pairs, func(t *trial) bool { return !t.mild })
}

// firstPairs keeps within a switch, where an odd host makes three. A host with a known fault waits for a cleared partner.
func (s *Tester) firstPairs() (groups [][]*node) {
	nodes := lists.Filter(s.nodes, (*node).usable)
	if trusted := lists.Filter(nodes, func(n *node) bool { return !n.Faulty }); len(trusted) > 1 {
		nodes = trusted
	}
	var lone []*node
	pair := func(some []*node) {
		for chunk := range slices.Chunk(some, 2) {
			if last := len(groups) - 1; len(chunk) == 2 {
				groups = append(groups, chunk)
			} else if last >= 0 {
				groups[last] = append(groups[last], chunk[0])
			}
		}
	}
	for _, near := range lists.GroupBy(nodes, func(n *node) string { return n.Switch }) {
		if len(near) == 1 {
			lone = append(lone, near[0])
		} else {
			pair(near)
		}
	}
	pair(lone)
	return groups
}

// witnessed returns the failed pairs in which all the node's partners are cleared.
func (n *node) witnessed() []*trial {
	return lists.Filter(n.failedPairs(), func(t *trial) bool {
		return !slices.ContainsFunc(t.nodes, func(other *node) bool {
			return other != n && (!other.cleared || other.own.problem != "" && !other.own.mild)
		})
	})
}

// witnesses returns those partners.
func (n *node) witnesses() []*node {
	return lists.Filter(nodesOf(n.witnessed()), func(other *node) bool { return other != n })
}

// convicted reports whether the node failed twice with different hosts, all of which passed with others.
func (n *node) convicted() bool {
	return !n.cleared && len(n.witnesses()) > 1 && len(n.witnessed()) > 1
}

func (n *node) met(other *node) bool {
	return slices.ContainsFunc(n.trials, func(t *trial) bool { return len(t.nodes) == 2 && t.Void == "" && slices.Contains(t.nodes, other) })
}

// retests gives each suspect a cleared partner, pairs those that are left among themselves,
// and repeats a failure of hosts that have since passed with others.
func (s *Tester) retests() (groups [][]*node) {
	free := lists.Filter(s.nodes, (*node).healthy)
	suspects := lists.Filter(s.nodes, func(n *node) bool { return n.usable() && !n.cleared && !n.convicted() })
	if len(free) == 0 && s.hopeless() {
		return nil
	}
	witnessed := func(n *node) int { return len(n.witnessed()) }
	slices.SortStableFunc(suspects, func(a, b *node) int { return witnessed(a) - witnessed(b) })
	var left []*node
	for _, n := range suspects {
		if partner := n.take(&free); partner != nil {
			groups = append(groups, []*node{partner, n})
		} else if witnessed(n) == 0 {
			left = append(left, n)
		}
	}
	slices.SortStableFunc(left, func(a, b *node) int { return len(a.trials) - len(b.trials) })
	for len(left) > 1 {
		n := left[0]
		left = left[1:]
		if partner := n.take(&left); partner != nil {
			groups = append(groups, []*node{n, partner})
		}
	}
	isFree := lists.Set(append(free, lists.Filter(suspects, func(*node) bool { return len(groups) == 0 })...))
	for _, t := range s.trials {
		if !t.passed() && len(t.repeats()) == 1 && !slices.ContainsFunc(t.nodes, func(n *node) bool { return !isFree[n] || n.cleared != t.nodes[0].cleared }) {
			groups = append(groups, t.nodes)
			maps.DeleteFunc(isFree, func(n *node, _ bool) bool { return slices.Contains(t.nodes, n) })
		}
	}
	return groups
}

// hopeless ends the search for a pair that passes, since each round may take until its deadline.
func (s *Tester) hopeless() bool {
	started := slices.ContainsFunc(s.trials, func(t *trial) bool { return t.code != "" })
	return len(s.nodes) > 3 && s.paired >= 3 || !started && s.paired >= 2
}

// take removes a partner from the pool that the node has not had: one of its own switch, if there is any.
func (n *node) take(pool *[]*node) *node {
	i := slices.IndexFunc(*pool, func(other *node) bool { return other.Switch == n.Switch && !n.met(other) })
	if i < 0 {
		i = slices.IndexFunc(*pool, func(other *node) bool { return !n.met(other) })
	}
	if i < 0 {
		return nil
	}
	partner := (*pool)[i]
	*pool = slices.Delete(*pool, i, i+1)
	return partner
}

// repeats returns the trials of the same hosts and scope, this one among them.
func (t *trial) repeats() []*trial {
	return lists.Filter(t.nodes[0].trials, func(other *trial) bool { return other.Scope == t.Scope && sameNodes(other.nodes, t.nodes) })
}

func sameNodes(a, b []*node) bool { return len(a) == len(b) && maps.Equal(lists.Set(a), lists.Set(b)) }

func (s *Tester) groupsOf(scope Scope) [][]*node {
	nodes := lists.Filter(s.nodes, func(n *node) bool { return n.usable() && n.goesOn() && (!n.held || scope == Alone) })
	groups := [][]*node{nodes}
	switch {
	case !scope.network() && s.nodes[0].Ranks == 1:
		return nil
	case scope == Alone:
		return slices.Collect(slices.Chunk(nodes, 1))
	case scope == Switch:
		groups = lists.Filter(lists.GroupBy(nodes, func(n *node) string { return n.Switch }), func(near []*node) bool { return near[0].Switch != "" && len(near) < len(nodes) })
	}
	return lists.Filter(groups, func(group []*node) bool {
		return len(group) > 1 && (scope == Job || !slices.ContainsFunc(group[0].trials, func(t *trial) bool { return t.Void == "" && sameNodes(t.nodes, group) }))
	})
}

// Record judges a round's outcomes, and returns them as tests.
func (s *Tester) Record(round int, outcomes []Outcome) []record.Test {
	trials := lists.Map(outcomes, func(o Outcome) *trial {
		t := &trial{Outcome: o, round: round, nodes: lists.Map(o.Hosts, func(h *Host) *node { return s.byHost[h] }), key: s.rules.key(o.Group, s.ports, s.given)}
		t.baseline = s.rules.baseline(o.Group, t.key)
		t.examine()
		return t
	})
	for _, peers := range lists.GroupBy(lists.Filter(trials, (*trial).passed), (*trial).peerGroup) {
		if group := peers[0].peerGroup(); s.usual[group] == 0 && len(peers) >= fewestPeers {
			// A quarter of the hosts can spoil half the pairs.
			s.usual[group] = slices.Sorted(slices.Values(lists.Map(peers, func(t *trial) float64 { return t.gbps })))[3*len(peers)/4]
		}
	}
	for _, t := range trials {
		s.judge(t)
	}
	s.trials = append(s.trials, trials...)
	return lists.Map(trials, func(t *trial) record.Test { return t.test(s.rules.tool()) })
}

func (t *trial) peerGroup() peerGroup {
	if t.Scope == Alone {
		return peerGroup{scope: Alone}
	}
	return peerGroup{t.Scope, int(t.ceiling()), slices.ContainsFunc(t.Hosts, (*Host).farGPUs)}
}

func (s *Tester) judge(t *trial) {
	if t.gbps > 0 || t.passed() {
		byPeers := map[Scope]float64{Pair: peerShare, Alone: aloneShare}[t.Scope] * s.usual[t.peerGroup()]
		if s.rules.MinGbps > 0 && t.Scope != Alone {
			byPeers = 0
		}
		t.judgeFigure(s.rules.floor(t.Group, t.rings, t.Output.Largest.Bytes, t.slowestAlone()), byPeers)
	}
	for _, n := range t.nodes {
		n.trials = append(n.trials, t)
		if own := t.own[n]; own.problem != "" && (n.own.problem == "" || n.own.mild) {
			n.own = own
		}
		switch {
		case t.passed():
			n.cleared = n.cleared || t.Scope == Pair
		case t.Scope == Alone && t.Void == "":
			n.own = cmp.Or(n.own, t.trouble)
		case t.Scope != Pair && !t.mild && len(t.own) == 0 && t.Void == "":
			n.held = true
		}
	}
}

// slowestAlone returns the least that the GPUs of one member reached among themselves, or 0.
func (t *trial) slowestAlone() (gbps float64) {
	for _, n := range t.nodes {
		for _, own := range n.trials {
			if own.Scope == Alone && own.gbps > 0 {
				gbps = min(own.gbps, cmp.Or(gbps, own.gbps))
			}
		}
	}
	return gbps
}
