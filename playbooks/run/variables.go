package run

import (
	"rdmarun/internal/lists"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/scope"
)

// scopeOf returns a host's variables in a task.
func (b *batch) scopeOf(task *load.Task, h *host) *scope.Scope {
	variables := b.plan.Scope(b.Play, &task.Inherited, h.name)
	variables.Play, variables.Runtime, variables.PlayRoles, variables.Outer = b.magic, b.runtimeVars, b.roles.Exported, h.items
	variables.Inventory, variables.Globals, variables.Hide = b.inventory, b.globals, b.secrets.AddValue
	if h.playVars != nil {
		variables.PlayVars = h.playVars
	}
	return variables
}

// mayRun reports whether a task's conditions hold, or cannot be evaluated.
func (b *batch) mayRun(task *load.Task, h *host) bool {
	unmet, err := b.scopeOf(task, h).Evaluator().FirstFalse(task.When)
	return err != nil || unmet == nil
}

// mayRunAnyItem is mayRun with each item of the task's loop, if it has one that can be evaluated.
func (b *batch) mayRunAnyItem(task *load.Task, h *host) bool {
	if task.Loop == nil {
		return b.mayRun(task, h)
	}
	variables := b.scopeOf(task, h)
	reader := &scope.Reader{Evaluator: variables.Evaluator()}
	items, err := task.Loop.Items(reader.Evaluator)
	for i := range items {
		variables.Item = task.Loop.Variables(reader, items, i)
		if unmet, err := reader.FirstFalse(task.When); err != nil || unmet == nil {
			return true
		}
	}
	return err != nil && b.mayRun(task, h)
}

// refresh brings up to date the variables that follow the run, and returns the
// hosts that can go on.
func (b *batch) refresh(hosts []*host) []*host {
	if len(hosts) > 0 {
		b.listHosts()
	}
	if !b.VarsVary() {
		return hosts
	}
	for _, h := range hosts {
		if facts := b.runtimeVars.Of(h.name).Facts; h.playVars == nil || facts != h.varsFacts {
			var err error
			h.playVars, err = b.plan.VarsFor(b.Play, b.scopeOf(&load.Task{Inherited: b.Context}, h))
			if h.varsFacts = facts; err != nil {
				b.stopForMistake(err, []*host{h})
			}
		}
	}
	return lists.Filter(hosts, (*host).running)
}

func (h *host) remains() bool { return h.lost() == "" && !h.ended }

// lostMembers counts only after a change, since hosts at their own pace each ask before each task.
func (b *batch) lostMembers() int {
	if b.countedAt != b.moves {
		b.lost, b.countedAt = len(b.members)-lists.Count(b.members, (*host).remains), b.moves
	}
	return b.lost
}

// listHosts brings the magic variables that list hosts up to date.
func (b *batch) listHosts() {
	lost := b.lostMembers()
	if lost == b.listed {
		return
	}
	// Batch after batch shares the play's list, for as long as none loses a host.
	if b.remaining == nil || lost > 0 || b.listed > 0 {
		b.remaining = make([]any, 0, len(b.everyHost))
		for _, h := range b.everyHost {
			if h.remains() {
				b.remaining = append(b.remaining, h.nameValue)
			}
		}
	}
	ofBatch := namesOf(lists.Filter(b.members, (*host).remains))
	b.listed, b.magic = lost, b.magic.Clone() // running tasks may be reading it
	b.magic.Set("ansible_play_batch", ofBatch)
	b.magic.Set("play_hosts", ofBatch)
	b.magic.Set("ansible_play_hosts", b.remaining)
}

// forgetLists follows a change to hosts that may be outside the batch.
func (b *batch) forgetLists() { b.listed, b.remaining = -1, nil }
