package load

import (
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzAssignments(f *testing.F) {
	for _, seed := range []string{`a=1 b="two words"`, `msg={{ x | default('a b') }} c='\n'`, `a="{{ "x" }}`, `=\`, "{% if x %} {# #}", `k=\u00e9\x`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		found, _ := splitWords(text)
		end := 0
		for _, word := range append(found, word{start: len(text)}) {
			if strings.Trim(text[end:word.start], " \t\r\n") != "" || !strings.HasPrefix(text[word.start:], word.text) {
				t.Fatalf("the words %+v do not make up %q", found, text)
			}
			end = word.start + len(word.text)
			if name, _, ok := assignment(word.text); ok && !strings.HasPrefix(word.text, name+"=") {
				t.Fatalf("%q has the name %q", word.text, name)
			}
		}
		if !utf8.ValidString(text) || strings.Contains(text, "{") {
			return
		}
		quoted, closed := splitWords("k=" + strconv.Quote(text) + " next=1")
		if _, v, _ := assignment(quoted[0].text); !closed || len(quoted) != 2 || v != text {
			t.Fatalf("%q came back from quotes as %q", text, v)
		}
	})
}
