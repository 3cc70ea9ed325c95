package run

import (
	"context"
	"fmt"
	"slices"

	"rdmarun/internal/source"
	"rdmarun/internal/value"
	"rdmarun/playbooks/internal/load"
	"rdmarun/playbooks/internal/scope"
)

// maxIncludeDepth ends includes that lead back to themselves. It leaves room for
// a file that includes itself to try again.
const maxIncludeDepth = 200

// inclusion is what one host is to include, for one item if the include has a loop.
type inclusion struct {
	target load.Target
	item   *value.Dict
}

// locate stands in for the module of an include.
func (j *job) locate() *outcome {
	target, err := j.plan.Locate(j.task.Include, j.scope.Evaluator())
	if err != nil {
		return failedOutcome(err)
	}
	return &outcome{
		state: succeeded, result: value.NewDict("changed", false, "failed", false, "include", target.String()),
		inclusions: []inclusion{{target, j.scope.Item}},
	}
}

// include runs an include and then what it names. Each host goes through its own
// items in order, together with the hosts that have the same file for theirs.
func (b *batch) include(ctx context.Context, task *load.Task, hosts []*host, within frame) {
	missing := b.missing(task, hosts, within)
	var chosen [][]inclusion
	if len(hosts) > 0 {
		t := b.task(ctx, task, hosts, within)
		hosts = t.workers
		for _, o := range t.outcomes {
			if o == nil {
				o = &outcome{}
			}
			chosen = append(chosen, o.inclusions)
		}
	}
	within.depth++
	for round := 0; ; round++ {
		var targets []load.Target
		groups, items := map[load.Target][]*host{}, map[*host]*value.Dict{}
		for i, h := range hosts {
			if round >= len(chosen[i]) || !h.running() {
				continue
			}
			next := chosen[i][round]
			if groups[next.target] == nil {
				targets = append(targets, next.target)
			}
			groups[next.target], items[h] = append(groups[next.target], h), next.item
		}
		if len(targets) == 0 {
			// With no host left the steps are still walked, for the fleet modules among them.
			if body := task.Include.Literal(); round == 0 && body != nil && len(missing) > 0 {
				within.concerned = missing
				b.steps(ctx, body.Steps, nil, within)
			}
			return
		}
		for _, target := range targets {
			within.concerned = slices.Concat(groups[target], missing)
			b.enter(ctx, task, target, groups[target], items, within)
		}
	}
}

func (b *batch) enter(ctx context.Context, task *load.Task, target load.Target, hosts []*host, items map[*host]*value.Dict, within frame) {
	if within.depth > maxIncludeDepth {
		b.refuse(source.Problem{At: task.At, Message: fmt.Sprintf("includes are nested more than %d deep, at %s", maxIncludeDepth, target)}, hosts)
		return
	}
	body := b.plan.Open(task.Include, target)
	if obstacle := body.Obstacle(); obstacle != nil {
		b.refuse(obstacle, only(hosts, (*host).running))
		return
	}
	if within.stretch.admits(body) {
		b.cast = b.cast.After(body)
	}
	for _, h := range hosts {
		if outer := h.items; items[h] != nil {
			h.items = append(slices.Clip(outer), items[h])
			defer func() { h.items = outer }()
		}
		for _, handler := range body.NewHandlers() {
			if h.handlerItems == nil {
				h.handlerItems = map[string][]*value.Dict{}
			}
			h.handlerItems[handler.Handler] = h.items
		}
	}
	b.steps(ctx, body.Steps, hosts, within)
}

// refuse stops the run for a mistake that showed only once these hosts got to it.
// No rescue catches that, but the always sections around it still run.
func (b *batch) refuse(err error, hosts []*host) {
	if len(hosts) == 0 {
		return
	}
	reason := b.secrets.hide(err.Error())
	for _, h := range hosts {
		h.fail(failure{reason: reason, final: true})
	}
	if b.record.Run.Error == "" {
		b.record.Run.Error = reason
	}
	b.stop("a mistake in the playbook")
	b.abort(failure{final: true}, "another host reached a mistake in the playbook")
}

// checkAhead stops the run before the first task of a play, if the hosts' facts
// show that one is bound for something that cannot run.
func (b *batch) checkAhead() {
	var problems source.Problems
	var bound []*host
	for _, h := range b.refresh(only(b.entered, (*host).running)) {
		if found := b.plan.Obstacles(b.Play, func(task *load.Task) *scope.Scope { return b.scopeOf(task, h) }); found != nil {
			problems, bound = append(problems, found...), append(bound, h)
		}
	}
	b.refuse(problems.Sorted(), bound)
}

// role runs the tasks of a role on the hosts that have not had them yet.
func (b *batch) role(ctx context.Context, block *load.Block, hosts []*host, within frame) {
	role := block.Role
	if !role.AllowDuplicates {
		hosts = only(hosts, func(h *host) bool { return !h.roles[role.Identity] })
	}
	before := make([]int, len(hosts))
	for i, h := range hosts {
		before[i] = h.tasksRun
	}
	b.steps(ctx, block.Body, hosts, within)
	for i, h := range hosts {
		// A role whose tasks were all skipped has not run.
		if h.leavingRole = false; h.tasksRun > before[i] && h.failure == nil {
			if h.roles == nil {
				h.roles = map[string]bool{}
			}
			h.roles[role.Identity] = true
		}
	}
}
