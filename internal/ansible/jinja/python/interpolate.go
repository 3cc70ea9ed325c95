package python

import (
	"regexp"
	"strconv"
	"strings"
)

var percentPattern = regexp.MustCompile(`(?s)%(\([^)]*\))?([-+ #0]*)(\*|\d*)(\.(?:\*|\d*))?[hlL]?(.?)`)

// Percent is format % operand.
func Percent(format string, operand any) string {
	queue, spareAllowed := []any{operand}, false
	switch operand := operand.(type) {
	case *List:
		if spareAllowed = !operand.Tuple; operand.Tuple {
			queue = operand.Items()
		}
	case *Map:
		spareAllowed = true
	}
	next := func() any {
		if len(queue) == 0 {
			panic(Failf("the format has more fields than there are values"))
		}
		first := queue[0]
		queue = queue[1:]
		return first
	}
	written := 0
	result := percentPattern.ReplaceAllStringFunc(format, func(field string) string {
		if field == "%%" {
			return "%"
		}
		parts := percentPattern.FindStringSubmatch(field)
		if key := parts[1]; key != "" {
			queue = []any{formatMember(Mapping(operand), key[1:len(key)-1])}
		}
		text := percentSpec(parts, next).percent(next())
		written += len(text)
		LimitText(written)
		return text
	})
	if len(queue) > 0 && !spareAllowed {
		panic(Failf("the format has fewer fields than there are values"))
	}
	return result
}

func formatMember(of, key any) any {
	member, ok := Item(Defined(of), key)
	if !ok {
		panic(Failf("the format needs a value for %s", Repr(key)))
	}
	return member
}

func percentSpec(parts []string, next func() any) spec {
	flags := parts[2]
	number := func(digits string) int {
		if digits != "*" {
			return size(digits, 0)
		}
		n := Int(next())
		LimitText(max(n, -n))
		return n
	}
	s := spec{width: number(parts[3]), precision: -1, verb: parts[5], alternate: strings.Contains(flags, "#")}
	if parts[4] != "" {
		s.precision = max(number(parts[4][1:]), 0)
	}
	if strings.Contains(flags, "-") || s.width < 0 {
		s.align, s.width = "<", max(s.width, -s.width)
	} else if strings.Contains(flags, "0") && !strings.ContainsAny(s.verb, "src") {
		s.align, s.fill = "=", "0"
	}
	if strings.Contains(flags, "+") {
		s.sign = "+"
	} else if strings.Contains(flags, " ") {
		s.sign = " "
	}
	return s
}

func (s spec) percent(v any) string {
	s.minDigits = s.precision
	switch s.verb {
	case "s":
		return s.text(Text(v))
	case "r":
		return s.text(Repr(v))
	case "c":
		return s.pad("", character(v))
	case "d", "i", "u":
		return s.integer(BigInt(Truncate(v)))
	case "o", "x", "X":
		return s.integer(BigInt(v))
	case "e", "E", "f", "F", "g", "G":
		return s.float(Float(v))
	}
	panic(Failf("the format %q is not supported", "%"+s.verb))
}

var (
	bracePattern    = regexp.MustCompile(`\{\{|\}\}|\{([^{}!:.\[]*)((?:\.\w+|\[[^\]]+\])*)(![rs])?(?::((?:[^{}]|\{[^{}]*\})*))?\}|[{}]`)
	accessorPattern = regexp.MustCompile(`\.(\w+)|\[([^\]]+)\]`)
)

// Format is format.format(arguments).
func Format(format string, arguments Arguments) string {
	return (&formatter{Arguments: arguments}).expand(format)
}

type formatter struct {
	Arguments
	automatic, written int
	numbered           bool
}

func (f *formatter) expand(format string) string {
	return bracePattern.ReplaceAllStringFunc(format, func(field string) string {
		switch field {
		case "{{", "}}":
			return field[:1]
		case "{", "}":
			panic(Failf("the format has an unmatched %s", field))
		}
		parts := bracePattern.FindStringSubmatch(field)
		v := f.argument(parts[1])
		for _, accessor := range accessorPattern.FindAllStringSubmatch(parts[2], -1) {
			if i, err := strconv.ParseUint(accessor[2], 10, 31); err == nil {
				v = formatMember(v, int64(i))
			} else {
				v = formatMember(v, accessor[1]+accessor[2])
			}
		}
		switch parts[3] {
		case "!r":
			v = Repr(v)
		case "!s":
			v = Text(v)
		}
		text := formatValue(v, f.expand(parts[4]))
		f.written += len(text)
		LimitText(f.written)
		return text
	})
}

func (f *formatter) argument(name string) any {
	i, err := strconv.Atoi(name)
	switch {
	case name == "":
		i = f.automatic
		f.automatic++
	case err == nil && i >= 0:
		f.numbered = true
	default:
		return formatMember(&Map{dict: f.Keywords}, name)
	}
	if f.numbered && f.automatic > 0 {
		panic(Failf("the format mixes {} with numbered fields"))
	}
	return formatMember(NewList(f.Positional), int64(i))
}
