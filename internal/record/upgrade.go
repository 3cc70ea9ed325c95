package record

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
)

// Upgrade gives a report of the release 3d536d5 the fields that it lacks. Another changes only if it was edited
// so that its results would hide a port or a failure.
// Only here is a name or a sentence read for its meaning, since that release's can no longer change.
func (r *Record) Upgrade() {
	if r.Results != nil && r.resultsFit() {
		return
	}
	for i := range r.Tests {
		if test := &r.Tests[i]; test.Metric == "" {
			if test.Metric, test.ServerSends = Bandwidth, strings.HasPrefix(test.Tool, "ib_read_"); strings.HasSuffix(test.Tool, "_lat") {
				test.Metric = Latency
			}
		}
	}
	comparison := cmp.Or(r.Comparison, &Comparison{})
	for _, findings := range [][]Finding{r.Findings, comparison.Mended, comparison.Unconfirmed} {
		for i := range findings {
			findings[i].Upgrade()
		}
	}
	r.Results = r.JudgePorts()
}

func (r *Record) resultsFit() bool {
	findings := r.FindingsByCulprit()
	return slices.Equal(lists.Map(r.Results, PortResult.Name), r.portsAndBareHosts()) && !slices.ContainsFunc(r.Results, func(result PortResult) bool {
		failed := slices.ContainsFunc(findings.On(result.Name()), func(f *Finding) bool { return f.Severity == SeverityFail })
		return !slices.Contains(Results, result.Result) || failed && result.Result != ResultFail
	})
}

// Upgrade does for one finding what Record.Upgrade does.
func (f *Finding) Upgrade() {
	if rest, found := strings.CutPrefix(f.Summary, FoldPorts(f.Named())); found && len(f.Named()) > 0 && f.Problem == "" {
		if problem, apart := strings.CutPrefix(strings.TrimPrefix(rest, ":"), " "); apart {
			f.Problem = problem
		}
	}
	if _, codes, _ := strings.Cut(f.Summary, ": "); f.Code == finding.Ignored && f.IgnoredCodes == nil {
		f.IgnoredCodes = lists.Map(strings.Split(codes, ", "), func(code string) finding.Code { return finding.Code(code) })
	}
	if f.Code == finding.NotChecked && f.Gaps == 0 {
		f.Gaps = len(f.Evidence)
	}
}
