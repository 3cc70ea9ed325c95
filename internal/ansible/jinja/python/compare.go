package python

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"
)

// Compare applies a comparison operator, "in" or "not in".
func Compare(operator string, a, b any) bool {
	switch operator {
	case "==":
		return Equal(a, b)
	case "!=":
		return !Equal(a, b)
	case "in":
		return Contains(b, a)
	case "not in":
		return !Contains(b, a)
	}
	sign := Order(a, b)
	if isNaN(a) || isNaN(b) {
		return false
	}
	return sign < 0 && operator[0] == '<' || sign > 0 && operator[0] == '>' || sign == 0 && len(operator) == 2
}

func isNaN(v any) bool {
	f, ok := v.(float64)
	return ok && math.IsNaN(f)
}

// Equal is a == b.
func Equal(a, b any) bool { return equal(a, b, 0) }

func equal(a, b any, depth int) bool {
	a, b = Defined(a), Defined(b)
	switch a := a.(type) {
	case string:
		other, ok := b.(string)
		return ok && a == other
	case *List:
		other, ok := b.(*List)
		return ok && (a == other || a.Tuple == other.Tuple && a.Len() == other.Len() &&
			slices.EqualFunc(a.Items(), other.Items(), func(x, y any) bool { return equal(x, y, Deeper(depth)) }))
	case *Map:
		other, ok := b.(*Map)
		return ok && (a == other || equalMaps(a, other, Deeper(depth)))
	case Time:
		other, ok := b.(Time)
		return ok && a.Aware == other.Aware && a.Equal(other.Time)
	case Function:
		return false
	}
	if IsNumber(a) && IsNumber(b) {
		return !isNaN(a) && !isNaN(b) && orderNumbers(a, b) == 0
	}
	return a == b
}

func equalMaps(a, b *Map, depth int) bool {
	if a.Len() != b.Len() {
		return false
	}
	for key, item := range a.All() {
		if other, ok := b.Get(key); !ok || !equal(item, other, depth) {
			return false
		}
	}
	return true
}

// Order returns the sign of a - b, and fails for values that have no order.
func Order(a, b any) int { return order(a, b, 0) }

func order(a, b any, depth int) int {
	switch a := a.(type) {
	case string:
		if other, ok := b.(string); ok {
			return strings.Compare(a, other)
		}
	case Time:
		if other, ok := b.(Time); ok {
			return cmp.Compare(a.since(other), 0)
		}
	case Duration:
		if other, ok := b.(Duration); ok {
			return cmp.Compare(a, other)
		}
	case *List:
		if other, ok := b.(*List); ok && a.Tuple == other.Tuple {
			return slices.CompareFunc(a.Items(), other.Items(), func(x, y any) int {
				if Equal(x, y) {
					return 0
				}
				return order(x, y, Deeper(depth))
			})
		}
	}
	if !IsNumber(a) || !IsNumber(b) {
		panic(mismatch("compare", a, b))
	}
	return orderNumbers(a, b)
}

func mismatch(verb string, a, b any) *Failure {
	failure := Failf("cannot %s %s and %s", verb, Kind(Defined(a)), Kind(Defined(b)))
	_, aIsText := a.(string)
	_, bIsText := b.(string)
	if aIsText && IsNumber(b) || bIsText && IsNumber(a) {
		failure.Hinting("convert one with | int, | float or | string")
	}
	return failure
}

func orderNumbers(a, b any) int {
	x, xSmall := a.(int64)
	y, ySmall := b.(int64)
	switch {
	case xSmall && ySmall:
		return cmp.Compare(x, y)
	case isNaN(a) || isNaN(b):
		return 0
	}
	return exact(a).Cmp(exact(b))
}

func exact(number any) *big.Float {
	if f, ok := number.(float64); ok {
		return big.NewFloat(f)
	}
	return new(big.Float).SetInt(BigInt(number))
}

// Contains is item in container.
func Contains(container, item any) bool {
	switch container := container.(type) {
	case string:
		return strings.Contains(container, String(item))
	case *Map:
		return container.Has(asKey(item))
	case *List:
		return container.contains(item)
	}
	return slices.ContainsFunc(Items(container), func(member any) bool { return Equal(member, item) })
}
