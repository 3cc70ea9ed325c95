package run

import (
	"context"

	"rdmarun/playbooks/load"
)

func (b *batch) meta(ctx context.Context, task *load.Task, hosts []*host, within frame) {
	if task.Meta.ConcernsAll() {
		hosts = hosts[:min(1, len(hosts))] // the first host decides for all
	}
	chosen := b.choose(task, hosts, within)
	if len(chosen) == 0 {
		return
	}
	switch task.Meta {
	case load.FlushHandlers:
		b.flush(ctx, chosen, within)
	case load.EndHost:
		for _, h := range chosen {
			h.end()
		}
	case load.EndPlay, load.EndBatch:
		b.ended = task.Meta == load.EndPlay
		for _, h := range b.entered {
			h.end()
		}
	case load.EndRole:
		for _, h := range chosen {
			h.leavingRole = true
		}
	case load.ClearFacts:
		for _, h := range chosen {
			b.runtimeVars.ForgetFacts(h.name)
		}
	case load.ClearHostErrors:
		b.clearErrors()
	case load.RefreshInventory:
		b.refreshInventory(chosen)
	case load.ResetConnection:
		within.section.unlocked(func() { b.connections.reset(namesOf(chosen)) })
	case load.Noop:
	}
}

// clearErrors undoes no abort: the hosts are then only on their way out.
func (b *batch) clearErrors() {
	if b.stopped != "" {
		return
	}
	for _, name := range b.Hosts {
		b.hosts[name].clearErrors()
	}
	b.forgetLists()
}

// choose returns the hosts for which a meta statement's conditions hold. A
// condition that cannot be evaluated fails its host.
func (b *batch) choose(task *load.Task, hosts []*host, within frame) (chosen []*host) {
	var broken []*host
	var outcomes []*outcome
	for _, h := range hosts {
		switch unmet, err := b.scopeOf(task, h).Evaluator().FirstFalse(task.When); {
		case err != nil:
			broken, outcomes = append(broken, h), append(outcomes, failedOutcome(err))
		case unmet == nil:
			chosen = append(chosen, h)
		}
	}
	if len(broken) > 0 {
		t := b.begin(task, broken, within)
		for i, h := range broken {
			t.report(i, h, outcomes[i], 0)
		}
		t.finish()
	}
	return chosen
}
