package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/module/replay"
	"rdmarun/internal/record"
	"rdmarun/inventory"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/scope"
)

// taskRun is one task on the hosts of a batch. The hosts work in parallel and
// leave outcomes, which finish then applies in order.
type taskRun struct {
	*batch
	task    *load.Task
	within  frame
	entry   record.Task
	started time.Time
	// workers run the task. outcomes has nil for one that never started.
	workers  []*host
	outcomes []*outcome
	results  []record.TaskResult
	// runOnceHosts would have run the task too, were it not run once. What it learns goes
	// to the whole batch, even to hosts that are elsewhere in the play.
	runsOnce     bool
	runOnceHosts []*host
	update       record.Update
	added        []inventory.Addition
	// recorded is nil for a fleet module, each of whose calls is a step.
	recorded *replay.Step
	cache    jinja.Cache
}

func (b *batch) task(ctx context.Context, task *load.Task, hosts []*host, within frame) *taskRun {
	if within.section != nil {
		return b.freeTask(ctx, task, hosts[0], within)
	}
	// Every host reads these keywords again, and fails if they are wrong.
	first := scope.Reader{Evaluator: b.scopeOf(task, hosts[0]).Evaluator()}
	var others []*host
	once := b.RunsOnce(task, &first)
	if once {
		hosts, others = hosts[:1], hosts[1:]
	}
	t := b.begin(task, hosts, within)
	t.runsOnce, t.runOnceHosts = once, others
	var group errgroup.Group
	forks := b.plan.Settings.Forks
	group.SetLimit(min(forks, cmp.Or(first.Count(task.Throttle, 0), forks)))
	for i, h := range hosts {
		group.Go(func() error {
			if ctx.Err() == nil {
				t.perform(ctx, i, t.onHost(h, t.callAlone))
			}
			return nil
		})
	}
	_ = group.Wait() // failures are in the outcomes
	t.finish()
	return t
}

func (b *batch) begin(task *load.Task, hosts []*host, within frame) *taskRun {
	t := &taskRun{
		batch: b, task: task, within: within, started: time.Now(), workers: hosts,
		outcomes: make([]*outcome, len(hosts)), results: make([]record.TaskResult, len(hosts)),
		entry: record.Task{
			Play: b.secrets.Hide(b.Name), Name: task.Title(b.nameOf(task, hosts)), Module: "meta",
			Handler: within.handling, Place: task.At.String(), Overlaps: within.section != nil,
		},
	}
	if task.Module != nil {
		t.entry.Module = task.Module.Name
	} else if task.Include != nil {
		t.entry.Module = task.Action[strings.LastIndex(task.Action, ".")+1:]
	}
	if task.Module != nil && !task.Module.IsFleet() {
		t.recorded = b.recorder.Begin(t.entry, nil)
	}
	b.announcePlay()
	b.progress.TaskStarted(t.entry, namesOf(hosts))
	return t
}

// nameOf evaluates a task's name for its first host, or leaves it as written.
func (b *batch) nameOf(task *load.Task, hosts []*host) string {
	if task.Name == nil {
		return task.Action
	}
	written := value.Text(task.Name)
	if len(hosts) > 0 {
		evaluator := b.scopeOf(task, hosts[0]).Evaluator()
		b.secrets.AddPasswords(evaluator.Passwords()...)
		if name, err := evaluator.Resolve(task.Name); err == nil && value.Text(name) != written {
			return b.secrets.Hide(value.Text(name))
		}
	}
	return b.secrets.HideDistinct(written)
}

func (t *taskRun) onHost(h *host, call caller) *hostTask {
	variables := t.scopeOf(t.task, h)
	variables.Caches = t.task.Caches(&t.cache, len(t.workers))
	return &hostTask{taskRun: t, host: h, scope: variables, call: call, handlers: t.roles.Handlers}
}

func (t *taskRun) perform(ctx context.Context, i int, ht *hostTask) {
	started := time.Now()
	t.report(i, ht.host, ht.run(ctx), time.Since(started))
}

