package inventory

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
)

// deepestLiteral is about where Python gives up too.
const deepestLiteral = 200

var (
	numberToken = regexp.MustCompile(`(?i)^(0x(_?[0-9a-f])+|0o(_?[0-7])+|0b(_?[01])+|(\d(_?\d)*(\.(\d(_?\d)*)?)?|\.\d(_?\d)*)(e[-+]?\d(_?\d)*)?)`)
	stringToken = regexp.MustCompile(`(?is)^(r?b?|br|u)("""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"])*"|'(?:\\.|[^\\'])*')`)
)

// iniValue gives an INI value its type: what reads as a Python literal is one, and all else is text.
func iniValue(text string, at source.Position) any {
	p := literalParser{rest: text, at: at}
	items, hadComma, ok := p.items("", 0)
	switch {
	case !ok || len(items) == 0:
		return value.Authored(text, at)
	case hadComma:
		return items
	}
	return items[0]
}

type literalParser struct {
	rest string
	at   source.Position
}

// take skips blanks, and then token if it is next. The token "" is the end, or a comment.
func (p *literalParser) take(token string) (found bool) {
	p.rest = strings.TrimLeft(p.rest, " \t")
	if token == "" {
		return p.rest == "" || p.rest[0] == '#'
	}
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

func (p *literalParser) items(closing string, depth int) (items []any, hadComma, ok bool) {
	items = []any{}
	for !p.take(closing) {
		item, ok := p.literal(depth)
		if !ok {
			return nil, false, false
		}
		if items = append(items, item); !p.take(",") {
			return items, hadComma, p.take(closing)
		}
		hadComma = true
	}
	return items, hadComma, true
}

func (p *literalParser) literal(depth int) (v any, ok bool) {
	switch {
	case depth > deepestLiteral:
		return nil, false
	case p.take("["):
		items, _, ok := p.items("]", depth+1)
		return items, ok
	case p.take("("):
		items, hadComma, ok := p.items(")", depth+1)
		if len(items) == 1 && !hadComma {
			return items[0], ok
		}
		return items, ok
	case p.take("{"):
		return p.braces(depth + 1)
	case p.take("True"):
		return true, true
	case p.take("False"):
		return false, true
	case p.take("None"):
		return nil, true
	case strings.ContainsAny(p.rest[:min(3, len(p.rest))], `"'`) && stringToken.MatchString(p.rest):
		return p.text()
	}
	return p.number()
}

// braces reads a mapping, or a set, which becomes a list.
func (p *literalParser) braces(depth int) (v any, ok bool) {
	dict, isSet := value.NewDict(), false
	var members []any
	for !p.take("}") {
		key, ok := p.literal(depth)
		if !ok || !value.CanBeKey(key) {
			return nil, false
		}
		var item any
		hasColon := p.take(":")
		if hasColon {
			item, ok = p.literal(depth)
		}
		if dict.Len() == 0 {
			isSet = !hasColon
		}
		if !dict.Has(key) {
			members = append(members, key)
		}
		dict.Set(key, item)
		if !ok || isSet == hasColon || !p.take(",") && !strings.HasPrefix(p.rest, "}") {
			return nil, false
		}
	}
	if isSet {
		return slices.Clip(members), true
	}
	return dict, true
}

func (p *literalParser) number() (v any, ok bool) {
	sign := ""
	if p.take("-") {
		sign = "-"
	} else {
		p.take("+")
	}
	p.take("")
	token := strings.ToLower(numberToken.FindString(p.rest))
	p.rest = p.rest[len(token):]
	digits := strings.ReplaceAll(token, "_", "")
	if !strings.HasPrefix(digits, "0x") && strings.ContainsAny(digits, ".e") {
		number, _ := strconv.ParseFloat(sign+digits, 64) // too large a number is infinite, as in Python
		return number, true
	}
	if strings.HasPrefix(digits, "0") && !strings.ContainsAny(digits, "xob") && strings.Trim(digits, "0") != "" {
		return nil, false // 0644
	}
	number, ok := new(big.Int).SetString(sign+digits, 0)
	if !ok {
		return nil, false
	}
	return value.Integer(number), true
}

// text reads strings that follow each other as one.
func (p *literalParser) text() (v any, ok bool) {
	var joined strings.Builder
	for ok = true; !p.take("") && stringToken.MatchString(p.rest); {
		parts := stringToken.FindStringSubmatch(p.rest)
		p.rest = p.rest[len(parts[0]):]
		body := parts[2][1 : len(parts[2])-1]
		if len(body) >= 4 && body[0] == parts[2][0] {
			body = body[2 : len(body)-2]
		}
		if !strings.ContainsAny(parts[1], "rR") {
			var err error
			body, err = value.Unescape(body, "N")
			ok = ok && err == nil
		}
		joined.WriteString(body)
	}
	return value.Authored(joined.String(), p.at), ok
}
