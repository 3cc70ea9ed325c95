package run

import (
	"context"
	"fmt"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
	"rdmarun/inventory"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/scope"
)

const (
	interrupted  = "the run was interrupted"
	stoppedEarly = "the run stopped early: "
)

// playState is what the batches of a play share.
type playState struct {
	*load.Play
	magic *value.Dict
	// inventory and globals follow add_host and its peers. ownsInventory is set once that is a copy, which can be added to.
	inventory     *inventory.Inventory
	globals       *scope.Globals
	ownsInventory bool
	ended         bool
	// everyHost is Hosts, and remaining is ansible_play_hosts, or nil if that must be listed again.
	everyHost []*host
	remaining []any
	// waiting are the batches to come, after the begun ones. They are numbered in a rollout.
	waiting  [][]string
	begun    int
	numbered bool
}

// batch takes some of a play's hosts through its steps.
type batch struct {
	*runner
	*playState
	members []*host
	// roles grows as roles are included.
	roles load.PlayRoles
	// entered are the members that were still in the run when the batch began.
	entered   []*host
	announced bool
	// listed is the number of lost members that the play's host lists reflect.
	listed int
	// lost is the number of lost members when moves was countedAt.
	lost, countedAt int
}

// frame is what the blocks around a step mean for it.
type frame struct {
	// rescuable is set within a block that has a rescue section.
	rescuable bool
	// concerned are the members that the includes around the step were meant for.
	concerned []*host
	depth     int
	// handling is set for a handler and what it includes.
	handling bool
	// section is set while the one host goes at its own pace.
	section *freeSection
}

func (b *batch) run(ctx context.Context) {
	for _, h := range b.members {
		if b.stopped != "" && hasWork(b.Steps...) {
			h.markCutShort(stoppedEarly + b.stopped)
		}
	}
	b.entered = lists.Filter(b.members, func(h *host) bool { return h.lost() == "" && b.stopped == "" })
	if b.listed = -1; len(b.entered) > 0 && ctx.Err() == nil {
		b.announcePlay()
	}
	// Even with no host left the steps are walked, so that fleet modules can
	// report the hosts as untested.
	steps, whole := b.Steps, frame{concerned: b.members}
	if first, ok := steps[0].(*load.Task); ok && first.Implicit && first.Module != nil {
		b.runLinear(ctx, steps[:1], b.entered, whole)
		steps = steps[1:]
	}
	if ctx.Err() == nil {
		b.checkDeferredErrors()
	}
	b.steps(ctx, steps, b.entered, whole)
	b.conclude(ctx)
	if b.lostMembers() != b.listed {
		b.forgetLists()
	}
}

func (b *batch) announcePlay() {
	if !b.announced {
		b.announced = true
		b.progress.PlayStarted(b.secrets.Hide(b.title()), namesOf(b.entered))
	}
}

func (b *batch) conclude(ctx context.Context) {
	for _, h := range b.entered {
		if h.failure != nil && (!h.failure.final || len(h.notified) > 0) {
			h.recordFailure(h.failure)
		}
	}
	if ctx.Err() != nil {
		return
	}
	if failedAmong(b.entered) == len(b.members) {
		b.stop("no host of the play %q was left", b.secrets.Hide(b.Name))
	}
	for _, handler := range b.roles.Handlers.List {
		if slices.ContainsFunc(b.entered, func(h *host) bool { return h.running() && h.notified[handler.Handler] }) {
			b.progress.Warn(fmt.Sprintf("%s: this handler did not run, because it was notified by one that comes after it", handler.At))
		}
	}
}

// failedAmong counts the hosts that are lost through their own fault.
func failedAmong(hosts []*host) int {
	return lists.Count(hosts, func(h *host) bool { return h.failed != "" || h.unreachable != "" })
}

func (b *batch) steps(ctx context.Context, steps []load.Step, hosts []*host, within frame) {
	if b.Strategy == load.Linear || within.section != nil {
		b.runLinear(ctx, steps, hosts, within)
	} else {
		b.runFree(ctx, steps, hosts, within)
	}
}

// runLinear takes all the hosts through each step before the next.
func (b *batch) runLinear(ctx context.Context, steps []load.Step, hosts []*host, within frame) {
	for _, step := range steps {
		for _, h := range hosts {
			if h.present() && h.failure != nil && h.failure.final && hasWork(step) {
				h.recordFailure(h.failure)
			}
		}
		hosts := lists.Filter(hosts, (*host).running)
		switch step := step.(type) {
		case *load.Block:
			if step.Role != nil {
				b.role(ctx, step, hosts, within)
			} else {
				b.block(ctx, step, hosts, within)
			}
		case *load.Task:
			b.step(ctx, step, hosts, within)
		}
	}
}

func (b *batch) step(ctx context.Context, task *load.Task, hosts []*host, within frame) {
	if task.Meta == load.FlushHandlers && task.Implicit {
		b.flush(ctx, hosts, within)
		return
	}
	hosts = b.refresh(hosts)
	switch {
	case b.ended:
	case ctx.Err() != nil:
		for _, h := range hosts {
			h.markCutShort(interrupted)
		}
	case task.Unsupported != nil:
		b.stopForMistake(task.Unsupported, lists.Filter(hosts, func(h *host) bool { return b.mayRunAnyItem(task, h) }))
	case task.Include != nil:
		b.include(ctx, task, hosts, within)
	case task.Module == nil:
		b.meta(ctx, task, hosts, within)
	case task.Module.IsFleet() && within.section != nil:
		b.stopForMistake(source.Problem{At: task.At, Message: fmt.Sprintf(
			"%s needs all hosts at once, so under the strategy %s it cannot stand in an include that only the run can name", task.Module.Name, b.Strategy),
		}, lists.Filter(hosts, func(h *host) bool { return b.mayRun(task, h) }))
	case task.Module.IsFleet():
		b.fleetTask(ctx, task, hosts, within)
	case len(hosts) > 0:
		b.task(ctx, task, hosts, within)
	}
}
