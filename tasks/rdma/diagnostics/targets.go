package diagnostics

import (
	"context"
	"fmt"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// target is a host to gather from.
type target struct {
	name string
	// ports holds the ids of its ports at fault. Without any, all its ports matter.
	ports []string
	host  *module.Host
	err   error
}

func names(targets []*target) []string {
	return lists.Map(targets, func(t *target) string { return t.name })
}

func (t *target) concerns(port *rdma.Port) bool {
	return slices.Contains(t.ports, port.ID()) || len(t.ports) == 0 && !port.Virtual
}

func (g *gathering) targets() ([]*target, error) {
	targets := lists.Map(lists.Distinct(g.Hosts), func(name string) *target { return &target{name: name} })
	if len(targets) == 0 {
		targets = culprits(g.known)
		if len(targets) > g.MaxHosts {
			g.fleet.Progress.Warn(fmt.Sprintf("rdma_diagnostics: max_hosts is %d, which leaves out %s", g.MaxHosts, hostlist.Fold(names(targets[g.MaxHosts:]))))
			targets = targets[:g.MaxHosts]
		}
	}
	for _, t := range targets {
		t.host, t.err = g.reach(t.name)
		// A host that the run has lost is only noted. Any other is the user's mistake.
		if t.err != nil && !slices.ContainsFunc(g.known.Hosts, func(h record.Host) bool { return h.Name == t.name }) && len(g.Hosts) > 0 {
			return nil, fmt.Errorf("hosts: %w", t.err)
		}
	}
	return targets, nil
}

func (g *gathering) reach(name string) (*module.Host, error) {
	if i := slices.IndexFunc(g.members, func(h *module.Host) bool { return h.Name == name }); i >= 0 {
		return g.members[i], nil
	}
	return g.fleet.Reach(name)
}

// culprits lists the hosts of failures, then the suspects, then the hosts of warnings.
func culprits(known *record.Record) []*target {
	var targets []*target
	byName := map[string]*target{}
	add := func(hosts, ports []string) {
		for _, name := range hosts {
			if byName[name] == nil {
				byName[name] = &target{name: name}
				targets = append(targets, byName[name])
			}
		}
		for _, port := range ports {
			if t := byName[record.HostOf(port)]; t != nil && !slices.Contains(t.ports, port) {
				t.ports = append(t.ports, port)
			}
		}
	}
	for _, severity := range []record.Severity{record.SeverityFail, record.SeverityWarn} {
		for _, f := range known.Findings {
			if f.Severity == severity {
				add(f.Hosts, f.Ports)
			}
		}
		if severity == record.SeverityFail {
			for _, port := range suspects(known) {
				add([]string{record.HostOf(port)}, []string{port})
			}
		}
	}
	return targets
}

// suspects lists the suspect ports of an inconclusive run, and then the ends of its failed paths.
func suspects(known *record.Record) []string {
	if !slices.ContainsFunc(known.Findings, func(f record.Finding) bool { return f.Code == finding.Inconclusive }) {
		return nil
	}
	ports := record.Suspects(known.JudgePorts())
	for _, path := range known.FailedPaths() {
		ports = append(ports, path[:]...)
	}
	return ports
}

// addManagerLogs takes the log from the hosts that run the culprits' subnet managers.
func (g *gathering) addManagerLogs(ctx context.Context, targets []*target) {
	if g.known.Topology == nil {
		return
	}
	visited := names(targets)
	for _, subnet := range g.known.Topology.Subnets {
		if !slices.ContainsFunc(subnet.Ports, func(port string) bool { return slices.Contains(names(targets), record.HostOf(port)) }) {
			continue
		}
		for _, manager := range subnet.Managers {
			// A node outside the run describes itself, and may claim any name.
			name := record.HostOf(manager.Node)
			if !slices.Contains(subnet.Ports, manager.Node) || slices.Contains(visited, name) {
				continue
			}
			visited = append(visited, name)
			if host, err := g.reach(name); err != nil {
				g.archive.note(name, "the OpenSM log was not gathered: "+err.Error())
			} else {
				_ = g.collect(ctx, host, g.managerLog()) // the index tells of a lost host
			}
		}
	}
}
