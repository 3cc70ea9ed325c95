package builtin

import (
	"slices"

	"rdmarun/internal/ansible/jinja/python"
)

func listMethods() functions {
	return functions{
		"append": listEditor("item", func(c *Call, items []any) []any { return append(items, c.Arg("item")) }),
		"extend": listEditor("items", func(c *Call, items []any) []any { return append(items, python.Items(c.Arg("items"))...) }),
		"clear":  listEditor("", func(*Call, []any) []any { return nil }),
		"insert": listEditor("index item", func(c *Call, items []any) []any {
			at := c.integer("index", 0)
			if at < 0 {
				at += len(items)
			}
			return slices.Insert(items, min(max(at, 0), len(items)), c.Arg("item"))
		}),
		"remove": listEditor("item", func(c *Call, items []any) []any {
			at := indexOf(items, c.Arg("item"))
			return slices.Delete(items, at, at+1)
		}),
		"reverse": listEditor("", func(_ *Call, items []any) []any { return reversed(items) }),
		"sort": listEditor("reverse=", func(c *Call, items []any) []any {
			return sortedBy(items, identity, c.Flag("reverse", false))
		}),
		"pop":   Define("index=", popItem).editing(),
		"copy":  Define("", func(c *Call) any { return python.NewList(c.items()) }),
		"index": Define("item", func(c *Call) any { return int64(indexOf(c.items(), c.Arg("item"))) }),
		"count": Define("item", func(c *Call) any {
			return int64(keep(c.items(), func(item any) bool { return python.Equal(item, c.Arg("item")) }).Len())
		}),
	}
}

func listEditor(signature string, change func(*Call, []any) []any) *Function {
	return Define(signature, func(c *Call) any {
		c.Input.(*python.List).Edit(func(items []any) []any { return change(c, items) })
		return nil
	}).editing()
}

func indexOf(items []any, wanted any) int {
	at := slices.IndexFunc(items, func(item any) bool { return python.Equal(item, wanted) })
	if at < 0 {
		panic(python.Failf("the item is not in the list"))
	}
	return at
}

func popItem(c *Call) any {
	list, at := c.Input.(*python.List), c.integer("index", -1)
	item, ok := python.Item(list, int64(at))
	if !ok {
		panic(python.Failf("the list has no item %d", at))
	}
	at = (at + list.Len()) % list.Len()
	list.Edit(func(items []any) []any { return slices.Delete(items, at, at+1) })
	return item
}

func (c *Call) mapping() *python.Map { return python.Mapping(c.Input) }

func mappingMethods() functions {
	return functions{
		"keys":  Define("", func(c *Call) any { return python.NewList(c.mapping().Keys()) }),
		"items": Define("", func(c *Call) any { return python.NewList(c.mapping().Pairs()) }),
		"copy":  Define("", func(c *Call) any { return c.mapping().Clone() }),
		"values": Define("", func(c *Call) any {
			return each(c.mapping().Keys(), func(key any) any { return Member(c.Input, key) })
		}),
		"get": Define("key default=", func(c *Call) any {
			if item, ok := c.mapping().Get(c.Arg("key")); ok {
				return item
			}
			return c.Arg("default")
		}),
		"update": Define("pairs= **", func(c *Call) any { updated(c.mapping(), c); return nil }).editing(),
		"clear":  Define("", func(c *Call) any { *c.mapping() = *python.NewMap(); return nil }).editing(),
		"setdefault": Define("key default=", func(c *Call) any {
			if !c.mapping().Has(c.Arg("key")) {
				c.mapping().Set(c.Arg("key"), c.Arg("default"))
			}
			return Member(c.Input, c.Arg("key"))
		}).editing(),
		"pop": Define("key default=", popKey).editing(),
		"fromkeys": Define("iterable value=", func(c *Call) any {
			mapping := python.NewMap()
			for _, key := range python.Items(c.Arg("iterable")) {
				mapping.Set(key, c.Arg("value"))
			}
			return mapping
		}),
		"popitem": Define("", func(c *Call) any {
			keys := c.mapping().Keys()
			if len(keys) == 0 {
				panic(python.Failf("the mapping is empty"))
			}
			last := keys[len(keys)-1]
			defer c.mapping().Delete(last)
			return python.NewTuple(last, Member(c.Input, last))
		}).editing(),
	}
}

func popKey(c *Call) any {
	item, ok := c.mapping().Get(c.Arg("key"))
	if ok {
		c.mapping().Delete(c.Arg("key"))
	} else if item, ok = c.Given("default"); !ok {
		panic(python.Failf("the mapping has no key %s", python.Repr(c.Arg("key"))))
	}
	return item
}
