package load

import (
	"slices"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/playbooks/scope"
)

// hostFile is an entry of vars_files whose name depends on the host.
type hostFile struct {
	names scope.Keyword
	// layer is its place in Play.Vars.
	layer int
}

// varsFiles adds a play's vars_files. An entry that is a list names
// alternatives, of which the first that exists is read.
func (f fields) varsFiles(play *Play, context *Inherited) {
	for _, node := range f.node.Get("vars_files").OneOrMany() {
		names := scope.Keyword{Name: "vars_files", Value: node.Value(), At: node.At}
		f.checkJinja(names.Value)
		static := &staticScope{scope: f.Scope(play, context, "")}
		path, sure, err := beforeRun(static, func(e scope.Evaluator) (string, error) { return firstNamedFile(e, names, context.Files, "vars") })
		switch {
		case !sure || slices.ContainsFunc(static.reads, func(read variableRead) bool { return !read.defined }):
			play.hostFiles = append(play.hostFiles, hostFile{names, len(play.Vars)})
			play.Vars = append(play.Vars, nil)
		case err != nil:
			f.problems.Add(node.At, err)
		default:
			play.Vars = append(play.Vars, f.variablesFile(path, node.At))
		}
	}
}

// VarsVary reports whether hosts need VarsFor.
func (p *Play) VarsVary() bool { return len(p.hostFiles) > 0 }

// VarsFor returns the play's variables for the host of a scope. A file whose name
// needs a fact that is not there yet is left out.
func (p *Plan) VarsFor(play *Play, host *scope.Scope) ([]*value.Dict, error) {
	l, variables := p.loader, *host
	before := len(l.problems)
	variables.PlayVars = slices.Clone(play.Vars)
	for _, file := range play.hostFiles {
		path, err := firstNamedFile(variables.Evaluator(), file.names, host.Files, "vars")
		if err == nil {
			variables.PlayVars[file.layer] = l.variablesFile(path, file.names.At)
		} else if !jinja.IsUndefined(err) {
			l.problems.Add(file.names.At, err)
		}
	}
	return variables.PlayVars, l.takeMistakes(before).Err()
}

// checkVarsFiles reads the vars_files whose names the inventory settles, for the
// checks before the run.
func (l *loader) checkVarsFiles(play *Play) {
	if !play.VarsVary() {
		return
	}
	play.hostVars = map[string][]*value.Dict{}
	for _, host := range play.Hosts {
		vars, err := l.VarsFor(play, l.Scope(play, &play.Context, host))
		play.hostVars[host] = vars
		l.problems.Add(play.At, err)
	}
}
