package builtin

import (
	"math"
	"slices"

	"rdmarun/internal/ansible/jinja/python"
)

func listFilters() functions {
	return functions{
		"length count": unary(func(v any) int64 { return int64(python.Len(v)) }),
		"list":         Define("", func(c *Call) any { return python.NewList(c.items()) }),
		"first":        unary(func(v any) any { return end(v, 0) }),
		"last":         unary(func(v any) any { return end(v, -1) }),
		"reverse": unary(func(v any) any {
			if text, ok := v.(string); ok {
				return reverseText(text)
			}
			return python.NewList(reversed(python.Items(v)))
		}),
		"join": Define("d= attribute=", func(c *Call) any {
			return join(each(c.items(), getter(c.Arg("attribute"), nil)).Items(), python.Text(c.Or("d", "")), python.Text)
		}),
		"sum":         Define("attribute= start=", sum),
		"batch":       Define("linecount fill_with=", batch),
		"slice":       Define("slices fill_with=", columns),
		"flatten":     Define("levels= skip_nulls=", flattenFilter),
		"zip":         Define("*", func(c *Call) any { return zip(c, slices.Min) }),
		"zip_longest": Define("* fillvalue=", func(c *Call) any { return zip(c, slices.Max) }),
		"product":     Define("* repeat=", product),
		"permutations": Define("r=", func(c *Call) any {
			return arrangements(c.items(), c.integer("r", len(c.items())), true)
		}),
		"combinations": Define("r", func(c *Call) any { return arrangements(c.items(), c.integer("r", 0), false) }),
	}
}

func identity(v any) any { return v }

