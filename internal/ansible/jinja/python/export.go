package python

import (
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
)

// Export returns v in the types of package value, with every member loaded and
// the omitted ones dropped. Shared data that needs no work is not copied.
func Export(v any) any { return new(exporter).export(v, 0) }

type exporter struct{ visited, text int }

func (e *exporter) export(v any, depth int) any {
	// A list that holds another twice, again and again, is small until it is exported.
	if e.visited++; e.visited > 10*MaxItems {
		panic(Failf("the value has more than %d members", 10*MaxItems))
	}
	switch given := v.(type) {
	case string:
		if e.text += len(given); e.text > maxValueText {
			panic(Failf("the value has more than %d MiB of text", maxValueText>>20))
		}
		return v
	case *List:
		return e.list(given, Deeper(depth))
	case *Map:
		return e.mapping(given, Deeper(depth))
	case value.Omitted:
		return v
	case Time:
		return given.ISO("T")
	}
	if !isScalar(Defined(v)) {
		panic(Failf("%s cannot be used as a value", Kind(v)))
	}
	return v
}

func (e *exporter) list(l *List, depth int) []any {
	if l.isUntouched() && l.Len() > 0 && value.IsPlain(l.items) {
		e.visited += l.Len()
		return slices.Clip(l.items)
	}
	list := make([]any, 0, l.Len())
	for i, member := range l.items {
		if _, loaded := l.loaded[i]; !loaded && isPlainContainer(member) {
			list = append(list, member)
		} else if item := l.At(i); item != (value.Omitted{}) {
			list = append(list, e.export(item, depth))
		}
	}
	e.visited += l.Len()
	return list
}

func (e *exporter) mapping(m *Map, depth int) *value.Dict {
	if m.complete(); m.isUntouched() && value.IsPlain(m.dict) {
		e.visited += m.Len()
		m.lent = true
		return m.dict
	}
	if m.dict == nil || !m.dict.HasOnlyNames() {
		dict := &value.Dict{}
		for key, item := range m.All() {
			if item != (value.Omitted{}) {
				dict.Set(key, e.export(item, depth))
			}
		}
		return dict
	}
	dict := m.dict.Clone()
	for key, member := range m.dict.All() {
		if isPlainContainer(member) && !m.loaded.Has(key) {
			e.visited++
		} else if item := m.load(key, member); item == (value.Omitted{}) {
			dict.Delete(key)
		} else if exported := e.export(item, depth); !isScalar(member) {
			dict.Set(key, exported)
		}
	}
	return dict
}

func isPlainContainer(member any) bool { return !isScalar(member) && value.IsPlain(member) }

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
	case frozenTuple:
		return &List{items: member.items, fields: member.fields, Tuple: true, shared: true, loader: d}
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
	if isScalar(v) {
		return value.Repr(v)
	}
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
