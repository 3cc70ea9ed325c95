package check

import (
	"fmt"
	"strings"

	"rdmarun/internal/finding"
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

// newFinding takes a port's id, a host's name, or "" where no culprit is known.
func newFinding(culprit string, severity record.Severity, code finding.Code, problem string, evidence ...string) record.Finding {
	if culprit == "" {
		return record.NewFinding(severity, code, problem, evidence...)
	}
	return record.Accuse(severity, code, []string{culprit}, problem, evidence...)
}

// blame notes a newFinding, and returns it for a more exact fix.
func (q *checker) blame(culprit string, severity record.Severity, code finding.Code, problem string, evidence ...string) *record.Finding {
	q.found = append(q.found, newFinding(culprit, severity, code, problem, evidence...))
	return &q.found[len(q.found)-1]
}

// fold makes one finding of those that say the same of different culprits.
func fold(found []record.Finding) []record.Finding {
	return lists.Map(lists.GroupBy(found, func(f record.Finding) [4]string {
		return [4]string{string(f.Severity), string(f.Code), f.Statement(), f.Fix}
	}), func(alike []record.Finding) record.Finding {
		f := alike[0].Naming(lists.Distinct(lists.FlatMap(alike, record.Finding.Named)))
		f.Evidence = abridge(lists.Distinct(lists.FlatMap(alike, func(f record.Finding) []string { return f.Evidence })))
		return f
	})
}

func abridge(lines []string) []string { return rdma.Abridge(lines, rdma.MostEvidence) }

// A gap is something that could not be read on a host, and so was not judged.
type gap struct {
	host, what, why string
	// A minor one hides only early warnings, and so keeps no other finding from being cleared.
	minor bool
}

func (q *checker) unknown(host, what, why string) {
	q.gaps = append(q.gaps, gap{host, what, why, false})
}

func gapFinding(gaps []gap) []record.Finding {
	if len(gaps) == 0 {
		return nil
	}
	var evidence []string
	kinds := lists.GroupBy(gaps, func(g gap) gap { return gap{what: g.what, why: g.why} })
	for _, alike := range kinds {
		hosts := lists.Distinct(lists.Map(alike, func(g gap) string { return g.host }))
		evidence = append(evidence, fmt.Sprintf("%s on %s: %s", alike[0].what, hostlist.Fold(hosts), alike[0].why))
	}
	unread := lists.Distinct(lists.Map(gaps, func(g gap) string { return g.what }))
	f := record.NewFinding(info, finding.NotChecked, "not checked: "+strings.Join(unread, ", "), abridge(evidence)...)
	f.Gaps = lists.Count(kinds, func(alike []gap) bool { return !alike[0].minor })
	return []record.Finding{f}
}
