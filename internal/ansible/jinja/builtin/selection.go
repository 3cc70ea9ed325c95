package builtin

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
)

func selectionFilters() functions {
	return functions{
		"map":        Define("* **", mapFilter).TakingUndefined().delegating(),
		"select":     selector(true, false),
		"reject":     selector(false, false),
		"selectattr": selector(true, true),
		"rejectattr": selector(false, true),
		"sort":       Define("reverse= case_sensitive= attribute=", sortFilter),
		"min":        extreme(-1),
		"max":        extreme(1),
		"groupby":    Define("attribute default= case_sensitive=", groupBy),
		"unique": Define("case_sensitive= attribute=", func(c *Call) any {
			key, seen := sortKey(c, c.Arg("attribute")), python.Set{}
			return keep(c.items(), func(item any) bool { return seen.Add(key(item)) })
		}),
		"version_sort": Define("reverse=", func(c *Call) any {
			return python.NewList(sortedBy(c.items(), looseVersion, c.Flag("reverse", false)))
		}),
	}
}

// Member is of[key], or an undefined value.
func Member(of, key any) any {
	if python.IsUndefined(of) {
		return of
	}
	if member, ok := python.Item(of, key); ok {
		return member
	}
	return Missing(of, key)
}

// Missing is the undefined value of a key that of does not have.
func Missing(of, key any) *python.Failure { return MissingFrom(python.Kind(of), of, key) }

// MissingFrom is Missing where the message calls of subject.
func MissingFrom(subject string, of, key any) *python.Failure {
	missing := &python.Failure{Message: subject + " has no member " + python.Repr(key), Undefined: true}
	if mapping, ok := of.(*python.Map); ok {
		missing.Suggesting(python.Text(key), func() []string {
			var names []string
			for _, key := range mapping.Keys() {
				names = append(names, value.Text(key))
			}
			return names
		})
	}
	return missing
}

var digits = regexp.MustCompile(`^\d+$`)

// getter follows a path such as "ports.0.rate". A nil path gives the item
// itself, and a fallback that is not nil stands in for what is undefined.
func getter(path, fallback any) func(any) any {
	if path == nil {
		return identity
	}
	keys := []any{path}
	if text, ok := path.(string); ok {
		keys = value.Strings(strings.Split(text, "."))
		for i, key := range keys {
			if n, err := strconv.ParseInt(key.(string), 10, 64); err == nil && digits.MatchString(key.(string)) {
				keys[i] = n
			}
		}
	}
	return func(item any) any {
		for _, key := range keys {
			if item = Member(item, key); fallback != nil && python.IsUndefined(item) {
				item = fallback
			}
		}
		return item
	}
}

// loosely returns the input's items; to map and select, whatever is false is empty.
func loosely(c *Call) []any {
	if !python.Truth(c.Input) {
		return nil
	}
	return c.items()
}

// delegate binds the filter or test that the first of arguments names to the rest.
func delegate(c *Call, table Table, arguments []any) func(any) any {
	name := python.String(arguments[0])
	function, rest := table.Get(name), python.Arguments{Positional: arguments[1:], Keywords: c.arguments.Keywords}
	invoke := func(item any) any { return c.library.Invoke(function, name, item, rest) }
	if function != c.library.Tests.Get("in") || len(rest.Positional) != 1 || rest.Keywords.Len() > 0 {
		return invoke
	}
	// With an index of the list, selecting by another list is linear.
	contains := python.Searcher(rest.Positional[0])
	indexed := *function
	indexed.body = func(c *Call) any { return contains(c.Input) }
	function = &indexed
	return invoke
}

func mapFilter(c *Call) any {
	if len(c.Rest()) > 0 {
		return each(loosely(c), delegate(c, c.library.Filters, c.Rest()))
	}
	if failure := c.library.CheckDelegation("map", c.arguments); failure != nil {
		panic(failure)
	}
	return each(loosely(c), getter(c.Arg("attribute"), c.Arg("default")))
}

