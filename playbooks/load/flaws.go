package load

import (
	"slices"
	"strings"

	"rdmarun/internal/text/source"
	"rdmarun/playbooks/scope"
)

// flaw is something that cannot run, in a place that may never be reached: an
// unsupported task, or an included file with mistakes.
type flaw struct {
	problems source.Problems
	way      []guard
}

// guard is a task on the way to a flaw. For an include, body is what it must choose.
type guard struct {
	task *Task
	body *Body
}

const excuse = "this stops the run only if a host reaches it"

// takeMistakes removes the errors since before from the problems, and returns them.
func (l *loader) takeMistakes(before int) (mistakes source.Problems) {
	kept := l.problems[:before]
	for _, problem := range l.problems[before:] {
		if problem.Warning {
			kept = append(kept, problem)
		} else {
			mistakes = append(mistakes, problem)
		}
	}
	l.problems = kept
	return mistakes
}

// takeRefusal is takeMistakes, but only if all are of things that Ansible has
// and rdmarun lacks. A misspelling is an error wherever it stands.
func (l *loader) takeRefusal(before int) source.Problems {
	for _, problem := range l.problems[before:] {
		if !problem.Warning && !problem.Unsupported {
			return nil
		}
	}
	return l.takeMistakes(before)
}

func demote(problems source.Problems) {
	for i := range problems {
		problems[i].Warning = true
	}
}

func (p *Play) findFlaws() {
	p.walk(func(task *Task, way []guard) {
		if task.Refusal != nil {
			p.flaws = append(p.flaws, flaw{task.Refusal, extended(way, guard{task: task})})
		}
		for _, body := range task.Include.preloaded() {
			if body.Mistakes != nil {
				p.flaws = append(p.flaws, flaw{body.Mistakes, extended(way, guard{task, body})})
			}
		}
	})
}

// judgeFlaws makes errors of the flaws that nothing known keeps a host from, and
// warnings of the rest.
func (l *loader) judgeFlaws() {
	for _, play := range l.Plays {
		for _, flaw := range play.flaws {
			reached := slices.ContainsFunc(play.hostsOrNone(), func(host string) bool {
				return l.reaches(flaw, false, func(task *Task) *scope.Scope { return l.Scope(play, &task.Inherited, host) })
			})
			for _, problem := range flaw.problems {
				if !reached {
					problem.Warning, problem.Hint = true, strings.TrimPrefix(problem.Hint+"; "+excuse, "; ")
				}
				l.problems = append(l.problems, problem)
			}
		}
	}
}

// Obstacles returns the flaws that a host is bound for, now that its facts are
// known. scopeOf gives the host's variables in a task.
func (p *Plan) Obstacles(play *Play, scopeOf func(*Task) *scope.Scope) (problems source.Problems) {
	for _, flaw := range play.flaws {
		if p.reaches(flaw, true, scopeOf) {
			problems = append(problems, flaw.problems...)
		}
	}
	return problems
}

// reaches reports whether a host must be expected to get to a flaw. Conditions
// that are false excuse it, and so do those that rest on facts not yet known. One
// that rests on an earlier task's result does not: by then the host is changed.
func (p *Plan) reaches(flaw flaw, gathered bool, scopeOf func(*Task) *scope.Scope) bool {
	for _, g := range flaw.way {
		task := g.task
		sight := &foresight{scope: scopeOf(task), runtime: p.runtime, gathered: gathered}
		if !task.selected {
			return false
		}
		if g.body != nil && task.Include.templated() {
			targets, _ := p.targetsOf(task, sight)
			if !slices.ContainsFunc(targets, g.body.target.sameFiles) {
				return false
			}
			continue
		}
		if eachItem(task, sight, func() bool { return isExcused(task, sight) }) {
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

func isExcused(task *Task, sight *foresight) bool {
	for _, condition := range task.When {
		var holds bool
		var err error
		sight.neededFact = false
		sure := sight.sure(func(e scope.Evaluator) { holds, err = e.Condition(condition) })
		if sure && err == nil && !holds || !sure && (sight.neededFact || strings.Contains(condition.Text, "ansible_")) {
			return true
		}
	}
	return false
}

// withoutEchoes returns the problems, less the warnings that repeat an error.
func (l *loader) withoutEchoes() source.Problems {
	isError := map[[2]string]bool{}
	for _, p := range l.problems {
		if !p.Warning {
			isError[[2]string{p.At.String(), p.Message}] = true
			isError[[2]string{p.At.String(), l.withoutHost[p.Message]}] = true
		}
	}
	return slices.DeleteFunc(l.problems, func(p source.Problem) bool { return p.Warning && isError[[2]string{p.At.String(), p.Message}] })
}
