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

// outcome is what a task did on some hosts alike.
type outcome struct {
	Hosts                 []string
	Status                record.TaskStatus
	Message, Output, Diff string
}

// statusOrder runs from routine to grave.
func statusOrder() []record.TaskStatus {
	return []record.TaskStatus{record.TaskSkipped, record.TaskOK, record.TaskChanged, record.TaskIgnored,
		record.TaskInterrupted, record.TaskUnreachable, record.TaskFailed}
}

func gravity(status record.TaskStatus) int { return slices.Index(statusOrder(), status) }

func isTrouble(status record.TaskStatus) bool { return gravity(status) > gravity(record.TaskChanged) }

// foldResults joins equal results, and puts the gravest last.
func foldResults(results []record.TaskResult) []outcome {
	groups := lists.GroupBy(results, func(r record.TaskResult) [4]string {
		return [4]string{string(r.Status), r.Message, r.Output, r.Diff}
	})
	outcomes := lists.Map(groups, func(alike []record.TaskResult) outcome {
		hosts := lists.Map(alike, func(r record.TaskResult) string { return r.Host })
		return outcome{hosts, alike[0].Status, alike[0].Message, alike[0].Output, alike[0].Diff}
	})
	slices.SortStableFunc(outcomes, func(a, b outcome) int { return cmp.Compare(gravity(a.Status), gravity(b.Status)) })
	return outcomes
}

// abridge keeps limit outcomes of each status for which applies is true. The
// rest become one, which says where to find them, so that no host goes unnamed.
func abridge(outcomes []outcome, limit int, applies func(record.TaskStatus) bool) []outcome {
	var kept []outcome
	for _, alike := range lists.GroupBy(outcomes, func(o outcome) record.TaskStatus { return o.Status }) {
		if len(alike) <= limit+1 || !applies(alike[0].Status) {
			kept = append(kept, alike...)
			continue
		}
		rest := outcome{Status: alike[0].Status, Message: "(" + count(len(alike)-limit, "more result") + ": see " + jsonName + ")"}
		for _, o := range alike[limit:] {
			rest.Hosts = append(rest.Hosts, o.Hosts...)
		}
		kept = append(append(kept, alike[:limit]...), rest)
	}
	return kept
}

// troubledHosts returns the failed and unreachable hosts, joined by their error.
func troubledHosts(rec *record.Record) []outcome {
	var results []record.TaskResult
	for _, host := range rec.Hosts {
		if host.Status == record.HostFailed || host.Status == record.HostUnreachable {
			results = append(results, record.TaskResult{Host: host.Name, Status: record.TaskStatus(host.Status), Message: host.Error})
		}
	}
	return foldResults(results)
}

// remark is one text about some hosts or ports.
type remark struct {
	Names []string
	Text  string
}

func (r remark) line() string { return hostlist.Fold(r.Names) + ": " + r.Text }

func foldRemarks(remarks []remark) []remark {
	return lists.Map(lists.GroupBy(remarks, func(r remark) string { return r.Text }), func(alike []remark) remark {
		return remark{slices.Concat(lists.Map(alike, func(r remark) []string { return r.Names })...), alike[0].Text}
	})
}

func foldUnfinished(rec *record.Record) []remark {
	hosts := lists.Filter(rec.Hosts, func(h record.Host) bool { return hostState(h) == unfinished })
	return foldRemarks(lists.Map(hosts, func(h record.Host) remark { return remark{[]string{h.Name}, h.Error} }))
}

func foldWarnings(results []record.TaskResult) []remark {
	var remarks []remark
	for _, result := range results {
		for _, warning := range result.Warnings {
			remarks = append(remarks, remark{[]string{result.Host}, warning})
		}
	}
	return foldRemarks(remarks)
}

func foldUntested(untested []record.Untested) []remark {
	return foldRemarks(lists.Map(untested, func(u record.Untested) remark {
		return remark{[]string{cmp.Or(u.Port, u.Host)}, u.Reason}
	}))
}

func foldNodeActions(actions []record.NodeAction) []remark {
	return foldRemarks(lists.Map(actions, func(a record.NodeAction) remark {
		if a.Done {
			return remark{[]string{a.Host}, strings.TrimSuffix(a.Action, "e") + "ed in Slurm"}
		}
		return remark{[]string{a.Host}, "no " + a.Action + " in Slurm: " + a.Reason}
	}))
}

func foldChanges(changes []record.Change) []remark {
	return foldRemarks(lists.Map(changes, func(c record.Change) remark {
		text := fmt.Sprintf("%s changed from %s to %s", c.What, c.Before, c.After)
		if c.Before == "" {
			text = c.What + " came"
		} else if c.After == "" {
			text = c.What + " went"
		}
		return remark{[]string{cmp.Or(c.Port, c.Host)}, text}
	}))
}

// foldFindings joins findings that say the same of different culprits. Evidence
// that is not common to them all is marked with its culprit.
func foldFindings(findings []record.Finding) []record.Finding {
	groups := lists.GroupBy(lists.Map(findings, withoutSubject), func(f record.Finding) [5]string {
		return [5]string{string(f.Severity), f.Code, f.Summary, f.Fix, fmt.Sprint(f.Acknowledged)}
	})
	return lists.Map(groups, func(alike []record.Finding) record.Finding {
		joined := alike[0]
		joined.Ports, joined.Hosts, joined.SwitchPorts = nil, nil, nil
		var evidence []remark
		for _, finding := range alike {
			joined.Ports = append(joined.Ports, finding.Ports...)
			joined.Hosts = append(joined.Hosts, finding.Hosts...)
			joined.SwitchPorts = append(joined.SwitchPorts, finding.SwitchPorts...)
			names := culprits(finding)
			for _, line := range finding.Evidence {
				evidence = append(evidence, remark{names, line})
			}
		}
		all := hostlist.Fold(culprits(joined))
		joined.Evidence = lists.Map(foldRemarks(evidence), func(r remark) string {
			if names := hostlist.Fold(r.Names); names != all && !strings.Contains(r.Text, names) {
				return names + ": " + r.Text
			}
			return r.Text
		})
		return joined
	})
}

// withoutSubject drops a lone culprit's name from the start of the summary, which
// is always shown under that name.
func withoutSubject(finding record.Finding) record.Finding {
	if names := culprits(finding); len(names) == 1 {
		if rest, ok := strings.CutPrefix(finding.Summary, names[0]); ok && strings.HasPrefix(strings.TrimPrefix(rest, ":"), " ") {
			finding.Summary = strings.TrimPrefix(rest, ":")[1:]
		}
	}
	return finding
}

// culprits returns a finding's ports, and those of its hosts that have none among them.
func culprits(finding record.Finding) []string {
	named := map[string]bool{}
	for _, port := range finding.Ports {
		host, _ := splitPort(port)
		named[host] = true
	}
	return slices.Concat(finding.Ports, lists.Filter(finding.Hosts, func(host string) bool { return !named[host] }))
}

func culpritText(f record.Finding) string {
	return cmp.Or(hostlist.Fold(culprits(f)), switchPorts(f), "no culprit named")
}

func isGrave(f record.Finding) bool { return f.Severity != record.SeverityInfo }
