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

const cableFix = "Clean and reseat the cable at both ends, or replace it. If the errors stay, try another switch port."

// readCounters adds a round's rises to its ports. Only errors on a port's own link
// count against it: what it sends again may have been lost anywhere.
func (s *Tester) readCounters(round []*trial) {
	seen := map[*node]bool{}
	for _, t := range round {
		for r, n := range t.nodes {
			if !seen[n] && t.Readings[r].Rises.Total() > 0 {
				seen[n] = true
				n.rises.Add(t.Readings[r].Rises)
				n.erring = n.erring || s.linkFails(n)
				if n.erring {
					n.faulty, n.reach = true, 0
				}
			}
		}
	}
}

func (s *Tester) linkErrors(n *node) rdma.Counters {
	if len(n.rises) == 0 || s.known.Ignore.Covers(finding.LinkErrors, n.id) {
		return nil
	}
	return n.rises.Only(rdma.LinkFaults, rdma.BitErrors).Risen()
}

func (s *Tester) linkFails(n *node) bool {
	return s.linkErrors(n).Condemn(float64(len(n.trials())*s.rules.Settings.Seconds) / 3600)
}

func (s *Tester) linkFinding(n *node, peers healthyMedians) record.Finding {
	problem := fmt.Sprintf("the link had errors under traffic (%s)%s", s.linkErrors(n), s.loss([]*node{n}, peers))
	f := record.Accuse(record.SeverityWarn, finding.LinkErrors, []string{n.id}, problem, s.describeAll(n.trials())...).WithFix(cableFix)
	if n.erring || n.guilty {
		f.Severity = record.SeverityFail
	}
	return f
}

// lossy reports whether packets were lost during the trial.
func (t *trial) lossy() bool { return t.risen(rdma.Losses).Total() > 0 }

// risen sums both ends' counters of one kind.
func (t *trial) risen(kind rdma.CounterKind) rdma.Counters {
	sum := t.Readings[asClient].Rises.Only(kind)
	sum.Add(t.Readings[asServer].Rises.Only(kind))
	return sum
}

func mostlyLossy(trials []*trial) bool {
	return 2*lists.Count(trials, (*trial).lossy) > len(trials)
}

// saturatedFindings tells of the ports whose errors could not be seen.
func (s *Tester) saturatedFindings() []record.Finding {
	var ports []*rdma.Port
	var evidence []string
	for _, r := range s.rails {
		for _, n := range r.nodes {
			for role, e := range n.ends {
				if len(e.trials) == 0 || s.known.Ignore.Covers(finding.LinkErrors, n.id) {
					continue
				}
				if stuck := e.trials[0].Readings[role].Saturated; len(stuck) > 0 && len(s.linkErrors(n)) == 0 && !slices.Contains(ports, n.Port) {
					ports, evidence = append(ports, n.Port), append(evidence, n.id+": "+strings.Join(stuck, ", "))
				}
			}
		}
	}
	if len(ports) == 0 {
		return nil
	}
	return []record.Finding{record.NewFinding(record.SeverityWarn, finding.CounterSaturated,
		rdma.Describe(ports)+": an error counter is saturated, so whether the link has new errors is unknown", rdma.Abridge(evidence, rdma.MostEvidence)...)}
}

// congestionFinding explains slow tests that lost packets all over an Ethernet fabric.
func (s *Tester) congestionFinding(trials []*trial) record.Finding {
	pauses := rdma.Counters{}
	for _, t := range trials {
		pauses.Add(t.risen(rdma.Pauses))
	}
	paused := "no pause frames were received"
	switch {
	case len(pauses) == 0:
		paused = "the count of pause frames is unknown"
	case pauses.Total() > 0:
		paused = "pause frames were received"
	}
	priority := "the priority that RoCE uses"
	if p, known := trials[0].Client.QoS.Priority(); known {
		priority = fmt.Sprintf("priority %d", p)
	}
	return record.NewFinding(record.SeverityFail, finding.Congestion,
		fmt.Sprintf("the switches of the %s are suspected of dropping packets: %s got %s, retransmissions rose and %s",
			trials[0].fabric(), countTests(trials), s.figure(medianTrial(trials).Figure), paused), s.describeAll(trials)...).
		WithFix("Check the switch's PFC and ECN on " + priority + ", and that it trusts the same field as the hosts.")
}
