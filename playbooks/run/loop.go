package run

import (
	"context"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
)

func (j *job) loop(ctx context.Context) *outcome {
	loop := j.task.Loop
	items, err := loop.Items(j.scope.Evaluator())
	if err != nil {
		// "when: list is defined" guards a loop over that list.
		if o := j.unmet(); jinja.IsUndefined(err) && o != nil && o.state == skipped {
			return j.weigh(o)
		}
		return j.weigh(failedOutcome(err))
	}
	if len(items) == 0 {
		return j.weigh(skippedOutcome("skipped_reason", "No items in the list", "results", []any{}))
	}
	var done []*outcome
	for j.item = range items {
		o := j.runItem(ctx, items)
		done = append(done, o)
		if j.task.Register != "" {
			j.scope.Pending.Set(j.task.Register, o.result)
		}
		if o.state == cancelled || o.state == unreachable && !o.ignored {
			break
		}
		if len(loop.BreakWhen) > 0 {
			if holds, ok := o.holds(j.scope.Evaluator(), loop.BreakWhen); holds || !ok {
				break
			}
		}
	}
	return summarise(done)
}

func (j *job) runItem(ctx context.Context, items []any) (o *outcome) {
	loop, reader := j.task.Loop, j.reader()
	j.scope.Item = loop.Variables(reader, items, j.item)
	if wait := reader.Seconds(loop.Pause, 0); wait > 0 && j.item > 0 {
		pause(ctx, wait)
	}
	if reader.Err != nil {
		o = j.weigh(failedOutcome(reader.Err))
	} else {
		o = j.once(ctx)
	}
	o.result.Update(j.scope.Item)
	o.label = value.Text(items[j.item])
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
		mergeFabric(&whole.fabric, item.fabric)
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
