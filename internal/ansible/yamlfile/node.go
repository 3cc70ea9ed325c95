// Package yamlfile reads YAML 1.1 as Ansible does, and keeps the place of every value.
package yamlfile

import (
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
)

// Kind is the shape of a Node.
type Kind int

// The shapes.
const (
	Scalar Kind = iota
	List
	Mapping
)

// Node is one value of a document. Aliases share their nodes, so nobody changes one.
type Node struct {
	At   source.Position
	Kind Kind
	// Scalar is the value of a scalar; a string has been through value.Authored.
	Scalar any
	// Text is the scalar as written, without its quotes: "0644", not 420.
	Text string
	// TextAt is where Text begins: inside the quotes, or on a block's first line.
	TextAt source.Position
	Items  []*Node
	// Entries holds each key once, merged ones included.
	Entries []Entry
}

// Entry is a key of a mapping, always a scalar, and its value.
type Entry struct{ Key, Value *Node }

// Value returns the node as described in package value.
func (n *Node) Value() any {
	switch {
	case n == nil:
		return nil
	case n.Kind == List:
		return lists.Map(n.Items, (*Node).Value)
	case n.Kind == Mapping:
		dict := value.NewDict()
		for _, entry := range n.Entries {
			dict.Set(entry.Key.Scalar, entry.Value.Value())
		}
		return dict
	}
	return n.Scalar
}

// Get returns the value of the key written as key, or nil if there is none.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	for _, entry := range n.Entries {
		if entry.Key.Text == key {
			return entry.Value
		}
	}
	return nil
}

// OneOrMany returns a list's items, and takes a single value for a list of one.
func (n *Node) OneOrMany() []*Node {
	switch {
	case n.IsNull():
		return nil
	case n.Kind == List:
		return n.Items
	}
	return []*Node{n}
}

// IsNull reports whether the node is absent, empty or null.
func (n *Node) IsNull() bool {
	return n == nil || n.Kind == Scalar && n.Scalar == nil
}
