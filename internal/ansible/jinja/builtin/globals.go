package builtin

import (
	"rdmarun/internal/ansible/jinja/python"
)

func globals() functions {
	return functions{
		"range":     Define("start stop= step=", numberRange),
		"dict":      Define("pairs= **", func(c *Call) any { return updated(python.NewMap(), c) }).TakingUndefined(),
		"namespace": Define("pairs= **", func(c *Call) any { return Namespace{updated(python.NewMap(), c)} }).TakingUndefined(),
		"cycler":    Define("first *", func(c *Call) any { return &cycler{items: append([]any{c.Arg("first")}, c.Rest()...)} }),
		"now":       Define("utc= fmt=", now).varying(),
		"joiner":    Define("sep=", joiner),
		"undef":     Define("hint=", func(c *Call) any { return python.Undefinedf("%s", c.text("hint", "a mandatory variable has no value")) }),
	}
}

func numberRange(c *Call) any {
	start, stop, step := 0, c.integer("start", 0), c.integer("step", 1)
	if _, ok := c.Given("stop"); ok {
		start, stop = stop, c.integer("stop", 0)
	}
	if step == 0 {
		panic(python.Failf("the step cannot be zero"))
	}
	python.LimitItems((stop - start) / step)
	items := make([]any, 0, max(0, (stop-start)/step+1))
	for i := start; step > 0 && i < stop || step < 0 && i > stop; i += step {
		items = append(items, int64(i))
	}
	return python.NewList(items)
}

// updated adds a call's positional mapping or pairs, then its keywords, as dict.update does.
func updated(mapping *python.Map, c *Call) *python.Map {
	for _, given := range c.arguments.Positional {
		if other, ok := given.(*python.Map); ok {
			mapping.Update(other)
			continue
		}
		for _, pair := range python.Items(given) {
			both := python.Items(pair)
			if len(both) != 2 {
				panic(python.Failf("expected pairs of key and value, got an item of length %d", len(both)))
			}
			mapping.Set(both[0], both[1])
		}
	}
	for key, item := range c.arguments.Keywords.All() {
		mapping.Set(key, item)
	}
	return mapping
}

// Namespace is what namespace() returns: the one thing whose attributes set can assign.
type Namespace struct{ Members *python.Map }

// Kind implements python.Object.
func (Namespace) Kind() string { return "a namespace" }

// Attribute implements python.Object.
func (n Namespace) Attribute(name string) (any, bool) { return n.Members.Get(name) }

type cycler struct {
	items    []any
	position int
}

func (*cycler) Kind() string { return "a cycler" }

func (c *cycler) Attribute(name string) (any, bool) {
	switch name {
	case "current":
		return c.items[c.position], true
	case "next":
		return python.Function(func(python.Arguments) any {
			current := c.items[c.position]
			c.position = (c.position + 1) % len(c.items)
			return current
		}), true
	case "reset":
		return python.Function(func(python.Arguments) any { c.position = 0; return nil }), true
	}
	return nil, false
}

func joiner(c *Call) any {
	var next any = ""
	return python.Function(func(python.Arguments) any {
		current := next
		next = c.Or("sep", ", ")
		return current
	})
}
