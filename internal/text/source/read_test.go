package source

import (
	"errors"
	"strings"
	"testing"
)

func TestEncodings(t *testing.T) {
	for data, want := range map[string]string{
		"":                                 "",
		"\ufeff":                           "",
		"\ufeffé\r\nb\r":                   "é\nb\n",
		"\xff\xfe\xe9\x00\r\x00\n\x00":     "é\n",
		"\xfe\xff\x00\xe9\xd8\x3d\xde\x00": "é😀",
		"kept \ufffd":                      "kept \ufffd",
		"kept \ufffd\xe9":                  "kept \ufffd\xe9",
	} {
		if file, err := NewFile("f", []byte(data)); err != nil || file.Text != want {
			t.Errorf("%q gave %q, %v", data, file.Text, err)
		}
	}
}

func TestDamagedUTF16IsRefusedWithoutQuotingIt(t *testing.T) {
	for _, damage := range []string{"\x00\xd8x\x00", "x"} {
		_, err := NewFile("f", []byte("\xff\xfea\x00\n\x00p\x00w\x00"+damage))
		problem, _ := errors.AsType[Problem](err)
		if got := problem.Detail(); !strings.HasPrefix(got, "f:2:3: the UTF-16 text is damaged") || strings.Contains(got, "pw") {
			t.Errorf("%q gave %q", damage, got)
		}
	}
}
