package playbooks_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"rdmarun/internal/module"
	"rdmarun/internal/record"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/scope"
	"rdmarun/transport"
)

func TestArgumentForms(t *testing.T) {
	scenario{options: oneHost(), files: map[string]string{"sub/file": ""}, tasks: `
- {name: pairs, act: 'say="two {{ "wor" + "ds" }}" change=no'}
- {name: whole, act: "{{ given }}", vars: {given: {say: mapped}}}
- {name: args, act: {say: inner}, args: {say: outer, change: false}}
- {name: omit, act: {say: "{{ missing | default(omit) }}"}}
- {name: free, ansible.builtin.shell: "X='a  b=c'; chdir=sub echo \"$X\" * $Y", register: r, environment: {"Y": "{{ 1 + 1 }}"}}
- {name: seen, act: {say: "{{ r.stdout }}"}}
- {name: bare, command: true}
- {name: raw, assert: {that: [r.rc == 0, "r.stdout is search('file')"], success_msg: fine}}`}.run(t).expect(t, `
		pairs: a=two words
		whole: a=mapped
		args: a=inner
		omit: a=ok
		free: a=changed
		seen: a=a  b=c file 2
		bare: a=changed
		raw: a=fine
		hosts: a=ok`)
}

func TestLoops(t *testing.T) {
	scenario{options: oneHost(), tasks: `
- {name: items, set_fact: {seen: "{{ seen | default([]) + [item] }}"}, with_items: [1, [2, [3]]]}
- {name: list, set_fact: {seen: "{{ seen + [item] }}"}, with_list: [[4]]}
- {name: dict, set_fact: {seen: "{{ seen + [item.key ~ item.value] }}"}, with_dict: {k: 5}}
- name: control
  act: {say: "{{ i }}{{ x.n }}{{ ansible_loop.last }}"}
  loop: [{"n": p}, {"n": q}]
  loop_control: {loop_var: x, index_var: i, label: "{{ x.n }}", extended: true, break_when: "x.n == 'p'"}
- {name: empty, act: , loop: []}
- {name: guarded, act: , loop: "{{ missing }}", when: missing is defined}
- {name: mixed, act: {fail: "{{ item }}", change: true}, loop: [a, b, c], when: item != 'c', register: r, ignore_errors: true}
- {name: seen, act: {say: "{{ seen }} {{ r.failed }} {{ r.changed }} {{ r.results | map(attribute='item') | join }} {{ r.results[2].skipped }}"}}
`}.run(t).expect(t, `
		items: a=ok
		list: a=ok
		dict: a=ok
		control: a=(item=p) 0pFalse
		empty: a=skipped
		guarded: a=skipped
		mixed: a=ignored
		seen: a=[1, 2, [3], [4], 'k5'] True True abc True
		hosts: a=ok`)
}

func TestChangedWhenAndFailedWhen(t *testing.T) {
	scenario{tasks: `
- {name: overruled, shell: exit 3, register: r, failed_when: r.rc != 3, changed_when: false}
- {name: both needed, act: , failed_when: [true, "inventory_hostname == 'a'"]}
- {name: lost, act: {lose: b}, failed_when: false}
- {name: undefined, act: {say: "{{ missing }}"}, failed_when: false}`}.run(t).expect(t, `
		overruled: a=ok b=ok c=ok
		both needed: a=failed b=ok c=ok
		lost: b=unreachable c=ok
		undefined: c=failed
		hosts: a=failed b=unreachable c=failed`)
}

func TestUntil(t *testing.T) {
	scenario{options: oneHost(), tasks: `
- {name: third, shell: echo >> one; grep -c '' one, register: r, until: r.stdout == '3', delay: 0}
- {name: no until, shell: echo >> two; test $(grep -c '' two) = 2, register: s, retries: 5, delay: 0}
- {name: never, shell: echo >> three; grep -c '' three, register: u, until: false, retries: 2, delay: 0, ignore_errors: true}
- {name: counts, act: {say: "{{ r.attempts }} {{ s.attempts }} {{ u.attempts }} {{ u.stdout }}"}}`}.run(t).expect(t, `
		third: a=changed
		no until: a=changed
		never: a=ignored
		counts: a=3 2 2 3
		hosts: a=ok`)
}

func TestTimeoutCannotBeOverruled(t *testing.T) {
	r := scenario{options: oneHost(), tasks: `
- {command: sleep 600, timeout: 0.2, failed_when: false}`}.run(t)
	if host := r.Hosts[0]; host.Status != record.HostFailed || !strings.Contains(host.Error, "timed out after 200ms") {
		t.Errorf("%+v", host)
	}
}

