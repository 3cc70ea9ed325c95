package builtin

import (
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
)

func logicFilters() functions {
	return functions{
		"default d": Define("default_value= boolean=", func(c *Call) any {
			if python.IsUndefined(c.Input) || c.Flag("boolean", false) && !python.Truth(c.Input) {
				return c.Or("default_value", "")
			}
			return c.Input
		}).TakingUndefined(),
		"mandatory":  Define("msg=", mandatory).TakingUndefined(),
		"ternary":    Define("true_val false_val none_val=", ternary).TakingUndefined(),
		"bool":       unary(toBool),
		"type_debug": unary(typeName),
	}
}

func mandatory(c *Call) any {
	undefined, ok := c.Input.(*python.Failure)
	switch {
	case !ok:
		return c.Input
	case c.Arg("msg") != nil:
		panic(python.Failf("%s", python.Text(c.Arg("msg"))))
	}
	panic(python.Failf("%s", undefined.Message))
}

func ternary(c *Call) any {
	switch {
	case c.Input == nil && c.Arg("none_val") != nil:
		return c.Arg("none_val")
	case python.Truth(c.Input):
		return c.Arg("true_val")
	}
	return c.Arg("false_val")
}

func toBool(v any) bool {
	if text, ok := v.(string); ok {
		return slices.Contains([]string{"yes", "on", "1", "true"}, strings.ToLower(text))
	}
	return python.Equal(v, true)
}

func typeName(v any) string {
	switch v := v.(type) {
	case nil:
		return "NoneType"
	case bool:
		return "bool"
	case float64:
		return "float"
	case string:
		return "str"
	case *python.Map:
		return "dict"
	case python.Time:
		if v.DateOnly {
			return "date"
		}
		return "datetime"
	case python.Duration:
		return "timedelta"
	case *python.List:
		if v.Tuple {
			return "tuple"
		}
		return "list"
	}
	if python.IsInteger(v) {
		return "int"
	}
	panic(python.Expected("a plain value", v))
}
