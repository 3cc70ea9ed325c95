package yamlfile

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"gopkg.in/yaml.v3"

	"rdmarun/internal/text/source"
)

const (
	unquotedTemplate  = "a value that starts with {{ must be in quotes, or YAML reads it as a mapping"
	quoteTemplateHint = `write "{{ name }}", with the quotes around the whole value`
	noBreakSpace      = "this is a no-break space (U+00A0), which YAML does not take for a space"
	retypeSpaceHint   = "it usually comes from a web page: type the space again"
	curlyQuote        = "this is a curly quote, which YAML takes for ordinary text"
	straightQuoteHint = `use a straight quote, " or '`
)

// visibleCause looks for the usual causes on a line that does not parse.
func visibleCause(at source.Position, line string) (source.Problem, bool) {
	causes := []struct{ pattern, message, hint string }{
		{`^[ -]*(\t)`, "YAML does not allow a tab as indentation", "indent with spaces"},
		{"^(```)", "this is a Markdown fence, not YAML", "remove it, and the one at the end"},
		{`(\x{a0})`, noBreakSpace, retypeSpaceHint},
		{`([“”‘’„])`, curlyQuote, straightQuoteHint},
		{`^[\s-]*(?:[^\s"':]+:\s+)?(\{[{%])`, unquotedTemplate, quoteTemplateHint},
	}
	for _, cause := range causes {
		if found := regexp.MustCompile(cause.pattern).FindStringSubmatchIndex(line); found != nil {
			at.Column = columnOf(line, found[2])
			return source.Problem{At: at, Message: cause.message, Hint: cause.hint}, true
		}
	}
	return source.Problem{}, false
}

// checkPastedCharacters reports characters that look like syntax and were read
// as part of an unquoted text.
func (b *builder) checkPastedCharacters(raw *yaml.Node) {
	at := b.position(raw)
	if first, _ := utf8.DecodeRuneInString(raw.Value); strings.ContainsRune(source.CurlyQuotes, first) {
		b.problems.WarnWithHint(at, straightQuoteHint, curlyQuote)
	}
	before, _, found := strings.Cut(raw.Value, "\u00a0")
	if !found {
		return
	}
	if at.Line <= len(b.lines) && strings.Contains(b.lines[at.Line-1], before+"\u00a0") {
		at.Column += utf8.RuneCountInString(before)
	}
	changesStructure := before == "" || before == "-" || strings.HasSuffix(before, ":")
	b.problems = append(b.problems, source.Problem{At: at, Message: noBreakSpace, Hint: retypeSpaceHint, Warning: !changesStructure})
}
