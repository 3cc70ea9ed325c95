package yamlfile

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"rdmarun/internal/text/source"
)

func (b *builder) position(raw *yaml.Node) source.Position {
	return source.Position{File: b.file, Line: raw.Line, Column: raw.Column}
}

// properties matches the tag and anchor that may stand before a value.
var properties = regexp.MustCompile(`^(?:[!&]\S*\s+)*`)

func (b *builder) textPosition(raw *yaml.Node) source.Position {
	at := b.position(raw)
	if raw.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		return b.blockPosition(raw)
	}
	if (raw.Anchor != "" || raw.Style&yaml.TaggedStyle != 0) && at.Line <= len(b.lines) {
		if line := []rune(b.lines[at.Line-1]); at.Column <= len(line) {
			at.Column += utf8.RuneCountInString(properties.FindString(string(line[at.Column-1:])))
		}
	}
	if raw.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		at.Column++
	}
	return at
}

// blockPosition returns the line after a block's header, at the block's indentation.
func (b *builder) blockPosition(raw *yaml.Node) source.Position {
	text := strings.TrimLeft(raw.Value, "\n")
	if text == "" {
		return b.position(raw)
	}
	indentation := func(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
	first := min(raw.Line+len(raw.Value)-len(text), len(b.lines)-1)
	return source.Position{File: b.file, Line: raw.Line + 1, Column: max(indentation(b.lines[first])-indentation(text), 0) + 1}
}

// columnOf returns the column of a byte offset.
func columnOf(line string, offset int) int {
	return utf8.RuneCountInString(line[:offset]) + 1
}
