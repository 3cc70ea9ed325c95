package value

import (
	"encoding/json"
	"fmt"
	"math/big"
	"strings"
)

// MaxDepth is how deep a value from a host or a template may be nested.
const MaxDepth = 200

// FromJSON returns the value that text holds, with its keys in order. Its strings are data.
func FromJSON(text string) (any, error) {
	// This also bounds the recursion of nextJSON.
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	v := nextJSON(decoder)
	if depth(v) > MaxDepth {
		return nil, fmt.Errorf("the value is nested more than %d deep", MaxDepth)
	}
	return v, nil
}

func depth(v any) int {
	deepest := 0
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			deepest = max(deepest, depth(item))
		}
	case *Dict:
		for _, item := range v.All() {
			deepest = max(deepest, depth(item))
		}
	default:
		return 0
	}
	return deepest + 1
}

// nextJSON reads from valid JSON, so no token is an error.
func nextJSON(decoder *json.Decoder) any {
	token, _ := decoder.Token()
	if number, ok := token.(json.Number); ok {
		if n, ok := new(big.Int).SetString(string(number), 10); ok {
			return Integer(n)
		}
		f, _ := number.Float64() // infinite if out of range, as in Python
		return f
	}
	if token != json.Delim('[') && token != json.Delim('{') {
		return token
	}
	items := []any{}
	for decoder.More() {
		items = append(items, nextJSON(decoder))
	}
	if nextJSON(decoder) == json.Delim('}') {
		return NewDict(items...)
	}
	return items
}
