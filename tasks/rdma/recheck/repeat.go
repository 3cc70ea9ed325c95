package recheck

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma/recheck"
	"rdmarun/internal/record"
	"rdmarun/tasks/host/validation"
	"rdmarun/tasks/rdma/check"
	"rdmarun/tasks/rdma/nccl"
	"rdmarun/tasks/rdma/perftest"
	"rdmarun/tasks/rdma/topology"
)

// A test that leaves a target in doubt is run again with morePartners, at most mostRetries times.
const morePartners, mostRetries = 3, 2

// moreForLink are the hosts of two leaves, between which some route should take any of their links.
const moreForLink = 64

// repetition is one task of the earlier run, on the targets and their partners or on a path alone.
type repetition struct {
	task task
	// path failed though both its ports passed with others. lastOfPath marks the test that can clear it.
	path       *record.Path
	lastOfPath bool
	retries    int
}

// listRepetitions gives the playbook the numbers to loop over.
func (t *step) listRepetitions() {
	add := func(tasks []task, path *record.Path) (numbers []any) {
		for i, task := range tasks {
			numbers = append(numbers, int64(len(t.repetitions)))
			t.repetitions = append(t.repetitions, &repetition{task: task, path: path, lastOfPath: i == len(tasks)-1})
		}
		return numbers
	}
	t.set("checks", add(lists.Filter(t.tasks, func(task task) bool { return !task.measures() && !task.recounts() && !task.isCollective() }), nil))
	tests := lists.Filter(t.tasks, task.measures)
	measurements := add(tests, nil)
	successors := t.successors()
	paths := lists.Filter(t.fleet.Known.Recheck.Paths, func(path record.Path) bool {
		hosts, _ := t.endsOf(path, successors)
		return hosts != nil
	})
	for _, path := range paths[:min(len(paths), recheck.MostPaths)] {
		own := lists.Filter(tests, func(task task) bool { return task.assumed || task.Covers(record.HostOf(path.Client)) })
		measurements = append(measurements, add(own, &path)...)
	}
	measurements = append(measurements, add(lists.Filter(t.tasks, task.isCollective), nil)...)
	recounts := lists.Filter(t.tasks, task.recounts)
	t.set("measurements", append(measurements, add(recounts[:min(len(recounts), 1)], nil)...))
}

// repeat sets the value again where the playbook is to retry it.
func (t *step) repeat(ctx context.Context, r *repetition) error {
	if r.path != nil {
		return t.testPath(ctx, r)
	}
	learnt, err := t.call(ctx, r.task, t.hostsOf(r.task), nil)
	if err == nil && r.task.measures() && r.retries < mostRetries && t.reinforce(ctx, learnt) {
		t.fleet.Progress.Warn("the partners left a port or a link in doubt, so the test is run again with more")
		r.retries++
		for i := range t.result.Hosts {
			t.result.Hosts[i].Result.Set("again", t.result.Hosts[i].Err == nil)
		}
		t.result.Update = recheck.Proved(learnt, t.fleet.Known.Recheck, t.targets)
		return nil
	}
	if learnt.Topology != nil {
		t.plan.Follow(t.fleet.Known.Recheck, &learnt)
	}
	recheck.Excuse(&learnt, cmp.Or(learnt.Recheck, t.fleet.Known.Recheck), t.targets)
	t.result.Update = learnt
	return err
}

// reinforce finds more partners for what a test left in doubt, and reports whether it found any.
func (t *step) reinforce(ctx context.Context, learnt record.Update) bool {
	ports, links := recheck.Doubted(learnt, t.targets), recheck.LinksDoubted(t.fleet.Known, learnt)
	for _, n := range t.needs {
		switch {
		case n.ForLink && links:
			n.Wanted = len(n.partners) + max(2*len(n.partners), moreForLink)
		case !n.ForLink && ports:
			n.Wanted = len(n.partners) + morePartners
		}
	}
	return (ports || links) && t.fill(ctx)
}

// hostsOf returns the hosts that repeat a task, each target beside a partner so that
// the two are paired. A task for some hosts of a cluster is not repeated on the others.
func (t *step) hostsOf(own task) (hosts []*module.Host) {
	takesPart := func(name string) bool {
		return own.Covers(name) || !slices.ContainsFunc(t.tasks, func(other task) bool { return other.Module == own.Module && other.Covers(name) })
	}
	targets := lists.Filter(t.members, func(host *module.Host) bool { return !t.failed[host.Name] && takesPart(host.Name) })
	if len(targets) == 0 {
		return nil
	}
	var partners []*module.Host
	for _, name := range t.partners() {
		if host, err := t.fleet.Reach(name); err == nil && takesPart(name) {
			partners = append(partners, host)
		}
	}
	for i := range max(len(targets), len(partners)) {
		for _, side := range [][]*module.Host{targets, partners} {
			if i < len(side) {
				hosts = append(hosts, side[i])
			}
		}
	}
	if recheck.KeepsOrder(t.fleet.Known.Recheck) {
		order := lists.Index(t.plan.Inventory)
		slices.SortFunc(hosts, func(a, b *module.Host) int { return order[a.Name] - order[b.Name] })
	}
	return hosts
}

