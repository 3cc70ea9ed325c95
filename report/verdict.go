package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// CheckModeNote goes with the verdict of a run in check mode.
const CheckModeNote = "Check mode: changes were predicted, not made."

// VerdictWord writes "PASS", or "UNFINISHED" for a run with no verdict.
func VerdictWord(run record.Run) string {
	return strings.ToUpper(cmp.Or(string(run.Status), Unfinished))
}

// VerdictLine writes "FAIL: 2 faults found".
func VerdictLine(rec *record.Record) string { return VerdictWord(rec.Run) + ": " + Headline(rec) }

// Headline says why the verdict is what it is. It claims no more than was measured.
func Headline(rec *record.Record) string {
	var parts []string
	add := func(applies bool, part string) {
		if applies {
			parts = append(parts, part)
		}
	}
	failures := lists.Filter(rec.Findings, func(f record.Finding) bool { return f.Severity == record.SeverityFail })
	failed, unreachable := HostsWith(rec, record.HostFailed), rec.Unreachable()
	add(rec.Run.Status == record.VerdictInterrupted, "the run was stopped, so its results are partial")
	add(rec.Run.TimedOut, "the time limit stopped the run, so its results are partial")
	add(rec.Run.Status == "", "the run has no verdict")
	add(rec.Run.Error != "", "an error stopped the run")
	add(rec.Counts.Fail > 0, Count(rec.Counts.Fail, "fault")+" found"+cmp.Or(soleFault(failures), causes(failures)))
	strict := rec.StrictWarnings()
	warnings := Count(rec.Counts.Warn, "warning") + causes(lists.Filter(rec.Findings, func(f record.Finding) bool { return f.Severity == record.SeverityWarn && f.Code != finding.Unreachable }))
	leads := rec.Counts.Fail == 0 && strict > 0
	add(leads, "warnings count against this run; "+warnings)
	add(rec.Counts.Fail+strict == 0 && rec.Run.Accepts && rec.Faulty(), "what an earlier run found is still open")
	add(len(failed) > 0, "a task failed on "+Count(len(failed), "host")+inShort(failed))
	add(len(unreachable) > 0, Count(len(unreachable), "host")+" unreachable"+inShort(unreachable))
	// One task may have measured the ports that another had to leave out.
	allMeasured := len(rec.Untested) > 0 && rec.Counts.Measured == rec.Counts.FabricPorts() &&
		!slices.ContainsFunc(rec.Untested, func(entry record.Untested) bool { return entry.Port == "" })
	// A recheck's tally tells of a link that it could not measure.
	short := rec.Run.CoverageShort && (len(rec.Untested) > 0 || !missedLink(rec.Recheck))
	if left := lists.Filter(rec.Untested, func(entry record.Untested) bool { return entry.PassedOver }); len(left) > 0 {
		add(true, Count(len(left), "host")+" left to upgrade"+inShort(lists.Map(left, record.Untested.Name)))
		short = len(left) < len(rec.Untested)
	}
	if left := lists.Filter(rec.Untested, func(entry record.Untested) bool { return entry.Collective }); short && len(left) > 0 {
		add(true, "collectives not tested on "+Count(len(left), "host")+inShort(lists.Map(left, record.Untested.Name)))
		short = len(left) < len(rec.Untested)
	}
	add(short && !allMeasured, untestedTally(lists.Filter(rec.Untested, func(u record.Untested) bool { return !u.Collective && !u.PassedOver })))
	add(short && allMeasured, "some of the tests could not be run")
	add(rec.PlanUnchecked() && rec.Run.Status == record.VerdictIncomplete, "the plan was checked only in part")
	add(len(parts) == 0 && rec.Run.Accepts && rec.Acceptance.Lacks(), "not every criterion was tested in full")
	if len(parts) == 0 && !rec.Recheck.Failing() && !missedLink(rec.Recheck) {
		// Under WARN, "no fault found" would contradict the verdict.
		leads = rec.Counts.Warn > 0
		add(leads, warnings)
		parts = append(parts, goodNews(rec, leads)...)
	}
	away := slices.Collect(maps.Keys(rec.Away()))
	add(len(away) > 0, Count(len(away), "host")+" away"+inShort(away))
	add(rec.Counts.Measured > 0 && TellsOfLinks(rec.Counts), LinkCoverage(rec.Counts))
	// Several reasons, or one beside a fault, are left to the summary.
	if unproved := FoldUnproved(rec); len(unproved) == 1 && rec.Counts.Measured > 0 && rec.Counts.Fail == 0 && rec.Recheck == nil {
		parts = append(parts, unproved[0].Line())
	}
	add(PlanTally(rec.Topology) != "" && rec.Recheck == nil, PlanTally(rec.Topology))
	add(recheckTally(rec.Recheck) != "", recheckTally(rec.Recheck))
	add(rec.Counts.Warn > 0 && !leads, Count(rec.Counts.Warn, "warning"))
	return strings.Join(parts, "; ")
}

