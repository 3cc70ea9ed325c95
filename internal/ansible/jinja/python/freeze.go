package python

import "rdmarun/internal/ansible/value"

// frozenTuple is what Freeze makes of a tuple.
type frozenTuple struct {
	items  []any
	fields []string
}

// Freeze returns shared data from which Data makes a value that behaves just as v does. Unlike
// Export it evaluates nothing, so it gives up on a member that is still a template.
func Freeze(v any) (frozen any, ok bool) {
	var f freezer
	frozen = f.freeze(v, 0)
	return frozen, !f.failed
}

type freezer struct {
	// seen finds a list or mapping that is held twice, and so changes in both places.
	seen   map[any]bool
	failed bool
}

func (f *freezer) freeze(v any, depth int) any {
	if f.failed || value.IsPlain(v) {
		return v
	}
	switch v := v.(type) {
	case frozenTuple:
		return v
	case *List:
		if f.enter(v, depth) {
			return f.list(v, depth+1)
		}
	case *Map:
		if v.complete(); v.dict != nil && f.enter(v, depth) {
			return f.mapping(v, depth+1)
		}
	}
	f.failed = true
	return nil
}

func (f *freezer) enter(container any, depth int) bool {
	if f.seen == nil {
		f.seen = map[any]bool{}
	}
	first := !f.seen[container]
	f.seen[container] = true
	return first && depth < MaxDepth
}

func (f *freezer) list(l *List, depth int) any {
	items := l.items
	if !l.isUntouched() || !value.IsPlain(items) {
		items = make([]any, l.Len())
		for i, member := range l.items {
			if item, ok := l.loaded[i]; ok {
				member = item
			}
			items[i] = f.freeze(member, depth)
		}
	}
	if l.Tuple {
		return frozenTuple{items, l.fields}
	}
	return items
}

func (f *freezer) mapping(m *Map, depth int) any {
	if m.isUntouched() && value.IsPlain(m.dict) {
		m.lent = true
		return m.dict
	}
	dict := m.dict.Clone()
	for key, member := range m.dict.All() {
		if f.failed = f.failed || !isScalar(key); isScalar(member) {
			continue
		}
		if item, ok := m.loaded.Get(key); ok && needsLoading(member) {
			member = item
		}
		dict.Set(key, f.freeze(member, depth))
	}
	return dict
}
