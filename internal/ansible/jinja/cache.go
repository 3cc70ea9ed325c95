package jinja

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/jinja/syntax"
	"rdmarun/internal/ansible/value"
)

// Cache keeps the last result of each template, and gives it again while the variables that
// it read are the same. So a list that is a template is built once, not for each host and item.
// It takes a list or mapping to be the same if it is at the same address, so none that a
// scope gives may change. The zero value is empty, and it is safe for concurrent use.
type Cache struct{ slots sync.Map }

// Versioned is a Namespace that is replaced by an unequal one when anything in it changes.
// Only results that read no other kind are reused.
type Versioned interface {
	Namespace
	IsVersioned()
}

// Caching is a Namespace with a Cache for its own templates, which are evaluated for whoever reads them.
type Caching interface {
	Namespace
	Cache() *Cache
}

// mostMisses is how many times in a row a result is kept in vain before the template is left alone.
const mostMisses = 3

type slot struct {
	last   atomic.Pointer[cached]
	misses atomic.Int64
}

type cached struct {
	reads  []variableRead
	result any
}

type variableRead struct {
	name    string
	value   any
	defined bool
}

func (c *Cache) slot(part any) *slot {
	found, ok := c.slots.Load(part)
	if !ok {
		found, _ = c.slots.LoadOrStore(part, &slot{})
	}
	return found.(*slot)
}

// slots yields those of a template or a loop, in the order in which they are tried.
func (o *origin) slots(part any, yield func(*slot) bool) {
	if o.ownCache != nil && !yield(o.ownCache.slot(part)) {
		return
	}
	for _, cache := range o.caches {
		if !yield(cache.slot(part)) {
			return
		}
	}
}

// recall returns what a template gave for the same variables, if that was kept.
func (o *origin) recall(part any) (result any, found bool) {
	o.slots(part, func(s *slot) bool {
		if last := s.last.Load(); last != nil && o.scope != nil && last.holdsIn(o.scope) {
			s.misses.Store(0)
			result, found = python.Data(last.result), true
		}
		return !found
	})
	return result, found
}

// remember returns what evaluate gives, and keeps it for recall if evaluate says that it may.
func (o *origin) remember(part any, evaluate func() (result any, keep bool)) any {
	scope, ok := o.scope.(Namespace)
	var waiting []*slot
	o.slots(part, func(s *slot) bool {
		if ok && s.misses.Load() < mostMisses {
			waiting = append(waiting, s)
		}
		return ok
	})
	if len(waiting) == 0 {
		result, _ := evaluate()
		return result
	}
	watched, before := &watcher{Namespace: scope, evaluation: o.evaluation}, o.unrepeatable
	o.scope = watched
	result, keep := evaluate()
	o.scope, watched.done = scope, true
	var kept *cached
	if keep && o.unrepeatable == before {
		if frozen, ok := python.Freeze(result); ok {
			kept = &cached{watched.reads, frozen}
		}
	}
	// A miss counts only now, or hosts that start at once would use them all up.
	for _, s := range waiting {
		s.misses.Add(1)
		s.last.Store(kept)
	}
	return result
}

// standsAlone reports whether a loop that starts now rests on nothing but the scope.
func (e *evaluator) standsAlone(f *frame) bool {
	return len(e.caches) > 0 && f.parent == nil && f.page == nil && f.assigned.Len() == 0 && !e.edited && e.unrepeatable == e.unrepeatableAtStart
}

// sharedLoop lets hosts share a loop over all of them, though the file around it has their own name.
func (e *evaluator) sharedLoop(s *syntax.For, f *frame) any {
	if result, found := e.recall(s); found {
		return result
	}
	return e.remember(s, func() (any, bool) {
		e.variables.Clear() // so that each is read through the watcher
		var out output
		e.loop(s, e.eval(s.Items, f), 1, f, &out)
		return out.result(), !e.edited
	})
}

// mayEdit reports whether a call may change a list or mapping. Any name but a global's may stand for a method that does.
func mayEdit(callee syntax.Expr, f *frame) bool {
	switch n := callee.(type) {
	case *syntax.Name:
		return f.has(n.Name) || !library.Globals.Has(n.Name)
	case *syntax.Attribute:
		return !library.Methods.Has(n.Name) || library.Edits(n.Name)
	}
	return true
}

// holdsIn reads the variables in the order that the template did, so it reads none that the template would not.
func (c *cached) holdsIn(scope Scope) bool {
	return !slices.ContainsFunc(c.reads, func(read variableRead) bool {
		now, defined := scope.Lookup(read.name)
		return defined != read.defined || !unchanged(now, read.value)
	})
}

// shortList is the length up to which lists are compared by item, since some, as group_names, are made for each reading.
const shortList = 64

func unchanged(a, b any) bool {
	switch a := a.(type) {
	case []any:
		other, ok := b.([]any)
		return ok && len(a) == len(other) && (len(a) == 0 || &a[0] == &other[0] || len(a) <= shortList && slices.EqualFunc(a, other, unchanged))
	case float64:
		other, ok := b.(float64)
		return ok && math.Float64bits(a) == math.Float64bits(other)
	case value.Template: // whose own variables are among the reads
		other, ok := b.(value.Template)
		return ok && a.Text == other.Text && a.Sealed == other.Sealed
	case *value.Dict, Versioned:
		return a == b
	}
	return value.CanBeKey(a) && a == b
}

// watcher notes the variables that are read through it, until it is done.
type watcher struct {
	Namespace
	evaluation *evaluation
	reads      []variableRead
	seen       value.Dict
	done       bool
}

func (w *watcher) Lookup(name string) (any, bool) {
	found, defined := w.Namespace.Lookup(name)
	if _, seen := w.seen.Named(name); !seen && !w.done {
		w.seen.Set(name, nil)
		w.reads = append(w.reads, variableRead{name, found, defined})
	}
	return found, defined
}

func (w *watcher) Names() []string {
	w.evaluation.unrepeatable++
	return w.Namespace.Names()
}
