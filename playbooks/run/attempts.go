package run

import (
	"context"
	"fmt"
	"strings"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/inventory"
	"rdmarun/playbooks/scope"
)

// Ansible's defaults for until.
const (
	defaultRetries = 3
	defaultDelay   = 5 * time.Second
)

// attempts calls the module, and again for as long as until and retries ask.
func (ht *hostTask) attempts(ctx context.Context) *outcome {
	task, reader := ht.task, ht.reader()
	retries, delay := reader.Count(task.Retries, defaultRetries), reader.Seconds(task.Delay, defaultDelay)
	repeats := len(task.Until) > 0 || task.Retries.Given()
	prepared, way, err := ht.prepare()
	if reader.Fail(err); reader.Err != nil {
		return failedOutcome(reader.Err)
	}
	for attempt := 1; ; attempt++ {
		o := ht.attempt(ctx, prepared, way)
		if repeats {
			o.result.Set("attempts", attempt)
		}
		if ht.applyResultConditions(o); !repeats || o.unconditional || o.state == skipped || ht.satisfied(o) {
			return o
		}
		if attempt > retries {
			o.result.Set("attempts", max(1, retries)) // as Ansible counts
			o.result.Set("failed", true)
			switch message := fmt.Sprintf("until still did not hold at attempt %d", attempt); {
			case o.state == failed:
			case len(task.FailedWhen) > 0: // which has the last word on whether the host goes on
				o.warnings = append(o.warnings, message)
			default:
				o.state, o.message = failed, message
			}
			return o
		}
		if !pause(ctx, delay) {
			o.interrupt()
			return o
		}
	}
}

func (ht *hostTask) attempt(ctx context.Context, prepared request, way *link) *outcome {
	if ctx.Err() != nil || !way.acquire(ctx) {
		o := failedOutcome(ctx.Err())
		o.interrupt()
		return o
	}
	defer way.release()
	result, err := ht.call(ctx, prepared)
	if addition := result.Addition; addition != nil {
		if ht.pending == nil {
			ht.pending = map[string][]inventory.Addition{}
		}
		result.Changed = !ht.scope.Inventory.Has(*addition, ht.pending[addition.Host])
		ht.pending[addition.Host] = append(ht.pending[addition.Host], *addition)
	}
	if !prepared.showDiff {
		result.Diffs = nil
	}
	return outcomeOf(ctx, result, err)
}

// resultScope returns the scope of the conditions that judge an outcome.
func (ht *hostTask) resultScope(o *outcome) scope.Evaluator {
	variables := *ht.scope
	variables.Caches = nil // the result changes from one condition to the next
	variables.Pending = scope.RuntimeVars{Facts: ht.scope.Pending.Facts, Variables: ht.scope.Pending.Variables.Clone(), Included: ht.scope.Pending.Included.Clone()}
	variables.Pending.Add(o.runtimeVars)
	if ht.task.Register != "" {
		variables.Pending.Set(ht.task.Register, o.result)
	}
	return variables.Evaluator()
}

// applyResultConditions applies changed_when and failed_when.
func (ht *hostTask) applyResultConditions(o *outcome) {
	task := ht.task
	if o.unconditional || o.state == skipped || len(task.ChangedWhen)+len(task.FailedWhen) == 0 {
		return
	}
	evaluator := ht.resultScope(o)
	if len(task.ChangedWhen) > 0 {
		changed, ok := o.holds(evaluator, task.ChangedWhen)
		if !ok {
			o.result.Set("changed_when_result", o.message)
			return
		}
		o.changed = changed
		o.result.Set("changed", changed)
	}
	if len(task.FailedWhen) == 0 {
		return
	}
	fails, ok := o.holds(evaluator, task.FailedWhen)
	switch {
	case !ok:
		o.result.Set("failed_when_result", o.message)
		return
	case fails && o.state != failed:
		o.state, o.message = failed, "failed_when holds: "+conjunction(task.FailedWhen)
	case !fails && o.state == failed:
		o.state, o.message = succeeded, ""
	}
	o.result.Set("failed", fails)
	o.result.Set("failed_when_result", fails)
}

// satisfied reports whether no further attempt is wanted.
func (ht *hostTask) satisfied(o *outcome) bool {
	if len(ht.task.Until) == 0 {
		return o.state != failed
	}
	holds, ok := o.holds(ht.resultScope(o), ht.task.Until)
	return holds || !ok
}

// holds evaluates conditions, and fails the outcome if it cannot.
func (o *outcome) holds(evaluator scope.Evaluator, conditions []value.Template) (holds, ok bool) {
	unmet, err := evaluator.FirstFalse(conditions)
	if err != nil && o.state == failed {
		err = fmt.Errorf("%s; then %w", o.message, err)
	}
	if err != nil {
		o.failUnconditionally(err)
	}
	return unmet == nil, err == nil
}

func conjunction(conditions []value.Template) string {
	return strings.Join(lists.Map(conditions, func(c value.Template) string { return c.Text }), ", and ")
}

// pause waits, and reports false if the run was interrupted meanwhile.
func pause(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
