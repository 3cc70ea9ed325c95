package builtin

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/text/source"
)

func yamlFilters() functions {
	const options = "/ width= sort_keys= default_flow_style= explicit_start="
	return functions{
		"to_yaml":       Define(options+" indent=", func(c *Call) any { return toYAML(c, 2, nil) }),
		"to_nice_yaml":  Define("indent= "+options, func(c *Call) any { return toYAML(c, 4, false) }),
		"from_yaml":     unary(fromYAML),
		"from_yaml_all": unary(fromYAMLDocuments),
	}
}

var documentStart = regexp.MustCompile(`(?m)^---(\s|$)`)

func fromYAMLDocuments(v any) any {
	text, ok := v.(string)
	if !ok {
		return v
	}
	documents := each(value.Strings(documentStart.Split(text, -1)), fromYAML).Items()
	if documents[0] == nil { // only comments stand before the first marker
		documents = documents[1:]
	}
	return python.NewList(documents)
}

func fromYAML(v any) any {
	text, ok := v.(string)
	if !ok {
		return v
	}
	node, problems := yamlfile.Parse(python.Must(source.NewFile("the text", []byte(text))))
	python.Succeed(problems.Err())
	return python.Data(node.Value())
}

// yamlWriter lays YAML out as Ansible does, so that a file does not change
// merely because another tool wrote it.
type yamlWriter struct {
	out         strings.Builder
	step, width int
	sorted      bool
	flowStyle   any // true, false, or nil for flow where all members are scalars
	column      int
	spaced      bool // the last character needs no space after it
	fresh       bool // the line holds only indentation and dashes
}

// yamlPlace is the context of a node.
type yamlPlace struct {
	indent, depth     int // indent is -1 at the top
	inFlow, inMapping bool
}

func toYAML(c *Call, step int, flowStyle any) string {
	w := &yamlWriter{step: c.integer("indent", step), width: c.integer("width", 80), sorted: c.Flag("sort_keys", true),
		flowStyle: c.Or("default_flow_style", flowStyle), spaced: true, fresh: true}
	if w.step < 2 || w.step > 9 || w.width <= 2*w.step {
		panic(python.Failf("indent must be from 2 to 9, and width more than twice that"))
	}
	if c.Flag("explicit_start", false) {
		w.word("---")
	}
	w.node(c.Input, yamlPlace{indent: -1})
	w.newLine(0)
	return w.out.String()
}

func (w *yamlWriter) put(text string) {
	w.out.WriteString(text)
	python.LimitText(w.out.Len())
	w.column += utf8.RuneCountInString(text)
	w.spaced, w.fresh = false, false
}

func (w *yamlWriter) word(text string) {
	if !w.spaced {
		w.put(" ")
	}
	w.put(text)
}

func (w *yamlWriter) lineBreak() {
	w.out.WriteByte('\n')
	w.column, w.spaced, w.fresh = 0, true, true
}

// newLine moves to a column, on the next line unless only dashes come before it.
func (w *yamlWriter) newLine(indent int) {
	if !w.fresh || w.column > indent || w.column == indent && !w.spaced {
		w.lineBreak()
	}
	w.put(strings.Repeat(" ", indent-w.column))
	w.spaced, w.fresh = true, true
}

func isCollection(v any) bool { return is[*python.List](v) || is[*python.Map](v) }

func (w *yamlWriter) node(v any, at yamlPlace) {
	inner := yamlPlace{indent: max(at.indent, 0) + w.step, depth: python.Deeper(at.depth), inFlow: at.inFlow}
	if !isCollection(v) {
		w.scalar(v, inner, true)
		return
	}
	flow := !slices.ContainsFunc(elements(v), isCollection)
	if w.flowStyle != nil {
		flow = python.Truth(w.flowStyle)
	}
	members := python.Items(v)
	if inner.inMapping = is[*python.Map](v); inner.inMapping && w.sorted {
		members = sortedBy(members, identity, false)
	}
	if flow || at.inFlow || len(members) == 0 {
		w.flow(v, members, inner)
		return
	}
	if at.indent < 0 || at.inMapping && !inner.inMapping {
		inner.indent = max(at.indent, 0)
	}
	for _, member := range members {
		w.newLine(inner.indent)
		if !inner.inMapping {
			w.word("-")
			w.fresh = true
		}
		w.member(v, member, inner)
	}
}

func (w *yamlWriter) flow(v any, members []any, at yamlPlace) {
	at.inFlow = true
	brackets := "[]"
	if at.inMapping {
		brackets = "{}"
	}
	w.word(brackets[:1])
	w.spaced = true
	for i, member := range members {
		if i > 0 {
			w.put(",")
		}
		if w.column > w.width {
			w.newLine(at.indent)
		}
		w.member(v, member, at)
	}
	w.put(brackets[1:])
}

// member writes an item of a list, or a key of a mapping with its value.
func (w *yamlWriter) member(of, member any, at yamlPlace) {
	if at.inMapping {
		if key := python.Text(member); len(key) > 128 || strings.Contains(key, "\n") {
			panic(python.Failf("a key of several lines or more than 128 bytes is not supported"))
		}
		w.scalar(member, at, false)
		w.put(":")
		member = Member(of, member)
	}
	w.node(member, at)
}
