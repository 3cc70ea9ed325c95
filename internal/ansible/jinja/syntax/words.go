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

// unescape reads backslashes as Python does: an unknown escape stands for itself.
func unescape(offset int, text string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		if after == "" {
			failf(offset, "this string ends in a lone backslash")
		}
		decoded, size := escape(offset, after)
		out.WriteString(decoded)
		text = after[size:]
	}
}

// escape decodes what follows a backslash and says how many bytes it took.
func escape(offset int, text string) (string, int) {
	if i := strings.IndexByte(`abfnrtv\'"`, text[0]); i >= 0 {
		return "\a\b\f\n\r\t\v\\'\""[i : i+1], 1
	}
	switch text[0] {
	case '\n':
		return "", 1
	case 'N':
		failf(offset, `the escape \N{name} is not supported`)
	case 'x', 'u', 'U':
		size := 1 + 2<<strings.IndexByte("xuU", text[0])
		code, err := strconv.ParseUint(text[1:min(size, len(text))], 16, 31)
		if err != nil || len(text) < size || !utf8.ValidRune(rune(code)) {
			failf(offset, `this string has a bad \%c escape`, text[0])
		}
		return string(rune(code)), size
	}
	code, size := rune(0), 0
	for ; size < min(3, len(text)) && text[size] >= '0' && text[size] <= '7'; size++ {
		code = code*8 + rune(text[size]-'0')
	}
	if size == 0 {
		return `\`, 0
	}
	return string(code), size
}
