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

const checkModeNote = "Check mode: changes were predicted, not made."

func verdictWord(run record.Run) string {
	return strings.ToUpper(cmp.Or(string(run.Status), unfinished))
}

func verdictLine(rec *record.Record) string { return verdictWord(rec.Run) + ": " + headline(rec) }

// headline says why the verdict is what it is. It claims no more than was measured.
func headline(rec *record.Record) string {
	var parts []string
	add := func(applies bool, part string) {
		if applies {
			parts = append(parts, part)
		}
	}
	failed, unreachable := hostsWith(rec, record.HostFailed), hostsWith(rec, record.HostUnreachable)
	add(rec.Run.Status == record.VerdictInterrupted, "the run was stopped, so its results are partial")
	add(rec.Run.TimedOut, "the time limit stopped the run, so its results are partial")
	add(rec.Run.Status == "", "the run has no verdict")
	add(rec.Run.Error != "", "an error stopped the run")
	add(rec.Counts.Fail > 0, count(rec.Counts.Fail, "fault")+" found"+cmp.Or(soleFault(rec), inShort(faultyParts(rec))))
	add(len(failed) > 0, "a task failed on "+count(len(failed), "host")+inShort(failed))
	add(len(unreachable) > 0, count(len(unreachable), "host")+" unreachable"+inShort(unreachable))
	// One task may have measured the ports that another had to leave out.
	allMeasured := rec.Counts.Measured == rec.Counts.Ports && len(rec.Untested) > 0 &&
		!slices.ContainsFunc(rec.Untested, func(entry record.Untested) bool { return entry.Port == "" })
	add(rec.Run.CoverageShort && !allMeasured, "too few ports were measured")
	add(rec.Run.CoverageShort && allMeasured, "some of the tests could not be run")
	if len(parts) == 0 && !rec.Recheck.Failing() {
		parts = goodNews(rec)
	}
	add(recheckTally(rec.Recheck) != "", recheckTally(rec.Recheck))
	add(rec.Counts.Warn > 0, count(rec.Counts.Warn, "warning"))
	return strings.Join(parts, "; ")
}

func goodNews(rec *record.Record) []string {
	parts := []string{"no fault found on the " + count(rec.Counts.Measured, "port") + " measured"}
	if rec.Counts.Measured == 0 {
		parts = []string{"no task ran", "the fabric was not measured"}
		if passed := hostsWith(rec, record.HostOK); len(passed) > 0 && len(rec.Tasks) > 0 {
			parts[0] = "the tasks passed on " + count(len(passed), "host")
		}
	} else if left := rec.Counts.Ports - rec.Counts.Measured; left > 0 {
		parts = append(parts, count(left, "port")+" not measured")
	}
	// The ports of a host that was left out, as for a job, are in no count.
	if unread := hostsOfUnknownPorts(rec); unread > 0 && rec.Counts.Measured > 0 && len(rec.Untested) > 0 {
		parts = append(parts, count(unread, "host")+" not measured")
	}
	if tests := notPassed(rec.Tests); len(tests) > 0 {
		parts = append(parts, count(len(tests), "test")+" did not pass")
	}
	if tolerated := toleratedFailures(rec); tolerated > 0 {
		parts = append(parts, count(tolerated, "task failure")+" ignored or rescued")
	}
	return parts
}

func toleratedFailures(rec *record.Record) int {
	total := 0
	for _, task := range rec.Tasks {
		for _, result := range task.Results {
			if isTrouble(result.Status) {
				total++
			}
		}
	}
	return total
}

// inShort returns names in brackets, if they fit a headline.
func inShort(names []string) string {
	const longest = 60
	if folded := hostlist.Fold(names); folded != "" && len(folded) <= longest {
		return " (" + folded + ")"
	}
	return ""
}

// soleFault returns the only failure's cause and the first step of its fix, if
// they name its port and fit a headline.
func soleFault(rec *record.Record) string {
	const longest = 160
	failures := lists.Filter(rec.Findings, func(f record.Finding) bool { return f.Severity == record.SeverityFail })
	if len(failures) != 1 || len(failures[0].Ports) != 1 || !strings.HasPrefix(failures[0].Summary, failures[0].Ports[0]) {
		return ""
	}
	text := ": " + failures[0].Summary
	if len(text) > longest {
		return ""
	}
	step, _, _ := strings.Cut(failures[0].Fix, ". ")
	step, _, _ = strings.Cut(step, ", and ")
	if verb, rest, found := strings.Cut(strings.TrimSuffix(step, "."), " "); found && len(text)+len(step) <= longest {
		text += "; " + strings.ToLower(verb) + " " + rest
	}
	return text
}

// faultyParts returns the culprits of the failures, or nil if one of those has none.
func faultyParts(rec *record.Record) []string {
	named := lists.Map(lists.Filter(rec.Findings, func(f record.Finding) bool { return f.Severity == record.SeverityFail }), culprits)
	if slices.ContainsFunc(named, func(names []string) bool { return len(names) == 0 }) {
		return nil
	}
	return slices.Concat(named...)
}

func hostsWith(rec *record.Record, status record.HostStatus) []string {
	return lists.Map(lists.Filter(rec.Hosts, func(h record.Host) bool { return h.Status == status }), func(h record.Host) string { return h.Name })
}

const unfinished = "unfinished"

// hostState tells a host that the run left with tasks to do, perhaps half changed,
// from one that had none.
func hostState(h record.Host) string {
	if h.Status == record.HostSkipped && h.Error != "" {
		return unfinished
	}
	return string(h.Status)
}

// hostTally writes "14 ok, 1 failed, 1 unreachable; 12 changed".
func hostTally(rec *record.Record) string {
	var parts []string
	for _, state := range []string{string(record.HostOK), string(record.HostFailed), string(record.HostUnreachable), unfinished, string(record.HostSkipped)} {
		if n := len(lists.Filter(rec.Hosts, func(h record.Host) bool { return hostState(h) == state })); n > 0 {
			parts = append(parts, thousands(n)+" "+state)
		}
	}
	if len(parts) == 0 {
		return "none"
	}
	changed, verb := len(lists.Filter(rec.Hosts, func(h record.Host) bool { return h.Changed > 0 })), "changed"
	if rec.Run.CheckMode {
		verb = "would change"
	}
	return fmt.Sprintf("%s; %s %s", strings.Join(parts, ", "), thousands(changed), verb)
}

// coverage writes "30 of 32 ports measured", or "" for a run that met no RDMA port.
func coverage(rec *record.Record) string {
	if rec.Counts.Ports == 0 && rec.Counts.Measured == 0 && len(rec.Untested) == 0 {
		return ""
	}
	text := thousands(rec.Counts.Measured) + " of " + count(max(rec.Counts.Ports, rec.Counts.Measured), "port") + " measured"
	if unknown := hostsOfUnknownPorts(rec); unknown > 0 {
		text += ", not counting " + count(unknown, "host") + " with no known port"
	}
	return text
}

func hostsOfUnknownPorts(rec *record.Record) int {
	return len(lists.Filter(rec.Hosts, func(h record.Host) bool { return len(h.Ports) == 0 && h.Status != record.HostSkipped }))
}

func runSeconds(run record.Run) float64 { return max(run.Finished.Sub(run.Started).Seconds(), 0) }