// CheckDelegation returns what is wrong with the filter or test that map, select
// or one of their like is told to apply. An argument not yet known is nil.
func (l *Library) CheckDelegation(filter string, arguments python.Arguments) *python.Failure {
	table, at := l.Tests, 0
	switch shortName(filter) {
	case "map":
		if table = l.Filters; len(arguments.Positional) == 0 {
			return Define("attribute default=", nil).checkArguments(filter, arguments)
		}
	case "selectattr", "rejectattr":
		at = 1
	case "select", "reject":
	default:
		return nil
	}
	if len(arguments.Positional) <= at {
		return Define(strings.Repeat("attribute", at), nil).checkArguments(filter, arguments)
	}
	name, known := arguments.Positional[at].(string)
	if !known {
		return nil
	}
	function, failure := table.Find(name)
	if failure != nil {
		return failure
	}
	arguments.Positional = arguments.Positional[at+1:]
	return function.checkArguments(name, arguments)
}

func selector(wanted, byAttribute bool) *Function {
	signature := "* **"
	if byAttribute {
		signature = "attribute * **"
	}
	return Define(signature, func(c *Call) any {
		get, test := identity, identity
		if byAttribute {
			get = getter(c.Arg("attribute"), nil)
		}
		if len(c.Rest()) > 0 {
			test = delegate(c, c.library.Tests, c.Rest())
		} else if c.arguments.Keywords.Len() > 0 {
			panic(python.Failf("named arguments need a test to go to"))
		}
		return keep(loosely(c), func(item any) bool { return python.Truth(test(get(item))) == wanted })
	}).delegating()
}

// sortKey gets an attribute, in lower case unless the call says case_sensitive.
func sortKey(c *Call, attribute any) func(any) any {
	get, sensitive := getter(attribute, c.Arg("default")), c.Flag("case_sensitive", false)
	return func(item any) any {
		key := python.Defined(get(item))
		if text, ok := key.(string); ok && !sensitive {
			return lower(text)
		}
		return key
	}
}

func sortedBy(items []any, key func(any) any, reverse bool) []any {
	type keyed struct{ key, item any }
	pairs := make([]keyed, len(items))
	for i, item := range items {
		pairs[i] = keyed{key(item), item}
	}
	slices.SortStableFunc(pairs, func(a, b keyed) int {
		if reverse {
			a, b = b, a
		}
		return python.Order(a.key, b.key)
	})
	sorted := make([]any, len(items))
	for i, pair := range pairs {
		sorted[i] = pair.item
	}
	return sorted
}

func sortFilter(c *Call) any {
	attributes := []any{c.Arg("attribute")}
	if several, ok := attributes[0].(string); ok {
		attributes = value.Strings(strings.Split(several, ","))
	}
	var keys []func(any) any
	for _, attribute := range attributes {
		keys = append(keys, sortKey(c, attribute))
	}
	return python.NewList(sortedBy(c.items(), func(item any) any {
		row := make([]any, len(keys))
		for i, key := range keys {
			row[i] = key(item)
		}
		return python.NewList(row)
	}, c.Flag("reverse", false)))
}

func extreme(sign int) *Function {
	return Define("case_sensitive= attribute=", func(c *Call) any {
		items, key := c.items(), sortKey(c, c.Arg("attribute"))
		if len(items) == 0 {
			return python.Undefinedf("the list is empty")
		}
		return slices.MaxFunc(items, func(a, b any) int { return sign * python.Order(key(a), key(b)) })
	})
}

func groupBy(c *Call) any {
	key, label := sortKey(c, c.Arg("attribute")), getter(c.Arg("attribute"), c.Arg("default"))
	var groups []any
	for items := sortedBy(c.items(), key, false); len(items) > 0; {
		size := 1
		for size < len(items) && python.Equal(key(items[size]), key(items[0])) {
			size++
		}
		groups = append(groups, python.NewRecord([]string{"grouper", "list"}, label(items[0]), python.NewList(items[:size])))
		items = items[size:]
	}
	return python.NewList(groups)
}
