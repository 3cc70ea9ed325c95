package perftest

import (
	"cmp"
	"fmt"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const (
	// A port that gains this much alone was held down by the others.
	aloneGain = 1.1
	// What ports share can carry one of them, so together they reach about its floor at least.
	leastShared = 0.9
	// Two figures are even if the lower has this share of the higher.
	evenShare = 0.8
	// mostProbes is how many of a host's ports may gain nothing alone before it is taken to share nothing.
	mostProbes = 3
)

// The purposes of the rounds that are spent on sharing.
const aloneRound, turnsRound, sideBySideRound = "one port of each host alone", "again, in turns", "side by side"

// machine is a host, whose ports may share something that it does not show.
type machine struct {
	name  string
	nodes []*node
	// kind is equal for hosts with the same makes of card on the same rails.
	kind string
	// turns is the number of groups in which its ports run. Neighbours are in different ones, as they are likeliest to share.
	turns int
	// roomy is set once several of its ports ran at once without turns, and all passed.
	roomy bool
	// earlier is what they reached at once in an earlier run with these settings.
	earlier record.SharedPorts
	// crowded are the tests that may have slowed each other down, of which one is to run alone.
	// probes counts those that have, under the present turns, and gained nothing.
	crowded []*trial
	probes  int
	// probedWith are the partners of those, which may have been the slow ones.
	probedWith []*machine
	// retried counts, by role, its rounds side by side with another host.
	retried [2]int
}

func (n *node) turn() int { return n.lane % n.machine.turns }

// crowd is what ran beside a trial.
type crowd struct {
	// beside counts the other ports of each end's host in the round, and turns is what that host then took.
	beside, turns [2]int
	// redone is set once the pair has run again, and again on that later trial.
	redone, again bool
	// aside marks a slow trial of ports that pass alone, which is no evidence against either.
	// It is excused if it shows no more than what their hosts are built to share.
	aside, excused bool
}

// sharing is the search for what the ports of a host share.
type sharing struct {
	machines []*machine
	// planned are the pairs of the round under way that may start a search, and probing those that run alone for one.
	planned map[Pair]bool
	probing map[Pair]*trial
	// slowBeside are the trials that fell short beside others, and have not run again.
	slowBeside []*trial
	// passedBeside marks the rails on which some port passed beside others.
	passedBeside map[int]bool
	// roomyKinds are the kinds of the roomy machines.
	roomyKinds map[string]bool
	setAside   []*trial
	// opening are the pattern's first waves, which are run side by side at the end if they took turns.
	opening [][][2]*node
	// sideBySide counts the rounds in which ports were crowded on purpose.
	sideBySide int
}

// seeksSharing reports whether the series has floors that ports could miss by sharing.
func (s *Tester) seeksSharing() bool {
	return s.rules.Judged() && !s.rules.Settings.Latency() && s.rules.Pattern != Loopback
}

func (s *Tester) openSharing() {
	s.planned, s.probing, s.passedBeside, s.roomyKinds = map[Pair]bool{}, map[Pair]*trial{}, map[int]bool{}, map[string]bool{}
	known := map[string][]record.SharedPorts{}
	for _, shared := range s.known.Shared {
		known[shared.Host()] = append(known[shared.Host()], shared)
	}
	for _, nodes := range lists.GroupBy(s.all(), func(n *node) string { return n.Host }) {
		m := &machine{name: nodes[0].Host, nodes: nodes, turns: 1}
		slices.SortStableFunc(nodes, func(a, b *node) int { return a.lane - b.lane })
		for _, n := range nodes {
			n.machine, m.kind = m, fmt.Sprintln(m.kind, n.lane, n.PSID, n.Model, n.Virtual)
		}
		if !s.rules.Settings.Latency() {
			m.recall(known[m.name], s.key)
		}
		s.machines = append(s.machines, m)
	}
	s.spreadTurns()
	for _, w := range s.waves[:min(len(s.waves), 3)] {
		s.opening = append(s.opening, slices.Clone(w.tests))
	}
}

// recall takes the turns of earlier tests. Those under other settings count unless these settings were tried on as many ports.
func (m *machine) recall(known []record.SharedPorts, settings string) {
	for _, shared := range known {
		if shared.Settings == settings {
			m.earlier = shared
		}
	}
	m.turns, m.roomy = max(1, m.earlier.Turns), m.earlier.Turns == 1
	for _, shared := range known {
		if len(shared.Ports) > len(m.earlier.Ports) {
			m.turns = max(m.turns, shared.Turns)
		}
	}
}

// short reports whether the trial failed for being slow, on cards that have a ceiling.
func (t *trial) short() bool { return t.failed() && t.Error == "" && t.ceiling > 0 && !t.Sample }

// noteCrowds takes from a round what it shows of sharing.
func (s *Tester) noteCrowds(round []*trial) {
	defer clear(s.planned)
	defer clear(s.probing)
	if !s.seeksSharing() {
		return
	}
	byMachine := map[*machine][]*trial{}
	for _, t := range round {
		for _, n := range t.nodes {
			byMachine[n.machine] = append(byMachine[n.machine], t)
		}
	}
	for m, trials := range byMachine {
		if len(trials) > 1 && m.turns == 1 && !slices.ContainsFunc(trials, func(t *trial) bool { return !t.passed }) {
			m.roomy, s.roomyKinds[m.kind] = true, true
		}
	}
	var aside []*trial
	for _, t := range round {
		for r, n := range t.nodes {
			t.beside[r], t.turns[r] = len(byMachine[n.machine])-1, n.machine.turns
			s.passedBeside[n.lane] = s.passedBeside[n.lane] || t.passed && t.beside[r] > 0
		}
		switch {
		case s.sideBySide > 0 && t.short():
			aside = append(aside, t)
		case s.telling(t):
			aside = append(aside, t.supersede()...)
			if t.short() && t.beside != [2]int{} {
				s.slowBeside = append(s.slowBeside, t)
			}
		}
	}
	s.putAside(aside)
	if len(s.probing) > 0 {
		s.readProbes(round)
	} else {
		s.findCrowded(byMachine)
	}
}

// telling reports whether the trial counts in the search. A retest does only while no like host is known to share nothing.
func (s *Tester) telling(t *trial) bool {
	return s.planned[t.Pair] || !s.finished && !s.roomyKinds[t.nodes[asClient].machine.kind]
}

// findCrowded starts a search on the hosts whose tests of one round look as if they held each other down.
func (s *Tester) findCrowded(byMachine map[*machine][]*trial) {
	for _, m := range s.machines {
		slow := lists.Filter(byMachine[m], func(t *trial) bool {
			// Between switches, the pattern's own traffic may have crowded an uplink.
			return t.short() && s.telling(t) && (!t.crosses() || s.rules.Pattern.sparesUplinks()) &&
				!slices.Contains(m.probedWith, t.nodes[asClient].machine) && !slices.Contains(m.probedWith, t.nodes[asServer].machine)
		})
		if len(m.crowded) == 0 && (m.probes == 0 || m.probes < mostProbes && !s.roomyKinds[m.kind]) {
			m.crowded = s.mayShare(slow, len(byMachine[m]))
		}
	}
}

// mayShare returns those of the slow tests, among so many of one host, that look as if others held them down.
func (s *Tester) mayShare(slow []*trial, among int) []*trial {
	switch {
	case among < 2:
		return nil
	case len(slow) == among:
		return slow
	}
	return lists.Filter(slow, func(t *trial) bool {
		even := lists.Filter(slow, t.isEvenWith)
		// Shares need not be even, but then the rail is slow on every host.
		// Tests that one slow switch holds down are even too.
		return len(t.hops) == 0 && len(even) > 1 && totalOf(even) >= leastShared*t.floor || !s.passedBeside[t.nodes[asClient].lane]
	})
}

func (t *trial) isEvenWith(other *trial) bool {
	return min(t.Figure, other.Figure) > evenShare*max(t.Figure, other.Figure)
}

func totalOf(trials []*trial) (gbps float64) {
	for _, t := range trials {
		gbps += t.Figure
	}
	return gbps
}

// supersede returns the pair's earlier trials that the other ports of their hosts are now shown to have held down.
func (t *trial) supersede() (aside []*trial) {
	for _, earlier := range t.nodes[asClient].ends[asClient].trials {
		if earlier == t || earlier.Pair != t.Pair || !earlier.short() {
			continue
		}
		earlier.redone, t.again = true, true
		if t.passed && (t.beside[asClient] < earlier.beside[asClient] || t.beside[asServer] < earlier.beside[asServer]) {
			aside = append(aside, earlier)
		}
	}
	return aside
}

func (s *Tester) putAside(trials []*trial) {
	for _, t := range trials {
		t.aside, t.excused = true, true
	}
	s.strikeOut(trials)
	s.setAside = append(s.setAside, trials...)
}

// strikeOut takes trials out of the evidence on their ports.
func (s *Tester) strikeOut(trials []*trial) {
	if len(trials) == 0 {
		return
	}
	struck := lists.Set(trials)
	isStruck := func(t *trial) bool { return struck[t] }
	for _, t := range trials {
		for r, n := range t.nodes {
			n.ends[r].trials = slices.DeleteFunc(n.ends[r].trials, isStruck)
		}
	}
	s.trials = slices.DeleteFunc(s.trials, isStruck)
}

// readProbes gives more turns to the hosts whose ports gained by running alone.
func (s *Tester) readProbes(round []*trial) {
	for _, t := range round {
		before := s.probing[t.Pair]
		if before == nil {
			continue
		}
		gained := t.Error == "" && (t.passed || t.Figure > aloneGain*before.Figure)
		for r, n := range t.nodes {
			m := n.machine
			switch {
			case gained:
				turns := 2 * before.turns[r]
				// The gain tells how many share.
				for float64(turns)*aloneGain < float64(before.turns[r])*t.Figure/before.Figure {
					turns *= 2
				}
				s.takeTurns(m, turns)
			case m.probes == 0 && len(m.crowded) > 1 && (len(m.crowded) > 2 || before.beside[r] == 1):
				// Where so many were slow, that port may have been a bad one among healthy ones.
				m.probes++
			default:
				m.probes, m.crowded, m.probedWith = m.probes+1, nil, append(m.probedWith, t.nodes[role(r).opposite()].machine)
			}
		}
	}
	s.spreadTurns()
}

// spreadTurns gives all hosts of a kind the turns that most of those take that have shown how many
// they need, since a bad port or partner may hide what a host shares.
func (s *Tester) spreadTurns() {
	for _, alike := range lists.GroupBy(s.machines, func(m *machine) string { return m.kind }) {
		telling := lists.Filter(alike, func(m *machine) bool { return m.turns > 1 || m.roomy })
		if len(telling) == 0 {
			continue
		}
		_, usual := lists.Middle(telling, func(m *machine) float64 { return float64(m.turns) })
		for _, m := range alike {
			s.takeTurns(m, usual.turns)
		}
	}
}

func (s *Tester) takeTurns(m *machine, turns int) {
	// With a turn for each rail, every port runs alone.
	if turns = min(turns, m.nodes[len(m.nodes)-1].lane+1); turns > m.turns {
		m.turns, m.crowded, m.probes, m.probedWith = turns, nil, 0, nil
	}
}

// planAlone returns the round that the search needs next, if any: one test of each crowded
// host alone, or else the tests that fell short under fewer turns than their hosts now take.
func (s *Tester) planAlone() (Round, bool) {
	// A host is compared with its peers, so all are first heard in both directions.
	if s.wavesDone < 2 && len(s.waves) > 0 {
		return Round{}, false
	}
	b := s.newBooking()
	s.slowBeside = slices.DeleteFunc(s.slowBeside, func(t *trial) bool { return t.redone || s.abandon(t) })
	for _, m := range s.machines {
		s.bookProbe(m, b)
	}
	purpose := aloneRound
	if len(b.pairs) == 0 {
		purpose = turnsRound
		for _, t := range s.slowBeside {
			if t.wantsRedoing() && b.book(t.nodes[asClient], asClient, t.nodes[asServer]) {
				s.retestLimit = max(s.retestLimit, retestRounds*min(t.nodes[asClient].machine.turns, mostTurns))
			}
		}
	}
	for _, pair := range b.pairs {
		s.planned[pair] = true
	}
	return Round{Purpose: purpose, Pairs: b.pairs}, len(b.pairs) > 0
}

func (t *trial) wantsRedoing() bool {
	return t.beside[asClient] > 0 && t.nodes[asClient].machine.turns > t.turns[asClient] ||
		t.beside[asServer] > 0 && t.nodes[asServer].machine.turns > t.turns[asServer]
}

// abandon reports whether a host of the trial has left. If the trial was yet to run alone, it then proves nothing.
func (s *Tester) abandon(t *trial) bool {
	client, server := t.nodes[asClient], t.nodes[asServer]
	if client.withdrawn == "" && server.withdrawn == "" {
		return false
	}
	if t.wantsRedoing() || len(client.machine.crowded)+len(server.machine.crowded) > 0 {
		t.Error, t.Void = gbps(t.Figure)+" beside other ports, and it could not be run alone", true
	}
	return true
}

// bookProbe runs alone the fastest of the host's crowded tests, which is the least likely to have a bad port.
func (s *Tester) bookProbe(m *machine, b *booking) {
	left := lists.Filter(m.crowded, func(t *trial) bool {
		return !t.redone && t.nodes[asClient].withdrawn == "" && t.nodes[asServer].withdrawn == ""
	})
	if len(left) == 0 {
		m.crowded = nil
		return
	}
	t := slices.MaxFunc(left, func(a, b *trial) int { return cmp.Compare(a.Figure, b.Figure) })
	inUse := func(n *node) bool {
		_, used := b.turn[n.machine]
		return used
	}
	if !slices.ContainsFunc(t.nodes[:], inUse) && b.book(t.nodes[asClient], asClient, t.nodes[asServer]) {
		s.probing[t.Pair] = t
	}
}
