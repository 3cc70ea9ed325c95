package python

import (
	"math/big"
	"slices"
)

// Loader turns a member of a shared list or mapping into a value, evaluating
// it if it is a template.
type Loader interface{ Load(member any) any }

// List is a list or a tuple. One that wraps shared data loads a member when it
// is first read, and copies the slice before any change.
type List struct {
	Tuple  bool
	fields []string // the names of a named tuple's items
	items  []any
	shared bool        // items must not be written
	loader Loader      // nil once items holds only values
	loaded map[int]any // kept so that a change to a member is not lost
}

// NewList returns a list of items, which it will never write to.
func NewList(items []any) *List {
	LimitItems(len(items))
	return &List{items: items, shared: true}
}

// NewTuple returns a tuple.
func NewTuple(items ...any) *List { return &List{items: items, shared: true, Tuple: true} }

// NewRecord returns a tuple whose items can also be read by name.
func NewRecord(fields []string, items ...any) *List {
	return &List{items: items, fields: fields, shared: true, Tuple: true}
}

// LazyList wraps shared data without copying it.
func LazyList(members []any, loader Loader) *List {
	return &List{items: members, shared: true, loader: loader}
}

func isScalar(v any) bool {
	switch v.(type) {
	case string, int64, bool, nil, float64, *big.Int:
		return true
	}
	return false
}

// Len returns the number of items.
func (l *List) Len() int { return len(l.items) }

// At returns the item at an index within range.
func (l *List) At(i int) any {
	if l.loader == nil || isScalar(l.items[i]) {
		return l.items[i]
	}
	item, ok := l.loaded[i]
	if !ok {
		if l.loaded == nil {
			l.loaded = map[int]any{}
		}
		item = l.loader.Load(l.items[i])
		l.loaded[i] = item
	}
	return item
}

// Items returns every item. The caller must not write to the slice.
func (l *List) Items() []any {
	if l.loader != nil && slices.ContainsFunc(l.items, func(v any) bool { return !isScalar(v) }) {
		items := make([]any, len(l.items))
		for i := range items {
			items[i] = l.At(i)
		}
		l.items = items
	}
	l.loader, l.loaded, l.shared = nil, nil, true
	return slices.Clip(l.items)
}

// Edit replaces the items by what change makes of them. It may write to its argument.
func (l *List) Edit(change func(items []any) []any) {
	if l.shared {
		l.items, l.shared = slices.Clone(l.Items()), false
	}
	l.items = change(l.items)
	LimitItems(len(l.items))
}
