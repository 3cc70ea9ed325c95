package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/rdma/check"
	"rdmarun/internal/record"
	"rdmarun/internal/text/source"
)

// Validate refuses to ignore a code that no finding of the module has.
func (a arguments) Validate() error {
	codes := strings.Fields(`link_degraded link_errors link_limited miscabled no_subnet_manager plan_unchecked port_down
		subnet_manager_conflict switch_counters_unknown switch_link topology_unknown`)
	for _, name := range a.Ignore {
		if !strings.ContainsAny(name, "/:") && !slices.Contains(codes, name) {
			return fmt.Errorf("ignore: %q is not a code, a port's id or a switch port; %s", name,
				cmp.Or(source.Suggest(name, codes), "the codes are "+strings.Join(codes, ", ")))
		}
	}
	return nil
}

func (h *host) ignores(finding record.Finding) bool {
	if len(h.Args.Ignore) == 0 || len(finding.Hosts) > 0 && !slices.Contains(finding.Hosts, h.Name) {
		return false
	}
	names := slices.Concat([]string{finding.Code}, finding.Ports)
	for _, end := range finding.SwitchPorts {
		names = append(names, end.Switch+":"+end.SwitchPort)
	}
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(h.Args.Ignore, name) })
}

// withoutIgnored says which faults it took out, so that a pass that rests on ignore shows as one.
func withoutIgnored(findings []record.Finding, hosts []*host) []record.Finding {
	spared := map[string]check.Ignore{}
	for _, h := range hosts {
		spared[h.Name] = h.spared
	}
	findings, codes := check.Sift(findings, spared)
	findings = slices.DeleteFunc(findings, func(finding record.Finding) bool {
		ignored := slices.ContainsFunc(hosts, func(h *host) bool { return h.ignores(finding) })
		if ignored && finding.Severity != record.SeverityInfo {
			codes = append(codes, finding.Code)
		}
		return ignored
	})
	slices.Sort(codes)
	return append(findings, check.IgnoredFinding(codes)...)
}
