package history

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

const acceptFix = " If this is intended, run once with --accept-baseline."

// faults returns the findings that only the history can show.
func (h *History) faults(run *run) []record.Finding {
	return slices.Concat(h.missingPorts(run), h.idlePorts(run), h.erringLinks(run))
}

func (h *History) missingPorts(run *run) (findings []record.Finding) {
	gone := h.openPorts(finding.DeviceMissing)
	for _, host := range run.Hosts {
		lost, _ := run.lostInRun(host)
		if missing := vanished(h.missing(host, gone), lost); len(missing) > 0 && !run.ignored[finding.DeviceMissing] {
			evidence := lists.Map(missing, func(port record.Port) string { return sawCard("an earlier run", port) })
			ports := lists.Map(missing, func(port record.Port) string { return port.ID })
			findings = append(findings, record.Accuse(record.SeverityFail, finding.DeviceMissing, ports, "the port has vanished from its host", evidence...).
				WithFix("Look for the card in lspci, and for its driver's errors in dmesg; reseat it if it is not there."+acceptFix))
		}
	}
	return findings
}

func sawCard(who string, port record.Port) string {
	return strings.TrimSuffix(fmt.Sprintf("%s saw %s: %s at %s", who, port.ID, describeCard(port), port.PCIAddress), " at ")
}

// idlePorts fails the ports that were in use, and are down or have lost their addresses. Where
// that holds for a whole rail, the run alone cannot tell that it was ever in use.
func (h *History) idlePorts(run *run) []record.Finding {
	measured := make(map[string]bool, len(run.ports))
	for _, c := range h.Courses {
		for g := range c.Tracks {
			measured[g.Port] = true
		}
	}
	var down, bare []string
	openDown := h.openPorts(finding.PortDown)
	for _, host := range run.Hosts {
		for _, port := range openDown[host.Name] {
			measured[port.ID] = true
		}
		for _, port := range host.Ports {
			switch {
			case !measured[port.ID] || port.Unused:
			case port.State == "DOWN" && len(run.against[port.ID]) == 0:
				down = append(down, port.ID)
			case port.State == active && port.LinkLayer == rdma.Ethernet && len(port.Addresses) == 0 && h.Hosts[host.Name].hadAddress(port.ID) && !run.has(port.ID, finding.GIDMissing):
				bare = append(bare, port.ID)
			}
		}
	}
	const unusedFix = " If they are no longer used, list them in rdma_unused."
	return lists.Filter([]record.Finding{
		record.Accuse(record.SeverityFail, finding.PortDown, down, "the port was in use in an earlier run, and is down now").
			WithFix("Check the cables and the switch that these ports share." + unusedFix),
		record.Accuse(record.SeverityFail, finding.GIDMissing, bare, "the port carried traffic in an earlier run, and has no IP address now").
			WithFix("Give the ports' netdevs their addresses again." + unusedFix),
	}, func(f record.Finding) bool { return len(f.Ports) > 0 && !run.ignored[f.Code] })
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
			slices.ContainsFunc(run.against[id], func(f *record.Finding) bool { return failing(f) || f.Code == finding.LinkErrors }) {
			continue
		}
		if ports = append(ports, id); len(evidence) < rdma.MostEvidence {
			evidence = append(evidence, fmt.Sprintf("%s: %s in %.1f hours", id, rises.Only(rdma.LinkFaults, rdma.BitErrors), hours))
		}
	}
	if len(ports) == 0 || run.ignored[finding.LinkErrors] {
		return nil
	}
	return []record.Finding{record.Accuse(record.SeverityWarn, finding.LinkErrors, ports, "the link had errors since the previous run", evidence...).
		WithFix("Unless the cable or its switch was worked on, clean and reseat the cable at both ends, or replace it.")}
}

// stale returns a finding for each acknowledgement that has expired, and for each
// that covers nothing although the run might have needed it.
func (p Past) stale(rec *record.Record) (findings []record.Finding) {
	for _, entry := range p.Expired {
		findings = append(findings, record.NewFinding(record.SeverityWarn, finding.AcknowledgementExpired,
			fmt.Sprintf("%s: the acknowledgement of %s expired on %s (%s)", entry.Place, entry.Code, entry.Until, entry.Reason)))
	}
	if whole(rec) {
		for _, entry := range p.Acknowledged.Unused(rec.Findings) {
			findings = append(findings, record.NewFinding(record.SeverityInfo, finding.AcknowledgementUnused,
				fmt.Sprintf("%s: the acknowledgement of %s matches no finding of this run (%s)", entry.Place, entry.Code, entry.Reason)))
		}
	}
	return findings
}