func TestInterruptionLeavesATrueRecord(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hang := module.New(module.Info{Name: "hang"}, func(ctx context.Context, host *module.Host, _ struct{}) (module.Plan, error) {
		if host.Name == "b" {
			cancel()
			<-ctx.Done()
		}
		return module.Plan{}, ctx.Err()
	})
	r := scenario{modules: module.Table{hang}, options: load.Options{Forks: 1}, tasks: `
- act:
- block: [{hang: , failed_when: false, ignore_errors: true}]
  rescue: [act: ]
  always: [survey: ]`}.runUntil(ctx, t)
	r.expect(t, `
		act: a=ok b=ok c=ok
		hang: a=ok b=interrupted
		hosts: a=skipped b=skipped c=skipped`)
}

func TestHostsWorkAtOnceUpToForksAndThrottle(t *testing.T) {
	for _, test := range []struct {
		forks    int
		throttle string
		want     int
	}{{0, "0", 12}, {4, "0", 4}, {4, "3", 3}} {
		var mutex sync.Mutex
		var busy, most int
		full := make(chan struct{})
		fill := sync.OnceFunc(func() { close(full) })
		meet := module.New(module.Info{Name: "meet"}, func(context.Context, *module.Host, struct{}) (module.Plan, error) {
			mutex.Lock()
			busy++
			if most = max(most, busy); busy == test.want {
				time.AfterFunc(20*time.Millisecond, fill) // time for one too many to come
			}
			mutex.Unlock()
			select {
			case <-full:
			case <-time.After(time.Minute):
				fill()
			}
			mutex.Lock()
			defer mutex.Unlock()
			busy--
			return module.Plan{}, nil
		})
		scenario{
			inventory: "all: {hosts: {'n[1:12]': }}", modules: module.Table{meet}, options: load.Options{Forks: test.forks},
			tasks: "\n- {meet: , throttle: " + test.throttle + "}",
		}.run(t)
		if most != test.want {
			t.Errorf("%+v: %d at once", test, most)
		}
	}
}

func TestCheckModeAndDiff(t *testing.T) {
	r := scenario{options: load.Options{Limit: "a", Check: true, Diff: true}, files: map[string]string{"conf": "old\n"}, tasks: `
- {name: would, copy: {dest: "{{ playbook_dir }}/conf", content: "new\n"}}
- {name: quiet, copy: {dest: "{{ playbook_dir }}/conf", content: "new\n"}, diff: false}
- {name: unknown, command: rm conf}
- {name: real, command: cat conf, check_mode: false, register: r}
- {name: seen, act: {say: "{{ r.stdout }} {{ ansible_check_mode }}"}}`}.run(t)
	r.expect(t, `
		would: a=changed
		quiet: a=changed
		unknown: a=skipped
		real: a=changed
		seen: a=old True
		hosts: a=ok`)
	if diff := r.Tasks[0].Results[0].Diff; !strings.HasSuffix(diff, "-old\n+new\n") || r.Tasks[1].Results[0].Diff != "" || !r.Run.CheckMode {
		t.Error(r.everything(t))
	}
}

func TestOutputIsTheTailOfAFailureOrTheWholeResult(t *testing.T) {
	s := scenario{options: oneHost(), tasks: `
- shell: echo quiet
- shell: i=0; while [ $i -lt 100 ]; do i=$((i+1)); echo line$i.; done; echo why >&2; exit 1`}
	r := s.run(t)
	output := r.Tasks[1].Results[0].Output
	if r.Tasks[0].Results[0].Output != "" || !strings.HasSuffix(output, "line100.\nwhy") || strings.Contains(output, "line1.") {
		t.Error(r.everything(t))
	}
	s.options.Verbosity = 1
	if output := s.run(t).Tasks[0].Results[0].Output; !strings.Contains(output, `"stdout": "quiet"`) {
		t.Error(output)
	}
}

func TestNoLogHidesEverything(t *testing.T) {
	r := scenario{options: load.Options{Verbosity: 1, Diff: true}, tasks: `
- no_log: true
  block:
    - {copy: {dest: "{{ playbook_dir }}/{{ inventory_hostname }}", content: sesame}}
    - {act: {say: "{{ item }}"}, loop: [sesame], register: r}
    - {assert: {that: "r.results[0].msg | length == 6"}}
    - {act: , loop: "{{ r.sesame }}", when: "inventory_hostname == 'a'"}
    - {shell: echo sesame; exit 1}`}.run(t)
	if all := r.everything(t); strings.Contains(all, "sesame") || len(r.Tasks) != 5 || r.Hosts[2].Status != record.HostFailed {
		t.Error(all)
	}
}

