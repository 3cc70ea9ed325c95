package jinja

import (
	"strings"
	"unicode/utf8"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
)

// locate gives a failure its place, unless it has one.
func locate(failure *python.Failure, template *value.Template, offset int) *python.Failure {
	if failure.Template == nil {
		failure.Template, failure.Offset = template, offset
	}
	return failure
}

func problem(failure *python.Failure) source.Problem {
	found := source.Problem{At: position(*failure.Template, failure.Offset), Message: failure.Message, Unsupported: failure.Unsupported}
	if failure.Hint != nil {
		found.Hint = failure.Hint()
	}
	return found
}

// position returns the place in its file of a byte of a template, or the
// template's own place where that cannot be told.
func position(template value.Template, offset int) source.Position {
	file := template.At.File
	if file == nil {
		return template.At
	}
	if file.Text != template.Text {
		var found bool
		if offset, found = fileOffset(template, offset); !found {
			return template.At
		}
	}
	return file.PositionOf(offset)
}

// fileOffset follows a template's text through the YAML that it came from.
func fileOffset(template value.Template, offset int) (int, bool) {
	text, start := template.At.File.Text, template.At.File.LineOffset(template.At.Line)
	for range template.At.Column - 1 {
		_, size := utf8.DecodeRuneInString(text[start:])
		start += size
	}
	_, size := utf8.DecodeRuneInString(template.Text[offset:])
	wanted := template.Text[:offset+size]
	// A quote, a block's | or the key of key=value may come first on the line.
	line, _, _ := strings.Cut(text[start:], "\n")
	for skipped := range len(line) + 1 {
		if end, ok := follow(text[start+skipped:], wanted); ok && template.At.Line > 0 {
			return start + skipped + end - size, true
		}
	}
	return 0, false
}

// follow returns where wanted ends in text, which may be folded, indented and quoted.
func follow(text, wanted string) (int, bool) {
	const space = " \t\r\n"
	at := 0
	for i := range len(wanted) {
		if strings.IndexByte(space, wanted[i]) >= 0 {
			continue
		}
		for at < len(text) && text[at] != wanted[i] && strings.IndexByte(space+`\'`, text[at]) >= 0 {
			at++
		}
		if at == len(text) || text[at] != wanted[i] {
			return 0, false
		}
		at++
	}
	return at, at > 0
}
