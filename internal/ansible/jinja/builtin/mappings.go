package builtin

import (
	"strings"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
)

func mappingFilters() functions {
	return functions{
		"items":           Define("", func(c *Call) any { return python.NewList(c.mapping().Pairs()) }),
		"dictsort":        Define("case_sensitive= by=key|value reverse=", dictSort),
		"dict2items":      Define("key_name= value_name=", dictToItems),
		"items2dict":      Define("key_name= value_name=", itemsToDict),
		"combine":         Define(mergeSignature, combine),
		"extract":         Define("container morekeys=", extract),
		"subelements":     Define("subelements skip_missing=", subelements),
		"rekey_on_member": Define("key duplicates=error|overwrite", rekey),
	}
}

func dictSort(c *Call) any {
	key := sortKey(c, map[string]int64{"key": 0, "value": 1}[c.Choice("by")])
	return python.NewList(sortedBy(c.mapping().Pairs(), key, c.Flag("reverse", false)))
}

func dictToItems(c *Call) any {
	var items []any
	for key, item := range c.mapping().All() {
		items = append(items, python.NewMap(c.text("key_name", "key"), key, c.text("value_name", "value"), python.Defined(item)))
	}
	return python.NewList(items)
}

// required is of[key], for filters in which a missing key is an error that no default hides.
func required(of, key any) any {
	member, ok := python.Item(python.Defined(of), key)
	if !ok {
		missing := Missing(of, key)
		missing.Undefined = false
		panic(missing)
	}
	return member
}

func asList(v any) []any {
	list, ok := v.(*python.List)
	if !ok {
		panic(python.Expected("a list", v))
	}
	return list.Items()
}

func itemsToDict(c *Call) any {
	result := python.NewMap()
	for _, item := range asList(c.Input) {
		result.Set(required(item, c.Or("key_name", "key")), required(item, c.Or("value_name", "value")))
	}
	return result
}

const mergeSignature = "* recursive= list_merge=replace|keep|append|prepend|append_rp|prepend_rp"

type merger struct {
	recursive bool
	lists     string
}

func combine(c *Call) any {
	m, result := merger{c.Flag("recursive", false), c.Choice("list_merge")}, python.NewMap()
	for _, term := range append([]any{c.Input}, c.Rest()...) {
		mappings := []any{term}
		if list, ok := term.(*python.List); ok {
			mappings = list.Items()
		}
		for _, mapping := range mappings {
			if mapping != nil {
				result = m.mergeInto(result, python.Mapping(mapping), 0)
			}
		}
	}
	return result
}

func (m merger) merge(low, high *python.Map, depth int) *python.Map {
	return m.mergeInto(low.Clone(), high, depth)
}

// mergeInto may change result.
func (m merger) mergeInto(result, high *python.Map, depth int) *python.Map {
	// Ansible takes a mapping merged with its equal as it is, without doubling its lists.
	if m.lists != "replace" && python.Equal(result, high) {
		return high.Clone()
	}
	if result.Len() == 0 {
		result.Update(high)
		return result
	}
	for key, item := range high.All() {
		old, _ := result.Get(key)
		switch old := old.(type) {
		case *python.Map:
			if other, ok := item.(*python.Map); ok && m.recursive {
				item = m.merge(old, other, python.Deeper(depth))
			}
		case *python.List:
			if other, ok := item.(*python.List); ok {
				item = m.mergeLists(old, other)
			}
		}
		result.Set(key, item)
	}
	return result
}

func (m merger) mergeLists(low, high *python.List) any {
	how, withoutRepeats := strings.CutSuffix(m.lists, "_rp")
	if withoutRepeats {
		inHigh := python.Searcher(high)
		low = keep(low.Items(), func(item any) bool { return !inHigh(item) })
	}
	switch how {
	case "keep":
		return low
	case "append":
		return python.Arithmetic("+", low, high)
	case "prepend":
		return python.Arithmetic("+", high, low)
	}
	return high
}

func extract(c *Call) any {
	container, more := c.Arg("container"), c.Arg("morekeys")
	if found, absent, ok := python.Peek(container, c.Input, more); ok && !absent {
		return found
	}
	result := Member(container, c.Input)
	switch more := more.(type) {
	case nil:
	case *python.List:
		for _, key := range more.Items() {
			result = Member(result, key)
		}
	default:
		result = Member(result, more)
	}
	return result
}

// elements returns the items of a list, or the values of a mapping.
func elements(v any) []any {
	if mapping, ok := v.(*python.Map); ok {
		return each(mapping.Keys(), func(key any) any { return Member(mapping, key) }).Items()
	}
	return asList(v)
}

func subelements(c *Call) any {
	path := c.Arg("subelements")
	if text, ok := path.(string); ok {
		path = python.NewList(value.Strings(strings.Split(text, ".")))
	}
	var pairs []any
	for _, element := range elements(c.Input) {
		inner := element
		for _, key := range asList(path) {
			if !python.Mapping(inner).Has(key) && c.Flag("skip_missing", false) {
				inner = python.NewList(nil)
				break
			}
			inner = required(inner, key)
		}
		for _, item := range asList(inner) {
			pairs = append(pairs, python.NewTuple(element, item))
		}
	}
	return python.NewList(pairs)
}

func rekey(c *Call) any {
	return keyedBy(elements(c.Input), c.Arg("key"), c.Choice("duplicates") == "overwrite")
}

func keyedBy(mappings []any, member any, overwrite bool) *python.Map {
	result := python.NewMap()
	for _, element := range mappings {
		key := required(python.Mapping(element), member)
		if result.Has(key) && !overwrite {
			panic(python.Failf("the key %s is not unique", python.Repr(key)))
		}
		result.Set(key, element)
	}
	return result
}
