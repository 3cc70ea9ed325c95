package jinja_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
)

// These are the differences that docs/differences.md lists.
func TestDifferencesFromAnsible(t *testing.T) {
	env := environment(t)
	for input, want := range map[string]string{
		"when: numbers":        "true",
		"when: count":          "true",
		"when: card":           "true",
		"when: []":             "false",
		"when: 0":              "false",
		"when: nothing":        "false",
		"when: ''":             "false",
		"when: {{ '1 == 1' }}": "error",
		"when: {{ 'True' }}":   "true",
		"{{ ports | groupby('mtu', default=0) | map('first') }}":    "[0,4096]",
		"{{ '10.0.0.1/24' | ipaddr('prefix') }}":                    "24",
		"{{ '10.0.0.1/24' | ansible.netcommon.ipaddr('network') }}": `"10.0.0.0"`,
		"{{ {'b': 2.0, 'a': guid} | json_query('@') }}":             `{"a":13283823411150303939,"b":2}`,
		"{{ range(2) }}":                                  "[0,1]",
		"{{ keyed }}":                                     `{"mlx5_0":1}`,
		"{{ keyed.mlx5_0 }}":                              "1",
		"{{ {'items': 1}.items }}":                        "1",
		"{{ [3, 1] | union([2, 1]) }}":                    "[3,1,2]",
		"{{ omit | string }}":                             "error",
		"{{ absent in [] }}":                              "error",
		"{{ '{}'.format(omit) }}":                         "error",
		"{{ {(1, 2): 3} | length }}":                      "error",
		"{{ [card.copy().ports.append(3), card.ports] }}": "[null,[1,2,3]]",
		"{% set l, m = [], [] %}{{ m.append(l) }}{{ l.append(2) }}{{ m }}": "[[2]]",
	} {
		if got := outcome(evaluate(env, input)); got != want {
			t.Errorf("%s: got %s, want %s", input, got, want)
		}
	}
}

func TestDataIsNeverEvaluated(t *testing.T) {
	const hostile = "{{ 6 * 7 }}"
	data := value.NewDict("said", hostile, "nested", value.NewDict(hostile, []any{hostile}), "alias", value.Template{Text: "{{ said }}"})
	data.Set("peer", variables{data.Clone()})
	env := jinja.Environment{Scope: variables{data}, Files: folder("testdata")}
	for _, input := range []string{
		"{{ said }}", "{{ alias }}", "{{ nested }}", "{{ nested | dict2items }}", "{{ peer.alias }}", "{{ vars.said }}",
		"{{ lookup('vars', 'alias') }}", "{{ lookup('env', said, default=said) }}", "{{ lookup('file', 'note.txt') }}",
		"{{ lookup('template', 'greeting.j2', template_vars={'who': said}) }}", "{% set who = said %}{% include 'greeting.j2' %}",
		"{{ nested | to_yaml | from_yaml }}", "{{ nested | to_json | from_json }}", "{{ '%s' % said }}", "{{ '{}'.format(said) }}",
		"{% macro m(a) %}{{ a }}{% endmacro %}{{ m(said) }}", "{% set a %}{{ said }}{% endset %}{{ a }}", "file: {{ alias }}",
	} {
		result, err := evaluate(env, input)
		if err != nil || !strings.Contains(value.Text(result), hostile) || strings.Contains(value.Text(result), "42") || value.HasTemplate(result) {
			t.Errorf("%s: got %v, %v", input, result, err)
		}
	}
	data.Set("said", "{{ true }}")
	for _, input := range []string{"when: said", "when: {{ said }}", "when: {{ alias }}", "when: '{{ said }}'", "when: {{ said[3:7] ~ ' or 1' }}"} {
		if result, err := evaluate(env, input); err == nil {
			t.Errorf("%s: got %v, want an error", input, result)
		}
	}
}

func TestSharedValuesNeverChange(t *testing.T) {
	env := environment(t)
	shared := env.Scope.(variables).Dict
	roomy := append(make([]any, 0, 8), "a") // an append could land in the spare capacity
	shared.Set("roomy", roomy)
	before := value.Repr(shared)
	inputs := []string{"{{ roomy.append(1) }}", "{{ roomy[:1].extend([1]) }}", "{{ roomy | batch(3, 0) }}", "{{ roomy | slice(1, 0) }}"}
	for _, path := range caseFiles(t) {
		for _, c := range readRecordings(t, path) {
			inputs = append(inputs, c.input)
		}
	}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for _, input := range inputs {
				_, _ = evaluate(env, input) // the results are checked by TestRecordedCases
			}
		})
	}
	group.Wait()
	if after := value.Repr(shared); after != before || roomy[:2][1] != nil {
		t.Errorf("the variables changed:\n%s\n%s\n%v", before, after, roomy[:2])
	}
}

