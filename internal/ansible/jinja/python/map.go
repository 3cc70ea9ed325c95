package python

import (
	"iter"
	"math"

	"rdmarun/internal/ansible/value"
)

// Names is a mapping whose members are computed on demand.
type Names interface {
	Lookup(name string) (any, bool)
	Names() []string
}

// Map is a dict. One that wraps shared data loads a member when it is first
// read, and copies the mapping before any change.
type Map struct {
	dict   *value.Dict
	names  Names       // in place of dict
	loader Loader      // nil once dict is this map's own and holds only values
	loaded *value.Dict // kept so that a change to a member is not lost

	keysEvaluated bool
}

// NewMap returns a mapping of alternating keys and values.
func NewMap(pairs ...any) *Map { return &Map{dict: value.NewDict(pairs...)} }

// LazyMap wraps shared data without copying it.
func LazyMap(dict *value.Dict, loader Loader) *Map { return &Map{dict: dict, loader: loader} }

// LazyNames wraps a mapping that is computed on demand.
func LazyNames(names Names, loader Loader) *Map { return &Map{names: names, loader: loader} }

// member returns the key as it is stored and its member, not yet loaded.
func (m *Map) member(key any) (stored, member any, ok bool) {
	if m.names != nil {
		if name, isName := key.(string); isName {
			member, ok = m.names.Lookup(name)
		}
		return key, member, ok
	}
	if member, ok = m.dict.Get(key); ok {
		return key, member, ok
	}
	if m.evaluateKeys() {
		return m.member(key)
	}
	for _, twin := range equalKeys(key) {
		if member, ok = m.dict.Get(twin); ok {
			return twin, member, true
		}
	}
	return key, nil, false
}

// evaluateKeys replaces the keys that are templates, and reports whether there
// were any. It waits for a key to be missed, so that a hit costs no scan.
func (m *Map) evaluateKeys() bool {
	if m.loader == nil || m.keysEvaluated {
		return false
	}
	found := false
	for key := range m.dict.All() {
		found = found || !isScalar(key)
	}
	if found {
		evaluated := &value.Dict{}
		for key, member := range m.dict.All() {
			evaluated.Set(asKey(m.loader.Load(key)), member)
		}
		m.dict = evaluated
	}
	m.keysEvaluated = true
	return found
}

func asKey(v any) any {
	if !isScalar(v) {
		panic(Expected("a string, number or boolean as a key", v))
	}
	return v
}

// equalKeys returns the keys that Python takes for the same: 1, 1.0 and True.
func equalKeys(key any) []any {
	if !IsNumber(key) {
		return nil
	}
	number := Float(key)
	if number != math.Trunc(number) || math.Abs(number) >= 1<<53 {
		return nil
	}
	if number == 0 || number == 1 {
		return []any{int64(number), number, number == 1}
	}
	return []any{int64(number), number}
}

// Has reports whether key is present, without loading its member.
func (m *Map) Has(key any) bool {
	_, _, ok := m.member(Defined(key))
	return ok
}

// Get returns the value of key.
func (m *Map) Get(key any) (any, bool) {
	key, member, ok := m.member(Defined(key))
	if !ok {
		return nil, false
	}
	return m.load(key, member), true
}

func (m *Map) load(key, member any) any {
	if m.loader == nil || isScalar(member) {
		return member
	}
	item, ok := m.loaded.Get(key)
	if !ok {
		if m.loaded == nil {
			m.loaded = &value.Dict{}
		}
		item = m.loader.Load(member)
		m.loaded.Set(key, item)
	}
	return item
}

// Len returns the number of keys.
func (m *Map) Len() int {
	if m.names != nil {
		return len(m.names.Names())
	}
	return m.dict.Len()
}

// Keys returns the keys in order, in a new slice.
func (m *Map) Keys() []any {
	if m.names != nil {
		return value.Strings(m.names.Names())
	}
	m.evaluateKeys()
	keys := make([]any, 0, m.dict.Len())
	for key := range m.dict.All() {
		keys = append(keys, key)
	}
	return keys
}

// All yields the keys and values in order.
func (m *Map) All() iter.Seq2[any, any] {
	return func(yield func(any, any) bool) {
		for _, key := range m.Keys() {
			if item, ok := m.Get(key); ok && !yield(key, item) {
				return
			}
		}
	}
}

// Pairs returns the keys and values as tuples, in a new slice.
func (m *Map) Pairs() []any {
	var pairs []any
	for key, item := range m.All() {
		pairs = append(pairs, NewTuple(key, item))
	}
	return pairs
}

// Clone returns a shallow copy.
func (m *Map) Clone() *Map {
	clone := NewMap()
	for key, item := range m.All() {
		clone.dict.Set(key, item)
	}
	return clone
}

// Changed reports whether m is no longer, or never was, a view of shared data.
func (m *Map) Changed() bool { return m.loader == nil }

func (m *Map) own() {
	if m.loader != nil {
		*m = *m.Clone()
	}
}

// Set gives key a value.
func (m *Map) Set(key, item any) {
	m.own()
	key, _, _ = m.member(asKey(key))
	m.dict.Set(key, item)
	LimitItems(m.dict.Len())
}

// Delete removes key, if it is present.
func (m *Map) Delete(key any) {
	m.own()
	key, _, _ = m.member(key)
	m.dict.Delete(key)
}
