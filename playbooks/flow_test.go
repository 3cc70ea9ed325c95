package playbooks_test

import (
	"strings"
	"testing"

	"rdmarun/internal/record"
	"rdmarun/playbooks/load"
)

func TestFailedAndUnreachableHostsLeaveWhileOthersComplete(t *testing.T) {
	r := scenario{tasks: `
- {name: one, act: {fail: a, lose: b, change: true}}
- {name: two, act: {say: "{{ ansible_play_hosts }}{{ ansible_play_hosts_all | length }}"}}`}.run(t)
	r.expect(t, `
		one: a=failed b=unreachable c=changed
		two: c=['c']3
		hosts: a=failed b=unreachable c=ok`)
	if r.Hosts[0].Error != "one: told to fail" || r.Hosts[1].Error != "gone" || r.Hosts[2].Changed != 1 {
		t.Errorf("hosts: %+v", r.Hosts)
	}
}

func TestIgnoring(t *testing.T) {
	scenario{tasks: `
- {name: errors, act: {fail: a, lose: b}, ignore_errors: true, register: r}
- {name: lost, act: {lose: c}, ignore_unreachable: true, register: s}
- {name: after, act: {say: "{{ r is failed }},{{ s is unreachable }}"}}`}.run(t).expect(t, `
		errors: a=ignored b=unreachable c=ok
		lost: a=ok c=ignored
		after: a=True,False c=False,True
		hosts: a=ok b=unreachable c=ok`)
}

func TestRescueAndAlways(t *testing.T) {
	scenario{tasks: `
- block:
    - block:
        - {name: risky, act: {fail: [a, b], lose: c}}
        - {name: never, act: }
      always:
        - {name: inner, act: }
  rescue:
    - {name: rescue, act: {say: "{{ ansible_failed_task.name }}/{{ ansible_failed_result.msg }}", fail: b}}
  always:
    - {name: outer, act: }
- {name: after, act: }`}.run(t).expect(t, `
		risky: a=failed b=failed c=unreachable
		inner: a=ok b=ok
		rescue: a=risky/told to fail b=failed
		outer: a=ok b=ok
		after: a=ok
		hosts: a=ok b=failed c=unreachable`)
}

func TestBlocksHandKeywordsDown(t *testing.T) {
	scenario{tasks: `
- when: inventory_hostname != 'c'
  vars: {x: outer, y: outer}
  ignore_errors: true
  block:
    - {name: one, act: {say: "{{ x }}{{ y }}", fail: b}, vars: {y: inner}}
    - {name: two, act: {fail: b}, ignore_errors: false, when: inventory_hostname != 'a'}`}.run(t).expect(t, `
		one: a=outerinner b=ignored c=skipped
		two: a=skipped b=failed c=skipped
		hosts: a=ok b=failed c=skipped`)
}

func TestHandlers(t *testing.T) {
	scenario{playbook: `
- hosts: all
  gather_facts: false
  vars: {service: opensm}
  handlers:
    - {name: first, listen: topic, act: {change: true}, notify: last}
    - {name: "restart {{ service }}", act: }
    - {name: last, act: {say: wins}}
    - {name: last, act: {say: shadowed}}
  pre_tasks:
    - {name: pre, act: {change: "{{ inventory_hostname == 'a' }}"}, notify: [restart opensm, topic]}
  tasks:
    - {name: ignored, act: {change: true, fail: a}, ignore_errors: true, notify: "restart {{ service }}"}
    - {meta: flush_handlers, when: inventory_hostname == 'b'}
    - {name: main, act: }
  post_tasks:
    - {name: post, act: , notify: first}`}.run(t).expect(t, `
		pre: a=changed b=ok c=ok
		first: a=changed
		restart opensm: a=ok
		last: a=wins
		ignored: a=ignored b=changed c=changed
		restart opensm: b=ok
		main: a=ok b=ok c=ok
		restart opensm: c=ok
		post: a=ok b=ok c=ok
		hosts: a=ok b=ok c=ok`)
}

func TestFailedHostsRunHandlersOnlyIfForced(t *testing.T) {
	for force, ranOn := range map[string]string{"false": "b=ok", "true": "a=ok b=ok"} {
		scenario{options: load.Options{ExtraVars: []string{"force=" + force}}, playbook: `
- hosts: a,b
  gather_facts: false
  force_handlers: "{{ force }}"
  handlers: [{name: handler, act: }]
  tasks:
    - {name: one, act: {change: true}, notify: handler}
    - {name: two, act: {fail: a}}`}.run(t).expect(t, `
			one: a=changed b=changed
			two: a=failed b=ok
			handler: `+ranOn+`
			hosts: a=failed b=ok`)
	}
}

