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
	var compact bytes.Buffer
	writeJSON(&compact, v)
	var indented bytes.Buffer
	if indent == "" || json.Indent(&indented, compact.Bytes(), "", indent) != nil {
		return compact.String()
	}
	return indented.String()
}

func writeJSON(out *bytes.Buffer, v any) {
	switch v := v.(type) {
	case nil:
		out.WriteString("null")
	case bool, int64, *big.Int:
		out.WriteString(strings.ToLower(Repr(v)))
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			writeJSON(out, Repr(v))
		} else {
			out.WriteString(Repr(v))
		}
	case []any:
		out.WriteByte('[')
		for i, item := range v {
			if i > 0 {
				out.WriteByte(',')
			}
			writeJSON(out, item)
		}
		out.WriteByte(']')
	case *Dict:
		out.WriteByte('{')
		separator := ""
		for key, item := range v.All() {
			out.WriteString(separator)
			separator = ","
			writeJSON(out, Text(key))
			out.WriteByte(':')
			writeJSON(out, item)
		}
		out.WriteByte('}')
	default:
		encoder := json.NewEncoder(out)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(Text(v)) // a string always encodes
		out.Truncate(out.Len() - 1) // the encoder's newline
	}
}
