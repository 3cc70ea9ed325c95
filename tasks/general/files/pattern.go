package files

import (
	"errors"
	"strings"
	"unicode/utf8"

	"rdmarun/internal/ansible/jinja/python"
)

// A file's bytes that are not UTF-8 pass through patterns as the last private-use
// characters, the first of which also marks places in a replacement.
const (
	strayBytes = 0x10FF00
	placeMark  = string(rune(strayBytes))
)

func protect(text string) string {
	if utf8.ValidString(text) && !strings.Contains(text, "\xf4") {
		return text
	}
	var out strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || r >= strayBytes {
			r, size = strayBytes+rune(text[0]), 1
		}
		out.WriteRune(r)
		text = text[size:]
	}
	return out.String()
}

func restore(text string) string {
	var out strings.Builder
	for _, r := range text {
		if r > strayBytes {
			out.WriteByte(byte(r - strayBytes))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// pattern is a regular expression in Python's dialect.
type pattern struct{ compiled python.Pattern }

func compile(text string) (pattern, error) { return compileWith(text, python.PatternOptions{}) }

func compileWith(text string, options python.PatternOptions) (p pattern, err error) {
	defer catch(&err)
	return validated(text, options), nil
}

// validated is compileWith for a pattern that Validate has compiled.
func validated(text string, options python.PatternOptions) pattern {
	return pattern{python.Compile(protect(text), options)}
}

// catch turns the panics by which package python reports failure into errors.
func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case *python.Failure:
		*err = errors.New(cause.Message)
	default:
		panic(cause)
	}
}

func (p pattern) matches(text string) (found bool, err error) {
	defer catch(&err)
	return len(p.compiled.Find(protect(text), 1)) > 0, nil
}

// cut returns the text before the first match, and template filled from that match.
func (p pattern) cut(text, template string) (before, filled string, found bool, err error) {
	defer catch(&err)
	replaced, count := p.compiled.Replace(protect(text), placeMark+protect(template)+placeMark, 1)
	if count == 0 {
		return "", "", false, nil
	}
	parts := strings.Split(replaced, placeMark)
	return restore(parts[0]), restore(parts[1]), true, nil
}

func (p pattern) replaceAll(text, template string) (replaced string, count int, err error) {
	defer catch(&err)
	replaced, count = p.compiled.Replace(protect(text), protect(template), 0)
	return restore(replaced), count, nil
}
