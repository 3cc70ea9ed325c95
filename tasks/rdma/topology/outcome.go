package topology

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
	"rdmarun/tasks/host/validation"
)

// unknown says in one finding all that could not be learnt.
func unknown(hosts []*host, unplaced []*rdma.Port, obstacles map[string]string, subnets []*subnet) []record.Finding {
	byName := map[string]*host{}
	for _, h := range hosts {
		byName[h.Name] = h
	}
	why := func(port *rdma.Port) string { return byName[port.Host].whyUnplaced(port, obstacles) }
	f := record.NewFinding(record.SeverityInfo, finding.TopologyUnknown, "the topology is known only in part")
	if len(unplaced) > 0 {
		f.Summary = "the switch ports of " + rdma.Describe(unplaced) + " are unknown"
	}
	for _, alike := range lists.GroupBy(unplaced, why) {
		f.Evidence = append(f.Evidence, rdma.Describe(alike)+": "+why(alike[0]))
	}
	for _, s := range subnets {
		f.Evidence = append(f.Evidence, s.gaps...)
	}
	if f.Evidence = lists.Distinct(f.Evidence); len(f.Evidence) == 0 {
		return nil
	}
	return []record.Finding{f}
}

func (h *host) whyUnplaced(port *rdma.Port, obstacles map[string]string) string {
	switch {
	case port.LinkLayer == rdma.Ethernet:
		return h.whyUnheard(port)
	case port.Virtual:
		return "a virtual function cannot see its switch"
	case obstacles[topology.Lookalike(port)] == "" && !h.can("discover"):
		return "ibnetdiscover is not installed"
	}
	return strings.ReplaceAll(cmp.Or(obstacles[topology.Lookalike(port)], "ibnetdiscover did not find its GUID"), "\n", "; ")
}

func outcomes(hosts []*host, known *record.Topology, findings []record.Finding) []module.HostOutcome {
	attachments := map[string][]any{}
	if known != nil {
		for _, a := range known.Attachments {
			name := record.HostOf(a.Port)
			attachments[name] = append(attachments[name], value.NewDict("port", a.Port, "switch", a.Switch, "switch_port", a.SwitchPort))
		}
	}
	values := make([]any, len(findings))
	for i, f := range findings {
		values[i] = validation.FindingValue(f)
	}
	results := make([]module.HostOutcome, len(hosts))
	for i, h := range hosts {
		own := []any{}
		for j, f := range findings {
			if len(f.Hosts) == 0 || slices.Contains(f.Hosts, h.Name) {
				own = append(own, values[j])
			}
		}
		results[i].Err = h.err
		results[i].Result.Set("attachments", append([]any{}, attachments[h.Name]...))
		results[i].Result.Set("findings", own)
	}
	return results
}
