package value

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Unescape reads backslashes as Python does in a string. An unknown escape stays
// as written, and so does one whose first character is in keep. A bad one stays
// too, and the first of those is the error.
func Unescape(text, keep string) (_ string, firstErr error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		if out.WriteString(before); !found {
			return out.String(), firstErr
		}
		decoded, size, err := escape(after, keep)
		out.WriteString(decoded)
		text, firstErr = after[size:], cmp.Or(firstErr, err)
	}
}

// escape decodes what follows a backslash and says how many bytes it took.
func escape(text, keep string) (decoded string, size int, err error) {
	if text == "" {
		return `\`, 0, errors.New("this string ends in a lone backslash")
	}
	switch first, simple := text[0], strings.IndexByte(`abfnrtv\'"`, text[0]); {
	case strings.IndexByte(keep, first) >= 0:
	case simple >= 0:
		return "\a\b\f\n\r\t\v\\'\""[simple : simple+1], 1, nil
	case first == '\n':
		return "", 1, nil
	case first == 'N':
		err = errors.New(`the escape \N{name} is not supported`)
	case first == 'x' || first == 'u' || first == 'U':
		size = 1 + 2<<strings.IndexByte("xuU", first)
		code, err := strconv.ParseUint(text[1:min(size, len(text))], 16, 31)
		if err != nil || len(text) < size || !utf8.ValidRune(rune(code)) {
			return `\`, 0, fmt.Errorf(`this string has a bad \%c escape`, first)
		}
		return string(rune(code)), size, nil
	case '0' <= first && first <= '7':
		size = min(3, len(text)-len(strings.TrimLeft(text, "01234567")))
		code, _ := strconv.ParseUint(text[:size], 8, 31) // three octal digits always fit
		return string(rune(code)), size, nil
	}
	return `\`, 0, err
}
