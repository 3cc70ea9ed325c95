package load

import (
	"errors"
	"reflect"
	"slices"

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

func namesSetBy(plays []*Play) runtimeNames {
	set := runtimeNames{names: map[string]bool{}}
	for _, play := range plays {
		for _, task := range slices.AppendSeq(slices.Clone(play.Handlers), Tasks(play.Steps)) {
			set.names[task.Register] = true
			if task.Module == nil || !slices.ContainsFunc(task.Module.Arguments(), func(a module.Argument) bool { return a.Rest }) {
				continue
			}
			set.all = set.all || len(task.MoreArgs) > 0
			for key := range task.Args.All() {
				set.names[value.Text(key)] = true
				set.all = set.all || value.HasTemplate(key)
			}
		}
	}
	return set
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
	reads   []reading
	unsure  bool
}

type reading struct {
	name    string
	value   any
	defined bool
}

func (f *foresight) Lookup(name string) (any, bool) {
	if name == "hostvars" || name == "ansible_facts" || slices.Contains(f.hidden, name) {
		f.unsure = true
		return nil, false
	}
	v, defined := f.scope.Lookup(name)
	if f.scope.Item.Has(name) || f.scope.Globals.Extra.Has(name) {
		return v, defined
	}
	f.reads = append(f.reads, reading{name, v, defined})
	mayBeSet := f.runtime.names[name] || f.runtime.all && !scope.SteersConnection(name)
	f.unsure = f.unsure || mayBeSet || !defined && (scope.MayBeFact(name) || name == "play_hosts" || name == "ansible_user" && !f.routing)
	return v, defined
}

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
