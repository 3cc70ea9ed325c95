package load

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/internal/source"
	"rdmarun/internal/value"
	"rdmarun/playbooks/internal/scope"
)

// runtimeNames are the variables that tasks may set.
type runtimeNames struct {
	names map[string]bool
	// all is set once a task computes the names that it sets.
	all bool
}

func (l *loader) namesSetBy(plays []*Play) runtimeNames {
	set := runtimeNames{names: map[string]bool{}}
	for _, play := range plays {
		for _, file := range play.hostFiles {
			l.addNamesIn(&set, file.names.Value, &play.Context)
		}
		for task := range play.allTasks() {
			l.addNamesSetBy(&set, task)
		}
	}
	return set
}

func (l *loader) addNamesSetBy(set *runtimeNames, task *Task) {
	set.names[task.Register] = true
	set.all = set.all || task.changesInventory()
	if loop := task.Loop; loop != nil && task.Include != nil {
		set.names[loop.Variable], set.names[loop.IndexVariable] = true, true
	}
	for _, body := range task.Include.preloaded() {
		for _, role := range body.roles {
			if !role.private {
				set.add(role.defaults)
				set.add(role.vars)
			}
		}
	}
	if task.Module != nil && task.Module.Name == "include_vars" {
		l.addIncludedNames(set, task)
	}
	if task.Module == nil || !slices.ContainsFunc(task.Module.Arguments(), func(a module.Argument) bool { return a.Rest }) {
		return
	}
	set.all = set.all || len(task.MoreArgs) > 0
	for key := range task.Args.All() {
		set.names[value.Text(key)] = true
		set.all = set.all || value.HasTemplate(key)
	}
}

func (r *runtimeNames) add(vars *value.Dict) {
	for _, name := range vars.Names() {
		r.names[name] = true
	}
}

func (l *loader) addIncludedNames(set *runtimeNames, task *Task) {
	name, _ := task.Args.Get("name")
	file, _ := task.Args.Get("file")
	switch {
	case len(task.MoreArgs) > 0 || value.HasTemplate(name) || name == nil && file == nil:
		set.all = true
	case name != nil:
		set.names[value.Text(name)] = true
	default:
		l.addIncludedFile(set, file, &task.Inherited)
	}
}

// addNamesIn adds the variables of every file that an entry of vars_files could name.
func (l *loader) addNamesIn(set *runtimeNames, names any, context *Inherited) {
	alternatives, isList := names.([]any)
	if !isList {
		alternatives = []any{names}
	}
	for _, name := range alternatives {
		l.addIncludedFile(set, name, context)
	}
}

func (l *loader) addIncludedFile(set *runtimeNames, name any, context *Inherited) {
	pattern := globOf(name, context)
	paths := slices.Concat(globIn(context.Files, pattern), globIn(context.Files, "vars/"+pattern))
	// A name that is all template may lead anywhere.
	set.all = set.all || len(paths) == 0 || pattern == "*"
	for _, path := range paths {
		vars, _ := l.peek(path).Value().(*value.Dict)
		set.add(vars)
	}
}

// foresight is a scope before the run. It notes what is read through it, and
// whether any of that could be different by the time the task runs.
type foresight struct {
	scope   *scope.Scope
	runtime runtimeNames
	// hidden are loop variables whose values are not known.
	hidden []string
	// routing is set while connection variables are read, which no fact can define.
	routing bool
	// gathered is set once the scope has the host's facts.
	gathered bool
	reads    []reading
	// neededFact is set when a fact was wanted that is not known.
	neededFact bool
	unsure     bool
}

// fixedNames are magic variables that no task changes.
const fixedNames words = "inventory_hostname inventory_hostname_short playbook_dir role_name role_path"

type reading struct {
	name    string
	value   any
	defined bool
}

func (f *foresight) Lookup(name string) (any, bool) {
	f.neededFact = f.neededFact || name == "ansible_facts" && !f.gathered
	if name == "hostvars" || name == "ansible_facts" && !f.gathered || slices.Contains(f.hidden, name) {
		f.unsure = true
		return nil, false
	}
	v, defined := f.scope.Lookup(name)
	if f.scope.Item.Has(name) || f.scope.Globals.Extra.Has(name) {
		return v, defined
	}
	f.reads = append(f.reads, reading{name, v, defined})
	isFact := strings.HasPrefix(name, "ansible_") && scope.MayBeFact(name)
	f.neededFact = f.neededFact || isFact && !defined
	isFixed := scope.SteersConnection(name) || f.gathered && isFact || f.runtime.all && fixedNames.has(name)
	mayBeSet := f.runtime.names[name] || f.runtime.all && !isFixed
	f.unsure = f.unsure || mayBeSet || !defined && (scope.MayBeFact(name) || name == "play_hosts") || f.followsRoute(name, defined)
	return v, defined
}

// followsRoute marks a variable that the run fills in from the way to the host.
func (f *foresight) followsRoute(name string, defined bool) bool {
	switch {
	case f.routing:
		return false
	case name == "ansible_host":
		_, hasOldName := f.scope.Lookup("ansible_ssh_host")
		return hasOldName
	}
	return !defined && (name == "ansible_user" || name == "ansible_ssh_host")
}

// Place gives a bad connection variable its line.
func (f *foresight) Place(name string, v any) source.Position { return f.scope.Place(name, v) }

// Names serves suggestions, and lookups that search the variables.
func (f *foresight) Names() []string { return f.scope.Names() }

// Read keeps lookups from files, which an earlier task may yet write.
func (f *foresight) Read(_, _ string) (*source.File, error) {
	f.unsure = true
	return nil, errors.New("not read before the run")
}

// Folders keeps lookups from running commands, too.
func (f *foresight) Folders() ([]string, error) {
	_, err := f.Read("", "")
	return nil, err
}

// sure reports whether what evaluate saw will be the same in the run.
func (f *foresight) sure(evaluate func(scope.Evaluator)) bool {
	f.unsure = false
	evaluate(scope.Evaluator{Variables: f, Files: f})
	return !f.unsure
}

// agrees reports whether a host would read just what another one did.
func agrees(host *scope.Scope, reads []reading) bool {
	for _, read := range reads {
		if v, defined := host.Lookup(read.name); defined != read.defined || !same(v, read.value) {
			return false
		}
	}
	return true
}

func same(a, b any) bool {
	switch a.(type) {
	case []any, *value.Dict:
		return reflect.DeepEqual(a, b)
	}
	return a == b
}
