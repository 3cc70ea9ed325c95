package load

import (
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/scope"
)

// deferredError is something that cannot run, in a place that may never be reached: an
// unsupported task, or an included file with mistakes.
type deferredError struct {
	problems source.Problems
	route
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

// neverDefer is for a task's conditions and loop, which are evaluated to see whether it runs.
func (l *loader) neverDefer(before int) {
	for i := before; i < len(l.problems); i++ {
		l.problems[i].Unsupported = false
	}
}

func makeWarnings(problems source.Problems) {
	for i := range problems {
		problems[i].Warning = true
	}
}

func (p *Play) findDeferredErrors() {
	var ends []route
	p.notifiers = map[string][]route{}
	p.walk(func(task *Task, way []guard) {
		here := route{extended(way, guard{task: task}), ends}
		if task.Unsupported != nil {
			p.deferredErrors = append(p.deferredErrors, deferredError{task.Unsupported, here})
		}
		for _, body := range task.Include.preloaded() {
			if body.Mistakes != nil {
				p.deferredErrors = append(p.deferredErrors, deferredError{body.Mistakes, route{extended(way, guard{task, body}), ends}})
			}
		}
		if task.Meta.ends() {
			ends = extended(ends, here)
		}
		for _, topic := range value.AsList(task.Notify.Value) {
			if name, ok := topic.(string); ok && task.Module != nil && task.Handler == "" {
				for _, handler := range p.possibleHandlers.reached(name) {
					p.notifiers[handler.Handler] = append(p.notifiers[handler.Handler], here)
				}
			}
		}
	})
}

// reportDeferredErrors makes errors of those that some host is bound for, and warnings of the rest.
func (l *loader) reportDeferredErrors() {
	for _, play := range l.Plays {
		hosts := play.Hosts
		if len(l.Hosts) == 0 {
			hosts = play.hostsOrNone()
		}
		for _, deferred := range play.deferredErrors {
			reached := slices.ContainsFunc(hosts, func(host string) bool {
				return traveller{l.Plan, play, false, func(task *Task) *scope.Scope { return l.Scope(play, &task.Inherited, host) }}.mustTake(deferred.route)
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
		if (traveller{p, play, true, scopeOf}).mustTake(deferred.route) {
			problems = append(problems, deferred.problems...)
		}
	}
	return problems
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
