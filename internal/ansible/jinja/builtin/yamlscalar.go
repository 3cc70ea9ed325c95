package builtin

import (
	"fmt"
	"regexp"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
)

var (
	// yamlLookalike matches the strings that YAML 1.1 would read as another type.
	yamlLookalike = regexp.MustCompile(`^(|~|=|<<|[Nn]ull|NULL|[Yy]es|YES|[Nn]o|NO|[Tt]rue|TRUE|false|False|FALSE|[Oo]n|ON|[Oo]ff|OFF` +
		`|[-+]?(0b[01_]+|0[0-7_]*|0x[\da-fA-F_]+|[1-9][\d_]*(:[0-5]?\d)*|\d[\d_]*(:[0-5]?\d)+\.[\d_]*|\.(inf|Inf|INF))` +
		`|([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?|\.(nan|NaN|NAN)|\d{4}-\d\d-\d\d` +
		`|\d{4}-\d\d?-\d\d?([Tt]| +)\d\d?:\d\d:\d\d(\.\d*)?( *(Z|[-+]\d\d?(:\d\d)?))?)$`)
	yamlNotPlain    = regexp.MustCompile("^(---|\\.\\.\\.|[ #,\\[\\]{}&*!|>'\"%@`]|[-?]( |$))|:( |$)| #| $|\n")
	yamlUnprintable = regexp.MustCompile(`[^\n -~\x{A0}-\x{2027}\x{202A}-\x{D7FF}\x{E000}-\x{FEFE}\x{FF00}-\x{FFFD}]`)
	yamlWords       = strings.NewReplacer("None", "null", "True", "true", "False", "false", "inf", ".inf", "nan", ".nan")
)

func (w *yamlWriter) scalar(v any, at yamlPlace, mayFold bool) {
	text, isText := v.(string)
	quote := ""
	switch {
	case !isText:
		text = yamlWords.Replace(python.Repr(v))
		if is[float64](v) && !strings.Contains(text, ".") {
			text = strings.Replace(text, "e", ".0e", 1)
		}
	case yamlUnprintable.MatchString(text) || strings.Contains(text, " \n") || strings.Contains(text, "\n "):
		quote = `"`
	case yamlLookalike.MatchString(text) || yamlNotPlain.MatchString(text) || at.inFlow && strings.ContainsAny(text, ",?[]{}:"):
		quote = "'"
	}
	w.word(quote)
	runes := []rune(text)
	for i, r := range runes {
		foldable := mayFold && r == ' ' && w.column > w.width && i > 0 && i < len(runes)-1 && runes[i-1] != ' '
		switch {
		case foldable && runes[i+1] != ' ':
			w.newLine(at.indent)
		case foldable && quote == `"`:
			w.newLine(at.indent)
			w.put(`\`)
		case quote == `"`:
			w.put(yamlEscape(r))
		default:
			w.literal(r, quote, at.indent)
		}
	}
	if w.column == 0 {
		w.newLine(at.indent)
	}
	w.put(quote)
}

// literal writes a character of a plain or single-quoted scalar, where a run
// of line breaks takes one more to survive folding.
func (w *yamlWriter) literal(r rune, quote string, indent int) {
	if r == '\n' {
		if w.column > 0 {
			w.lineBreak()
		}
		w.lineBreak()
		return
	}
	if w.column == 0 && quote != "" {
		w.newLine(indent)
	}
	if r == '\'' {
		w.put(quote)
	}
	w.put(string(r))
}

func yamlEscape(r rune) string {
	if i := strings.IndexRune("\x00\a\b\t\n\v\f\r\x1b\"\\", r); i >= 0 {
		return `\` + `0abtnvfre"\`[i:i+1]
	}
	switch {
	case !yamlUnprintable.MatchString(string(r)):
		return string(r)
	case r <= 0xff:
		return fmt.Sprintf(`\x%02X`, r)
	case r <= 0xffff:
		return fmt.Sprintf(`\u%04X`, r)
	}
	return fmt.Sprintf(`\U%08X`, r)
}
