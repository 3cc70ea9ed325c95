package jinja_test

import (
	"math"
	"testing"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
)

func template(text string) value.Template { return value.Template{Text: text} }

func withCache(vars *value.Dict) jinja.Environment {
	return jinja.Environment{Scope: variables{vars}, Caches: []*jinja.Cache{{}}}
}

func TestACacheFollowsTheVariables(t *testing.T) {
	for _, input := range []string{
		"{{ doubled }}", "{{ nested.inner[0] }}", "{{ doubled | zip(doubled) | first | string }}", "{{ vars | length }}", "{{ late | default('none') }}",
		"{{ lookup('vars', 'n') }}", "{{ [n] | map('extract', {0: 'a', 1: 'b', 2: 'c'}) | list }}",
		"{{ n }}{% for i in doubled %}{{ i }},{% endfor %}",
		"{% set m = n %}{% for i in fixed %}{{ m }}{% endfor %}",
		"{{ fixed.append(n) }}{% for i in fixed %}{{ i }}{% endfor %}",
		"{% for i in [7] %}{{ fixed.append(i) }}{% endfor %}{{ fixed }}{{ n }}",
		"{% for i in [7] %}{% set add = fixed.append %}{{ add(i) }}{% endfor %}{{ fixed }}{{ n }}",
		"{% for i in [fixed] %}{{ i }}{% endfor %}{{ none if n else none }}",
		"{{ twice[0].append(n) }}{{ twice }}",
		"{{ pairs.k.append(n) }}{{ pairs }}",
	} {
		vars := value.NewDict("fixed", []any{int64(5)}, "doubled", template("{{ [n, n] }}"), "nested", value.NewDict("inner", template("{{ doubled }}")),
			"twice", template("{{ [fixed, fixed] }}"), "pairs", template("{{ {'k': fixed} }}"))
		cached := withCache(vars)
		for i, n := range []any{int64(1), int64(1), true, true, 1.0, 0.0, 0.0, math.Copysign(0, -1), int64(2), int64(2)} {
			if vars.Set("n", n); i == 3 {
				vars.Set("late", "here")
			}
			want := outcome(evaluate(jinja.Environment{Scope: variables{vars}}, input))
			if got := outcome(evaluate(cached, input)); got != want || want == "error" {
				t.Errorf("%s with n = %v: got %s, want %s", input, n, got, want)
			}
		}
	}
}

func TestACacheKeepsNothingThatVaries(t *testing.T) {
	for _, input := range []string{
		"{{ (2 ** 50) | random }}", "{{ [2 ** 50] | map('random') | list }}", "{{ range(99) | shuffle }}", "{{ 'x' | password_hash('md5') }}",
		"{{ lookup('random_choice', *range(99999)) ~ lookup('random_choice', *range(99999)) }}", "{{ drawn }}", "{% for i in [1] %}{{ drawn }}{% endfor %}",
	} {
		env := withCache(value.NewDict("drawn", template("{{ (2 ** 50) | random }}")))
		if first := outcome(evaluate(env, input)); first == outcome(evaluate(env, input)) {
			t.Errorf("%s gave %s twice", input, first)
		}
	}
	env := withCache(value.NewDict("drawn", template("{{ (2 ** 50) | random }}")))
	const drawnOnce = "{{ none if drawn else none }}{% for i in [1] %}{{ drawn }}{% endfor %}-{{ drawn }}"
	if got, _ := evaluate(env, drawnOnce); len(got.(string)) < 3 || got.(string)[:len(got.(string))/2] != got.(string)[len(got.(string))/2+1:] {
		t.Errorf("one template drew twice: %s", got)
	}
}

// allocations stands for the work of an evaluation, which unlike its time is the same on every machine.
func allocations(t *testing.T, env jinja.Environment, input string, before func()) float64 {
	t.Helper()
	return testing.AllocsPerRun(5, func() {
		before()
		if _, err := evaluate(env, input); err != nil {
			t.Fatal(err)
		}
	})
}

func TestWorkThatHostsAndItemsShareIsDoneOnce(t *testing.T) {
	for _, input := range []string{"{{ names[n] }}", "{{ n }}{% for name in names %}{{ name | upper }}{% endfor %}", "{{ (big | combine({n | string: n}))['0'] }}"} {
		big, n := value.NewDict(), 0
		for i := range 2000 {
			big.Set(value.Text(int64(i)), []any{"x"})
		}
		vars := value.NewDict("names", template("{{ range(2000) | map('string') | list }}"), "big", big)
		if got := allocations(t, withCache(vars), input, func() { n++; vars.Set("n", n) }); got > 200 {
			t.Errorf("%s takes %v allocations for 2,000 items", input, got)
		}
	}
}

func TestCopiesShareTheirMembersAndNothingElse(t *testing.T) {
	vars := value.NewDict("m", value.NewDict("a", []any{}), "l", []any{[]any{}})
	for input, want := range map[string]string{
		"{% set c = m.copy() %}{{ c.a.append(1) }}{{ c.update(b=2) }}{{ [m, c] }}":                                                         `[{"a":[1]},{"a":[1],"b":2}]`,
		"{% set c = m | combine({}) %}{{ m.a.append(1) }}{{ m.update(a=2) }}{{ [m, c] }}":                                                  `[{"a":2},{"a":[1]}]`,
		"{% set c = m.copy() %}{{ m.a.append(1) }}{{ c.update(a=omit) }}{{ [m, c] }}":                                                      `[{"a":[1]},{}]`,
		"{% set c = l + [1] %}{% set d = l + [omit] %}{{ c[0].append(2) }}{{ [l, c, d] }}":                                                 `[[[2]],[[2],1],[[2]]]`,
		"{% set c = m.copy() %}{{ c }}{{ c.update(b=2) }}":                                                                                 `{"a":[]}`,
		"{% set a = [1] %}{{ [[a, [2], [3]] | sum(start=[]), a] }}":                                                                        `[[1,2,3],[1]]`,
		"{{ [{'a': 1, 'b': [2]}, {'b': [2.0], 'a': true}, {'a': 1}, [1], (1,)] | unique }}":                                                `[{"a":1,"b":[2]},{"a":1},[1],[1]]`,
		"{{ [[2 ** 63], [2 ** 63 + 1], [2.0 ** 63], [0.0], [-0.0]] | unique | length }}":                                                   `3`,
		"{{ [{'a': 1, 'b': nothing}, {'a': 2, 'b': nothing}] | unique | length }}":                                                         `2`,
		"{{ range(99) | batch(1) | reject('in', range(2, 99) | map('float') | batch(1)) }}":                                                `[[0],[1]]`,
		"{% set s = ['a'] %}{{ (['b'] * 40) | select('in', s) | first | default(none) }}{{ s.append('b') }}{{ 'b' in s }}":                 `true`,
		"{% set fs = [] %}{% for i in [1, 2] %}{% macro f() %}{{ i }}{% endmacro %}{{ fs.append(f) }}{% endfor %}{{ [fs[0](), fs[1]()] }}": `[1,2]`,
	} {
		if got := outcome(evaluate(jinja.Environment{Scope: variables{vars}}, input)); got != want {
			t.Errorf("%s: got %s, want %s", input, got, want)
		}
	}
	if got := value.JSON(vars, ""); got != `{"m":{"a":[]},"l":[[]]}` {
		t.Errorf("the variables changed to %s", got)
	}
}
