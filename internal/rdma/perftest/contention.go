package perftest

import (
	"cmp"
	"fmt"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const (
	// It takes two tests that gain by running alone to show contention, and three that do not to rule it out.
	// With other signs of it, bad ports may not end the search so soon.
	fewestGains, mostControls, mostControlsInDoubt = 2, 3, 12
	// With fewer tests at once, a series goes on until narrowRounds in a row have had no pass.
	narrowRounds = 24

	controlRound = "one pair alone"
)

// contention is the search for tests that slow each other down on a link between unknown switches.
type contention struct {
	// control is the trial that is being run again with the fabric to itself.
	control *trial
	// gains counts the controls that did better so, and unchanged are the results of the others.
	gains     int
	unchanged []*trial
	// width is how many tests with an unknown switch may run at once. It is 0 until contention is shown.
	width int
	// discounted are the trials that are then no evidence, and hindered has their pairs.
	discounted []*trial
	hindered   map[Pair]bool
}

func (t *trial) sharesHost(other *trial) bool {
	return slices.ContainsFunc(t.nodes[:], func(n *node) bool {
		return n.machine == other.nodes[asClient].machine || n.machine == other.nodes[asServer].machine
	})
}

// markContended marks the slow trials that those of other hosts may have held down. Tests that share a link are slow together.
func markContended(round []*trial) {
	floor := 0.0
	for _, t := range round {
		floor = max(floor, t.floor)
	}
	// A slower port that passes takes its share too.
	rivals := lists.Filter(round, func(t *trial) bool { return t.failed() || t.passed && t.Figure < floor })
	// One that ended in an error may have sent anything until then.
	together := totalOf(rivals) + floor*float64(lists.Count(rivals, func(t *trial) bool { return t.Error != "" }))
	for _, t := range rivals {
		t.collapsed = together < t.floor/2
		t.contended = t.failed() && t.Error == "" && t.ceiling > 0 && slices.ContainsFunc(rivals, func(other *trial) bool { return !t.sharesHost(other) })
		t.alone = t.alone && !t.contended
	}
}

func (s *Tester) seeksContention() bool { return s.seeksSharing() && s.rules.Pattern.retests() }

func (t *trial) isContended() bool { return t.contended }

// noteContention takes from a round what it shows of contention.
func (s *Tester) noteContention(round []*trial) {
	if !s.seeksContention() {
		return
	}
	blind := lists.Filter(round, (*trial).blind)
	markContended(blind)
	passes := lists.Count(blind, func(t *trial) bool { return t.passed })
	switch {
	case s.control != nil:
		s.readControl(round)
	case s.width == 0 || len(blind) == 0:
	case passes == len(blind):
		s.width = max(s.width, passes+1+passes/2)
	case 2*passes < len(blind):
		s.width = max(1, len(blind)/2)
	}
	if s.width == 0 {
		return
	}
	if s.discount(); passes > 0 {
		s.retestLimit = s.retests + narrowRounds
	}
}

func (s *Tester) readControl(round []*trial) {
	before := s.control
	s.control = nil
	again := before
	if i := slices.IndexFunc(round, func(t *trial) bool { return t.Pair == before.Pair }); i >= 0 {
		again = round[i]
	}
	// Ports that share a link within their host cannot pass side by side, even alone in the fabric.
	gained := again.passed || before.aside && again.Error == "" && evenShare*again.Figure > before.Figure
	if before.controlled = true; !gained {
		s.unchanged = append(s.unchanged, again)
	} else if s.gains++; s.gains == fewestGains {
		s.width, s.hindered = max(1, lists.Count(s.ranWith(before), (*trial).blind)/4), map[Pair]bool{}
		s.retestLimit, s.finished, s.sideBySide = s.retests+narrowRounds, false, 0
	}
}

// discount takes the contended trials out of the evidence. Samples are repeated alone as it is.
func (s *Tester) discount() {
	out := func(t *trial) bool { return t.contended && !t.Sample }
	trials := lists.Filter(slices.Concat(s.trials, s.setAside), out)
	for _, t := range trials {
		s.discounted, s.hindered[t.Pair] = append(s.discounted, t), true
	}
	s.strikeOut(trials)
	s.setAside, s.slowBeside = slices.DeleteFunc(s.setAside, out), slices.DeleteFunc(s.slowBeside, out)
	for _, m := range s.machines {
		m.crowded = slices.DeleteFunc(m.crowded, out)
	}
}

// ranWith returns the trials of t's round.
func (s *Tester) ranWith(t *trial) []*trial {
	return lists.Filter(slices.Concat(s.trials, s.setAside), func(other *trial) bool { return other.round == t.round })
}

// contentionLikely reports whether a control gained, or ports that pass were slow together more often than chance has it.
func (s *Tester) contentionLikely() bool {
	const chance = 0.03
	ofHealthy := lists.Count(s.trials, func(t *trial) bool { return t.contended && t.portsPass() })
	return s.gains > 0 || float64(ofHealthy) > max(1, chance*float64(len(s.trials)))
}

// sharesSuspect reports whether both trials have the same port, in a role in which it never passed.
func (t *trial) sharesSuspect(other *trial) bool {
	return slices.ContainsFunc([]role{asClient, asServer}, func(r role) bool {
		return !t.nodes[r].ends[r].passed && slices.Contains(other.nodes[:], t.nodes[r]) && other.nodes[r.opposite()].ends[r.opposite()].passed
	})
}

// planControl runs one of the candidates again. The other tests of its two hosts run too, so that only the fabric's load differs.
func (s *Tester) planControl(candidates func() []*trial) (Round, bool) {
	if s.width > 0 || !s.seeksContention() || !slices.ContainsFunc(s.trials, (*trial).isContended) && !slices.ContainsFunc(s.setAside, (*trial).isContended) {
		return Round{}, false
	}
	likely := s.contentionLikely()
	if len(s.unchanged) >= mostControlsInDoubt || len(s.unchanged) >= mostControls && !likely {
		return Round{}, false
	}
	for _, t := range candidates() {
		// One that looks like a failure that lasted alone is taken for another of its kind.
		alike := func(control *trial) bool {
			return control.aside == t.aside && (control.Pair == t.Pair || t.sharesSuspect(control) || t.isEvenWith(control) && !likely)
		}
		if !t.contended || t.Sample || t.controlled || !t.nodes[asClient].usable() || !t.nodes[asServer].usable() || slices.ContainsFunc(s.unchanged, alike) {
			continue
		}
		b := s.newBooking()
		b.crowding = true
		for _, own := range slices.Insert(lists.Filter(s.ranWith(t), t.sharesHost), 0, t) {
			if own.nodes[asClient].withdrawn == "" && own.nodes[asServer].withdrawn == "" && b.bookWay(own.nodes[asClient], own.nodes[asServer], own.Way) {
				s.planned[own.Pair] = own.opening
			}
		}
		s.control = t
		return Round{Purpose: controlRound, Pairs: b.pairs}, true
	}
	return Round{}, false
}

// widelyContended returns the pairs that were slow both ways, if over a quarter of the pattern's own tests were.
// Retests would then only hold each other down.
func (s *Tester) widelyContended() []*trial {
	contended := lists.Filter(s.trials, (*trial).isContended)
	if s.retests > 0 || len(s.unchanged) > 0 || len(s.waves) > 0 && !s.waves[0].trailing || 4*len(contended) <= len(s.trials) {
		return nil
	}
	return lists.Filter(contended, func(t *trial) bool {
		client, server := t.nodes[asClient], t.nodes[asServer]
		return !client.hasPassed(asClient) && client.meetings(asServer, server).failed > 0
	})
}

// lastingFailures returns the trials that are about to fail the run, with the likeliest victims of contention first.
func (s *Tester) lastingFailures() []*trial {
	neverPassed := func(t *trial) (ends int) {
		for r, n := range t.nodes {
			if !n.ends[r].passed {
				ends++
			}
		}
		return ends
	}
	failures := lists.Filter(s.trials, func(t *trial) bool {
		m := t.meetings()
		// Fewer failures may be chance, which would pass for a gain.
		repeated := m.failed > 1 || max(t.nodes[asClient].ends[asClient].failures, t.nodes[asServer].ends[asServer].failures) >= s.confirmations()-1
		// A soak names a port for its lapses, which a control would miss.
		lapse := s.rules.Pattern == Soak && s.explained(t) && t.portsPass()
		return t.contended && !t.redone && m.passed == 0 && repeated && !lapse
	})
	slices.Reverse(failures)
	return lists.Ranked(failures, neverPassed, cmp.Compare)
}

// slowedTogether returns the trials by which hosts fall short with all their ports at once.
func (s *Tester) slowedTogether() (trials []*trial) {
	s.assess()
	standings := s.standings()
	for _, m := range s.machines {
		for _, r := range []role{asClient, asServer} {
			if st := standings[side{m, r}]; st.low() {
				trials = append(trials, st.slowed()...)
			}
		}
	}
	return trials
}

// unjudgedUnderLoad says, by port, what its tests could not show once few ran at once. A batch is only held against its own past.
func (s *Tester) unjudgedUnderLoad() map[*node]string {
	if len(s.known.partners) > 0 {
		return nil
	}
	reasons := map[*node]string{}
	for _, t := range s.discounted {
		for r, n := range t.nodes {
			asLoaded := func(other *trial) bool { return other.passed && other.beside[r] >= t.beside[r] }
			switch {
			case s.rules.Pattern == Soak:
				reasons[n] = "its soak shows nothing, since tests slowed each other between unknown switches"
			case n.machine.turns > 1 || !slices.ContainsFunc(n.ends[r].trials, asLoaded):
				reasons[n] = "it was not judged beside its host's other ports, since tests slowed each other between unknown switches"
			}
		}
	}
	return reasons
}

func (s *Tester) contentionFindings() []record.Finding {
	if len(s.discounted) == 0 {
		return nil
	}
	for _, round := range lists.GroupBy(s.discounted, func(t *trial) int { return t.round }) {
		if !slices.ContainsFunc(round, func(t *trial) bool { return !t.collapsed || !t.portsPass() }) {
			return []record.Finding{record.NewFinding(record.SeverityFail, finding.Congestion,
				countTests(s.discounted)+" were slow together, though their ports pass with fewer at once; at times they all got less than half of one link", s.describeAll(round)...).
				WithFix("Check the switches' flow control and congestion control, and their uplinks. No host is at fault.")}
		}
	}
	summary := fmt.Sprintf("%s were slow together, as on too few links between switches; they count against no port, and fewer were then run at once", countTests(s.discounted))
	return []record.Finding{record.NewFinding(record.SeverityWarn, finding.Congestion, summary, s.describeAll(s.discounted)...).
		WithFix("Let rdmarun learn the switches, with -b and infiniband-diags or LLDP, or from rdma_switch. If these hosts should all reach line rate at once, check their uplinks.")}
}

func (t *trial) portsPass() bool {
	return t.nodes[asClient].ends[asClient].passed && t.nodes[asServer].ends[asServer].passed
}
