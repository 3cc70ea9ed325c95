package playbooks_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"rdmarun/internal/module"
	"rdmarun/playbooks/load"
)

func freePlay(keywords, tasks string) string {
	return "- hosts: all\n  gather_facts: false\n  " + keywords + "\n  tasks:" + strings.ReplaceAll(tasks, "\n", "\n  ")
}

// waitFor is a task that holds host a until a file is there, for a minute at most.
func waitFor(file string) string {
	return `{name: wait, shell: "for i in $(seq 600); do [ -e ` + file + ` ] && exit; sleep 0.1; done; exit 1", when: inventory_hostname == 'a'}`
}

func TestFreeHostsOvertakeAndTheRecordKeepsTheirOrder(t *testing.T) {
	scenario{
		options: load.Options{Limit: "a,b"},
		files: map[string]string{
			"roles/r/tasks/main.yml":    "[{name: change, act: {change: true}, notify: h}]",
			"roles/r/handlers/main.yml": `[{name: h, shell: "touch done-{{ inventory_hostname }}"}]`,
		},
		playbook: freePlay("strategy: free", `
- `+waitFor("done-b")+`
- block: [{name: try, act: {fail: [a]}}]
  rescue: [{name: mend, act: {say: "{{ hostvars.b.mine }}"}}]
  always: [{name: note, set_fact: {mine: "of {{ inventory_hostname }}"}}]
- {name: role, include_role: {name: r, public: true}}
- {name: roles, act: {say: "{{ role_names }}"}}`),
	}.run(t).expect(t, `
		wait: a=changed b=skipped
		try: a=failed b=ok
		mend: a=of b
		note: a=ok b=ok
		role: a=ok b=ok
		r : change: a=changed b=changed
		roles: a=['r'] b=['r']
		r : h: a=changed b=changed
		hosts: a=ok b=ok`)
}

func TestFreeHostsMeetAtAFleetModule(t *testing.T) {
	scenario{
		files: map[string]string{"inner.yaml": "[{name: before, act: {fail: [c]}}, {name: survey, survey: }, {name: after, act: }]"},
		playbook: freePlay("strategy: free", `
- `+waitFor("ahead")+`
- {name: ahead, shell: touch ahead}
- block: [{name: include, include_tasks: inner.yaml}]`),
	}.run(t).expect(t, `
		wait: a=changed b=skipped c=skipped
		ahead: a=changed b=changed c=changed
		include: a=ok b=ok c=ok
		before: a=ok b=ok c=failed
		survey: a=a5b5/round1 b=a5b5/round1
		after: a=ok b=ok
		hosts: a=ok b=ok c=failed`)
}

func TestFreeHostsMeetAtAFleetHandlerAndAtTheEndOfAPlay(t *testing.T) {
	scenario{playbook: freePlay("strategy: free\n  handlers: [{name: h, survey: }]", `
- `+waitFor("ahead")+`
- {name: ahead, shell: touch ahead, notify: h}
- meta: flush_handlers
- {name: last, act: }
- meta: end_play
- {name: never, act: }`)}.run(t).expect(t, `
		wait: a=changed b=skipped c=skipped
		ahead: a=changed b=changed c=changed
		h: a=a5b5c5/round1 b=a5b5c5/round1 c=a5b5c5/round1
		last: a=ok b=ok c=ok
		hosts: a=ok b=ok c=ok`)
}

func TestFreeRefusesAFleetModuleThatItCouldNotForesee(t *testing.T) {
	r := scenario{files: map[string]string{"deep/x.yaml": "[survey: ]"}, playbook: freePlay("strategy: free", `
- {command: echo deep/x.yaml, register: name}
- include_tasks: "{{ name.stdout }}"`)}.run(t)
	if len(r.Tests) > 0 || !strings.Contains(r.Run.Error, "survey needs all hosts at once") {
		t.Error(r.everything(t))
	}
}

func TestFreeAbortSparesAnAlwaysSection(t *testing.T) {
	scenario{options: load.Options{Limit: "a,b"}, playbook: freePlay("strategy: free\n  any_errors_fatal: true", `
- block:
  - {name: hold, shell: "until [ -e cleaning ]; do sleep 0.1; done; exit 1", when: inventory_hostname == 'b', timeout: 60}
  always:
  - {name: begin, shell: "touch cleaning {{ inventory_hostname }}"}
  - `+waitFor("b")+`
  - {name: end, act: }
- {name: never, act: }`)}.run(t).expect(t, `
		hold: a=skipped b=failed
		begin: a=changed b=changed
		wait: a=changed b=skipped
		end: a=ok b=ok
		hosts: a=skipped b=failed`)
}