func each(items []any, convert func(any) any) *python.List {
	converted := make([]any, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return python.NewList(converted)
}

func keep(items []any, wanted func(any) bool) *python.List {
	var kept []any
	for _, item := range items {
		if wanted(item) {
			kept = append(kept, item)
		}
	}
	return python.NewList(kept)
}

func reversed(items []any) []any {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

func end(v any, index int64) any {
	if _, isList := v.(*python.List); !isList {
		v = python.NewList(python.Items(v))
	}
	if item, ok := python.Item(v, index); ok {
		return item
	}
	return python.Undefinedf("the list is empty")
}

// sum makes up for the rounding of floats as Python does, by Neumaier's method.
func sum(c *Call) any {
	total, lost := c.Or("start", int64(0)), 0.0
	for i, item := range each(c.items(), getter(c.Arg("attribute"), nil)).Items() {
		// After the first addition the list is sum's own, and can grow in place.
		list, isList := total.(*python.List)
		if more, ok := item.(*python.List); ok && isList && i > 0 && list.Tuple == more.Tuple {
			list.Edit(func(items []any) []any { return append(items, more.Items()...) })
			continue
		}
		before := total
		total = python.Arithmetic("+", before, item)
		if after, ok := total.(float64); ok && is[float64](before) {
			large, small := python.Float(before), python.Float(item)
			if math.Abs(large) < math.Abs(small) {
				large, small = small, large
			}
			lost += large - after + small
		}
	}
	if lost == 0 || math.IsNaN(lost) || math.IsInf(lost, 0) {
		return total
	}
	return python.Float(total) + lost
}

func (c *Call) positive(name string) int {
	n := c.integer(name, 1)
	if n < 1 || n > python.MaxItems {
		panic(python.Failf("%s must be between 1 and %d", name, python.MaxItems))
	}
	return n
}

func batch(c *Call) any {
	size, fill := c.positive("linecount"), c.Arg("fill_with")
	var rows []any
	for row := range slices.Chunk(c.items(), size) {
		for fill != nil && len(row) < size {
			row = append(row, fill)
		}
		rows = append(rows, python.NewList(row))
	}
	return python.NewList(rows)
}

func columns(c *Call) any {
	items, count := c.items(), c.positive("slices")
	size, longer := len(items)/count, len(items)%count
	parts := make([]any, count)
	for i := range parts {
		start := i*size + min(i, longer)
		part := slices.Clip(items[start : start+size])
		if i < longer {
			part = items[start : start+size+1]
		} else if fill := c.Arg("fill_with"); fill != nil {
			part = append(part, fill)
		}
		parts[i] = python.NewList(part)
	}
	return python.NewList(parts)
}

func flattenFilter(c *Call) any {
	levels := AllLevels
	if c.Arg("levels") != nil {
		levels = c.integer("levels", 0)
	}
	skipNulls, visited := c.Flag("skip_nulls", true), 0
	var flat []any
	var flatten func(items []any, depth int)
	flatten = func(items []any, depth int) {
		visited += len(items)
		python.LimitItems(visited)
		for _, item := range items {
			if list, ok := python.Defined(item).(*python.List); ok && depth < levels {
				flatten(list.Items(), python.Deeper(depth))
			} else if !skipNulls || item != nil && item != "None" && item != "null" {
				flat = append(flat, item)
			}
		}
	}
	flatten(c.items(), 0)
	return python.NewList(flat)
}

// operands returns the items of the input and of each further argument.
func operands(c *Call) [][]any {
	lists := [][]any{c.items()}
	for _, other := range c.Rest() {
		lists = append(lists, python.Items(other))
	}
	return lists
}

func zip(c *Call, length func([]int) int) any {
	lists := operands(c)
	lengths := make([]int, len(lists))
	for i, list := range lists {
		lengths[i] = len(list)
	}
	rows := make([]any, length(lengths))
	for i := range rows {
		row := slices.Repeat([]any{c.Arg("fillvalue")}, len(lists))
		for j, list := range lists {
			if i < len(list) {
				row[j] = list[i]
			}
		}
		rows[i] = python.NewTuple(row...)
	}
	return python.NewList(rows)
}

func product(c *Call) any {
	rows := [][]any{nil}
	lists := operands(c)
	cells := 0
	for range c.positive("repeat") {
		for _, list := range lists {
			python.LimitItems(len(rows) * len(list))
			var longer [][]any
			for _, row := range rows {
				cells += len(list) * (len(row) + 1)
				python.LimitItems(cells / 4)
				for _, item := range list {
					longer = append(longer, append(slices.Clip(row), item))
				}
			}
			rows = longer
		}
	}
	result := make([]any, len(rows))
	for i, row := range rows {
		result[i] = python.NewTuple(row...)
	}
	return python.NewList(result)
}

func arrangements(items []any, size int, ordered bool) any {
	if size < 0 || size > python.MaxDepth {
		panic(python.Failf("the length must be between 0 and %d", python.MaxDepth))
	}
	var rows []any
	var extend func(row, pool []any)
	extend = func(row, pool []any) {
		if len(row) == size {
			rows = append(rows, python.NewTuple(slices.Clone(row)...))
			python.LimitItems(len(rows) * size / 2)
			return
		}
		for i := 0; i < len(pool) && len(row)+len(pool) >= size; i++ {
			rest := pool[i+1:]
			if ordered && len(row)+1 < size {
				rest = slices.Concat(pool[:i], rest)
			}
			extend(append(row, pool[i]), rest)
		}
	}
	extend(nil, items)
	return python.NewList(rows)
}

// AllLevels makes Flatten go as deep as a value may be.
const AllLevels = python.MaxDepth + 1

// Flatten puts the items of inner lists in their place, down to some levels.
func Flatten(items []any, levels int) []any {
	var flat []any
	var walk func(items []any, depth int)
	walk = func(items []any, depth int) {
		for _, item := range items {
			if inner, ok := item.(*python.List); ok && depth < levels {
				walk(inner.Items(), python.Deeper(depth))
			} else {
				flat = append(flat, item)
				python.LimitItems(len(flat))
			}
		}
	}
	walk(items, 0)
	return flat
}
