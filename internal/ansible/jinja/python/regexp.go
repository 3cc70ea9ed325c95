package python

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const (
	matchTimeout = 5 * time.Second
	// Patterns may be built from data, so there is no natural end to them.
	maxCachedPatterns = 4096
)

var patternCache struct {
	sync.Map
	size atomic.Int64
}

// Pattern is a compiled regular expression in Python's dialect.
type Pattern struct {
	compiled *regexp2.Regexp
	text     string
	options  PatternOptions
}

// Anchor says where a match must lie.
type Anchor int

// The anchors of re.search, re.match and re.fullmatch.
const (
	Anywhere Anchor = iota
	AtStart
	Whole
	notEmptyHere
)

// PatternOptions are the flags of a pattern.
type PatternOptions struct {
	IgnoreCase, Multiline bool
	Anchor                Anchor
}

// Compile is Python's re.compile.
func Compile(text string, options PatternOptions) Pattern {
	type cacheKey struct {
		text    string
		options PatternOptions
	}
	key := cacheKey{text, options}
	if cached, ok := patternCache.Load(key); ok {
		return cached.(Pattern)
	}
	flags, translated := regexp2.None, translate(text)
	if options.IgnoreCase {
		flags |= regexp2.IgnoreCase
	}
	if options.Multiline {
		flags |= regexp2.Multiline
	}
	compiled, err := regexp2.Compile(translated, flags, regexp2.OptionMaintainCaptureOrder())
	if err == nil && options.Anchor != Anywhere {
		anchored := map[Anchor]string{AtStart: `\A(?:%s)`, Whole: `\A(?:%s)\z`, notEmptyHere: `\G(?:%s)(?!\G)`}[options.Anchor]
		compiled, err = regexp2.Compile(fmt.Sprintf(anchored, translated), flags, regexp2.OptionMaintainCaptureOrder())
	}
	if err != nil {
		panic(Failf("bad regular expression: %s", strings.TrimPrefix(err.Error(), "error parsing regexp: ")))
	}
	compiled.MatchTimeout = matchTimeout
	if patternCache.size.Add(1) > maxCachedPatterns {
		patternCache.Clear()
		patternCache.size.Store(0)
	}
	pattern := Pattern{compiled, text, options}
	patternCache.Store(key, pattern)
	return pattern
}

// dialectPattern finds escapes, character classes and what Python spells differently.
var dialectPattern = regexp.MustCompile(`(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P<|\(\?P=\w+\)|\{,\d+\}|\(\?<\w`)

func translate(text string) string {
	return dialectPattern.ReplaceAllStringFunc(text, func(piece string) string {
		switch {
		case piece[0] == '\\':
			return translateEscape(piece)
		case piece[0] == '[':
			return "[" + classPattern.ReplaceAllStringFunc(piece[1:], translateEscape)
		case piece[0] == '{':
			return "{0" + piece[1:]
		case piece == "(?P<":
			return "(?<"
		case strings.HasPrefix(piece, "(?P="):
			return `\k<` + piece[4:len(piece)-1] + ">"
		}
		panic(Failf("bad regular expression: a named group is written (?P<name>…)"))
	})
}

// classPattern finds the escapes in a class, and the [ that is a plain character to Python.
var classPattern = regexp.MustCompile(`(?s)\\.|\[`)

func translateEscape(piece string) string {
	switch last := piece[len(piece)-1:]; {
	case piece == `\Z`:
		return `\z`
	case strings.ContainsAny(last, "_<>'"):
		return last
	case last == "[":
		return `\[`
	case strings.ContainsAny(last, "cegGkpPzNU"):
		panic(Failf("bad regular expression: the escape %s is not supported", piece))
	}
	return piece
}

// Match is one match of a Pattern.
type Match struct{ found *regexp2.Match }

// Find returns the first limit matches, or all if limit is 0.
func (p Pattern) Find(text string, limit int) []Match {
	var matches []Match
	runes := []rune(text)
	for found := p.search(runes, 0); found != nil; found = p.after(runes, found) {
		if matches = append(matches, Match{found}); len(matches) == limit {
			break
		}
		LimitItems(len(matches))
	}
	return matches
}

// after returns the next match. Unlike regexp2, Python follows an empty match
// with a longer one at the same place, if there is one.
func (p Pattern) after(runes []rune, last *regexp2.Match) *regexp2.Match {
	end := last.RuneIndex + last.RuneLength
	if last.RuneLength > 0 {
		return p.search(runes, end)
	}
	if end == len(runes) {
		return nil
	}
	p.options.Anchor = notEmptyHere
	if longer := Compile(p.text, p.options).search(runes, end); longer != nil {
		return longer
	}
	return p.search(runes, end+1)
}

func (p Pattern) search(runes []rune, start int) *regexp2.Match {
	found, err := p.compiled.FindRunesMatchStartingAt(runes, start)
	if err != nil { // its text would quote the input, which may be long or secret
		panic(Failf("the regular expression backtracks too much, and was stopped"))
	}
	return found
}

// Groups returns how many groups the pattern has.
func (m Match) Groups() int { return m.found.GroupCount() - 1 }

// Group returns a group by number or name, and whether it took part in the match.
func (m Match) Group(name string) (string, bool) {
	group := m.found.GroupByName(name)
	if number, err := strconv.Atoi(name); err == nil {
		group = m.found.GroupByNumber(number)
	}
	if group == nil {
		panic(Failf("the regular expression has no group %s", name))
	}
	if len(group.Captures) == 0 {
		return "", false
	}
	return group.String(), true
}

var replacementPattern = regexp.MustCompile(`(?s)\\(g<\w+>|0[0-7]{0,2}|[0-3][0-7]{2}|\d\d?|.?)`)

// Replace is Python's re.subn.
func (p Pattern) Replace(text, replacement string, limit int) (string, int) {
	var out strings.Builder
	matches, done := p.Find(text, limit), 0
	var offsets []int // of each rune, so that bytes which are not UTF-8 pass through
	for offset := range text {
		offsets = append(offsets, offset)
	}
	offsets = append(offsets, len(text))
	for _, match := range matches {
		out.WriteString(text[done:offsets[match.found.RuneIndex]])
		out.WriteString(replacementPattern.ReplaceAllStringFunc(replacement, match.expand))
		LimitText(out.Len())
		done = offsets[match.found.RuneIndex+match.found.RuneLength]
	}
	return out.String() + text[done:], len(matches)
}

func (m Match) expand(escape string) string {
	name := escape[1:]
	switch {
	case name == "":
		panic(Failf("the replacement ends in a lone backslash"))
	case strings.HasPrefix(name, "g<"):
		text, _ := m.Group(name[2 : len(name)-1])
		return text
	case name[0] == '0' || name[0] <= '9' && len(name) == 3:
		code, _ := strconv.ParseUint(name, 8, 8) // the pattern admits only what parses
		return string(rune(code))
	case name[0] >= '1' && name[0] <= '9':
		text, _ := m.Group(name)
		return text
	}
	if i := strings.Index(`abfnrtv\`, name); i >= 0 {
		return "\a\b\f\n\r\t\v\\"[i : i+1]
	}
	if letter := name[0] | 0x20; letter >= 'a' && letter <= 'z' {
		panic(Failf("the replacement has the bad escape %s", escape))
	}
	return escape
}
