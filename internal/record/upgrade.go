package record

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/text/hostlist"
)

// Upgrade gives a report of the release 3d536d5 the fields that it lacks. Another changes only if it was edited
// so that its results would hide a port or a fault.
// Only here is a name or a sentence read for its meaning, since that release's can no longer change.
func (r *Record) Upgrade() {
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
	if fresh := r.JudgePorts(); !slices.EqualFunc(r.Results, fresh, func(a, b PortResult) bool { return !hides(a, b) }) {
		r.Results = fresh
	}
}

// AsStored returns a concluded record as the history would read it from its report. The two share what does not differ.
func (r *Record) AsStored() *Record {
	stored := *r
	stored.Steps, stored.Traffic, stored.Before, stored.LastRound = Steps{}, nil, nil, 0
	stored.Findings = lists.Map(r.Findings, func(f Finding) Finding {
		f.HasTests, f.HasFigure = false, false
		f.Upgrade()
		return f
	})
	return &stored
}

// hides reports whether a stored result is of another port, or milder than the findings and tests allow.
func hides(stored, fresh PortResult) bool {
	return stored.Name() != fresh.Name() || slices.Index(Results, stored.Result) < slices.Index(Results, fresh.Result)
}

// Upgrade does for one finding what Record.Upgrade does.
func (f *Finding) Upgrade() {
	named := f.Named()
	if len(named) > 0 && f.Problem == "" {
		rest, found := strings.CutPrefix(f.Summary, foldAsReleased(named))
		if problem, apart := strings.CutPrefix(strings.TrimPrefix(rest, ":"), " "); found && apart {
			f.Problem = problem
		}
	}
	if _, codes, _ := strings.Cut(f.Summary, ": "); f.Code == finding.Ignored && f.IgnoredCodes == nil {
		f.IgnoredCodes = lists.Map(strings.Split(codes, ", "), func(code string) finding.Code { return finding.Code(code) })
	}
	if len(f.Evidence) > 0 && len(named) == 0 && f.Suspects == nil {
		if folded, listed := strings.CutPrefix(f.Evidence[0], "suspects: "); listed {
			for _, alike := range lists.Filter(strings.Split(folded, ", "), IsPort) {
				hosts, name := SplitPort(alike)
				names, _ := hostlist.Expand(hosts) // What is no list names nobody.
				f.Suspects = append(f.Suspects, lists.Map(names, func(host string) string { return host + "/" + name })...)
			}
		}
	}
	if f.Code == finding.NotChecked && f.Gaps == 0 {
		f.Gaps = len(f.Evidence)
	}
}

// foldAsReleased is that release's FoldPorts, which kept the rails apart.
func foldAsReleased(ids []string) string {
	name := func(id string) string { return id[len(HostOf(id)):] }
	return strings.Join(lists.Map(lists.GroupBy(ids, name), func(alike []string) string {
		return hostlist.Fold(lists.Map(alike, HostOf)) + name(alike[0])
	}), ", ")
}