func goodNews(rec *record.Record, warned bool) []string {
	if rec.Watch != nil && rec.Counts.Measured == 0 {
		return []string{watchNews(rec)}
	}
	ofPorts, ofCollectives := "no fault found on the ", "no fault found in the collectives of "
	if warned {
		ofPorts, ofCollectives = "", "collectives ran on "
	}
	parts := []string{ofPorts + Count(rec.Counts.Measured, "port") + " measured"}
	if hosts := len(rec.CollectiveHosts()); hosts > 0 && rec.Counts.Measured == 0 {
		parts = []string{ofCollectives + Count(hosts, "host")}
	} else if rec.Counts.Measured == 0 {
		parts = []string{"no task ran", "the fabric was not measured"}
		if passed := HostsWith(rec, record.HostOK); len(passed) > 0 && len(rec.Tasks) > 0 {
			parts[0] = "the tasks passed on " + Count(len(passed), "host")
		}
	} else if left := rec.Counts.FabricPorts() - rec.Counts.Measured; left > 0 {
		parts = append(parts, Count(left, "port")+" not measured")
	}
	// The ports of a host that was left out, as for a job, are in no count.
	if unread := HostsOfUnknownPorts(rec); unread > 0 && rec.Counts.Measured > 0 && len(rec.Untested) > 0 {
		parts = append(parts, Count(unread, "host")+" not measured")
	}
	if tests := NotPassed(rec.Tests); len(tests) > 0 {
		parts = append(parts, Count(len(tests), "test")+" did not pass")
	}
	if tolerated := toleratedFailures(rec); tolerated > 0 {
		parts = append(parts, Count(tolerated, "task failure")+" ignored or rescued")
	}
	return parts
}

