package export

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
)

// portRow is one port as the exports list it. A host with no known port has one row, with no ID.
type portRow struct {
	record.Port
	record.Assessment
	host     record.Host
	result   record.Result
	cabledTo record.Attachment
	// findings name the port or its whole host, gravest first.
	findings []record.Finding
	// reasons say why the port, or some test of it, was left out.
	reasons []string
}

// name is the port's "device/port", or "" in a host's row.
func (r portRow) name() string {
	_, name := record.SplitPort(r.ID)
	return name
}

func portRows(rec *record.Record) []portRow {
	hosts, ports, reasons := map[string]record.Host{}, report.PortsByID(rec), map[string][]string{}
	for _, host := range rec.Hosts {
		hosts[host.Name] = host
	}
	for _, entry := range rec.Untested {
		name := entry.Name()
		reasons[name] = append(reasons[name], entry.Reason)
	}
	abridged := record.Record{Findings: lists.Map(rec.Findings, withCountedCulprits)}
	findings, attached := abridged.FindingsByCulprit(), rec.Topology.ByPort()
	return lists.Map(rec.Results, func(result record.PortResult) portRow {
		row := portRow{
			Port: ports[result.Port], Assessment: result.Assessment, host: hosts[result.Host], result: result.Result, cabledTo: attached[result.Name()],
			findings: lists.Map(findings.On(result.Name()), func(f *record.Finding) record.Finding { return *f }),
			reasons:  slices.Compact(slices.Concat(reasons[result.Port], reasons[result.Host])),
		}
		// A finding may name a port that is gone, or a host outside the run.
		row.ID, row.host.Name, row.host.Status = result.Port, result.Host, cmp.Or(row.host.Status, record.HostSkipped)
		slices.SortStableFunc(row.findings, func(a, b record.Finding) int { return cmp.Compare(a.Severity.Rank(), b.Severity.Rank()) })
		return row
	})
}

// withCountedCulprits replaces a long list of names in a summary, which each of their rows would repeat.
func withCountedCulprits(f record.Finding) record.Finding {
	const longestNames = 200
	if f.Problem != "" && len(f.Summary)-len(f.Problem) > longestNames && strings.HasSuffix(f.Summary, ": "+f.Problem) {
		var counts []string
		if len(f.Ports) > 0 {
			counts = append(counts, report.Count(len(f.Ports), "port"))
		}
		if hosts := len(f.Named()) - len(f.Ports); hosts > 0 {
			counts = append(counts, report.Count(hosts, "host"))
		}
		f.Summary = strings.Join(counts, " and ") + ": " + f.Problem
	}
	return f
}

// unplacedFindings are those that no port's row has: they name a switch link, or no culprit.
func unplacedFindings(rec *record.Record) []record.Finding {
	return lists.Filter(rec.Findings, func(f record.Finding) bool { return !f.NamesHosts() })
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
