package python

import (
	"math/big"
	"slices"
	"strings"
	"unicode/utf8"

	"rdmarun/internal/ansible/value"
)

// Blank is the value of a false `x if test` that has no else. It prints as nothing.
type Blank struct{}

// Object is a value that exists only while a template runs, such as loop.
type Object interface {
	Kind() string
	Attribute(name string) (any, bool)
}

// Arguments are the arguments of a call. Keywords may be nil.
type Arguments struct {
	Positional []any
	Keywords   *value.Dict
}

// Callable is an Object that can be called.
type Callable interface{ Call(Arguments) any }

// Function is a macro, or a built-in function or method.
type Function func(Arguments) any

// Kind implements Object.
func (Function) Kind() string { return "a function" }

// Attribute implements Object.
func (Function) Attribute(string) (any, bool) { return nil, false }

// Call implements Callable.
func (f Function) Call(arguments Arguments) any { return f(arguments) }

// Kind names the type of v for an error message.
func Kind(v any) string {
	switch v := v.(type) {
	case nil:
		return "None"
	case *List:
		if v.Tuple {
			return "a tuple"
		}
		return "a list"
	case *Map:
		return "a mapping"
	case value.Omitted:
		return "omit"
	case Blank:
		return "the result of an if without an else"
	case Object:
		return v.Kind()
	}
	return value.Kind(v)
}

// Snapshot returns v as it is now, whatever is later added to it or removed.
func Snapshot(v any) any {
	switch v := v.(type) {
	case *List:
		v.shared = true
		return new(*v)
	case *Map:
		if v.Changed() {
			return v.Clone()
		}
		return new(*v)
	}
	return v
}

// Truth is Python's bool(v).
func Truth(v any) bool {
	switch v := Defined(v).(type) {
	case nil, Blank:
		return false
	case bool:
		return v
	case int64:
		return v != 0
	case Duration:
		return v != 0
	case float64:
		return v != 0
	case string:
		return v != ""
	case *List:
		return v.Len() > 0
	case *Map:
		return v.Len() > 0
	}
	return true
}

// Len is Python's len(v).
func Len(v any) int {
	switch v := v.(type) {
	case string:
		return utf8.RuneCountInString(v)
	case *List:
		return v.Len()
	case *Map:
		return v.Len()
	}
	return len(Items(v))
}

// Items returns what a loop over v visits. The caller must not write to the slice.
func Items(v any) []any {
	switch v := v.(type) {
	case *List:
		return v.Items()
	case *Map:
		return v.Keys()
	case string:
		LimitItems(utf8.RuneCountInString(v))
		return value.Strings(strings.Split(v, ""))
	case Blank:
		return nil
	}
	panic(Expected("a list, mapping or string", v))
}

// String returns v, which must be a string.
func String(v any) string {
	text, ok := v.(string)
	if !ok {
		panic(Expected("a string", v))
	}
	return text
}

// Mapping returns v, which must be a mapping.
func Mapping(v any) *Map {
	mapping, ok := v.(*Map)
	if !ok {
		panic(Expected("a mapping", v))
	}
	return mapping
}

// Int returns v, which must be an integer small enough to count with.
func Int(v any) int {
	if small, ok := v.(int64); ok && int64(int32(small)) == small {
		return int(small)
	}
	n := BigInt(v)
	if n.CmpAbs(big.NewInt(1<<53)) > 0 {
		panic(Failf("the number %s is too large here", n))
	}
	return int(n.Int64())
}

// Item is of[key], and reports whether there is one.
func Item(of, key any) (any, bool) {
	switch of := of.(type) {
	case *Map:
		return of.Get(key)
	case *List:
		if i, ok := index(key, of.Len()); ok {
			return of.At(i), true
		}
		if name, ok := key.(string); ok && slices.Contains(of.fields, name) {
			return of.At(slices.Index(of.fields, name)), true
		}
	case string:
		if i, ok := index(key, Len(of)); ok {
			return string([]rune(of)[i]), true
		}
	case Object:
		if name, ok := key.(string); ok {
			return of.Attribute(name)
		}
	}
	return nil, false
}

func index(key any, length int) (int, bool) {
	i, ok := boolAsInt(Defined(key)).(int64)
	if i < 0 {
		i += int64(length)
	}
	return int(i), ok && i >= 0 && i < int64(length)
}

// Slice is of[start:stop:step], where a bound may be nil.
func Slice(of, start, stop, step any) any {
	switch of := of.(type) {
	case string:
		return string(slice([]rune(of), start, stop, step))
	case *List:
		return &List{items: slice(of.Items(), start, stop, step), shared: true, Tuple: of.Tuple}
	}
	panic(Expected("a list or string to slice", of))
}

func slice[T any](items []T, start, stop, step any) []T {
	stride := 1
	if step != nil {
		stride = Int(step)
	}
	if stride == 0 {
		panic(Failf("the step of a slice cannot be zero"))
	}
	low, high := 0, len(items)
	from, to := low, high
	if stride < 0 {
		low, high = -1, len(items)-1
		from, to = high, low
	}
	clamp := func(bound any, absent int) int {
		if bound == nil {
			return absent
		}
		i := Int(bound)
		if i < 0 {
			i += len(items)
		}
		return min(max(i, low), high)
	}
	from, to = clamp(start, from), clamp(stop, to)
	if stride == 1 {
		return items[from:max(from, to)]
	}
	var picked []T
	for i := from; stride > 0 && i < to || stride < 0 && i > to; i += stride {
		picked = append(picked, items[i])
	}
	return picked
}
