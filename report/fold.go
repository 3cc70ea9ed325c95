package report

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// ResultGroup is what a task did on some hosts alike.
type ResultGroup struct {
	Hosts                 []string
	Status                record.TaskStatus
	Message, Output, Diff string
}

// statusOrder runs from routine to grave.
var statusOrder = []record.TaskStatus{record.TaskSkipped, record.TaskOK, record.TaskChanged, record.TaskIgnored,
	record.TaskInterrupted, record.TaskUnreachable, record.TaskFailed}

// TaskGravity ranks a status from routine to grave.
func TaskGravity(status record.TaskStatus) int { return slices.Index(statusOrder, status) }

// IsTrouble is true of a failure, even an ignored one, and of a task that could not finish.
func IsTrouble(status record.TaskStatus) bool {
	return TaskGravity(status) > TaskGravity(record.TaskChanged)
}

// FoldResults joins equal results, and puts the gravest last.
func FoldResults(results []record.TaskResult) []ResultGroup {
	equal := lists.GroupBy(results, func(r record.TaskResult) [4]string {
		return [4]string{string(r.Status), r.Message, r.Output, r.Diff}
	})
	groups := lists.Map(equal, func(alike []record.TaskResult) ResultGroup {
		hosts := lists.Map(alike, func(r record.TaskResult) string { return r.Host })
		return ResultGroup{hosts, alike[0].Status, alike[0].Message, alike[0].Output, alike[0].Diff}
	})
	slices.SortStableFunc(groups, func(a, b ResultGroup) int { return cmp.Compare(TaskGravity(a.Status), TaskGravity(b.Status)) })
	return groups
}

// Abridge keeps limit groups of each status for which applies is true. The
// rest become one, which says where to find them, so that no host goes unnamed.
func Abridge(groups []ResultGroup, limit int, applies func(record.TaskStatus) bool) []ResultGroup {
	var kept []ResultGroup
	for _, alike := range lists.GroupBy(groups, func(o ResultGroup) record.TaskStatus { return o.Status }) {
		if len(alike) <= limit+1 || !applies(alike[0].Status) {
			kept = append(kept, alike...)
			continue
		}
		rest := ResultGroup{Status: alike[0].Status, Message: "(" + Count(len(alike)-limit, "more result") + ": see " + JSONFile + ")"}
		rest.Hosts = lists.FlatMap(alike[limit:], func(o ResultGroup) []string { return o.Hosts })
		kept = append(append(kept, alike[:limit]...), rest)
	}
	return kept
}

// TroubledHosts returns the failed and unreachable hosts, joined by their error. Those that are away have a finding.
func TroubledHosts(rec *record.Record) []ResultGroup {
	var results []record.TaskResult
	away := rec.Away()
	for _, host := range rec.Hosts {
		if host.Status == record.HostFailed || host.Status == record.HostUnreachable && away[host.Name] == "" {
			results = append(results, record.TaskResult{Host: host.Name, Status: record.TaskStatus(host.Status), Message: host.Error})
		}
	}
	return FoldResults(results)
}

// Remark is one text about some hosts or ports.
type Remark struct {
	Names []string
	Text  string
}

// Line writes "node[01-04]: text".
func (r Remark) Line() string { return hostlist.Fold(r.Names) + ": " + r.Text }

// FoldRemarks joins remarks of equal text.
func FoldRemarks(remarks []Remark) []Remark {
	return lists.Map(lists.GroupBy(remarks, func(r Remark) string { return r.Text }), func(alike []Remark) Remark {
		return Remark{lists.FlatMap(alike, func(r Remark) []string { return r.Names }), alike[0].Text}
	})
}

// FoldUnfinished says why hosts were left with tasks to do.
func FoldUnfinished(rec *record.Record) []Remark {
	hosts := lists.Filter(rec.Hosts, func(h record.Host) bool { return HostState(h) == Unfinished })
	return FoldRemarks(lists.Map(hosts, func(h record.Host) Remark { return Remark{[]string{h.Name}, h.Error} }))
}

// FoldWarnings joins the hosts that gave the same warning.
func FoldWarnings(results []record.TaskResult) []Remark {
	var remarks []Remark
	for _, result := range results {
		for _, warning := range result.Warnings {
			remarks = append(remarks, Remark{[]string{result.Host}, warning})
		}
	}
	return FoldRemarks(remarks)
}

// FoldUntested joins what was left out for the same reason.
func FoldUntested(untested []record.Untested) []Remark {
	return FoldRemarks(lists.Map(untested, func(u record.Untested) Remark {
		return Remark{[]string{u.Name()}, u.Reason}
	}))
}

