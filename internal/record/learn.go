package record

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Learn adds what a task learnt of the fabric.
func (r *Record) Learn(learnt Update) {
	r.learnPorts(learnt.Ports, learnt.Systems)
	r.learnFindings(learnt.Findings)
	r.Tests = append(r.Tests, learnt.Tests...)
	r.Untested = append(r.Untested, learnt.Untested...)
	r.Diagnostics = append(r.Diagnostics, learnt.Diagnostics...)
	r.Settings = append(r.Settings, learnt.Settings...)
	r.Recheck = cmp.Or(learnt.Recheck, r.Recheck)
	r.Topology = cmp.Or(learnt.Topology, r.Topology)
	r.Run.CoverageShort = r.Run.CoverageShort || learnt.CoverageShort
}

// learnPorts adds any host that is in the run only as a test's partner.
func (r *Record) learnPorts(ports map[string][]Port, systems map[string]*System) {
	unplaced := maps.Clone(ports)
	for i := range r.Hosts {
		if found, ok := ports[r.Hosts[i].Name]; ok {
			r.Hosts[i].Ports, r.Hosts[i].System = found, systems[r.Hosts[i].Name]
			delete(unplaced, r.Hosts[i].Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unplaced)) {
		r.Hosts = append(r.Hosts, Host{Name: name, Status: HostOK, Ports: ports[name], System: systems[name]})
	}
}

// learnFindings keeps one fault one finding: what a later task says of the same
// culprits under the same code adds to the earlier finding.
func (r *Record) learnFindings(findings []Finding) {
	if len(findings) == 0 {
		return
	}
	// Splitting off what is acknowledged gives a finding the culprits of its earlier self.
	r.Findings, findings = unacknowledged(r.Findings), unacknowledged(r.Acknowledge(findings))
	earlier := indexFindings(r.Findings)
	for _, finding := range findings {
		i, same := earlier.byIdentity[finding.identity()]
		whole, ofHost := earlier.ofWholeHost(finding)
		switch {
		case same:
			r.Findings[i] = r.Findings[i].joined(finding)
		case ofHost && len(r.Findings[whole].Hosts) == 1:
			r.Findings[whole] = r.Findings[whole].joined(finding)
		case ofHost && !finding.Severity.graverThan(r.Findings[whole].Severity):
			// The earlier finding says it already, and of more hosts.
		default:
			r.Findings = append(r.Findings, finding)
		}
	}
	r.Findings = r.Acknowledge(r.Findings)
}

// findingIndex has the places of findings in their list.
type findingIndex struct {
	byIdentity map[string]int
	// byHost has those that name no port, by code and host.
	byHost map[[2]string]int
}

func indexFindings(findings []Finding) findingIndex {
	index := findingIndex{make(map[string]int, len(findings)), map[[2]string]int{}}
	for i, finding := range findings {
		index.byIdentity[finding.identity()] = i
		if len(finding.Ports) > 0 {
			continue
		}
		for _, host := range finding.Hosts {
			index.byHost[[2]string{finding.Code, host}] = i
		}
	}
	return index
}

// ofWholeHost finds the fault of whole hosts that shows again on the ports of one.
func (x findingIndex) ofWholeHost(finding Finding) (i int, found bool) {
	if len(finding.Hosts) != 1 || len(finding.Ports) == 0 {
		return 0, false
	}
	i, found = x.byHost[[2]string{finding.Code, finding.Hosts[0]}]
	return i, found
}

func (f Finding) identity() string {
	parts := slices.Concat([]string{f.Code}, f.Hosts, f.Ports)
	if len(parts) == 1 {
		parts = append(parts, f.Summary)
	}
	return strings.Join(parts, "\x00")
}

// joined returns the graver finding, or else the later, with the evidence of both.
func (f Finding) joined(later Finding) Finding {
	kept, other := later, f
	if f.Severity.graverThan(later.Severity) {
		kept, other = f, later
	}
	kept.Evidence = slices.Clone(kept.Evidence)
	for _, line := range other.Evidence {
		if !slices.Contains(kept.Evidence, line) {
			kept.Evidence = append(kept.Evidence, line)
		}
	}
	return kept
}
