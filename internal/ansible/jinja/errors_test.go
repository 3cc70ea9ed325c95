package jinja_test

import (
	"errors"
	"strings"
	"testing"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/text/source"
)

func TestCheckRefusesByName(t *testing.T) {
	for input, want := range map[string]string{
		"{{ a | defaulr(1) }}":                       `unknown filter "defaulr" (did you mean "default"?)`,
		"{{ a | ipaddr('netmsak') }}":                `unknown query "netmsak" (did you mean "netmask"?)`,
		"{{ a | ansible.utils.to_xml }}":             `the filter "ansible.utils.to_xml" is not supported`,
		"{% if false %}{{ a | vault }}{% endif %}":   `the filter "vault" is not supported`,
		"{{ a is defnied }}":                         `unknown test "defnied" (did you mean "defined"?)`,
		"{{ a is escaped }}":                         `the test "escaped" is not supported`,
		"{{ a | sort(revrese=true) }}":               `sort does not support the argument "revrese" (did you mean "reverse"?)`,
		"{{ 9 | random(stop=a) }}":                   `random does not support the argument "stop" (it takes start, step, seed)`,
		"{{ a | replace('x') }}":                     `replace needs the argument "new"`,
		"{{ a | lower(1) }}":                         `lower takes at most 0 unnamed arguments, not 1`,
		"{{ a | join('', d='') }}":                   `join is given "d" twice`,
		"{{ a | round(0, 'up') }}":                   `round does not support method="up" (it takes common, ceil, floor)`,
		"{{ a | b64encode(encoding='utf-16') }}":     `b64encode does not support encoding="utf-16" (it takes utf-8, UTF-8, utf8, utf-16-le, utf-16le)`,
		"{{ a | map('lowr') }}":                      `unknown filter "lowr" (did you mean "lower"?)`,
		"{{ a | map(attribuet='x') }}":               `map does not support the argument "attribuet" (did you mean "attribute"?)`,
		"{{ a | selectattr('x', 'equalto') }}":       `equalto needs the argument "other"`,
		"{{ a | reject('mtach', 'x') }}":             `unknown test "mtach" (did you mean "match"?)`,
		"{{ a.startwith('x') }}":                     `unknown method "startwith" (did you mean "startswith"?)`,
		"{{ a.hex() }}":                              `the method "hex" is not supported`,
		"{{ lipsum() }}":                             `the function "lipsum" is not supported`,
		"{{ lookpu('env', 'A') }}":                   `unknown function "lookpu" (did you mean "lookup"?)`,
		"{{ lookup('config', 'A') }}":                `the lookup "config" is not supported`,
		"{{ query('fiel', 'a') }}":                   `unknown lookup "fiel" (did you mean "file"?)`,
		"{{ lookup('env', 'A', errors='log') }}":     `env does not support errors="log" (it takes strict, ignore, warn)`,
		"{% trans %}":                                `the tag "trans" is not supported`,
		"{% do a.append(1) %}":                       `the tag "do" is not supported (write {% set _ = … %})`,
		"{% for a in b %}{% endfro %}":               `unknown tag "endfro" (did you mean "endfor"?)`,
		"{% for a in b %}{% endif %}":                `unexpected endif (expected else or endfor)`,
		"{% if a %}":                                 `this if is never closed with endif`,
		"{{ a ":                                      `this {{ is never closed with }}`,
		"{{ a | default({{ b }}) }}":                 `{{ }} cannot be used inside an expression (name the variable without braces)`,
		"#jinja2: lstrip_block: True\n{{ a }}":       `the #jinja2: setting "lstrip_block" is not supported (did you mean "lstrip_blocks"?)`,
		"when: a = 1":                                `expected the end of the expression, found "=" (compare with ==)`,
		"when: a && b":                               `unexpected character '&' (write "and")`,
		"when: {{ a }} == {{ b }}":                   `{{ }} cannot be used inside an expression (write the condition without {{ }})`,
		"when: ":                                     `expected an expression, found the end`,
		"{{ " + strings.Repeat("(", 9999) + " }}":    `this is nested too deeply`,
		"{{ 1" + strings.Repeat(" + 1", 9999) + "}}": `this is nested too deeply`,
	} {
		if got := checkInput(input).Error(); got != want {
			t.Errorf("%.60s\n got %s\nwant %s", input, got, want)
		}
	}
}

func TestCheckReportsEveryMistake(t *testing.T) {
	v := value.NewDict("a", []any{value.Template{Text: "{{ a | one | two }}"}}, value.Template{Text: "{{"}, "{{ data")
	if problems := jinja.Check(v); len(problems) != 3 {
		t.Errorf("got %v, want three problems", problems)
	}
}

