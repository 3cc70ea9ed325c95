// Package hostlist expands, folds and orders host names.
package hostlist

import (
	"fmt"
	"strconv"
	"strings"

	"rdmarun/internal/lists"
)

// Limit is the most names that one pattern may expand to.
const Limit = 100_000

const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

// longestName is the most that DNS allows.
const longestName = 255

var (
	errTooMany = fmt.Errorf("it expands to more than %d names, which is the limit", Limit)
	errTooLong = fmt.Errorf("a name is longer than %d bytes, which is the limit", longestName)
)

// Expand returns the names that a pattern stands for. It reads Ansible's ranges
// (node[01:16], node[0:8:2], rack[a:d]), Slurm's (node[01-04,07]), several of
// them in a name, and names joined by commas, so it undoes Fold.
func Expand(pattern string) ([]string, error) {
	var names []string
	for _, part := range Split(pattern, ',') {
		expanded, err := expandName(part)
		if err == nil && len(names)+len(expanded) > Limit {
			err = errTooMany
		}
		if err != nil {
			return nil, fmt.Errorf("bad host range %q: %w", pattern, err)
		}
		names = append(names, expanded...)
	}
	return names, nil
}

// Split cuts text at each separator that is outside square brackets, and drops
// empty parts and surrounding spaces.
func Split(text string, separator rune) []string {
	return SplitFunc(text, "[", "]", func(r rune) bool { return r == separator })
}

// SplitFunc is Split for any separators, and any brackets.
func SplitFunc(text, opening, closing string, isSeparator func(rune) bool) []string {
	var parts []string
	start, depth := 0, 0
	for i, r := range text {
		switch {
		case strings.ContainsRune(opening, r):
			depth++
		case strings.ContainsRune(closing, r):
			depth = max(depth-1, 0)
		case depth == 0 && isSeparator(r):
			parts = append(parts, strings.TrimSpace(text[start:i]))
			start = i + len(string(r))
		}
	}
	parts = append(parts, strings.TrimSpace(text[start:]))
	return lists.Filter(parts, func(part string) bool { return part != "" })
}

func expandName(rest string) ([]string, error) {
	names := []string{""}
	for rest != "" {
		literal, after, opened := strings.Cut(rest, "[")
		inside, tail, closed := strings.Cut(after, "]")
		if opened != closed || strings.Contains(literal, "]") {
			return nil, fmt.Errorf("the brackets in %q do not match", rest)
		}
		choices := []string{""}
		if opened {
			var err error
			if choices, err = expandBrackets(inside); err != nil {
				return nil, err
			}
		}
		if len(choices) > Limit/len(names) {
			return nil, errTooMany
		}
		if len(names[0])+len(literal)+len(choices[0]) > longestName {
			return nil, errTooLong
		}
		longer := make([]string, 0, len(names)*len(choices))
		for _, name := range names {
			for _, choice := range choices {
				longer = append(longer, name+literal+choice)
			}
		}
		names, rest = longer, tail
	}
	return names, nil
}

func expandBrackets(inside string) ([]string, error) {
	if bounds := strings.Split(inside, ":"); len(bounds) > 1 {
		return expandAnsibleRange(bounds)
	}
	var choices []string
	for item := range strings.SplitSeq(inside, ",") {
		first, last, isRange := strings.Cut(strings.TrimSpace(item), "-")
		if !isRange {
			last = first
		}
		numbers, err := numberRange(first, last, 1)
		if err != nil {
			return nil, err
		}
		if choices = append(choices, numbers...); len(choices) > Limit {
			return nil, errTooMany
		}
	}
	return choices, nil
}

func expandAnsibleRange(bounds []string) ([]string, error) {
	first, last, stride := bounds[0], bounds[1], 1
	if len(bounds) > 2 {
		var err error
		text := strings.Join(bounds[2:], ":")
		if stride, err = strconv.Atoi(text); err != nil || stride < 1 {
			return nil, fmt.Errorf("the stride %q is not a positive number", text)
		}
	}
	if first == "" {
		first = "0"
	}
	from, to := strings.Index(letters, first), strings.Index(letters, last)
	if len(first) != 1 || len(last) != 1 || from < 0 || to < 0 {
		return numberRange(first, last, stride)
	}
	if from > to {
		return nil, fmt.Errorf("%s comes after %s", first, last)
	}
	var choices []string
	for step := range (to-from)/stride + 1 {
		choices = append(choices, string(letters[from+step*stride]))
	}
	return choices, nil
}

func numberRange(first, last string, stride int) ([]string, error) {
	from, fromOK := parseNumber(first)
	to, toOK := parseNumber(last)
	switch {
	case !fromOK || !toOK:
		return nil, fmt.Errorf("%q to %q is not a range such as [01:16], [a:f] or [01-04,07]", first, last)
	case len(first) > longestName:
		return nil, errTooLong
	case from > to:
		return nil, fmt.Errorf("%s comes after %s", first, last)
	case (isPadded(first) || isPadded(last)) && len(first) != len(last):
		return nil, fmt.Errorf("%s and %s must have the same number of digits", first, last)
	case (to-from)/stride >= Limit:
		return nil, errTooMany
	}
	numbers := make([]string, (to-from)/stride+1)
	for i := range numbers {
		numbers[i] = fmt.Sprintf("%0*d", len(first), from+i*stride)
	}
	return numbers, nil
}

func parseNumber(digits string) (int, bool) {
	number, err := strconv.Atoi(digits)
	return number, err == nil && isDigit(digits[0])
}

func isPadded(digits string) bool { return len(digits) > 1 && digits[0] == '0' }

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
