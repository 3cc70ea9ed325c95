// Package nccl is rdma_nccl, which runs the site's nccl-tests or rccl-tests.
// It only talks to hosts: internal/rdma/collective plans the tests and judges them.
package nccl

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/check"
	"rdmarun/internal/rdma/collective"
	"rdmarun/internal/record"
	"rdmarun/internal/slurm"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/disruption"
	"rdmarun/tasks/host/traffic"
	"rdmarun/tasks/host/validation"
)

// Name is the module's.
const Name = "rdma_nccl"

// Module returns rdma_nccl.
func Module() *module.Module {
	return validation.Module(module.Info{
		Name:    Name,
		Summary: "Run NCCL or RCCL collectives across the hosts, and name the ones that are slow.",
		Details: "Runs the site's own nccl-tests or rccl-tests on pairs of hosts, then on each switch and on all hosts, and holds the bus bandwidth " +
			"to what the ports allow. Open MPI or srun starts the ranks, with no SSH between hosts and no shared disk. A fall-back to TCP, a lack of GPUDirect, " +
			"an unused rail and wrong data all fail. It builds and changes nothing, leaves busy hosts untested, and check mode skips it.\n\n" +
			"A registered result has the host's tests and findings.",
		Example: "- rdma_nccl:\n- rdma_nccl:\n    program: /opt/nccl-tests/build\n    collectives: [all_reduce, alltoall]\n    variables: {NCCL_IB_QPS_PER_CONNECTION: 4}\n",
	}, Run)
}

// task is one call of the module.
type task struct {
	Shared
	fleet module.Fleet
	hosts []*host
	// learnt is what it has to tell, and known what may explain that.
	learnt   record.Update
	known    []record.Finding
	machines map[string]record.Machine
	steps    *slurm.Steps
}

// Run is the module's work.
func Run(ctx context.Context, fleet module.Fleet, members []validation.Member[Arguments]) (module.FleetResult, error) {
	t := &task{fleet: fleet, learnt: record.Update{LastRound: fleet.Known.LastRound}}
	all := make([]*host, len(members))
	for i, member := range members {
		if given, set := member.Given.Get("variables"); set {
			members[i].Given = member.Given.Clone()
			members[i].Given.Set("variables", Recordable(Name+"_variables", given))
		}
		all[i] = &host{Member: member, Guard: traffic.Guard{On: member.Host, AllowBusy: member.Args.AllowBusy}}
	}
	if t.hosts = lists.Filter(all, func(h *host) bool { return !h.CheckMode }); len(t.hosts) > 0 {
		if err := t.measure(ctx); err != nil {
			return module.FleetResult{}, err
		}
	}
	for _, absent := range fleet.Absent {
		if !slices.ContainsFunc(fleet.Known.Untested, func(u record.Untested) bool { return u.Host == absent.Name }) {
			t.learnt.Untested = append(t.learnt.Untested, record.Untested{Host: absent.Name, Reason: absent.Reason})
		}
	}
	t.learnt.CoverageShort = len(t.learnt.Untested) > 0
	return module.FleetResult{Update: t.learnt, Hosts: t.outcomes(all)}, cmp.Or(fleet.Slurm.Lost(), ctx.Err())
}

func (t *task) measure(ctx context.Context) (err error) {
	if t.Shared, err = validation.Agreed(t.hosts, func(h *host) (string, Shared) { return h.Name, h.Args.Shared }); err != nil {
		return err
	}
	testers, err := t.runAll(ctx)
	if err != nil {
		return err
	}
	ignores, findings, untested := check.Ignores{}, record.NewFindingSet(t.learnt.Findings), map[string]record.Untested{}
	for _, tester := range testers {
		findings.Add(t.testPorts(ctx, tester)...)
		found, left := tester.Conclude(t.known, slices.Concat(t.fleet.Known.Tests, t.learnt.Tests))
		findings.Add(found...)
		for _, entry := range left {
			untested[entry.Host] = cmp.Or(untested[entry.Host], entry)
		}
	}
	for _, h := range t.hosts {
		ignores[h.Name] = h.Vars.Ignore
		if h.peer.Kind == "" {
			h.lack = cmp.Or(h.WhyOut(), h.lack)
		}
		if reason := cmp.Or(h.lack, untested[h.Name].Reason); reason != "" {
			t.learnt.Untested = append(t.learnt.Untested, record.Untested{Host: h.Name, Reason: "collectives: " + reason, Busy: h.Busy != "", Collective: true})
		}
	}
	kept, ignored := ignores.Sift(findings.List)
	t.learnt.Findings = slices.Concat(kept, check.IgnoredFinding(ignored))
	t.learnt.Findings = validation.Findings(t.fleet, t.learnt, ignores)
	return nil
}