func TestPasswordsAreMasked(t *testing.T) {
	r := scenario{
		options:   load.Options{Limit: "a", Verbosity: 1, Diff: true, LoginDefaults: scope.LoginDefaults{BecomePassword: "sesame1"}},
		inventory: `all: {vars: {ansible_connection: local}, hosts: {a: {ansible_become_pass: 'ses"ame2'}, b: {ansible_password: "{{ 'sesame' ~ 3 }}"}}}`,
		tasks: `
- {name: "is {{ ansible_become_pass }}", debug: {var: hostvars}}
- {copy: {dest: "{{ playbook_dir }}/f", content: sesame1}}
- {act: {say: "{{ item }}"}, loop: [[sesame3]]}
- {act: {say: "{{ ansible_password }}"}, vars: {ansible_password: sesame4}}
- set_fact: {ansible_become_password: sesame5}
- shell: echo sesame1; exit 1`,
	}.run(t)
	if all := r.everything(t); strings.Contains(all, "sesame") || strings.Contains(all, "ame2") || len(r.Tasks) != 6 {
		t.Error(all)
	}
}

func TestACommonPasswordLeavesOtherTextAlone(t *testing.T) {
	scenario{options: oneHost(), tasks: `
- set_fact: {ansible_become_password: root, ansible_password: "1"}
- {name: step 1 as root, act: {say: "/root/x chroot root-ca node1 196.8 code 1"}}
- {name: "is {{ ansible_become_password }}", act: {say: 'echo root. u:root@h a\nroot'}}
- {name: alone, act: {say: "{{ ansible_password }}"}}
- {name: labelled, act: {say: "{{ {'password': ansible_password} }}"}}`}.run(t).expect(t, `
		set_fact: a=ok
		step 1 as root: a=/root/x chroot root-ca node1 196.8 code 1
		is ********: a=echo ********. u:********@h a\n********
		alone: a=********
		labelled: a={'password': '********'}
		hosts: a=ok`)
}

func TestAnEmptyDelegateIsNotTheHostItself(t *testing.T) {
	scenario{options: oneHost(), tasks: `
- set_fact: {empty: "", nothing: }
- {name: empty, act: {}, delegate_to: "{{ empty }}", ignore_errors: true}
- {name: nothing, act: {}, delegate_to: "{{ nothing }}", ignore_errors: true}
- {name: omitted, act: {}, delegate_to: "{{ omit }}"}
- {name: written, act: {}, delegate_to: ""}`}.run(t).expect(t, `
		set_fact: a=ok
		empty: a=ignored
		nothing: a=ignored
		omitted: a=ok
		written: a=ok
		hosts: a=ok`)
}

func TestTroubleOnADelegateNamesIt(t *testing.T) {
	for _, trouble := range []string{"fail", "lose"} {
		r := scenario{options: oneHost(), tasks: ` [{act: {` + trouble + `: a}, delegate_to: b}]`}.run(t)
		if !strings.Contains(r.Hosts[0].Error, "delegated to b: ") {
			t.Errorf("%s: got %q", trouble, r.Hosts[0].Error)
		}
	}
}

func TestAHostNeverReachedIsNotOK(t *testing.T) {
	scenario{tasks: ` [{act: {lose: c}, ignore_unreachable: true}]`}.run(t).expect(t, `
		act: a=ok b=ok c=ignored
		hosts: a=ok b=ok c=skipped`)
}

func TestOneConnectionAHost(t *testing.T) {
	var seen []*transport.Conn
	peek := module.New(module.Info{Name: "peek"}, func(_ context.Context, host *module.Host, _ struct{}) (module.Plan, error) {
		seen = append(seen, host.Conn)
		return module.Plan{}, nil
	})
	r := scenario{modules: module.Table{peek}, options: load.Options{Forks: 1}, playbook: `
- {hosts: a, gather_facts: false, tasks: [peek: , command: "true", meta: reset_connection, command: "true"]}
- {hosts: "a,b", gather_facts: false, tasks: [{peek: , delegate_to: a}]}`}.run(t)
	if len(seen) != 3 || len(slices.Compact(seen)) != 1 || r.Run.Status != record.VerdictPass {
		t.Error(seen, r.trace())
	}
}

func TestProgressFollowsTheRun(t *testing.T) {
	r := scenario{options: load.Options{Limit: "a,b", Forks: 1}, tasks: `
- {name: "on {{ inventory_hostname }}", act: {say: hi}}`}.run(t)
	want := []string{"play all [a b]", "task on a [a b]", "host a hi", "host b hi", "done on a 2"}
	if !slices.Equal(r.events.lines, want) {
		t.Errorf("%q", r.events.lines)
	}
}

func TestFailedWhenCannotPassACommandThatNeverRan(t *testing.T) {
	r := scenario{options: oneHost(), tasks: `
- {shell: "true", environment: {TEXT: "a\0b"}, failed_when: false}`}.run(t)
	if r.Hosts[0].Status != record.HostFailed {
		t.Errorf("got %s", r.trace())
	}
}
