//go:build lab

package e2e_test

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/record"
)

// inEachMoment runs a test in the middle of a command and of a push. The second host is the one held there.
func inEachMoment(t *testing.T, name string, test func(t *testing.T, w *world, held func() bool)) {
	t.Helper()
	for moment, hold := range map[string]func(*testing.T, *lab.Host) func() bool{"command": holdInCommand, "push": holdInPush} {
		t.Run(name+" in a "+moment, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, bundleSize, lab.HostSpec{}, lab.HostSpec{})
			test(t, w, hold(t, w.Hosts[1]))
		})
	}
}

func wantReason(t *testing.T, host record.Host, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(host.Error, phrase) {
			return
		}
	}
	t.Errorf("%s: the reason %q has none of %q", host.Name, host.Error, phrases)
}

func TestFaultOnAHost(t *testing.T) {
	for _, fault := range hostFaults {
		inEachMoment(t, fault.name, func(t *testing.T, w *world, held func() bool) {
			t.Helper()
			r := w.prepare(t, fault.arguments()...).start(t)
			r.await(t, "the host to be held", held)
			fault.strike(t, w.Hosts[1])
			report := r.finish(t, exitStatuses[fault.status])
			wantHosts(t, report, ok, fault.status)
			if fault.status == failed {
				wantReason(t, report.Hosts[1], "space", "full")
			}
			w.wantTruth(t, report)
			if fault.name == rebooted.name {
				w.wantRecovery(t, w.Hosts[1])
			} else {
				w.wantRecovery(t)
			}
		})
	}
}

func TestFaultOfASignal(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		inEachMoment(t, signal.String(), func(t *testing.T, w *world, held func() bool) {
			t.Helper()
			w.Hosts[1].MustRun(t, requireTTY)
			r := w.prepare(t).start(t)
			r.await(t, "the host to be held", held)
			r.signal(t, signal)
			if signal != syscall.SIGKILL {
				report := r.finish(t, 128+int(signal))
				wantEqual(t, "the run's status", record.VerdictInterrupted, report.Run.Status)
				w.wantTruth(t, report)
			}
			w.wantRecovery(t)
		})
	}
}

// The frozen host would keep the clean-up waiting.
func TestFaultOfASecondInterrupt(t *testing.T) {
	inEachMoment(t, "twice", func(t *testing.T, w *world, held func() bool) {
		t.Helper()
		r := w.prepare(t).start(t)
		r.await(t, "the host to be held", held)
		w.Hosts[1].Freeze()
		lab.Eventually(t, patience, "rdmarun to end", func() bool { return r.cmd.Process.Signal(syscall.SIGINT) != nil })
		r.wait(t)
		wantEqual(t, "what ended the run", syscall.SIGINT, diedOf(r.cmd))
		w.wantRecovery(t)
	})
}

func TestFaultOfAClosedTerminal(t *testing.T) {
	inEachMoment(t, "hangup", func(t *testing.T, w *world, held func() bool) {
		t.Helper()
		window, terminal, err := pty.Open()
		lab.Require(t, err)
		defer terminal.Close()
		r := w.prepare(t)
		r.cmd.Stdin, r.cmd.Stdout, r.cmd.Stderr = terminal, terminal, terminal
		r.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
		r.start(t).await(t, "the host to be held", held)
		lab.Require(t, window.Close())
		report := r.finish(t, 129)
		wantEqual(t, "the run's status", record.VerdictInterrupted, report.Run.Status)
		w.wantTruth(t, report)
		w.wantRecovery(t)
	})
}

func TestFaultOfAClosedPipe(t *testing.T) {
	w := newWorld(t, bundleSize, lab.HostSpec{})
	reader, writer, err := os.Pipe()
	lab.Require(t, err)
	defer writer.Close()
	r, held := w.prepare(t), holdInCommand(t, w.Hosts[0])
	r.cmd.Stdout, r.cmd.Stderr = writer, writer
	r.start(t).await(t, "the host to be held", held)
	lab.Require(t, reader.Close())
	release(w.Hosts[0])
	w.wantTruth(t, r.finish(t, 0))
	wantTidy(t, w.Hosts[0])
}

