//go:build lab

package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/record"
)

// jobPlaybook replaces each file of /opt that has a task's name.
const jobPlaybook = `
- hosts: all
  gather_facts: false
  become: true
  tasks:
    - name: first
      copy: {content: "{{ edition }}", dest: /opt/first}
    - name: step
      shell: test ! -e /srv/step || sh /srv/step
    - name: bundle
      copy: {src: bundle, dest: /opt/bundle}
    - name: line
      lineinfile: {path: /opt/line, regexp: edition, line: "{{ edition }}"}
    - name: last
      copy: {src: /opt/bundle, remote_src: true, dest: /opt/last}
`

const (
	bundleSize = 6 << 20
	// smallDisk is what fullDisk fills.
	smallDisk = "mount -t tmpfs -o size=100m,mode=755 tmpfs /opt\n"
	// gatedStep is stubborn, and runs until /srv/step is removed.
	gatedStep = `rm -f /srv/began; echo 'trap "" HUP INT TERM; : >/srv/began; while [ -e /srv/step ]; do sleep 0.2; done' >/srv/step`
	// impatient finds a frozen host out in 10 s.
	impatient = "-o ServerAliveInterval=2 -o ServerAliveCountMax=5"
)

// world is a cluster that is brought from one edition of its files to the next
// while faults strike.
type world struct {
	*lab.Cluster
	folder  string
	size    int
	edition int
	user    string
}

func newWorld(t *testing.T, size int, specs ...lab.HostSpec) *world {
	t.Helper()
	for i := range specs {
		specs[i].Setup += "\n" + smallDisk
	}
	w := &world{Cluster: lab.StartHosts(t, specs...), folder: t.TempDir(), size: size, user: lab.SudoUser}
	writeFile(t, w.folder, "site.yaml", jobPlaybook)
	for _, host := range w.Hosts {
		for name, content := range w.files(0) {
			writeFile(t, host.Path("/opt"), name, content)
		}
	}
	w.advance(t)
	return w
}

func (w *world) files(edition int) map[string]string {
	name := fmt.Sprintf("edition%09d", edition)
	bundle := strings.Repeat(name, w.size/len(name))
	return map[string]string{"first": name, "bundle": bundle, "line": name + "\n", "last": bundle}
}

func (w *world) advance(t *testing.T) {
	t.Helper()
	w.edition++
	writeFile(t, w.folder, "bundle", w.files(w.edition)["bundle"])
}

func (w *world) prepare(t *testing.T, args ...string) *run {
	t.Helper()
	return prepare(t, w.Cluster, append(args, w.folder+"/site.yaml", "-u", w.user, "-T", "60", "-e", "edition="+w.files(w.edition)["first"])...)
}

// holdInCommand and holdInPush make a host wait there, and return what tells that it does.
func holdInCommand(t *testing.T, host *lab.Host) (held func() bool) {
	t.Helper()
	host.MustRun(t, gatedStep)
	return func() bool {
		_, err := os.Stat(host.Path("/srv/began"))
		return err == nil
	}
}

func holdInPush(t *testing.T, host *lab.Host) (held func() bool) {
	t.Helper()
	host.FreezeAfter(1 << 20)
	return host.Frozen
}

func release(host *lab.Host) {
	_ = os.Remove(host.Path("/srv/step"))
	host.Restore()
}

// renewed names the host's files that are of the present edition. Any other must be of the last.
func (w *world) renewed(t *testing.T, host *lab.Host) (names []string) {
	t.Helper()
	old, fresh := w.files(w.edition-1), w.files(w.edition)
	for _, name := range []string{"first", "bundle", "line", "last"} {
		switch content, err := os.ReadFile(host.Path("/opt/" + name)); string(content) {
		case fresh[name]:
			names = append(names, name)
		case old[name]:
		default:
			t.Errorf("%s: /opt/%s is neither old nor new, with %d bytes: %v", host.Name, name, len(content), err)
		}
	}
	return names
}

