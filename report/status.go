package report

import (
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// StatusHeadline says what is open in a folder. It claims no more than was measured.
func StatusHeadline(s *record.Status) string {
	parts := []string{"no open fault"}
	add := func(n int, part string) {
		if n > 0 {
			parts = append(parts, part)
		}
	}
	switch {
	case len(s.Faults) > 0:
		parts[0] = OpenFaults(s.Faults)
	case s.Measured == nil:
		parts[0] = "no run has measured the fabric"
	case s.InDoubt():
		parts[0] = "no fault is known"
	case s.Surveyed == nil:
		parts[0] = "no open fault, though no run has set out to measure all hosts"
	}
	add(len(s.Unreadable), Count(len(s.Unreadable), "report")+" unreadable")
	hosts := func(away bool) []string {
		entries := lists.Filter(s.Untested, func(u record.OpenUntested) bool { return u.Away() == away })
		return lists.Distinct(lists.Map(entries, func(u record.OpenUntested) string { return u.Host }))
	}
	untested, away := hosts(false), hosts(true)
	add(len(away), Count(len(away), "host")+" away"+inShort(away))
	add(len(untested), Count(len(untested), "host")+" not measured in full"+inShort(untested))
	add(len(s.Acknowledged), Count(len(s.Acknowledged), "acknowledged finding"))
	add(len(s.Warnings), Count(len(s.Warnings), "warning"))
	return strings.Join(parts, "; ")
}

// OpenFaults writes "2 open faults: port down on node[03-04]/mlx5_0/1".
func OpenFaults(faults []record.OpenFinding) string {
	return Count(len(faults), "open fault") + causes(Findings(faults))
}

// Findings returns open findings as plain ones.
func Findings(open []record.OpenFinding) []record.Finding {
	return lists.Map(open, func(f record.OpenFinding) record.Finding { return f.Finding })
}

// OtherFaults returns the folder's open faults that a run did not find itself. s may be nil.
func OtherFaults(s *record.Status, rec *record.Record) []record.OpenFinding {
	if s == nil {
		return nil
	}
	results := record.ByName(rec.Results)
	return lists.Filter(s.Faults, func(f record.OpenFinding) bool {
		failsToo := len(f.Ports) > 0 && !slices.ContainsFunc(f.Ports, func(port string) bool { return results[port].Result != record.ResultFail })
		return f.Seen.ID != rec.Run.ID && !failsToo
	})
}

// FoldOpen joins the open findings that say the same, and that the same runs found and saw last.
func FoldOpen(open []record.OpenFinding) []record.OpenFinding {
	byRuns := lists.GroupBy(open, func(f record.OpenFinding) [3]string { return [3]string{f.Since.ID, f.Run, f.Seen.ID} })
	folded := lists.FlatMap(byRuns, func(alike []record.OpenFinding) []record.OpenFinding {
		return lists.Map(FoldFindings(Findings(alike)), func(f record.Finding) record.OpenFinding {
			return record.OpenFinding{Finding: f, Run: alike[0].Run, Seen: alike[0].Seen}
		})
	})
	slices.SortStableFunc(folded, func(a, b record.OpenFinding) int { return a.Severity.Rank() - b.Severity.Rank() })
	return folded
}

// FoldAwaited joins what awaits a test for the same reason.
func FoldAwaited(s *record.Status) []Remark {
	return FoldUntestedBriefly(lists.Map(s.Untested, func(u record.OpenUntested) record.Untested { return u.Untested }))
}

// StatusText is what rdmarun status prints.
func StatusText(s *record.Status) string {
	var text strings.Builder
	line := func(indent, words string) { text.WriteString(indent + OneLine(words) + "\n") }
	for _, f := range FoldOpen(s.Open()) {
		line("", string(f.Severity)+" "+string(f.Code)+": "+CulpritText(f.Finding))
		line("  ", f.Summary)
		if places := SwitchPorts(f.Finding); places != "" && f.NamesHosts() {
			line("  switch: ", places)
		}
		if BlamesSwitch(f.Finding) {
			line("  links: ", LinkList(f.Finding))
		}
		if len(f.Suspects) > 0 {
			line("  suspects: ", record.FoldPorts(f.Suspects))
		}
		if f.Since.ID == f.Seen.ID {
			line("  found: ", f.Since.ID)
		} else {
			line("  found: ", f.Since.ID+", and last in "+f.Seen.ID)
		}
		if a := f.Acknowledged; a != nil {
			line("  acknowledged: ", "until "+a.Until+": "+a.Reason)
		} else if f.Fix != "" {
			line("  fix: ", f.Fix)
		}
	}
	for _, remark := range FoldAwaited(s) {
		line("untested: ", remark.Line())
	}
	for _, id := range s.Unreadable {
		line("unreadable: ", id)
	}
	if text.Len() > 0 {
		text.WriteString("\n")
	}
	line(VerdictWord(record.Run{Status: s.Verdict()})+": ", StatusHeadline(s))
	if s.Surveyed != nil {
		line("Last measured in full: ", s.Surveyed.ID)
	} else if s.Measured != nil {
		line("Last measured, in part: ", s.Measured.ID)
	}
	if len(s.Faults) > 0 {
		line("", "After a repair, rdmarun recheck tests these as they were found.")
	}
	return text.String()
}
