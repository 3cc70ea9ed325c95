package load

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/scope"
)

// staticScope is a scope before the run. It notes what is read through it, and
// whether any of that could be different by the time the task runs.
type staticScope struct {
	scope   *scope.Scope
	runtime runtimeNames
	// hidden are loop variables whose values are not known.
	hidden []string
	// routing is set while connection variables are read, which no fact can define.
	routing bool
	// gathered is set once the scope has the host's facts.
	gathered bool
	reads    []variableRead
	dynamic  bool
}

// fixedNames are magic variables that no task changes.
const fixedNames wordList = "inventory_hostname inventory_hostname_short playbook_dir role_name role_path"

type variableRead struct {
	name    string
	value   any
	defined bool
}

func (f *staticScope) Lookup(name string) (any, bool) {
	if name == "hostvars" || name == "ansible_facts" && !f.gathered || slices.Contains(f.hidden, name) {
		f.dynamic = true
		return nil, false
	}
	v, defined := f.scope.Lookup(name)
	if f.scope.Item.Has(name) || f.scope.Globals.Extra.Has(name) {
		return v, defined
	}
	if !slices.ContainsFunc(f.reads, func(read variableRead) bool { return read.name == name }) {
		f.reads = append(f.reads, variableRead{name, v, defined})
	}
	isFact := strings.HasPrefix(name, "ansible_") && scope.MayBeFact(name)
	isFixed := scope.IsConnectionVariable(name) || f.gathered && isFact || f.runtime.all && fixedNames.has(name)
	mayBeSet := f.runtime.names[name] || f.runtime.all && !isFixed
	f.dynamic = f.dynamic || mayBeSet || !defined && (scope.MayBeFact(name) || name == "play_hosts") || f.followsRoute(name, defined)
	return v, defined
}

// followsRoute marks a variable that the run fills in from the way to the host.
func (f *staticScope) followsRoute(name string, defined bool) bool {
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
func (f *staticScope) Place(name string, v any) source.Position { return f.scope.Place(name, v) }

// Names serves suggestions, and lookups that search the variables.
func (f *staticScope) Names() []string { return f.scope.Names() }

// Read keeps lookups from files, which an earlier task may yet write.
func (f *staticScope) Read(_, _ string) (*source.File, error) {
	f.dynamic = true
	return nil, errors.New("not read before the run")
}

// Folders keeps lookups from running commands, too.
func (f *staticScope) Folders() ([]string, error) {
	_, err := f.Read("", "")
	return nil, err
}

// isStatic reports whether what evaluate saw will be the same in the run.
func (f *staticScope) isStatic(evaluate func(scope.Evaluator)) bool {
	f.dynamic = false
	evaluate(scope.Evaluator{Variables: f, Files: f, Caches: f.scope.Caches})
	return !f.dynamic
}

// beforeRun is isStatic for what gives one value.
func beforeRun[T any](static *staticScope, evaluate func(scope.Evaluator) (T, error)) (result T, sure bool, err error) {
	sure = static.isStatic(func(e scope.Evaluator) { result, err = evaluate(e) })
	return result, sure, err
}

func (f *staticScope) condition(condition value.Template) (holds, sure bool, err error) {
	return beforeRun(f, func(e scope.Evaluator) (bool, error) { return e.Condition(condition) })
}

// items returns a loop's items. Where they or the names of its variables are not known, it hides those variables.
func (f *staticScope) items(loop *Loop) (items []any, sure bool, err error) {
	var item, index string
	named := f.isStatic(func(e scope.Evaluator) { item, index = loop.names(&scope.Reader{Evaluator: e}) })
	f.runtime.all = f.runtime.all || !named
	if items, sure, err = beforeRun(f, loop.Items); !sure || !named || err != nil {
		f.hidden = []string{item, index}
	}
	return items, sure && named, err
}

// readsSame reports whether a host would read just what another one did.
func readsSame(host *scope.Scope, reads []variableRead) bool {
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
