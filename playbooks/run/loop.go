package run

import (
	"context"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
)

func (ht *hostTask) loop(ctx context.Context) *outcome {
	loop := ht.task.Loop
	items, err := loop.Items(ht.scope.Evaluator())
	if err != nil {
		// "when: list is defined" guards a loop over that list.
		if o := ht.checkWhen(); jinja.IsUndefined(err) && o != nil && o.state == skipped {
			return ht.applyErrorKeywords(o)
		}
		return ht.applyErrorKeywords(failedOutcome(err))
	}
	if len(items) == 0 {
		return ht.applyErrorKeywords(skippedOutcome("skipped_reason", "No items in the list", "results", []any{}))
	}
	run := &loopRun{hostTask: ht, items: items}
	widest := ht.widestOverlap()
	for width := widest; !run.ended && len(run.done) < len(items); {
		before, count := len(run.done), min(width, len(items)-len(run.done))
		if count > 1 {
			run.overlap(ctx, count)
		} else {
			ht.item = before
			run.keep(ht.runItem(ctx, items))
		}
		// Where items depend on each other, looking far ahead is wasted.
		if kept := len(run.done) - before; kept < count {
			width = max(kept, width/4, 1)
		} else {
			width = min(widest, 2*width)
		}
	}
	return summarise(run.done)
}

// loopRun is a loop under way on one host.
type loopRun struct {
	*hostTask
	items []any
	done  []*outcome
	ended bool
}

// keep takes the outcome of the next item, and reports whether the loop goes on.
func (r *loopRun) keep(o *outcome) bool {
	r.done = r.retain(r.done, o)
	if r.task.Register != "" {
		r.scope.Pending.Set(r.task.Register, o.result)
	}
	r.ended = o.endsLoop || o.state == cancelled || o.state == unreachable && !o.ignored
	if breakWhen := r.task.Loop.BreakWhen; !r.ended && len(breakWhen) > 0 {
		holds, ok := o.holds(r.scope.Evaluator(), breakWhen)
		r.ended = holds || !ok
	}
	return !r.ended
}

// widestOverlap returns how many items may share their round trips.
func (ht *hostTask) widestOverlap() int {
	// Each item that waits takes memory, so many hosts get fewer.
	const most, least, ofAllHosts = 100, 4, 2048
	task := ht.task
	// These keywords time each item, repeat it, or let it decide whether the next one runs.
	paced := task.Loop.Pause.Given() || len(task.Loop.BreakWhen)+len(task.Until) > 0 || task.Retries.Given() || task.Timeout.Given() || task.Async.Given() || task.IgnoreUnreachable.Given()
	if task.Module == nil || !task.Module.Overlaps || paced || task.DelegateTo.Given() || ht.recorded != nil || ht.witness != nil {
		return 1
	}
	return min(most, max(least, ofAllHosts/min(len(ht.members), ht.plan.Settings.Forks)))
}

// overlap runs some of the next count items.
func (r *loopRun) overlap(ctx context.Context, count int) {
	if r.task.Register != "" && r.scope.Pending.Variables == nil {
		r.scope.Pending.Variables = value.NewDict() // The items share it, and so each sees the result of the one before.
	}
	first, outcomes := len(r.done), make([]*outcome, count)
	fork := func(item int) *hostTask {
		ht, variables := *r.hostTask, *r.scope
		ht.scope, ht.item = &variables, item
		return &ht
	}
	err := module.Overlap(ctx, count, func(i int, turn *module.Turn) {
		ht := fork(first + i)
		ht.scope.Turn, ht.scope.Register = turn, r.task.Register
		outcomes[i] = ht.runItem(ctx, r.items)
	}, func(i int) bool { return r.keep(outcomes[i]) })
	if err != nil && !r.ended && len(r.done) < len(r.items) {
		ht := fork(len(r.done))
		ht.call = func(context.Context, request) (module.Result, error) { return module.Result{}, err }
		r.keep(ht.runItem(ctx, r.items))
	}
}

func (ht *hostTask) runItem(ctx context.Context, items []any) (o *outcome) {
	loop, reader := ht.task.Loop, ht.reader()
	ht.scope.Item = loop.Variables(reader, items, ht.item)
	if wait := reader.Seconds(loop.Pause, 0); wait > 0 && ht.item > 0 {
		pause(ctx, wait)
	}
	if reader.Err != nil {
		o = ht.applyErrorKeywords(failedOutcome(reader.Err))
	} else {
		o = ht.once(ctx)
	}
	o.result.Update(ht.scope.Item)
	o.label = value.Text(items[ht.item])
	if loop.Label.Given() {
		// A label is there to keep the item out of sight, even if it cannot be evaluated.
		o.label = value.Text(loop.Label.Value)
		if label := reader.Value(loop.Label); label != nil {
			o.label = value.Text(label)
		}
	}
	return o
}

// summarise makes one outcome of those of a loop's items.
func summarise(items []*outcome) *outcome {
	whole := &outcome{items: items}
	results := make([]any, len(items))
	var gravestCounted state
	for i, item := range items {
		results[i] = item.result
		whole.state = max(whole.state, item.state)
		if !item.ignored {
			gravestCounted = max(gravestCounted, item.state)
		}
		whole.changed, whole.hidden, whole.fatal = whole.changed || item.changed, whole.hidden || item.hidden, whole.fatal || item.fatal
		whole.warnings = append(whole.warnings, item.warnings...)
		whole.diffs = append(whole.diffs, item.diffs...)
		whole.notify = append(whole.notify, item.notify...)
		whole.inclusions = append(whole.inclusions, item.inclusions...)
		whole.additions = append(whole.additions, item.additions...)
		whole.delegated = append(whole.delegated, item.delegated...)
		module.Merge(&whole.update, item.update)
	}
	if gravestCounted >= failed {
		whole.state = gravestCounted
	} else {
		whole.ignored = whole.state >= failed
	}
	whole.result = value.NewDict("results", results, "changed", whole.changed, "skipped", whole.state == skipped)
	switch whole.state {
	case skipped:
		whole.result.Set("msg", "All items skipped")
	case succeeded:
		whole.result.Set("msg", "All items completed")
	case unreachable:
		whole.result.Update(value.NewDict("unreachable", true, "msg", "One or more items failed"))
	case failed, cancelled:
		whole.result.Update(value.NewDict("failed", true, "msg", "One or more items failed"))
	}
	return whole
}
