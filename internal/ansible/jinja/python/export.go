package python

import (
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
)

// Export returns v in the types of package value, with every member loaded and
// the omitted ones dropped. Shared data that needs no work is not copied.
func Export(v any) any { return new(exporter).export(v, 0) }

type exporter struct{ visited int }

func (e *exporter) export(v any, depth int) any {
	// A list that holds another twice, again and again, is small until it is exported.
	if e.visited++; e.visited > 10*MaxItems {
		panic(Failf("the value has more than %d members", 10*MaxItems))
	}
	switch v := v.(type) {
	case *List:
		return e.list(v, Deeper(depth))
	case *Map:
		return e.mapping(v, Deeper(depth))
	case value.Omitted:
		return v
	case Time:
		return v.ISO("T")
	}
	if !isScalar(Defined(v)) {
		panic(Failf("%s cannot be used as a value", Kind(v)))
	}
	return v
}

func (e *exporter) list(l *List, depth int) []any {
	if l.loader != nil && l.loaded == nil && l.Len() > 0 && IsPlain(l.items) {
		e.visited += l.Len()
		return slices.Clip(l.items)
	}
	list := make([]any, 0, l.Len())
	for _, item := range l.Items() {
		if item != (value.Omitted{}) {
			list = append(list, e.export(item, depth))
		}
	}
	return list
}

func (e *exporter) mapping(m *Map, depth int) *value.Dict {
	if m.loader != nil && m.loaded == nil && m.dict != nil && IsPlain(m.dict) {
		e.visited += m.Len()
		return m.dict
	}
	dict := &value.Dict{}
	for key, item := range m.All() {
		if item != (value.Omitted{}) {
			dict.Set(key, e.export(item, depth))
		}
	}
	return dict
}

// IsPlain reports whether shared data is its own result, with nothing to evaluate or drop.
func IsPlain(member any) bool {
	switch member := member.(type) {
	case []any:
		return !slices.ContainsFunc(member, func(item any) bool { return !IsPlain(item) })
	case *value.Dict:
		for key, item := range member.All() {
			if !isScalar(key) || !IsPlain(item) {
				return false
			}
		}
		return true
	}
	return isScalar(member)
}

// Data wraps parsed data, in which even a string with markup is only text.
func Data(member any) any { return dataLoader{}.Load(member) }

type dataLoader struct{}

func (d dataLoader) Load(member any) any {
	switch member := member.(type) {
	case value.Template:
		return member.Text
	case []any:
		return LazyList(member, d)
	case *value.Dict:
		return LazyMap(member, d)
	}
	return member
}

// Text is Python's str(v).
func Text(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case Blank:
		return ""
	case Time:
		return v.String()
	case Duration:
		return v.String()
	}
	return Repr(v)
}

// Repr is Python's repr(v).
func Repr(v any) string {
	var out strings.Builder
	writeRepr(&out, v, 0)
	return out.String()
}

func writeRepr(out *strings.Builder, v any, depth int) {
	LimitText(out.Len())
	separator := ""
	switch v := v.(type) {
	case *List:
		opener, closer := "[", "]"
		if v.Tuple && v.Len() == 1 {
			opener, closer = "(", ",)"
		} else if v.Tuple {
			opener, closer = "(", ")"
		}
		out.WriteString(opener)
		for _, item := range v.Items() {
			out.WriteString(separator)
			writeRepr(out, item, Deeper(depth))
			separator = ", "
		}
		out.WriteString(closer)
	case *Map:
		out.WriteString("{")
		for key, item := range v.All() {
			out.WriteString(separator + value.Repr(key) + ": ")
			writeRepr(out, item, Deeper(depth))
			separator = ", "
		}
		out.WriteString("}")
	case value.Omitted:
		panic(Failf("omit cannot be made into text").Hinting("make default(omit) the last filter"))
	default:
		out.WriteString(value.Repr(Export(v)))
	}
}
