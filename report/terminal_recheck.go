package report

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// outcomesByGravity is the order in which a recheck's ports are shown.
var outcomesByGravity = []record.Outcome{
	record.OutcomeStillFailing, record.OutcomeNewlyFailing, record.OutcomeNotMeasured, record.OutcomeWarned, record.OutcomeMended, record.OutcomeWell,
}

func (t *terminal) printRecheck(p *printer, r *record.Recheck) {
	if r == nil {
		return
	}
	p.blank()
	p.heading(bold, "Recheck", "of run "+r.Of.ID)
	for i, outcome := range outcomesByGravity {
		label, colour := outcomeWords(outcome)+":", []style{red, red, yellow, yellow, green, green}[i]
		ports := lists.Filter(r.Ports, func(port record.RecheckedPort) bool { return port.Outcome == outcome })
		shown, _ := head(ports, t.limit())
		for _, port := range shown {
			p.item(colour, label, recheckedName(port))
			if port.Port != "" {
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
			p.item(colour, label, "and "+thousands(len(rest))+" more in the report: "+hostlist.Fold(lists.Map(rest, recheckedName)))
		}
	}
	if len(r.Open) > 0 {
		p.item(yellow, "still open, and left out by --limit:", hostlist.Fold(lists.Map(r.Open, recheckedName)))
	}
	if len(r.Overrides) > 0 {
		p.item(yellow, "not the report's settings:", strings.Join(r.Overrides, ", "))
	}
}

func outcomeWords(outcome record.Outcome) string {
	return strings.ReplaceAll(string(outcome), "_", " ")
}

func recheckedName(port record.RecheckedPort) string { return cmp.Or(port.Port, port.Host) }

func conditionText(c record.Condition) string {
	var figures []string
	add := func(before string, number *float64, unit string) {
		if number != nil {
			figures = append(figures, before+figure(*number)+unit)
		}
	}
	add("sends ", c.SendGbps, " Gb/s")
	add("receives ", c.ReceiveGbps, " Gb/s")
	add("latency ", c.LatencyUs, " µs")
	parts := []string{strings.Join(c.Codes, ", "), cmp.Or(strings.Join(figures, ", "), "no figure")}
	if !c.Failing && len(c.Codes) > 0 {
		parts[0] = "warned of " + parts[0]
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

// recheckTally writes "1 port still failing, 3 mended", or "" for another kind of run.
func recheckTally(r *record.Recheck) string {
	if r == nil {
		return ""
	}
	noun := "port"
	if !slices.ContainsFunc(r.Ports, func(port record.RecheckedPort) bool { return port.Port != "" }) {
		noun = "host"
	}
	var parts []string
	for _, outcome := range outcomesByGravity {
		switch n := len(lists.Filter(r.Ports, func(port record.RecheckedPort) bool { return port.Outcome == outcome })); {
		case n > 0 && len(parts) == 0:
			parts = append(parts, count(n, noun)+" "+outcomeWords(outcome))
		case n > 0:
			parts = append(parts, thousands(n)+" "+outcomeWords(outcome))
		}
	}
	if len(r.Open) > 0 {
		parts = append(parts, thousands(len(r.Open))+" left open")
	}
	return strings.Join(parts, ", ")
}
