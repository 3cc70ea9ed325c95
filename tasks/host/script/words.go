package script

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// Split cuts a command line into words as Python's shlex.split does: quotes and
// backslashes count, and nothing else is special.
func Split(line string) ([]string, error) {
	var words []string
	var word strings.Builder
	var quote byte
	inWord := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && quote != '\'':
			if i++; i == len(line) {
				return nil, errors.New("the command ends in a backslash")
			}
			if quote == '"' && line[i] != '"' && line[i] != '\\' {
				word.WriteByte('\\')
			}
			word.WriteByte(line[i])
			inWord = true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, inWord = c, true
		case quote != 0 || !strings.ContainsRune(" \t\r\n", rune(c)):
			word.WriteByte(c)
			inWord = true
		case inWord:
			words = append(words, word.String())
			word.Reset()
			inWord = false
		}
	}
	if quote != 0 {
		return nil, errors.New("the command has a quote that is not closed")
	}
	if inWord {
		words = append(words, word.String())
	}
	return words, nil
}

// Lines cuts text at \n, \r\n and \r, as Ansible does for stdout_lines.
func Lines(text string) []string {
	if text == "" {
		return []string{}
	}
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	return strings.Split(strings.TrimSuffix(text, "\n"), "\n")
}

var globPart = regexp.MustCompile(`(?s)\[[!^]?[^\]\[\\]+\]|\\?.`)

// GlobExpression returns a regular expression, not anchored, for a shell pattern
// in which * matches slashes too.
func GlobExpression(pattern string) string {
	return globPart.ReplaceAllStringFunc(pattern, func(part string) string {
		switch {
		case part == "*":
			return ".*"
		case part == "?":
			return "."
		case len(part) > 1 && part[0] == '[':
			return strings.Replace(part, "[!", "[^", 1)
		case len(part) > 1 && part[0] == '\\':
			return regexp.QuoteMeta(part[1:])
		}
		return regexp.QuoteMeta(part)
	})
}

// Pairs reads a tool's or a file's lines of a name, the separator and a value. The last of a name counts.
func Pairs(text, separator string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		if key, rest, ok := strings.Cut(line, separator); ok {
			found[strings.TrimSpace(key)] = strings.TrimSpace(rest)
		}
	}
	return found
}

// Capture returns the first group of the pattern's first match, or "".
func Capture(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

// After returns the word that follows key, or "".
func After(words []string, key string) string {
	if i := slices.Index(words, key); i >= 0 && i+1 < len(words) {
		return words[i+1]
	}
	return ""
}

// Argv is a command line that is being put together.
type Argv []string

// Add appends words.
func (a *Argv) Add(words ...string) { *a = append(*a, words...) }

// AddIf appends the words of an option that is wanted.
func (a *Argv) AddIf(wanted bool, words ...string) {
	if wanted {
		a.Add(words...)
	}
}
