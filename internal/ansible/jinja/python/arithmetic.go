package python

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
)

// IsInteger reports whether v is an integer, as a boolean is in Python.
func IsInteger(v any) bool {
	switch v.(type) {
	case bool, int64, *big.Int:
		return true
	}
	return false
}

// IsNumber reports whether v is an integer or a float.
func IsNumber(v any) bool {
	_, isFloat := v.(float64)
	return isFloat || IsInteger(v)
}

func boolAsInt(v any) any {
	switch v {
	case true:
		return int64(1)
	case false:
		return int64(0)
	}
	return v
}

// BigInt returns v, which must be an integer. The caller must not change the result.
func BigInt(v any) *big.Int {
	switch n := boolAsInt(v).(type) {
	case int64:
		return big.NewInt(n)
	case *big.Int:
		return n
	}
	panic(Expected("an integer", v))
}

// Float returns v, which must be a number.
func Float(v any) float64 {
	switch n := boolAsInt(v).(type) {
	case float64:
		return n
	case int64:
		return float64(n)
	case *big.Int:
		f, _ := n.Float64()
		return finite(f)
	}
	panic(Expected("a number", v))
}

func finite(f float64) float64 {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		panic(Failf("the result is not a finite real number"))
	}
	return f
}

// Truncate is Python's int(number).
func Truncate(number any) any {
	if IsInteger(number) {
		return boolAsInt(number)
	}
	n, _ := big.NewFloat(finite(Float(number))).Int(nil)
	return value.Integer(n)
}

// Negate is -v.
func Negate(v any) any {
	if IsInteger(v) {
		return value.Integer(new(big.Int).Neg(BigInt(v)))
	}
	return -Float(v)
}

// Arithmetic applies one of + - * / // % **.
func Arithmetic(operator string, a, b any) any {
	if result, ok := smallArithmetic(operator, a, b); ok {
		return result
	}
	switch {
	case IsInteger(a) && IsInteger(b):
		return integerArithmetic(operator, BigInt(a), BigInt(b))
	case IsNumber(a) && IsNumber(b):
		return floatArithmetic(operator, Float(a), Float(b))
	}
	if result, ok := timeArithmetic(operator, a, b); ok {
		return result
	}
	switch {
	case operator == "+":
		return concatenate(a, b)
	case operator == "*" && IsInteger(b):
		return repeat(a, Int(b))
	case operator == "*" && IsInteger(a):
		return repeat(b, Int(a))
	}
	if format, ok := a.(string); ok && operator == "%" {
		return Percent(format, Defined(b))
	}
	panic(mismatch("apply "+operator+" to", a, b))
}

// smallArithmetic spares counters and indexes the cost of big integers.
func smallArithmetic(operator string, a, b any) (int64, bool) {
	x, xSmall := a.(int64)
	y, ySmall := b.(int64)
	if !xSmall || !ySmall || x < 0 || y <= 0 || max(x, y) > math.MaxInt32 {
		return 0, false
	}
	switch operator {
	case "+":
		return x + y, true
	case "-":
		return x - y, true
	case "*":
		return x * y, true
	case "//":
		return x / y, true
	case "%":
		return x % y, true
	}
	return 0, false
}

func concatenate(a, b any) any {
	switch a := a.(type) {
	case string:
		if other, ok := b.(string); ok {
			LimitText(len(a) + len(other))
			return a + other
		}
	case *List:
		if other, ok := b.(*List); ok && a.Tuple == other.Tuple {
			return a.joined(other)
		}
	}
	panic(mismatch("add", a, b))
}

func repeat(v any, count int) any {
	if list, ok := v.(*List); ok {
		count = min(max(count, 0), MaxItems+1)
		LimitItems(list.Len() * count)
		return &List{items: slices.Repeat(list.Items(), count), Tuple: list.Tuple}
	}
	if text, ok := v.(string); ok {
		return Repeat(text, count)
	}
	panic(mismatch("multiply", v, int64(count)))
}

// Repeat is text * count.
func Repeat(text string, count int) string {
	count = min(max(count, 0), MaxText+1)
	LimitText(len(text) * count)
	return strings.Repeat(text, count)
}

func integerArithmetic(operator string, a, b *big.Int) any {
	if b.Sign() == 0 && (operator[0] == '/' || operator == "%") {
		panic(Failf("division by zero"))
	}
	result := new(big.Int)
	switch operator {
	case "+":
		result.Add(a, b)
	case "-":
		result.Sub(a, b)
	case "*":
		result.Mul(a, b)
	case "/":
		quotient, _ := new(big.Rat).SetFrac(a, b).Float64()
		return finite(quotient)
	case "//", "%":
		remainder := new(big.Int)
		if result.QuoRem(a, b, remainder); remainder.Sign()*b.Sign() < 0 {
			result.Sub(result, big.NewInt(1))
			remainder.Add(remainder, b)
		}
		if operator == "%" {
			result = remainder
		}
	default:
		if b.Sign() < 0 {
			return floatArithmetic(operator, Float(a), Float(b))
		}
		if a.BitLen() > 1 {
			limitBits(float64(a.BitLen()-1) * Float(b))
		}
		result.Exp(a, b, nil)
	}
	limitBits(float64(result.BitLen()))
	return value.Integer(result)
}

func limitBits(bits float64) {
	if bits > maxBits {
		panic(Failf("the number would have more than %d bits", maxBits))
	}
}

func floatArithmetic(operator string, a, b float64) float64 {
	if b == 0 && (operator[0] == '/' || operator == "%") {
		panic(Failf("division by zero"))
	}
	switch operator {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "/":
		return a / b
	case "**":
		return Power(a, b)
	}
	remainder := math.Mod(a, b)
	quotient := math.Round((a - remainder) / b)
	if remainder != 0 && (remainder < 0) != (b < 0) {
		remainder += b
		quotient--
	}
	if operator == "%" {
		return math.Copysign(remainder, b)
	}
	return math.Copysign(quotient, a/b)
}

// Power is a ** b. A whole exponent is worked exactly and rounded once, since
// math.Pow's last digit often differs from the C library's.
func Power(a, b float64) float64 {
	rough := finite(math.Pow(a, b))
	if b != math.Trunc(b) || math.Abs(b) > 1100 || a == 0 || math.IsInf(a, 0) || math.IsNaN(a) {
		return rough
	}
	base, exponent := new(big.Rat).SetFloat64(a), big.NewInt(int64(math.Abs(b)))
	result := new(big.Rat).SetFrac(new(big.Int).Exp(base.Num(), exponent, nil), new(big.Int).Exp(base.Denom(), exponent, nil))
	if b < 0 {
		result.Inv(result)
	}
	f, _ := result.Float64()
	return f
}
