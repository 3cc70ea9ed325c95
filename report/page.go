package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// What the page shows at most, so that it stays a few megabytes whatever the
// cluster. It says what it leaves out, and report.json has everything.
const (
	pageRemarks     = 200
	pageLineBytes   = 1 << 10
	pageOutputBytes = 4 << 10
)

// page is what the templates draw. That part reads without scripts, which draw the rest from Packed.
type page struct {
	*record.Record
	Assets assets
	Packed packedData

	Headline, News, HostTally, CheckModeNote string
	Seconds                                  float64
	HostsOfUnknownPorts                      int

	Trouble            []outcome
	Cards, Jobs        capped[findingCard]
	Changes            *changesView
	Rechecked          *recheckView
	NodeActions        capped[slurmLine]
	NotTested          capped[remark]
	Bandwidth, Latency []series
	Versions           []versionsView
	Plays              []playView
}

// capped is the part of a list that is shown.
type capped[T any] struct {
	Shown []T
	Left  int
}

func capAt[T any](items []T, limit int) capped[T] {
	shown, left := head(items, limit)
	return capped[T]{shown, left}
}

// Total counts what is shown and what is not.
func (c capped[T]) Total() int { return len(c.Shown) + c.Left }

func renderPage(rec *record.Record) (string, error) {
	all := seriesOf(rec.Tests)
	p := newPage(rec, all)
	var err error
	if p.Assets, err = loadAssets("page/css/*.css", "page/js/*.js"); err != nil {
		return "", err
	}
	if p.Packed, err = packData(rec, all); err != nil {
		return "", err
	}
	return renderDocument("page.html", p)
}

func newPage(rec *record.Record, all []series) page {
	cards, leading := findingCards(rec, rec.Findings), leadingSeries(all)
	return page{
		Record: rec, Headline: headline(rec), News: news(rec), HostTally: hostStanding(rec), CheckModeNote: checkModeNote,
		Seconds: runSeconds(rec.Run), HostsOfUnknownPorts: hostsOfUnknownPorts(rec),
		Trouble:     abridge(troubledHosts(rec), pageRemarks, isTrouble),
		Cards:       capAt(cards, pageFindings),
		Jobs:        capAt(lists.Filter(cards, findingCard.NeedsWork), pageJobs),
		Changes:     newChangesView(rec),
		Rechecked:   newRecheckView(rec),
		NodeActions: capAt(slurmLines(rec.Slurm), pageRemarks),
		NotTested:   capAt(foldNotTested(rec), pageRemarks),
		Bandwidth:   lists.Filter(leading, func(s series) bool { return !s.IsLatency }),
		Latency:     lists.Filter(leading, func(s series) bool { return s.IsLatency }),
		Versions:    versionsViews(rec),
		Plays:       playViews(rec.Tasks),
	}
}

// hostStanding is hostTally, unless that would call a faulty or untested host ok because its tasks ran.
func hostStanding(rec *record.Record) string {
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
		return hostTally(rec)
	}
	stateOf := func(h record.Host) string {
		if h.Status == record.HostOK {
			return cmp.Or(standing[h.Name], hostState(h))
		}
		return hostState(h)
	}
	var parts []string
	for _, state := range []string{faulty, string(record.HostFailed), string(record.HostUnreachable), unfinished, untested, string(record.HostSkipped), string(record.HostOK)} {
		if n := len(lists.Filter(rec.Hosts, func(h record.Host) bool { return stateOf(h) == state })); n > 0 {
			parts = append(parts, thousands(n)+" "+state)
		}
	}
	return strings.Join(parts, ", ")
}

// Leading is the series that the page's summary lists.
func (p page) Leading() []series { return slices.Concat(p.Bandwidth, p.Latency) }

// foldNotTested adds the hosts and ports that no test reached and for which no task gave a reason.
func foldNotTested(rec *record.Record) []remark {
	if len(rec.Tests) == 0 {
		return foldUntested(rec.Untested)
	}
	accounted := map[string]bool{}
	for _, test := range rec.Tests {
		accounted[test.Client], accounted[test.Server] = true, true
	}
	for _, entry := range rec.Untested {
		accounted[cmp.Or(entry.Port, entry.Host)] = true
	}
	untested := slices.Clone(rec.Untested)
	for _, host := range lists.Filter(rec.Hosts, func(h record.Host) bool { return !accounted[h.Name] }) {
		if len(host.Ports) == 0 {
			untested = append(untested, record.Untested{Host: host.Name, Reason: "no port of the host is known"})
		}
		for _, port := range lists.Filter(host.Ports, func(p record.Port) bool { return !accounted[p.ID] }) {
			untested = append(untested, record.Untested{Port: port.ID, Reason: "no test of this run included the port"})
		}
	}
	return foldUntested(untested)
}

// foldForPage puts spaces between the parts, so that a browser can wrap them.
func foldForPage(names []string) string {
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
	return fmt.Sprintf("%s\n[%s left out: see %s]\n%s", start, byteSize(int64(len(text)-limit)), jsonName, end)
}