// runAll holds the hosts for as long as their collectives take.
func (t *task) runAll(ctx context.Context) (testers []*collective.Tester, err error) {
	ctx, done := t.fleet.Slurm.Guard(ctx)
	defer done()
	for _, h := range t.hosts {
		if h.IdlePrograms, err = disruption.IdlePrograms(h.Host); err != nil {
			return nil, err
		}
	}
	if err := traffic.Admit(ctx, t.fleet.Slurm, guardsOf(t.hosts)); err != nil {
		return nil, err
	}
	module.InParallel(t.present(), func(h *host) { h.Err = h.inspect(ctx) })
	kinds := t.choose(ctx)
	taking := guardsOf(slices.Concat(kinds...))
	defer traffic.Lock(ctx, t.fleet, taking, clock.Seconds(t.LockWait))()
	traffic.LookAgain(ctx, taking, answerWait) // the wait may have been long
	for _, hosts := range kinds {
		for _, name := range hosts[0].Args.collectives() {
			rules := collective.Rules{Collective: name, Size: int(t.Size), Iterations: t.Iterations, MinGbps: t.MinGbps, Baselines: t.fleet.Past.Baselines()}
			r := &runner{task: t, collective: name, byPeer: map[*collective.Host]*host{}}
			testers = append(testers, r.complete(ctx, hosts, rules))
		}
	}
	return testers, nil
}

func (t *task) present() []*host {
	return lists.Filter(t.hosts, func(h *host) bool { return h.WhyOut() == "" })
}

func guardsOf(hosts []*host) []*traffic.Guard {
	return lists.Map(hosts, func(h *host) *traffic.Guard { return &h.Guard })
}

func peersOf(hosts []*host) []*collective.Host {
	return lists.Map(hosts, func(h *host) *collective.Host { return &h.peer })
}

