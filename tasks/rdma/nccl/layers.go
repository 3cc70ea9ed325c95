package nccl

import (
	"context"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/collective"
	"rdmarun/internal/record"
	"rdmarun/tasks/rdma/check"
	"rdmarun/tasks/rdma/perftest"
)

// borrow runs another module on some hosts, as a task of this run would.
func (t *task) borrow(ctx context.Context, mod *module.Module, hosts []*host, arguments func(*host) *value.Dict) record.Update {
	var calls []module.Call
	for _, h := range hosts {
		call, err := mod.Bind(h.Host, arguments(h))
		if err != nil {
			t.fleet.Progress.Warn(mod.Name + " could not be run beside the collectives: " + err.Error())
			return record.Update{}
		}
		calls = append(calls, call)
	}
	fleet, known := t.fleet, *t.fleet.Known
	known.LastRound, fleet.Known, fleet.Absent = t.learnt.LastRound, &known, nil
	return mod.RunFleet(ctx, fleet, calls).Update
}

// runChecks sets the hosts' machines, which tell their GPUs. If the run has not checked them it does so now, and keeps the findings only as causes.
func (t *task) runChecks(ctx context.Context, hosts []*host) {
	t.machines = map[string]record.Machine{}
	for _, known := range t.fleet.Known.Hosts {
		if known.System != nil && known.System.Machine != nil {
			t.machines[known.Name] = *known.System.Machine
		}
	}
	t.known = t.fleet.Known.Findings
	if slices.ContainsFunc(hosts, func(h *host) bool { _, checked := t.machines[h.Name]; return !checked }) {
		learnt := t.borrow(ctx, check.Module(), hosts, func(*host) *value.Dict { return value.NewDict("fatal", false) })
		for name, system := range learnt.Systems {
			t.machines[name] = *system.Machine
		}
		t.known = slices.Concat(t.known, learnt.Findings)
	}
}

// testPorts finds the layer, and the port, at which a slow host first falls: it runs perftest from host memory, and then from GPU memory.
// It repeats no test that the run has had.
func (t *task) testPorts(ctx context.Context, tester *collective.Tester) (findings []record.Finding) {
	for _, onGPUs := range []bool{false, true} {
		doubted, healthy := tester.Doubts(t.known)
		measured := map[string]bool{}
		for _, test := range slices.Concat(t.fleet.Known.Tests, t.learnt.Tests) {
			if test.Metric == record.Bandwidth && (test.Memory != "") == onGPUs {
				measured[record.HostOf(test.Client)], measured[record.HostOf(test.Server)] = true, true
			}
		}
		hosts := lists.Filter(t.present(), func(h *host) bool {
			return slices.Contains(doubted, &h.peer) && !measured[h.Name] && slices.Contains(h.facts.Tools, "ib_write_bw") && (!onGPUs || t.machines[h.Name].GPUMemory != "")
		})
		if len(hosts) == 0 || ctx.Err() != nil {
			continue
		}
		partners := lists.Map(healthy, func(h *collective.Host) any { return h.Name })
		learnt := t.borrow(ctx, perftest.Module(), hosts, func(h *host) *value.Dict {
			memory := map[bool]string{false: "host", true: t.machines[h.Name].GPUMemory}[onGPUs]
			return value.NewDict("tool", "ib_write_bw", "pattern", "auto", "memory", memory, "partners", partners, "fatal", false, "allow_busy", h.AllowBusy,
				"devices", lists.Map(h.peer.Ports, func(port *rdma.Port) any { return port.Name() }))
		})
		// A perftest that was built without GPU support shows nothing.
		if t.learnt.LastRound = max(t.learnt.LastRound, learnt.LastRound); slices.ContainsFunc(learnt.Tests, func(test record.Test) bool { return test.Gbps != nil }) {
			t.learnt.Tests, t.learnt.Settings = append(t.learnt.Tests, learnt.Tests...), append(t.learnt.Settings, learnt.Settings...)
			findings, t.known = append(findings, learnt.Findings...), slices.Concat(learnt.Findings, t.known)
		}
	}
	return findings
}
