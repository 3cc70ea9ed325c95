package value

import (
	"bytes"
	"encoding/json"
	"math"
	"math/big"
	"strings"
)

// JSON returns v as JSON with its keys in order, on one line if indent is "".
// A Template is written as its text. Unlike Python's, it is always valid JSON.
func JSON(v any, indent string) string {
	var compact, indented bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	writeJSON(&compact, encoder, v)
	if indent == "" || json.Indent(&indented, compact.Bytes(), "", indent) != nil {
		return compact.String()
	}
	return indented.String()
}

// writeJSON takes an encoder that writes to out.
func writeJSON(out *bytes.Buffer, encoder *json.Encoder, v any) {
	separator := ""
	switch v := v.(type) {
	case nil:
		out.WriteString("null")
		return
	case bool, int64, *big.Int:
		out.WriteString(strings.ToLower(Repr(v)))
		return
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			out.WriteString(Repr(v))
			return
		}
	case []any:
		out.WriteByte('[')
		for _, item := range v {
			out.WriteString(separator)
			writeJSON(out, encoder, item)
			separator = ","
		}
		out.WriteByte(']')
		return
	case *Dict:
		out.WriteByte('{')
		for key, item := range v.All() {
			out.WriteString(separator)
			writeJSON(out, encoder, Text(key))
			out.WriteByte(':')
			writeJSON(out, encoder, item)
			separator = ","
		}
		out.WriteByte('}')
		return
	}
	_ = encoder.Encode(Text(v)) // a string always encodes
	out.Truncate(out.Len() - len("\n"))
}
