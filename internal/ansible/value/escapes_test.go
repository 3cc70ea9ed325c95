package value

import "testing"

func TestUnescape(t *testing.T) {
	for _, test := range []struct {
		text, keep, want string
		bad              bool
	}{
		{`a\tb\\n\'\"`, "", "a\tb\\n'\"", false},
		{`\x41\u00e9\U0001f600\1014\0`, "", "Aé😀A4\x00", false},
		{"one\\\nline", "", "oneline", false},
		{`\d\.`, "", `\d\.`, false},
		{`\1\N\n`, "1N", "\\1\\N\n", false},
		{`\x4\n`, "", "\\x4\n", true},
		{`\ud800`, "", `\ud800`, true},
		{`\N{DASH}`, "", `\N{DASH}`, true},
		{`end\`, "", `end\`, true},
	} {
		if got, err := Unescape(test.text, test.keep); got != test.want || (err != nil) != test.bad {
			t.Errorf("%+v: got %q, %v", test, got, err)
		}
	}
}