// wantTruth holds a report to what is on the hosts. The task that a host was in
// when it was lost or interrupted may have gone either way.
func (w *world) wantTruth(t *testing.T, report *record.Record) {
	t.Helper()
	for i, host := range w.Hosts {
		renewed := w.renewed(t, host)
		if report.Hosts[i].Status == ok && report.Run.Status != record.VerdictInterrupted && len(renewed) < 4 {
			t.Errorf("%s is reported well, and has only %q", host.Name, renewed)
		}
		said := map[string]record.TaskStatus{}
		for _, task := range report.Tasks {
			if at := slices.IndexFunc(task.Results, func(r record.TaskResult) bool { return r.Host == host.Name }); at >= 0 {
				said[task.Name] = task.Results[at].Status
			}
		}
		for name := range w.files(w.edition) {
			done, status := slices.Contains(renewed, name), said[name]
			if status != record.TaskUnreachable && status != record.TaskInterrupted && done != (status == record.TaskChanged) {
				t.Errorf("%s: the task %s is reported %q, and done is %t", host.Name, name, status, done)
			}
		}
		if status := report.Hosts[i].Status; (status == failed || status == unreachable) && report.Hosts[i].Error == "" {
			t.Errorf("%s is %s for no stated reason", host.Name, status)
		}
	}
}

func stagedFiles(t *testing.T, host *lab.Host) string {
	t.Helper()
	return host.MustRun(t, "find /opt -name '.rdmarun*' -printf '%m\n'")
}

// wantRecovery checks that the hosts are whole and idle, and that the next run finishes the job.
func (w *world) wantRecovery(t *testing.T, rebooted ...*lab.Host) {
	t.Helper()
	for _, host := range w.Hosts {
		host.Restore()
		wantTidy(t, host)
		w.renewed(t, host)
		if !slices.Contains(rebooted, host) {
			wantEqual(t, "the staged files on "+host.Name, "", stagedFiles(t, host))
		}
		host.MustRun(t, "rm -f /srv/step /opt/filler")
	}
	w.prepare(t).start(t).finish(t, 0)
	for _, host := range w.Hosts {
		wantEqual(t, "the new files on "+host.Name, 4, len(w.renewed(t, host)))
		wantEqual(t, "the staged files on "+host.Name+" after the next run", "", stagedFiles(t, host))
	}
}

// hostFault strikes a host that is held, and leaves it with a status.
type hostFault struct {
	name   string
	strike func(*testing.T, *lab.Host)
	status record.HostStatus
}

var (
	frozen   = hostFault{"frozen", func(_ *testing.T, host *lab.Host) { host.Freeze() }, unreachable}
	rebooted = hostFault{"rebooted", func(t *testing.T, host *lab.Host) { t.Helper(); host.Crash(t) }, unreachable}

	hostFaults = []hostFault{
		frozen, rebooted,
		{"cut", func(_ *testing.T, host *lab.Host) { host.Cut(); host.Restore() }, unreachable},
		{"sshd restarted", func(t *testing.T, host *lab.Host) { t.Helper(); host.RestartSSHD(t); release(host) }, ok},
		{"sshd ended with its sessions", func(t *testing.T, host *lab.Host) {
			t.Helper()
			host.MustRun(t, `kill $(pgrep '^sshd' | grep -vxFf /run/sshd.pid) || true`)
			host.RestartSSHD(t)
			host.Restore()
		}, unreachable},
		{"a bit flipped on the wire", func(_ *testing.T, host *lab.Host) { host.Garble(); release(host) }, unreachable},
		{"disk full", func(t *testing.T, host *lab.Host) {
			t.Helper()
			host.MustRun(t, "! cat /dev/zero >/opt/filler")
			release(host)
		}, failed},
	}

	exitStatuses = map[record.HostStatus]int{ok: 0, failed: 2, unreachable: 4}
)

func (f hostFault) arguments() []string {
	if f.name == frozen.name {
		return []string{"--ssh-common-args", impatient}
	}
	return nil
}

// diedOf returns the signal that ended a run, or -1.
func diedOf(cmd *exec.Cmd) syscall.Signal {
	status, _ := cmd.ProcessState.Sys().(syscall.WaitStatus)
	return status.Signal()
}
