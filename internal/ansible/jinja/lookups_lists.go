package jinja

import (
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja/builtin"
	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
)

func lookUpList(_ *evaluator, c *builtin.Call) []any  { return c.Rest() }
func lookUpItems(_ *evaluator, c *builtin.Call) []any { return builtin.Flatten(c.Rest(), 1) }
func lookUpFlattened(_ *evaluator, c *builtin.Call) []any {
	return builtin.Flatten(c.Rest(), builtin.AllLevels)
}

func lookUpIndexed(e *evaluator, c *builtin.Call) (pairs []any) {
	for i, item := range lookUpItems(e, c) {
		pairs = append(pairs, python.NewTuple(int64(i), item))
	}
	return pairs
}

func lookUpDict(_ *evaluator, c *builtin.Call) (entries []any) {
	for _, term := range c.Rest() {
		for key, item := range python.Mapping(term).All() {
			entries = append(entries, python.NewMap("key", key, "value", item))
		}
	}
	return entries
}

// combining defines a lookup by the filter that makes rows of several lists.
func combining(filter string) func(*evaluator, *builtin.Call) []any {
	return func(_ *evaluator, c *builtin.Call) (rows []any) {
		lists := c.Rest()
		if len(lists) == 0 {
			panic(python.Failf("needs at least one list"))
		}
		for _, row := range python.Items(library.Invoke(library.Filters.Get(filter), filter, lists[0], python.Arguments{Positional: lists[1:]})) {
			rows = append(rows, python.NewList(builtin.Flatten(python.Items(row), 1)))
		}
		return rows
	}
}

func lookUpRandomChoice(_ *evaluator, c *builtin.Call) []any {
	if terms := c.Rest(); len(terms) > 0 {
		return []any{terms[python.NewRandom(nil).Below(len(terms))]}
	}
	return nil
}

func lookUpSubelements(_ *evaluator, c *builtin.Call) (pairs []any) {
	terms := c.Rest()
	if len(terms) != 2 && len(terms) != 3 {
		panic(python.Failf("needs a list, the name of its inner lists, and perhaps {skip_missing: true}"))
	}
	isSet := func(mapping any, name string) bool {
		flag, _ := python.Mapping(mapping).Get(name)
		truth, _ := value.Bool(flag)
		return truth
	}
	skipMissing := len(terms) == 3 && isSet(terms[2], "skip_missing")
	_, keyed := terms[0].(*python.Map)
	if keyed && isSet(terms[0], "skipped") {
		return nil
	}
	for _, element := range python.Items(terms[0]) {
		if keyed {
			element = builtin.Member(terms[0], element)
		}
		if isSet(element, "skipped") {
			continue
		}
		rest, inner := detach(python.Mapping(element), strings.Split(python.String(terms[1]), "."), skipMissing)
		for _, item := range inner {
			pairs = append(pairs, python.NewTuple(rest, item))
		}
	}
	return pairs
}

// detach returns a copy of a mapping without the list at a path, and that list.
func detach(mapping *python.Map, path []string, skipMissing bool) (*python.Map, []any) {
	found, ok := mapping.Get(path[0])
	_, isMapping := found.(*python.Map)
	if skipMissing && (!ok || len(path) > 1 && !isMapping) {
		return mapping, nil
	} else if !ok {
		panic(python.Failf("an element has no member %q", path[0]).Hinting("add skip_missing: true to pass over it"))
	}
	rest := mapping.Clone()
	if len(path) > 1 {
		inner, items := detach(python.Mapping(found), path[1:], skipMissing)
		rest.Set(path[0], inner)
		return rest, items
	}
	list, ok := found.(*python.List)
	if !ok {
		panic(python.Expected("a list as "+path[0], found))
	}
	rest.Delete(path[0])
	return rest, list.Items()
}

var sequenceShorthand = regexp.MustCompile(`^(?:(\d+)-)?(\d+)(?:/(\d+))?(?::(.+))?$`)

func lookUpSequence(_ *evaluator, c *builtin.Call) (items []any) {
	terms := c.Rest()
	if len(terms) == 0 {
		terms = []any{""}
	}
	for _, term := range terms {
		text := python.Text(term)
		given := settings{call: c, inline: map[string]string{}}
		if short := sequenceShorthand.FindStringSubmatch(text); short != nil {
			for i, name := range []string{"start", "end", "stride", "format"} {
				if short[i+1] != "" {
					given.inline[name] = short[i+1]
				}
			}
		} else if text, given = readTerm(text, c); text != "" {
			panic(python.Failf("cannot read %q", text).Hinting("write start=1 end=5, or 1-5"))
		}
		items = append(items, sequence(given)...)
	}
	return items
}

func sequence(given settings) (items []any) {
	start, stride := given.number("start", 1), given.number("stride", 1)
	if given.has("count") == given.has("end") {
		panic(python.Failf("needs either count or end"))
	}
	count := given.number("count", 0)
	if stride == 0 {
		return nil
	} else if given.has("end") {
		span := given.number("end", 0) - start
		if span != 0 && span < 0 != (stride < 0) {
			panic(python.Failf("the stride leads away from the end"))
		}
		count = span/stride + 1
	}
	python.LimitItems(count)
	size := 0
	for i := range count {
		text := python.Percent(given.text("format", "%d"), int64(start+i*stride))
		size += len(text)
		python.LimitText(size)
		items = append(items, text)
	}
	return items
}

func lookUpNames(e *evaluator, c *builtin.Call) (found []any) {
	all, ok := e.scope.(Namespace)
	if !ok {
		return nil
	}
	for _, term := range c.Rest() {
		pattern := python.Compile(python.String(term), python.PatternOptions{})
		found = append(found, value.Strings(slices.DeleteFunc(slices.Clone(all.Names()), func(name string) bool {
			return len(pattern.Find(name, 1)) == 0
		}))...)
	}
	return found
}

func lookUpHosts(e *evaluator, c *builtin.Call) []any {
	e.folders() // tasks may add hosts
	if e.hosts == nil {
		panic(python.Failf("there is no inventory here"))
	}
	var patterns []string
	for _, term := range builtin.Flatten(c.Rest(), 1) {
		patterns = append(patterns, python.String(term))
	}
	return value.Strings(python.Must(e.hosts(strings.Join(patterns, ","))))
}
