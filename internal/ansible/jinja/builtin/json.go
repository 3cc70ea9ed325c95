package builtin

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
)

func jsonFilters() functions {
	return functions{
		"to_json":      Define("/ indent= sort_keys= ensure_ascii= separators=", func(c *Call) any { return toJSON(c, nil, false) }),
		"to_nice_json": Define("indent= sort_keys= / ensure_ascii=", func(c *Call) any { return toJSON(c, int64(4), true) }),
		"tojson":       Define("indent=", htmlSafeJSON),
		"from_json":    ofString(fromJSON),
	}
}

// jsonWriter lays JSON out as Python's json.dumps does.
type jsonWriter struct {
	strings.Builder
	multiline, sorted, ascii bool
	indent, comma, colon     string
}

// JSON writes evaluated data byte for byte as json.dumps does by default.
func JSON(v any) string {
	w := &jsonWriter{ascii: true, comma: ", ", colon: ": "}
	w.write(python.Data(v), 0)
	return w.String()
}

func toJSON(c *Call, indent any, sorted bool) string {
	w := &jsonWriter{sorted: c.Flag("sort_keys", sorted), ascii: c.Flag("ensure_ascii", true), comma: ", ", colon: ": "}
	if indent = c.Or("indent", indent); indent != nil {
		if python.IsInteger(indent) {
			indent = python.Repeat(" ", python.Int(indent))
		}
		w.multiline, w.indent, w.comma = true, python.String(indent), ","
	}
	if separators := c.Arg("separators"); separators != nil {
		w.comma, w.colon = python.String(required(separators, int64(0))), python.String(required(separators, int64(1)))
	}
	w.write(c.Input, 0)
	return w.String()
}

func htmlSafeJSON(c *Call) any {
	return strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`, "'", `\u0027`).Replace(toJSON(c, nil, true))
}

func (w *jsonWriter) write(v any, depth int) {
	python.LimitText(w.Len())
	switch v := v.(type) {
	case string:
		w.quote(v)
	case python.Time:
		w.quote(v.ISO("T"))
	case *python.List:
		w.members("[", "]", v.Items(), depth, func(item any) { w.write(item, python.Deeper(depth)) })
	case *python.Map:
		keys := v.Keys()
		if w.sorted {
			keys = sortedBy(keys, identity, false)
		}
		w.members("{", "}", keys, depth, func(key any) {
			w.quote(jsonScalar(key))
			w.WriteString(w.colon)
			w.write(Member(v, key), python.Deeper(depth))
		})
	default:
		w.WriteString(jsonScalar(v))
	}
}

func jsonScalar(v any) string {
	if text, ok := v.(string); ok {
		return text
	}
	return jsonWords.Replace(python.Repr(v))
}

var jsonWords = strings.NewReplacer("None", "null", "True", "true", "False", "false", "inf", "Infinity", "nan", "NaN")

func (w *jsonWriter) members(opener, closer string, items []any, depth int, write func(any)) {
	newline := func(depth int) {
		if w.multiline && len(items) > 0 {
			w.WriteString("\n" + python.Repeat(w.indent, depth))
		}
	}
	w.WriteString(opener)
	for i, item := range items {
		if i > 0 {
			w.WriteString(w.comma)
		}
		newline(depth + 1)
		write(item)
	}
	newline(depth)
	w.WriteString(closer)
}

func (w *jsonWriter) quote(text string) {
	w.WriteByte('"')
	for _, r := range text {
		switch short := strings.IndexRune("\"\\\n\r\t\b\f", r); {
		case short >= 0:
			w.WriteString(`\` + `"\nrtbf`[short:short+1])
		case r < ' ' || r > '~' && w.ascii:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(w, `\u%04x`, unit)
			}
		default:
			w.WriteRune(r)
		}
	}
	w.WriteByte('"')
}

func fromJSON(text string) any { return python.Data(python.Must(value.FromJSON(text))) }
