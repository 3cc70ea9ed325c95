// Package lists has the operations on slices that the standard library lacks. None changes its argument.
package lists

import (
	"cmp"
	"maps"
	"slices"
)

// Filter returns the items that keep is true of.
func Filter[T any](items []T, keep func(T) bool) []T {
	var kept []T
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// Map returns what convert makes of each item.
func Map[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// FlatMap joins the lists that convert makes of the items.
func FlatMap[T, U any](items []T, convert func(T) []U) []U {
	return slices.Concat(Map(items, convert)...)
}

// Count returns how many items counts is true of.
func Count[T any](items []T, counts func(T) bool) (n int) {
	for _, item := range items {
		if counts(item) {
			n++
		}
	}
	return n
}

// GroupBy gathers the items that have equal keys, in order of first appearance.
func GroupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, seen := index[k]
		if !seen {
			i, index[k] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// Distinct returns each item once, in order of first appearance.
func Distinct[T comparable](items []T) []T {
	distinct, seen := make([]T, 0, len(items)), make(map[T]bool, len(items))
	for _, item := range items {
		if !seen[item] {
			distinct, seen[item] = append(distinct, item), true
		}
	}
	return distinct
}

// Set returns a map, never nil, that is true of the items.
func Set[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// Index returns the place of each of some distinct items.
func Index[T comparable](items []T) map[T]int {
	index := make(map[T]int, len(items))
	for i, item := range items {
		index[item] = i
	}
	return index
}

// Middle returns the two middle items by key, which are one where their number is odd.
func Middle[T any](items []T, key func(T) float64) (lower, upper T) {
	sorted := slices.SortedFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(key(a), key(b)) })
	return sorted[(len(sorted)-1)/2], sorted[len(sorted)/2]
}

// Median returns the upper of the Middle items, since faults only ever lower a rate.
func Median[T any](items []T, key func(T) float64) T {
	_, upper := Middle(items, key)
	return upper
}

// Self is the key of an item that is its own.
func Self[T any](item T) T { return item }

// Places returns the places that an index has for any of the keys, in order and each once.
func Places[K comparable](index map[K][]int, keys ...K) []int {
	places := FlatMap(keys, func(key K) []int { return index[key] })
	slices.Sort(places)
	return slices.Compact(places)
}

// Ranked sorts items that have few ranks among them, and keeps the order within a rank. It asks for each item's rank once, in order.
func Ranked[T any, R comparable](items []T, rank func(T) R, compare func(a, b R) int) []T {
	alike := map[R][]T{}
	for _, item := range items {
		r := rank(item)
		alike[r] = append(alike[r], item)
	}
	return FlatMap(slices.SortedFunc(maps.Keys(alike), compare), func(r R) []T { return alike[r] })
}
