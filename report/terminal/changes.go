package terminal

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/report"
)

// changesShown is how many lines of each kind of change end a run without -v.
const changesShown = 4

// DiffText writes all of a difference between two runs, as plain text.
func DiffText(d history.Difference) string {
	p := &printer{}
	p.heading(plain, "Old:", fmt.Sprintf("%s (%s)", d.Previous.ID, d.Previous.Status))
	p.heading(plain, "New:", fmt.Sprintf("%s (%s)", d.Run.ID, d.Run.Status))
	p.blank()
	if printChanges(p, d, math.MaxInt, true) {
		p.blank()
	}
	summary := map[history.DiffResult]string{
		history.Regressed: "something is worse", history.Incomplete: "the runs cannot be compared in full",
		history.Changed: "no regression", history.Unchanged: "no change beyond noise",
	}[d.Result]
	p.heading(plain, strings.ToUpper(string(d.Result))+":", summary+"; "+comparedPorts(d))
	return p.String()
}

func comparedPorts(d history.Difference) string {
	if d.Compared == 0 {
		return "no figures were compared"
	}
	compared := report.Count(d.Compared, "port")
	if d.ComparedLinks > 0 {
		compared += " and " + report.Count(d.ComparedLinks, "link direction")
	}
	return "the figures of " + compared + " were compared"
}

func (t *Terminal) printComparison(p *printer, rec *record.Record) {
	if rec.Comparison == nil {
		return
	}
	d, limit, title := history.Summarize(rec), changesShown, "Since the previous run"
	if t.verbosity > 0 {
		limit = t.limit()
	}
	if d.Pinned {
		title = "Since the baseline"
	}
	p.section(title, "("+d.Previous.ID+")")
	// A finding that lasts is no change, and the run has listed it already.
	quiet := "no change beyond noise; " + comparedPorts(d)
	if len(d.Lasting) > 0 {
		quiet += "; " + report.Count(len(d.Lasting), "finding") + " still open"
	}
	if d.Lasting = nil; !printChanges(p, d, limit, false) {
		p.item(plain, "", quiet)
	}
}

// printChanges writes at most limit lines of each kind, and reports whether it wrote any.
func printChanges(p *printer, d history.Difference, limit int, summaries bool) bool {
	before := p.Len()
	section := func(s style, label string, lines []string) {
		for _, line := range report.AndMore(lines, limit, "in the report") {
			p.item(s, fmt.Sprintf("%-12s", label+":"), line)
		}
	}
	section(red, "new", findingLines(d.New, summaries))
	section(red, "worse", figureLines(d.Figures, true, summaries))
	section(yellow, "lasting", findingLines(d.Lasting, false))
	section(green, "fixed", findingLines(d.Mended, false))
	section(green, "better", figureLines(d.Figures, false, summaries))
	section(yellow, "unconfirmed", findingLines(d.Unconfirmed, false))
	section(plain, "changed", lists.Map(report.FoldChanges(d.Changes, "%s %s -> %s"), report.Remark.Line))
	section(plain, "counters", counterLines(d.Counters))
	section(plain, "note", d.Notes)
	return p.Len() > before
}

func findingLines(findings []record.Finding, summaries bool) []string {
	start := func(f record.Finding) string {
		line := string(f.Severity) + " " + string(f.Code)
		if f.Acknowledged != nil {
			line += " (acknowledged)"
		}
		return line
	}
	end := func(f record.Finding) string {
		switch {
		case summaries || !f.HasCulprits():
			return ": " + report.WithoutSubject(f).Summary
		case f.Since != nil:
			return " (since " + f.Since.ID + ")"
		}
		return ""
	}
	groups := lists.GroupBy(findings, func(f record.Finding) [2]string { return [2]string{start(f), end(f)} })
	return lists.Map(groups, func(alike []record.Finding) string {
		line := start(alike[0])
		if names := lists.FlatMap(alike, record.Finding.Culprits); len(names) > 0 {
			line += " on " + cmp.Or(hostlist.Fold(lists.FlatMap(alike, record.Finding.Named)), strings.Join(lists.Map(alike, report.LinkCulprit), ", "))
		}
		return line + end(alike[0])
	})
}

// figureLines has a line for each figure, or else for those that moved alike. The largest steps come first.
func figureLines(changes []record.FigureChange, worse, each bool) []string {
	step := func(c record.FigureChange) float64 { return 100 * (c.After/c.Before - 1) }
	changes = lists.Filter(changes, func(c record.FigureChange) bool { return c.Worse == worse })
	slices.SortStableFunc(changes, func(a, b record.FigureChange) int {
		return cmp.Compare(math.Round(math.Abs(step(b))), math.Round(math.Abs(step(a))))
	})
	groups := lists.GroupBy(changes, func(c record.FigureChange) string {
		if each {
			return fmt.Sprint(c)
		}
		return fmt.Sprint(c.Tool, c.Measure, math.Round(step(c)/5), c.To == "")
	})
	return lists.Map(groups, func(alike []record.FigureChange) string {
		typical := alike[len(alike)/2]
		ports := slices.Compact(slices.SortedFunc(slices.Values(lists.Map(alike, func(c record.FigureChange) string { return c.Port })), hostlist.Compare))
		subject := record.FoldPorts(ports) + " " + strings.ReplaceAll(string(typical.Measure), "_", " ")
		if typical.To != "" {
			subject = strings.Join(report.AndMore(lists.Map(alike, record.FigureChange.Name), changesShown, ""), ", ") + ":"
		}
		return fmt.Sprintf("%s %s -> %s %s (%+.1f%%, %s)", subject,
			report.Figure(typical.Before), report.Figure(typical.After), typical.Measure.Metric().Unit, step(typical), typical.Tool)
	})
}

func counterLines(rises []record.CounterRise) []string {
	ports := lists.Map(lists.GroupBy(rises, func(r record.CounterRise) string { return r.Port }), func(own []record.CounterRise) report.Remark {
		text := strings.Join(lists.Map(own, func(r record.CounterRise) string { return fmt.Sprintf("%s +%d", r.Counter, r.Rise) }), ", ")
		if own[0].Reset {
			text += " at least, with a reboot or reset in between"
		}
		return report.Remark{Names: []string{own[0].Port}, Text: text}
	})
	return lists.Map(report.FoldRemarks(ports), report.Remark.Line)
}
