package report

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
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
	text = oneLine(text)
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
	shown, left := head(rows, mostMarkdownRows)
	for _, row := range shown {
		m.WriteString("| " + strings.Join(lists.Map(row, escapeMarkdown), " | ") + " |\n")
	}
	if left > 0 {
		m.WriteString("\nThe report has " + thousands(left) + " more.\n")
	}
}

func (m *markdown) remarks(title, subject, text string, remarks []remark) {
	m.table(title, []string{subject, text}, lists.Map(remarks, func(r remark) []string { return []string{hostlist.Fold(r.Names), r.Text} }))
}

func renderMarkdown(rec *record.Record) (string, error) {
	var m markdown
	m.WriteString("# " + escapeMarkdown(verdictLine(rec)) + "\n")
	m.table("", []string{"Run", escapeMarkdown(rec.Run.ID)}, overview(rec))
	if rec.Recheck != nil {
		m.table("Recheck", []string{"Port", "Outcome", "Before", "After", "Notes"}, lists.Map(rec.Recheck.Ports, func(p record.RecheckedPort) []string {
			return []string{recheckedName(p), outcomeWords(p.Outcome), conditionWords(p.Before), conditionWords(p.After), strings.Join(p.Notes, "; ")}
		}))
	}
	m.table("Findings", []string{"Severity", "Code", "Culprits", "Place", "Summary", "Evidence", "Fix"}, findingRows(rec))
	m.table("Errors", []string{"Hosts", "Status", "Error"}, lists.Map(troubledHosts(rec), func(o outcome) []string {
		return []string{hostlist.Fold(o.Hosts), string(o.Status), o.Message}
	}))
	m.remarks("Unfinished", "Hosts", "Why", foldUnfinished(rec))
	m.remarks("Not tested", "Ports", "Why", foldUntested(rec.Untested))
	if c := rec.Comparison; c != nil {
		m.remarks("Since "+escapeMarkdown(c.Previous.ID), "Where", "Change", comparisonRemarks(c))
	}
	m.remarks("Slurm", "Nodes", "Action", foldNodeActions(rec.Slurm))
	return m.String(), nil
}

func overview(rec *record.Record) [][]string {
	rows := [][]string{{"Kind", string(rec.Run.Kind)}, {"Took", duration(runSeconds(rec.Run))}, {"Hosts", hostTally(rec)}, {"Coverage", coverage(rec)}, {"Stopped by", rec.Run.Error}}
	if rec.Run.CheckMode {
		rows = append(rows, []string{"Mode", checkModeNote})
	}
	for _, s := range leadingSeries(seriesOf(rec.Tests)) {
		rows = append(rows, []string{s.Title(), s.span()})
	}
	return lists.Filter(rows, func(row []string) bool { return row[1] != "" })
}

func findingRows(rec *record.Record) [][]string {
	const mostPlaces, mostEvidence = 4, 3
	slots := map[string]string{}
	for _, host := range rec.Hosts {
		for _, port := range host.Ports {
			slots[port.ID] = port.PCIAddress
		}
	}
	var rows [][]string
	for _, alike := range lists.GroupBy(rec.Findings, func(f record.Finding) string { return string(f.Severity) + standing(f) }) {
		for _, f := range foldFindings(alike) {
			var places []string
			for _, same := range lists.GroupBy(lists.Filter(f.Ports, func(port string) bool { return slots[port] != "" }), func(port string) string { return slots[port] }) {
				places = append(places, "PCI "+slots[same[0]])
			}
			if len(f.SwitchPorts) > 0 {
				places = append([]string{switchPorts(f)}, places...)
			}
			rows = append(rows, []string{
				string(f.Severity), f.Code, cmp.Or(hostlist.Fold(culprits(f)), "none named"), joinSome(places, mostPlaces),
				summaryWithStanding(f), joinSome(f.Evidence, mostEvidence), f.Fix,
			})
		}
	}
	return rows
}

func joinSome(parts []string, most int) string {
	shown, left := head(parts, most)
	if left > 0 {
		return strings.Join(shown, "; ") + "; and " + thousands(left) + " more"
	}
	return strings.Join(shown, "; ")
}

func comparisonRemarks(c *record.Comparison) []remark {
	var remarks []remark
	for _, f := range c.Mended {
		remarks = append(remarks, remark{culprits(f), "mended: " + f.Code})
	}
	for _, f := range c.Unconfirmed {
		remarks = append(remarks, remark{culprits(f), "not examined again: " + f.Code})
	}
	for _, change := range c.Figures {
		remarks = append(remarks, remark{[]string{change.Port}, fmt.Sprintf("%s went from %s to %s (%s)", change.Measure, figure(change.Before), figure(change.After), change.Tool)})
	}
	remarks = append(remarks, foldChanges(c.Changes)...)
	for _, rise := range c.Counters {
		remarks = append(remarks, remark{[]string{rise.Port}, fmt.Sprintf("%s rose by %d", rise.Counter, rise.Rise)})
	}
	for _, note := range c.Notes {
		remarks = append(remarks, remark{Text: note})
	}
	return foldRemarks(remarks)
}

func conditionWords(c record.Condition) string {
	parts := append([]string{}, c.Codes...)
	if c.SendGbps != nil {
		parts = append(parts, "sends "+figure(*c.SendGbps)+" Gb/s")
	}
	if c.ReceiveGbps != nil {
		parts = append(parts, "receives "+figure(*c.ReceiveGbps)+" Gb/s")
	}
	return strings.Join(parts, ", ")
}
