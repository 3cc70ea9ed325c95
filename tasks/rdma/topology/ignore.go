package topology

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/rdma/check"
	"rdmarun/internal/record"
)

// Validate refuses to ignore a code that no finding of the module has.
func (a Arguments) Validate() error {
	for _, name := range a.Ignore {
		if _, err := finding.Parse(name, finding.Topology); err != nil && !strings.ContainsAny(name, "/:") {
			return fmt.Errorf("ignore: %q is not a code, a port's id or a switch port; %w", name, err)
		}
	}
	return nil
}

func (h *host) ignores(f record.Finding) bool {
	if len(h.Args.Ignore) == 0 || len(f.Hosts) > 0 && !slices.Contains(f.Hosts, h.Name) {
		return false
	}
	names := slices.Concat([]string{string(f.Code)}, f.Ports)
	for _, end := range f.SwitchPorts {
		names = append(names, end.Switch+":"+end.SwitchPort)
	}
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(h.Args.Ignore, name) })
}

// withoutIgnored says which faults it took out, so that a pass that rests on ignore shows as one.
func withoutIgnored(findings []record.Finding, hosts []*host) []record.Finding {
	spared := check.Ignores{}
	for _, h := range hosts {
		spared[h.Name] = h.Vars.Ignore
	}
	findings, codes := spared.Sift(findings)
	findings = slices.DeleteFunc(findings, func(f record.Finding) bool {
		ignored := slices.ContainsFunc(hosts, func(h *host) bool { return h.ignores(f) })
		if ignored && f.Severity != record.SeverityInfo {
			codes = append(codes, f.Code)
		}
		return ignored
	})
	slices.Sort(codes)
	return append(findings, check.IgnoredFinding(codes)...)
}
