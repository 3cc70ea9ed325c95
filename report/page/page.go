// Package page draws a run's report.html, and the index of a folder of runs.
package page

import (
	"cmp"
	"fmt"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/report"
)

// What the page shows at most, so that it stays a few megabytes whatever the
// cluster. It says what it leaves out, and report.json has everything.
const (
	mostRemarks     = 200
	mostLineBytes   = 1 << 10
	mostOutputBytes = 4 << 10
)

// pageView is what the templates draw. That part reads without scripts, which draw the rest from Packed.
type pageView struct {
	*record.Record
	Assets assets
	Packed packedData

	Headline, News, HostTally, CheckModeNote, LeftOut string
	Seconds                                           float64
	HostsOfUnknownPorts                               int

	Problems    problemLines
	Jobs        capped[problem]
	Sheet       *sheetView
	Changes     *changesView
	Rechecked   *recheckView
	NodeActions capped[report.SlurmGroup]
	NotTested   capped[untestedGroup]
	Unproved    capped[report.UnprovedLinks]
	Bisections  capped[record.Bisection]
	// Leading is the series that the summary lists.
	Leading  []report.Series
	Versions []versionsView
	Plays    []playView
}

// capped is the part of a list that is shown.
type capped[T any] struct {
	Shown []T
	Left  int
}

func capAt[T any](items []T, limit int) capped[T] {
	shown, left := report.Head(items, limit)
	return capped[T]{shown, left}
}

// Total counts what is shown and what is not.
func (c capped[T]) Total() int { return len(c.Shown) + c.Left }

// Render draws report.html, which needs no other file.
func Render(rec *record.Record) (string, error) {
	all := report.SeriesOf(rec.Tests)
	p := newPageView(rec, all)
	var err error
	if p.Assets, err = loadAssets("css/*.css", "js/*.js"); err != nil {
		return "", err
	}
	if p.Packed, err = packData(rec, all); err != nil {
		return "", err
	}
	return renderDocument("page.html", p)
}

func newPageView(rec *record.Record, all []report.Series) pageView {
	cards, leading := findingCards(rec, rec.Findings), report.LeadingSeries(all)
	trouble, work := report.Abridge(report.TroubledHosts(rec), mostRemarks, report.IsTrouble), capAt(lists.Filter(cards, findingCard.NeedsWork), mostJobs)
	jobs, _ := problemsOf(work.Shown, trouble)
	return pageView{
		Record: rec, Headline: report.Headline(rec), News: changeTally(rec), HostTally: hostTallyWithFaults(rec), CheckModeNote: report.CheckModeNote,
		Seconds: report.RunSeconds(rec.Run), HostsOfUnknownPorts: report.HostsOfUnknownPorts(rec), LeftOut: report.LeftOut(rec),
		Problems:    newProblemLines(capAt(cards, mostFindings), trouble),
		Jobs:        capped[problem]{jobs, work.Left},
		Changes:     newChangesView(rec),
		Rechecked:   newRecheckView(rec),
		NodeActions: capAt(report.FoldSlurm(rec.Slurm), mostRemarks),
		NotTested:   capAt(foldUntested(notTested(rec)), mostRemarks),
		Unproved:    capAt(report.FoldUnproved(rec), mostRemarks),
		Bisections:  capAt(rec.Bisection, mostRemarks),
		Leading:     leading,
		Versions:    versionsViews(record.Versions(rec.Hosts, nil)),
		Sheet:       newSheetView(rec.Acceptance),
		Plays:       playViews(rec.Tasks),
	}
}

// hostTallyWithFaults is hostTally, unless that would call a faulty or untested host ok because its tasks ran.
func hostTallyWithFaults(rec *record.Record) string {
	const faulty, untested = "at fault", "not fully tested"
	standing := map[string]string{}
	for _, entry := range rec.Untested {
		standing[entry.Host] = untested
	}
	for _, finding := range lists.Filter(rec.Findings, func(f record.Finding) bool { return f.Gravity() == record.SeverityFail }) {
		for _, host := range finding.Hosts {
			standing[host] = faulty
		}
	}
	if len(standing) == 0 {
		return report.HostTally(rec)
	}
	stateOf := func(h record.Host) string {
		if h.Status == record.HostOK {
			return cmp.Or(standing[h.Name], report.HostState(h))
		}
		return report.HostState(h)
	}
	return report.Tally(lists.Map(rec.Hosts, stateOf),
		faulty, string(record.HostFailed), string(record.HostUnreachable), report.Unfinished, untested, string(record.HostSkipped), string(record.HostOK))
}

// TellsOfLinks is true if the run counted links between switches, or knows that it could not.
func (p pageView) TellsOfLinks() bool { return report.TellsOfLinks(p.Counts) }

// HasLinks is true if some link between switches is known.
func (p pageView) HasLinks() bool { return p.Topology != nil && len(p.Topology.Links) > 0 }

// SeriesOf returns the leading series of one metric.
func (p pageView) SeriesOf(metric record.Metric) []report.Series {
	return lists.Filter(p.Leading, func(s report.Series) bool { return s.Metric.Name == metric })
}

// Metrics are those that have a view.
func (p pageView) Metrics() []*record.MetricKind {
	return lists.Filter(record.Metrics, func(m *record.MetricKind) bool { return len(p.SeriesOf(m.Name)) > 0 })
}

// foldWithSpaces puts spaces between the parts, so that a browser can wrap them.
func foldWithSpaces(names []string) string {
	return strings.Join(hostlist.Split(hostlist.Fold(names), ','), ", ")
}

// sign returns the symbol that goes with a status's colour.
func sign(status string) string {
	switch status {
	case "pass", "ok", "mended", "well":
		return "✓"
	case "fail", "failed", "error", "unreachable", "still_failing", "newly_failing":
		return "✕"
	case "warn", "warned", "ignored":
		return "!"
	case "info":
		return "i"
	case "changed":
		return "●"
	case "skipped":
		return "–"
	}
	return "?"
}

// clip keeps both ends of a long text: the start has the settings, the end the error.
func clip(text string, limit int) string {
	text = strings.TrimRight(text, "\r\n")
	if len(text) <= limit {
		return text
	}
	start, end := strings.ToValidUTF8(text[:limit/2], ""), strings.ToValidUTF8(text[len(text)-limit/2:], "")
	return fmt.Sprintf("%s\n[%s left out: see %s]\n%s", start, report.ByteSize(int64(len(text)-limit)), report.JSONFile, end)
}
