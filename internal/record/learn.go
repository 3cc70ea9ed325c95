package record

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Learn adds what a task learnt of the fabric.
func (r *Record) Learn(fabric Fabric) {
	r.learnPorts(fabric.Ports, fabric.Systems)
	r.learnFindings(fabric.Findings)
	r.Tests = append(r.Tests, fabric.Tests...)
	r.Untested = append(r.Untested, fabric.Untested...)
	r.Diagnostics = append(r.Diagnostics, fabric.Diagnostics...)
	r.Settings = append(r.Settings, fabric.Settings...)
	r.Recheck = cmp.Or(fabric.Recheck, r.Recheck)
	r.Topology = cmp.Or(fabric.Topology, r.Topology)
	r.Run.CoverageShort = r.Run.CoverageShort || fabric.CoverageShort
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
	defer func() { r.Findings = r.Acknowledge(r.Findings) }()
	earlier := make(map[string]int, len(r.Findings))
	ofHost := map[[2]string]int{}
	for i, finding := range r.Findings {
		earlier[finding.identity()] = i
		if len(finding.Ports) == 0 {
			for _, host := range finding.Hosts {
				ofHost[[2]string{finding.Code, host}] = i
			}
		}
	}
	for _, finding := range findings {
		i, known := earlier[finding.identity()]
		if !known && len(finding.Hosts) == 1 && len(finding.Ports) > 0 {
			// A fault of whole hosts shows again on the ports of each.
			i, known = ofHost[[2]string{finding.Code, finding.Hosts[0]}]
			if known && len(r.Findings[i].Hosts) > 1 {
				if severityRank[r.Findings[i].Severity] <= severityRank[finding.Severity] {
					continue
				}
				known = false
			}
		}
		if known {
			r.Findings[i] = r.Findings[i].joined(finding)
		} else {
			r.Findings = append(r.Findings, finding)
		}
	}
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
	if severityRank[f.Severity] < severityRank[later.Severity] {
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

var severityRank = map[Severity]int{SeverityFail: 0, SeverityWarn: 1, SeverityInfo: 2}
