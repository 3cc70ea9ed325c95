package history

import (
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

// Locate gives the ports that are down, which no switch sees, the place where an earlier run saw their cables.
func (h *History) locate(rec *record.Record) {
	for i := range rec.Findings {
		f := &rec.Findings[i]
		for _, port := range f.Ports {
			known := h.Hosts[record.HostOf(port)]
			if known == nil || f.Code != finding.PortDown || slices.ContainsFunc(f.SwitchPorts, func(a record.Attachment) bool { return a.Port == port }) {
				continue
			}
			if cable, seen := known.Cables[port]; seen {
				f.SwitchPorts = append(f.SwitchPorts, cable)
				if len(f.Evidence) < rdma.MostEvidence {
					f.Evidence = append(f.Evidence, "the switch port of "+port+" is from an earlier run")
				}
			}
		}
	}
}
