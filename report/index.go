package report

import (
	"net/url"
	"slices"
	"strings"

	"rdmarun/internal/record"
)

// indexHistory is how many verdicts the index shows in a row.
const indexHistory = 100

// runSummary is what the index shows of a run.
type runSummary struct {
	// laterFormat marks the report of a later release, whose baselines this one cannot tell.
	laterFormat bool
	Run         record.Run
	Counts      record.Counts
}

type indexView struct {
	Assets        assets
	Runs, History []runSummary
	// Lead gives the verdict, and Later counts the runs since.
	Lead  runSummary
	Later int
}

// renderIndex draws the page of a folder's runs, which come newest first.
func renderIndex(runs []runSummary) (string, error) {
	loaded, err := loadAssets("page/css/base.css", "")
	if err != nil {
		return "", err
	}
	recent, _ := head(runs, indexHistory)
	history := slices.Clone(recent)
	slices.Reverse(history)
	view := indexView{Assets: loaded, Runs: runs, History: history}
	if len(runs) > 0 {
		view.Later = max(slices.IndexFunc(runs, runSummary.mayLead), 0)
		view.Lead = runs[view.Later]
	}
	return renderDocument("index.html", view)
}

// mayLead keeps the pass of a few hosts, or of a run that measured nothing, from hiding the fabric's last verdict.
func (s runSummary) mayLead() bool {
	return !s.Run.Status.Passed() || s.Counts.Measured > 0 && s.Run.Kind != record.KindRecheck && s.Run.Limit == ""
}

func (s runSummary) Link() string { return "./" + url.PathEscape(s.Run.ID) + "/" + htmlName }

func (s runSummary) Seconds() float64 { return runSeconds(s.Run) }

// Tally writes "30 of 32 ports measured, 1 fault, 0 warnings, 1 new".
func (s runSummary) Tally() string {
	if s.Counts.Ports == 0 && s.Counts.Fail+s.Counts.Warn == 0 {
		return count(s.Counts.Hosts, "host") + "; the fabric was not measured"
	}
	parts := []string{thousands(s.Counts.Measured) + " of " + count(s.Counts.Ports, "port") + " measured", count(s.Counts.Fail, "fault"), count(s.Counts.Warn, "warning")}
	if s.Counts.New > 0 {
		parts = append(parts, thousands(s.Counts.New)+" new")
	}
	if s.Counts.Mended > 0 {
		parts = append(parts, thousands(s.Counts.Mended)+" mended")
	}
	return strings.Join(parts, ", ")
}
