package playbooks_test

import (
	"strings"
	"testing"

	"rdmarun/internal/record"
	"rdmarun/playbooks/load"
)

func TestThousandsOfHosts(t *testing.T) {
	r := scenario{
		inventory: "all: {vars: {ansible_host: '{{ inventory_hostname }}.invalid'}, hosts: {'n[0001:2000]': }}",
		tasks: strings.Repeat(`
- {act: {say: "{{ hostvars[groups.all[-1]].r.msg | default(inventory_hostname) }} {{ ansible_play_hosts | length }}"}, register: r}`, 3) + `
- {act: , failed_when: "r.msg != 'n2000 2000 2000 2000'"}`,
	}.run(t)
	if r.Run.Status != record.VerdictPass || len(r.Tasks[3].Results) != 2000 {
		t.Errorf("%s: %+v", r.Run.Status, r.Hosts[0])
	}
}

func TestSharedResultsFollowTheRun(t *testing.T) {
	scenario{playbook: `
- hosts: all
  gather_facts: false
  vars:
    marks: "{{ groups.all | map('extract', hostvars) | map(attribute='mark', default='-') | join }}"
    own: "{{ inventory_hostname }}{{ total | default(0) }}"
    was_changed: "{{ r.changed }}"
  tasks:
  - {name: before, act: {say: "{{ marks }}{{ own }}"}}
  - {name: mark, set_fact: {mark: "{{ inventory_hostname }}"}}
  - {name: add, set_fact: {total: "{{ own }}{{ item }}"}, loop: [1, 1, 2]}
  - {name: after, act: {say: "{{ marks }} {{ total }}"}}
  - {name: judge, act: , register: r, changed_when: not was_changed, failed_when: not was_changed}
`}.run(t).expect(t, `
		before: a=---a0 b=---b0 c=---c0
		mark: a=ok b=ok c=ok
		add: a=ok b=ok c=ok
		after: a=abc aaa0112 b=abc bbb0112 c=abc ccc0112
		judge: a=changed b=changed c=changed
		hosts: a=ok b=ok c=ok`)
}

func TestBatchesSeeWhoHasLeft(t *testing.T) {
	scenario{inventory: "all: {vars: {ansible_connection: local}, hosts: {a: , b: , c: , d: }}", playbook: `
- hosts: all
  gather_facts: false
  serial: 1
  tasks:
  - {name: left, act: {say: "{{ ansible_play_hosts | join }}"}}
  - {meta: end_host, when: inventory_hostname == 'b'}
`}.run(t).expect(t, `
		left: a=abcd
		left: b=abcd
		left: c=acd
		left: d=acd
		hosts: a=ok b=ok c=ok d=ok`)
}

func TestALoopKeepsWhatIsRead(t *testing.T) {
	scenario{options: oneHost(), tasks: `
- {name: quiet, act: {change: "{{ item == 3 }}"}, loop: [1, 2, 3, 4, 5, 6], when: item != 6}
- {name: one, act: , loop: [1, 2, 3, 4, 5], when: item == 3}
- block:
  - {name: fails, act: {fail: "{{ ['a'] if item == 4 else [] }}"}, loop: [1, 2, 3, 4]}
  rescue:
  - {name: rescue, act: {say: "{{ ansible_failed_result.results | map(attribute='item') | join }}"}}`}.run(t).expect(t, `
		quiet: a=changed
		one: a=ok
		fails: a=failed
		rescue: a=1234
		hosts: a=ok`)
}

