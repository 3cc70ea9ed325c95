package value

import (
	"hash/maphash"
	"iter"
	"math/big"
	"math/bits"
	"slices"
)

// Dict is a mapping that keeps its keys in the order they came. Keys are
// scalars. A nil *Dict reads as an empty one.
type Dict struct {
	entries []entry
	// slots is a hash table of places in entries, counted from 1, and is built once a scan would
	// be slower. Unlike a map it is copied in one move, which a loop that grows a fact does for each item.
	slots []int32
	// oddKeys counts the keys that are not strings.
	oddKeys int
}

type entry struct{ key, value any }

const scanLimit = 12

var seed = maphash.MakeSeed()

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

func hash(key any) uint64 {
	if name, ok := key.(string); ok {
		return maphash.String(seed, name)
	}
	return maphash.Comparable(seed, identity(key))
}

// search returns the place of the key that has this hash, or -1.
func (d *Dict) search(hash uint64, is func(key any) bool) int {
	for mask := uint64(len(d.slots) - 1); d.slots[hash&mask] != 0; hash++ {
		if i := int(d.slots[hash&mask]) - 1; is(d.entries[i].key) {
			return i
		}
	}
	return -1
}

func (d *Dict) find(key any) int {
	if name, ok := key.(string); ok {
		return d.findName(name)
	}
	if d.HasOnlyNames() || !CanBeKey(key) {
		return -1
	}
	wanted := identity(key)
	if d.slots == nil {
		return slices.IndexFunc(d.entries, func(e entry) bool { return identity(e.key) == wanted })
	}
	return d.search(hash(key), func(key any) bool { return identity(key) == wanted })
}

func (d *Dict) findName(name string) int {
	if d == nil {
		return -1
	}
	if d.slots != nil {
		return d.search(maphash.String(seed, name), func(key any) bool { return key == name })
	}
	for i := range d.entries {
		if key, ok := d.entries[i].key.(string); ok && key == name {
			return i
		}
	}
	return -1
}

// HasOnlyNames reports whether every key is a string.
func (d *Dict) HasOnlyNames() bool { return d == nil || d.oddKeys == 0 }

// Named is Get for a string, and allocates nothing.
func (d *Dict) Named(name string) (any, bool) {
	if i := d.findName(name); i >= 0 {
		return d.entries[i].value, true
	}
	return nil, false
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
	if _, isName := key.(string); !isName {
		d.oddKeys++
	}
	if 2*len(d.entries) <= len(d.slots) {
		d.index(len(d.entries) - 1)
	} else {
		d.reindex()
	}
}

// Delete removes key, if it is present.
func (d *Dict) Delete(key any) {
	if i := d.find(key); i >= 0 {
		if _, isName := key.(string); !isName {
			d.oddKeys--
		}
		d.entries = slices.Delete(d.entries, i, i+1)
		d.reindex()
	}
}

// Clear removes every key, and keeps the room that they took.
func (d *Dict) Clear() { *d = Dict{entries: d.entries[:0]} }

func (d *Dict) index(i int) {
	slot, mask := hash(d.entries[i].key), uint64(len(d.slots)-1)
	for d.slots[slot&mask] != 0 {
		slot++
	}
	d.slots[slot&mask] = int32(i + 1)
}

// reindex leaves at least half of the slots free.
func (d *Dict) reindex() {
	d.slots = nil
	if len(d.entries) > scanLimit {
		d.slots = make([]int32, 1<<bits.Len(uint(2*len(d.entries)-1)))
		for i := range d.entries {
			d.index(i)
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
	// A copy is usually made to add a key.
	return &Dict{entries: append(make([]entry, 0, len(d.entries)+1), d.entries...), slots: slices.Clone(d.slots), oddKeys: d.oddKeys}
}
