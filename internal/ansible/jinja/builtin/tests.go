package builtin

import (
	"math"
	"path"
	"slices"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
)

func is[T any](v any) bool {
	_, ok := v.(T)
	return ok
}

func isSequence(v any) bool { return is[string](v) || is[*python.List](v) || is[*python.Map](v) }

func leaves(v, divisor any, remainder int64) bool {
	return python.Equal(python.Arithmetic("%", v, divisor), remainder)
}

func valueTests() functions {
	return functions{
		"defined":           unary(func(v any) bool { return !python.IsUndefined(v) }).TakingUndefined(),
		"undefined":         unary(python.IsUndefined).TakingUndefined(),
		"none":              unary(func(v any) bool { return v == nil }),
		"true":              unary(func(v any) bool { return is[bool](v) && python.Truth(v) }),
		"false":             unary(func(v any) bool { return is[bool](v) && !python.Truth(v) }),
		"boolean":           unary(is[bool]),
		"integer":           unary(func(v any) bool { return python.IsInteger(v) && !is[bool](v) }),
		"float":             unary(is[float64]),
		"number":            unary(python.IsNumber),
		"string":            unary(is[string]),
		"mapping":           unary(is[*python.Map]),
		"sequence iterable": unary(isSequence),
		"callable":          unary(is[python.Callable]),
		"lower":             ofText(isLower),
		"upper":             ofText(isUpper),
		"abs is_abs":        ofString(path.IsAbs),
		"nan isnan":         unary(func(v any) bool { return is[float64](v) && math.IsNaN(python.Float(v)) }),
		"even":              unary(func(v any) bool { return leaves(v, int64(2), 0) }),
		"odd":               unary(func(v any) bool { return leaves(v, int64(2), 1) }),
		"divisibleby":       Define("num", func(c *Call) any { return leaves(c.Input, c.Arg("num"), 0) }),
		"truthy":            Define("convert_bool=", func(c *Call) any { return isTruthy(c) }),
		"falsy":             Define("convert_bool=", func(c *Call) any { return !isTruthy(c) }),
		"any":               Define("", func(c *Call) any { return slices.ContainsFunc(c.items(), python.Truth) }),
		"all": Define("", func(c *Call) any {
			return !slices.ContainsFunc(c.items(), func(item any) bool { return !python.Truth(item) })
		}),
		"filter": Define("", func(c *Call) any { return c.library.Filters.Has(c.owner()) }),
		"test":   Define("", func(c *Call) any { return c.library.Tests.Has(c.owner()) }),
	}
}

func isTruthy(c *Call) bool {
	if text, ok := c.Input.(string); ok && c.Flag("convert_bool", false) {
		if truth, err := value.Bool(text); err == nil {
			return truth
		}
	}
	return python.Truth(c.Input)
}

func comparisonTests() functions {
	comparison := func(operator string) *Function {
		return Define("other", func(c *Call) any { return python.Compare(operator, c.Input, c.Arg("other")) })
	}
	return functions{
		"== eq equalto":       comparison("=="),
		"!= ne":               comparison("!="),
		"< lt lessthan":       comparison("<"),
		"<= le":               comparison("<="),
		"> gt greaterthan":    comparison(">"),
		">= ge":               comparison(">="),
		"in":                  Define("seq", func(c *Call) any { return python.Contains(c.Arg("seq"), c.Input) }),
		"contains":            Define("value", func(c *Call) any { return python.Contains(c.Input, c.Arg("value")) }),
		"subset issubset":     Define("b", func(c *Call) any { return isSubset(c.Input, c.Arg("b")) }),
		"superset issuperset": Define("b", func(c *Call) any { return isSubset(c.Arg("b"), c.Input) }),
		"sameas": Define("other", func(c *Call) any {
			other := c.Arg("other")
			if other != nil && !is[bool](other) {
				panic(python.Failf("only true, false and none are supported").Hinting("compare with =="))
			}
			return c.Input == other
		}),
	}
}

func resultTests() functions {
	flag := func(name string, wanted bool) *Function {
		return unary(func(result any) bool { return hasFlag(result, name) == wanted })
	}
	// A result that is not of a background job has both started and finished.
	progress := func(name string) *Function {
		return unary(func(result any) bool { return !python.Mapping(result).Has(name) || hasFlag(result, name) })
	}
	return functions{
		"failed failure":               flag("failed", true),
		"succeeded success successful": flag("failed", false),
		"skipped skip":                 flag("skipped", true),
		"unreachable":                  flag("unreachable", true),
		"reachable":                    flag("unreachable", false),
		"timedout":                     flag("timedout", true),
		"changed change":               unary(hasChanged),
		"started":                      progress("started"),
		"finished":                     progress("finished"),
	}
}

func hasFlag(result any, name string) bool {
	mapping, ok := result.(*python.Map)
	if !ok {
		panic(python.Expected("the registered result of a task", result))
	}
	flag, _ := mapping.Get(name)
	return python.Truth(flag)
}

func hasChanged(result any) bool {
	if mapping, ok := result.(*python.Map); ok && !mapping.Has("changed") && mapping.Has("results") {
		return slices.ContainsFunc(asList(Member(mapping, "results")), func(item any) bool {
			return is[*python.Map](item) && hasFlag(item, "changed")
		})
	}
	return hasFlag(result, "changed")
}
