package perftest

import (
	"cmp"
	"fmt"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/record"
)

const reasonInterrupted = "the run was interrupted"

// Conclusion is what a series found.
type Conclusion struct {
	Tests    []record.Test
	Findings []record.Finding
	// Untested lists the ports that were neither judged in both directions nor found at fault.
	Untested []record.Untested
	// Shared lists the hosts whose ports slow each other down.
	Shared []record.SharedPorts
	// Traffic is the account of the links between switches.
	Traffic   map[string]record.LinkTraffic
	Bisection []record.Bisection
}

// Conclude judges all the tests, and accounts for every one that did not pass.
func (s *Tester) Conclude() Conclusion {
	s.assess()
	s.forgiveUnsteady()
	together := s.concludeSharing()
	s.excuse()
	links := slices.Concat(s.cableFindings(), s.loadFindings(), s.wayFindings())
	sums, totals := s.bisections()
	all := slices.Concat(s.trials, s.setAside, s.discounted)
	slices.SortStableFunc(all, inRoundOrder)
	c := Conclusion{Tests: s.tests(lists.Filter(all, func(t *trial) bool { return !t.mirrored })), Shared: together.shared, Traffic: s.traffic(), Bisection: sums}
	var guilty []*node
	var lagging, intermittent []record.Finding
	var stalled []*trial
	unjudged := s.unjudgedUnderLoad()
	for _, r := range s.rails {
		for _, n := range r.nodes {
			switch erring := len(s.linkErrors(n)) > 0; {
			case n.faulty || n.guilty && erring:
				continue
			case n.guilty:
				guilty = append(guilty, n)
				continue
			case n.intermittent && !slices.ContainsFunc(n.trials(), func(t *trial) bool { return t.settled }):
				intermittent = append(intermittent, s.intermittentFinding(n))
				continue
			case !erring && (s.lags(n, asClient) || s.lags(n, asServer)):
				lagging = append(lagging, s.laggingFinding(n))
			}
			reason, noPartner, void := s.whyUntested(n)
			if reason = cmp.Or(reason, unjudged[n]); reason != "" && !n.outside {
				c.Untested = append(c.Untested, record.Untested{Host: n.Host, Port: n.id, Reason: reason, NoPartner: noPartner})
				if void != nil && !slices.Contains(stalled, void) {
					stalled = append(stalled, void)
				}
			}
		}
	}
	unexplained, passing, uneven := s.unattributedTrials()
	known, guilty, unexplained := s.attribute(guilty, unexplained)
	c.Findings = slices.Concat(s.localFindings(), s.linkFindings(), known)
	for _, n := range guilty {
		c.Findings = append(c.Findings, s.guiltyFinding(n))
	}
	fallen, unexplained, uneven := s.sharedRegression(unexplained, uneven)
	recurring, passing := s.recurringErrors(passing)
	c.Findings = slices.Concat(c.Findings, intermittent, recurring, together.findings, links, s.fabricFindings(unexplained), fallen, lagging,
		s.incastFindings(), totals, s.contentionFindings(), s.unjoinedFindings(), s.unattributed(slices.Concat(passing, together.passing), uneven, stalled), s.saturatedFindings())
	return c
}

// unattributedTrials sorts the trials that no port answers for: those that failed for good,
// that failed in passing, and that passed short of their reference.
func (s *Tester) unattributedTrials() (unexplained, passing, uneven []*trial) {
	for _, t := range s.trials {
		client, server := t.nodes[asClient], t.nodes[asServer]
		switch {
		case t.Void || t.incast != nil || s.explained(t):
		case t.passed:
			if !s.asExpected(t) && (client.mayLag(asClient) || server.mayLag(asServer)) && !s.lags(client, asClient) && !s.lags(server, asServer) {
				uneven = append(uneven, t)
			}
		case t.meetings().passed > 0, s.failedOnPath(t) && (s.collided(t) || t.mayHaveCollided()):
			passing = append(passing, t)
		case s.finished && s.rules.Pattern.retests() && t.meetings().failed == 1 && s.failedOnPath(t):
			// It failed too late to be repeated.
			passing = append(passing, t)
		default:
			unexplained = append(unexplained, t)
		}
	}
	return unexplained, passing, uneven
}