func TestSerial(t *testing.T) {
	for serial, want := range map[string]string{
		"2": "12 34 5", `"50%"`: "12 34 5", `"1%"`: "1 2 3 4 5", `[1, "60%"]`: "1 234 5", "[1, 0]": "1 2345", "9": "12345",
	} {
		r := scenario{inventory: "all: {hosts: {'n[1:5]': }}", playbook: `
- hosts: all
  gather_facts: false
  serial: ` + serial + `
  tasks: [act: {say: "{{ ansible_play_batch | join | replace('n', '') }}"}]`}.run(t)
		var got []string
		for _, task := range r.Tasks {
			got = append(got, task.Results[0].Message)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("serial %s: batches %q, want %q", serial, got, want)
		}
	}
}

func TestAFailedCanaryStopsTheRun(t *testing.T) {
	r := scenario{playbook: `
- {hosts: all, gather_facts: false, tasks: [{name: stage, act: }]}
- {hosts: all, gather_facts: false, serial: 1, tasks: [{name: burn, act: {fail: b}}]}`}.run(t)
	r.expect(t, `
		stage: a=ok b=ok c=ok
		burn: a=ok
		burn: b=failed
		hosts: a=ok b=failed c=skipped`)
	if !strings.Contains(r.Hosts[2].Error, "stopped early") {
		t.Errorf("c: %q", r.Hosts[2].Error)
	}
}

func TestMaxFailPercentageMustBeExceeded(t *testing.T) {
	scenario{inventory: "all: {hosts: {'n[1:4]': }}", playbook: `
- hosts: all
  gather_facts: false
  max_fail_percentage: 25
  tasks:
    - {name: one, act: {fail: n1}}
    - block: [{name: two, act: {lose: n2}}, {name: three, act: }]
      rescue: [{name: rescue, act: }]
- {hosts: all, gather_facts: false, tasks: [act: ]}`}.run(t).expect(t, `
		one: n1=failed n2=ok n3=ok n4=ok
		two: n2=unreachable n3=ok n4=ok
		hosts: n1=failed n2=unreachable n3=skipped n4=skipped`)
}

func TestAnyErrorsFatalTakesEveryHostAlong(t *testing.T) {
	scenario{playbook: `
- hosts: a,b
  gather_facts: false
  any_errors_fatal: true
  tasks:
    - block: [{name: one, act: {fail: a}}, {name: never, act: }]
      rescue: [{name: rescue, act: }]
    - block: [{name: two, act: {fail: b}}, {name: never, act: }]
      always: [{name: always, act: }]
- {hosts: c, gather_facts: false, tasks: [act: ]}`}.run(t).expect(t, `
		one: a=failed b=ok
		rescue: a=ok b=ok
		two: a=ok b=failed
		always: a=ok b=ok
		hosts: a=skipped b=failed c=skipped`)
}

func TestRunOnceSharesItsResultAndItsFailure(t *testing.T) {
	scenario{tasks: `
- {name: once, act: {say: "{{ inventory_hostname }}"}, run_once: true, register: r}
- {name: all, act: {say: "{{ r.msg }}"}}
- {name: broken, act: {fail: a}, run_once: true}
- {name: never, act: }`}.run(t).expect(t, `
		once: a=a
		all: a=a b=a c=a
		broken: a=failed
		hosts: a=failed b=skipped c=skipped`)
}

func TestEndHostAndEndPlay(t *testing.T) {
	scenario{playbook: `
- hosts: all
  gather_facts: false
  serial: 2
  tasks:
    - {meta: end_host, when: inventory_hostname == 'a'}
    - meta: noop
    - {name: one, act: }
    - meta: end_play
    - {name: never, act: }
- hosts: all
  gather_facts: false
  tasks:
    - {name: broken, meta: end_host, when: inventory_hostname == 'c' and missing}
    - {name: two, act: }`}.run(t).expect(t, `
		one: b=ok
		broken: c=failed
		two: a=ok b=ok
		hosts: a=ok b=ok c=failed`)
}

