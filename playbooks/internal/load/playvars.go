package load

import (
	"cmp"
	"errors"
	"slices"

	"rdmarun/internal/jinja"
	"rdmarun/internal/module"
	"rdmarun/internal/source"
	"rdmarun/internal/value"
	"rdmarun/internal/yamlfile"
	"rdmarun/playbooks/internal/scope"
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
	for _, node := range oneOrMany(f.node.Get("vars_files")) {
		names := scope.Keyword{Name: "vars_files", Value: node.Value(), At: node.At}
		f.checkJinja(names.Value)
		sight := &foresight{scope: f.Scope(play, context, "")}
		var path string
		var err error
		sure := sight.sure(func(e scope.Evaluator) { path, err = firstVarsFile(e, names, context.Files) })
		switch {
		case !sure || slices.ContainsFunc(sight.reads, func(read reading) bool { return !read.defined }):
			play.hostFiles = append(play.hostFiles, hostFile{names, len(play.Vars)})
			play.Vars = append(play.Vars, nil)
		case err != nil:
			f.problems.Add(node.At, err)
		default:
			play.Vars = append(play.Vars, f.variablesFile(path, node.At))
		}
	}
}

func firstVarsFile(evaluator scope.Evaluator, names scope.Keyword, files module.SearchPath) (string, error) {
	reader := &scope.Reader{Evaluator: evaluator}
	err := names.Problemf("needs the name of a file")
	for _, name := range reader.Texts(names) {
		var paths []string
		if paths, err = files.Find(module.Input{Path: name, Folder: "vars"}); err == nil {
			return paths[0], nil
		}
	}
	return "", cmp.Or(reader.Err, err)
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
		path, err := firstVarsFile(variables.Evaluator(), file.names, host.Files)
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

// prompts asks for the variables of vars_prompt that -e does not give.
func (f fields) prompts(play *Play, context *Inherited) {
	for _, node := range oneOrMany(f.node.Get("vars_prompt")) {
		if !f.is(node, yamlfile.Mapping, "an entry of vars_prompt") {
			continue
		}
		entry, before := fields{f.loader, node}, len(f.problems)
		if encrypt := cmp.Or(node.Get("encrypt"), node.Get("salt"), node.Get("salt_size")); encrypt != nil {
			f.problems.Addf(encrypt.At, "rdmarun does not support encrypt in vars_prompt")
		}
		entry.checkKeys("vars_prompt", "name prompt default private confirm unsafe encrypt salt salt_size")
		name := entry.variableName("name")
		if node.Get("name").IsNull() {
			f.problems.Addf(node.At, `an entry of vars_prompt needs a "name"`)
		}
		if f.hasMistakeSince(before) || f.Globals.Extra.Has(name) {
			continue
		}
		f.settle(scope.Keyword{Name: "vars_prompt", At: node.At}, play, context, func(r *scope.Reader, _ scope.Keyword) {
			if answer, given := entry.ask(r, name); given {
				play.Vars = append(play.Vars, value.NewDict(name, answer))
			} else if r.Err == nil {
				f.problems.Warnf(node.At, "%s stays undefined: nobody is asked, and it has no default", name)
			}
		})
	}
}

func (f fields) ask(r *scope.Reader, name string) (answer any, given bool) {
	fallback, prompt := r.Value(f.keyword("default", nil)), r.Text(f.keyword("prompt", nil), name)
	private, confirm := r.Bool(f.keyword("private", nil), true), r.Bool(f.keyword("confirm", nil), false)
	// Nobody should answer for a run that is already refused.
	if f.Settings.Ask == nil || r.Err != nil || f.hasMistakeSince(0) {
		return fallback, fallback != nil
	}
	if fallback != nil {
		prompt += " [" + value.Text(fallback) + "]"
	}
	text, err := f.Settings.Ask(prompt+": ", private)
	if err == nil && confirm {
		var again string
		if again, err = f.Settings.Ask("confirm "+prompt+": ", private); err == nil && again != text {
			err = errors.New("the two answers differ")
		}
	}
	if r.Fail(err); text == "" && fallback != nil {
		return fallback, true
	}
	if private {
		f.Passwords = append(f.Passwords, text)
	}
	if private || r.Bool(f.keyword("unsafe", nil), false) {
		return text, true
	}
	return value.Authored(text, source.Position{}), true
}
