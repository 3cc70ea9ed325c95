// Package topology holds rdma_topology. It only talks to hosts:
// internal/rdma/topology reads and judges what they say.
package topology

import (
	"context"
	"fmt"
	"slices"

	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
	"rdmarun/tasks/host/validation"
)

// Name is the module's.
const Name = "rdma_topology"

// Arguments are its arguments on one host.
type Arguments struct {
	Plan          string    `arg:"plan" doc:"A cabling plan on the control machine: .csv, .xlsx, .ndt or .topo."`
	PlanPorts     portNames `arg:"plan_ports" doc:"This host's device for each name that the plan has for its ports, as in {1: mlx5_0, rail2: mlx5_3}."`
	Ignore        []string  `arg:"ignore" doc:"Finding codes, port ids and switch ports (leaf1:7) to leave out, besides those in rdma_check_ignore."`
	SwitchModules string    `arg:"switch_modules" default:"suspects" choices:"suspects,all,none" doc:"The ports of InfiniBand switches whose modules mlxlink reads: those with errors or an open finding, all, or none."`
	ErrorsOnly    bool      `arg:"errors_only" doc:"Only read the switches' error counters again, and compare them with those of the previous rdma_topology task."`
	Watch         float64   `arg:"watch,seconds" default:"2" min:"0" max:"86400" doc:"Seconds between two readings, where a switch has counted errors or two subnet managers are master."`
	Timeout       float64   `arg:"timeout,seconds" default:"60" min:"1" max:"86400" doc:"Seconds that each InfiniBand tool may take."`
}

// Inputs implements module.InputLister.
func (a Arguments) Inputs() []module.Input {
	if a.Plan == "" {
		return nil
	}
	return []module.Input{{Argument: "plan", Path: a.Plan, Folder: "files", Format: planFormat{}}}
}

// Module returns rdma_topology.
func Module() *module.Module {
	return validation.Module(module.Info{
		Name:    Name,
		Summary: "Find the switch port of every RDMA port, and judge links, cabling and subnet managers.",
		Details: "Discovers each InfiniBand subnet and its routes once, from one host that has infiniband-diags and root, and asks LLDP on RoCE. " +
			"The variable rdma_switch (leaf1, leaf1:7, or a mapping from devices to those) overrides both and needs no tool. " +
			"Later tests use the result, and findings name the switch port. What cannot be learnt is said once and fails nothing. " +
			"It changes nothing, clears no counter, and runs in check mode.\n\n" +
			"All arguments but ignore and plan_ports must be the same on every host. " +
			"A registered result has the host's attachments, each with port, switch and switch_port, and the findings that name it or no host.",
		Example: "- rdma_topology:\n    plan: cables.csv\n  become: true\n- rdma_perftest:\n- rdma_topology:\n    errors_only: true\n  become: true\n",
	}, Run)
}

// memory is what one task leaves for a later one with errors_only, and for a Watch.
type memory struct {
	fabric  *topology.Map
	routes  *topology.Routes
	subnets []*subnet
	hosts   []*host
}

func remember(memo *module.Memo) *memory {
	kept, _ := module.Once(memo, Name, func() (*memory, error) { return &memory{}, nil })
	return kept
}

// Run is the module's work.
func Run(ctx context.Context, fleet module.Fleet, members []validation.Member[Arguments]) (module.FleetResult, error) {
	if len(members) == 0 {
		return module.FleetResult{}, nil
	}
	shared := members[0].Args
	hosts := make([]*host, len(members))
	for i, member := range members {
		if own := member.Args; own.Plan != shared.Plan || own.SwitchModules != shared.SwitchModules || own.ErrorsOnly != shared.ErrorsOnly || own.Watch != shared.Watch || own.Timeout != shared.Timeout {
			return module.FleetResult{}, fmt.Errorf("all arguments but ignore and plan_ports must be the same on every host, and those of %s and %s differ", members[0].Name, member.Name)
		}
		hosts[i] = &host{Member: member, err: member.Vars.Err(validation.Ignore)}
	}
	kept := remember(members[0].Memo)
	var learnt record.Update
	var err error
	if shared.ErrorsOnly && kept.fabric != nil {
		learnt.Findings = recount(ctx, hosts, kept)
	} else if learnt, err = explore(ctx, fleet, hosts, kept); err != nil {
		return module.FleetResult{}, err
	}
	if ctx.Err() != nil {
		return module.FleetResult{}, ctx.Err()
	}
	known := fleet.Known.Topology
	if learnt.Topology != nil {
		topology.Merge(learnt.Topology, known)
		known = learnt.Topology
		learnt.Findings = topology.FoldUplinks(kept.fabric.DoubtGone(fleet.Past.JudgeCabling(fleet.Known.Run, known, learnt.Findings)))
	}
	learnt.Findings = withoutIgnored(learnt.Findings, hosts)
	return module.FleetResult{Update: learnt, Hosts: outcomes(hosts, known, fleet.Past.Acknowledge(fleet.Known, learnt, learnt.Findings))}, nil
}

func explore(ctx context.Context, fleet module.Fleet, hosts []*host, kept *memory) (record.Update, error) {
	plan, err := readPlan(hosts)
	if err != nil {
		return record.Update{}, err
	}
	module.InParallel(hosts, func(h *host) {
		if h.err == nil {
			h.err = h.inspect(ctx, fleet)
		}
	})
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return h.err != nil })
	subnets, obstacles := discover(ctx, hosts)
	module.InParallel(subnets, func(s *subnet) { s.examine(ctx) })

	var candidates []rdma.Candidate
	var described []topology.Host
	var found []*topology.Subnet
	for _, h := range hosts {
		candidates, described = append(candidates, h.candidate), append(described, h.described)
	}
	for _, s := range subnets {
		found = append(found, s.Subnet)
	}
	fabric := topology.NewMap(described, rdma.Select(candidates, "").Selected, found)
	*kept = memory{fabric: fabric, routes: fabric.Routes(), subnets: subnets, hosts: hosts}

	learnt := record.Update{Findings: fabric.Findings(plan)}
	for _, c := range candidates {
		c.Enter(&learnt)
	}
	for _, s := range subnets {
		if s.earlier != nil {
			learnt.Findings = append(learnt.Findings, fabric.ErrorFindings(s.Subnet, s.earlier, s.latest)...)
		}
	}
	findings := record.NewFindingSet(learnt.Findings)
	for _, s := range subnets {
		findings.Add(s.readSwitchEnds(ctx, fabric, fleet)...)
	}
	learnt.Findings = slices.Concat(findings.List, unknown(hosts, fabric.Unplaced(), obstacles, subnets))
	if seen := fabric.Record(); len(seen.Switches)+len(seen.Subnets) > 0 {
		learnt.Topology = seen
	}
	return learnt, nil
}

// recount compares the counters with the last reading, in the subnets that have one.
func recount(ctx context.Context, hosts []*host, kept *memory) []record.Finding {
	counted := slices.DeleteFunc(slices.Clone(kept.subnets), func(s *subnet) bool { return s.latest == nil })
	module.InParallel(counted, func(s *subnet) {
		s.rejoin(hosts)
		s.readCounters(ctx)
	})
	var findings []record.Finding
	for _, s := range counted {
		if len(s.gaps) == 0 {
			findings = append(findings, kept.fabric.ErrorFindings(s.Subnet, s.earlier, s.latest)...)
		}
	}
	return append(findings, unknown(nil, nil, nil, counted)...)
}
