package history

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

const (
	expiredCode, unusedCode = "acknowledgement_expired", "acknowledgement_unused"

	mostEvidence = 12
	acceptFix    = " If this is meant, run once with --accept-baseline."
)

// Faults returns the findings that only the history can show, and that the run lacks.
func (h *History) Faults(rec *record.Record) []record.Finding {
	if rec.Run.NewBaseline {
		return nil
	}
	run := newRun(rec)
	return slices.Concat(h.missingPorts(run), h.idlePorts(run), h.erringLinks(run))
}

// MissingPorts returns those of Faults that a repair cannot cause.
func (h *History) MissingPorts(rec *record.Record) []record.Finding {
	return h.missingPorts(newRun(rec))
}

func (h *History) missingPorts(run *run) (findings []record.Finding) {
	const code = "device_missing"
	for _, host := range run.Hosts {
		missing := h.missing(host)
		if len(missing) == 0 || run.ignores(code) {
			continue
		}
		finding := record.Finding{
			Severity: record.SeverityFail, Code: code, Hosts: []string{host.Name},
			Fix: "Look for the card in lspci, and for its driver's errors in dmesg; reseat it if it is not there." + acceptFix,
		}
		for _, port := range missing {
			finding.Ports = append(finding.Ports, port.ID)
			finding.Evidence = append(finding.Evidence, strings.TrimSuffix(fmt.Sprintf("an earlier run saw %s: %s at %s", port.ID, describeCard(port), port.PCIAddress), " at "))
		}
		finding.Summary = record.FoldPorts(finding.Ports) + ": the port has vanished from its host"
		// The run may have missed the same card by the host's peers.
		known := slices.Concat(run.against[host.Name], run.against[finding.Ports[0]])
		if i := slices.IndexFunc(known, func(f *record.Finding) bool { return f.Code == code }); i >= 0 {
			evidence := slices.DeleteFunc(finding.Evidence, func(line string) bool { return slices.Contains(known[i].Evidence, line) })
			finding = *known[i]
			finding.Severity, finding.Acknowledged, finding.Evidence = record.SeverityFail, nil, slices.Concat(finding.Evidence, evidence)
		}
		findings = append(findings, finding)
	}
	return findings
}

// idlePorts fails the ports that were in use and are down. Where a whole rail is
// down, the run itself takes it for one that was never cabled.
func (h *History) idlePorts(run *run) []record.Finding {
	measured := map[string]bool{}
	for _, c := range h.Courses {
		for g := range c.Tracks {
			measured[g.Port] = true
		}
	}
	var idle []string
	for _, host := range run.Hosts {
		for _, port := range host.Ports {
			if port.State == "DOWN" && measured[port.ID] && len(run.against[port.ID]) == 0 {
				idle = append(idle, port.ID)
			}
		}
	}
	if len(idle) == 0 || run.ignores("port_down") {
		return nil
	}
	finding := warning("port_down", idle, "the port carried traffic in an earlier run, and is down now",
		"Check the cables and the switch that these ports share."+acceptFix)
	finding.Severity = record.SeverityFail
	return []record.Finding{finding}
}

// erringLinks warns of links that had errors since the previous run, unless someone worked on them.
func (h *History) erringLinks(run *run) []record.Finding {
	repaired := map[string]bool{}
	for _, open := range h.Open {
		for _, culprit := range open.Finding.Culprits() {
			repaired[culprit] = repaired[culprit] || failing(&open.Finding)
		}
	}
	for _, change := range h.changes(run) {
		repaired[change.Port], repaired[change.Host] = true, repaired[change.Host] || change.What == "driver"
	}
	var ports, evidence []string
	for _, r := range h.readings(run) {
		rises, _ := r.rises()
		id, hours := r.is.ID, run.Run.Started.Sub(r.known.Seen).Hours()
		if r.restarted || repaired[id] || repaired[record.HostOf(id)] || r.is.State != active || !rises.Condemn(hours) ||
			slices.ContainsFunc(run.against[id], func(f *record.Finding) bool { return failing(f) || f.Code == "link_errors" }) {
			continue
		}
		if ports = append(ports, id); len(evidence) < mostEvidence {
			evidence = append(evidence, fmt.Sprintf("%s: %s in %.1f hours", id, rises.Only(rdma.LinkFaults, rdma.BitErrors), hours))
		}
	}
	if len(ports) == 0 || run.ignores("link_errors") {
		return nil
	}
	finding := warning("link_errors", ports, "the link had errors since the previous run",
		"Unless the cable or its switch was worked on, clean and reseat the cable at both ends, or replace it.")
	finding.Evidence = evidence
	return []record.Finding{finding}
}

func warning(code string, ports []string, summary, fix string) record.Finding {
	finding := record.Finding{Severity: record.SeverityWarn, Code: code, Ports: ports, Summary: record.FoldPorts(ports) + ": " + summary, Fix: fix}
	for _, port := range ports {
		finding.Hosts = append(finding.Hosts, record.HostOf(port))
	}
	finding.Hosts = slices.Compact(finding.Hosts)
	return finding
}

// Stale returns a finding for each waiver that has expired, and for each of the
// run's own that covers nothing although the run might have needed it.
func Stale(rec *record.Record, expired []record.Waiver) (findings []record.Finding) {
	for _, waiver := range expired {
		findings = append(findings, record.Finding{
			Severity: record.SeverityWarn, Code: expiredCode,
			Summary: fmt.Sprintf("%s: the acknowledgement of %s expired on %s (%s)", waiver.Place, waiver.Code, waiver.Until, waiver.Reason),
			Fix:     "Give it a new date, or take it out.",
		})
	}
	for _, waiver := range rec.Waivers {
		if whole(rec) && !slices.ContainsFunc(rec.Findings, waiver.Covers) {
			findings = append(findings, record.Finding{
				Severity: record.SeverityInfo, Code: unusedCode,
				Summary: fmt.Sprintf("%s: the acknowledgement of %s matches no finding of this run (%s)", waiver.Place, waiver.Code, waiver.Reason),
				Fix:     "If the fault is mended, take it out, so that the fault fails the run should it return.",
			})
		}
	}
	return findings
}