// endsOf returns a path's hosts and the ids that its ports have now, or nothing unless both can be tested.
func (t *step) endsOf(path record.Path, successors map[string]map[string]string) (hosts []*module.Host, ports [2]string) {
	for end, port := range []string{path.Client, path.Server} {
		name := record.HostOf(port)
		i, isTarget := t.places[name]
		if ports[end] = successors[name][port]; !isTarget || t.failed[name] || t.result.Hosts[i].Err != nil || ports[end] == "" {
			return nil, ports
		}
		hosts = append(hosts, t.members[i])
	}
	return hosts, ports
}

// testPath takes a path off the recheck's list once it has passed every test alone.
func (t *step) testPath(ctx context.Context, r *repetition) error {
	hosts, ports := t.endsOf(*r.path, t.successors())
	if hosts == nil || t.failedPaths[*r.path] {
		return nil
	}
	learnt, err := t.call(ctx, r.task, hosts, &ports)
	if err != nil {
		return err
	}
	kept, passed := recheck.JudgePath(*r.path, learnt)
	if t.failedPaths[*r.path] = !passed; passed && r.lastOfPath {
		kept.Recheck = new(*t.fleet.Known.Recheck)
		kept.Recheck.Paths = lists.Filter(kept.Recheck.Paths, func(path record.Path) bool { return path != *r.path })
	}
	t.result.Update = kept
	return nil
}

// successors gives, by host, the ids that its earlier ports have now.
func (t *step) successors() map[string]map[string]string {
	open, successors := recheck.OpenOf(t.fleet.Known.Recheck), map[string]map[string]string{}
	for _, host := range t.fleet.Known.Hosts {
		successors[host.Name] = t.plan.Successors(open, host.Name, host.Ports)
	}
	return successors
}

// call does a task's work on the hosts; with a pair, on those ports alone.
func (t *step) call(ctx context.Context, own task, hosts []*module.Host, pair *[2]string) (record.Update, error) {
	switch {
	case len(hosts) == 0:
		return record.Update{}, nil
	case own.Module == topology.Name:
		return callAs(ctx, t, own, hosts, topology.Run, func(args *topology.Arguments, _ map[string]string) {
			// The suspects include all that is open.
			if args.SwitchModules == "all" {
				args.SwitchModules = "suspects"
			}
		})
	case own.isCollective():
		return callAs(ctx, t, own, hosts, nccl.Run, func(args *nccl.Arguments, successors map[string]string) {
			args.Devices = renamed(args.Devices, successors)
		})
	case own.Module == check.Name:
		return callAs(ctx, t, own, hosts, check.Run, func(args *check.Arguments, successors map[string]string) {
			args.Devices = renamed(args.Devices, successors)
		})
	}
	present := lists.Set(namesOf(hosts))
	return callAs(ctx, t, own, hosts, perftest.Run, func(args *perftest.Arguments, successors map[string]string) {
		args.Devices, args.ReferenceGbps = renamed(args.Devices, successors), own.ReferenceGbps
		// The other patterns do not retest, so they could not tell a bad partner from a bad port.
		if pair != nil || !slices.Contains([]string{"soak", "incast", "loopback", "cross-rail"}, args.Pattern) {
			args.Pattern = "auto"
		}
		if pair != nil {
			args.Pairs = append(args.Pairs, *pair)
		}
		if !present[args.Hub] {
			args.Hub = ""
		}
	})
}

func callAs[A any](ctx context.Context, t *step, own task, hosts []*module.Host, run validation.Run[A], fit func(args *A, successors map[string]string)) (record.Update, error) {
	var members []validation.Member[A]
	successors := t.successors()
	for _, host := range hosts {
		member, err := memberOf[A](t.session, own, host)
		if err != nil {
			return record.Update{}, fmt.Errorf("the settings of %s: %w", own.Module, err)
		}
		fit(&member.Args, successors[host.Name])
		member.Vars.Devices = renamed(member.Vars.Devices, successors[host.Name])
		members = append(members, member)
	}
	fleet := t.fleet
	fleet.Absent = nil
	result, err := run(ctx, fleet, members)
	for i, host := range hosts {
		if target, isTarget := t.places[host.Name]; isTarget {
			if t.result.Hosts[target].Err = err; err == nil {
				t.result.Hosts[target] = module.HostOutcome{Err: result.Hosts[i].Err, Result: module.Result{Warnings: result.Hosts[i].Result.Warnings}}
			}
		}
	}
	if own.assumed {
		validation.RecordSettings(own.Module, fleet, members, &result.Update)
	}
	return result.Update, ctx.Err()
}