// cluster is hostvars. Like a runner's, it makes a new Namespace at each lookup.
type cluster struct {
	hosts  []string
	groups *value.Dict
	reads  *int
}

func newCluster(size int) cluster {
	hosts := make([]string, size)
	for i := range hosts {
		hosts[i] = fmt.Sprint("n", i)
	}
	return cluster{hosts, value.NewDict("all", hosts), new(int)}
}

func (c cluster) Names() []string { return c.hosts }

func (c cluster) Lookup(host string) (any, bool) {
	*c.reads++
	return variables{value.NewDict("name", host, "hostvars", c, "groups", c.groups,
		"address", value.Template{Text: "{{ name }}.ib"},
		"leader", value.Template{Text: "{{ 'me' if name == 'n0' else hostvars.n0.leader }}"},
		"circular", value.Template{Text: "{{ hostvars[name].circular }}"},
	)}, strings.HasPrefix(host, "n")
}

func (c cluster) environment(host string) jinja.Environment {
	scope, _ := c.Lookup(host)
	return jinja.Environment{Scope: scope.(jinja.Scope)}
}

func TestNamespacesHaveTheirOwnScope(t *testing.T) {
	env := newCluster(3).environment("n1")
	for input, want := range map[string]string{
		"{{ [address, hostvars.n2.address] }}":                                     `["n1.ib","n2.ib"]`,
		"{{ groups.all | map('extract', hostvars, 'address') }}":                   `["n0.ib","n1.ib","n2.ib"]`,
		"{{ hostvars.values() | map(attribute='name') | list }}":                   `["n0","n1","n2"]`,
		"{{ ['n2' in hostvars, hostvars.other is defined] }}":                      `[true,false]`,
		"{% for h in groups.all %}{{ hostvars[h].none | default(h) }}{% endfor %}": `"n0n1n2"`,
		"{{ hostvars | length }}":                                                  `3`,
		"{{ leader }}":                                                             `"me"`,
		"{{ circular }}":                                                           `error`,
		"{{ hostvars }}":                                                           `error`,
	} {
		if got := outcome(evaluate(env, input)); got != want {
			t.Errorf("%s: got %s, want %s", input, got, want)
		}
	}
}

const clusterTemplate = "{{ hostvars[groups.all[-1]].address }} {{ groups.all | length }} {{ name in groups['all'] }}"

func TestLargeInventoriesAreNotCopied(t *testing.T) {
	c := newCluster(10_000)
	env := c.environment("n1")
	if got := outcome(evaluate(env, clusterTemplate)); got != `"n9999.ib 10000 True"` || *c.reads > 3 {
		t.Errorf("got %s after %d reads of hostvars, want at most 3", got, *c.reads)
	}
	all, _ := c.groups.Get("all")
	if got, err := evaluate(env, "{{ groups.all }}"); err != nil || &got.([]any)[0] != &all.([]any)[0] {
		t.Errorf("groups.all was copied (%v)", err)
	}
}

func BenchmarkLargeInventory(b *testing.B) {
	env := newCluster(10_000).environment("n5000")
	for b.Loop() {
		if _, err := evaluate(env, clusterTemplate); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkCondition(b *testing.B) {
	env := environment(b)
	for b.Loop() {
		if _, err := evaluate(env, "when: absent | default(false) | bool or card.firmware.major > 16"); err != nil {
			b.Fatal(err)
		}
	}
}

func TestEvaluate(t *testing.T) {
	got, err := environment(t).Evaluate(value.Template{Text: `[sentence, '\t', omitted, (1, 2)]`})
	if want := `["mlx5_0 has 3","\t",[1,2]]`; outcome(got, err) != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
}

// FuzzTemplate holds that any text gives a value or an ordinary error.
func FuzzTemplate(f *testing.F) {
	for _, path := range caseFiles(f) {
		for _, c := range readRecordings(f, path) {
			f.Add(c.input)
		}
	}
	env := environment(f)
	env.Files = nil // which also keeps lookups from running commands
	f.Fuzz(func(t *testing.T, input string) {
		_ = checkInput(input) // it must only not panic
		if _, err := evaluate(env, input); err != nil && strings.HasPrefix(err.Error(), "internal error") {
			t.Fatal(err)
		}
	})
}
