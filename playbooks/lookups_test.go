package playbooks_test

import (
	"os"
	"strings"
	"testing"
)

// The items are those that ansible-core 2.20 gives.
func TestLoopsOverLookups(t *testing.T) {
	files := map[string]string{"files/note.txt": "text {{ 1 }}\n", "files/conf/a.cfg": "", "files/conf/b.cfg": "", "templates/base.j2": ""}
	for loop, want := range map[string]string{
		`with_first_found: ["{{ absent }}", base.j2, note.txt]`:               "note.txt",
		`with_first_found: [{files: ["{{ absent }}", b.cfg], paths: [conf]}]`: "b.cfg",
		`with_fileglob: "conf/*"`:                                             "a.cfg b.cfg",
		`with_file: note.txt`:                                                 "text {{ 1 }}",
		`with_lines: "ls files/conf"`:                                         "a.cfg b.cfg",
		`with_indexed_items: "{{ [[7, 8], 9] }}"`:                             "[0, 7] [1, 8] [2, 9]",
		`with_flattened: [[1, [2]], "{{ [3] }}"]`:                             "1 2 3",
		`with_nested: [[x, z], [1]]`:                                          "['x', 1] ['z', 1]",
		`with_together: [[x, z], [1]]`:                                        "['x', 1] ['z', None]",
		`with_subelements: [[{a: 1, k: [x]}], k]`:                             "[{'a': 1}, 'x']",
		`with_sequence: start=010 count={{ 1 + 1 }}`:                          "10 11",
		`with_inventory_hostnames: ["all:!b"]`:                                "a c",
	} {
		t.Run(loop, func(t *testing.T) {
			scenario{options: oneHost(), files: files, tasks: `
- name: gather
  set_fact: {seen: "{{ seen | default([]) + [item | string | basename] }}"}
  ` + loop + `
- {name: seen, act: {say: "{{ seen | join(' ') }}"}}`}.run(t).expect(t, "\ngather: a=ok\nseen: a="+want+"\nhosts: a=ok")
		})
	}
}

func TestLookupsDoNothingBeforeTheRun(t *testing.T) {
	plan, problems := scenario{tasks: `
- act: {say: "{{ lookup('pipe', 'touch touched') }}"}
- act: {say: "{{ lookup('password', 'touched') }}"}
- {act: {say: "{{ item }}"}, with_lines: touch touched}`}.load(t)
	if _, err := os.Stat("touched"); plan == nil || err == nil {
		t.Errorf("got %v and %v, want a plan and no file", problems, err)
	}
}

func TestTemplateOptionsAndIncludes(t *testing.T) {
	scenario{options: oneHost(), files: map[string]string{
		"templates/deep/main.j2":   "{{ kept\n<% include 'beside.j2' %>\n\n[[ 'x\\ny' ]] [[ template_mtime.year > 2000 ]]\n",
		"templates/deep/beside.j2": "[[ inventory_hostname ]]",
	}, tasks: `
- name: write
  template: {src: deep/main.j2, dest: "{{ playbook_dir }}/out", newline_sequence: '\r\n',
    variable_start_string: '[[', variable_end_string: ']]', block_start_string: '<%', block_end_string: '%>'}`}.run(t).expect(t, `
		write: a=changed
		hosts: a=ok`)
	if text, err := os.ReadFile("out"); string(text) != "{{ kept\r\na\r\nx\ny True\r\n" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestIncludedTemplatesAreCheckedBeforeTheRun(t *testing.T) {
	plan, problems := scenario{files: map[string]string{
		"templates/main.j2":   "{% import 'macros.j2' as m %}{% include 'later.j2' %}",
		"templates/macros.j2": "{% include 'main.j2' %}\n{{ 1 | nonesuch }}",
	}, tasks: `
- template: {src: main.j2, dest: out}`}.load(t)
	if plan != nil || len(problems) != 1 || !strings.Contains(problems[0].Error(), `macros.j2:2:8: unknown filter "nonesuch"`) {
		t.Errorf("got %v", problems)
	}
}

func TestLookupWarnsOfItsErrorOnlyIfAsked(t *testing.T) {
	r := scenario{options: oneHost(), tasks: `
- act: {say: "{{ lookup('file', 'one', errors='warn') }} {{ lookup('file', 'two', errors='ignore') }}"}`}.run(t)
	if warnings := r.Tasks[0].Results[0].Warnings; len(warnings) != 1 || !strings.Contains(warnings[0], `"one"`) {
		t.Error(r.everything(t))
	}
}

const sealed = `
sealed: |
  $ANSIBLE_VAULT;1.1;AES256
  35643930393965316638353862643034363762613164623430653161623937316137653838323564
  3637313966623765363335393530396365373563323535310a356235363863336636313731353031
  39333639636661313933633937643430623834343530343038303036313338633263363933623736
  3766306235623462320a343664613564343530396665333633656634376665646462343465376139
  6261
`

func TestMadeUpAndDecryptedSecretsAreHidden(t *testing.T) {
	r := scenario{options: oneHost(), files: map[string]string{"stored": "Kept-Password-7\n", "host_vars/a.yaml": sealed}, tasks: `
- set_fact: {a: "{{ lookup('password', 'stored') }}", b: "{{ sealed | unvault('pw') }}"}
- {name: say, act: {say: "{{ a }} {{ b }} {{ (a + b) | length }} {{ 'plain' | unvault('pw') }}"}}`}.run(t)
	r.expect(t, "set_fact: a=ok\nsay: a=******** ******** 24 plain\nhosts: a=ok")
}
