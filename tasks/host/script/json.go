package script

import (
	"fmt"
	"strings"
	"unicode/utf16"

	"rdmarun/internal/ansible/value"
)

// JSON writes v byte for byte as Python's json.dumps does.
func JSON(v any) string {
	var out strings.Builder
	inString, escaped := false, false
	for _, unit := range utf16.Encode([]rune(value.JSON(v, ""))) {
		if unit > '~' {
			fmt.Fprintf(&out, `\u%04x`, unit)
			continue
		}
		out.WriteByte(byte(unit))
		if !inString && (unit == ',' || unit == ':') {
			out.WriteByte(' ')
		}
		inString = inString != (unit == '"' && !escaped)
		escaped = unit == '\\' && !escaped
	}
	return out.String()
}
