package perftest

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

const (
	fewestFailures = 3
	// A path that is chance is given up after mostMisses passes in a row: one bad path of four hides so long once in 100.
	mostMisses = 16
	// hashedRounds are allowed for sampling such paths and finding them again.
	hashedRounds = 48
)

// crosses reports whether the trial is known or meant to have passed between two switches.
func (t *trial) crosses() bool {
	client, server := t.nodes[asClient].leaf, t.nodes[asServer].leaf
	return t.Sample || len(t.hops) > 0 || client != server && client != "" && server != ""
}

// markAlone notes which trials of a round had no other on their way, as far as that is known.
func markAlone(round []*trial) {
	apart := lists.Filter(round, func(t *trial) bool { return t.crosses() || t.nodes[asClient].leaf != t.nodes[asServer].leaf })
	fabrics, leaves := map[string]int{}, [2]map[string]int{{}, {}}
	for _, t := range apart {
		fabrics[t.fabric()]++
		for r, n := range t.nodes {
			leaves[r][n.leaf]++
		}
	}
	for _, t := range apart {
		client, server := t.nodes[asClient], t.nodes[asServer]
		t.alone = fabrics[t.fabric()] == 1
		t.aloneAtLeaves = leaves[asClient][client.leaf]+leaves[asServer][server.leaf] == 2
	}
}

// blind reports whether the switch of either end is unknown.
func (t *trial) blind() bool { return t.nodes[asClient].leaf == "" || t.nodes[asServer].leaf == "" }

// A way is the trials of one pair between switches, of which one failed with no port or link to blame.
type way struct {
	// failed are those that did, and last the latest of all.
	failed []*trial
	// passed counts those since the latest failure, and void those that did not start.
	passed, void int
	// chance is set if each test may take another path.
	chance bool
}

// collided reports whether the trial was slow while the routes were not those that it was planned by.
func (s *Tester) collided(t *trial) bool { return t.stale && !s.adaptive && t.Error == "" }

// mayHaveCollided reports whether the trial was a slow sample over unknown switches, and there was no round left to run it alone.
func (t *trial) mayHaveCollided() bool {
	return t.Sample && t.blind() && !slices.ContainsFunc(t.nodes[asClient].ends[asClient].trials, func(other *trial) bool {
		return other.Pair == t.Pair && (other.alone || other.Error != "")
	})
}

func (s *Tester) onWay(t *trial) bool {
	return t.crosses() && s.failedOnPath(t) && len(s.doubtedHops(t)) == 0 && !s.collided(t)
}

func (s *Tester) ways() []way {
	return lists.Map(lists.GroupBy(lists.Filter(s.trials, s.onWay), func(t *trial) Pair { return t.Pair }), func(failed []*trial) way {
		first := failed[0]
		w := way{failed: failed, chance: first.Client.LinkLayer == rdma.Ethernet && (first.nodes[asClient].rail.hashed || !first.Client.Soft) && first.FlowLabel == 0}
		for _, t := range first.nodes[asClient].ends[asClient].trials {
			switch {
			case t.Pair != first.Pair:
			case t.Void:
				w.void++
			case t.passed && (!w.chance || t.round > failed[len(failed)-1].round):
				w.passed++
			}
		}
		return w
	})
}

// failedAlone reports whether the series' own traffic cannot have been the cause. That makes no test end in an error.
func (w way) failedAlone() bool {
	return slices.ContainsFunc(w.failed, func(t *trial) bool { return t.alone || t.Error != "" })
}

func (s *Tester) confirmed(w way) bool {
	failures := lists.Count(w.failed, func(t *trial) bool { return !t.stale || s.adaptive })
	if w.chance {
		return w.failedAlone() && failures >= fewestFailures && !s.narrowFails(w.failed[0])
	}
	return w.failedAlone() && w.passed == 0 && (failures >= fewestFailures || failures > 1 && s.finished)
}

// narrowFails reports whether the trial was slow on one queue pair, as all such of its rail were. The cards may need more.
func (s *Tester) narrowFails(t *trial) bool {
	return t.OneQueuePair && t.Error == "" && !slices.ContainsFunc(t.nodes[asClient].rail.nodes, func(n *node) bool {
		return slices.ContainsFunc(n.ends[asClient].trials, func(other *trial) bool { return other.OneQueuePair && other.passed })
	})
}

// places returns the switches of the trial's ends. Where they are unknown, its fabric is one place.
func (t *trial) places() [2]string {
	if t.blind() {
		return [2]string{t.fabric(), t.fabric()}
	}
	client, server := t.nodes[asClient].leaf, t.nodes[asServer].leaf
	return [2]string{min(client, server), max(client, server)}
}

// planWays repeats the tests that failed on their way: once as they come, and then with no other between switches.
func (s *Tester) planWays(b *booking) {
	all, known := s.ways(), map[string]bool{}
	for _, w := range lists.Filter(all, s.confirmed) {
		known[w.failed[0].places()[0]], known[w.failed[0].places()[1]] = true, true
	}
	for _, w := range all {
		t := w.failed[0]
		client, server, again := t.nodes[asClient], t.nodes[asServer], t.Way
		_, clientBusy := b.turn[client.machine]
		_, serverBusy := b.turn[server.machine]
		alone := len(w.failed) > 1 && !w.failedAlone()
		if s.narrowFails(t) && len(w.failed) >= fewestFailures {
			if again.OneQueuePair = false; s.triedWide(t) != nil {
				continue
			}
		}
		switch {
		case known[t.places()[0]] || known[t.places()[1]] || w.void > 1 || !client.usable() || !server.usable():
		case w.passed >= mostMisses || w.passed > 0 && !w.chance:
		case b.reserved[t.fabric()] || alone && b.crossings[t.fabric()] > 0 || t.blind() && (clientBusy || serverBusy):
		case b.bookWay(client, server, again):
			b.reserved[t.fabric()] = alone
		}
	}
}

