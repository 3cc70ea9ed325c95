package printable

import "testing"

func TestText(t *testing.T) {
	for text, want := range map[string]string{
		"plain é 日本 \ufffd\n\tnext": "plain é 日本 \ufffd\n\tnext",
		"\x1b[31m\a\x00\x7f\r":      `\x1b[31m\x07\x00\x7f\r`,
		"\u009b\u0085\x9b\xc3":      `\u009b\u0085\x9b\xc3`,
		"\u202e\u2066\u200b\u2028":  `\u202e\u2066\u200b\u2028`,
		"\U000e0041":                `\U000e0041`,
	} {
		if got := Text(text); got != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}
