package playbooks_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rdmarun/internal/module"
	"rdmarun/playbooks/load"
)

func TestAsyncJobOutlivesItsConnectionAndIsPrivate(t *testing.T) {
	scenario{options: oneHost(), tasks: `
- {name: start, shell: "until [ -e go ]; do sleep 0.1; done; cat; echo $X >&2; umask", args: {stdin: in}, environment: {X: x}, async: 120, poll: 0, register: job}
- meta: reset_connection
- {name: early, async_status: {jid: "{{ job.ansible_job_id }}"}, register: early}
- {name: private, shell: "find {{ job.results_file }} -perm /077; touch go; umask", register: open}
- {name: wait, async_status: {jid: "{{ job.ansible_job_id }}"}, register: late, until: late is finished, retries: 600, delay: 0.1}
- {name: said, act: {say: "{{ early is finished }} {{ late.stdout == 'in\n' + open.stdout }} {{ late.stderr }} {{ late.rc }}"}}
- {name: cleanup, async_status: {jid: "{{ job.ansible_job_id }}", mode: cleanup}}
- {name: empty, command: rmdir .ansible_async}`}.run(t).expect(t, `
		start: a=changed
		early: a=ok
		private: a=changed
		wait: a=changed
		said: a=False True x 0
		cleanup: a=ok
		empty: a=changed
		hosts: a=ok`)
}

func TestAsyncJobIsKilledAtItsLimitWithItsChildren(t *testing.T) {
	scenario{options: oneHost(), tasks: `
- {name: slow, shell: "trap '' TERM; sleep 300 & echo $!; wait", async: 3, poll: 1, register: r, ignore_errors: true}
- {name: said, act: {say: "{{ r.msg }}"}}
- {name: gone, shell: "! grep -s '^State:.[^Z]' /proc/{{ r.stdout | int }}/status", failed_when: r.stdout | int == 0 or gone.rc != 0, register: gone}`}.run(t).expect(t, `
		slow: a=ignored
		said: a=async task did not complete within the requested time - 3s
		gone: a=changed
		hosts: a=ok`)
}

func TestAsyncJobThatIsLostFails(t *testing.T) {
	r := scenario{options: oneHost(), tasks: `
- {shell: "until [ -e go ]; do sleep 0.1; done", async: 120, poll: 0, register: job}
- shell: kill -KILL $(cat {{ job.results_file }}/pid); touch go
- {async_status: {jid: "{{ job.ansible_job_id }}"}, register: r, until: r is finished, retries: 100, delay: 0.1}`}.run(t)
	if !strings.Contains(r.Hosts[0].Error, "it was killed, or the host went down") {
		t.Error(r.everything(t))
	}
}

func TestAsyncJobGoesOnWhenTheRunIsInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stop := module.New(module.Info{Name: "stop"}, func(context.Context, *module.Host, struct{}) (module.Plan, error) {
		cancel()
		return module.Plan{}, nil
	})
	r := scenario{modules: module.Table{stop}, playbook: freePlay("strategy: free", `
- {shell: "sleep 1; touch begun; until [ -e go ]; do sleep 0.1; done", async: 60, poll: 1, when: inventory_hostname == 'a'}
- {wait_for: {path: "{{ playbook_dir }}/begun"}}
- stop:`)}.runUntil(ctx, t)
	jobs, _ := filepath.Glob(".ansible_async/*")
	if len(jobs) != 1 || !strings.Contains(r.everything(t), "a: the async job "+filepath.Base(jobs[0])+" goes on") {
		t.Fatal(jobs, r.everything(t))
	}
	if _, err := os.Stat(jobs[0] + "/status"); err == nil {
		t.Error("the job has ended")
	}
	write(t, "go", "")
	for range 600 {
		if status, _ := os.ReadFile(jobs[0] + "/status"); string(status) == "0\n" {
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Error("the job did not run to its end")
}

func TestAsyncIsATimeLimitForOtherModules(t *testing.T) {
	scenario{options: oneHost(), tasks: `
- {name: quick, act: {change: true}, async: 60, register: quick}
- {name: slow, wait_for: {timeout: 300}, async: 1, poll: 1, register: slow, ignore_errors: true}
- {name: said, act: {say: "{{ quick is finished }} {{ slow.msg }}"}}`}.run(t).expect(t, `
		quick: a=changed
		slow: a=ignored
		said: a=True async task did not complete within the requested time - 1s
		hosts: a=ok`)
}

func TestAsyncThatCannotBeIsRefused(t *testing.T) {
	expectProblems(t, scenario{tasks: `
- {survey: , async: 5}
- {rdma_facts: , async: "{{ ansible_x }}"}
- {act: , async: 5, poll: "{{ 0 }}"}
- {command: x, async: soon}
- {async_status: {jid: ../x}}
- {act: , async: 0, poll: 0}
- {act: , async: 5, poll: 0, when: false}`}, `
		error … async: does not apply to survey
		error … async: does not apply to rdma_facts
		error … does not support poll: 0 for act
		error … 'soon' is not a number
		error … "../x" is not a job's id
		warning … does not support poll: 0 for act`)
}

func TestCheckModeStartsNoJob(t *testing.T) {
	scenario{options: load.Options{Limit: "a", Check: true}, tasks: `
- {name: start, command: touch ran, async: 60, poll: 0, register: job}
- {name: wait, async_status: {jid: "{{ job.ansible_job_id }}"}, register: r, until: r is finished}
- {name: files, act: {say: "{{ 'ran' is exists }} {{ '.ansible_async' is exists }}"}}`}.run(t).expect(t, `
		start: a=skipped
		wait: a=skipped
		files: a=False False
		hosts: a=ok`)
}