func TestErrorsOfEvaluation(t *testing.T) {
	env := environment(t)
	for _, c := range []struct {
		input, want string
		undefined   bool
	}{
		{"{{ numbesr }}", `"numbesr" is undefined (did you mean "numbers"?)`, true},
		{"{{ card.firmware.mjaor }}", `card.firmware is a mapping that has no member 'mjaor' (did you mean "major"?)`, true},
		{"{{ broken }}", `"absent" is undefined`, true},
		{"when: absent > 1", `"absent" is undefined`, true},
		{"{{ absent | mandatory }}", `mandatory: "absent" is undefined`, false},
		{"{{ '1' + 1 }}", "cannot add a string and an integer (convert one with | int, | float or | string)", false},
		{"{{ count | length }}", "length: expected a list, mapping or string, got an integer", false},
		{"{{ word | regex_search('(') }}", "regex_search: bad regular expression", false},
		{"{{ word.hex() | default(1) }}", `the method "hex" is not supported`, false},
		{"{{ lipsum() | default(1) }}", `the function "lipsum" is not supported`, false},
		{"{{ words | map('url' ~ 'ize') }}", `the filter "urlize" is not supported`, false},
		{"{{ lookup('con' ~ 'fig', 'date', errors='ignore') }}", `the lookup "config" is not supported`, false},
		{"when: switch", "the condition gives a string, not true or false (add | bool", false},
		{"{{ ping }}", "this template needs its own value", false},
		{"{{ inside }}", "this template needs its own value", false},

		{"{{ range(10 ** 12) }}", "more than 2000000 items", false},
		{"{{ [1] * 10 ** 12 }}", "more than 2000000 items", false},
		{"{{ range(9999) | product(range(9999)) }}", "more than 2000000 items", false},
		{"{{ 'ab' * 10 ** 12 }}", "longer than 64 MiB", false},
		{"{{ '%99999999999d' % 1 }}", "longer than 64 MiB", false},
		{"{{ ('a' * 99999) | replace('a', 'a' * 99999) }}", "longer than 64 MiB", false},
		{"{{ query('sequence', 'end=1000000000000') }}", "more than 2000000 items", false},
		{"{{ 'fd00::/64' | usable_range }}", "more than 2000000 items", false},
		{"{{ lookup('pipe', 'yes') }}", "the output is longer than 64 MiB", false},
		{"{% extends 'circular.j2' %}", "recurse more than 200 deep", false},
		{"{% block b %}{{ self.b() }}{% endblock %}", "recurse more than 200 deep", false},
		{"{{ 9 ** 999999999999 }}", "more than 16384 bits", false},
		{"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "recurse more than 200 deep", false},
		{"{% for i in [1] recursive %}{{ loop([1]) }}{% endfor %}", "recurse more than 200 deep", false},
		{"{% set l = [] %}{{ l.append(l) }}{{ l }}", "the value contains itself", false},
		{"{% set l = [] %}{{ l.append(l) }}{{ l | to_yaml }}", "the value contains itself", false},
	} {
		_, err := evaluate(env, c.input)
		if _, ok := errors.AsType[source.Problem](err); !ok || !strings.Contains(err.Error(), c.want) || jinja.IsUndefined(err) != c.undefined {
			t.Errorf("%s\n got %v (undefined: %v)\nwant %s", c.input, err, jinja.IsUndefined(err), c.want)
		}
	}
}

func TestErrorsPointIntoYAML(t *testing.T) {
	for text, want := range map[string]string{
		"a: x {{ absent }}":                         "a.yaml:1:9",
		"b: 1\na: \"é {{ 1 | nonesuch }}\"":         "a.yaml:2:14",
		`a: "\"x\" {{ 1 / 0 }}"`:                    "a.yaml:1:16",
		"a: '{{ ''x'' ~ absent }}'":                 "a.yaml:1:16",
		"a: |\n  one\n  {{ 1 }} {{ absent }}\n":     "a.yaml:3:14",
		"a: >-\n  {{ 1 +\n     absent }}\n":         "a.yaml:3:6",
		"b: '{{ absent }}'\na: '{{ b | upper }}'":   "a.yaml:1:8",
		"b: {c: 1}\na: '{{ b.c + b.d }}'":           "a.yaml:2:16",
		`a: "\x41 escapes hide it: {{ absent }}"`:   "a.yaml:1:5",
		"a: '{% for i in 3 %}{{ i }}{% endfor %}'":  "a.yaml:1:17",
		"a: '{{ 1 }} {% if 1 %}{% for i in [] %} '": "a.yaml:1:26",
	} {
		node, problems := yamlfile.Parse(&source.File{Path: "a.yaml", Text: text})
		if err := problems.Err(); err != nil {
			t.Fatal(err)
		}
		_, err := jinja.Environment{Scope: variables{node.Value().(*value.Dict)}}.Resolve(node.Get("a").Value())
		if problem, _ := errors.AsType[source.Problem](err); problem.At.String() != want {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestErrorsPointIntoTemplateFiles(t *testing.T) {
	for text, want := range map[string]string{
		"#jinja2: lstrip_blocks: True\r\none\r\n {{ absent }}\r\n": "a.j2:3:5",
		"{% macro m() %}\n{{ 1 / 0 }}{% endmacro %}\n{{ m() }}":    "a.j2:2:6",
		"{% include 'part.j2' %}\n{{ 1 / 0 }}":                     "a.j2:2:6",
		"\n{% include 'none.j2' %}":                                "a.j2:2:12",
		"{% include 'endless.j2' %}":                               "testdata/templates/endless.j2:1:12",
	} {
		file := &source.File{Path: "a.j2", Text: text}
		_, err := environment(t).Render(value.Template{Text: text, At: source.Position{File: file}}, jinja.Options{})
		if problem, _ := errors.AsType[source.Problem](err); problem.At.String() != want {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}
