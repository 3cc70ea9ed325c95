package jinja

import (
	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/jinja/syntax"
)

func (e *evaluator) loop(s *syntax.For, over any, depth int, f *frame, out *output) {
	state := &loop{next: iterate(over), depth: depth}
	if list, ok := over.(*python.List); ok && s.Filter == nil {
		state.items = make([]any, 0, list.Len())
	}
	if s.Filter != nil {
		state.next = e.filtered(s, state.next, f.child())
	}
	if s.Recursive {
		file := e.source
		state.recurse = func(over any) any {
			return e.inFile(file, func() any {
				var inner output
				e.loop(s, over, depth+1, f, &inner)
				return inner.result()
			})
		}
	}
	if s.HasState && (s.Filter != nil || s.Recursive) {
		f.hold()
	}
	inner := f.child()
	for ; state.has(state.index); state.index++ {
		e.step()
		if inner.held {
			inner = f.child()
		}
		inner.assigned.Clear()
		if s.HasState {
			inner.assigned.Set("loop", state)
		}
		e.assign(s.Target, state.items[state.index], inner)
		e.execute(s.Body, inner, out)
	}
	if len(state.items) == 0 {
		e.execute(s.Else, f.child(), out)
	}
}

// An iterator gives the next item, if there is one. Items are drawn as late as
// possible because the body may change the list, or what the filter tests.
type iterator func() (any, bool)

func iterate(over any) iterator {
	list, ok := over.(*python.List)
	if !ok {
		list = python.NewList(python.Items(over))
	}
	drawn := 0
	return func() (any, bool) {
		if mapping, ok := over.(*python.Map); ok && mapping.Changed() && mapping.Len() != list.Len() {
			panic(python.Failf("the mapping changed size during a loop over it"))
		}
		if drawn >= list.Len() {
			return nil, false
		}
		drawn++
		return list.At(drawn - 1), true
	}
}

func (e *evaluator) filtered(s *syntax.For, next iterator, f *frame) iterator {
	return func() (any, bool) {
		for item, ok := next(); ok; item, ok = next() {
			e.step()
			e.assign(s.Target, item, f)
			if python.Truth(e.eval(s.Filter, f)) {
				return item, true
			}
		}
		return nil, false
	}
}

// loop is the variable of that name.
type loop struct {
	items        []any // those drawn so far
	next         iterator
	index, depth int
	recurse      func(over any) any
	lastChanged  *python.List
}

// has draws items up to an index, and reports whether there is one there.
func (l *loop) has(index int) bool {
	for len(l.items) <= index {
		item, ok := l.next()
		if !ok {
			return false
		}
		l.items = append(l.items, item)
	}
	return index >= 0
}

func (l *loop) length() int {
	l.has(python.MaxItems)
	return len(l.items)
}

func (l *loop) item(index int) (any, bool) {
	if !l.has(index) {
		return nil, false
	}
	return l.items[index], true
}

func (*loop) Kind() string { return "a loop" }

func (l *loop) Attribute(name string) (any, bool) {
	switch name {
	case "index":
		return int64(l.index + 1), true
	case "index0":
		return int64(l.index), true
	case "revindex":
		return int64(l.length() - l.index), true
	case "revindex0":
		return int64(l.length() - l.index - 1), true
	case "length":
		return int64(l.length()), true
	case "depth":
		return int64(l.depth), true
	case "depth0":
		return int64(l.depth - 1), true
	case "first":
		return l.index == 0, true
	case "last":
		return !l.has(l.index + 1), true
	case "previtem":
		return l.item(l.index - 1)
	case "nextitem":
		return l.item(l.index + 1)
	case "cycle":
		return python.Function(l.cycle), true
	case "changed":
		return python.Function(l.changed), true
	}
	return nil, false
}

func (l *loop) cycle(arguments python.Arguments) any {
	if len(arguments.Positional) == 0 || arguments.Keywords != nil {
		panic(python.Failf("loop.cycle takes one or more values"))
	}
	return arguments.Positional[l.index%len(arguments.Positional)]
}

func (l *loop) changed(arguments python.Arguments) any {
	last := l.lastChanged
	l.lastChanged = python.NewTuple(arguments.Positional...)
	return last == nil || !python.Equal(last, l.lastChanged)
}

func (l *loop) Call(arguments python.Arguments) any {
	if l.recurse == nil || len(arguments.Positional) != 1 || arguments.Keywords != nil {
		panic(python.Failf("loop() takes one list, and only in a loop marked recursive"))
	}
	return l.recurse(arguments.Positional[0])
}
