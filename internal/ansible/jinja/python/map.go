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

// Deferred is Names that stand for plain data, and put off building all of it.
type Deferred interface {
	Names
	Dict() *value.Dict
}

// Map is a dict. One that wraps shared data loads a member when it is first
// read, and copies the mapping before any change.
type Map struct {
	dict   *value.Dict
	names  Names       // in place of dict
	loader Loader      // nil if dict holds only values
	loaded *value.Dict // kept so that a change to a member is not lost

	// owned is set once m is more than a view, and lent while another holds dict too, so that a change needs a copy.
	owned, lent, keysEvaluated bool
}

// NewMap returns a mapping of alternating keys and values.
func NewMap(pairs ...any) *Map { return &Map{dict: value.NewDict(pairs...), owned: true} }

// LazyMap wraps shared data without copying it.
func LazyMap(dict *value.Dict, loader Loader) *Map { return &Map{dict: dict, loader: loader} }

// LazyNames wraps a mapping that is computed on demand.
func LazyNames(names Names, loader Loader) *Map { return &Map{names: names, loader: loader} }

// complete makes a view of a Deferred a view of its data, which can be shared.
func (m *Map) complete() {
	if deferred, ok := m.names.(Deferred); ok {
		m.names, m.dict = nil, deferred.Dict()
	}
}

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
	if m.owned || m.keysEvaluated || m.dict.HasOnlyNames() {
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
	if name, isName := key.(string); isName && m.names != nil {
		if item, ok := m.loaded.Named(name); ok {
			return item, true
		}
	}
	key, member, ok := m.member(Defined(key))
	if !ok {
		return nil, false
	}
	return m.load(key, member), true
}

// Peek looks at of[outer][inner] where of is hostvars or its like, which spares a loop over all hosts
// a mapping for each. It gives a scalar or says that inner is absent, and otherwise ok is false.
func Peek(of, outer, inner any) (scalar any, absent, ok bool) {
	m, _ := of.(*Map)
	first, _ := outer.(string)
	second, isName := inner.(string)
	if m == nil || m.names == nil || first == "" || !isName || m.loaded.Has(outer) {
		return nil, false, false
	}
	member, _ := m.names.Lookup(first)
	names, ok := member.(Names)
	if !ok {
		return nil, false, false
	}
	scalar, present := names.Lookup(second)
	return scalar, !present, !present || isScalar(scalar)
}

func (m *Map) load(key, member any) any {
	if m.loader == nil || !needsLoading(member) {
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
	if m.complete(); m.copiesWhole() {
		if m.loader != nil && m.loaded == nil {
			m.loaded = &value.Dict{}
		}
		// With loaded in common, a change to a member shows in both mappings.
		m.lent = true
		return &Map{dict: m.dict, loader: m.loader, loaded: m.loaded, owned: true, lent: true}
	}
	clone := NewMap()
	for key, item := range m.All() {
		clone.dict.Set(key, item)
	}
	return clone
}

// copiesWhole reports whether no member needs evaluating, and no two keys can be equal as numbers.
func (m *Map) copiesWhole() bool {
	return m.dict != nil && m.dict.HasOnlyNames() && (m.owned || value.IsPlain(m.dict))
}

// Update sets every key of other.
func (m *Map) Update(other *Map) {
	if other.complete(); m.Len() == 0 && other.dict != nil && other.dict.HasOnlyNames() {
		*m = *other.Clone()
		return
	}
	for key, item := range other.All() {
		m.Set(key, item)
	}
}

// Changed reports whether m is no longer, or never was, a view of shared data.
func (m *Map) Changed() bool { return m.owned }

// isUntouched reports whether m wraps shared data, or a copy, of which no member was loaded.
func (m *Map) isUntouched() bool { return m.loader != nil && m.dict != nil && m.loaded.Len() == 0 }

func (m *Map) own() {
	if !m.owned {
		*m = *m.Clone()
	}
	if m.lent {
		m.dict, m.lent = m.dict.Clone(), false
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
