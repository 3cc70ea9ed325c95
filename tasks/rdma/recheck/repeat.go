package recheck

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma/recheck"
	"rdmarun/internal/record"
)

// A test that leaves a target in doubt is run again with morePartners, at most mostRetries times.
const morePartners, mostRetries = 3, 2

func (t *turn) check(ctx context.Context) error {
	for _, task := range t.plan.Tasks() {
		if task.Module != recheck.Perftest && !task.Recounts() {
			if err := t.repeat(ctx, task); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *turn) measure(ctx context.Context) error {
	tasks := t.plan.Tasks()
	tests := slices.DeleteFunc(slices.Clone(tasks), func(task recheck.Task) bool { return task.Module != recheck.Perftest })
	for _, task := range tests {
		if err := t.repeat(ctx, task); err != nil {
			return err
		}
	}
	if err := t.testPaths(ctx, tests); err != nil {
		return err
	}
	if i := slices.IndexFunc(tasks, recheck.Task.Recounts); i >= 0 {
		return t.repeat(ctx, tasks[i])
	}
	return nil
}

func (t *turn) repeat(ctx context.Context, task recheck.Task) error {
	for retries := 0; ; retries++ {
		hosts := t.cast(task)
		if len(hosts) == 0 {
			return nil
		}
		learnt, err := t.call(ctx, task, hosts, nil)
		if err == nil && task.Module == recheck.Perftest && retries < mostRetries && recheck.Doubted(learnt, t.targets) && t.reinforce(ctx) {
			t.fleet.Progress.Warn("the partners left a port in doubt, so the test is run again with more")
			t.learn(recheck.Proved(learnt, t.targets))
			continue
		}
		recheck.Excuse(&learnt, t.known.Recheck, t.targets)
		t.learn(learnt)
		return err
	}
}

func (t *turn) reinforce(ctx context.Context) bool {
	for _, n := range t.needs {
		n.Wanted = len(n.partners) + morePartners
	}
	return t.fill(ctx)
}

// cast returns the hosts that repeat a task, each target beside a partner so that
// the two are paired. A task for some hosts of a cluster is not repeated on the others.
func (t *turn) cast(task recheck.Task) (hosts []*module.Host) {
	all := t.plan.Tasks()
	takesPart := func(name string) bool {
		return task.Covers(name) || !slices.ContainsFunc(all, func(other recheck.Task) bool { return other.Module == task.Module && other.Covers(name) })
	}
	var targets, partners []*module.Host
	for i, host := range t.members {
		if t.result.Hosts[i].Err == nil && takesPart(host.Name) {
			targets = append(targets, host)
		}
	}
	if len(targets) == 0 {
		return nil
	}
	for _, name := range t.partners() {
		if host, err := t.fleet.Reach(name); err == nil && takesPart(name) {
			partners = append(partners, host)
		}
	}
	for i := range max(len(targets), len(partners)) {
		hosts = slices.Concat(hosts, targets[min(i, len(targets)):min(i+1, len(targets))], partners[min(i, len(partners)):min(i+1, len(partners))])
	}
	return hosts
}

// call runs a task's module on the hosts; with a path, on that pair alone.
func (t *turn) call(ctx context.Context, task recheck.Task, hosts []*module.Host, path []any) (record.Update, error) {
	mod := t.modules.Find(task.Module)
	var names []string
	for _, host := range hosts {
		names = append(names, host.Name)
	}
	calls := make([]module.Call, len(hosts))
	for i, host := range hosts {
		host, arguments, err := t.settle(task, host)
		if err == nil && task.Module == recheck.Perftest {
			arguments, err = paired(host, arguments, names, path)
		}
		if err == nil {
			calls[i], err = mod.Bind(host, arguments)
		}
		if err != nil {
			return record.Update{}, fmt.Errorf("the settings of %s: %w", task.Module, err)
		}
	}
	fleet := t.fleet
	fleet.Known, fleet.Absent, fleet.References = &t.known, nil, task.ReferenceGbps
	result := mod.RunFleet(ctx, fleet, calls)
	for _, test := range result.Update.Tests {
		t.fleet.FirstRound = max(t.fleet.FirstRound, test.Round+1)
	}
	for i, outcome := range result.Hosts {
		if own := t.indexOf(names[i]); own >= 0 {
			ours := &t.result.Hosts[own]
			ours.Err, ours.Result.Warnings = cmp.Or(ours.Err, outcome.Err), append(ours.Result.Warnings, outcome.Result.Warnings...)
		}
	}
	// The report keeps the earlier settings, so that a recheck of it is held to them too.
	if !task.Assumed || path != nil {
		result.Update.Settings = nil
	}
	return result.Update, ctx.Err()
}

func paired(host *module.Host, arguments *value.Dict, hosts []string, path []any) (*value.Dict, error) {
	pattern, err := host.Setting(recheck.Perftest+"_pattern", "")
	if given, _ := arguments.Get("pattern"); given != nil {
		pattern = value.Text(given)
	}
	arguments = recheck.Pair(arguments, pattern, hosts)
	if path != nil {
		arguments.Set("pattern", "auto")
		arguments.Set("pairs", []any{path})
	}
	return arguments, err
}

// testPaths tests alone each pair that failed though both its ports passed with others.
func (t *turn) testPaths(ctx context.Context, tests []recheck.Task) error {
	updated := *t.known.Recheck
	updated.Paths = nil
	tried := 0
	for _, path := range t.known.Recheck.Paths {
		var hosts []*module.Host
		var ends []any
		for _, port := range []string{path.Client, path.Server} {
			name := record.HostOf(port)
			if i, now := t.indexOf(name), t.successors(name)[port]; i >= 0 && t.result.Hosts[i].Err == nil && now != "" {
				hosts, ends = append(hosts, t.members[i]), append(ends, now)
			}
		}
		passed := len(hosts) == 2 && tried < recheck.MostPaths
		if passed {
			tried++
		}
		for _, task := range tests {
			if !passed || !task.Assumed && !task.Covers(hosts[0].Name) {
				continue
			}
			learnt, err := t.call(ctx, task, hosts, ends)
			if err != nil {
				return err
			}
			var verdict record.Update
			verdict, passed = recheck.JudgePath(path, learnt)
			t.learn(verdict)
		}
		if !passed {
			updated.Paths = append(updated.Paths, path)
		}
	}
	t.result.Update.Recheck = &updated
	return nil
}

// learn adds to what the step knows, and to what it will return.
func (t *turn) learn(learnt record.Update) {
	t.known.Learn(learnt)
	all := &t.result.Update
	var merged record.Record
	merged.Learn(record.Update{Findings: all.Findings})
	merged.Learn(record.Update{Findings: learnt.Findings})
	maps.Copy(all.Ports, learnt.Ports)
	maps.Copy(all.Systems, learnt.Systems)
	all.Findings, all.Topology = merged.Findings, cmp.Or(learnt.Topology, all.Topology)
	all.Tests, all.Untested = append(all.Tests, learnt.Tests...), append(all.Untested, learnt.Untested...)
	all.Settings = append(all.Settings, learnt.Settings...)
}