func TestImports(t *testing.T) {
	scenario{options: oneHost(), playbook: `[{import_playbook: sub/play.yaml, vars: {x: imported}}]`, files: map[string]string{
		"sub/play.yaml": `
- hosts: all
  gather_facts: false
  vars: {x: own, step: one}
  tasks:
    - {ansible.builtin.import_tasks: "tasks/{{ step }}.yaml", vars: {y: given}}
    - {import_tasks: {file: tasks/two.yaml}, when: false}`,
		"sub/tasks/one.yaml":      `[import_tasks: two.yaml]`,
		"sub/tasks/two.yaml":      `[{name: two, act: {say: "{{ x }} {{ y }} {{ z }} {{ playbook_dir | basename }}"}}]`,
		"sub/group_vars/all.yaml": `z: beside`,
	}}.run(t).expect(t, `
		two: a=imported given beside sub
		two: a=skipped
		hosts: a=ok`)
}

func TestTags(t *testing.T) {
	for options, want := range map[[2]string]string{
		{"", ""}: "plain x xy always", {"x", ""}: "x xy always", {"x", "y"}: "x always", {"z", ""}: "always never",
		{"tagged", ""}: "x xy always", {"untagged", "always"}: "plain", {"y,z", ""}: "xy always never", {"", "tagged"}: "plain",
	} {
		r := scenario{options: load.Options{Tags: options[:1], SkipTags: options[1:]}, tasks: `
- {name: plain, act: }
- tags: x
  block: [{name: x, act: }, {name: xy, act: , tags: ["y"]}]
- {name: always, act: , tags: always}
- {name: never, act: , tags: "never, z"}`}.run(t)
		var got []string
		for _, task := range r.Tasks {
			got = append(got, task.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("tags %q: ran %q, want %q", options, got, want)
		}
	}
}

func TestFleetModuleSeesAllHostsWhateverTheForks(t *testing.T) {
	scenario{options: load.Options{Forks: 1}, files: map[string]string{"host_vars/b.yaml": "survey_duration: 2"}, tasks: `
- survey:
- {survey: {duration: "{{ item }}"}, loop: [7, 8], when: "item == 8 or inventory_hostname != 'a'"}`}.run(t).expect(t, `
		survey: a=a5b2c5/round1 b=a5b2c5/round1 c=a5b2c5/round1
		survey: a=(item=8) a8b8c8/round3 b=(item=7) b7c7/round2
		(item=8) a8b8c8/round3 c=(item=7) b7c7/round2
		(item=8) a8b8c8/round3
		hosts: a=ok b=ok c=ok`)
}

func untested(r ran) string {
	var hosts []string
	for _, entry := range r.Untested {
		hosts = append(hosts, entry.Host+" ("+entry.Reason+")")
	}
	return strings.Join(hosts, ", ")
}

func TestFleetModuleHearsOfAbsentHosts(t *testing.T) {
	for name, test := range map[string]struct{ first, survey, want string }{
		"some":           {"{fail: a, lose: b}", "{survey: }", "a (failed earlier: act: told to fail), b (unreachable: gone)"},
		"all":            {"{lose: [a, b, c]}", "{survey: }", "a (unreachable: gone), b (unreachable: gone), c (unreachable: gone)"},
		"not meant":      {"{lose: [a, b]}", "{survey: , when: inventory_hostname != 'a'}", "b (unreachable: gone)"},
		"its own errors": {"{}", "{survey: , when: inventory_hostname != 'c' or missing}", "c ("},
	} {
		r := scenario{playbook: `
- {hosts: all, gather_facts: false, tasks: [act: ` + test.first + `]}
- {hosts: all, gather_facts: false, tasks: [` + test.survey + `]}`}.run(t)
		if got := untested(r); !strings.HasPrefix(got, test.want) || r.Run.Status == record.VerdictPass {
			t.Errorf("%s: verdict %s, untested %q, want %q", name, r.Run.Status, got, test.want)
		}
	}
}

func TestAnAbortSparesTheStatusOfHostsThatHadNothingLeft(t *testing.T) {
	scenario{playbook: `
- hosts: all
  gather_facts: false
  any_errors_fatal: true
  handlers: [{name: handler, act: }]
  tasks: [{name: last, act: {fail: a, change: "{{ inventory_hostname == 'b' }}"}, notify: handler}]`}.run(t).expect(t, `
		last: a=failed b=changed c=ok
		hosts: a=failed b=skipped c=ok`)
}

func TestFleetModuleReachesHostsOutsideItsBatchAndLimit(t *testing.T) {
	scenario{options: load.Options{Limit: "a,b"}, playbook: `
- {hosts: "a,b", gather_facts: false, tasks: [act: {lose: b}]}
- {hosts: a, gather_facts: false, tasks: [survey: {reach: [b, c, d]}]}`}.run(t).expect(t, `
		act: a=ok b=unreachable
		survey: a=a5[unreachable: gone][c]["d" is not in the inventory]/round1
		hosts: a=ok b=unreachable`)
}
