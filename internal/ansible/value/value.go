// Package value holds the values of YAML and Jinja.
//
// A value is an any that holds one of: nil, bool, int64, *big.Int (only beyond
// int64), float64, string, []any, *Dict, Template or Omitted. Values are shared
// between hosts, so nobody changes one that they did not make.
//
// Only a Template is ever evaluated, and only the user's own files and flags
// yield one. A string, such as anything that a host says, is data for good.
package value

import (
	"fmt"
	"math/big"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
)

// Template is Jinja text that the user wrote.
type Template struct {
	Text string
	At   source.Position
	// Sealed is set for an encrypted value, and Text is then its vault text. Like
	// a template it is worked out only when it is used.
	Sealed interface{ Open() (string, error) }
}

// Omitted is the value of Jinja's omit: the argument that gets it is not given.
type Omitted struct{}

// Authored returns text that the user wrote as a Template if it holds Jinja
// markup, and as a string otherwise.
func Authored(text string, at source.Position) any {
	if strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#") {
		return Template{Text: text, At: at}
	}
	return text
}

// HasTemplate reports whether v holds a Template at any depth.
func HasTemplate(v any) bool {
	switch v := v.(type) {
	case Template:
		return true
	case []any:
		return slices.ContainsFunc(v, HasTemplate)
	case *Dict:
		for key, item := range v.All() {
			if HasTemplate(key) || HasTemplate(item) {
				return true
			}
		}
	}
	return false
}

// Strings returns texts as a list value.
func Strings(texts []string) []any {
	return lists.Map(texts, func(text string) any { return text })
}

// AsList returns a list as it is, and anything else as a list of one.
func AsList(v any) []any {
	if items, isList := v.([]any); isList {
		return items
	}
	return []any{v}
}

// Integer returns n as an int64 if it fits, and as it is otherwise.
func Integer(n *big.Int) any {
	if n.IsInt64() {
		return n.Int64()
	}
	return n
}

// Kind names the type of v for an error message, as in "a list".
func Kind(v any) string {
	switch v.(type) {
	case nil:
		return "nothing"
	case bool:
		return "a boolean"
	case int64, *big.Int:
		return "an integer"
	case float64:
		return "a number"
	case string, Template:
		return "a string"
	case []any:
		return "a list"
	case *Dict:
		return "a mapping"
	}
	return fmt.Sprintf("a %T", v)
}

// Bool reads v as Ansible reads a boolean argument or keyword.
func Bool(v any) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(Text(v))) {
	case "true", "yes", "on", "y", "t", "1", "1.0":
		return true, nil
	case "false", "no", "off", "n", "f", "0", "0.0":
		return false, nil
	}
	return false, fmt.Errorf("%s is not true or false", Repr(v))
}

// OrNull turns the zero value, which means unknown, into null.
func OrNull[T comparable](v T) any {
	var zero T
	if v == zero {
		return nil
	}
	return v
}

// IsPlain reports whether v is its own result, with nothing to evaluate or drop.
func IsPlain(v any) bool {
	switch v := v.(type) {
	case string, int64, bool, nil, float64, *big.Int:
		return true
	case []any:
		for _, item := range v {
			if _, isText := item.(string); !isText && !IsPlain(item) {
				return false
			}
		}
		return true
	case *Dict:
		for i := range v.Len() {
			e := &v.entries[i]
			if _, isText := e.value.(string); !isText && !IsPlain(e.value) || v.oddKeys > 0 && !IsPlain(e.key) {
				return false
			}
		}
		return true
	}
	return false
}
