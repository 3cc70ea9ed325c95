//go:build lab

package e2e_test

import (
	"os"
	"testing"
	"time"

	"rdmarun/internal/dev/lab"
)

const pacePlaybook = `
- hosts: all
  gather_facts: false
  become: true
  strategy: free
  roles: [slow]
  tasks:
    - {name: detach, shell: "until [ -e /opt/later ]; do sleep 0.1; done; id -un", async: 600, poll: 0, register: job}
    - {name: note, copy: {content: "{{ job.ansible_job_id }}", dest: /opt/job}}
`

const collectPlaybook = `
- hosts: all
  gather_facts: false
  become: true
  tasks:
    - {shell: touch /opt/later; cat /opt/job, register: id}
    - {async_status: {jid: "{{ id.stdout }}"}, register: job, until: job is finished, retries: 600, delay: 0.1}
    - assert: {that: "job.stdout == 'root'"}
    - async_status: {jid: "{{ id.stdout }}", mode: cleanup}
    - command: rmdir /root/.ansible_async
`

func TestAsyncJobsOutliveConnectionsAndRuns(t *testing.T) {
	c := lab.StartHosts(t, lab.HostSpec{}, lab.HostSpec{Setup: "touch /opt/go; rm /usr/bin/setsid"})
	slow, quick := c.Hosts[0], c.Hosts[1]
	folder := t.TempDir()
	lab.Require(t, os.MkdirAll(folder+"/roles/slow/tasks", 0o755))
	writeFile(t, folder, "roles/slow/tasks/main.yml", "[include_tasks: wait.yml]")
	writeFile(t, folder, "roles/slow/tasks/wait.yml",
		`[{name: wait, shell: "touch /opt/begun; until [ -e /opt/go ]; do sleep 0.1; done", async: 600, poll: 1}]`)
	first := start(t, c, "-u", lab.SudoUser, writeFile(t, folder, "site.yaml", pacePlaybook))
	has := func(host *lab.Host, path string) func() bool {
		return func() bool { return host.MustRun(t, "test ! -e "+path+" || echo yes") != "" }
	}
	lab.Eventually(t, time.Minute, "one host to get through while the other waits", has(quick, "/opt/job"))
	lab.Eventually(t, time.Minute, "the job to begin", has(slow, "/opt/begun"))
	slow.Cut()
	lab.Eventually(t, time.Minute, "a new connection", func() bool { return slow.Connections() > 1 })
	slow.MustRun(t, "touch /opt/go")
	wantEqual(t, "changed in spite of the cut", []string{"slow : wait", "detach", "note"}, changedTasks(first.finish(t, 0), slow.Name))

	wantHosts(t, start(t, c, "-u", lab.SudoUser, playbook(t, collectPlaybook)).finish(t, 0), ok, ok)
	wantTidy(t, slow)
	wantTidy(t, quick)
}
