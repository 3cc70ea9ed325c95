package yamlfile

import (
	"strings"
	"testing"
)

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	const play = "- hosts: all\n  tasks:\n    - name: one\n      ping:\n\n    # second\n"
	for _, c := range []struct{ text, place, cause string }{
		{play + "    - name: two\n     ping:\n    - name: three\n", "f:8:", "does not fit"},
		{play + "    name: two\n    ping:\n", "f:7:", "does not fit"},
		{play + "    - name: two\n        ping:\n", "f:8:", `does not allow ": "`},
		{play + "    - name: a: b\n      ping:\n", "f:7:", `does not allow ": "`},
		{play + "    - name: two\n      ping\n    - name: three\n", "f:8:", `"key: value"`},
		{play + "\t- name: two\n", "f:7:1:", "tab"},
		{"a:\n  b: 1\n\tc: 2\n", "f:3:1:", "tab"},
		{play + "    - name: {{ x }}\n", "f:7:13:", "starts with {{"},
		{play + "    - name: {{ x }}/y\n      ping:\n", "f:7:13:", "starts with {{"},
		{play + "    - name: {{ x | default('a') }} b\n", "f:7:13:", "starts with {{"},
		{"a:\n  - {{ x }}:{{ y }}\n", "f:2:5:", "starts with {{"},
		{play + "    - name: “a: b”\n", "f:7:13:", "curly quote"},
		{"a:\n\u00a0\u00a0b: 1\n", "f:2:1:", "no-break space"},
		{"a:\n  b:\u00a01\n", "f:2:5:", "no-break space"},
		{"a: 1\nb:\u00a02\nc: 3\n", "f:2:3:", "no-break space"},
		{"- name:\u00a0 a\n  hosts: all\n", "f:1:8:", "no-break space"},
		{"a: \"open\nb: 2\nc: 3\n", "f:1:", "never closed"},
		{"a: 1\nb: \"open\nc: 2\nd: \"x\"\n", "f:2:", "runs on to line 4"},
		{"a: 1\nb: \"x\" in y\n", "f:2:", "follows a closing quote"},
		{"a: 1\nb: \"\\d+\"\n", "f:2:", "backslash"},
		{"a: 1\nb: [1, 2\n", "f:2:", "never closed"},
		{"{\n \"a\": 1,\n \"b\": \"x\"\n \"c\": 3,\n \"d\": 4\n}\n", "f:4:", "comma"},
		{"a: 1\nb: *.conf\n", "f:2:", "alias"},
		{"a: 1\nb: *nowhere\nc: 1\n", "f:2:", "unknown anchor"},
		{"a: 1\nb: @x\n", "f:2:", "cannot start with @"},
		{"a: 1\nb: caf\xe9\n", "f:2:7:", "not UTF-8"},
		{"a: \x1b[0m\n", "f:1:4:", "control character U+001B"},
		{"a: 1\n---\nb: 2\n", "f:3:1:", "second YAML document"},
		{"a: &a [*a]\n", "f:1:8:", "inside the value"},
		{"a: {<<: 1}\n", "f:1:5:", "merges a mapping"},
		{"[a]: 1\n", "f:1:1:", "key cannot be a list"},
		{"a: !unsfae x\n", "f:1:4:", `did you mean "!unsafe"`},
		{"a: !!set {x}\n", "f:1:4:", "!!set is not supported"},
		{"a: !!int x\n", "f:1:4:", "not a valid !!int"},
	} {
		_, problems := parse(c.text)
		if got := problems.Error(); len(problems) != 1 || problems.Err() == nil || !strings.HasPrefix(got, c.place) || !strings.Contains(got, c.cause) {
			t.Errorf("%q gave %q, want one error at %s with %q", c.text, got, c.place, c.cause)
		}
	}
}

func TestWarnings(t *testing.T) {
	for _, c := range []struct {
		text, warning string
		value         any
	}{
		{"a: 1\nb: 2\na: 3\n", `f:3:1: the key "a" is repeated: this value replaces the one on line 1`, int64(3)},
		{"a: 24.10", "reads 24.10 as the number 24.1", 24.1},
		{"a: 0000:03:00.0", "as the number 180.0", 180.0},
		{"a: 52:54:00:12:34:56", "an address", int64(41135085296)},
		{"a: “x”", "curly quote", "“x”"},
		{"a: ls\u00a0-l", "f:1:6: this is a no-break space", "ls\u00a0-l"},
	} {
		root, problems := parse(c.text)
		if got := root.Get("a").Value(); got != c.value || len(problems) != 1 || problems.Err() != nil || !strings.Contains(problems.Error(), c.warning) {
			t.Errorf("%q gave %v, %q; want %v and a warning with %q", c.text, got, problems.Error(), c.value, c.warning)
		}
	}
	if _, problems := parse("a: [22.04, 5.0, 0.50, '24.10', \"\u00a0“x”\", it’s]"); len(problems) > 0 {
		t.Errorf("sound values drew %v", problems)
	}
}
