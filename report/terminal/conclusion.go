package terminal

import (
	"cmp"
	"fmt"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/report"
)

// Conclude ends the output with what went wrong, the verdict and the report's
// path, which is "" if it was not saved. It returns once all is written, and
// later calls to the terminal do nothing.
func (t *Terminal) Conclude(rec *record.Record, htmlPath string) {
	t.print(func(p *printer) {
		t.concluded = true
		t.printTrouble(p, rec)
		t.printFindings(p, rec)
		t.printUntested(p, rec)
		t.printUnproved(p, rec)
		t.printRecheck(p, rec.Recheck)
		t.printComparison(p, rec)
		printSlurm(p, rec)
		printSheet(p, rec.Acceptance)
		printTotals(p, rec)
		p.blank()
		p.heading(bold+";"+statusStyle(rec.Run.Status), report.VerdictWord(rec.Run)+":", report.Headline(rec))
		if a := rec.Acceptance; a != nil {
			p.heading(bold+";"+statusStyle(a.Status), report.SheetWord(a)+":", report.SheetTally(a))
		}
		if rec.Run.CheckMode {
			p.heading(plain, "", report.CheckModeNote)
		}
		p.columns = 0 // a path broken over lines could not be copied
		for _, path := range rec.Diagnostics {
			p.heading(plain, "Diagnostics:", path)
		}
		p.heading(plain, "Report:", cmp.Or(htmlPath, "not saved"))
	})
	<-t.done
}

func (t *Terminal) printTrouble(p *printer, rec *record.Record) {
	groups := report.Abridge(report.TroubledHosts(rec), t.limit(), report.IsTrouble)
	stranded, _ := report.Head(report.FoldUnfinished(rec), t.limit())
	if len(groups)+len(stranded) == 0 && rec.Run.Error == "" {
		return
	}
	p.section("Errors", "")
	for _, o := range groups {
		p.resultGroup(o)
	}
	for _, hosts := range stranded {
		p.remark(yellow, report.Unfinished+":", hosts)
	}
	if rec.Run.Error != "" {
		p.remark(red, "stopped:", report.Remark{Text: rec.Run.Error})
	}
}

func (t *Terminal) printFindings(p *printer, rec *record.Record) {
	findings := report.FoldFindings(rec.Findings)
	if len(findings) == 0 {
		return
	}
	p.section("Findings", "")
	shown, left := report.Head(findings, t.limit())
	for _, finding := range shown {
		names := finding.Named()
		p.item(statusStyle(finding.Severity), string(finding.Severity)+" "+string(finding.Code)+":", report.CulpritText(finding))
		p.detail("", finding.Summary)
		if places := report.SwitchPorts(finding); places != "" && len(names) > 0 {
			p.detail("switch:", places)
		}
		for _, line := range report.AndMore(lists.Map(finding.Cables, report.CableLine), t.limit(), "in the report") {
			p.detail("cable:", line)
		}
		if report.BlamesSwitch(finding) {
			p.detail("links:", report.LinkList(finding))
		}
		if len(names) == 0 || t.verbosity > 0 { // without a culprit, the suspects are in the evidence
			for _, line := range report.AndMore(finding.Evidence, t.limit(), "in the report") {
				p.detail("-", line)
			}
		}
		if a := finding.Acknowledged; a != nil {
			p.detail("acknowledged:", "until "+a.Until+": "+a.Reason)
		}
		if finding.Fix != "" {
			p.detail("fix:", finding.Fix)
		}
	}
	if left > 0 {
		names := lists.FlatMap(findings[len(shown):], record.Finding.Named)
		p.item(plain, "and "+report.Thousands(left)+" more in the report:", hostlist.Fold(names))
	}
}

func (t *Terminal) printUntested(p *printer, rec *record.Record) {
	reasons, left := report.Head(report.FoldUntestedBriefly(rec.Untested), t.limit())
	if len(reasons) == 0 {
		return
	}
	p.section("Not tested", "")
	for _, reason := range reasons {
		p.remark(plain, "", reason)
	}
	if left > 0 {
		p.item(plain, "", "and "+report.Count(left, "more reason")+" in the report")
	}
}

