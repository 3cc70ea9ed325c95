package yamlfile

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
)

func parse(text string) (*Node, source.Problems) {
	return Parse(&source.File{Path: "f", Text: text})
}

// The expected values are those of ansible-core 2.20, as Python prints them.
func TestScalars(t *testing.T) {
	for text, want := range map[string]string{
		"yes": "True", "Off": "False", "y": "'y'", "yEs": "'yEs'", "'yes'": "'yes'", "~": "None", "": "None", "NULL": "None",
		"0": "0", "-17": "-17", "+3": "3", "1_000": "1000", "0644": "420", "00": "0", "089": "'089'", "0o644": "'0o644'", "0b101": "5",
		"0x1F": "31", "0X1F": "'0X1F'", "0xb8599f0300a1b2c3": "13283823411150303939", "0002090300123456": "'0002090300123456'",
		"1:30": "90", "-1:30": "-90", "1:60": "'1:60'", "01:30": "'01:30'", "1:30.5": "90.5",
		"1e3": "'1e3'", "1.0e3": "'1.0e3'", "1.0e+3": "1000.0", "1.": "1.0", ".5": "0.5", "-.5": "'-.5'", "-.inf": "-inf", ".NaN": "nan",
		"20.39.1002": "'20.39.1002'", "10.0.0.1": "'10.0.0.1'",
		"!!str 12": "'12'", "!!int '12'": "12", "!!float 3": "3.0", "!!bool 'on'": "True",
	} {
		root, problems := parse("a: " + text)
		if got := value.Repr(root.Get("a").Value()); got != want || len(problems) > 0 {
			t.Errorf("%s gave %s, %v; want %s", text, got, problems, want)
		}
	}
}

func TestDocuments(t *testing.T) {
	for text, want := range map[string]string{
		"":                           "null",
		"---\n# nothing\n...\n":      "null",
		"---\n---\na: 1\n---\n":      `{"a":1}`,
		"[&x [1], *x]":               "[[1],[1]]",
		"{'<<': 1, 2: b, yes: c}":    `{"<<":1,"2":"b","True":"c"}`,
		"\t{\"a\":\t[1e3, \"\\/\"]}": `{"a":[1000.0,"/"]}`,
		`["\ud83d\ude00", "\\/"]`:    `["😀","\\/"]`,
		"{u: http://x/?a=1, v: [what??, 'a?'], ? k : 1}":               `{"u":"http://x/?a=1","v":["what??","a?"],"k":1}`,
		`[a, "\/ \\/", '\/', s\/]`:                                     `["a","/ \\/","\\/","s\\/"]`,
		"# note\n%YAML 1.2\n---\na: yes":                               `{"a":true}`,
		"- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n- {x: 3, <<: [*a, *b]}": `[{"x":1,"y":1},{"y":2,"z":2},{"y":1,"z":2,"x":3}]`,
	} {
		root, problems := parse(text)
		if got := value.JSON(root.Value(), ""); got != want || len(problems) > 0 {
			t.Errorf("%q gave %s, %v; want %s", text, got, problems, want)
		}
	}
}

func TestUnsafeIsNeverATemplate(t *testing.T) {
	root, _ := parse("safe: &s ['{{ a }}']\none: &u !unsafe '{{ a }}'\nall: !unsafe {b: ['{{ a }}'], c: *s}\nagain: *u\nstill: *s")
	for key, want := range map[string]bool{"safe": true, "one": false, "all": false, "again": false, "still": true} {
		if got := value.HasTemplate(root.Get(key).Value()); got != want {
			t.Errorf("%s holds a template: %t", key, got)
		}
	}
}

func TestTemplatesKnowWhereTheirTextBegins(t *testing.T) {
	for text, want := range map[string]string{
		"a: x {{ y }}":                     "f:1:4",
		"\na: '{{ y }}'":                   "f:2:5",
		"a: &n !!str \"{{ y }}\"":          "f:1:14",
		"a: |  # note\n    x\n    {{ y }}": "f:2:5",
		"a: >-\n\n  {{ y }}\n":             "f:2:3",
		"a: |2\n     {{ y }}\n":            "f:2:3",
		"a:\n  x {{ y }}\n":                "f:2:3",
	} {
		root, _ := parse(text)
		if template, _ := root.Get("a").Value().(value.Template); template.At.String() != want {
			t.Errorf("%q begins at %s, want %s", text, template.At, want)
		}
	}
}

func TestEncodingsAgree(t *testing.T) {
	const clean = "a: |\n  é\n  two\nb: 'x\n  y' # note\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	for _, text := range []string{clean, crlf, "\ufeff" + clean, little, big} {
		path := filepath.Join(t.TempDir(), "f")
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		root, problems := Read(path)
		if got := value.JSON(root.Value(), ""); got != `{"a":"é\ntwo\n","b":"x y"}` || len(problems) > 0 || root.Get("b").At.Line != 4 {
			t.Errorf("%q gave %s, %v", text, got, problems)
		}
	}
}

func TestAliasBombsAreRefused(t *testing.T) {
	bomb := "l0: &l0 [x, x]\n"
	for i := 1; i < 80; i++ {
		bomb += fmt.Sprintf("l%d: &l%[1]d [*l%d, *l%[2]d]\n", i, i-1)
	}
	for _, text := range []string{bomb, bomb + "u: !unsafe [*l79]\n<<: *l79\n? *l79\n: 1\n"} {
		if root, problems := parse(text); root != nil || !strings.Contains(problems.Error(), "more than 2000000 values") {
			t.Errorf("got %v", problems)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a: &x [1, {b: *x}]", "a: |\n  x\nb: !unsafe '{{'", "- [a,\n\t\"b", `{"a": "\ud83d"}`, "a: 1\rb: [\u2028"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		root, problems := parse(text)
		root.Value()
		for _, problem := range problems {
			if problem.Message == "" || problem.At.File == nil {
				t.Errorf("a problem lacks its message or place: %q", problem.Detail())
			}
		}
	})
}