func toleratedFailures(rec *record.Record) int {
	total := 0
	for _, task := range rec.Tasks {
		total += lists.Count(task.Results, func(r record.TaskResult) bool { return IsTrouble(r.Status) })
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
func soleFault(failures []record.Finding) string {
	const longest = 160
	if len(failures) != 1 || len(failures[0].Ports) != 1 || failures[0].Problem == "" {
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

// causes writes ": port down on node3/mlx5_0/1, low MTU", with as many causes and culprits as fit a headline.
func causes(findings []record.Finding) string {
	const most, longest = 3, 60
	named := lists.Map(lists.GroupBy(findings, func(f record.Finding) finding.Code { return f.Code }), func(alike []record.Finding) string {
		culprits := lists.Distinct(lists.FlatMap(alike, record.Finding.Named))
		links := lists.Distinct(lists.Filter(lists.Map(alike, LinkCulprit), func(text string) bool { return text != "" }))
		switch title, ports, ends := alike[0].Code.Title(), record.FoldPorts(culprits), strings.Join(links, "; "); {
		case len(ports) > longest:
			return title + " on " + Count(len(lists.Distinct(lists.Map(culprits, record.HostOf))), "host")
		case ports != "":
			return title + " on " + ports
		case ends != "" && len(ends) <= 2*longest:
			return title + " (" + ends + ")"
		default:
			return title
		}
	})
	if len(named) == 0 {
		return ""
	}
	return ": " + strings.Join(AndMore(named, most, ""), ", ")
}

// untestedTally writes "2 ports and 1 host not tested (node7)".
func untestedTally(untested []record.Untested) string {
	names := lists.Distinct(lists.Map(untested, record.Untested.Name))
	var counts []string
	if ports := lists.Count(names, record.IsPort); ports > 0 {
		counts = append(counts, Count(ports, "port"))
	}
	if hosts := len(names) - lists.Count(names, record.IsPort); hosts > 0 {
		counts = append(counts, Count(hosts, "host"))
	}
	return cmp.Or(strings.Join(counts, " and "), "some ports") + " not tested" + inShort(names)
}

// HostsWith returns the names of the hosts of one status.
func HostsWith(rec *record.Record, status record.HostStatus) []string {
	return lists.Map(lists.Filter(rec.Hosts, func(h record.Host) bool { return h.Status == status }), func(h record.Host) string { return h.Name })
}

// Unfinished is the state of a host or a run that was stopped halfway.
const Unfinished = "unfinished"

// HostState tells a host that the run left with tasks to do, perhaps half changed,
// from one that had none.
func HostState(h record.Host) string {
	if h.Status == record.HostSkipped && h.Error != "" {
		return Unfinished
	}
	return string(h.Status)
}

// Tally counts equal states, in the order given: "14 ok, 1 failed".
func Tally(states []string, order ...string) string {
	var parts []string
	for _, wanted := range order {
		if n := lists.Count(states, func(state string) bool { return state == wanted }); n > 0 {
			parts = append(parts, Thousands(n)+" "+wanted)
		}
	}
	return strings.Join(parts, ", ")
}

// HostTally writes "14 ok, 1 failed, 1 unreachable; 12 changed".
func HostTally(rec *record.Record) string {
	tally := Tally(lists.Map(rec.Hosts, HostState), string(record.HostOK), string(record.HostFailed), string(record.HostUnreachable), Unfinished, string(record.HostSkipped))
	if tally == "" {
		return "none"
	}
	changed, verb := lists.Count(rec.Hosts, func(h record.Host) bool { return h.Changed > 0 }), "changed"
	if rec.Run.CheckMode {
		verb = "would change"
	}
	return fmt.Sprintf("%s; %s %s", tally, Thousands(changed), verb)
}

// Coverage writes "30 of 32 ports measured", or "" for a run that met no RDMA port.
func Coverage(rec *record.Record) string {
	if rec.Watch != nil && rec.Counts.Measured == 0 {
		return watched(rec.Watch)
	}
	if rec.Counts.Ports == 0 && rec.Counts.Measured == 0 && len(rec.Untested) == 0 {
		return ""
	}
	if hosts := len(rec.CollectiveHosts()); hosts > 0 && rec.Counts.Measured == 0 {
		return "collectives on " + Thousands(hosts) + " of " + Count(len(rec.Hosts), "host") + "; no port was measured by itself"
	}
	text := Thousands(rec.Counts.Measured) + " of " + Count(max(rec.Counts.FabricPorts(), rec.Counts.Measured), "port") + " measured"
	if unknown := HostsOfUnknownPorts(rec); unknown > 0 {
		text += ", not counting " + Count(unknown, "host") + " with no known port"
	}
	return text
}

// HostsOfUnknownPorts counts the hosts that were not skipped and yet have no port on record.
func HostsOfUnknownPorts(rec *record.Record) int {
	return lists.Count(rec.Hosts, func(h record.Host) bool { return len(h.Ports) == 0 && h.Status != record.HostSkipped })
}

// RunSeconds is never negative, even if the clock was set back.
func RunSeconds(run record.Run) float64 { return max(run.Finished.Sub(run.Started).Seconds(), 0) }

// Verdicts are all that a saved run can have.
var Verdicts = []record.Verdict{record.VerdictPass, record.VerdictWarn, record.VerdictIncomplete, record.VerdictFail, record.VerdictInterrupted}
