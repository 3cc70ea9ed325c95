package load

import (
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/text/source"
)

func literal(at source.Position, text string) *yamlfile.Node {
	return &yamlfile.Node{At: at, Scalar: text, Text: text}
}

// without returns a mapping less some keys, which are separated by blanks.
func without(node *yamlfile.Node, keys string) *yamlfile.Node {
	rest := *node
	rest.Entries = slices.DeleteFunc(slices.Clone(node.Entries), func(entry yamlfile.Entry) bool { return wordList(keys).has(entry.Key.Text) })
	return &rest
}

// is reports whether node is of the given kind, and complains if it is not.
func (l *loader) is(node *yamlfile.Node, kind yamlfile.Kind, what string) bool {
	if node.Kind == kind {
		return true
	}
	wanted := "a mapping"
	if kind == yamlfile.List {
		wanted = "a list"
	}
	l.problems.Addf(node.At, "%s must be %s, not %s", what, wanted, value.Kind(node.Value()))
	return false
}

// partOf returns a piece of a scalar, which is a template only if the whole was.
func partOf(node *yamlfile.Node, text string) *yamlfile.Node {
	part := &yamlfile.Node{At: node.At, Kind: yamlfile.Scalar, Scalar: text, Text: text}
	if whole, ok := node.Scalar.(value.Template); ok {
		part.Scalar = value.Authored(text, whole.At)
	}
	return part
}
