package jinja

import (
	"errors"
	"sync"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/jinja/syntax"
	"rdmarun/internal/ansible/value"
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

func parse(template *value.Template, how reading) *syntax.Template {
	key := parseKey{template.Text, how}
	if tree, ok := parsed.Load(key); ok {
		return tree.(*syntax.Template)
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
	parsed.Store(key, tree)
	return tree
}
