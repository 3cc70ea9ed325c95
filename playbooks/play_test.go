package playbooks_test

import (
	"slices"
	"testing"

	"rdmarun/playbooks/load"
)

func TestVarsPrompt(t *testing.T) {
	s := scenario{playbook: freePlay(`vars_prompt:
  - {name: shown, prompt: Which, private: false}
  - {name: kept, default: seven, private: false}
  - {name: secret, confirm: true}
  - {name: given}`, ` [act: {say: "{{ shown }} {{ kept }} {{ secret }} {{ given }}"}]`)}
	var asked []string
	answers := map[string]string{"Which: ": "{{ 1 + 1 }}", "secret: ": "Hunter-22", "confirm secret: ": "Hunter-22"}
	s.options = load.Options{Limit: "a", ExtraVars: []string{"given=e"}, Ask: func(prompt string, private bool) (string, error) {
		if asked = append(asked, prompt); private {
			asked = append(asked, "(private)")
		}
		return answers[prompt], nil
	}}
	s.run(t).expect(t, "act: a=2 seven ******** e\nhosts: a=ok")
	if want := []string{"Which: ", "kept [seven]: ", "secret: ", "(private)", "confirm secret: ", "(private)"}; !slices.Equal(asked, want) {
		t.Errorf("asked %q, want %q", asked, want)
	}
	answers["confirm secret: "] = "other"
	expectProblems(t, s, "error … the two answers differ")
}

func TestGatherSubsetOfAPlay(t *testing.T) {
	scenario{options: oneHost(), playbook: `
- hosts: all
  gather_subset: ['!all']
  tasks: [{name: least, act: {say: "{{ ansible_kernel is defined }} {{ ansible_memtotal_mb is defined }}"}}]
- hosts: all
  gather_subset: ['!all', hardware]
  tasks: [{name: more, act: {say: "{{ ansible_memtotal_mb is defined }}"}}]`}.run(t).expect(t, `
		Gathering Facts: a=ok
		least: a=True False
		Gathering Facts: a=ok
		more: a=True
		hosts: a=ok`)
}

func TestOnlyWhatIsMarkedUnsupportedMayGoUnreached(t *testing.T) {
	expectProblems(t, scenario{tasks: `
- {subversion: , when: false}
- {command: x, become_method: su, when: false}
- {unarchive: {src: x, dest: y, remote_src: true, extra_opts: [--transform=x]}, when: false}
- {act: {"not supported": 1}, when: false}`}, `
		warning … "subversion"
		warning … "su"
		warning … "--transform"
		error … act has no argument "not supported"`)
}

func TestAnsibleConnectionIsAlwaysDefined(t *testing.T) {
	scenario{inventory: "all: {hosts: {a: , b: {ansible_connection: local}}}", tasks: `
- {name: plain, act: {say: "{{ ansible_connection }} {{ hostvars.a.ansible_connection is defined }}"}, when: ansible_connection != 'chroot'}
- {name: keyword, act: {say: "{{ ansible_connection }}"}, connection: local}
- {name: template, route: , connection: "{{ ansible_connection | default('local') }}"}`}.run(t).expect(t, `
		plain: a=ssh False b=local False
		keyword: a=local b=local
		template: a=local b=local
		hosts: a=ok b=ok`)
}
