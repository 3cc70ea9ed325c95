package load

import (
	"slices"

	"rdmarun/playbooks/scope"
)

// Strategy says how the hosts of a play keep pace with each other.
type Strategy string

// The strategies. HostPinned is Free, but a host keeps its fork from task to task.
const (
	Linear     Strategy = "linear"
	Free       Strategy = "free"
	HostPinned Strategy = "host_pinned"
)

func (f fields) strategy(play *Play, context *Inherited) {
	play.Strategy = Linear
	f.staticKeyword("strategy", play, context, func(r *scope.Reader, k scope.Keyword) {
		name := r.Text(k, string(Linear))
		if play.Strategy = Strategy(shortName(name)); !slices.Contains([]Strategy{Linear, Free, HostPinned}, play.Strategy) {
			r.Fail(k.Unsupportedf("rdmarun does not support the strategy %q, only linear, free and host_pinned", name))
		}
	})
}

// IsBarrier reports whether hosts that go at their own pace must wait for each other
// at a step, because it holds a task that concerns them all.
func (p *Play) IsBarrier(step Step) bool {
	return anyTask([]Step{step}, func(task *Task) bool {
		if task.Meta == FlushHandlers {
			return anyTask(stepsOf(p.possibleHandlers.List), (*Task).concernsAll)
		}
		return task.concernsAll()
	})
}

func (t *Task) concernsAll() bool {
	if t.Module != nil {
		return t.Module.IsFleet() || wordList("add_host pause").has(t.Module.Name)
	}
	return t.Meta.ConcernsAll()
}

// anyTask looks through steps, and the includes among them that were loaded before the run.
func anyTask(steps []Step, is func(*Task) bool) bool {
	for task := range Tasks(steps) {
		if is(task) || slices.ContainsFunc(task.Include.preloaded(), func(body *Body) bool { return anyTask(body.Steps, is) }) {
			return true
		}
	}
	return false
}

func (l *loader) checkStrategy(play *Play) {
	if play.Strategy == Linear {
		return
	}
	for task := range play.allTasks() {
		if once := task.RunOnce; once.MayHold() && !task.concernsAll() {
			l.problems.Warnf(once.At, "run_once has no effect under the strategy %s: as in Ansible, every host runs the task", play.Strategy)
		}
	}
}

// RunsOnce reads run_once, which hosts that go at their own pace heed only where they all meet.
func (p *Play) RunsOnce(task *Task, reader *scope.Reader) bool {
	return reader.Bool(task.RunOnce, false) && (p.Strategy == Linear || task.concernsAll())
}
