package scope

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/duration"
	"rdmarun/internal/text/source"
)

// Keyword is the value of a playbook keyword, which may be a template. The zero
// value is a keyword that was not given.
type Keyword struct {
	Name  string
	Value any
	At    source.Position
}

// Given reports whether the playbook has the keyword.
func (k Keyword) Given() bool { return k.Value != nil }

// MayHold reports whether a switch is on, or is a template that could turn it on.
func (k Keyword) MayHold() bool { return k.Given() && k.Value != false }

// Problemf returns a mistake in the keyword's value.
func (k Keyword) Problemf(format string, args ...any) error {
	return source.Problem{At: k.At, Message: k.Name + ": " + fmt.Sprintf(format, args...)}
}

// Unsupportedf is Problemf for a value that Ansible takes and rdmarun does not.
func (k Keyword) Unsupportedf(format string, args ...any) error {
	return source.Unsupportedf(k.At, "%s: %s", k.Name, fmt.Sprintf(format, args...))
}

// Reader evaluates keywords and keeps the first error, so that several can be
// read in a row. A keyword that is absent or wrong reads as its fallback.
type Reader struct {
	Evaluator
	Err error
}

// Fail keeps err unless there was an earlier one.
func (r *Reader) Fail(err error) {
	if r.Err == nil {
		r.Err = err
	}
}

// Value returns the evaluated keyword, or nil.
func (r *Reader) Value(k Keyword) any {
	v, err := r.Resolve(k.Value)
	if r.Fail(err); err != nil || v == (value.Omitted{}) {
		return nil
	}
	return v
}

// Variable returns the first of these variables that has a value, as a keyword.
func (r *Reader) Variable(names ...string) Keyword {
	for _, name := range names {
		v, _ := r.Variables.Lookup(name)
		keyword := Keyword{Name: name, Value: v}
		if template, ok := v.(value.Template); ok {
			keyword.At = template.At
		} else if s, ok := r.Variables.(placer); ok && v != nil {
			keyword.At = s.Place(name, v)
		}
		if keyword.Value = r.Value(keyword); keyword.Given() {
			return keyword
		}
	}
	return Keyword{}
}

// Bool reads a boolean.
func (r *Reader) Bool(k Keyword, fallback bool) bool {
	v := r.Value(k)
	if v == nil {
		return fallback
	}
	truth, err := value.Bool(v)
	if err != nil {
		r.Fail(k.Problemf("%v", err))
		return fallback
	}
	return truth
}

// Text reads a scalar. An empty one reads as the fallback.
func (r *Reader) Text(k Keyword, fallback string) string {
	switch v := r.Value(k).(type) {
	case nil:
	case []any, *value.Dict:
		r.Fail(k.Problemf("needs a string, not %s", value.Kind(v)))
	default:
		return cmp.Or(value.Text(v), fallback)
	}
	return fallback
}

// Texts reads a scalar or a list of them.
func (r *Reader) Texts(k Keyword) []string {
	var texts []string
	for _, item := range value.AsList(r.Value(k)) {
		k.Value = item
		if _, nested := item.([]any); nested {
			texts = append(texts, r.Texts(k)...)
		} else if text := r.Text(k, ""); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// Number reads a number that is not negative.
func (r *Reader) Number(k Keyword, fallback float64) float64 {
	v := r.Value(k)
	if v == nil {
		return fallback
	}
	n, err := strconv.ParseFloat(strings.TrimSpace(value.Text(v)), 64)
	switch {
	case err != nil || math.IsNaN(n):
		r.Fail(k.Problemf("%s is not a number", value.Repr(v)))
	case n < 0 || n > math.MaxInt32:
		r.Fail(k.Problemf("%s is not between 0 and %d", value.Repr(v), math.MaxInt32))
	default:
		return n
	}
	return fallback
}

// Count reads a whole number that is not negative.
func (r *Reader) Count(k Keyword, fallback int) int {
	n := r.Number(k, float64(fallback))
	if n != math.Trunc(n) {
		r.Fail(k.Problemf("%v is not a whole number", n))
		return fallback
	}
	return int(n)
}

// Seconds reads a time in seconds.
func (r *Reader) Seconds(k Keyword, fallback time.Duration) time.Duration {
	k.Value = r.Value(k)
	if seconds, err := duration.Seconds(value.Text(k.Value), time.Second); err == nil {
		k.Value = seconds
	}
	return time.Duration(r.Number(k, fallback.Seconds()) * float64(time.Second))
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// IsIdentifier reports whether name is fit for a variable.
func IsIdentifier(name string) bool { return identifier.MatchString(name) }

// Name reads the name of a variable.
func (r *Reader) Name(k Keyword, fallback string) string {
	name := r.Text(k, fallback)
	if name != fallback && !IsIdentifier(name) {
		r.Fail(k.Problemf("%s is not a valid variable name", value.Repr(name)))
	}
	return name
}

// Percentage reads a number, with or without a percent sign.
func (r *Reader) Percentage(k Keyword) float64 {
	k.Value = strings.TrimSuffix(r.Text(k, "100"), "%")
	return r.Number(k, 100)
}
