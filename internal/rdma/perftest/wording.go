package perftest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
)

const peersGet = " where similar ports get "

func gbps(figure float64) string {
	switch {
	case figure >= 100:
		return fmt.Sprintf("%.0f Gb/s", figure)
	case figure >= 10:
		return fmt.Sprintf("%.1f Gb/s", figure)
	}
	return fmt.Sprintf("%.3g Gb/s", figure)
}

func (s *Tester) figure(figure float64) string {
	if s.rules.Settings.Latency() {
		return fmt.Sprintf("%.2f µs", figure)
	}
	return gbps(figure)
}

func (s *Tester) sender() role {
	if s.rules.Settings.ServerSends() {
		return asServer
	}
	return asClient
}

func (s *Tester) result(t *trial) string {
	switch {
	case t.Error != "":
		return t.Error
	case t.passed || t.incast != nil:
		return s.figure(t.Figure)
	case s.rules.Settings.Latency():
		return s.figure(t.Figure) + ", above the limit of " + s.figure(t.limit)
	case t.withinLimits:
		return s.figure(t.Figure) + ", where earlier runs allow no less than " + s.figure(t.held)
	case t.Figure >= t.floor:
		return s.figure(t.Row.WeakerGbps) + " in one direction, below the threshold of " + s.figure(t.floor/2)
	default:
		return s.figure(t.Figure) + ", below the threshold of " + s.figure(t.floor)
	}
}

// describe puts a trial on one line, in the direction of its payload.
func (s *Tester) describe(t *trial) string {
	parts := []string{fmt.Sprintf("round %d, %s to %s: %s", t.round, t.nodes[s.sender()].id, t.nodes[s.sender().opposite()].id, s.result(t))}
	if len(t.hops) > 0 {
		parts = append(parts, "by "+strings.Join(lists.Map(t.hops, func(h *hop) string { return h.From.Place() }), ", "))
	}
	if t.FlowLabel > 0 {
		parts = append(parts, fmt.Sprint("flow label ", t.FlowLabel))
	}
	if s.rules.Pattern == Soak && !t.Started.IsZero() {
		parts = append(parts, "from "+t.Started.UTC().Format(time.RFC3339))
	}
	if t.Error == "" && !s.reaches(t, t.baseline) {
		parts = append(parts, "the baseline is "+s.figure(t.baseline.Figure))
	}
	for r, n := range t.nodes {
		if rises := t.Readings[r].Rises.String(); rises != "" && (r == 0 || n != t.nodes[0]) {
			parts = append(parts, "on "+n.Host+" "+rises)
		}
	}
	return strings.Join(parts, "; ")
}

func (s *Tester) worstFirst(a, b *trial) int {
	return cmp.Compare(s.rules.score(a.Figure), s.rules.score(b.Figure))
}

func medianTrial(trials []*trial) *trial {
	return lists.Median(trials, func(t *trial) float64 { return t.Figure })
}

// healthyMedians gives each rail's median trial among those that healthy ports passed.
type healthyMedians func() map[*rail]*trial

func (s *Tester) healthyMedians() healthyMedians {
	return sync.OnceValue(func() map[*rail]*trial {
		healthy := lists.Filter(s.trials, func(t *trial) bool { return t.passed && !t.nodes[asClient].faulty && !t.nodes[asServer].faulty })
		medians := map[*rail]*trial{}
		for _, trials := range lists.GroupBy(healthy, func(t *trial) *rail { return t.nodes[asClient].rail }) {
			medians[trials[0].nodes[asClient].rail] = medianTrial(trials)
		}
		return medians
	})
}

// loss completes a summary with what the ports got, if that is short of what healthy ones do.
func (s *Tester) loss(nodes []*node, peers healthyMedians) string {
	var own []*trial
	for _, n := range nodes {
		own = append(own, lists.Filter(n.trials(), func(t *trial) bool { return t.Error == "" })...)
	}
	if len(own) == 0 || !s.rules.Judged() {
		return ""
	}
	worst := slices.MinFunc(own, s.worstFirst)
	if peer := peers()[nodes[0].rail]; peer != nil && s.rules.score(worst.Figure) < s.rules.minShare()*s.rules.score(peer.Figure) {
		return ", " + s.figure(worst.Figure) + peersGet + s.figure(peer.Figure)
	}
	return ""
}

