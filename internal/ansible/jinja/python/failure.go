// Package python gives values the behaviour that they have in Python, which is
// what Jinja's operators and filters are defined by.
//
// A value here is nil, bool, int64, *big.Int, float64, string, *List, *Map,
// value.Omitted, Blank, an undefined *Failure, or an Object.
//
// Nearly any operation can fail, since reading a member may evaluate a lazy
// template. So, as in text/template, an operation unwinds by panicking with a
// *Failure, and the engine's entry points turn that into an error with Catch.
package python

import (
	"fmt"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/memory"
	"rdmarun/internal/text/source"
)

// The limits that turn a runaway template into an error.
const (
	MaxItems = 2_000_000
	MaxText  = source.LargestText
	// maxValueText bounds the texts of one list or mapping together.
	maxValueText = 4 * MaxText
	MaxDepth     = value.MaxDepth
	maxBits      = 1 << 14
)

// Failure is why an evaluation stopped. An undefined one is also a value, which
// is passed along until something needs to look inside it.
type Failure struct {
	Message   string
	Undefined bool
	// Unsupported marks what Ansible has and this engine lacks.
	Unsupported bool
	// Hint is a function because most undefined values meet a default, and
	// finding a suggestion is slow. It may be nil.
	Hint func() string
	// Template and Offset are the place; Template is nil until that is known.
	Template *value.Template
	Offset   int
}

// Failf returns a failure to panic with.
func Failf(format string, args ...any) *Failure {
	return &Failure{Message: fmt.Sprintf(format, args...)}
}

// Succeed fails with err, if there is one.
func Succeed(err error) {
	if err != nil {
		panic(Failf("%v", err))
	}
}

// Must returns result, and fails with err if there is one.
func Must[T any](result T, err error) T {
	Succeed(err)
	return result
}

// Undefinedf returns an undefined value.
func Undefinedf(format string, args ...any) *Failure {
	return &Failure{Message: fmt.Sprintf(format, args...), Undefined: true}
}

// Hinting adds a hint.
func (f *Failure) Hinting(hint string) *Failure {
	f.Hint = func() string { return hint }
	return f
}

// Suggesting adds the hint for a misspelt name.
func (f *Failure) Suggesting(name string, known func() []string) *Failure {
	f.Hint = func() string { return source.Suggest(name, known()) }
	return f
}

// Catch runs action and returns the failure that stopped it, if one did.
func Catch(action func()) (failure *Failure) {
	defer func() {
		switch caught := recover().(type) {
		case nil:
		case *Failure:
			failure = caught
		default:
			panic(caught)
		}
	}()
	action()
	return nil
}

// OrUndefined returns the result of compute, or the undefined value that stopped it.
func OrUndefined(compute func() any) (result any) {
	failure := Catch(func() { result = compute() })
	if failure == nil {
		return result
	}
	if !failure.Undefined {
		panic(failure)
	}
	return failure
}

// IsUndefined reports whether v is an undefined value.
func IsUndefined(v any) bool {
	_, undefined := v.(*Failure)
	return undefined
}

// Defined returns v, and fails if it is undefined.
func Defined(v any) any {
	if failure, undefined := v.(*Failure); undefined {
		panic(failure)
	}
	return v
}

// Expected is the failure for a value of the wrong type.
func Expected(wanted string, v any) *Failure {
	return Failf("expected %s, got %s", wanted, Kind(Defined(v)))
}

// LimitItems fails if a list of count items is too long to build.
func LimitItems(count int) {
	if count > MaxItems {
		panic(Failf("the list would have more than %d items", MaxItems))
	}
}

// LimitText fails if a string of size bytes is too long to build.
func LimitText(size int) {
	if size > MaxText {
		panic(Failf("the text would be longer than %d MiB", MaxText>>20))
	}
}

// Texts beyond largeText, which is all that a command's output may be, are built only
// while the run holds less than largeTextCeiling. So a runaway ends early on a large machine too.
const (
	largeText        = 16 << 20
	largeTextCeiling = 2 << 30
	// smallValue is a size that the limit on steps bounds well enough.
	smallValue = 128
	itemSize   = 32
)

// LimitMemory fails if the run has no room for more values such as v, which was just built.
func LimitMemory(v any) {
	size := 0
	switch v := v.(type) {
	case string:
		if size = len(v); size > largeText {
			Succeed(memory.CheckWithin(size, largeTextCeiling))
			return
		}
	case *List:
		size = v.Len() * itemSize
	case *Map:
		size = v.dict.Len() * 2 * itemSize
	}
	if size > smallValue {
		Succeed(memory.Check(size))
	}
}

// Deeper returns depth+1, and fails where a value seems to contain itself.
func Deeper(depth int) int {
	if depth >= MaxDepth {
		panic(Failf("the value contains itself, or is nested more than %d deep", MaxDepth))
	}
	return depth + 1
}
