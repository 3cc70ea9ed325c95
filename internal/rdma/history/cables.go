package history

import (
	"slices"

	"rdmarun/internal/record"
)

// Locate gives the ports that are down, which no switch sees, the place where an earlier run saw their cables.
func (h *History) Locate(rec *record.Record) {
	for i := range rec.Findings {
		finding := &rec.Findings[i]
		for _, port := range finding.Ports {
			known := h.Hosts[record.HostOf(port)]
			if known == nil || finding.Code != "port_down" || slices.ContainsFunc(finding.SwitchPorts, func(a record.Attachment) bool { return a.Port == port }) {
				continue
			}
			if cable, seen := known.Cables[port]; seen {
				finding.SwitchPorts = append(finding.SwitchPorts, cable)
				if len(finding.Evidence) < mostEvidence {
					finding.Evidence = append(finding.Evidence, "the switch port of "+port+" is from an earlier run")
				}
			}
		}
	}
}
