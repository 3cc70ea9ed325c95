package value

import (
	"iter"
	"maps"
	"math/big"
	"slices"
)

// Dict is a mapping that keeps its keys in the order they came. Keys are
// scalars. A nil *Dict reads as an empty one.
type Dict struct {
	entries []entry
	index   map[any]int // built once a scan would be slower
}

type entry struct{ key, value any }

const scanLimit = 12

// NewDict returns a mapping of alternating keys and values. For convenience an
// int value is stored as an int64 and a []string as a list.
func NewDict(pairs ...any) *Dict {
	dict := &Dict{entries: make([]entry, 0, len(pairs)/2)}
	for i := 0; i+1 < len(pairs); i += 2 {
		dict.Set(pairs[i], pairs[i+1])
	}
	return dict
}

type bigKey string

// identity makes equal big integers the same key.
func identity(key any) any {
	if n, ok := key.(*big.Int); ok {
		return bigKey(n.String())
	}
	return key
}

// CanBeKey reports whether v is a scalar, as the keys of a Dict must be.
func CanBeKey(v any) bool {
	switch v.(type) {
	case nil, bool, int64, *big.Int, float64, string, Template:
		return true
	}
	return false
}

func (d *Dict) find(key any) int {
	if d == nil || !CanBeKey(key) {
		return -1
	}
	key = identity(key)
	if d.index == nil {
		return slices.IndexFunc(d.entries, func(e entry) bool { return identity(e.key) == key })
	}
	if i, ok := d.index[key]; ok {
		return i
	}
	return -1
}

// Get returns the value of key.
func (d *Dict) Get(key any) (any, bool) {
	if i := d.find(key); i >= 0 {
		return d.entries[i].value, true
	}
	return nil, false
}

// Has reports whether key is present.
func (d *Dict) Has(key any) bool { return d.find(key) >= 0 }

// Set gives key a value, converted as in NewDict. A known key keeps its place.
func (d *Dict) Set(key, v any) {
	switch given := v.(type) {
	case int:
		v = int64(given)
	case []string:
		v = Strings(given)
	}
	if i := d.find(key); i >= 0 {
		d.entries[i].value = v
		return
	}
	d.entries = append(d.entries, entry{key, v})
	if d.index != nil {
		d.index[identity(key)] = len(d.entries) - 1
	} else {
		d.reindex()
	}
}

// Delete removes key, if it is present.
func (d *Dict) Delete(key any) {
	if i := d.find(key); i >= 0 {
		d.entries = slices.Delete(d.entries, i, i+1)
		d.reindex()
	}
}

func (d *Dict) reindex() {
	d.index = nil
	if len(d.entries) > scanLimit {
		d.index = make(map[any]int, len(d.entries))
		for i, e := range d.entries {
			d.index[identity(e.key)] = i
		}
	}
}

// Update sets every key of other, without merging nested mappings.
func (d *Dict) Update(other *Dict) {
	for key, v := range other.All() {
		d.Set(key, v)
	}
}

// Len returns the number of keys.
func (d *Dict) Len() int {
	if d == nil {
		return 0
	}
	return len(d.entries)
}

// All yields the keys and values in order.
func (d *Dict) All() iter.Seq2[any, any] {
	return func(yield func(any, any) bool) {
		for i := 0; i < d.Len(); i++ { //nolint:intrange // a template may delete keys as it goes
			if !yield(d.entries[i].key, d.entries[i].value) {
				return
			}
		}
	}
}

// Names returns the keys as text, in order.
func (d *Dict) Names() []string {
	names := make([]string, 0, d.Len())
	for key := range d.All() {
		names = append(names, Text(key))
	}
	return names
}

// Clone returns a shallow copy, never nil.
func (d *Dict) Clone() *Dict {
	if d == nil {
		return &Dict{}
	}
	return &Dict{entries: slices.Clone(d.entries), index: maps.Clone(d.index)}
}
