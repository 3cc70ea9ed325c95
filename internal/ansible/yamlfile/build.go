package yamlfile

import (
	"cmp"
	"slices"

	"gopkg.in/yaml.v3"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
)

// aliasLimit is how many values the aliases of one file may add to it. A long
// string counts once for each bytesPerValue.
const (
	aliasLimit    = 2_000_000
	bytesPerValue = 100
)

// builder turns the parser's nodes into ours.
type builder struct {
	reader   Reader
	file     *source.File
	lines    []string
	isJSON   bool
	problems source.Problems
	anchors  map[anchorUse]*anchored
	// size counts the values so far, as if aliases were copies; aliased is their share.
	size, aliased int
}

// anchorUse tells apart the two readings of an anchor: under !unsafe and outside.
type anchorUse struct {
	target *yaml.Node
	unsafe bool
}

// anchored has a nil node while it is being built.
type anchored struct {
	node *Node
	size int
}

func (b *builder) node(raw *yaml.Node, unsafe bool) *Node {
	if raw.Kind == yaml.AliasNode {
		return b.alias(raw, unsafe)
	}
	if raw.Anchor == "" {
		return b.build(raw, unsafe)
	}
	anchor, before := &anchored{}, b.size
	b.anchors[anchorUse{raw, unsafe}] = anchor
	anchor.node = b.build(raw, unsafe)
	anchor.size = b.size - before
	return anchor.node
}

func (b *builder) alias(raw *yaml.Node, unsafe bool) *Node {
	at := b.position(raw)
	anchor, known := b.anchors[anchorUse{raw.Alias, unsafe}]
	switch {
	case b.aliased > aliasLimit:
		return &Node{At: at}
	case !known:
		return b.node(raw.Alias, unsafe)
	case anchor.node == nil:
		b.problems.Addf(at, "the alias *%s is inside the value that it names", raw.Value)
		return &Node{At: at}
	}
	b.size += anchor.size
	if b.aliased += anchor.size; b.aliased > aliasLimit {
		b.problems.Addf(at, "the aliases of this file expand to more than %d values, which is the limit", aliasLimit)
	}
	return anchor.node
}

func (b *builder) build(raw *yaml.Node, unsafe bool) *Node {
	b.size += 1 + len(raw.Value)/bytesPerValue
	node := &Node{At: b.position(raw)}
	tag := b.tag(raw)
	unsafe = unsafe || tag == "!unsafe"
	switch raw.Kind {
	case yaml.SequenceNode:
		node.Kind, node.Items = List, lists.Map(raw.Content, func(item *yaml.Node) *Node { return b.node(item, unsafe) })
	case yaml.MappingNode:
		if isBareTemplate(raw) {
			b.problems.AddWithHint(node.At, quoteTemplateHint, unquotedTemplate)
			node.Scalar = value.Template{Text: "{{ none }}", At: node.At} // of unknown type, so that no second error follows
			break
		}
		node.Kind, node.Entries = Mapping, b.entries(raw, unsafe)
		if b.isJSON {
			return b.unwrapped(node)
		}
	default:
		node.Text, node.TextAt = raw.Value, b.textPosition(raw)
		node.Scalar = b.scalar(raw, tag)
		if text, ok := node.Scalar.(string); ok && !unsafe {
			node.Scalar = value.Authored(text, node.TextAt)
		}
	}
	return node
}

// tag returns the tag written on a node, if it is one that can be honoured.
func (b *builder) tag(raw *yaml.Node) string {
	if raw.Style&yaml.TaggedStyle == 0 {
		return ""
	}
	allowed := []string{"!unsafe", vaultTag, "!!str", "!!int", "!!float", "!!bool", "!!null"}
	switch raw.Kind {
	case yaml.SequenceNode:
		allowed = []string{"!unsafe", "!!seq"}
	case yaml.MappingNode:
		allowed = []string{"!unsafe", "!!map"}
	default:
	}
	switch {
	case slices.Contains(allowed, raw.Tag):
		return raw.Tag
	case raw.Kind == yaml.ScalarNode && raw.Tag == "!vault-encrypted":
		return vaultTag
	}
	hint := cmp.Or(source.Suggest(raw.Tag, allowed), "if this is text that starts with !, put it in quotes")
	b.problems.AddWithHint(b.position(raw), hint, "the YAML tag %s is not supported here", raw.Tag)
	return "!unsafe"
}

// isBareTemplate recognises {{ name }}, which YAML reads as a mapping whose key is a mapping.
func isBareTemplate(raw *yaml.Node) bool {
	return raw.Style&yaml.FlowStyle != 0 && len(raw.Content) > 0 && raw.Content[0].Kind == yaml.MappingNode
}

// entries lists merged keys first, as Ansible does. The mapping's own keys win
// over merged ones, and an earlier mapping of a merged list over a later.
func (b *builder) entries(raw *yaml.Node, unsafe bool) []Entry {
	var merged, own []Entry
	firstLine := make(map[[2]string]int, len(raw.Content)/2)
	for i := 0; i+1 < len(raw.Content); i += 2 {
		entry := Entry{b.node(raw.Content[i], unsafe), b.node(raw.Content[i+1], unsafe)}
		switch {
		case raw.Content[i].Tag == "!!merge":
			merged = append(merged, b.merge(entry)...)
		case entry.Key.Kind != Scalar:
			b.problems.AddWithHint(entry.Key.At, "if it is text, put it in quotes", "a key cannot be %s", value.Kind(entry.Key.Value()))
		default:
			if line, repeated := firstLine[keyIdentity(entry.Key)]; repeated {
				b.problems.Warnf(entry.Key.At, "the key %q is repeated: this value replaces the one on line %d", entry.Key.Text, line)
			}
			firstLine[keyIdentity(entry.Key)] = entry.Key.At.Line
			own = append(own, entry)
		}
	}
	if len(merged) == 0 && len(own) == len(firstLine) {
		return own
	}
	return lastOfEach(append(merged, own...))
}

func (b *builder) merge(entry Entry) []Entry {
	mappings := []*Node{entry.Value}
	if entry.Value.Kind == List {
		mappings = entry.Value.Items
	}
	var entries []Entry
	for _, mapping := range slices.Backward(mappings) {
		if mapping.Kind != Mapping && b.aliased <= aliasLimit {
			b.problems.Addf(entry.Key.At, "<< merges a mapping or a list of mappings, not %s", value.Kind(mapping.Value()))
		}
		entries = append(entries, mapping.Entries...)
	}
	return entries
}

func keyIdentity(key *Node) [2]string {
	return [2]string{value.Kind(key.Scalar), value.Text(key.Scalar)}
}

// lastOfEach keeps each key's last value, in the place of its first.
func lastOfEach(entries []Entry) []Entry {
	byKey := lists.GroupBy(entries, func(entry Entry) [2]string { return keyIdentity(entry.Key) })
	return lists.Map(byKey, func(same []Entry) Entry { return same[len(same)-1] })
}