// printUnproved is silent after a run that measured nothing, whose verdict says so.
func (t *Terminal) printUnproved(p *printer, rec *record.Record) {
	reasons, left := report.Head(report.FoldUnproved(rec), t.limit())
	if len(reasons) == 0 || rec.Counts.Measured == 0 {
		return
	}
	p.section("Links not proved", "")
	for _, group := range reasons {
		p.item(plain, report.Count(len(group.Cables), "link")+":", group.Reason)
		p.detail("", group.Names())
	}
	if left > 0 {
		p.item(plain, "", "and "+report.Count(left, "more reason")+" in the report")
	}
}

func printSheet(p *printer, a *record.Acceptance) {
	if a == nil {
		return
	}
	p.section("Acceptance", "")
	for _, row := range report.CriterionRows(a) {
		p.item(statusStyle(row.Result), fmt.Sprintf("%-15s", row.Word+":"), strings.Join(lists.Filter([]string{row.Title, row.Coverage, row.Figures}, func(part string) bool { return part != "" }), ", "))
		if row.Result != record.ResultPass {
			for _, remark := range row.Remarks {
				p.detail("-", remark)
			}
		}
	}
}

func printTotals(p *printer, rec *record.Record) {
	const mostBisections = 16
	p.section("Summary", "")
	p.item(plain, "hosts:    ", report.HostTally(rec))
	if text := topologyTally(rec.Topology); text != "" {
		p.item(plain, "topology: ", text)
	}
	if text := report.Coverage(rec); text != "" {
		p.item(plain, "coverage: ", text)
	}
	if text := report.WatchedTraffic(rec.Watch); text != "" {
		p.item(plain, "traffic:  ", text)
	}
	if text := report.LinkCoverage(rec.Counts); text != "" && rec.Run.Kind != record.KindWatch {
		p.item(plain, "links:    ", text)
	}
	if text := report.LeftOut(rec); text != "" {
		p.item(plain, "left out: ", text)
	}
	for _, s := range report.LeadingSeries(report.SeriesOf(rec.Tests)) {
		p.item(plain, fmt.Sprintf("%-10s", strings.Replace(string(s.Metric.Name), "bus_bandwidth", "busbw", 1)+":"), strings.Replace(s.Span()+" ("+s.Title()+")", ") (", "; ", 1))
	}
	for _, line := range report.AndMore(lists.Map(rec.Bisection, report.BisectionLine), mostBisections, "in the report") {
		p.item(plain, "bisection:", line)
	}
	if len(rec.Tests) > 0 {
		p.item(plain, "tests:    ", report.Thousands(len(rec.Tests)-len(report.NotPassed(rec.Tests)))+" of "+report.Thousands(len(rec.Tests))+" passed")
	}
	p.item(plain, "time:     ", report.Duration(report.RunSeconds(rec.Run)))
}

// printSlurm names every node that was drained, resumed or held back, whatever the limit on lists.
func printSlurm(p *printer, rec *record.Record) {
	if len(rec.Slurm) == 0 {
		return
	}
	p.section("Slurm", "")
	for _, line := range report.FoldSlurm(rec.Slurm) {
		colour := red
		if line.Action == "resume" {
			colour = green
		}
		if !line.Done {
			colour = yellow
		}
		p.item(colour, line.Outcome()+":", hostlist.Fold(line.Hosts))
		p.detail("", line.Reason)
	}
}

// topologyTally writes "32 ports on 4 switches, 1 subnet", or "" where nothing is known.
func topologyTally(t *record.Topology) string {
	if t == nil || len(t.Attachments) == 0 {
		return ""
	}
	used := len(lists.GroupBy(t.Attachments, func(a record.Attachment) string { return a.Switch }))
	text := report.Count(len(t.Attachments), "port") + " on " + report.Thousands(used) + " switch"
	if used > 1 {
		text += "es"
	}
	if len(t.Links) > 0 {
		text += "; " + report.Count(len(t.Links), "link") + " between switches"
	}
	if len(t.Subnets) > 1 {
		text += "; " + report.Count(len(t.Subnets), "subnet")
	}
	return text
}
