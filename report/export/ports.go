package export

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
	"rdmarun/report"
)

// portResult is what a run proved of one port.
type portResult string

// A suspect port was tested, was not proved at fault, and yet passed no test of some kind.
const (
	resultPass     portResult = "pass"
	resultWarn     portResult = "warn"
	resultFail     portResult = "fail"
	resultSuspect  portResult = "suspect"
	resultUntested portResult = "untested"
)

// portRow is one port as the exports list it. A host with no known port has one row, with no ID.
type portRow struct {
	record.Port
	history.Figures
	host     record.Host
	result   portResult
	cabledTo record.Attachment
	// findings name the port or its whole host, gravest first.
	findings []record.Finding
	// reasons say why the port, or some test of it, was left out.
	reasons []string
}

// name is the port's "device/port", or "" in a host's row.
func (r portRow) name() string { return strings.TrimPrefix(r.ID, r.host.Name+"/") }

func portRows(rec *record.Record) []portRow {
	findings, reasons := map[string][]record.Finding{}, map[string][]string{}
	for _, finding := range rec.Findings {
		for _, name := range report.Culprits(finding) {
			findings[name] = append(findings[name], finding)
		}
	}
	for _, entry := range rec.Untested {
		name := cmp.Or(entry.Port, entry.Host)
		reasons[name] = append(reasons[name], entry.Reason)
	}
	passed, figures, attached := portsPassed(rec.Tests), history.PortFigures(rec), rec.Topology.ByPort()
	rechecked := map[string]record.Outcome{}
	if rec.Recheck != nil {
		for _, port := range rec.Recheck.Ports {
			rechecked[report.RecheckedName(port)] = port.Outcome
		}
	}
	var rows []portRow
	for _, host := range withNamedPorts(rec) {
		ports := host.Ports
		if len(ports) == 0 {
			ports = []record.Port{{}}
		}
		for _, port := range ports {
			row := portRow{
				Port: port, Figures: figures[port.ID], host: host, findings: slices.Concat(findings[port.ID], findings[host.Name]),
				reasons: slices.Compact(slices.Concat(reasons[port.ID], reasons[host.Name])),
			}
			if port.ID != "" {
				row.cabledTo = attached[port.ID]
			}
			slices.SortStableFunc(row.findings, func(a, b record.Finding) int { return cmp.Compare(a.Severity.Rank(), b.Severity.Rank()) })
			row.judge(passed, rechecked[cmp.Or(port.ID, host.Name)])
			rows = append(rows, row)
		}
	}
	return rows
}

func (r *portRow) judge(passed map[string]bool, rechecked record.Outcome) {
	has := func(severity record.Severity) bool {
		return slices.ContainsFunc(r.findings, func(f record.Finding) bool { return f.Severity == severity })
	}
	allPassed, tested := passed[r.ID]
	acknowledged := slices.ContainsFunc(r.findings, func(f record.Finding) bool { return f.Acknowledged != nil && f.Severity == record.SeverityWarn })
	switch {
	case has(record.SeverityFail) || rechecked == record.OutcomeStillFailing || rechecked == record.OutcomeNewlyFailing:
		r.result = resultFail
	case acknowledged:
		r.result = resultWarn
	case !tested:
		r.result = resultUntested
	case !allPassed:
		r.result = resultSuspect
	case len(r.reasons) > 0:
		r.result = resultUntested
	case has(record.SeverityWarn) || rechecked == record.OutcomeWarned:
		r.result = resultWarn
	default:
		r.result = resultPass
	}
}

// portsPassed tells for each tested port whether it passed, with some partner,
// each tool and direction that it was tested in.
func portsPassed(tests []record.Test) map[string]bool {
	type trial struct {
		port, tool string
		sends      bool
	}
	trials := map[trial]bool{}
	for _, test := range tests {
		sender, receiver := report.Direction(test)
		// Latency is a round trip, in which both ends do the same.
		for _, t := range []trial{{sender, test.Tool, true}, {receiver, test.Tool, strings.HasSuffix(test.Tool, "_lat")}} {
			trials[t] = trials[t] || test.Status == record.TestPass
		}
	}
	passed := map[string]bool{}
	for t, ok := range trials {
		before, seen := passed[t.port]
		passed[t.port] = ok && (before || !seen)
	}
	return passed
}

// withNamedPorts adds to the hosts the ports that only a finding or the list of
// the untested names, such as that of a card which is gone.
func withNamedPorts(rec *record.Record) []record.Host {
	hosts, index, listed := slices.Clone(rec.Hosts), map[string]int{}, map[string]bool{"": true}
	for i, host := range hosts {
		index[host.Name] = i
		for _, port := range host.Ports {
			listed[port.ID] = true
		}
	}
	add := func(name, port string) {
		if _, known := index[name]; !known {
			index[name] = len(hosts)
			hosts = append(hosts, record.Host{Name: name, Status: record.HostSkipped})
		}
		if host := &hosts[index[name]]; !listed[port] {
			host.Ports, listed[port] = append(slices.Clip(host.Ports), record.Port{ID: port}), true
		}
	}
	for _, finding := range rec.Findings {
		for _, port := range finding.Ports {
			name, _ := report.SplitPort(port)
			add(name, port)
		}
		for _, name := range finding.Hosts {
			add(name, "")
		}
	}
	for _, entry := range rec.Untested {
		add(entry.Host, entry.Port)
	}
	return hosts
}

// unplacedFindings are those that no port's row has: they name a switch link, or no culprit.
func unplacedFindings(rec *record.Record) []record.Finding {
	return lists.Filter(rec.Findings, func(f record.Finding) bool { return len(report.Culprits(f)) == 0 })
}

// ageAndAcknowledgement writes what sets a finding apart from a plain one: "new", or its acknowledgement.
func ageAndAcknowledgement(f record.Finding) string {
	var parts []string
	if f.New {
		parts = append(parts, "new")
	} else if f.Since != nil {
		parts = append(parts, "since "+f.Since.Started.UTC().Format("2006-01-02"))
	}
	if a := f.Acknowledged; a != nil {
		parts = append(parts, "acknowledged until "+a.Until+": "+a.Reason)
	}
	return strings.Join(parts, "; ")
}
