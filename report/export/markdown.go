package export

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/report"
)

// mostMarkdownRows keeps the text within what a ticket or a CI summary takes.
const mostMarkdownRows = 50

// markdown takes plain text, and escapes it.
type markdown struct{ strings.Builder }

var (
	markdownSpecial = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~$!]")
	// GitHub and GitLab make links and mentions of these even when they are escaped.
	markdownLinked = regexp.MustCompile(`\S*(://|www\.|@|#\d)\S*`)
)

func escapeMarkdown(text string) string {
	text = report.OneLine(text)
	var out strings.Builder
	done := 0
	for _, span := range markdownLinked.FindAllStringIndex(text, -1) {
		word := strings.NewReplacer("`", "'", `\`, `\\`, "|", `\|`).Replace(text[span[0]:span[1]])
		out.WriteString(markdownSpecial.ReplaceAllString(text[done:span[0]], `\$0`) + "`" + word + "`")
		done = span[1]
	}
	return out.String() + markdownSpecial.ReplaceAllString(text[done:], `\$0`)
}

func (m *markdown) table(title string, columns []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	if title != "" {
		m.WriteString("\n## " + title + "\n")
	}
	m.WriteString("\n| " + strings.Join(columns, " | ") + " |\n" + strings.Repeat("|---", len(columns)) + "|\n")
	shown, left := report.Head(rows, mostMarkdownRows)
	for _, row := range shown {
		m.WriteString("| " + strings.Join(lists.Map(row, escapeMarkdown), " | ") + " |\n")
	}
	if left > 0 {
		m.WriteString("\nThe report has " + report.Thousands(left) + " more.\n")
	}
}

func (m *markdown) remarks(title, subject, text string, remarks []report.Remark) {
	m.table(title, []string{subject, text}, lists.Map(remarks, func(r report.Remark) []string { return []string{hostlist.Fold(r.Names), r.Text} }))
}

func renderMarkdown(rec *record.Record) (string, error) {
	var m markdown
	m.WriteString("# " + escapeMarkdown(report.VerdictLine(rec)) + "\n")
	m.table("", []string{"Run", escapeMarkdown(rec.Run.ID)}, overview(rec))
	if rec.Recheck != nil {
		m.table("Recheck", []string{"Port", "Outcome", "Before", "After", "Notes"}, lists.Map(rec.Recheck.Ports, func(p record.RecheckedPort) []string {
			return []string{p.Name(), p.Outcome.Words(), conditionWords(p.Before), conditionWords(p.After), strings.Join(p.Notes, "; ")}
		}))
		m.table("Recheck of links", []string{"Link", "Outcome", "Before", "After", "Notes"}, lists.Map(report.LinkRows(rec.Recheck), func(row report.LinkRow) []string {
			return []string{row.Name, row.Outcome.Words(), row.Before, row.After, strings.Join(row.Notes, "; ")}
		}))
	}
	m.table("Findings", []string{"Severity", "Code", "Culprits", "Place", "Summary", "Evidence", "Fix"}, findingRows(rec))
	m.table("Errors", []string{"Hosts", "Status", "Error"}, lists.Map(report.TroubledHosts(rec), func(o report.ResultGroup) []string {
		return []string{hostlist.Fold(o.Hosts), string(o.Status), o.Message}
	}))
	m.remarks("Unfinished", "Hosts", "Why", report.FoldUnfinished(rec))
	m.remarks("Not tested", "Ports", "Why", report.FoldUntested(rec.Untested))
	m.table("Links not proved", []string{"Count", "Why", "Links"}, lists.Map(report.FoldUnproved(rec), func(u report.UnprovedLinks) []string {
		return []string{report.Thousands(len(u.Cables)), u.Reason, u.Names()}
	}))
	if c := rec.Comparison; c != nil {
		m.remarks("Since "+escapeMarkdown(c.Previous.ID), "Where", "Change", comparisonRemarks(c))
	}
	m.remarks("Slurm", "Nodes", "Action", report.FoldNodeActions(rec.Slurm))
	return m.String(), nil
}

func overview(rec *record.Record) [][]string {
	rows := [][]string{{"Kind", string(rec.Run.Kind)}, {"Took", report.Duration(report.RunSeconds(rec.Run))}, {"Hosts", report.HostTally(rec)}, {"Coverage", report.Coverage(rec)},
		{"Links", report.LinkCoverage(rec.Counts)}, {"Stopped by", rec.Run.Error}}
	if rec.Run.CheckMode {
		rows = append(rows, []string{"Mode", report.CheckModeNote})
	}
	for _, s := range report.LeadingSeries(report.SeriesOf(rec.Tests)) {
		rows = append(rows, []string{s.Title(), s.Span()})
	}
	for _, b := range rec.Bisection {
		rows = append(rows, []string{"Bisection", report.BisectionLine(b)})
	}
	return lists.Filter(rows, func(row []string) bool { return row[1] != "" })
}

func findingRows(rec *record.Record) [][]string {
	const mostPlaces, mostEvidence = 4, 3
	ports := report.PortsByID(rec)
	var rows [][]string
	for _, alike := range lists.GroupBy(rec.Findings, func(f record.Finding) string { return string(f.Severity) + ageAndAcknowledgement(f) }) {
		for _, f := range report.FoldFindings(alike) {
			slots := lists.Distinct(lists.Map(f.Ports, func(id string) string { return ports[id].PCIAddress }))
			places := lists.Map(lists.Filter(slots, func(slot string) bool { return slot != "" }), func(slot string) string { return "PCI " + slot })
			culprits := hostlist.Fold(f.Named())
			switch {
			case report.BlamesSwitch(f):
				culprits, places = report.LinkCulprit(f), []string{report.LinkList(f)}
			case culprits == "" && (report.TellsOfLinks(rec.Counts) || report.FoundByTraffic(f)):
				culprits = report.LinkCulprit(f)
			case len(f.SwitchPorts) > 0:
				places = append([]string{report.SwitchPorts(f)}, places...)
			}
			rows = append(rows, []string{
				string(f.Severity), string(f.Code), cmp.Or(culprits, "none named"), joinSome(places, mostPlaces),
				annotatedSummary(f), joinSome(f.Evidence, mostEvidence), f.Fix,
			})
		}
	}
	return rows
}

func joinSome(parts []string, most int) string {
	return strings.Join(report.AndMore(parts, most, ""), "; ")
}

func culpritNames(f record.Finding) []string {
	if link := report.LinkCulprit(f); link != "" {
		return []string{link}
	}
	return f.Named()
}

func comparisonRemarks(c *record.Comparison) []report.Remark {
	var remarks []report.Remark
	for _, f := range c.Mended {
		remarks = append(remarks, report.Remark{Names: culpritNames(f), Text: "fixed: " + string(f.Code)})
	}
	for _, f := range c.Unconfirmed {
		remarks = append(remarks, report.Remark{Names: culpritNames(f), Text: "not examined again: " + string(f.Code)})
	}
	for _, change := range c.Figures {
		remarks = append(remarks, report.Remark{Names: []string{change.Name()}, Text: fmt.Sprintf("%s went from %s to %s (%s)", change.Measure, report.Figure(change.Before), report.Figure(change.After), change.Tool)})
	}
	remarks = append(remarks, report.FoldChanges(c.Changes, report.ChangedFromTo)...)
	for _, rise := range c.Counters {
		remarks = append(remarks, report.Remark{Names: []string{rise.Port}, Text: fmt.Sprintf("%s rose by %d", rise.Counter, rise.Rise)})
	}
	for _, note := range c.Notes {
		remarks = append(remarks, report.Remark{Text: note})
	}
	return report.FoldRemarks(remarks)
}

func conditionWords(c record.Condition) string {
	parts := lists.Map(c.Codes, func(code finding.Code) string { return string(code) })
	return strings.Join(append(parts, report.PortFigures(c.SendGbps, c.ReceiveGbps, nil)...), ", ")
}
