package jinja

import (
	"rdmarun/internal/ansible/jinja/builtin"
	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/jinja/syntax"
	"rdmarun/internal/ansible/value"
)

// frame holds the variables that a block assigns; they end with the block.
type frame struct {
	parent   *frame
	assigned value.Dict
	page     *page // nil unless the template has blocks or extends another
	// held marks one that a macro, a block or a loop may use after its own block has ended.
	held bool
}

func (f *frame) hold() {
	for ; f != nil && !f.held; f = f.parent {
		f.held = true
	}
}

func (f *frame) child() *frame {
	if f == nil {
		return &frame{}
	}
	return &frame{parent: f, page: f.page}
}

func (e *evaluator) variable(name string, f *frame) any {
	for inner := f; inner != nil; inner = inner.parent {
		if found, ok := inner.assigned.Named(name); ok {
			return found
		}
	}
	if f.page != nil && name == "self" {
		return f.page
	}
	if found, ok := e.variables.Named(name); ok {
		return found
	}
	found, ok := e.fromScope(name)
	if !ok {
		found, ok = e.global(name)
	}
	if !ok {
		return e.undefined(name, f)
	}
	e.variables.Set(name, found)
	return found
}

func (o *origin) fromScope(name string) (any, bool) {
	if o.scope == nil {
		return nil, false
	}
	found, ok := o.scope.Lookup(name)
	return o.Load(found), ok
}

func (e *evaluator) global(name string) (any, bool) {
	switch {
	case name == "omit":
		return value.Omitted{}, true
	case name == "ansible_managed":
		return e.managed()
	case name == "vars":
		all, ok := e.scope.(Namespace)
		return python.LazyNames(all, e.origin), ok
	case isLookup(name):
		return python.Function(func(arguments python.Arguments) any { return e.lookup(name, arguments) }), true
	case library.Globals.Has(name):
		return python.Function(func(arguments python.Arguments) any {
			return e.invoke(library.Globals.Get(name), name, nil, arguments)
		}), true
	}
	return nil, false
}

// ConfiguredManaged is the name under which a scope gives the default of
// ansible_managed. No template can spell it.
const ConfiguredManaged = "ansible_managed of ansible.cfg"

// managed is ansible_managed where the user has no such variable. Only template files have it.
func (e *evaluator) managed() (any, bool) {
	if _, inFile := e.fromScope("template_fullpath"); !inFile {
		return nil, false
	}
	if configured, ok := e.fromScope(ConfiguredManaged); ok {
		return configured, true
	}
	return "Ansible managed", true
}

func (e *evaluator) undefined(name string, f *frame) *python.Failure {
	return python.Undefinedf("%q is undefined", name).Suggesting(name, func() []string { return e.names(f) })
}

// names returns the variables that a misspelt one might be meant for.
func (e *evaluator) names(f *frame) []string {
	names := e.variables.Names()
	for ; f != nil; f = f.parent {
		names = append(names, f.assigned.Names()...)
	}
	if all, ok := e.scope.(Namespace); ok {
		names = append(names, all.Names()...)
	}
	return names
}

func (e *evaluator) assign(target syntax.Expr, v any, f *frame) {
	e.offset = target.Offset()
	switch t := target.(type) {
	case *syntax.Name:
		f.assigned.Set(t.Name, v)
	case *syntax.List:
		items := python.Items(v)
		if len(items) != len(t.Items) {
			panic(python.Failf("cannot unpack %d values into %d names", len(items), len(t.Items)))
		}
		for i, item := range items {
			e.assign(t.Items[i], item, f)
		}
	case *syntax.Attribute:
		owner := e.eval(t.Of, f)
		namespace, ok := owner.(builtin.Namespace)
		if !ok {
			panic(python.Expected("a namespace", owner).Hinting("make one with namespace(), or change a mapping with update()"))
		}
		namespace.Members.Set(t.Name, v)
	}
}

func (f *frame) has(name string) bool {
	return f != nil && (f.assigned.Has(name) || f.parent.has(name))
}
