package terminal

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/report"
)

func (t *Terminal) printRecheck(p *printer, r *record.Recheck) {
	if r == nil {
		return
	}
	if r.Of.ID == "" {
		p.section("Recheck", "")
	} else {
		p.section("Recheck", "of run "+r.Of.ID)
	}
	links := report.LinkRows(r)
	for i, outcome := range report.OutcomesByGravity {
		label, colour := outcome.Words()+":", []style{red, red, yellow, yellow, green, green}[i]
		t.printLinkRows(p, colour, label, lists.Filter(links, func(row report.LinkRow) bool { return row.Outcome == outcome && !row.LeftOut }))
		ports := lists.Filter(r.Ports, func(port record.RecheckedPort) bool { return port.Outcome == outcome })
		shown, _ := report.Head(ports, t.limit())
		for _, port := range shown {
			p.item(colour, label, port.Name())
			if port.Port != "" && r.Of.ID != "" {
				p.detail("before:", conditionText(port.Before))
			}
			if port.Port != "" && outcome != record.OutcomeNotMeasured {
				p.detail("after: ", conditionText(port.After))
			}
			for _, note := range port.Notes {
				p.detail("note:  ", note)
			}
		}
		if rest := ports[len(shown):]; len(rest) > 0 {
			p.item(colour, label, "and "+report.Thousands(len(rest))+" more in the report: "+hostlist.Fold(lists.Map(rest, record.RecheckedPort.Name)))
		}
	}
	if len(r.Open) > 0 {
		p.item(yellow, "still open, and left out by --limit:", hostlist.Fold(lists.Map(r.Open, record.RecheckedPort.Name)))
	}
	for _, row := range lists.Filter(links, func(row report.LinkRow) bool { return row.LeftOut }) {
		p.item(yellow, "still open, and left out by --limit:", row.Name)
	}
	if len(r.Overrides) > 0 && r.Of.ID != "" {
		p.item(yellow, "not the report's settings:", strings.Join(r.Overrides, ", "))
	}
}

func (t *Terminal) printLinkRows(p *printer, colour style, label string, rows []report.LinkRow) {
	shown, left := report.Head(rows, t.limit())
	for _, row := range shown {
		p.item(colour, label, row.Name)
		if p.detail("before:", row.Before); row.After != "" {
			p.detail("after: ", row.After)
		}
		// What is wrong with it stands among the findings.
		for _, note := range lists.Filter(row.Notes, func(string) bool { return !row.Outcome.Failed() }) {
			p.detail("note:  ", note)
		}
	}
	if left > 0 {
		p.item(colour, label, "and "+report.Thousands(left)+" more links in the report")
	}
}

func conditionText(c record.Condition) string {
	figures := report.PortFigures(c.SendGbps, c.ReceiveGbps, c.LatencyUs)
	parts := []string{finding.Join(c.Codes, ", "), cmp.Or(strings.Join(figures, ", "), "no figure")}
	if !c.Failing && len(c.Codes) > 0 {
		parts[0] = "warned of " + parts[0]
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}
