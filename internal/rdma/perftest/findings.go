package perftest

import (
	"fmt"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

func (s *Tester) guiltyFinding(n *node) record.Finding {
	problem, trials := s.shortfall(n, func(r role) bool { return n.ends[r].failedWith > 0 || s.rules.Pattern == Loopback && r == asClient })
	f := record.Accuse(record.SeverityFail, s.code(trials), []string{n.id}, problem, s.describeAll(trials)...).WithFix(s.fix(trials))
	if witnesses := max(n.ends[asClient].failedWith, n.ends[asServer].failedWith); witnesses > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("it failed with %d partners that passed the same test with others", witnesses))
		if f.Proof = record.ProofRetest; n.leaf != "" && max(n.ends[asClient].failedNear, n.ends[asServer].failedNear) >= nearFailures {
			f.Proof = record.ProofWithinSwitch
		}
	}
	return s.asRegression(f, n, trials)
}

func (s *Tester) laggingFinding(n *node) record.Finding {
	problem, trials := s.shortfall(n, func(r role) bool { return s.lags(n, r) })
	f := record.Accuse(record.SeverityWarn, s.code(trials), []string{n.id}, problem, s.describeAll(trials)...)
	return s.asRegression(f, n, trials)
}

// fabricFindings has one finding for each fabric with failures that are not proved against any port.
func (s *Tester) fabricFindings(failed []*trial) []record.Finding {
	var findings []record.Finding
	for _, trials := range lists.GroupBy(failed, (*trial).fabric) {
		all := lists.Filter(s.trials, func(t *trial) bool { return t.fabric() == trials[0].fabric() && !t.Void })
		slow := lists.Filter(trials, func(t *trial) bool { return t.Error == "" })
		if trials[0].Client.LinkLayer == rdma.Ethernet && 2*len(slow) > len(all) && mostlyLossy(slow) {
			findings = append(findings, s.congestionFinding(slow))
			trials = lists.Filter(trials, func(t *trial) bool { return t.Error != "" })
		}
		if len(trials) > 0 {
			findings = append(findings, s.inconclusiveFinding(trials, all))
		}
	}
	return findings
}

func (s *Tester) inconclusiveFinding(trials, all []*trial) record.Finding {
	why := "too few healthy partners were at hand to prove which end is at fault"
	next := finding.Inconclusive.Kind().Fix
	code, suspects := finding.Inconclusive, s.suspects(trials)
	switch {
	case !slices.ContainsFunc(all, func(t *trial) bool { return t.passed }):
		why, next = "none passed, so no port can be singled out", "Look first at what the hosts share: the switch, the MTU and the test's settings."
		if s.code(trials) == finding.HighLatency && s.rules.MaxLatencyUs == 0 {
			code, next = finding.HighLatency, "Look first at what the hosts share. Over a long distance, set max_latency_us."
		}
	case !s.rules.Pattern.retests():
		why, next = "the pattern "+string(s.rules.Pattern)+" does not retest", "Run again with the pattern auto."
	case len(suspects) == 0:
		why, next = "their ports pass with other partners", "Check the switch links between these ports."
	}
	summary := fmt.Sprintf("%s failed in the %s; %s", countTests(trials), trials[0].fabric(), why)
	if typical := medianTrial(trials); typical.Error == "" {
		summary += " (typically " + s.result(typical) + ")"
	}
	return record.NewFinding(record.SeverityFail, code, summary, s.describeAll(trials)...).WithFix(next + " " + s.fix(trials)).WithSuspects(suspects)
}

func (s *Tester) suspects(failed []*trial) (ports []string) {
	seen := map[*node]bool{}
	for _, t := range failed {
		for r, n := range t.nodes {
			if !seen[n] && !s.hasPassedAsHard(&n.ends[r], t) {
				ports, seen[n] = append(ports, n.id), true
			}
		}
	}
	return ports
}

// unattributed returns the warnings that name no culprit: for tests that failed
// and then passed, that passed short of their reference, and that could not be started.
func (s *Tester) unattributed(passing, uneven, stalled []*trial) []record.Finding {
	var findings []record.Finding
	warn := func(trials []*trial, summary, fix string) {
		if len(trials) > 0 {
			findings = append(findings, record.NewFinding(record.SeverityWarn, s.code(trials), countTests(trials)+" "+summary, s.describeAll(trials)...).WithFix(fix))
		}
	}
	crossing := lists.Filter(passing, (*trial).crosses)
	if warn(crossing, "failed between switches, but not for good: congestion is suspected", finding.Congestion.Kind().Fix); len(crossing) > 0 {
		findings[0].Code = finding.Congestion
	}
	warn(lists.Filter(passing, func(t *trial) bool { return !t.crosses() }), "failed, and the same ports passed at another time",
		"Look for other traffic during the run. If the same port turns up again, check its error counters.")
	warn(uneven, "passed but fell short of their reference, with no proof against either end", "Run again on a quiet fabric, with the pattern auto and four or more hosts.")
	fix := "Run the test's two commands by hand to see why."
	if i := slices.IndexFunc(stalled, func(t *trial) bool { return t.Cause.Fix != "" }); i >= 0 {
		fix = stalled[i].Cause.Fix
	}
	if len(stalled) > 0 {
		warn(stalled, "could not be run, which leaves ports unmeasured and says nothing of their RDMA path: "+commonestError(stalled), fix)
	}
	return findings
}

// caveats says where a pass proves less than it seems to.
func (s *Tester) caveats() []record.Finding {
	note := func(summary, fix string) []record.Finding {
		return []record.Finding{record.NewFinding(record.SeverityInfo, finding.NotJudged, summary).WithFix(fix)}
	}
	switch settings := s.rules.Settings; {
	case settings.Latency():
		return nil
	case s.rules.Pattern == Loopback:
		return note("loopback tests the card and its slot, but neither its cable nor its switch", "Use the pattern auto for those.")
	case s.rules.smallByNature() && !s.rules.limited():
		return note("atomics and UD have messages too small to hold a port to its ceiling", "Set min_gbps.")
	case !settings.Acknowledged() && !settings.ServerCounts():
		return note("on "+settings.Connection+" this test counts what was sent, whether or not it arrived", "Use ib_send_bw in one direction, whose receiver counts.")
	}
	var unrated, twosomes []*rdma.Port
	for _, r := range s.rails {
		for _, n := range r.nodes {
			switch {
			case n.ceiling.Gbps > 0 || !s.rules.byCeiling() || s.known.References[n.id] > 0:
			case n.Soft && n.baselines[asClient].Figure > 0:
			case !n.Soft:
				unrated = append(unrated, n.Port)
			case len(r.nodes) == 2:
				twosomes = append(twosomes, n.Port)
			}
		}
	}
	var findings []record.Finding
	caveat := func(severity record.Severity, ports []*rdma.Port, summary string) {
		if len(ports) > 0 {
			findings = append(findings, record.NewFinding(severity, finding.NotJudged, rdma.Describe(ports)+summary))
		}
	}
	caveat(record.SeverityWarn, unrated, ": the link's rate cannot be read, so there was no ceiling to judge by")
	caveat(record.SeverityInfo, twosomes, ": two soft devices have no ceiling, so one direction was only compared with the other")
	return findings
}
