package run

import (
	"context"
	"errors"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/record"
	"rdmarun/inventory"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/scope"
	"rdmarun/transport"
)

// state is how a task ended. A loop ends in the highest state of its items.
type state int

const (
	skipped state = iota + 1
	succeeded
	failed
	unreachable
	cancelled
)

// outcome is what a task, or one item of its loop, did on one host.
type outcome struct {
	state   state
	changed bool
	// ignored, fatal and hidden are ignore_errors or ignore_unreachable,
	// any_errors_fatal and no_log, as they turned out.
	ignored, fatal, hidden bool
	// unconditional marks a failure that failed_when and until have no say in.
	unconditional bool
	// result is what register stores.
	result      *value.Dict
	message     string
	warnings    []string
	diffs       []module.Diff
	runtimeVars scope.RuntimeVars
	update      record.Update
	notify      []*load.Task
	inclusions  []inclusion
	additions   []inventory.Addition
	delegated   []delegatedFacts
	// endsLoop marks an item after which there is no room for more.
	endsLoop bool
	// A loop has items, and each of those a label.
	items []*outcome
	label string
}

// delegatedFacts is what delegate_facts gives to the delegate.
type delegatedFacts struct {
	host        string
	runtimeVars scope.RuntimeVars
}

func failedOutcome(err error) *outcome {
	o := &outcome{result: value.NewDict("changed", false), unconditional: true}
	o.fail(err.Error())
	return o
}

func skippedOutcome(pairs ...any) *outcome {
	return &outcome{state: skipped, result: value.NewDict(append([]any{"changed", false, "skipped", true}, pairs...)...)}
}

// outcomeOf gives a module's answer the shape that Ansible's results have.
func outcomeOf(ctx context.Context, result module.Result, err error) *outcome {
	o := &outcome{
		state: succeeded, changed: result.Changed, result: result.Values.Clone(), message: result.Message,
		warnings: result.Warnings, diffs: result.Diffs, update: result.Update,
		runtimeVars: scope.RuntimeVars{Facts: result.Facts, Variables: result.Variables, Included: result.Included},
	}
	if result.Addition != nil && err == nil {
		o.additions = []inventory.Addition{*result.Addition}
	}
	o.result.Set("changed", result.Changed)
	o.result.Set("failed", false)
	if result.Message != "" && !result.NoMsg && !o.result.Has("msg") {
		o.result.Set("msg", result.Message)
	}
	if len(result.Warnings) > 0 {
		o.result.Set("warnings", result.Warnings)
	}
	if facts := registeredFacts(result); facts.Len() > 0 && !o.result.Has("ansible_facts") {
		o.result.Set("ansible_facts", facts)
	}
	switch {
	case err == nil && result.Skipped:
		o.state = skipped
		o.result.Set("skipped", true)
	case err == nil:
	case ctx.Err() != nil:
		o.interrupt()
	case errors.Is(err, transport.ErrUnreachable):
		o.state, o.message, o.unconditional = unreachable, err.Error(), true
		o.result.Set("unreachable", true)
		o.result.Set("msg", o.message)
		o.result.Delete("failed")
	default:
		o.fail(err.Error())
		if refusal, ok := errors.AsType[module.RefusalError](err); ok {
			o.result.Set("refused", refusal.Reason)
		}
		if period, ok := errors.AsType[timeoutError](err); ok {
			o.result.Set("timedout", value.NewDict("period", int(time.Duration(period).Seconds())))
		}
		o.unconditional = errors.Is(err, transport.ErrNoStatus) || errors.Is(err, transport.ErrTimeout) || errors.Is(err, context.DeadlineExceeded)
	}
	return o
}

func registeredFacts(result module.Result) *value.Dict {
	facts := result.Variables.Clone()
	for name, fact := range result.Facts.All() {
		facts.Set("ansible_"+value.Text(name), fact)
	}
	return facts
}

func (o *outcome) fail(message string) {
	o.state, o.message = failed, message
	o.result.Set("failed", true)
	o.result.Set("msg", message)
}

// failUnconditionally fails for a mistake in the playbook.
func (o *outcome) failUnconditionally(err error) {
	o.fail(err.Error())
	o.unconditional = true
}

func (o *outcome) interrupt() {
	o.fail(interrupted)
	o.state, o.unconditional = cancelled, true
}

func (o *outcome) status() record.TaskStatus {
	switch {
	case o.state == cancelled:
		return record.TaskInterrupted
	case o.state == skipped:
		return record.TaskSkipped
	case o.state == succeeded && o.changed:
		return record.TaskChanged
	case o.state == succeeded:
		return record.TaskOK
	case o.ignored:
		return record.TaskIgnored
	case o.state == unreachable:
		return record.TaskUnreachable
	}
	return record.TaskFailed
}
