package perftest

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const acceptFix = " If the new level is intended, run once with --accept-baseline."

// Key is equal for rules whose figures can be compared. Limits are no part of
// it, as they change no figure. A baseline is found by it, so its form must not change.
func (r Rules) Key() string {
	s := r.Settings
	words := []string{s.Tool}
	add := func(name string, setting string) {
		if setting != "" && setting != "0" && setting != "false" {
			words = append(words, name+"="+setting)
		}
	}
	add("size", fmt.Sprint(s.Size))
	add("duration", fmt.Sprint(s.Seconds))
	add("iterations", fmt.Sprint(s.Iterations))
	if r.Pattern != Auto {
		add("pattern", string(r.Pattern))
	}
	if !s.Latency() {
		add("qps", fmt.Sprint(s.QueuePairs))
		add("tx_depth", fmt.Sprint(s.TxDepth))
	}
	add("flow_label", fmt.Sprint(s.FlowLabel))
	add("mtu", fmt.Sprint(s.MTU))
	if s.Connection != "RC" {
		add("connection", s.Connection)
	}
	add("rdma_cm", fmt.Sprint(s.ConnectionManager))
	add("bidirectional", fmt.Sprint(s.Bidirectional))
	add("strict_ordering", fmt.Sprint(s.RelaxedOrdering != nil && !*s.RelaxedOrdering))
	add("memory", s.Memory)
	add("dmabuf", fmt.Sprint(s.DMABuf))
	add("unbound", fmt.Sprint(s.Unbound))
	if r.ServiceLevel != nil {
		words = append(words, fmt.Sprint("service_level=", *r.ServiceLevel))
	}
	if r.TrafficClass != nil {
		words = append(words, fmt.Sprint("traffic_class=", *r.TrafficClass))
	}
	var extra []string
	for _, option := range s.Extra.Without("-s", "-D", "-c", "-m") {
		extra = append(extra, strings.TrimSuffix(option.Flag+"="+option.Value, "="))
	}
	slices.Sort(extra)
	return strings.Join(append(words, extra...), " ")
}

// baselinesOf returns what the port is held to in each role. A Figure of 0 is none.
func (s *Tester) baselinesOf(id string) (own [2]record.Baseline) {
	if s.rules.Judged() {
		known, measures := s.known.Baselines[s.key], s.rules.Settings.Metric().Measures
		own[s.sender()] = known[record.Participant{Port: id, Measure: measures[0]}]
		own[s.sender().opposite()] = known[record.Participant{Port: id, Measure: measures[len(measures)-1]}]
	}
	return own
}

// pairBaseline is the lower of the two ports' baselines. A port without one is
// held to its partner's, if they are alike.
func (s *Tester) pairBaseline(t *trial) record.Baseline {
	client, server := t.nodes[asClient], t.nodes[asServer]
	ours, theirs := client.baselines[asClient], server.baselines[asServer]
	switch {
	case client.reach > 0 || server.reach > 0:
	case ours.Figure > 0 && theirs.Figure > 0:
		if s.rules.score(theirs.Figure) < s.rules.score(ours.Figure) {
			return theirs
		}
		return ours
	case client.ceiling.Gbps != server.ceiling.Gbps:
	case ours.Figure > 0:
		return ours
	default:
		return theirs
	}
	return record.Baseline{}
}

// reaches reports whether the trial is within noise of a baseline, or there is none.
func (s *Tester) reaches(t *trial, baseline record.Baseline) bool {
	if baseline.Figure == 0 || s.unsteady(t) {
		return true
	}
	minShare := baseline.MinShare
	if !s.rules.Settings.Latency() {
		minShare = max(minShare, baseline.FailShare(t.Client.Soft))
	}
	if s.peerGroup(t).far {
		// The baseline is the port's best, which is mostly within its switch.
		minShare = min(minShare, latencyShare)
	}
	return s.rules.score(t.Figure) >= minShare*s.rules.score(baseline.Figure)
}

// reachesOwnBaseline reports whether the trial shows the port as good as it was, which
// one with a partner of a lower baseline may not.
func (s *Tester) reachesOwnBaseline(n *node, r role, t *trial) bool {
	return t.baseline.Figure == 0 || s.reaches(t, n.baselines[r])
}