func TestEachBatchAddsToTheInventory(t *testing.T) {
	scenario{files: map[string]string{"group_vars/done.yml": "v: 1", "host_vars/b-bmc.yml": "v: 2"}, playbook: `
- hosts: all
  gather_facts: false
  serial: 1
  tasks:
  - {name: keep, set_fact: {before: "{{ groups }}"}}
  - {name: group, group_by: {key: done}}
  - {name: add, add_host: {name: "{{ inventory_hostname }}-bmc", groups: bmc}}
  - name: see
    act: {say: "{{ v }} {{ groups.done | join }} {{ before.done | default([]) | join }} {{ hostvars[groups.bmc[-1]].v | default('-') }} {{ hostvars | length }}"}
`}.run(t).expect(t, `
		keep: a=ok
		group: a=changed
		add: a=changed
		see: a=1 a  - 4
		keep: b=ok
		group: b=changed
		add: b=changed
		see: b=1 ab a 2 5
		keep: c=ok
		group: c=changed
		add: c=changed
		see: c=1 abc ab - 6
		hosts: a=ok b=ok c=ok`)
}

func TestFreeHostsGroupWhileOthersRead(t *testing.T) {
	r := scenario{inventory: "all: {hosts: {'n[001:200]': }}", playbook: freePlay("strategy: free", `
- {group_by: {key: "g{{ item }}"}, loop: ["{{ inventory_hostname[-1] }}", x]}
- {meta: end_host, when: "'g0' in group_names"}
- assert: {that: ["inventory_hostname in groups.gx", "groups | dict2items | length > 3", "query('inventory_hostnames', 'g*') | length > 0"]}
- meta: clear_host_errors
- {act: {say: "{{ groups.gx | length }} {{ groups.ungrouped | length }} {{ ansible_play_hosts | length }}"}}`)}.run(t)
	if last := r.Tasks[len(r.Tasks)-1].Results; r.Run.Status != record.VerdictPass || len(last) != 180 || last[0].Message != "200 0 180" {
		t.Errorf("%s: %d hosts, and %+v", r.Run.Status, len(last), last[0])
	}
}

func TestEachBatchIncludesItsOwnRoles(t *testing.T) {
	files := map[string]string{}
	for _, role := range []string{"a", "b", "y", "z"} {
		files["roles/"+role+"/defaults/main.yml"] = "{last: " + role + ", of_" + role + ": 1}"
		files["roles/"+role+"/handlers/main.yml"] = "[{name: restart, act: }, {name: hear, act: , listen: topic}]"
	}
	scenario{options: load.Options{Limit: "a,b"}, files: files, playbook: `
- hosts: all
  gather_facts: false
  serial: 1
  roles: [z]
  tasks:
  - {name: include, include_role: {name: "{{ inventory_hostname }}", public: true}}
  - {name: keep, set_fact: {before: "{{ [role_names, ansible_role_names] }}"}}
  - {name: more, include_role: {name: "{{ item }}", public: true}, loop: [z, "y"]}
  - {name: see, act: {say: "{{ last }} {{ of_a is defined }} {{ role_names | join }} {{ ansible_role_names | join }} {{ before | flatten | join }}"}}
  - {name: notify, act: {change: true}, notify: [restart, topic, "{{ inventory_hostname }} : restart"]}
`}.run(t).expect(t, `
		include: a=ok
		keep: a=ok
		more: a=ok
		see: a=y True zazy ayz zaaz
		notify: a=changed
		a : restart: a=ok
		y : restart: a=ok
		y : hear: a=ok
		include: b=ok
		keep: b=ok
		more: b=ok
		see: b=y False zbzy byz zbbz
		notify: b=changed
		b : restart: b=ok
		y : restart: b=ok
		y : hear: b=ok
		hosts: a=ok b=ok`)
}

func TestOnlyBrokenVariablesThatAHostHasDrawAWarning(t *testing.T) {
	_, problems := scenario{tasks: "\n- act:", inventory: `
all:
  vars:
    used: "{{ 1 + }}"
    overridden: "{{ 2 + }}"
  hosts: {a: {used: 1, overridden: 1}, b: {overridden: 1}, c: {overridden: 1}}`}.load(t)
	if len(problems) != 1 || !problems[0].Warning || problems[0].At.Line != 4 {
		t.Errorf("got %v, want one warning for line 4", problems)
	}
}
