package page

import (
	"net/url"
	"slices"
	"strings"

	"rdmarun/internal/record"
	"rdmarun/report"
)

// indexHistory is how many verdicts the index shows in a row.
const indexHistory = 100

// RunSummary is what the index shows of a run.
type RunSummary struct {
	Run    record.Run
	Counts record.Counts
}

type indexView struct {
	Assets        assets
	Runs, History []RunSummary
	// Lead gives the verdict, and Later counts the runs since.
	Lead  RunSummary
	Later int
}

// RenderIndex draws the page of a folder's runs, which come newest first.
func RenderIndex(runs []RunSummary) (string, error) {
	loaded, err := loadAssets("css/base.css", "")
	if err != nil {
		return "", err
	}
	recent, _ := report.Head(runs, indexHistory)
	history := slices.Clone(recent)
	slices.Reverse(history)
	view := indexView{Assets: loaded, Runs: runs, History: history}
	if len(runs) > 0 {
		view.Later = max(slices.IndexFunc(runs, RunSummary.mayLead), 0)
		view.Lead = runs[view.Later]
	}
	return renderDocument("index.html", view)
}

// mayLead keeps the pass of a few hosts, or of a run that measured nothing, from hiding the fabric's last verdict.
func (s RunSummary) mayLead() bool {
	return !s.Run.Status.Passed() || s.Counts.Measured > 0 && s.Run.Kind != record.KindRecheck && s.Run.Limit == ""
}

// Link leads from the index to the run's page.
func (s RunSummary) Link() string { return "./" + url.PathEscape(s.Run.ID) + "/" + report.HTMLFile }

// Seconds is how long the run took.
func (s RunSummary) Seconds() float64 { return report.RunSeconds(s.Run) }

// Tally writes "30 of 32 ports measured, 1 fault, 0 warnings, 1 new".
func (s RunSummary) Tally() string {
	if s.Counts.Ports == 0 && s.Counts.Fail+s.Counts.Warn == 0 {
		return report.Count(s.Counts.Hosts, "host") + "; the fabric was not measured"
	}
	parts := []string{report.Thousands(s.Counts.Measured) + " of " + report.Count(s.Counts.Ports, "port") + " measured", report.Count(s.Counts.Fail, "fault"), report.Count(s.Counts.Warn, "warning")}
	if s.Counts.New > 0 {
		parts = append(parts, report.Thousands(s.Counts.New)+" new")
	}
	if s.Counts.Mended > 0 {
		parts = append(parts, report.Thousands(s.Counts.Mended)+" mended")
	}
	return strings.Join(parts, ", ")
}
