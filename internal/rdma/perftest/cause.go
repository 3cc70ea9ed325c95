package perftest

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/check"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/record"
)

// symptom is how a test can fall short.
type symptom int

const (
	slowness symptom = 1 << iota
	breakage
)

// causes lists the findings that can account for failed tests, likeliest first.
var causes = []struct {
	code     string
	explains symptom
}{
	{"pcie_degraded", slowness}, {"link_degraded", slowness}, {"link_errors", slowness | breakage},
	{"memlock_low", breakage}, {"device_missing", breakage},
	{"gid_missing", breakage}, {"gid_mismatch", breakage},
	{"mtu_mismatch", slowness | breakage}, {"mtu_low", slowness},
	{"pfc_mismatch", slowness}, {"trust_mismatch", slowness}, {"tos_lossy", slowness}, {"tos_mismatch", slowness},
	{"test_error", slowness | breakage}, {"low_bandwidth", slowness | breakage}, {"high_latency", slowness}, {regressionCode, slowness},
}

// measuredCodes are those of findings that rest on tests alone.
var measuredCodes = []string{"test_error", "low_bandwidth", "high_latency", regressionCode}

// AsCauses returns a run's findings as a Background needs them. An acknowledged
// failure still accounts for its tests. An acknowledged warning stays a note, since
// a new fault that was put down to it would be acknowledged too.
func AsCauses(findings []record.Finding) []record.Finding {
	findings = slices.Clone(findings)
	for i, finding := range findings {
		if finding.Gravity() == record.SeverityFail {
			findings[i].Severity = record.SeverityFail
		}
		findings[i].Acknowledged = nil
	}
	return findings
}

func (t *trial) symptom() symptom {
	if t.Error != "" {
		return breakage
	}
	return slowness
}

func (b Known) ignores(code string, n *node) bool {
	if len(b.Ignore[n.Host]) == 0 {
		return false
	}
	kept, _ := check.Sift([]record.Finding{rdma.Accuse(record.SeverityWarn, code, n.Port)}, b.Ignore)
	return len(kept) == 0
}

// attribute puts failed trials, and the guilty ports among their ends, under the
// findings that were known before. It returns the ports and trials that are left.
func (s *Tester) attribute(guilty []*node, failed []*trial) (findings []record.Finding, _ []*node, _ []*trial) {
	if len(guilty)+len(failed) == 0 {
		return nil, nil, nil
	}
	known := slices.Concat(s.known.Findings, s.lowMTUs())
	for _, cause := range causes {
		for _, finding := range known {
			if finding.Code != cause.code || finding.Severity == record.SeverityInfo ||
				finding.Severity == record.SeverityWarn && slices.Contains(measuredCodes, finding.Code) {
				continue
			}
			named := s.nodesNamedBy(finding)
			fits := func(t *trial) bool { return t.failed() && t.symptom()&cause.explains != 0 }
			var trials []*trial
			guilty = lists.Filter(guilty, func(n *node) bool {
				own := lists.Filter(n.trials(), fits)
				if named[n] && 2*len(own) >= len(lists.Filter(n.trials(), (*trial).failed)) {
					trials = append(trials, own...)
					return false
				}
				return true
			})
			failed = lists.Filter(failed, func(t *trial) bool {
				if fits(t) && (named[t.nodes[asClient]] || named[t.nodes[asServer]]) && !s.failedOnPath(t) {
					trials = append(trials, t)
					return false
				}
				return true
			})
			if len(trials) > 0 {
				findings = append(findings, s.asCauseOf(finding, trials))
			}
		}
	}
	return findings, guilty, failed
}

// nodesNamedBy returns the ports that a finding names, unless one of them passed both
// ways: then its subject is not what holds the others back, and it must not fail them all.
func (s *Tester) nodesNamedBy(finding record.Finding) map[*node]bool {
	names, named := map[string]bool{}, map[*node]bool{}
	for _, name := range slices.Concat(finding.Ports, finding.Hosts) {
		names[name] = true
	}
	oneHost := finding.Severity == record.SeverityFail && len(finding.Hosts) == 1
	for _, n := range s.nodes {
		if !names[n.id] && (len(finding.Ports) > 0 || !names[n.Host]) {
			continue
		}
		if !oneHost && !n.guilty && !n.faulty && n.ends[asClient].cleared && n.ends[asServer].cleared {
			return nil
		}
		named[n] = true
	}
	return named
}

// asCauseOf returns a known finding as a failure, with the trials that it accounts for.
func (s *Tester) asCauseOf(finding record.Finding, trials []*trial) record.Finding {
	slices.SortStableFunc(trials, inRoundOrder)
	if !slices.Contains(measuredCodes, finding.Code) && !strings.Contains(finding.Summary, suspectedCause) {
		typical := medianTrial(trials)
		finding.Summary += suspectedCause + countTests(trials) + " that failed (" + s.result(typical) + ")"
	}
	finding.Severity, finding.Evidence = record.SeverityFail, slices.Concat(finding.Evidence, s.describeAll(trials))
	return finding
}

const suspectedCause = "; the suspected cause of "

// lowMTUs returns a finding for the RoCE ports with small packets, unless one is known.
func (s *Tester) lowMTUs() []record.Finding {
	if slices.ContainsFunc(s.known.Findings, func(f record.Finding) bool { return f.Code == "mtu_low" }) {
		return nil
	}
	var findings []record.Finding
	for _, rails := range lists.GroupBy(s.rails, func(r *rail) string { return r.fabric }) {
		var ports []*rdma.Port
		for _, r := range rails {
			for _, n := range r.nodes {
				if n.PathMTU() < tool.LargestPacket && !n.Soft && !n.IWARP && !s.known.ignores("mtu_low", n) {
					ports = append(ports, n.Port)
				}
			}
		}
		for _, alike := range lists.GroupBy(ports, (*rdma.Port).PathMTU) {
			finding := rdma.Accuse(record.SeverityWarn, "mtu_low", alike...)
			finding.Summary = fmt.Sprintf("%s: MTU %d gives a path MTU of only %d", rdma.Describe(alike), alike[0].MTU, alike[0].PathMTU())
			finding.Fix = "Set the MTU to 4200 or more on the hosts and the switches (4092 gives a path MTU of only 2048)."
			findings = append(findings, finding)
		}
	}
	return findings
}