func TestFaultInThePushedBytes(t *testing.T) {
	const size = 32 << 20 // more than is read ahead
	for reason, spoil := range map[string]func(*world) string{
		"changed on the control machine": func(w *world) string { return w.folder + "/bundle" },
		"damaged on its way": func(w *world) string {
			staged, _ := filepath.Glob(w.Hosts[0].Path("/opt/.rdmarun*"))
			return strings.Join(staged, " ")
		},
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, size, lab.HostSpec{})
			held := holdInPush(t, w.Hosts[0])
			r := w.prepare(t).start(t)
			r.await(t, "the push", held)
			wantEqual(t, "the mode of the staged file", "600\n", stagedFiles(t, w.Hosts[0]))
			file, err := os.OpenFile(spoil(w), os.O_WRONLY, 0)
			lab.Require(t, err)
			_, err = file.WriteAt([]byte("spoilt"), size-3)
			lab.Require(t, err)
			lab.Require(t, file.Close())
			release(w.Hosts[0])
			report := r.finish(t, 2)
			wantReason(t, report.Hosts[0], reason)
			w.wantTruth(t, report)
			writeFile(t, w.folder, "bundle", w.files(w.edition)["bundle"])
			w.wantRecovery(t)
		})
	}
}

// The control machine's disk is lent by the host, so that nothing is mounted here.
func TestFaultOfAFullDiskOnTheControlMachine(t *testing.T) {
	w := newWorld(t, bundleSize, lab.HostSpec{Setup: "mount -t tmpfs -o size=4m tmpfs /mnt"})
	host := w.Hosts[0]
	onSmallDisk := func(status int, r *run, meanwhile func()) string {
		t.Helper()
		r.cmd.Args[len(r.cmd.Args)-1] = host.Path("/mnt/reports")
		r.start(t)
		meanwhile()
		wantEqual(t, "the exit status", status, r.wait(t))
		if output := r.output.String(); !strings.Contains(output, "no space left") {
			t.Errorf("the output does not name the full disk:\n%s", output)
		}
		return host.MustRun(t, "cd /mnt; find . ! -type d ! -name filler -printf '%f '")
	}
	r, held := w.prepare(t), holdInCommand(t, host)
	wantEqual(t, "what is left of the report", "", onSmallDisk(2, r, func() {
		r.await(t, "the command", held)
		host.MustRun(t, "! cat /dev/zero >/mnt/filler; rm /srv/step")
	}))
	w.advance(t)
	wantEqual(t, "what a refused run leaves", "", onSmallDisk(1, w.prepare(t), func() {}))
	wantEqual(t, "what a refused run changes", nil, w.renewed(t, host))

	host.MustRun(t, "rm -r /mnt/*")
	report := start(t, w.Cluster, "-u", "root", "-e", "dest="+host.Path("/mnt/copy"), playbook(t,
		`[{hosts: all, gather_facts: false, tasks: [fetch: {src: /opt/bundle, dest: "{{ dest }}", flat: true}]}]`)).finish(t, 2)
	wantReason(t, report.Hosts[0], "no space left")
	wantEqual(t, "what is left of the fetch", "", host.MustRun(t, "ls -A /mnt"))
	w.wantRecovery(t)
}

