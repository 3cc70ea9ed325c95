package perftest

import (
	"cmp"
	"fmt"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

func (s *Tester) guiltyFinding(n *node) record.Finding {
	summary, trials := s.shortfall(n, func(r role) bool { return n.ends[r].failedWith > 0 || s.rules.Pattern == Loopback && r == asClient })
	finding := rdma.Accuse(record.SeverityFail, s.code(trials), n.Port)
	finding.Summary, finding.Fix = summary, s.fix(trials)
	finding.Evidence = s.describeAll(trials)
	if witnesses := max(n.ends[asClient].failedWith, n.ends[asServer].failedWith); witnesses > 0 {
		finding.Evidence = append(finding.Evidence, fmt.Sprintf("it failed with %d partners that passed the same test with others", witnesses))
		if finding.Proof = record.ProofRetest; n.leaf != "" && max(n.ends[asClient].failedNear, n.ends[asServer].failedNear) >= nearFailures {
			finding.Proof = record.ProofWithinSwitch
		}
	}
	return s.asRegression(finding, n, trials)
}

func (s *Tester) laggingFinding(n *node) record.Finding {
	summary, trials := s.shortfall(n, func(r role) bool { return s.lags(n, r) })
	finding := rdma.Accuse(record.SeverityWarn, s.code(trials), n.Port)
	finding.Summary, finding.Evidence, finding.Fix = summary, s.describeAll(trials), slowFix
	return s.asRegression(finding, n, trials)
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
	why := "too few sound partners were at hand to prove which end is at fault"
	next := "Test the suspects together with at least three sound hosts, if possible of their own switch."
	suspects := s.suspects(trials)
	switch {
	case !slices.ContainsFunc(all, func(t *trial) bool { return t.passed }):
		why, next = "none passed, so no port can be singled out", "Look first at what the hosts share: the switch, the MTU and the test's settings."
	case !s.rules.Pattern.retests():
		why, next = "the pattern "+string(s.rules.Pattern)+" does not retest", "Run again with the pattern auto."
	case suspects == "":
		why, next = "their ports pass with other partners", "Check the switch links between these ports."
	}
	return record.Finding{
		Severity: record.SeverityFail, Code: "inconclusive",
		Summary:  fmt.Sprintf("%s failed in the %s; %s", countTests(trials), trials[0].fabric(), why),
		Evidence: append([]string{"suspects: " + cmp.Or(suspects, "the paths between these ports")}, s.describeAll(trials)...),
		Fix:      next + " " + s.fix(trials),
	}
}

func (s *Tester) suspects(failed []*trial) string {
	var ports []*rdma.Port
	seen := map[*node]bool{}
	for _, t := range failed {
		for r, n := range t.nodes {
			if !seen[n] && !s.hasPassedAsHard(&n.ends[r], t) {
				ports, seen[n] = append(ports, n.Port), true
			}
		}
	}
	return rdma.Describe(ports)
}

// unattributed returns the warnings that name no culprit: for tests that failed
// and then passed, that passed short of their reference, and that could not be started.
func (s *Tester) unattributed(passing, uneven, stalled []*trial) []record.Finding {
	var findings []record.Finding
	warn := func(trials []*trial, summary, fix string) {
		if len(trials) > 0 {
			findings = append(findings, record.Finding{
				Severity: record.SeverityWarn, Code: s.code(trials), Summary: countTests(trials) + " " + summary, Evidence: s.describeAll(trials), Fix: fix,
			})
		}
	}
	crossing := lists.Filter(passing, (*trial).crosses)
	if warn(crossing, "failed between switches, but not for good: congestion is suspected",
		"Look for other traffic on the switches' uplinks, and run again on a quiet fabric."); len(crossing) > 0 {
		findings[0].Code = "congestion"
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
		return []record.Finding{{Severity: record.SeverityInfo, Code: "not_judged", Summary: summary, Fix: fix}}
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
			findings = append(findings, record.Finding{
				Severity: severity, Code: "not_judged", Summary: rdma.Describe(ports) + summary, Fix: "Set min_gbps.",
			})
		}
	}
	caveat(record.SeverityWarn, unrated, ": the link's rate cannot be read, so there was no ceiling to judge by")
	caveat(record.SeverityInfo, twosomes, ": two soft devices have no ceiling, so one direction was only compared with the other")
	return findings
}
