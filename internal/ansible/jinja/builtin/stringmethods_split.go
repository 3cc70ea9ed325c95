package builtin

import (
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
)

func separator(c *Call) string {
	sep := c.text("sep", "")
	if sep == "" {
		panic(python.Failf("the separator is empty"))
	}
	return sep
}

func optionalSeparator(c *Call) string {
	if c.Arg("sep") == nil {
		return ""
	}
	return separator(c)
}

// splitText splits at most limit times, at runs of space if sep is empty.
func splitText(text, sep string, limit int) []string {
	if limit < 0 || limit > python.MaxItems {
		limit = python.MaxItems
	}
	if sep != "" {
		return strings.SplitN(text, sep, min(limit, strings.Count(text, sep))+1)
	}
	var words []string
	for {
		text = strings.TrimLeftFunc(text, isSpace)
		if text == "" {
			return words
		}
		end := strings.IndexFunc(text, isSpace)
		if end < 0 || len(words) == limit {
			return append(words, text)
		}
		words, text = append(words, text[:end]), text[end:]
	}
}

func split(c *Call) any {
	return stringList(splitText(c.owner(), optionalSeparator(c), c.integer("maxsplit", -1)))
}

func splitFromRight(c *Call) any {
	parts := splitText(reverseText(c.owner()), reverseText(optionalSeparator(c)), c.integer("maxsplit", -1))
	slices.Reverse(parts)
	for i, part := range parts {
		parts[i] = reverseText(part)
	}
	return stringList(parts)
}

func reverseText(text string) string {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}

func splitLines(text string, keepEnds bool) []string {
	var lines []string
	for text != "" {
		end := lineBreak.FindStringIndex(text)
		switch {
		case end == nil:
			return append(lines, text)
		case keepEnds:
			lines = append(lines, text[:end[1]])
		default:
			lines = append(lines, text[:end[0]])
		}
		text = text[end[1]:]
	}
	return lines
}

func partitioner(fromRight bool) *Function {
	return Define("sep", func(c *Call) any {
		text, sep := c.owner(), separator(c)
		at := strings.Index(text, sep)
		switch {
		case at < 0 && fromRight:
			return python.NewTuple("", "", text)
		case at < 0:
			return python.NewTuple(text, "", "")
		case fromRight:
			at = strings.LastIndex(text, sep)
		}
		return python.NewTuple(text[:at], sep, text[at+len(sep):])
	})
}
