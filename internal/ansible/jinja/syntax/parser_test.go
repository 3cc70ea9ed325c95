package syntax_test

import (
	"errors"
	"testing"

	"rdmarun/internal/ansible/jinja/syntax"
)

// FuzzParse holds that any text gives a tree, or an error at a place within it.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`a {{- b.c[1:2] | d(e, f=1, *g) is not h 'i\x41' if 1e3 < 0x1 else {j: (k,)} -}} {# l #}`,
		"{% for a, b in c if d recursive %}\r\n{% set e | f %}{% endset %}{% else %}{% raw -%}{{{% endraw %}{% endfor %}",
		"{% macro a(b=1) %}{% with c = 1 %}{% filter d %}{% include e ignore missing %}{% endfilter %}{% endwith %}{% endmacro %}",
		"#jinja2: block_start_string: '<', trim_blocks: True\n< if a %}< elif b %}< endif +%}",
		"not a in [1] and -b ** 2 ~ c",
	} {
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, text string, flag bool) {
		_, asTemplate := syntax.Parse(text, syntax.Options{TrimBlocks: flag, LstripBlocks: flag, RawStrings: !flag})
		_, asExpression := syntax.ParseExpression(text)
		for _, err := range []error{asTemplate, asExpression} {
			if mistake, ok := errors.AsType[*syntax.Error](err); err != nil && (!ok || mistake.Offset < 0 || mistake.Offset > len(text)) {
				t.Errorf("%#v is not placed within the text", err)
			}
		}
	})
}