func TestFreeKeepsToThrottleAndForks(t *testing.T) {
	for name, test := range map[string]struct {
		strategy, enter, leave string
		forks                  int
	}{
		"throttle":    {"free", "{count: {by: [1, -1]}, throttle: 2}", "act: ", 0},
		"forks":       {"free", "count: {by: [1, -1]}", "count: {by: [1, -1]}", 2},
		"host_pinned": {"host_pinned", "count: {by: [1]}", "count: {by: [-1]}", 2},
	} {
		t.Run(name, func(t *testing.T) {
			type countArgs struct {
				By []int `arg:"by"`
			}
			var inside, calls atomic.Int64
			count := module.New(module.Info{Name: "count"}, func(_ context.Context, _ *module.Host, args countArgs) (module.Plan, error) {
				calls.Add(1)
				for _, by := range args.By {
					if now := inside.Add(int64(by)); now > 2 {
						t.Errorf("%d hosts at once", now)
					}
					time.Sleep(5 * time.Millisecond)
				}
				return module.Plan{}, nil
			})
			scenario{
				inventory: "all: {vars: {ansible_connection: local}, hosts: {'n[1:12]': }}", modules: module.Table{count},
				options: load.Options{Forks: test.forks}, playbook: freePlay("strategy: "+test.strategy, "\n- "+test.enter+"\n- "+test.leave),
			}.run(t)
			if calls.Load() < 12 {
				t.Errorf("only %d calls", calls.Load())
			}
		})
	}
}

// Under the race detector this holds what hosts share while they are apart.
func TestFreeHostsShareVariablesAndInventory(t *testing.T) {
	const hosts = 24
	r := scenario{
		inventory: fmt.Sprintf("all: {vars: {ansible_connection: local}, hosts: {'n[1:%d]': }}", hosts),
		files: map[string]string{
			"vars/x.yml": "v: 1", "deep/x.yml": "[include_role: {name: r, public: true}]", "roles/r/defaults/main.yml": "d: 2",
			"roles/r/handlers/main.yml": "[{name: h, act: }]", "roles/r/tasks/main.yml": "[{act: {change: true}, notify: h}]",
		},
		playbook: freePlay("strategy: free\n  vars_files: [\"{{ kind | default('x') }}.yml\"]", `
- {act: {facts: {where: deep/x.yml}, fail: [n3]}, register: r}
- group_by: {key: seen}
- {debug: {msg: "{{ hostvars | dict2items | map(attribute='value.r', default=0) | list | length }} {{ ansible_play_hosts }} {{ groups }}"}, loop: [1, 2, 3]}
- {command: "true", delegate_to: n1}
- meta: reset_connection
- include_tasks: "{{ ansible_where }}"
- include_vars: x.yml
- assert: {that: ["v + d == 3", "'seen' in group_names"]}
- meta: clear_facts`),
	}.run(t)
	if _, summary, _ := strings.Cut(r.trace(), "hosts:"); strings.Count(summary, "=ok") != hosts-1 {
		t.Error(r.everything(t))
	}
}

func TestFreeIsInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stop := module.New(module.Info{Name: "stop"}, func(context.Context, *module.Host, struct{}) (module.Plan, error) {
		cancel()
		return module.Plan{}, nil
	})
	r := scenario{modules: module.Table{stop}, options: load.Options{Forks: 1}, playbook: freePlay("strategy: host_pinned", " [stop: , act: ]")}.runUntil(ctx, t)
	r.expect(t, "stop: a=ok\nhosts: a=skipped b=skipped c=skipped")
}

func TestFreeWarnsOfRunOnce(t *testing.T) {
	s := scenario{playbook: freePlay("strategy: free", " [{act: , run_once: true}]")}
	expectProblems(t, s, "warning … run_once has no effect under the strategy free")
	s.run(t).expect(t, "act: a=ok b=ok c=ok\nhosts: a=ok b=ok c=ok")
}
