package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// SheetWord is the verdict of an acceptance.
func SheetWord(a *record.Acceptance) string {
	return map[record.Verdict]string{
		record.VerdictPass: "ACCEPTED", record.VerdictWarn: "ACCEPTED WITH WAIVERS", record.VerdictIncomplete: "NOT YET ACCEPTED", record.VerdictFail: "NOT ACCEPTED",
	}[a.Status]
}

// SheetTally writes "6 criteria met, 1 not met, 2 not tested; 3 repairs to do".
func SheetTally(a *record.Acceptance) string {
	words := lists.Map(a.Criteria, CriterionWord)
	text := "of " + Thousands(len(words)) + " criteria, " + Tally(words, met, notMet, waived, partly, notTested)
	if len(a.Repairs) > 0 {
		text += "; " + Count(len(a.Repairs), "repair") + " to do"
	}
	return text
}

const met, notMet, waived, partly, notTested = "met", "not met", "waived", "tested in part", "not tested"

// CriterionWord says "met" only of what was tested in full.
func CriterionWord(c record.Criterion) string {
	if c.Result == record.ResultUntested && len(c.With(record.ResultUntested)) < len(c.Checks) {
		return partly
	}
	return cmp.Or(map[record.Result]string{record.ResultPass: met, record.ResultFail: notMet, record.ResultWarn: waived}[c.Result], notTested)
}

// CriterionRow is a criterion in words.
type CriterionRow struct {
	record.Criterion
	// Word is its result, Figures what was measured, and Proofs says which runs proved how much.
	Word, Figures, Coverage, Proofs string
	// Remarks name what failed, and say why something is untested.
	Remarks []string
}

// CriterionRows words a sheet's criteria.
func CriterionRows(a *record.Acceptance) []CriterionRow {
	return lists.Map(a.Criteria, func(c record.Criterion) CriterionRow {
		passed := c.With(record.ResultPass)
		row := CriterionRow{Criterion: c, Word: CriterionWord(c), Figures: span(c.Checks, func(check record.Check) float64 { return check.Figure }, Figure)}
		if row.Figures != "" {
			row.Figures += " " + c.Unit
		}
		limit := func(check record.Check) float64 { return check.Limit }
		switch limits := span(c.Checks, limit, Figure); {
		case c.Name == "burn_in":
			row.Limit += " " + cmp.Or(span(c.Checks, limit, Duration), "its whole time")
		case strings.HasSuffix(c.Limit, "at least") && limits == "":
			row.Limit += " the threshold of its links and slots"
		case limits != "":
			row.Limit += " " + limits + " " + c.Unit
		}
		if len(c.Checks) > 0 {
			row.Coverage = Thousands(len(passed)) + " of " + Count(len(c.Checks), c.Noun)
		}
		byRun := lists.GroupBy(slices.SortedFunc(slices.Values(passed), func(a, b record.Check) int { return a.Run - b.Run }), func(check record.Check) int { return check.Run })
		row.Proofs = strings.Join(lists.Map(byRun, func(checks []record.Check) string {
			if len(byRun) == 1 {
				return fmt.Sprint("run ", checks[0].Run+1)
			}
			return fmt.Sprintf("run %d: %s", checks[0].Run+1, Thousands(len(checks)))
		}), ", ")
		others := lists.Filter(c.Checks, func(check record.Check) bool { return check.Result != record.ResultPass })
		for _, alike := range lists.GroupBy(others, func(check record.Check) string { return string(check.Result) + check.Reason }) {
			why := cmp.Or(alike[0].Reason, CriterionWord(record.Criterion{Result: alike[0].Result}))
			row.Remarks = append(row.Remarks, someOf(alike, c.Noun)+": "+why)
		}
		if row.Remarks = AndMore(row.Remarks, 3, "in report.json"); c.Note != "" {
			row.Remarks = append(row.Remarks, c.Note)
		}
		return row
	})
}

// someOf names the checks if that is short.
func someOf(checks []record.Check, noun string) string {
	const longest = 100
	names := lists.Map(checks, func(check record.Check) string { return check.Name })
	text := strings.Join(names, ", ")
	if len(checks[0].Ends) == 0 {
		text = record.FoldPorts(names)
	}
	if len(text) > longest {
		return Count(len(checks), noun)
	}
	return text
}

// span writes "190 to 196", or "" if no check has the number.
func span(checks []record.Check, number func(record.Check) float64, write func(float64) string) string {
	numbers := lists.Filter(lists.Map(checks, number), func(n float64) bool { return n > 0 })
	if len(numbers) == 0 {
		return ""
	}
	return strings.Join(lists.Distinct([]string{write(slices.Min(numbers)), write(slices.Max(numbers))}), " to ")
}

// RackRepairs are the repairs in one rack. That is "" where the plan gives none.
type RackRepairs struct {
	Rack    string
	Repairs []record.Finding
}

// RepairsByRack splits a finding whose culprits are in several racks.
func RepairsByRack(a *record.Acceptance) []RackRepairs {
	rackOf := func(name string) string { return a.Racks[record.HostOf(name)] }
	var all []RackRepairs
	for _, f := range a.Repairs {
		// A link, or two swapped cables, is one piece of work.
		if !f.NamesHosts() || len(f.Named()) == 2 && len(f.Cables) == 2 {
			all = append(all, RackRepairs{cmp.Or(append(lists.Map(f.Culprits(), rackOf), "")...), []record.Finding{f}})
			continue
		}
		byRack := lists.GroupBy(f.Named(), rackOf)
		for i, part := range f.Split(byRack) {
			all = append(all, RackRepairs{rackOf(byRack[i][0]), []record.Finding{part}})
		}
	}
	slices.SortStableFunc(all, func(a, b RackRepairs) int { return hostlist.Compare(a.Rack, b.Rack) })
	return lists.Map(lists.GroupBy(all, func(r RackRepairs) string { return r.Rack }), func(same []RackRepairs) RackRepairs {
		return RackRepairs{same[0].Rack, lists.FlatMap(same, func(r RackRepairs) []record.Finding { return r.Repairs })}
	})
}
