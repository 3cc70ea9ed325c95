package run

import (
	"context"
	"fmt"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/load"
)

// maxIncludeDepth ends includes that lead back to themselves. It leaves room for
// a file that includes itself to try again.
const maxIncludeDepth = 200

// inclusion is what one host is to include, for one item if the include has a loop.
type inclusion struct {
	target load.Target
	item   *value.Dict
}

// resolveInclude stands in for the module of an include.
func (ht *hostTask) resolveInclude() *outcome {
	target, err := ht.plan.Locate(ht.task.Include, ht.scope.Evaluator())
	if err != nil {
		return failedOutcome(err)
	}
	return &outcome{
		state: succeeded, result: value.NewDict("changed", false, "failed", false, "include", target.String()),
		inclusions: []inclusion{{target, ht.scope.Item}},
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
		b.stopForMistake(source.Problem{At: task.At, Message: fmt.Sprintf("includes are nested more than %d deep, at %s", maxIncludeDepth, target)}, hosts)
		return
	}
	body := b.plan.Open(task.Include, target)
	if problems := body.BlockingErrors(); problems != nil {
		b.stopForMistake(problems, lists.Filter(hosts, (*host).running))
		return
	}
	if within.section.firstInclude(body) {
		b.roles.Include(body, within.section != nil)
	}
	for _, h := range hosts {
		if outer := h.items; items[h] != nil {
			h.items = append(slices.Clip(outer), items[h])
			defer func() { h.items = outer }()
		}
		for _, handler := range body.NewHandlers() {
			h.handlerItems[handler.Handler] = h.items
		}
	}
	b.steps(ctx, body.Steps, hosts, within)
}