func (s *Tester) describeAll(trials []*trial) []string {
	var lines []string
	for _, t := range trials[:min(len(trials), rdma.MostEvidence)] {
		lines = append(lines, s.describe(t))
	}
	if len(trials) > rdma.MostEvidence {
		lines = append(lines, fmt.Sprintf("and %d more tests", len(trials)-rdma.MostEvidence))
	}
	return lines
}

// code is the finding for trials that fell short for no known reason.
func (s *Tester) code(trials []*trial) finding.Code {
	switch {
	case !slices.ContainsFunc(trials, func(t *trial) bool { return t.Error == "" }):
		return finding.TestError
	case s.rules.Settings.Latency():
		return finding.HighLatency
	default:
		return finding.LowBandwidth
	}
}

// fix prefers what perftest's own messages suggest.
func (s *Tester) fix(trials []*trial) string {
	for _, t := range trials {
		if t.Cause.Fix != "" {
			return t.Cause.Fix
		}
	}
	if s.code(trials) != finding.TestError && mostlyLossy(trials) {
		return cableFix + " On RoCE, check that port's PFC too."
	}
	return s.code(trials).Kind().Fix
}

// shortfall says how a port fell short in the roles that count against it.
func (s *Tester) shortfall(n *node, counts func(role) bool) (problem string, trials []*trial) {
	var directions []string
	for i, r := range []role{s.sender(), s.sender().opposite()} {
		if counts(r) {
			directions = append(directions, [...]string{"sending", "receiving"}[i])
			trials = append(trials, n.ends[r].trials...)
		}
	}
	trials = slices.DeleteFunc(trials, func(t *trial) bool { return t.Void || s.asExpected(t) })
	slices.SortStableFunc(trials, inRoundOrder)
	when, subject := "when "+strings.Join(directions, " and "), "the port or its path"
	switch {
	case s.rules.Settings.Latency():
		when = "in latency tests"
	case s.rules.Pattern == Loopback:
		when = "in loopback tests"
	case s.rules.Settings.Bidirectional:
		when = "in bidirectional tests"
	}
	if n.leaf != "" && max(n.ends[asClient].failedUnplaced, n.ends[asServer].failedUnplaced) < nearFailures || s.rules.Pattern == Loopback {
		subject = "the port"
	}
	var best *trial
	for _, t := range trials {
		if t.Error == "" && (best == nil || s.rules.score(t.Figure) > s.rules.score(best.Figure)) {
			best = t
		}
	}
	if best == nil {
		return fmt.Sprintf("%s completes no test %s: %s", subject, when, commonestError(trials)), trials
	}
	problem = fmt.Sprintf("%s is slow %s: %s at best", subject, when, s.figure(best.Figure))
	if s.rules.Pattern == Soak && (n.ends[asClient].passed && counts(asClient) || n.ends[asServer].passed && counts(asServer)) {
		problem = fmt.Sprintf("%s is slow at times %s: %s", subject, when, s.figure(best.Figure))
	}
	if s.rules.score(best.reference) > s.rules.score(best.Figure) {
		problem += s.against(best)
	}
	if mostlyLossy(trials) {
		problem += "; retransmissions rose, so packet loss on its link is suspected"
	}
	return problem, trials
}

func commonestError(trials []*trial) string {
	meaning := func(t *trial) string { return cmp.Or(t.Cause.Meaning, t.Error) }
	return meaning(slices.MaxFunc(lists.GroupBy(trials, meaning), func(a, b []*trial) int { return len(a) - len(b) })[0])
}

func countTests(trials []*trial) string {
	if len(trials) == 1 {
		return "1 test"
	}
	return fmt.Sprintf("%d tests", len(trials))
}
