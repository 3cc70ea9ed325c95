package page

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
	"rdmarun/report"
)

// The index shows so many verdicts in a row, so many open findings of each kind, and so many repairs.
const indexHistory, indexOpen, indexFixed = 100, 200, 20

// RunSummary is what the index shows of a run.
type RunSummary struct {
	Run    record.Run
	Counts record.Counts
}

// Folder is what the index shows.
type Folder struct {
	// Name is the folder's, and Hosts those of its cluster.
	Name  string
	Hosts []string
	// Runs and Repairs come newest first.
	Runs    []RunSummary
	Repairs []history.Repair
	Status  *record.Status
	// Unreachable holds the hosts that the last run to try them did not reach.
	Unreachable map[string]bool
}

type indexView struct {
	Folder
	Assets  assets
	History []RunSummary
	// Verdict holds the folder's, as a run's is drawn.
	Verdict           record.Run
	Cluster, Headline string
	// Latest is the newest run.
	Latest           RunSummary
	Faults, Warnings capped[findingRow]
	Untested         capped[awaitedRow]
	Fixed            capped[findingRow]
}

// findingRow is an open or a fixed finding. Last is the run that saw it last, or that proved it fixed.
type findingRow struct {
	record.Finding
	Culprits, Where string
	First, Last     linkedRun
}

// linkedRun has no Link once its report is gone.
type linkedRun struct {
	record.RunRef
	Link string
}

// awaitedRow is hosts or ports that await a test.
type awaitedRow struct {
	report.Remark
	Mark mark
	Fix  string
}

// RenderIndex draws the page of a folder: what is open in it, what was fixed, and its runs.
func RenderIndex(folder Folder) (string, error) {
	loaded, err := loadAssets("css/base.css", "")
	if err != nil {
		return "", err
	}
	runs, status := folder.Runs, folder.Status
	recent, _ := report.Head(runs, indexHistory)
	view := indexView{Folder: folder, Assets: loaded, History: slices.Clone(recent), Verdict: record.Run{Status: status.Verdict()},
		Cluster: clusterName(folder.Hosts), Headline: report.StatusHeadline(status), Untested: capAt(awaitedRows(folder), indexOpen)}
	slices.Reverse(view.History)
	if now := time.Now(); len(runs) > 0 {
		view.Latest = runs[max(0, slices.IndexFunc(runs, func(run RunSummary) bool { return !run.Run.Started.After(now) }))]
	}
	links := map[string]string{}
	for _, run := range runs {
		links[run.Run.ID] = run.Link()
	}
	rows := func(findings []record.OpenFinding, limit int) capped[findingRow] {
		shown, left := report.Head(findings, limit)
		return capped[findingRow]{lists.Map(shown, func(f record.OpenFinding) findingRow {
			row := findingRow{Finding: f.Finding, Culprits: report.CulpritText(f.Finding), First: linkedRun{*f.Since, links[f.Since.ID]}, Last: linkedRun{f.Seen, links[f.Seen.ID]}}
			row.Where = findingCard{Finding: f.Finding}.SwitchPort()
			return row
		}), left}
	}
	view.Faults, view.Warnings = rows(report.FoldOpen(status.Faults), indexOpen), rows(report.FoldOpen(slices.Concat(status.Acknowledged, status.Warnings)), indexOpen)
	fixed := report.FoldOpen(lists.Map(folder.Repairs, func(r history.Repair) record.OpenFinding { return record.OpenFinding{Finding: r.Finding, Seen: r.By} }))
	slices.SortStableFunc(fixed, func(a, b record.OpenFinding) int { return b.Seen.Started.Compare(a.Seen.Started) })
	view.Fixed = rows(fixed, indexFixed)
	return renderDocument("index.html", view)
}

func awaitedRows(folder Folder) []awaitedRow {
	// A host that is away stands among the acknowledged findings.
	awaited := lists.Filter(folder.Status.Untested, func(u record.OpenUntested) bool { return !u.Away() })
	rows := func(unreachable bool, mark mark, fix string) []awaitedRow {
		untested := lists.Filter(lists.Map(awaited, func(u record.OpenUntested) record.Untested { return u.Untested }),
			func(u record.Untested) bool { return folder.Unreachable[u.Host] == unreachable })
		return lists.Map(foldUntested(untested), func(group untestedGroup) awaitedRow { return awaitedRow{group.Remark, mark, fix} })
	}
	return append(rows(true, markUnreachable, fixUnreachable), rows(false, markUntested, "Remove the cause, and run rdmarun recheck.")...)
}

// FixedBy counts the findings that a run proved fixed. A recheck has no comparison to count them in.
func (v indexView) FixedBy(run RunSummary) int {
	if run.Run.Kind != record.KindRecheck {
		return run.Counts.Mended
	}
	return lists.Count(v.Repairs, func(r history.Repair) bool { return r.By.ID == run.Run.ID })
}

// HasOpen is true if something needs work or a test.
func (v indexView) HasOpen() bool {
	return v.Faults.Total()+v.Untested.Total()+v.Warnings.Total()+len(v.Status.Unreadable) > 0
}

func runLink(id string) string { return "./" + url.PathEscape(id) + "/" + report.HTMLFile }

// Link leads from the index to the run's page.
func (s RunSummary) Link() string { return runLink(s.Run.ID) }

// Seconds is how long the run took.
func (s RunSummary) Seconds() float64 { return report.RunSeconds(s.Run) }

// Tally writes "30 of 32 ports measured, 1 fault, 0 warnings, 1 new".
func (s RunSummary) Tally() string {
	if s.Counts.Ports == 0 && s.Counts.Fail+s.Counts.Warn == 0 {
		return report.Count(s.Counts.Hosts, "host") + "; the fabric was not measured"
	}
	parts := []string{report.Thousands(s.Counts.Measured) + " of " + report.Count(s.Counts.FabricPorts(), "port") + " measured", report.Count(s.Counts.Fail, "fault"), report.Count(s.Counts.Warn, "warning")}
	if s.Counts.New > 0 {
		parts = append(parts, report.Thousands(s.Counts.New)+" new")
	}
	if s.Counts.Mended > 0 {
		parts = append(parts, report.Thousands(s.Counts.Mended)+" fixed")
	}
	if s.Counts.Measured > 0 && report.TellsOfLinks(s.Counts) {
		return strings.Join(parts, ", ") + "; " + report.LinkCoverage(s.Counts)
	}
	return strings.Join(parts, ", ")
}

// HasLinks is true if some run tells of links between switches.
func (v indexView) HasLinks() bool {
	return slices.ContainsFunc(v.Runs, func(run RunSummary) bool { return report.TellsOfLinks(run.Counts) })
}