// regressed reports whether the trial falls short only by its baseline's measure.
func (s *Tester) regressed(t *trial) bool {
	if t.Error != "" || s.reaches(t, t.baseline) {
		return false
	}
	return t.withinLimits || s.rules.byCeiling() && t.ceiling == 0 && t.Figure >= softFloor*t.median
}

// asRegression rewords the finding for a port that fell from a baseline of its own.
func (s *Tester) asRegression(f record.Finding, n *node, trials []*trial) record.Finding {
	for _, t := range trials {
		r := asClient
		if t.nodes[asServer] == n {
			r = asServer
		}
		if !s.regressed(t) || n.baselines[r].Figure == 0 {
			return f
		}
	}
	f.Code, f.Fix = finding.Regression, f.Fix+acceptFix
	return s.underNewCause(f, []*node{n})
}

// underNewCause puts a regression under a finding that names all its ports and can
// account for it. One that the ports had when they were faster cannot.
func (s *Tester) underNewCause(f record.Finding, nodes []*node) record.Finding {
	for _, i := range s.causes.naming(nodes[0]) {
		known := s.causes.list[i]
		if known.Code.Kind().Explains&finding.Slowness != 0 && !slices.ContainsFunc(nodes, func(n *node) bool {
			return !slices.Contains(s.causes.naming(n), i) || slices.Contains(n.baselines[asClient].Despite, known.Code)
		}) {
			known.Evidence = slices.Concat(known.Evidence, []string{f.Summary})
			if f.Severity == record.SeverityFail {
				known.Severity = record.SeverityFail
			}
			return known
		}
	}
	return f
}

// sharedRegression takes out of the unattributed trials those that fell from their baseline,
// and returns one finding for them all. It names no culprit, since no port was proved one.
func (s *Tester) sharedRegression(unexplained, uneven []*trial) (findings []record.Finding, _, _ []*trial) {
	rest := func(t *trial) bool { return !s.regressed(t) }
	fallen := lists.Filter(slices.Concat(unexplained, uneven), s.regressed)
	unexplained, uneven = lists.Filter(unexplained, rest), lists.Filter(uneven, rest)
	if !slices.ContainsFunc(fallen, (*trial).failed) {
		// Where tests of the same ports failed outright, that finding tells the story.
		failing := map[*node]bool{}
		for _, t := range unexplained {
			failing[t.nodes[asClient]], failing[t.nodes[asServer]] = true, true
		}
		fallen = lists.Filter(fallen, func(t *trial) bool { return !failing[t.nodes[asClient]] && !failing[t.nodes[asServer]] })
	}
	if len(fallen) == 0 {
		return nil, unexplained, uneven
	}
	suspected := map[*node]bool{}
	for _, t := range fallen {
		for r, n := range t.nodes {
			suspected[n] = suspected[n] || !n.ends[r].asExpected
		}
	}
	var nodes []*node
	for _, r := range s.rails {
		nodes = append(nodes, lists.Filter(r.nodes, func(n *node) bool { return suspected[n] })...)
	}
	typical := medianTrial(fallen)
	summary := fmt.Sprintf("%d of %d ports are slower than their baseline, and none can be singled out: typically %s%s",
		len(nodes), len(s.nodes), s.figure(typical.Figure), s.against(typical))
	f := record.NewFinding(record.SeverityWarn, finding.Regression, summary, s.describeAll(fallen)...).WithSuspects(idsOf(nodes))
	f.Fix += acceptFix
	if slices.ContainsFunc(fallen, (*trial).failed) {
		f.Severity = record.SeverityFail
	}
	if len(nodes) > 0 {
		f = s.underNewCause(f, nodes)
	}
	return []record.Finding{f}, unexplained, uneven
}

// against completes a figure with the trial's reference.
func (s *Tester) against(t *trial) string {
	if t.baseline.Figure > 0 {
		return fmt.Sprintf(" where the baseline is %s (run %s)", s.figure(t.reference), t.baseline.Run)
	}
	return peersGet + s.figure(t.reference)
}