// triedWide returns a sample of the trial's rail on the usual queue pairs, or nil.
func (s *Tester) triedWide(t *trial) *trial {
	wide := func(other *trial) bool {
		return other.Sample && !other.OneQueuePair && !other.Void && other.nodes[asClient].rail == t.nodes[asClient].rail
	}
	if i := slices.IndexFunc(s.trials, wide); i >= 0 {
		return s.trials[i]
	}
	return nil
}

// excuse passes the slow tests of healthy ports that tell of no fault: those that met others' traffic, the samples that a host's
// other rails may have crowded, where one passed by itself, and those that lacked only queue pairs.
func (s *Tester) excuse() {
	for _, t := range s.trials {
		t.excused = t.excused || t.metOthers() && t.nodes[asClient].ends[asClient].cleared && t.nodes[asServer].ends[asServer].cleared
	}
	all, roomy := s.ways(), map[string]bool{}
	for _, w := range all {
		roomy[w.failed[0].Client.Host] = roomy[w.failed[0].Client.Host] || w.passed > 0
	}
	for _, w := range all {
		first := w.failed[0]
		crowded := first.blind() && !w.failedAlone() && roomy[first.Client.Host]
		if first.Sample && (crowded || s.narrowFails(first) && s.triedWide(first) != nil && s.triedWide(first).passed) {
			for _, t := range w.failed {
				t.excused, t.settled = true, true
			}
		}
	}
}

// erratic reports whether healthy ports of a rail fail by the path that chance gives them, and where those paths part is unknown.
func (s *Tester) erratic(r *rail) bool {
	return r.hashed && r.nodes[0].leaf == "" && slices.ContainsFunc(r.nodes, func(n *node) bool {
		return slices.ContainsFunc(n.ends[asClient].trials, func(t *trial) bool {
			return t.failed() && t.portsPass()
		})
	})
}

// wayFindings explains the ways that were confirmed bad, and with them the other failures at the same switches.
func (s *Tester) wayFindings() (findings []record.Finding) {
	for _, w := range lists.Filter(s.ways(), s.confirmed) {
		first := w.failed[0]
		if first.settled {
			continue
		}
		open := lists.Filter(s.trials, func(t *trial) bool {
			return s.onWay(t) || first.blind() && t.blind() && s.failedOnPath(t) && (first.nodes[asClient].rail.hashed || t.meetings().passed == 0)
		})
		ends, counts := first.places(), map[string]int{}
		for _, alike := range lists.GroupBy(open, (*trial).places) {
			counts[alike[0].places()[0]]++
			counts[alike[0].places()[1]]++
		}
		place, at := "between "+ends[0]+" and "+ends[1], ends[:]
		if counts[ends[0]] != counts[ends[1]] {
			common := slices.MaxFunc(at, func(a, b string) int { return counts[a] - counts[b] })
			place, at = "to or from "+common, []string{common}
		}
		trials := lists.Filter(open, func(t *trial) bool { return slices.Contains(at, t.places()[0]) || slices.Contains(at, t.places()[1]) })
		if first.blind() {
			hosts := lists.Distinct(lists.Map(trials, func(t *trial) string {
				return min(t.Client.Host, t.Server.Host) + " and " + max(t.Client.Host, t.Server.Host)
			}))
			place, at = "between "+strings.Join(rdma.Abridge(hosts, 4), ", "), nil
		}
		subject, is := "the path", s.symptom(trials)
		if first.nodes[asClient].rail.hashed {
			subject = "one of the paths"
		}
		f := record.NewFinding(record.SeverityFail, finding.SwitchLink, fmt.Sprintf("%s %s is %s: %s", subject, place, is.state, is.proof), s.describeAll(trials)...).
			WithFix("Check the uplinks' cables, speeds and error counters: iblinkinfo and ibqueryerrors on InfiniBand, the switch's own on Ethernet. Rule out other traffic. No host is at fault.")
		if f.Switches = at; s.known.OthersBusy && len(s.known.Paths) == 0 && slices.ContainsFunc(trials, func(t *trial) bool { return t.Error == "" }) {
			f.Severity, f.Code, f.Fix = record.SeverityWarn, finding.Congestion, finding.Congestion.Kind().Fix
			f.Extend("; jobs on the other hosts may be using it")
		}
		for _, t := range trials {
			t.settled = true
		}
		findings = append(findings, s.underKnownLink(f))
	}
	return findings
}

// underKnownLink puts the evidence under an earlier finding on a link of the same switch.
func (s *Tester) underKnownLink(f record.Finding) record.Finding {
	for _, known := range s.known.Findings {
		switches := slices.Concat(known.Switches, lists.Map(known.SwitchPorts, func(a record.Attachment) string { return a.Switch }))
		if known.Code == f.Code && known.Severity == record.SeverityFail && slices.ContainsFunc(f.Switches, func(name string) bool { return slices.Contains(switches, name) }) {
			known.Evidence = f.Evidence
			return known
		}
	}
	return f
}
