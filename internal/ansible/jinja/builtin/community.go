package builtin

import (
	"maps"
	"math"
	"slices"

	"github.com/jmespath-community/go-jmespath"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
)

// communityFilters are those of community.general that roles commonly use.
func communityFilters() functions {
	return functions{
		"json_query":    Define("expr", jsonQuery),
		"lists_mergeby": Define(mergeSignature, mergeListsBy),
		"dict": unary(func(pairs any) any {
			return updated(python.NewMap(), &Call{arguments: python.Arguments{Positional: []any{pairs}}})
		}),
		"dict_kv": Define("key", func(c *Call) any {
			mapping := python.NewMap()
			mapping.Set(c.Arg("key"), c.Input)
			return mapping
		}),
		"counter": Define("", func(c *Call) any {
			counts := python.NewMap()
			for _, item := range c.items() {
				count, _ := counts.Get(item)
				before, _ := count.(int64)
				counts.Set(item, before+1)
			}
			return counts
		}),
		"groupby_as_dict": Define("attribute", func(c *Call) any {
			return keyedBy(asList(c.Input), c.Arg("attribute"), false)
		}),
	}
}

func mergeListsBy(c *Call) any {
	rest := c.Rest()
	if len(rest) == 0 {
		panic(python.Failf("the last argument must name the key to merge by"))
	}
	key := python.String(rest[len(rest)-1])
	m, merged := merger{c.Flag("recursive", false), c.Choice("list_merge")}, python.NewMap()
	for _, item := range Flatten(append([]any{c.Input}, rest[:len(rest)-1]...), python.MaxDepth) {
		name, ok := python.Mapping(item).Get(key)
		if !ok {
			continue
		}
		if earlier, ok := merged.Get(name); ok {
			item = m.merge(python.Mapping(earlier), python.Mapping(item), 0)
		}
		merged.Set(name, item)
	}
	return each(sortedBy(merged.Keys(), identity, false), func(name any) any { return Member(merged, name) })
}

func jsonQuery(c *Call) any {
	found := python.Must(jmespath.Search(c.text("expr", ""), forQuery(python.Export(c.Input))))
	return fromQuery(found)
}

// exactIntegers bounds the integers that a float64 holds.
const exactIntegers = 1 << 53

// forQuery gives v the types of encoding/json. A larger integer, such as a GUID, is passed through whole.
func forQuery(v any) any {
	switch v := v.(type) {
	case int64:
		if -exactIntegers < v && v < exactIntegers {
			return float64(v)
		}
	case []any:
		return each(v, forQuery).Items()
	case *value.Dict:
		object := make(map[string]any, v.Len())
		for key, item := range v.All() {
			object[value.Text(key)] = forQuery(item)
		}
		return object
	}
	return v
}

func fromQuery(v any) any {
	switch v := v.(type) {
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < exactIntegers {
			return int64(v)
		}
	case []any:
		return each(v, fromQuery)
	case map[string]any:
		mapping := python.NewMap()
		for _, key := range slices.Sorted(maps.Keys(v)) {
			mapping.Set(key, fromQuery(v[key]))
		}
		return mapping
	}
	return v
}
