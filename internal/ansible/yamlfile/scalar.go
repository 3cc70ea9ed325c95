package yamlfile

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"rdmarun/internal/ansible/value"
)

// The numbers of YAML 1.1. Dates stay text.
var (
	integerForm = regexp.MustCompile(`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)$`)
	floatForm   = regexp.MustCompile(`^([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?$`)
	base60Float = regexp.MustCompile(`^[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*$`)
)

var versionForm = regexp.MustCompile(`^[1-9][0-9]*\.[0-9]*[1-9]0+$`)

// LooksLikeVersion marks text such as 24.10, which as a number loses its last digit.
func LooksLikeVersion(text string) bool { return versionForm.MatchString(text) }

func (b *builder) scalar(raw *yaml.Node, tag string) any {
	switch {
	case tag == "!!str" || tag == "!unsafe":
		return raw.Value
	case tag == vaultTag:
		return b.sealed(raw.Value, b.position(raw))
	case tag != "":
		return b.tagged(raw, tag)
	case raw.Style != 0:
		return raw.Value
	}
	resolved := resolve(raw.Value)
	if b.isJSON {
		if number, err := strconv.ParseFloat(raw.Value, 64); err == nil && strings.ContainsAny(raw.Value, "eE") {
			return number
		}
		return resolved
	}
	if _, isText := resolved.(string); isText {
		b.checkPastedCharacters(raw)
	} else if LooksLikeVersion(raw.Value) || strings.Count(raw.Value, ":") > 1 {
		b.problems.WarnWithHint(b.position(raw), "if it is a version or an address, put it in quotes",
			"YAML reads %s as the number %s", raw.Value, value.Text(resolved))
	}
	return resolved
}

func (b *builder) tagged(raw *yaml.Node, tag string) any {
	resolved, actual := resolve(raw.Value), "!!str"
	switch resolved.(type) {
	case nil:
		actual = "!!null"
	case bool:
		actual = "!!bool"
	case int64, *big.Int:
		actual = "!!int"
	case float64:
		actual = "!!float"
	}
	if number, err := strconv.ParseFloat(raw.Value, 64); err == nil && tag == "!!float" {
		return number
	}
	if actual != tag {
		b.problems.Addf(b.position(raw), "%q is not a valid %s", raw.Value, tag)
	}
	return resolved
}

// resolve gives an unquoted scalar its type.
func resolve(text string) any {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return true
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return false
	case ".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF":
		return math.Inf(1)
	case "-.inf", "-.Inf", "-.INF":
		return math.Inf(-1)
	case ".nan", ".NaN", ".NAN":
		return math.NaN()
	}
	if !strings.ContainsAny(text[:1], "+-.0123456789") {
		return text
	}
	digits := strings.ReplaceAll(strings.TrimLeft(text, "+-"), "_", "")
	sign := int64(1)
	if text[0] == '-' {
		sign = -1
	}
	switch {
	case integerForm.MatchString(text):
		if number, ok := parseInteger(digits); ok {
			return value.Integer(number.Mul(number, big.NewInt(sign)))
		}
	case floatForm.MatchString(text) || base60Float.MatchString(text):
		total := 0.0
		for part := range strings.SplitSeq(digits, ":") {
			number, _ := strconv.ParseFloat(part, 64) // too large a number is infinite, as in Ansible
			total = total*60 + number
		}
		return total * float64(sign)
	}
	return text
}

// parseInteger reads binary, octal, decimal, hexadecimal and base 60 (1:30).
func parseInteger(digits string) (*big.Int, bool) {
	if !strings.Contains(digits, ":") {
		return new(big.Int).SetString(digits, 0)
	}
	total := new(big.Int)
	for part := range strings.SplitSeq(digits, ":") {
		number, ok := new(big.Int).SetString(part, 10)
		if !ok {
			return nil, false
		}
		total.Add(total.Mul(total, big.NewInt(60)), number)
	}
	return total, true
}
