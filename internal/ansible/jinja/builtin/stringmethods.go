package builtin

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"rdmarun/internal/ansible/jinja/python"
)

func stringMethods() functions {
	return functions{
		"lower":      ofString(lower),
		"upper":      ofString(upper),
		"capitalize": ofString(capitalize),
		"title":      ofString(func(text string) string { return casedRun.ReplaceAllStringFunc(text, capitalize) }),
		"swapcase":   ofString(swapCase),
		"strip":      stripper(strings.TrimFunc),
		"lstrip":     stripper(strings.TrimLeftFunc),
		"rstrip":     stripper(strings.TrimRightFunc),
		"split":      Define("sep= maxsplit=", split),
		"rsplit":     Define("sep= maxsplit=", splitFromRight),
		"splitlines": Define("keepends=", func(c *Call) any { return stringList(splitLines(c.owner(), c.Flag("keepends", false))) }),
		"partition":  partitioner(false),
		"rpartition": partitioner(true),
		"startswith": affixTest(strings.HasPrefix),
		"endswith":   affixTest(strings.HasSuffix),
		"find":       finder(strings.Index, false),
		"rfind":      finder(strings.LastIndex, false),
		"index":      finder(strings.Index, true),
		"rindex":     finder(strings.LastIndex, true),
		"count":      Define("sub", func(c *Call) any { return int64(strings.Count(c.owner(), c.text("sub", ""))) }),
		"replace": Define("old new count=", func(c *Call) any {
			return replace(c.owner(), c.text("old", ""), c.text("new", ""), c.integer("count", -1))
		}),
		"removeprefix": Define("prefix", func(c *Call) any { return strings.TrimPrefix(c.owner(), c.text("prefix", "")) }),
		"removesuffix": Define("suffix", func(c *Call) any { return strings.TrimSuffix(c.owner(), c.text("suffix", "")) }),
		"join":         Define("iterable", func(c *Call) any { return join(python.Items(c.Arg("iterable")), c.owner(), python.String) }),
		"format":       Define("* **", func(c *Call) any { return python.Format(c.owner(), c.arguments) }),
		"zfill":        Define("width", zeroFill),
		"ljust":        padder(func(_, _ int) int { return 0 }),
		"rjust":        padder(func(missing, _ int) int { return missing }),
		"center":       padder(centering),

		"isdigit isdecimal": everyRune(unicode.IsDigit),
		"isnumeric":         everyRune(unicode.IsNumber),
		"isalpha":           everyRune(unicode.IsLetter),
		"isalnum":           everyRune(func(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }),
		"isspace":           everyRune(isSpace),
		"isascii":           ofString(isASCII),
		"islower":           ofString(isLower),
		"isupper":           ofString(isUpper),
	}
}

var (
	casedRun  = regexp.MustCompile(`[\p{Lu}\p{Ll}\p{Lt}]+`)
	lineBreak = regexp.MustCompile(`\r\n|[\n\r\v\f\x1c-\x1e\x{85}\x{2028}\x{2029}]`)
)

func (c *Call) owner() string { return python.String(c.Input) }

func isSpace(r rune) bool { return unicode.IsSpace(r) || r >= 0x1c && r <= 0x1f }

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

func isLower(text string) bool { return lower(text) == text && upper(text) != text }
func isUpper(text string) bool { return upper(text) == text && lower(text) != text }

func lower(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return cases.Lower(language.Und).String(text)
}

func upper(text string) string {
	if isASCII(text) {
		return strings.ToUpper(text)
	}
	return cases.Upper(language.Und).String(text)
}

func capitalize(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return strings.ToTitle(text[:size]) + lower(text[size:])
}

func swapCase(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsUpper(r) {
			return unicode.ToLower(r)
		}
		return unicode.ToUpper(r)
	}, text)
}

func everyRune(test func(rune) bool) *Function {
	return ofString(func(text string) bool { return text != "" && strings.TrimFunc(text, test) == "" })
}

func stripper(trim func(string, func(rune) bool) string) *Function {
	return Define("chars=", func(c *Call) any {
		if c.Arg("chars") == nil {
			return trim(python.Text(c.Input), isSpace)
		}
		chars := c.text("chars", "")
		return trim(python.Text(c.Input), func(r rune) bool { return strings.ContainsRune(chars, r) })
	})
}

// window returns the owner between the arguments start and end, and the index
// where that begins, or -1 if start is past the end.
func window(c *Call) (string, int) {
	text, start := c.owner(), c.Arg("start")
	if start == nil && c.Arg("end") == nil {
		return text, 0
	}
	if start != nil && python.Int(start) > python.Len(text) {
		return "", -1
	}
	skipped := python.Len(text) - python.Len(python.Slice(text, start, nil, nil))
	return python.String(python.Slice(text, start, c.Arg("end"), nil)), skipped
}

func affixTest(has func(text, affix string) bool) *Function {
	return Define("affix start= end=", func(c *Call) any {
		affixes := []any{c.Arg("affix")}
		if several, ok := affixes[0].(*python.List); ok && several.Tuple {
			affixes = several.Items()
		}
		text, skipped := window(c)
		return skipped >= 0 && slices.ContainsFunc(affixes, func(affix any) bool { return has(text, python.String(affix)) })
	})
}

func finder(index func(text, sub string) int, mustFind bool) *Function {
	return Define("sub start= end=", func(c *Call) any {
		text, skipped := window(c)
		if at := index(text, c.text("sub", "")); at >= 0 && skipped >= 0 {
			return int64(skipped + python.Len(text[:at]))
		}
		if mustFind {
			panic(python.Failf("the text is not found"))
		}
		return int64(-1)
	})
}

func replace(text, old, replacement string, count int) string {
	python.LimitText(len(text) + strings.Count(text, old)*(len(replacement)-len(old)))
	return strings.Replace(text, old, replacement, count)
}

func join(items []any, sep string, text func(any) string) string {
	var out strings.Builder
	for i, item := range items {
		if i > 0 {
			out.WriteString(sep)
		}
		out.WriteString(text(item))
		python.LimitText(out.Len())
	}
	return out.String()
}

func zeroFill(c *Call) any {
	text, sign := c.owner(), 0
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		sign = 1
	}
	return text[:sign] + python.Repeat("0", c.integer("width", 0)-python.Len(text)) + text[sign:]
}

func centering(missing, width int) int { return missing/2 + missing&width&1 }

func padder(before func(missing, width int) int) *Function {
	return Define("width= fillchar=", func(c *Call) any {
		text, width, fill := python.Text(c.Input), c.integer("width", 80), c.text("fillchar", " ")
		if python.Len(fill) != 1 {
			panic(python.Failf("the fill must be one character"))
		}
		missing := max(width-python.Len(text), 0)
		left := before(missing, width)
		return python.Repeat(fill, left) + text + python.Repeat(fill, missing-left)
	})
}
