package ansiblecfg

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
)

// reader turns entries into typed values, and reports what it cannot.
type reader struct {
	entry
	problems *source.Problems
}

func (r reader) report(warning bool, hint, format string, args ...any) {
	_, key, inFile := strings.Cut(r.name, ".")
	if !inFile {
		key = "the variable " + r.name
	}
	*r.problems = append(*r.problems, source.Problem{At: r.at, Warning: warning, Hint: hint, Message: key + " " + fmt.Sprintf(format, args...)})
}

func (r reader) refuse(wanted string) {
	hint := ""
	switch {
	case strings.Contains(r.text, "\n"):
		hint = "an indented line continues the value above it"
	case strings.Contains(r.text, "#"):
		hint = "a comment after a value starts with a space and ;"
	case strings.ContainsAny(r.text, source.CurlyQuotes):
		hint = "a curly quote does not quote"
	}
	r.report(false, hint, "must be %s, not %q", wanted, r.text)
}

// words reads text that may hold anything.
func (r reader) words() string {
	if r.at.File == nil {
		return r.text
	}
	return value.Unquoted(r.text)
}

// word reads a single value.
func (r reader) word() string {
	text := r.words()
	if strings.ContainsAny(text, "\n"+source.CurlyQuotes) || strings.Contains(text, " #") {
		r.refuse("one value")
	}
	return text
}

// truth refuses what is neither true nor false, which Ansible would silently take as false.
func (r reader) truth() bool {
	truth, ok := parseTruth(r.text)
	if !ok {
		r.refuse("true or false")
	}
	return truth
}

func parseTruth(text string) (truth, ok bool) {
	text, _, commented := strings.Cut(text, "#")
	truth, err := value.Bool(value.Unquoted(strings.TrimSpace(text)))
	return truth, err == nil && (!truth || !commented)
}

func (r reader) number(least, most int) int {
	number, err := strconv.Atoi(value.Unquoted(r.text))
	if err != nil || number < least || number > most {
		r.refuse(fmt.Sprintf("a whole number from %d to %d", least, most))
	}
	return number
}

func (r reader) choice(choices ...string) string {
	text := r.words()
	if !slices.Contains(choices, text) {
		r.refuse("one of " + strings.Join(choices, ", "))
	}
	return text
}

func (r reader) list(separator string) []string {
	if strings.Contains(r.text, " #") || strings.ContainsAny(r.text, source.CurlyQuotes) {
		r.refuse("a list")
	}
	items := []string{}
	for item := range strings.SplitSeq(r.text, separator) {
		if item = value.Unquoted(strings.TrimSpace(item)); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (r reader) resolve(path string) string {
	if path = expand(path); path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(r.dir, path)
}

func (r reader) path() string { return r.resolve(r.word()) }

func (r reader) paths(separator string) []string {
	return lists.Map(r.list(separator), r.resolve)
}

func (r reader) patterns() (patterns []*regexp.Regexp) {
	for _, text := range r.list(",") {
		if pattern, err := regexp.Compile(text); err != nil {
			r.report(false, "", "has a bad pattern: %v", err)
		} else {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}
