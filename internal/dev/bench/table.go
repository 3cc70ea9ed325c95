package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/lists"
)

// series holds the repeats of one measurement.
type series []float64

func (s series) median() float64 {
	lower, upper := lists.Middle(s, lists.Self)
	return (lower + upper) / 2
}

// spread is a median with the extremes around it.
type spread struct{ median, low, high float64 }

func (s series) spread() spread { return spread{s.median(), slices.Min(s), slices.Max(s)} }

// over divides by another series. The extremes pair the best of one with the worst of the other.
func (s series) over(other series) spread {
	a, b := s.spread(), other.spread()
	return spread{a.median / b.median, a.low / b.high, a.high / b.low}
}

func (s spread) in(unit string) string {
	if s.low == s.high {
		return rounded(s.median) + unit
	}
	return fmt.Sprintf("%s%s (%s–%s)", rounded(s.median), unit, rounded(s.low), rounded(s.high))
}

// rounded keeps about three digits.
func rounded(x float64) string {
	decimals := 2
	if size := math.Abs(x); size >= 100 {
		decimals = 0
	} else if size >= 10 {
		decimals = 1
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

// target bounds a row's result. A zero must or aim is none.
type target struct {
	must, aim float64
	// atMost is set where less is better.
	atMost bool
}

// row is one line of the table.
type row struct {
	work, ours, theirs string
	// processor is what processorTimes returns.
	processor string
	result    spread
	unit      string
	target
}

const (
	missed  = "**missed**"
	mustMet = "must met"
	aimMet  = "aim met"
)

func (r row) verdict() string {
	meets := func(bound float64) bool {
		return r.atMost && r.result.median <= bound || !r.atMost && r.result.median >= bound
	}
	switch {
	case r.must == 0:
		return ""
	case !meets(r.must):
		return missed
	case r.aim != 0 && meets(r.aim):
		return aimMet
	}
	return mustMet
}

// against says how many times as long a peer took.
func against(work string, ours, theirs costs, wanted target) row {
	return row{
		work: work, ours: ours.seconds.spread().in(" s"), theirs: theirs.seconds.spread().in(" s"),
		processor: processorTimes(ours, theirs), result: theirs.seconds.over(ours.seconds), unit: "×", target: wanted,
	}
}

// timeRow judges rdmarun's own time.
func timeRow(work string, spent costs, wanted target) row {
	return row{work: work, processor: processorTimes(spent), result: spent.seconds.spread(), unit: " s", target: wanted}
}

// processorTimes gives the control machine's part of each, since with real hosts only that grows with their number.
func processorTimes(spent ...costs) string {
	return strings.Join(lists.Map(spent, func(c costs) string { return rounded(c.processor.median()) + " s" }), ", ")
}

// growthAllowance is for noise, and for the caches that a small run fits in.
const growthAllowance = 1.25

// growth says how time and memory followed work that grew by a factor.
func growth(work string, factor float64, small, large costs) []row {
	wanted := target{must: factor * growthAllowance, atMost: true}
	line := func(what, unit string, from, to series) row {
		ours := rounded(from.median()) + " → " + rounded(to.median()) + unit
		return row{work: work + ": " + what, ours: ours, processor: processorTimes(small, large), result: to.over(from), unit: "×", target: wanted}
	}
	return []row{line("time", " s", small.seconds, large.seconds), line("memory", " MiB", small.mebibytes, large.mebibytes)}
}

func table(rows []row, judged bool) string {
	var text strings.Builder
	text.WriteString("| Work | rdmarun | Peer | Control machine's processor | Result | Must | Aim | |\n|---|---|---|---|---|---|---|---|\n")
	for _, r := range rows {
		bound := func(x float64) string {
			switch {
			case x == 0:
				return ""
			case r.atMost:
				return fmt.Sprintf("≤ %.4g%s", x, r.unit)
			}
			return fmt.Sprintf("%.4g%s", x, r.unit)
		}
		verdict := "not judged"
		if judged {
			verdict = r.verdict()
		}
		fmt.Fprintf(&text, "| %s |\n", strings.Join([]string{r.work, r.ours, r.theirs, r.processor, r.result.in(r.unit), bound(r.must), bound(r.aim), verdict}, " | "))
	}
	return text.String()
}
