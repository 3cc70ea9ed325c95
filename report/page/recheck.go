package page

import (
	"cmp"
	"fmt"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
)

type recheckView struct {
	Tally []outcomeTally
	Ports capped[recheckedPorts]
	Links capped[report.LinkRow]
	Open  []string
}

type outcomeTally struct {
	Outcome record.Outcome
	Ports   int
}

// recheckedPorts is one port, or several that fared alike.
type recheckedPorts struct {
	Names, Notes  []string
	Outcome       record.Outcome
	Before, After conditionView
}

type conditionView struct {
	Figures []string
	Codes   []finding.Code
}

// newRecheckView puts first the ports that still need work, and then the repairs.
func newRecheckView(rec *record.Record) *recheckView {
	if rec.Recheck == nil {
		return nil
	}
	order := []record.Outcome{record.OutcomeNewlyFailing, record.OutcomeStillFailing, record.OutcomeNotMeasured, record.OutcomeFixed, record.OutcomeWarned, record.OutcomeHealthy}
	ports := slices.Clone(rec.Recheck.Ports)
	slices.SortStableFunc(ports, func(a, b record.RecheckedPort) int {
		return cmp.Compare(slices.Index(order, a.Outcome), slices.Index(order, b.Outcome))
	})
	links := lists.Filter(report.LinkRows(rec.Recheck), func(row report.LinkRow) bool { return !row.LeftOut })
	leftOut := lists.Filter(report.LinkRows(rec.Recheck), func(row report.LinkRow) bool { return row.LeftOut })
	alike := lists.GroupBy(slices.Concat(
		lists.Map(links, func(row report.LinkRow) record.Outcome { return row.Outcome }),
		lists.Map(ports, func(p record.RecheckedPort) record.Outcome { return p.Outcome }),
	), lists.Self)
	return &recheckView{
		Tally: lists.Map(alike, func(rows []record.Outcome) outcomeTally { return outcomeTally{rows[0], len(rows)} }),
		Links: capAt(slices.Concat(links, leftOut), mostJobs),
		Ports: capAt(foldRechecked(ports), mostJobs),
		Open:  lists.Map(rec.Recheck.Open, record.RecheckedPort.Name),
	}
}

// foldRechecked keeps a row for each port that fails or was fixed, as its figures are the proof.
func foldRechecked(ports []record.RecheckedPort) []recheckedPorts {
	return lists.Map(lists.GroupBy(ports, func(p record.RecheckedPort) string {
		if p.Outcome.Failed() || p.Outcome == record.OutcomeFixed {
			return p.Name()
		}
		return fmt.Sprint(p.Outcome, p.Before.Codes, p.After.Codes, p.Notes)
	}), func(alike []record.RecheckedPort) recheckedPorts {
		return recheckedPorts{lists.Map(alike, record.RecheckedPort.Name), alike[0].Notes, alike[0].Outcome,
			newConditionView(lists.Map(alike, func(p record.RecheckedPort) record.Condition { return p.Before })),
			newConditionView(lists.Map(alike, func(p record.RecheckedPort) record.Condition { return p.After }))}
	})
}

func newConditionView(alike []record.Condition) conditionView {
	view := conditionView{Codes: alike[0].Codes}
	add := func(format string, figureOf func(record.Condition) *float64) {
		known := lists.Map(lists.Filter(lists.Map(alike, figureOf), func(f *float64) bool { return f != nil }), func(f *float64) float64 { return *f })
		if len(known) == 0 {
			return
		}
		span, highest := report.Figure(slices.Min(known)), report.Figure(slices.Max(known))
		if span != highest {
			span += "–" + highest
		}
		view.Figures = append(view.Figures, fmt.Sprintf(format, span))
	}
	add("sends %s Gb/s", func(c record.Condition) *float64 { return c.SendGbps })
	add("receives %s Gb/s", func(c record.Condition) *float64 { return c.ReceiveGbps })
	add("%s µs", func(c record.Condition) *float64 { return c.LatencyUs })
	return view
}
