package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

const (
	fail = record.SeverityFail
	warn = record.SeverityWarn
	info = record.SeverityInfo
)

// mostEvidence keeps a finding about a thousand hosts readable.
const mostEvidence = 12

// A complaint is one thing wrong with a port, with a host, or with neither where
// no culprit is known. Those that read the same are one finding.
type complaint struct {
	wording
	port     *rdma.Port
	host     string
	evidence []string
}

type wording struct {
	severity           record.Severity
	code, summary, fix string
}

func (q *checker) blamePort(port *rdma.Port, w wording, evidence ...string) {
	q.complaints = append(q.complaints, complaint{wording: w, port: port, host: port.Host, evidence: evidence})
}

func (q *checker) blameHost(host *Host, w wording, evidence ...string) {
	q.complaints = append(q.complaints, complaint{wording: w, host: host.Name, evidence: evidence})
}

func (q *checker) blameNobody(w wording, evidence ...string) {
	q.complaints = append(q.complaints, complaint{wording: w, evidence: evidence})
}

func fold(complaints []complaint) []record.Finding {
	var findings []record.Finding
	for _, alike := range lists.GroupBy(complaints, func(c complaint) wording { return c.wording }) {
		first := alike[0]
		finding := record.Finding{Severity: first.severity, Code: first.code, Summary: first.summary}
		switch {
		case first.port != nil:
			ports := lists.Distinct(lists.Map(alike, func(c complaint) *rdma.Port { return c.port }))
			finding = rdma.Accuse(first.severity, first.code, ports...)
			finding.Summary = rdma.Describe(ports) + ": " + first.summary
		case first.host != "":
			finding.Hosts = lists.Distinct(lists.Map(alike, func(c complaint) string { return c.host }))
			finding.Summary = hostlist.Fold(finding.Hosts) + ": " + first.summary
		}
		var evidence []string
		for _, c := range alike {
			evidence = append(evidence, c.evidence...)
		}
		finding.Evidence, finding.Fix = abridge(lists.Distinct(evidence)), first.fix
		findings = append(findings, finding)
	}
	return findings
}

func abridge(lines []string) []string {
	if len(lines) <= mostEvidence {
		return lines
	}
	return append(lines[:mostEvidence-1:mostEvidence-1], fmt.Sprintf("and %d more", len(lines)-mostEvidence+1))
}

// A gap is something that could not be read on a host, and so was not judged.
type gap struct{ host, what, why string }

func (q *checker) unknown(host, what, why string) { q.gaps = append(q.gaps, gap{host, what, why}) }

func gapFinding(gaps []gap) []record.Finding {
	if len(gaps) == 0 {
		return nil
	}
	var evidence []string
	for _, alike := range lists.GroupBy(gaps, func(g gap) gap { return gap{what: g.what, why: g.why} }) {
		hosts := lists.Distinct(lists.Map(alike, func(g gap) string { return g.host }))
		evidence = append(evidence, fmt.Sprintf("%s on %s: %s", alike[0].what, hostlist.Fold(hosts), alike[0].why))
	}
	return []record.Finding{{
		Severity: info, Code: "not_checked", Evidence: abridge(evidence),
		Summary: "not checked: " + strings.Join(lists.Distinct(lists.Map(gaps, func(g gap) string { return g.what })), ", "),
		Fix:     "To check these too, run as root (-b) with the tools named.",
	}}
}

// A tally sorts items into camps by a setting, the largest camp first. Items
// whose setting is "" are left out.
type tally[T any] struct {
	camps   [][]T
	setting func(T) string
	total   int
}

func count[T any](items []T, setting func(T) string) tally[T] {
	known := lists.Filter(items, func(item T) bool { return setting(item) != "" })
	camps := lists.GroupBy(known, setting)
	slices.SortStableFunc(camps, func(a, b []T) int { return cmp.Compare(len(b), len(a)) })
	return tally[T]{camps: camps, setting: setting, total: len(known)}
}

// countPorts gives each host one vote for each setting it has, so that a host
// with many ports cannot outvote the rest.
func countPorts(ports []*rdma.Port, setting func(*rdma.Port) string) tally[*rdma.Port] {
	voters := lists.GroupBy(ports, func(port *rdma.Port) [2]string { return [2]string{port.Host, setting(port)} })
	return count(lists.Map(voters, func(alike []*rdma.Port) *rdma.Port { return alike[0] }), setting)
}

// usual returns the setting of more than half, or "".
func (t tally[T]) usual() string {
	if t.total == 0 || 2*len(t.camps[0]) <= t.total {
		return ""
	}
	return t.setting(t.camps[0][0])
}

// split reports disagreement without a majority.
func (t tally[T]) split() bool { return len(t.camps) > 1 && t.usual() == "" }

// lines says who has what.
func (t tally[T]) lines(prefix string, host func(T) string) []string {
	return lists.Map(t.camps, func(camp []T) string {
		return fmt.Sprintf("%s%s: %s", prefix, t.setting(camp[0]), hostlist.Fold(lists.Distinct(lists.Map(camp, host))))
	})
}

func portHost(port *rdma.Port) string { return port.Host }