// quotedTest matches the round and the ports of a test that a reason quotes.
var quotedTest = regexp.MustCompile(`round \d+, \S+ to \S+: `)

// FoldUntestedBriefly also joins the reasons that differ only in the test that they quote, and keeps one for an example.
func FoldUntestedBriefly(untested []record.Untested) []Remark {
	alike := lists.GroupBy(untested, func(u record.Untested) string {
		if u.NoPartner {
			return quotedTest.Split(u.Reason, 2)[0] // The rest is the partner's fault.
		}
		return quotedTest.ReplaceAllString(u.Reason, "")
	})
	return lists.Map(alike, func(group []record.Untested) Remark {
		remark := Remark{lists.Map(group, record.Untested.Name), group[0].Reason}
		if slices.ContainsFunc(group, func(u record.Untested) bool { return u.Reason != remark.Text }) {
			remark.Text += " (and likewise with other partners)"
		}
		return remark
	})
}

// FoldNodeActions is a shorter FoldSlurm, with a reason only for what was not done.
func FoldNodeActions(actions []record.NodeAction) []Remark {
	return FoldRemarks(lists.Map(actions, func(a record.NodeAction) Remark {
		if a.Done {
			return Remark{[]string{a.Host}, SlurmGroup{NodeAction: a}.Outcome() + " in Slurm"}
		}
		return Remark{[]string{a.Host}, "no " + a.Action + " in Slurm: " + a.Reason}
	}))
}

// ChangedFromTo is the usual format of FoldChanges.
const ChangedFromTo = "%s changed from %s to %s"

// FoldChanges joins the hosts and ports that changed alike. format words what changed, from what and to what.
func FoldChanges(changes []record.Change, format string) []Remark {
	return FoldRemarks(lists.Map(changes, func(c record.Change) Remark {
		text := fmt.Sprintf(format, c.What, c.Before, c.After)
		if c.Before == "" {
			text = c.What + " added"
		} else if c.After == "" {
			text = c.What + " missing"
		}
		return Remark{[]string{cmp.Or(c.Port, c.Host)}, text}
	}))
}

// FoldFindings joins findings that say the same of different culprits. Evidence
// that is not common to them all is marked with its culprit.
func FoldFindings(findings []record.Finding) []record.Finding {
	groups := lists.GroupBy(lists.Map(findings, WithoutSubject), func(f record.Finding) [6]string {
		key := [6]string{string(f.Severity), string(f.Code), f.Summary, f.Fix, fmt.Sprint(f.Acknowledged)}
		if FoundByTraffic(f) { // Joined, they would lose which links are undecided, or of one switch.
			key[5] = fmt.Sprint(f.SwitchPorts, f.Directions, f.Switches)
		}
		return key
	})
	return lists.Map(groups, func(alike []record.Finding) record.Finding {
		joined := alike[0]
		if len(alike) == 1 {
			joined.Evidence = lists.Distinct(joined.Evidence)
			return joined
		}
		joined.Ports, joined.Hosts, joined.SwitchPorts, joined.Cables = nil, nil, nil, nil
		var evidence []Remark
		for _, finding := range alike {
			joined.Ports = append(joined.Ports, finding.Ports...)
			joined.Hosts = append(joined.Hosts, finding.Hosts...)
			joined.SwitchPorts = append(joined.SwitchPorts, finding.SwitchPorts...)
			joined.Cables = append(joined.Cables, finding.Cables...)
			names := finding.Named()
			for _, line := range finding.Evidence {
				evidence = append(evidence, Remark{names, line})
			}
		}
		all := hostlist.Fold(joined.Named())
		joined.Evidence = lists.Map(FoldRemarks(evidence), func(r Remark) string {
			if names := hostlist.Fold(r.Names); names != all && !strings.Contains(r.Text, names) {
				return names + ": " + r.Text
			}
			return r.Text
		})
		return joined
	})
}

// WithoutSubject drops a lone culprit's name from the summary, which is always shown under that name.
func WithoutSubject(f record.Finding) record.Finding {
	if f.Problem != "" && len(f.Ports) <= 1 && len(f.Named()) == 1 {
		f.Summary = f.Problem
	}
	return f
}

// CulpritText falls back on the links of a finding that names no host.
func CulpritText(f record.Finding) string {
	return cmp.Or(hostlist.Fold(f.Named()), LinkCulprit(f), "no culprit named")
}

// IsGrave is true of a failure or a warning.
func IsGrave(f record.Finding) bool { return f.Severity != record.SeverityInfo }
