package python

import (
	"hash/maphash"
	"math"
	"math/big"
	"slices"
)

// Set holds distinct values. The zero Set is empty.
type Set struct {
	scalars *Map
	others  []any
	// byHash has the others again, until one of them has no hash.
	byHash     map[uint64][]any
	unhashable bool
}

// Has reports whether the set holds a value equal to v.
func (s *Set) Has(v any) bool {
	if isScalar(Defined(v)) {
		return s.scalars != nil && s.scalars.Has(v)
	}
	_, found := s.search(v)
	return found
}

// Add adds v and reports whether it was new.
func (s *Set) Add(v any) bool {
	if s.scalars == nil {
		s.scalars, s.byHash = NewMap(), map[uint64][]any{}
	}
	if isScalar(Defined(v)) {
		before := s.scalars.Len()
		s.scalars.Set(v, nil)
		return s.scalars.Len() > before
	}
	hash, found := s.search(v)
	if !found {
		s.others, s.byHash[hash] = append(s.others, v), append(s.byHash[hash], v)
	}
	return !found
}

func (s *Set) search(v any) (hash uint64, found bool) {
	// A member that cannot be evaluated is an error only if a comparison gets as far as it.
	s.unhashable = s.unhashable || Catch(func() { hash = new(hasher).hash(v, 0) }) != nil
	candidates := s.byHash[hash]
	if s.unhashable {
		candidates = s.others
	}
	return hash, slices.ContainsFunc(candidates, func(other any) bool { return Equal(other, v) })
}

// Searcher returns Contains for a container that is searched for many items, and does not change meanwhile.
func Searcher(container any) func(item any) bool {
	scan := func(item any) bool { return Contains(container, item) }
	list, ok := container.(*List)
	if !ok || list.Len() < searchesBeforeIndex {
		return scan
	}
	byHash := map[uint64][]any{}
	index := func() {
		for _, member := range list.Items() {
			hash := new(hasher).hash(member, 0)
			byHash[hash] = append(byHash[hash], member)
		}
	}
	searches, indexed := 0, false
	return func(item any) bool {
		if searches++; searches == searchesBeforeIndex/2 {
			indexed = Catch(index) == nil
		}
		var hash uint64
		if !indexed || Catch(func() { hash = new(hasher).hash(item, 0) }) != nil {
			return scan(item)
		}
		return slices.ContainsFunc(byHash[hash], func(member any) bool { return Equal(member, item) })
	}
}

var hashSeed = maphash.MakeSeed()

// hasher gives Equal values the same hash.
type hasher struct{ visited int }

func (h *hasher) hash(v any, depth int) (hash uint64) {
	h.visited++
	LimitItems(h.visited)
	switch v := Defined(v).(type) {
	case string:
		return maphash.String(hashSeed, v)
	case *List:
		for _, item := range v.Items() {
			hash = maphash.Comparable(hashSeed, [2]uint64{hash, h.hash(item, Deeper(depth))})
		}
	case *Map:
		if v.complete(); v.names != nil {
			panic(Failf("a host's variables are too many to hash"))
		}
		for key, item := range v.All() { // in any order
			hash += maphash.Comparable(hashSeed, [2]uint64{h.hash(key, depth), h.hash(item, Deeper(depth))})
		}
	case Time:
		return maphash.Comparable(hashSeed, v.UnixNano())
	case Duration:
		return maphash.Comparable(hashSeed, v)
	case bool, int64, *big.Int, float64:
		return hashNumber(v)
	}
	return hash
}

// hashNumber gives 1, 1.0 and True one hash, and keeps apart the GUIDs that round to one float.
func hashNumber(number any) uint64 {
	if f, ok := number.(float64); ok {
		switch {
		case math.IsNaN(f):
			return 0
		case math.IsInf(f, 0) || f != math.Trunc(f):
			return maphash.Comparable(hashSeed, f)
		}
	}
	whole := Truncate(number)
	if n, ok := whole.(*big.Int); ok {
		return maphash.Bytes(hashSeed, n.Bytes())
	}
	return maphash.Comparable(hashSeed, whole)
}
