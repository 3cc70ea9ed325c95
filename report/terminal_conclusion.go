package report

import (
	"cmp"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// conclude ends the output with what went wrong, the verdict and the report's
// path, which is "" if it was not saved. It returns once all is written, and
// later calls to the terminal do nothing.
func (t *terminal) conclude(rec *record.Record, htmlPath string) {
	t.print(func(p *printer) {
		t.concluded = true
		t.printTrouble(p, rec)
		t.printFindings(p, rec)
		t.printUntested(p, rec)
		t.printRecheck(p, rec.Recheck)
		t.printComparison(p, rec)
		printSlurm(p, rec)
		printTotals(p, rec)
		p.blank()
		p.heading(bold+";"+verdictStyle(rec.Run.Status), verdictWord(rec.Run)+":", headline(rec))
		if rec.Run.CheckMode {
			p.heading(plain, "", checkModeNote)
		}
		p.columns = 0 // a path broken over lines could not be copied
		for _, path := range rec.Diagnostics {
			p.heading(plain, "Diagnostics:", path)
		}
		p.heading(plain, "Report:", cmp.Or(htmlPath, "not saved"))
	})
	<-t.done
}

func (t *terminal) printTrouble(p *printer, rec *record.Record) {
	outcomes := abridge(troubledHosts(rec), t.limit(), isTrouble)
	stranded, _ := head(foldUnfinished(rec), t.limit())
	if len(outcomes)+len(stranded) == 0 && rec.Run.Error == "" {
		return
	}
	p.blank()
	p.heading(bold, "Errors", "")
	for _, o := range outcomes {
		p.outcome(o)
	}
	for _, hosts := range stranded {
		p.remark(yellow, unfinished+":", hosts)
	}
	if rec.Run.Error != "" {
		p.remark(red, "stopped:", remark{Text: rec.Run.Error})
	}
}

func (t *terminal) printFindings(p *printer, rec *record.Record) {
	findings := foldFindings(rec.Findings)
	if len(findings) == 0 {
		return
	}
	p.blank()
	p.heading(bold, "Findings", "")
	shown, left := head(findings, t.limit())
	for _, finding := range shown {
		names := culprits(finding)
		p.item(severityStyle(finding.Severity), string(finding.Severity)+" "+finding.Code+":", culpritText(finding))
		p.detail("", finding.Summary)
		if places := switchPorts(finding); places != "" && len(names) > 0 {
			p.detail("switch:", places)
		}
		if len(names) == 0 || t.verbosity > 0 { // without a culprit, the suspects are in the evidence
			evidence, left := head(finding.Evidence, t.limit())
			for _, line := range evidence {
				p.detail("-", line)
			}
			if left > 0 {
				p.detail("-", "and "+thousands(left)+" more in the report")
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
		names := slices.Concat(lists.Map(findings[len(shown):], culprits)...)
		p.item(plain, "and "+thousands(left)+" more in the report:", hostlist.Fold(names))
	}
}

func (t *terminal) printUntested(p *printer, rec *record.Record) {
	reasons, left := head(foldUntested(rec.Untested), t.limit())
	if len(reasons) == 0 {
		return
	}
	p.blank()
	p.heading(bold, "Not tested", "")
	for _, reason := range reasons {
		p.remark(plain, "", reason)
	}
	if left > 0 {
		p.item(plain, "", "and "+count(left, "more reason")+" in the report")
	}
}

func printTotals(p *printer, rec *record.Record) {
	p.blank()
	p.heading(bold, "Summary", "")
	p.item(plain, "hosts:    ", hostTally(rec))
	if text := topologyTally(rec.Topology); text != "" {
		p.item(plain, "topology: ", text)
	}
	if text := coverage(rec); text != "" {
		p.item(plain, "coverage: ", text)
	}
	for _, s := range leadingSeries(seriesOf(rec.Tests)) {
		label := "bandwidth:"
		if s.IsLatency {
			label = "latency:  "
		}
		p.item(plain, label, s.span()+" ("+s.Title()+")")
	}
	if len(rec.Tests) > 0 {
		p.item(plain, "tests:    ", thousands(len(rec.Tests)-len(notPassed(rec.Tests)))+" of "+thousands(len(rec.Tests))+" passed")
	}
	p.item(plain, "time:     ", duration(runSeconds(rec.Run)))
}

func verdictStyle(verdict record.Verdict) style {
	switch verdict {
	case record.VerdictPass:
		return green
	case record.VerdictFail:
		return red
	default:
		return yellow
	}
}

func severityStyle(severity record.Severity) style {
	switch severity {
	case record.SeverityFail:
		return red
	case record.SeverityWarn:
		return yellow
	default:
		return cyan
	}
}
