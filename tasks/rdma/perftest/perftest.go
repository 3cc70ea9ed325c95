// Package perftest is rdma_perftest, which measures the fabric.
// It only talks to hosts: internal/rdma reads and judges what they say.
package perftest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"rdmarun/internal/module"
	"rdmarun/internal/rdma/perftest"
	"rdmarun/internal/record"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/traffic"
	"rdmarun/tasks/host/validation"
	"rdmarun/tasks/rdma/topology"
)

// Name is the module's.
const Name = "rdma_perftest"

// Module returns rdma_perftest.
func Module() *module.Module { return perftestModule(defaultTimeouts()) }

func perftestModule(wait timeouts) *module.Module {
	return validation.Module(module.Info{
		Name:    Name,
		Summary: "Measure every RDMA port in both directions, and name the ones at fault.",
		Details: "Pairs the ports of the play's hosts within each fabric and rail, runs perftest on all pairs of a round at once, " +
			"and judges each figure against what the link and the PCIe slot allow. A port is blamed only on local evidence, " +
			"or after failing with three partners that passed with others. Error counters are read before and after each test. " +
			"After rdma_topology it chooses pairs that cross every routed link between switches, and names a slow cable; after rdma_check it puts slow tests under " +
			"the causes found. It changes nothing, and check mode skips it. A host that runs a Slurm job, or a program that uses RDMA, is left untested.\n\n" +
			"All arguments but devices, gpus, allow_busy, idle_programs and fatal must be " +
			"the same on every host. The variable rdma_fabric labels a host's fabric, or maps its devices to labels, and " +
			"rdma_control_address is where other hosts reach it over TCP. A registered result has the host's tests and findings.",
		Example: "- rdma_perftest:\n- rdma_perftest:\n    tool: ib_write_lat\n    max_latency_us: 3\n    fatal: true\n" +
			"- rdma_perftest:\n    variants:\n      - relaxed_ordering: true\n      - relaxed_ordering: false\n",
	}, func(ctx context.Context, fleet module.Fleet, members []validation.Member[Arguments]) (module.FleetResult, error) {
		// A variable serves every task, so a limit from one is no mistake.
		if len(members) > 0 && members[0].Args.unusedLimit() != "" && !members[0].CheckMode {
			args := members[0].Args
			if _, defined, _ := members[0].Variables.Lookup(Name + "_" + args.unusedLimit()); !defined {
				fleet.Progress.Warn(fmt.Sprintf("%s: %s does not apply to %s", Name, args.unusedLimit(), args.Tool))
			}
		}
		return measure(ctx, fleet, members, wait)
	})
}

// Run is the module's work.
func Run(ctx context.Context, fleet module.Fleet, members []validation.Member[Arguments]) (module.FleetResult, error) {
	return measure(ctx, fleet, members, defaultTimeouts())
}

func measure(ctx context.Context, fleet module.Fleet, members []validation.Member[Arguments], wait timeouts) (module.FleetResult, error) {
	hosts := make([]*host, len(members))
	var acting []validation.Member[Arguments]
	var present []*host
	for i, member := range members {
		hosts[i] = &host{Member: member, Guard: traffic.Guard{On: member.Host, AllowBusy: member.Args.AllowBusy, IdlePrograms: member.Args.IdlePrograms}}
		if !member.CheckMode {
			acting, present = append(acting, member), append(present, hosts[i])
		}
	}
	if len(acting) == 0 && len(members) > 0 {
		return outcomes(hosts, record.Update{}, nil), nil
	}
	if len(acting) == 0 {
		var account perftest.Task
		for _, absent := range fleet.Absent {
			account.Miss(absent.Name, absent.Reason)
		}
		learnt := account.Update(100)
		learnt.Untested = notYetListed(fleet, learnt.Untested)
		return module.FleetResult{Update: learnt}, nil
	}
	shared, err := sharedArguments(acting)
	if err != nil {
		return module.FleetResult{}, err
	}
	ctx, done := fleet.Slurm.Guard(ctx)
	defer done()
	present, left, err := admit(ctx, fleet, present, shared)
	if err != nil {
		return module.FleetResult{}, err
	}
	fleet.Absent = slices.Concat(fleet.Absent, left)
	chosen, err := choose(ctx, fleet, present, shared)
	if err != nil {
		return module.FleetResult{}, err
	}
	var read record.Update
	for _, h := range chosen.hosts {
		if h.facts != nil {
			h.facts.Enter(&read)
		}
	}
	var account perftest.Task
	known, switches := background(fleet, chosen.hosts), topology.NewWatch(acting[0].Memo)
	known.Routes = switches.Routes()
	known.OthersBusy = fleet.Known.Run.Limit != "" || len(left) > 0
	account.Open(chosen.Selection, known)
	r := newRunner(chosen.hosts, fleet, switches, shared.ControlPorts, wait)
	if shared.Lock {
		defer lockTraffic(ctx, fleet, chosen, clock.Seconds(shared.LockWait))()
		r.yieldToJobs(ctx, nil) // the wait may have been long
	}
	for _, variants := range shared.plan() {
		variants[0].Pairs = chosen.pairs
		r.runSize(ctx, &account, variants)
	}
	learnt := account.Update(shared.MinCoverage)
	markBusy(learnt.Untested, hosts)
	learnt.Ports, learnt.Systems = read.Ports, read.Systems
	learnt.Findings = switches.WithoutIgnored(learnt.Findings)
	learnt.Findings = validation.Findings(fleet, learnt, known.Ignore)
	learnt.ReferenceGbps, learnt.LastRound = softReferences(chosen.hosts, shared, learnt.Tests), r.round-1
	result := outcomes(hosts, learnt, chosen.Partners)
	result.Update.Untested = notYetListed(fleet, learnt.Untested)
	return result, cmp.Or(fleet.Slurm.Lost(), ctx.Err())
}
