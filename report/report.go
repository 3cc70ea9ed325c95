// Package report holds what the forms of a run share: the wording of its verdict,
// the folding of equal results, its series and the way numbers are written.
package report

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"reflect"
	"strings"

	"rdmarun/internal/record"
)

// The files in a run's folder.
const (
	JSONFile = "report.json"
	HTMLFile = "report.html"
)

const indent = "  "

// JSON writes data in the manner of report.json.
func JSON[Data any](data Data) (string, error) {
	text, err := json.MarshalIndent(data, "", indent)
	return string(text) + "\n", err
}

// WriteJSON writes what JSON makes of a record, an item of a list at a time: at once, the text would be in memory several times.
func WriteJSON(w io.Writer, rec *record.Record) error {
	out := jsonWriter{Writer: bufio.NewWriterSize(w, 64<<10)}
	out.encoder = json.NewEncoder(&out.item)
	opening := "{"
	for field, value := range reflect.ValueOf(rec).Elem().Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		isList := value.Kind() == reflect.Slice
		if name == "-" || options == "omitempty" && (value.IsZero() || isList && value.Len() == 0) {
			continue
		}
		out.text(opening + "\n" + indent + `"` + name + `": `)
		if opening = ","; isList && value.Len() > 0 {
			out.list(value)
		} else {
			out.value(value, indent)
		}
	}
	out.text("\n}\n")
	return cmp.Or(out.err, out.Flush())
}

// jsonWriter keeps its first error for the end, as its Writer does.
type jsonWriter struct {
	*bufio.Writer
	item    bytes.Buffer
	encoder *json.Encoder
	err     error
}

func (w *jsonWriter) text(text string) { _, _ = w.WriteString(text) }

func (w *jsonWriter) value(value reflect.Value, prefix string) {
	w.item.Reset()
	w.encoder.SetIndent(prefix, indent)
	w.err = cmp.Or(w.err, w.encoder.Encode(value.Addr().Interface()))
	_, _ = w.Write(bytes.TrimSuffix(w.item.Bytes(), []byte("\n")))
}

func (w *jsonWriter) list(items reflect.Value) {
	opening := "[\n" + indent + indent
	for i := range items.Len() {
		w.text(opening)
		w.value(items.Index(i), indent+indent)
		opening = ",\n" + indent + indent
	}
	w.text("\n" + indent + "]")
}
