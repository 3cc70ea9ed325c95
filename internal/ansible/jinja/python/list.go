package python

import (
	"math/big"
	"slices"
	"time"

	"rdmarun/internal/ansible/value"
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
	// texts holds the items of a list of strings that is searched again and again.
	texts    map[string]bool
	searches int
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

// needsLoading tells a member of shared data from a value.
func needsLoading(member any) bool {
	switch member.(type) {
	case string, int64, *List, *Map:
		return false
	case []any, *value.Dict, value.Template, time.Time, frozenTuple, Names:
		return true
	}
	return false
}

// isUntouched reports whether l wraps shared data of which no member was loaded.
func (l *List) isUntouched() bool { return l.loader != nil && len(l.loaded) == 0 }

// Len returns the number of items.
func (l *List) Len() int { return len(l.items) }

// At returns the item at an index within range.
func (l *List) At(i int) any {
	if l.loader == nil || !needsLoading(l.items[i]) {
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
	if l.loader != nil && slices.ContainsFunc(l.items, needsLoading) {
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
	l.items, l.texts, l.searches = change(l.items), nil, 0
	LimitItems(len(l.items))
}

// joined is l + other. Plain members of l stay unloaded, so that a fact grows by one copy an item.
func (l *List) joined(other *List) *List {
	LimitItems(l.Len() + other.Len())
	if l.loader == nil || !value.IsPlain(l.items) {
		return &List{items: slices.Concat(l.Items(), other.Items()), Tuple: l.Tuple}
	}
	if l.loaded == nil {
		l.loaded = map[int]any{}
	}
	// With loaded in common, a change to a member shows in both lists.
	joined := &List{Tuple: l.Tuple, shared: true, loader: l.loader, loaded: l.loaded}
	joined.items = slices.Concat(l.items, other.Items())
	return joined
}

// searchesBeforeIndex is about how many scans it costs to build an index.
const searchesBeforeIndex = 32

func (l *List) contains(item any) bool {
	text, isText := item.(string)
	if isText && l.texts != nil {
		return l.texts[text]
	}
	items := l.Items()
	if l.searches++; l.searches == searchesBeforeIndex {
		l.texts = indexOfTexts(items)
	}
	return slices.ContainsFunc(items, func(member any) bool {
		if other, ok := member.(string); ok && isText {
			return other == text
		}
		return Equal(member, item)
	})
}

// indexOfTexts is nil unless all items are strings.
func indexOfTexts(items []any) map[string]bool {
	texts := make(map[string]bool, len(items))
	for _, item := range items {
		text, ok := item.(string)
		if !ok {
			return nil
		}
		texts[text] = true
	}
	return texts
}
