package syntax

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"rdmarun/internal/ansible/value"
)

var (
	floatPattern    = regexp.MustCompile(`^(?i)\d+(_\d+)*((\.\d+(_\d+)*)?e[+-]?\d+(_\d+)*|\.\d+(_\d+)*)`)
	integerPattern  = regexp.MustCompile(`^(?i)(0b(_?[01])+|0o(_?[0-7])+|0x(_?[\da-f])+|[1-9](_?\d)*|0(_?0)*)`)
	namePattern     = regexp.MustCompile(`^[\pL_][\pL\pN_]*`)
	operatorPattern = regexp.MustCompile(`^(//|\*\*|[=!<>]=|[-+*/%~\[\](){}<>=.:|,])`)
)

func isQuote(c byte) bool { return c == '\'' || c == '"' }

// word reads one token of an expression.
func (l *lexer) word(rawStrings bool) {
	rest := l.rest()
	// In rows.0.1 the digits are two indexes, not a fraction.
	afterDot := l.offset > 0 && l.text[l.offset-1] == '.'
	if isQuote(rest[0]) {
		l.stringLiteral(rawStrings)
	} else if text := namePattern.FindString(rest); text != "" {
		l.emit(tokenName, len(text), nil)
	} else if text := operatorPattern.FindString(rest); text != "" {
		l.emit(tokenOperator, len(text), nil)
	} else if text := floatPattern.FindString(rest); text != "" && !afterDot {
		number, _ := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64) // too large is inf, as in Python
		l.emit(tokenNumber, len(text), number)
	} else if text := integerPattern.FindString(rest); text != "" {
		number, _ := new(big.Int).SetString(text, 0) // the pattern admits only what parses
		l.emit(tokenNumber, len(text), value.Integer(number))
	} else {
		r, _ := utf8.DecodeRuneInString(rest)
		hint := map[rune]string{'&': `write "and"`, '!': `write "not"`}[r]
		failHint(l.offset, hint, "unexpected character %q", r)
	}
}

func (l *lexer) stringLiteral(raw bool) {
	rest := l.rest()
	for i := 1; i < len(rest); i++ {
		switch rest[i] {
		case '\\':
			i++
		case rest[0]:
			text := unixNewlines(rest[1:i])
			if !raw {
				text = unescape(l.offset, text)
			}
			l.emit(tokenString, i+1, text)
			return
		}
	}
	failf(l.offset, "this string is never closed")
}

func unescape(offset int, text string) string {
	text, err := value.Unescape(text, "")
	if err != nil {
		failf(offset, "%v", err)
	}
	return text
}
