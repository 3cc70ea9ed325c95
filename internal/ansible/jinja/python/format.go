package python

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// spec is a parsed format specification, of % or of str.format.
type spec struct {
	fill, align, sign, grouping, verb string
	alternate                         bool
	width, precision                  int // precision is -1 if not given
	minDigits                         int
}

func size(digits string, absent int) int {
	if digits == "" {
		return absent
	}
	n, _ := strconv.Atoi(digits) // saturates when out of range
	LimitText(n)
	return n
}

var specPattern = regexp.MustCompile(`^(?s)(?:(.)?([<>=^]))?([-+ ])?(#)?(0)?(\d+)?([,_])?(?:\.(\d+))?([bcdeEfFgGosxX%])?$`)

// formatValue is Python's format(v, text).
func formatValue(v any, text string) string {
	if text == "" {
		return Text(v)
	}
	parts := specPattern.FindStringSubmatch(text)
	if parts == nil {
		panic(Failf("the format %q is not supported", text))
	}
	s := spec{fill: parts[1], align: parts[2], sign: parts[3], alternate: parts[4] != "",
		width: size(parts[6], 0), grouping: parts[7], precision: size(parts[8], -1), verb: parts[9]}
	if parts[5] != "" {
		s.fill = cmp.Or(s.fill, "0")
		if IsNumber(v) {
			s.align = cmp.Or(s.align, "=")
		}
	}
	word, isText := v.(string)
	switch {
	case isText && (s.verb == "" || s.verb == "s") && s.sign+s.grouping == "" && s.align != "=":
		s.align = cmp.Or(s.align, "<")
		return s.text(word)
	case IsInteger(v) && s.verb == "c":
		return s.pad("", character(v))
	case IsInteger(v) && (s.verb == "" || strings.ContainsAny(s.verb, "bdoxX")) && s.precision < 0:
		return s.integer(BigInt(v))
	case IsNumber(v) && (strings.ContainsAny(s.verb, "eEfFgG%") || s.verb == "" && !IsInteger(v)):
		return s.float(Float(v))
	}
	panic(Failf("the format %q does not suit %s", text, Kind(Defined(v))))
}

func character(v any) string {
	if text, ok := v.(string); ok && Len(text) == 1 {
		return text
	}
	code := Int(v)
	if code < 0 || code > unicode.MaxRune {
		panic(Failf("%d is not the code of a character", code))
	}
	return string(rune(code))
}

func (s spec) text(text string) string {
	if s.precision >= 0 && s.precision < Len(text) {
		text = string([]rune(text)[:s.precision])
	}
	return s.pad("", text)
}

func (s spec) pad(prefix, body string) string {
	missing := max(s.width-utf8.RuneCountInString(prefix+body), 0)
	fill := func(count int) string { return strings.Repeat(cmp.Or(s.fill, " "), count) }
	switch s.align {
	case "<":
		return prefix + body + fill(missing)
	case "^":
		return fill(missing/2) + prefix + body + fill(missing-missing/2)
	case "=":
		return prefix + fill(missing) + body
	}
	return fill(missing) + prefix + body
}

// number lays out a sign, a base's prefix, the whole digits and what follows them.
func (s spec) number(negative bool, prefix, digits, tail string, groupSize int) string {
	if negative {
		prefix = "-" + prefix
	} else if s.sign != "-" {
		prefix = s.sign + prefix
	}
	if s.grouping != "" && digits != "" {
		if s.fill == "0" && s.align == "=" {
			room := s.width - len(prefix) - len(tail)
			digits = Repeat("0", room-(room-1)/(groupSize+1)-len(digits)) + digits
		}
		first := (len(digits)-1)%groupSize + 1
		groups := []string{digits[:first]}
		for i := first; i < len(digits); i += groupSize {
			groups = append(groups, digits[i:i+groupSize])
		}
		digits = strings.Join(groups, s.grouping)
	}
	if s.verb != strings.ToLower(s.verb) {
		return s.pad(strings.ToUpper(prefix), strings.ToUpper(digits+tail))
	}
	return s.pad(prefix, digits+tail)
}

func (s spec) integer(n *big.Int) string {
	base, prefix, groupSize := 10, "", 3
	if other, ok := map[string]int{"b": 2, "o": 8, "x": 16, "X": 16}[s.verb]; ok {
		base, groupSize = other, 4
		if s.alternate {
			prefix = "0" + s.verb
		}
	}
	digits := new(big.Int).Abs(n).Text(base)
	return s.number(n.Sign() < 0, prefix, Repeat("0", s.minDigits-len(digits))+digits, "", groupSize)
}

func (s spec) float(f float64) string {
	if s.alternate {
		panic(Failf("the format flag # is not supported for floats"))
	}
	magnitude, precision := math.Abs(f), s.precision
	if precision < 0 {
		precision = 6
	}
	var text string
	switch verb := strings.ToLower(s.verb); {
	case math.IsInf(f, 0) || math.IsNaN(f) || verb == "" && s.precision < 0:
		text = Repr(magnitude)
	case verb == "%":
		text = strconv.FormatFloat(magnitude*100, 'f', precision, 64) + "%"
	case verb == "e" || verb == "f":
		text = strconv.FormatFloat(magnitude, verb[0], precision, 64)
	default:
		text = generalFloat(magnitude, max(precision, 1), verb == "")
	}
	tail := strings.TrimLeft(text, "0123456789")
	return s.number(math.Signbit(f), "", text[:len(text)-len(tail)], tail, 3)
}

// generalFloat is the g format or, with keepPoint, the one for a bare precision.
func generalFloat(f float64, precision int, keepPoint bool) string {
	trim := func(text string) string {
		if !strings.Contains(text, ".") {
			return text
		}
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	mantissa, power, _ := strings.Cut(strconv.FormatFloat(f, 'e', precision-1, 64), "e")
	exponent, _ := strconv.Atoi(power) // FormatFloat wrote it
	if exponent < -4 || exponent >= precision || keepPoint && exponent == precision-1 {
		return trim(mantissa) + "e" + power
	}
	text := trim(strconv.FormatFloat(f, 'f', precision-1-exponent, 64))
	if keepPoint && !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}
