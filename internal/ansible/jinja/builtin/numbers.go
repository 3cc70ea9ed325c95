package builtin

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
)

func numberFilters() functions {
	return functions{
		"int": Define("default= base=", toInt),
		"float": Define("default=", func(c *Call) any {
			if f, ok := toFloat(c.Input); ok {
				return f
			}
			return c.Or("default", 0.0)
		}),
		"abs": unary(func(v any) any {
			if math.Signbit(python.Float(v)) {
				return python.Negate(v)
			}
			return python.Negate(python.Negate(v))
		}),
		"round": Define("precision= method=common|ceil|floor", round),
		"pow":   Define("y", func(c *Call) any { return python.Power(python.Float(c.Input), python.Float(c.Arg("y"))) }),
		"root":  Define("base=", root),
		"log":   Define("base=", logarithm),
	}
}

var floatText = regexp.MustCompile(`^(?i)[-+]?((\d+(_\d+)*\.?(\d+(_\d+)*)?|\.\d+(_\d+)*)(e[-+]?\d+)?|inf|infinity|nan)$`)

// toFloat is Python's float(v).
func toFloat(v any) (float64, bool) {
	if python.IsNumber(v) {
		return python.Float(v), true
	}
	text, _ := v.(string)
	text = strings.TrimFunc(text, isSpace)
	if !floatText.MatchString(text) {
		return 0, false
	}
	if strings.HasSuffix(strings.ToLower(text), "nan") {
		return math.NaN(), true
	}
	f, _ := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64) // too large is inf, as in Python
	return f, true
}

var integerText = regexp.MustCompile(`^([-+]?)([0-9a-z]+(?:_[0-9a-z]+)*)$`)

// maxDigits is Python's own limit on the length of an integer's text.
const maxDigits = 4300

// parseInt is Python's int(text, base).
func parseInt(text string, base int) (*big.Int, bool) {
	parts := integerText.FindStringSubmatch(strings.ToLower(strings.TrimFunc(text, isSpace)))
	if parts == nil || len(text) > maxDigits || base < 0 || base == 1 || base > 36 {
		return nil, false
	}
	digits := strings.ReplaceAll(parts[2], "_", "")
	marked := map[string]int{"0x": 16, "0o": 8, "0b": 2}[digits[:min(2, len(digits))]]
	if marked != 0 && (base == 0 || base == marked) {
		digits, base = digits[2:], marked
	} else if base == 0 {
		base = 10
	}
	return new(big.Int).SetString(parts[1]+digits, base)
}

func toInt(c *Call) any {
	if python.IsInteger(c.Input) {
		return python.Truncate(c.Input)
	}
	if text, ok := c.Input.(string); ok {
		if n, ok := parseInt(text, c.integer("base", 10)); ok {
			return value.Integer(n)
		}
	}
	if f, ok := toFloat(c.Input); ok && !math.IsNaN(f) && !math.IsInf(f, 0) {
		return python.Truncate(f)
	}
	return c.Or("default", int64(0))
}

func round(c *Call) any {
	precision := c.integer("precision", 0)
	if max(precision, -precision) > 300 {
		panic(python.Failf("the precision must be between -300 and 300"))
	}
	method := c.Choice("method")
	if method == "common" {
		return roundHalfEven(c.Input, precision)
	}
	direction := map[string]func(float64) float64{"ceil": math.Ceil, "floor": math.Floor}[method]
	scale := python.Arithmetic("**", int64(10), int64(precision))
	whole := python.Truncate(direction(python.Float(c.Input) * python.Float(scale)))
	return python.Arithmetic("/", whole, scale)
}

// roundHalfEven is Python's round(number, precision), which works on the exact value.
func roundHalfEven(number any, precision int) any {
	exact := new(big.Rat)
	if python.IsInteger(number) {
		exact.SetInt(python.BigInt(number))
	} else if exact.SetFloat64(python.Float(number)) == nil {
		return number
	}
	scale, _ := new(big.Rat).SetString("1e" + strconv.Itoa(precision))
	exact.Mul(exact, scale)
	whole, remainder := new(big.Int).DivMod(exact.Num(), exact.Denom(), new(big.Int))
	if half := remainder.Lsh(remainder, 1).Cmp(exact.Denom()); half > 0 || half == 0 && whole.Bit(0) == 1 {
		whole.Add(whole, big.NewInt(1))
	}
	exact.Quo(exact.SetInt(whole), scale)
	if python.IsInteger(number) {
		return value.Integer(exact.Num())
	}
	f, _ := exact.Float64()
	return math.Copysign(f, python.Float(number))
}

func root(c *Call) any {
	exponent := python.Arithmetic("/", 1.0, c.Or("base", int64(2)))
	return python.Power(python.Float(c.Input), python.Float(exponent))
}

func logarithm(c *Call) any {
	x, base := python.Float(c.Input), python.Float(c.Or("base", math.E))
	if x <= 0 || base <= 0 || base == 1 {
		panic(python.Failf("the number and the base must be above 0, and the base not 1"))
	}
	if base != 10 {
		return math.Log(x) / math.Log(base)
	}
	// math.Log10 misses some exact powers, which | int would then get wrong by one.
	if whole := math.Round(math.Log10(x)); math.Pow10(int(whole)) == x {
		return whole
	}
	return math.Log10(x)
}

func numberMethods() functions {
	return functions{
		"bit_length": unary(func(v any) int64 { return int64(python.BigInt(v).BitLen()) }),
		"is_integer": unary(func(v any) bool { return math.Mod(python.Float(v), 1) == 0 }),
	}
}