func (t *taskRun) report(i int, h *host, o *outcome, took time.Duration) {
	t.outcomes[i], t.results[i] = o, t.describe(h, o, took)
	if o.items = nil; t.task.Register == "" && o.state < failed {
		o.result = nil // which nothing reads, and which would wait here for the slowest host
	}
	t.progress.HostFinished(t.results[i])
}

func (t *taskRun) finish() {
	before := failedAmong(t.workers)
	var culprit *host
	var cause failure
	for i, h := range t.workers {
		o := t.outcomes[i]
		if o == nil {
			h.markCutShort(interrupted)
			continue
		}
		t.entry.Results = append(t.entry.Results, t.results[i])
		t.apply(h, o)
		f, failed := t.applyFailure(h, o, t.results[i])
		if failed && culprit == nil && (o.fatal || t.failsOthers(f)) {
			culprit, cause = h, f
		}
	}
	t.learn(t.update)
	t.entry.Seconds = time.Since(t.started).Seconds()
	if s := t.within.section; s != nil {
		s.finished.Add(t.entry)
	} else {
		t.record.Tasks = append(t.record.Tasks, t.entry)
	}
	t.progress.TaskFinished(t.entry)
	t.add(t.added, t.workers)

	if culprit != nil && t.within.section != nil {
		// The others are elsewhere in the play, and cannot follow this host into its rescue.
		if cause.final = cause.final || culprit.unreachable != ""; !cause.final {
			culprit = nil
		}
	}
	if culprit != nil {
		t.abort(cause, fmt.Sprintf("%q did not succeed on %s", t.entry.Name, culprit.name))
	}
	if failedAmong(t.workers) == before {
		return
	}
	if lost := failedAmong(t.entered); float64(lost)*100 > t.MaxFailPercentage*float64(len(t.members)) {
		t.abort(failure{final: true}, fmt.Sprintf("%d of %d hosts failed, which is over max_fail_percentage", lost, len(t.members)))
	}
}

// failsOthers reports whether a failure is that of a task run once on behalf of other hosts.
// Those that are elsewhere in the play cannot follow into a rescue.
func (t *taskRun) failsOthers(f failure) bool {
	return len(t.runOnceHosts) > 0 || t.runsOnce && f.final && slices.ContainsFunc(t.entered, (*host).running)
}

// apply carries out the effects of one host's outcome.
func (t *taskRun) apply(h *host, o *outcome) {
	if t.task.Register != "" {
		o.runtimeVars.Set(t.task.Register, o.result)
	}
	learners := []*host{h}
	if t.runsOnce {
		learners = t.members
	}
	for _, learner := range learners {
		t.runtimeVars.Add(learner.name, o.runtimeVars)
	}
	for _, sharer := range append([]*host{h}, t.runOnceHosts...) {
		if o.state != skipped && o.state != unreachable {
			sharer.tasksRun++
		}
		if o.state == cancelled {
			sharer.markCutShort(interrupted)
		}
	}
	for _, facts := range o.delegated {
		t.runtimeVars.Add(facts.host, facts.runtimeVars)
	}
	t.added = append(t.added, o.additions...)
	module.Merge(&t.update, o.update)
	if o.changed && (o.state == succeeded || o.ignored) {
		h.changed++
	}
	if o.state == succeeded {
		for _, handler := range o.notify {
			h.notified[handler.Handler] = true
		}
	}
}

// applyFailure takes a host that failed or was lost out of the running.
func (t *taskRun) applyFailure(h *host, o *outcome, result record.TaskResult) (f failure, isFailure bool) {
	f = failure{task: t.task, result: o.result, reason: t.entry.Name + ": " + result.Message, final: !t.within.rescuable}
	switch result.Status {
	case record.TaskFailed:
		// An abort may have reached the host while it worked, and no rescue undoes that.
		f.final = f.final || h.failure != nil && h.failure.final
		h.fail(f)
	case record.TaskUnreachable:
		h.markUnreachable(result.Message)
	default:
		return f, false
	}
	return f, true
}
