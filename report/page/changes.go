package page

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
)

// overviewChanges is how many lines of each kind of change the first screen has.
const overviewChanges = 3

// changesView is a comparison with its equal entries folded.
type changesView struct {
	New, Fixed, Unconfirmed capped[findingCard]
	Figures                 capped[movedFigure]
	Differences             capped[changeGroup]
	Counters                capped[record.CounterRise]
}

type movedFigure struct{ record.FigureChange }

// changeGroup is one change, on all the hosts or ports that had it.
type changeGroup struct {
	record.Change
	Names []string
}

func newChangesView(rec *record.Record) *changesView {
	c := rec.Comparison
	if c == nil {
		return nil
	}
	figures := lists.Map(c.Figures, func(f record.FigureChange) movedFigure { return movedFigure{f} })
	slices.SortStableFunc(figures, func(a, b movedFigure) int { return cmp.Compare(b.harm(), a.harm()) })
	counters := slices.Clone(c.Counters)
	slices.SortStableFunc(counters, func(a, b record.CounterRise) int { return cmp.Compare(b.Rise, a.Rise) })
	alike := lists.GroupBy(c.Changes, func(c record.Change) [3]string { return [3]string{c.What, c.Before, c.After} })
	return &changesView{
		New:         capAt(findingCards(rec, lists.Filter(rec.Findings, isNewFinding)), mostRemarks),
		Fixed:       capAt(findingCards(rec, c.Mended), mostRemarks),
		Unconfirmed: capAt(findingCards(rec, c.Unconfirmed), mostRemarks),
		Figures:     capAt(figures, mostRemarks),
		Counters:    capAt(counters, mostRemarks),
		Differences: capAt(lists.Map(alike, func(changes []record.Change) changeGroup {
			return changeGroup{changes[0], lists.Map(changes, func(c record.Change) string { return cmp.Or(c.Port, c.Host) })}
		}), mostRemarks),
	}
}

func isNewFinding(f record.Finding) bool { return f.New }

// Brief keeps the first few of each list.
func (v changesView) Brief() changesView {
	return changesView{brief(v.New), brief(v.Fixed), brief(v.Unconfirmed), brief(v.Figures), brief(v.Differences), brief(v.Counters)}
}

func brief[T any](list capped[T]) capped[T] {
	return capped[T]{Shown: capAt(list.Shown, overviewChanges).Shown, Left: max(list.Total()-overviewChanges, 0)}
}

func (v changesView) Total() int {
	return v.New.Total() + v.Fixed.Total() + v.Unconfirmed.Total() + v.Figures.Total() + v.Differences.Total() + v.Counters.Total()
}

// harm is the share by which a figure got worse, and negative for a gain.
func (f movedFigure) harm() float64 {
	share := math.Abs(f.After/f.Before - 1)
	if f.Worse {
		return share
	}
	return -share
}

func (f movedFigure) Percent() string {
	if f.Before == 0 {
		return "–"
	}
	return strings.Replace(fmt.Sprintf("%+.1f%%", 100*(f.After/f.Before-1)), "-", "−", 1)
}

// changeTally writes "2 new findings, 1 fixed, 3 figures worse", or "" with nothing to compare.
func changeTally(rec *record.Record) string {
	c := rec.Comparison
	if c == nil {
		return ""
	}
	var parts []string
	add := func(n int, noun, rest string) {
		if n > 0 {
			parts = append(parts, report.Count(n, noun)+rest)
		}
	}
	worse := lists.Count(c.Figures, func(f record.FigureChange) bool { return f.Worse })
	add(rec.Counts.New, "new finding", "")
	add(rec.Counts.Mended, "finding", " fixed")
	add(len(c.Unconfirmed), "finding", " not examined again")
	add(worse, "figure", " worse")
	add(len(c.Figures)-worse, "figure", " better")
	add(len(c.Counters), "error counter", " rose")
	add(len(c.Changes)+lists.Count(rec.Findings, isNewFinding)-rec.Counts.New+len(c.Mended)-rec.Counts.Mended, "other change", "")
	if c.Compared == 0 && rec.Counts.Measured > 0 {
		parts = append(parts, "no earlier figure to compare")
	}
	if len(parts) == 0 && len(c.Notes) > 0 {
		return "no change in what could be compared"
	}
	return cmp.Or(strings.Join(parts, ", "), "no change")
}

func (f movedFigure) Unit() string { return f.Measure.Metric().Unit }
