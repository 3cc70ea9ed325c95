package value

import (
	"encoding/json"
	"math/big"
	"strings"
)

// FromJSON returns the value that text holds, with its keys in order. Its strings are data.
func FromJSON(text string) (any, error) {
	// This also bounds the depth.
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return nextJSON(decoder), nil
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