// choose returns the sets of hosts that can run together, and gives the others their lack.
func (t *task) choose(ctx context.Context) [][]*host {
	hosts := t.present()
	t.runChecks(ctx, hosts)
	candidates := lists.Map(hosts, (*host).candidate)
	validation.RecallPorts(t.fleet, candidates)
	selection := rdma.Select(candidates, "")
	ports, fabrics := map[string][]*rdma.Port{}, map[*rdma.Port]string{}
	for _, rail := range selection.Rails {
		for _, port := range rail.Ports {
			ports[port.Host], fabrics[port] = append(ports[port.Host], port), rail.Fabric
		}
	}
	// An earlier task's account of the same fault may know more.
	earlier := record.NewFindingSet(t.fleet.Known.Findings)
	t.learnt.Findings = lists.Filter(selection.Findings, func(f record.Finding) bool { return earlier.SameFault(f) == nil })
	t.known = slices.Concat(t.learnt.Findings, t.known)
	attached := t.fleet.Past.Cables()
	maps.Copy(attached, t.fleet.Known.Topology.ByPort())
	if slices.ContainsFunc(hosts, func(h *host) bool { return t.Launcher == "srun" || t.Launcher == "auto" && h.mpi() == "" }) {
		var err error
		if t.steps, err = t.fleet.Slurm.Steps(ctx); err != nil {
			t.fleet.Progress.Warn("srun cannot be used: " + err.Error())
		}
	}
	failures, joined := lists.Filter(t.known, record.Finding.Fails), map[string]string{}
	for _, h := range hosts {
		h.facts.Enter(&t.learnt)
		h.equip(t.machines[h.Name], lists.Filter(h.facts.Ports, func(port *rdma.Port) bool { return slices.Contains(ports[h.Name], port) }))
		if h.Err, h.lack = selection.Mistakes[h.Name], h.whyUnfit(t.steps.Job(h.Name)); h.lack != "" || h.Err != nil {
			continue
		}
		h.peer.Switch = attached[h.peer.Ports[0].ID()].Switch
		h.peer.Faulty = slices.ContainsFunc(failures, func(f record.Finding) bool { return collective.Harms(f, h.Name, h.peer.Ports) })
		// Hosts that share any fabric belong together, so one whose port is down keeps its peers.
		fabric := cmp.Or(append(lists.Map(h.peer.Ports, func(port *rdma.Port) string { return joined[fabrics[port]] }), fabrics[h.peer.Ports[0]])...)
		for _, port := range h.peer.Ports {
			joined[fabrics[port]] = fabric
		}
		launcher := "Open MPI " + h.mpi()
		if h.bySlurm {
			launcher = "Slurm job " + t.steps.Job(h.Name)
		}
		h.peer.Kind = fmt.Sprintf("%d GPUs of the model %s, %s, %s, %s", h.peer.Ranks, cmp.Or(t.machines[h.Name].GPUDevice, "unknown"), fabric, launcher, strings.Join(h.Args.collectives(), " "))
	}
	return t.sortByKind(lists.Filter(hosts, func(h *host) bool { return h.peer.Kind != "" }))
}

func (t *task) sortByKind(hosts []*host) [][]*host {
	for _, namesakes := range lists.GroupBy(hosts, func(h *host) string { return h.peer.Node }) {
		for _, h := range lists.Filter(namesakes, func(*host) bool { return len(namesakes) > 1 }) {
			h.lack = "another host is called " + h.peer.Node + " too, and NCCL would take them for one"
		}
	}
	kinds := lists.GroupBy(lists.Filter(hosts, func(h *host) bool { return h.lack == "" }), func(h *host) string { return h.peer.Kind })
	configs := collective.CompareConfigs(peersOf(slices.Concat(kinds...)))
	t.learnt.Findings, t.known = append(t.learnt.Findings, configs...), append(t.known, configs...)
	return lists.Filter(kinds, func(alike []*host) bool {
		if len(alike) == 1 {
			alike[0].lack = "no other host that can take part has the same GPUs, fabric and MPI (" + alike[0].peer.Kind + ")"
		}
		return len(alike) > 1
	})
}

func (t *task) outcomes(hosts []*host) []module.HostOutcome {
	tests := map[string][]any{}
	for _, test := range lists.Filter(t.learnt.Tests, func(test record.Test) bool { return test.Metric == record.BusBandwidth }) {
		names := test.Hosts()
		registered := value.NewDict("tool", test.Tool, "scope", test.Pattern, "hosts", names, "status", string(test.Status),
			"gbps", value.OrNull(*cmp.Or(test.Value, new(0.0))), "min_gbps", value.OrNull(*cmp.Or(test.MinGbps, new(0.0))), "error", value.OrNull(test.Error))
		for _, name := range names {
			tests[name] = append(tests[name], registered)
		}
	}
	return lists.Map(hosts, func(h *host) module.HostOutcome {
		if h.CheckMode {
			return module.HostOutcome{Result: module.Result{Skipped: true, Message: "check mode sends no traffic"}}
		}
		outcome := module.HostOutcome{Result: module.Result{Warnings: h.Warnings}, Err: h.Err}
		outcome.Result.Set("tests", append([]any{}, tests[h.Name]...))
		outcome.Result.Set("findings", lists.Map(lists.Filter(t.learnt.Findings, func(f record.Finding) bool { return slices.Contains(f.Hosts, h.Name) }), validation.FindingValue))
		if h.Err == nil && h.Args.Fatal {
			outcome.Err = validation.FatalError(h.Name, t.learnt, false)
		}
		return outcome
	})
}
