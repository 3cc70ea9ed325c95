package builtin

import (
	"slices"

	"rdmarun/internal/ansible/jinja/python"
)

// Ansible leaves the order of these to Python's sets; here it is the order of first appearance.
func setFilters() functions {
	return functions{
		"union":                setFilter(func(_, _ bool) bool { return true }),
		"intersect":            setFilter(func(inA, inB bool) bool { return inA && inB }),
		"difference":           setFilter(func(_, inB bool) bool { return !inB }),
		"symmetric_difference": setFilter(func(inA, inB bool) bool { return inA != inB }),
	}
}

func setOf(items []any) *python.Set {
	set := &python.Set{}
	for _, item := range items {
		set.Add(item)
	}
	return set
}

func setFilter(wanted func(inA, inB bool) bool) *Function {
	return Define("b", func(c *Call) any {
		a, b := c.items(), python.Items(c.Arg("b"))
		setA, setB, seen := setOf(a), setOf(b), python.Set{}
		return keep(slices.Concat(a, b), func(item any) bool { return wanted(setA.Has(item), setB.Has(item)) && seen.Add(item) })
	})
}

func isSubset(a, b any) bool {
	set := setOf(python.Items(b))
	return !slices.ContainsFunc(python.Items(a), func(item any) bool { return !set.Has(item) })
}
