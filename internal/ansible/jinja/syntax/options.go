package syntax

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"rdmarun/internal/text/source"
)

// Options say how text is read.
type Options struct {
	TrimBlocks, LstripBlocks bool
	// RawStrings makes a backslash stand for itself in the string literals of
	// {{ }}, though not of {% %}, as Ansible has it in playbooks.
	RawStrings bool
	// Newline ends the lines of the template's own text. Empty means "\n".
	Newline string
	// The delimiters; an empty one is the usual one.
	VariableStart, VariableEnd, BlockStart, BlockEnd, CommentStart, CommentEnd string

	keepNewline bool
}

// dialect is the options with their defaults filled in.
type dialect struct {
	Options
	output, block, comment delimiters
}

type delimiters struct{ open, close string }

const headerPrefix = "#jinja2:"

func (o Options) dialect() dialect {
	return dialect{
		Options: o,
		output:  delimiters{cmp.Or(o.VariableStart, "{{"), cmp.Or(o.VariableEnd, "}}")},
		block:   delimiters{cmp.Or(o.BlockStart, "{%"), cmp.Or(o.BlockEnd, "%}")},
		comment: delimiters{cmp.Or(o.CommentStart, "{#"), cmp.Or(o.CommentEnd, "#}")},
	}
}

// readHeader returns the options as a "#jinja2:" header leaves them, and the offset where the body starts.
func readHeader(text string, o Options) (Options, int) {
	if !strings.HasPrefix(text, headerPrefix) {
		return o, 0
	}
	line, _, found := strings.Cut(text, "\n")
	if !found {
		failf(0, "the #jinja2: header needs a newline after it")
	}
	offset := len(headerPrefix)
	for setting := range strings.SplitSeq(line[offset:], ",") {
		name, given, _ := strings.Cut(setting, ":")
		o.set(offset, strings.TrimSpace(name), strings.TrimSpace(given))
		offset += len(setting) + 1
	}
	return o, len(line) + 1
}

func (o *Options) set(offset int, name, given string) {
	switches := map[string]*bool{"trim_blocks": &o.TrimBlocks, "lstrip_blocks": &o.LstripBlocks, "keep_trailing_newline": &o.keepNewline}
	texts := map[string]*string{
		"variable_start_string": &o.VariableStart, "variable_end_string": &o.VariableEnd,
		"block_start_string": &o.BlockStart, "block_end_string": &o.BlockEnd,
		"comment_start_string": &o.CommentStart, "comment_end_string": &o.CommentEnd,
		"newline_sequence": &o.Newline,
	}
	switch {
	case switches[name] != nil:
		if given != "True" && given != "False" {
			failf(offset, "%s in the #jinja2: header must be True or False, without quotes", name)
		}
		*switches[name] = given == "True"
	case texts[name] != nil:
		if len(given) < 3 || !isQuote(given[0]) || given[len(given)-1] != given[0] {
			failf(offset, "%s in the #jinja2: header must be text in quotes", name)
		}
		*texts[name] = unescape(offset, given[1:len(given)-1])
	default:
		hint := source.Suggest(name, slices.AppendSeq(slices.Collect(maps.Keys(switches)), maps.Keys(texts)))
		failHint(offset, cmp.Or(hint, "trim_blocks, lstrip_blocks, newline_sequence and the delimiters can be set"),
			"the #jinja2: setting %q is not supported", name)
	}
}
