package builtin

import (
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/cases"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
)

var identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

func rareStringMethods() functions {
	return functions{
		// There are no bytes apart from text, which is already UTF-8.
		"encode decode": Define("encoding=utf-8|UTF-8|utf8|ascii errors=strict", func(c *Call) any {
			if c.Choice("encoding") == "ascii" && !isASCII(c.owner()) {
				panic(python.Failf("the text is not ASCII"))
			}
			return c.Input
		}),
		"casefold":     ofString(func(text string) string { return cases.Fold().String(text) }),
		"isidentifier": ofString(identifier.MatchString),
		"isprintable":  ofString(func(text string) bool { return strings.TrimFunc(text, unicode.IsPrint) == "" }),
		"istitle": ofString(func(text string) bool {
			return casedRun.MatchString(text) && casedRun.ReplaceAllStringFunc(text, capitalize) == text
		}),
		"expandtabs": Define("tabsize=", expandTabs),
		"maketrans":  Define("x y z=", makeTranslation),
		"translate":  Define("table", translate),
		"format_map": Define("mapping", func(c *Call) any {
			keywords := &value.Dict{}
			for key, item := range python.Mapping(c.Arg("mapping")).All() {
				keywords.Set(key, item)
			}
			return python.Format(c.owner(), python.Arguments{Keywords: keywords})
		}),
	}
}

func expandTabs(c *Call) any {
	var out strings.Builder
	size, column := c.integer("tabsize", 8), 0
	for _, r := range c.owner() {
		if r != '\t' {
			out.WriteRune(r)
			if column++; r == '\n' || r == '\r' {
				column = 0
			}
		} else if size > 0 {
			out.WriteString(python.Repeat(" ", size-column%size))
			python.LimitText(out.Len())
			column = 0
		}
	}
	return out.String()
}

func makeTranslation(c *Call) any {
	from, to, table := []rune(c.text("x", "")), []rune(c.text("y", "")), python.NewMap()
	if len(from) != len(to) {
		panic(python.Failf("the first two arguments must be equally long"))
	}
	for i, r := range from {
		table.Set(int64(r), int64(to[i]))
	}
	for _, r := range c.text("z", "") {
		table.Set(int64(r), nil)
	}
	return table
}

func translate(c *Call) any {
	var out strings.Builder
	for _, r := range c.owner() {
		switch replacement, ok := python.Mapping(c.Arg("table")).Get(int64(r)); {
		case !ok:
			out.WriteRune(r)
		case python.IsInteger(replacement):
			out.WriteRune(rune(python.Int(replacement)))
		case replacement != nil:
			out.WriteString(python.String(replacement))
			python.LimitText(out.Len())
		}
	}
	return out.String()
}
