package value

import (
	"bytes"
	"encoding/json"
	"math"
	"math/big"
	"strings"

	"rdmarun/internal/lists"
)

// JSON returns v as JSON with its keys in order, on one line if indent is "".
// A Template is written as its text. Unlike Python's, it is always valid JSON.
func JSON(v any, indent string) string {
	compact := compactJSON(v)
	var indented bytes.Buffer
	if indent == "" || json.Indent(&indented, []byte(compact), "", indent) != nil {
		return compact
	}
	return indented.String()
}

func compactJSON(v any) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case bool, int64, *big.Int:
		return strings.ToLower(Repr(v))
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return Repr(v)
		}
	case []any:
		return "[" + strings.Join(lists.Map(v, compactJSON), ",") + "]"
	case *Dict:
		var members []string
		for key, item := range v.All() {
			members = append(members, compactJSON(Text(key))+":"+compactJSON(item))
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(Text(v)) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}
