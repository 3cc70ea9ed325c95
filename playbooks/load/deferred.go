package load

import (
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/scope"
)

// deferredError is something that cannot run, in a place that may never be reached: an
// unsupported task, or an included file with mistakes.
type deferredError struct {
	problems source.Problems
	way      []guard
}

// guard is a task on the way to a deferred error. For an include, body is what it must choose.
type guard struct {
	task *Task
	body *Body
}

const unreachedHint = "this stops the run only if a host reaches it"

// takeMistakes removes the errors since before from the problems, and returns them.
func (l *loader) takeMistakes(before int) (mistakes source.Problems) {
	recent := l.problems[before:]
	mistakes = lists.Filter(recent, func(p source.Problem) bool { return !p.Warning })
	l.problems = append(l.problems[:before], lists.Filter(recent, func(p source.Problem) bool { return p.Warning })...)
	return mistakes
}

// takeUnsupported is takeMistakes, but only if all are of things that Ansible has
// and rdmarun lacks. A misspelling is an error wherever it stands.
func (l *loader) takeUnsupported(before int) source.Problems {
	for _, problem := range l.problems[before:] {
		if !problem.Warning && !problem.Unsupported {
			return nil
		}
	}
	return l.takeMistakes(before)
}

func makeWarnings(problems source.Problems) {
	for i := range problems {
		problems[i].Warning = true
	}
}

func (p *Play) findDeferredErrors() {
	p.walk(func(task *Task, way []guard) {
		if task.Unsupported != nil {
			p.deferredErrors = append(p.deferredErrors, deferredError{task.Unsupported, extended(way, guard{task: task})})
		}
		for _, body := range task.Include.preloaded() {
			if body.Mistakes != nil {
				p.deferredErrors = append(p.deferredErrors, deferredError{body.Mistakes, extended(way, guard{task, body})})
			}
		}
	})
}

// reportDeferredErrors makes errors of those that nothing known keeps a host from, and
// warnings of the rest.
func (l *loader) reportDeferredErrors() {
	for _, play := range l.Plays {
		for _, deferred := range play.deferredErrors {
			reached := slices.ContainsFunc(play.hostsOrNone(), func(host string) bool {
				return l.reaches(deferred, false, func(task *Task) *scope.Scope { return l.Scope(play, &task.Inherited, host) })
			})
			for _, problem := range deferred.problems {
				if !reached {
					problem.Warning, problem.Hint = true, strings.TrimPrefix(problem.Hint+"; "+unreachedHint, "; ")
				}
				l.problems = append(l.problems, problem)
			}
		}
	}
}

// ReachableErrors returns the deferred errors that a host is bound for, now that its facts are
// known. scopeOf gives the host's variables in a task.
func (p *Plan) ReachableErrors(play *Play, scopeOf func(*Task) *scope.Scope) (problems source.Problems) {
	for _, deferred := range play.deferredErrors {
		if p.reaches(deferred, true, scopeOf) {
			problems = append(problems, deferred.problems...)
		}
	}
	return problems
}

// reaches reports whether a host must be expected to get to a deferred error. Conditions
// that are false excuse it, and so do those that rest on facts not yet known. One
// that rests on an earlier task's result does not: by then the host is changed.
func (p *Plan) reaches(deferred deferredError, gathered bool, scopeOf func(*Task) *scope.Scope) bool {
	for _, g := range deferred.way {
		task := g.task
		static := &staticScope{scope: scopeOf(task), runtime: p.runtime, gathered: gathered}
		if !task.selected {
			return false
		}
		if g.body != nil && task.Include.templated() {
			targets, _ := p.targetsOf(task, static)
			if !slices.ContainsFunc(targets, g.body.target.sameFiles) {
				return false
			}
			continue
		}
		if eachItem(task, static, func() bool { return mayBeSkipped(task, static) }) {
			return false
		}
	}
	return true
}

func (t Target) sameFiles(other Target) bool {
	one, _ := t.file("tasks", t.from[tasksFrom])
	two, _ := other.file("tasks", other.from[tasksFrom])
	return t.path == other.path && one == two
}

func mayBeSkipped(task *Task, static *staticScope) bool {
	for _, condition := range task.When {
		static.neededFact = false
		holds, sure, err := static.condition(condition)
		if sure && err == nil && !holds || !sure && (static.neededFact || strings.Contains(condition.Text, "ansible_")) {
			return true
		}
	}
	return false
}

// withoutRepeatedWarnings returns the problems, less the warnings that repeat an error.
func (l *loader) withoutRepeatedWarnings() source.Problems {
	isError := map[[2]string]bool{}
	for _, p := range l.problems {
		if !p.Warning {
			isError[[2]string{p.At.String(), p.Message}] = true
			isError[[2]string{p.At.String(), l.withoutHost[p.Message]}] = true
		}
	}
	return slices.DeleteFunc(l.problems, func(p source.Problem) bool { return p.Warning && isError[[2]string{p.At.String(), p.Message}] })
}
