package jinja

import (
	"errors"
	"strings"
	"sync"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/jinja/syntax"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/memory"
)

// reading says how a template's text is to be taken.
type reading struct {
	options syntax.Options
	bare    bool // an expression without braces
	// embedded has the string literals that hold markup evaluated, as in
	// the condition "'{{ name }}' in names".
	embedded bool
}

// inPlaybook is the reading of a string in a playbook or inventory.
func inPlaybook() reading {
	return reading{options: syntax.Options{TrimBlocks: true, RawStrings: true}}
}

type parseKey struct {
	text string
	reading
}

// parsed remembers trees. It needs no bound, since only the user's files yield templates.
var parsed sync.Map

// bytesPerTag is about what the tokens and nodes of a short tag take.
const bytesPerTag = 400

// keyOf has a short key, which is quicker to find, for the usual reading.
func keyOf(text string, how reading) any {
	if how == inPlaybook() {
		return text
	}
	return parseKey{text, how}
}

// parsedBefore returns nil for a text that was not.
func parsedBefore(text string, how reading) *syntax.Template {
	found, _ := parsed.Load(keyOf(text, how))
	tree, _ := found.(*syntax.Template)
	return tree
}

func parse(template *value.Template, how reading) *syntax.Template {
	if tree := parsedBefore(template.Text, how); tree != nil {
		return tree
	}
	if err := memory.Check(bytesPerTag * strings.Count(template.Text, "{")); err != nil {
		panic(locate(python.Failf("%v", err), template, 0))
	}
	var tree *syntax.Template
	var err error
	if how.bare {
		tree, err = syntax.ParseExpression(template.Text)
	} else {
		tree, err = syntax.Parse(template.Text, how.options)
	}
	if mistake, ok := errors.AsType[*syntax.Error](err); ok {
		panic(locate(python.Failf("%s", mistake.Message).Hinting(mistake.Hint), template, mistake.Offset))
	}
	// Of hosts that parse at once all take the first tree, by which a Cache knows the template.
	first, _ := parsed.LoadOrStore(keyOf(template.Text, how), tree)
	return first.(*syntax.Template)
}
