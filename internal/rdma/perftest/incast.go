package perftest

import (
	"fmt"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const (
	// mostSenders bounds the programs that the receiver runs at once.
	mostSenders = 32
	// Below leastFairness, or below leastShare of an equal share, senders are treated unequally.
	leastFairness, leastShare = 0.9, 0.5
	// overlapSlack allows for senders that start a little apart.
	overlapSlack = 1.1
)

// converge gives the rail rounds of its own, since the hub's ports may share a slot.
func (s *Tester) converge(nodes []*node, add adder) {
	hub, senders := s.hub(nodes)
	first, rounds := len(s.waves), (len(senders)+mostSenders-1)/mostSenders
	for i, sender := range senders {
		if s.rules.Settings.ServerSends() {
			add(first+i%rounds, hub, sender)
		} else {
			add(first+i%rounds, sender, hub)
		}
	}
}

// total sums up the round of an incast.
func (s *Tester) total(round []*trial) {
	measured := lists.Filter(round, func(t *trial) bool { return t.Error == "" })
	if len(measured) == 0 {
		return
	}
	hub, sum := measured[0].nodes[s.sender().opposite()], &record.Incast{Senders: len(measured)}
	var squares, offered float64
	for _, t := range measured {
		sum.TotalGbps, squares, offered = sum.TotalGbps+t.Figure, squares+t.Figure*t.Figure, offered+t.nodes[s.sender()].ceiling.Floor()
	}
	sum.Fairness = sum.TotalGbps * sum.TotalGbps / (float64(len(measured)) * squares)
	if sum.MinGbps = s.rules.MinGbps; sum.MinGbps == 0 && s.rules.limited() {
		sum.MinGbps = min(hub.ceiling.Floor(), offered)
	}
	for _, t := range measured {
		if line := hub.LineGbps(); line > 0 && sum.TotalGbps > line*overlapSlack {
			t.Error, t.Void = fmt.Sprintf("the senders total %s, more than the link's %s, so they did not all run at once", gbps(sum.TotalGbps), gbps(line)), true
			t.Cause.Fix = "Raise duration, so that the moments at which the senders start matter less."
		} else {
			t.incast = sum
		}
	}
}

// incastFindings gives the total and the fairness of each round.
func (s *Tester) incastFindings() []record.Finding {
	var findings []record.Finding
	summed := lists.Filter(s.trials, func(t *trial) bool { return t.incast != nil })
	for _, trials := range lists.GroupBy(summed, func(t *trial) *record.Incast { return t.incast }) {
		slices.SortStableFunc(trials, s.worstFirst)
		sum, hub, least := trials[0].incast, trials[0].nodes[s.sender().opposite()], trials[0].Figure
		f := record.Finding{
			Severity: record.SeverityInfo, Code: finding.Incast, Evidence: s.describeAll(trials),
			Summary: fmt.Sprintf("%d senders to %s total %s, each %s to %s, fairness %.2f",
				sum.Senders, hub.id, gbps(sum.TotalGbps), gbps(least), gbps(trials[len(trials)-1].Figure), sum.Fairness),
		}
		switch {
		case sum.TotalGbps < sum.MinGbps && !hub.faulty:
			f.Severity, f.Code = record.SeverityFail, finding.Congestion
			f.Summary += ": below the threshold of " + gbps(sum.MinGbps) + "; congestion at the receiver's switch port is suspected"
			f.Fix = "Run the pattern auto to rule out the receiver itself. Then check the switch's flow and congestion control: PFC and ECN on RoCE."
		case sum.Fairness < leastFairness || least < leastShare*sum.TotalGbps/float64(sum.Senders):
			f.Severity, f.Summary = record.SeverityWarn, f.Summary+": the shares are uneven"
			f.Fix = finding.Incast.Kind().Fix
		}
		findings = append(findings, f)
	}
	return findings
}
