package value

import (
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
)

func TestTextAndJSON(t *testing.T) {
	guid, _ := new(big.Int).SetString("b8599f0300a1b2c3", 16)
	for _, test := range []struct {
		v          any
		text, json string
	}{
		{nil, "None", "null"},
		{24.0, "24.0", "24.0"},
		{1e16, "1e+16", "1e+16"},
		{math.Inf(-1), "-inf", `"-inf"`},
		{guid, "13283823411150303939", "13283823411150303939"},
		{Template{Text: "{{ <a> }}"}, "{{ <a> }}", `"{{ <a> }}"`},
		{[]any{"it's", "\x1b\n", true}, `["it's", '\x1b\n', True]`, `["it's","\u001b\n",true]`},
		{NewDict("b", 1, int64(7), []string{"x"}), "{'b': 1, 7: ['x']}", `{"b":1,"7":["x"]}`},
	} {
		if text, json := Text(test.v), JSON(test.v, ""); text != test.text || json != test.json {
			t.Errorf("got %s and %s, want %s and %s", text, json, test.text, test.json)
		}
	}
}

func TestDictKeepsOrderAtAnySize(t *testing.T) {
	for _, size := range []int{3, scanLimit + 1, 40} {
		dict, want := NewDict(), []string{}
		for n := size; n > 0; n-- {
			dict.Set(int64(n), n)
			want = append(want, Text(int64(n)))
		}
		clone := dict.Clone()
		dict.Set(int64(1), "again")
		dict.Delete(int64(size))
		if got, _ := dict.Get(int64(1)); got != "again" || !slices.Equal(dict.Names(), want[1:]) || dict.Has([]any{}) {
			t.Errorf("got %s", Repr(dict))
		}
		if got, _ := clone.Get(int64(1)); got != int64(1) || !slices.Equal(clone.Names(), want) {
			t.Errorf("the clone changed to %s", Repr(clone))
		}
	}
}

func TestFromJSONBoundsTheDepth(t *testing.T) {
	deepest := strings.Repeat(`[{"a":`, MaxDepth/2) + "1" + strings.Repeat("}]", MaxDepth/2)
	if _, err := FromJSON(deepest); err != nil {
		t.Error(err)
	}
	if _, err := FromJSON("[" + deepest + "]"); err == nil {
		t.Error("one level more was taken")
	}
}
