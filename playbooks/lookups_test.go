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
