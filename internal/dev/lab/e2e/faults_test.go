//go:build lab

package e2e_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/record"
)

const (
	ok          = record.HostOK
	failed      = record.HostFailed
	unreachable = record.HostUnreachable
)

// stepsPlaybook runs each host's /srv/step, if it has one, between two marks.
const stepsPlaybook = `
- hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: before
      copy: {content: "", dest: /opt/before}
    - name: step
      shell: test ! -e /srv/step || sh /srv/step
    - name: after
      copy: {content: "", dest: /opt/after}
`

func stalled(t *testing.T, host *lab.Host) func() bool {
	t.Helper()
	return func() bool { return slices.Contains(host.Processes(t), "sleep 3000") }
}

// wantTidy checks that nothing of a run stays on an OpenSSH host.
func wantTidy(t *testing.T, host *lab.Host) {
	t.Helper()
	const listFiles = `find /tmp /var/tmp /dev/shm /root /home/* -mindepth 1 -name .ssh -prune -o -print |
		grep -vE '/\.(bash_logout|bashrc|profile|sudo_as_admin_successful|cache|cache/motd.legal-displayed)$' || true`
	var left []string
	defer func() {
		if len(left) > 0 {
			t.Logf("%s still has %q", host.Name, left)
		}
	}()
	lab.Eventually(t, time.Minute, host.Name+" to be tidy", func() bool {
		left = append(host.Processes(t), strings.Fields(host.MustRun(t, listFiles))...)
		return len(left) == 0
	})
}

func wantMarks(t *testing.T, c *lab.Cluster, want ...string) {
	t.Helper()
	var got []string
	for _, host := range c.Hosts {
		got = append(got, strings.Join(strings.Fields(host.MustRun(t, "ls -Ar /opt")), " "))
		wantTidy(t, host)
	}
	wantEqual(t, "the work done on each host", want, got)
}

func TestOneUnreachableHost(t *testing.T) {
	c := lab.StartHosts(t, make([]lab.HostSpec, 3)...)
	c.Hosts[1].Refuse()
	report := start(t, c, playbook(t, stepsPlaybook), "-u", lab.SudoUser).finish(t, 4)
	wantHosts(t, report, ok, unreachable, ok)
	wantMarks(t, c, "before after", "", "before after")
}

func TestOneFailingTask(t *testing.T) {
	c := lab.StartHosts(t, lab.HostSpec{}, lab.HostSpec{Setup: "echo 'echo disk on fire >&2; exit 7' >/srv/step"}, lab.HostSpec{})
	r := start(t, c, playbook(t, stepsPlaybook), "-u", lab.SudoUser)
	wantHosts(t, r.finish(t, 2), ok, failed, ok)
	wantMarks(t, c, "before after", "before", "before after")
	if !strings.Contains(r.output.String(), "disk on fire") {
		t.Error("the output does not say why the task failed")
	}
}

func TestAFailureOutranksAnUnreachableHost(t *testing.T) {
	c := lab.StartHosts(t, lab.HostSpec{}, lab.HostSpec{Setup: "echo false >/srv/step"}, lab.HostSpec{})
	c.Hosts[0].Refuse()
	wantHosts(t, start(t, c, playbook(t, stepsPlaybook), "-u", "root").finish(t, 2), unreachable, failed, ok)
}