func TestFaultOfAChangedHostKey(t *testing.T) {
	const swap = "cd /etc/ssh; mv ssh_host_ed25519_key swap; mv other ssh_host_ed25519_key; mv swap other"
	w := newWorld(t, bundleSize, lab.HostSpec{}, lab.HostSpec{Setup: "ssh-keygen -qt ed25519 -N '' -f /etc/ssh/other; " + swap})
	report := w.prepare(t, "--host-key-checking", "accept-new").start(t).finish(t, 4)
	wantHosts(t, report, ok, unreachable)
	wantReason(t, report.Hosts[1], "the host key has changed")
	w.wantTruth(t, report)
	w.Hosts[1].MustRun(t, "if grep Accepted /var/log/sshd.log; then exit 1; fi; "+swap)
	w.Hosts[1].RestartSSHD(t)
	w.wantRecovery(t)
}

func TestFaultOfAWrongSudoPassword(t *testing.T) {
	const count = `echo '#!/bin/sh
echo tried >>/var/log/tries' >/usr/local/bin/count; chmod +x /usr/local/bin/count
sed -i '1a auth optional pam_exec.so seteuid expose_authtok /usr/local/bin/count' /etc/pam.d/sudo
`
	c := lab.StartHosts(t, lab.HostSpec{Setup: count}, lab.HostSpec{Setup: count + requireTTY})
	site := playbook(t, `
- hosts: all
  gather_facts: false
  become: true
  tasks:
    - {command: id, loop: [1, 2], ignore_errors: true}
    - {command: id, become_user: nobody, ignore_errors: true}
    - {command: id, become_flags: -i, ignore_errors: true}
- hosts: all
  become: true
`)
	report := start(t, c, site, "-u", lab.PasswordUser, "-e", "ansible_become_password=mistaken").finish(t, 2)
	for i, host := range c.Hosts {
		wantReason(t, report.Hosts[i], "sudo did not accept the password")
		wantTidy(t, host)
		wantEqual(t, "the passwords given to "+host.Name, "tried\n", host.MustRun(t, "cat /var/log/tries"))
	}
	r := prepare(t, c, site, "-u", lab.PasswordUser, "-K")
	r.cmd.Stdin = strings.NewReader(lab.Password + "\n")
	r.start(t).finish(t, 0)
}

func TestFaultOfATightBastion(t *testing.T) {
	tight := lab.HostSpec{SSHDConfig: "MaxStartups 2\nMaxSessions 2"}
	w := newWorld(t, bundleSize, tight, tight, tight, tight, tight)
	gate := *w.Hosts[0]
	w.Inventory = writeFile(t, w.folder, "hosts", "node[1:5]\n")
	jump := "-F none -J root@" + gate.Address + ":" + strconv.Itoa(gate.Port)
	w.wantTruth(t, w.prepare(t, "--ssh-common-args", jump).start(t).finish(t, 0))
	wantEqual(t, "connections to the bastion", 1, gate.Connections())
	for _, host := range w.Hosts {
		wantTidy(t, host)
	}
}

func TestFaultOfAWrongClock(t *testing.T) {
	libraries, _ := filepath.Glob("/usr/lib/*/faketime/libfaketime.so.1")
	if len(libraries) == 0 {
		lab.Require(t, missing("libfaketime"))
	}
	shifted := func(by string) lab.HostSpec {
		return lab.HostSpec{SSHDConfig: "SetEnv FAKETIME_DISABLE_SHM=1 DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1 FAKETIME=" + by + " LD_PRELOAD=" + libraries[0]}
	}
	w := newWorld(t, bundleSize, shifted("-20y"), shifted("+20y"))
	w.user = "root"
	w.wantTruth(t, w.prepare(t).start(t).finish(t, 0))
	report := start(t, w.Cluster, "-u", "root", "-e", "year="+strconv.Itoa(time.Now().Year()), playbook(t, `
- hosts: all
  tasks:
    - assert: {that: "(ansible_date_time.year | int - year | int) | abs > 15"}
    - {command: sleep 1, timeout: 600}
    - {command: sleep 3000, timeout: 1}
`)).finish(t, 2)
	for i, host := range w.Hosts {
		wantReason(t, report.Hosts[i], "after 1")
		wantEqual(t, "processes on "+host.Name, false, stalled(t, host)())
	}
}