func (s *Tester) linkFindings() (findings []record.Finding) {
	peers := s.healthyMedians()
	for _, r := range s.rails {
		for _, n := range r.nodes {
			if len(s.linkErrors(n)) > 0 {
				findings = append(findings, s.linkFinding(n, peers))
			}
		}
	}
	return findings
}

// mayLag reports whether the port passed in role r, but never near its reference.
func (n *node) mayLag(r role) bool { return n.ends[r].cleared && !n.ends[r].asExpected && !n.guilty }

// lags reports whether that is proved to be the port's own doing.
func (s *Tester) lags(n *node, r role) bool {
	return n.mayLag(r) && (n.ends[r].laggedWith >= n.rail.witnesses || s.rules.Pattern == Loopback)
}

// whyUntested returns "" for a port that was judged in both roles. void is the
// test that could not be started, if that is why.
func (s *Tester) whyUntested(n *node) (reason string, noPartner bool, void *trial) {
	for r := range n.ends {
		e := &n.ends[r]
		if e.passed || n.excused[r] || slices.ContainsFunc(e.trials, func(t *trial) bool { return t.Error == "" && !s.explained(t) }) {
			continue
		}
		if n.withdrawn != "" {
			return n.withdrawn, false, nil
		}
		if s.interrupted {
			return reasonInterrupted, false, nil
		}
		if len(e.trials) == 0 && s.width > 0 {
			return "its tests were slow beside others, and there was no round left to run them with fewer", false, nil
		}
		if len(e.trials) == 0 {
			return s.whyAlone(), s.rules.Pattern != CrossRail && s.rules.Hub == "", nil
		}
		last := e.trials[len(e.trials)-1]
		switch partner := last.nodes[role(r).opposite()]; {
		case s.explained(last) || partner.withdrawn != "":
			return "it had no healthy partner: " + s.describe(last), true, nil
		case last.Void:
			return s.describe(last), false, last
		default:
			return s.describe(last), false, nil
		}
	}
	if !s.rules.limited() && !s.rules.smallByNature() {
		return fmt.Sprintf("messages of %d bytes are too small to judge a port by: use %d or more, or set min_gbps", s.rules.Settings.Size, s.rules.Settings.Metric().SmallestJudged), false, nil
	}
	return "", false, nil
}

func (s *Tester) whyAlone() string {
	switch {
	case s.rules.Pattern == CrossRail:
		return "no other host has a port on another rail of its fabric"
	case s.rules.Hub != "":
		return "the hub, " + s.rules.Hub + ", has no port to test it with"
	}
	return "no partner was left to test it with"
}

// localFindings has one finding for each fault that a host reported of itself.
func (s *Tester) localFindings() []record.Finding {
	type key struct {
		host string
		code finding.Code
	}
	type report struct {
		cause  tool.Cause
		ports  []*rdma.Port
		trials []*trial
	}
	var reports []*report
	byKey := map[key]*report{}
	for _, t := range s.trials {
		for _, fault := range t.Faults {
			k := key{fault.Port.Host, fault.Cause.Code}
			if byKey[k] == nil {
				byKey[k] = &report{cause: fault.Cause}
				reports = append(reports, byKey[k])
			}
			r := byKey[k]
			r.trials = append(r.trials, t)
			if !slices.Contains(r.ports, fault.Port) {
				r.ports = append(r.ports, fault.Port)
			}
		}
	}
	var findings []record.Finding
	for _, r := range reports {
		findings = append(findings, rdma.Accuse(record.SeverityFail, r.cause.Code, r.ports, r.cause.Meaning, s.describeAll(r.trials)...).WithFix(r.cause.Fix))
	}
	return findings
}

// trials returns the port's trials in the order they ran.
func (n *node) trials() []*trial {
	trials := slices.Concat(n.ends[asClient].trials, n.ends[asServer].trials)
	slices.SortStableFunc(trials, inRoundOrder)
	return trials
}

func inRoundOrder(a, b *trial) int { return a.round - b.round }
