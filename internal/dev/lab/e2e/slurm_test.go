//go:build lab

package e2e_test

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/record"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
)

// site is a real Slurm whose nodes have the names of simulated hosts with cards.
type site struct {
	*lab.Slurm
	cards *sim.Cluster
	// first holds commands that come before Slurm's own on the PATH.
	first string
}

func newSite(t *testing.T, nodes int, config string) *site {
	t.Helper()
	s := &site{cards: simtest.Start(t, sim.Options{Hosts: hardware.Alike(nodes, hardware.HDR())}), first: t.TempDir()}
	spec := lab.SlurmSpec{Config: config}
	for _, host := range s.cards.Hosts() {
		spec.Nodes = append(spec.Nodes, host.Name())
	}
	s.Slurm = lab.StartSlurm(t, spec)
	return s
}

func (s *site) start(t *testing.T, reports string, args ...string) *run {
	t.Helper()
	cmd := s.Command(binary, append(args, "-i", "slurm:", "-i", s.cards.Inventory())...)
	cmd.Env = append(cmd.Env, "PATH="+s.first+":"+s.Bin+":"+os.Getenv("PATH"), "SQUEUE_USERS=nobody", "SINFO_PARTITION=none")
	return launch(t, cmd, reports)
}

func (s *site) validate(t *testing.T, args ...string) *run {
	t.Helper()
	return s.start(t, t.TempDir(), append([]string{"validate", "-t", "bandwidth", "-e", "rdma_perftest_duration=1"}, args...)...)
}

// intercept runs a script before one of Slurm's commands, until the test ends.
func (s *site) intercept(t *testing.T, command, script string) {
	t.Helper()
	path := filepath.Join(s.first, command)
	lab.Require(t, os.WriteFile(path, []byte("#!/bin/sh\nPATH="+s.Bin+":$PATH\n"+script+"\nexec "+command+` "$@"`), 0o700))
	t.Cleanup(func() { _ = os.Remove(path) })
}

func (s *site) jobs(t *testing.T) string {
	t.Helper()
	return s.Ask(t, "squeue --noheader --sort=N --format='%j %P %N'")
}

func (s *site) node(t *testing.T, name string) string {
	t.Helper()
	return s.Ask(t, "sinfo --noheader --Node --format='%T %E' --nodes="+name+" | sort -u")
}

// reset ends every job and brings every node back.
func (s *site) reset(t *testing.T) {
	t.Helper()
	s.Ask(t, `scancel --user=root; for node in $(sinfo -hN -t drain -o %N | sort -u); do scontrol update nodename=$node state=resume; done`)
	s.awaitIdle(t)
}

func (s *site) awaitIdle(t *testing.T) {
	t.Helper()
	lab.Eventually(t, patience, "every node to be idle", func() bool { return s.Ask(t, "sinfo --noheader --format=%T") == "idle" })
}

func untested(report *record.Record) map[string]string {
	reasons := map[string]string{}
	for _, entry := range report.Untested {
		reasons[entry.Host] = entry.Reason
	}
	return reasons
}

func measured(report *record.Record) string {
	var hosts []string
	for _, test := range report.Tests {
		hosts = append(hosts, strings.Split(test.Client, "/")[0], strings.Split(test.Server, "/")[0])
	}
	slices.Sort(hosts)
	return strings.Join(slices.Compact(hosts), " ")
}

func wantText(t *testing.T, text, want string) {
	t.Helper()
	if !strings.Contains(text, want) {
		t.Errorf("%q lacks %q", text, want)
	}
}

func TestSlurmAllocations(t *testing.T) {
	t.Parallel()
	s := newSite(t, 5, "PartitionName=a Nodes=node0[1-3] Default=YES MaxTime=20\nPartitionName=b Nodes=node0[3-5]\nPrologFlags=Alloc")
	holding := func(t *testing.T) *run {
		t.Helper()
		r := s.validate(t, "--slurm-allocate", "--slurm-drain=5", "-e", "rdma_perftest_duration=600")
		r.await(t, "the allocations", func() bool { return s.jobs(t) == "rdmarun a node[01-03]\nrdmarun b node[04-05]" })
		r.await(t, "traffic", func() bool { return s.perftests(t) > 0 })
		return r
	}
	occupy := "salloc --no-shell --job-name=user --nodelist=node02 2>&1 | sed -n 's/.*Granted job allocation //p'"

	t.Run("a busy node is left alone, even without an allocation", func(t *testing.T) {
		defer s.reset(t)
		job := s.Ask(t, occupy)
		report := s.validate(t).finish(t, 5)
		wantEqual(t, "untested", map[string]string{"node02": "it runs the Slurm job " + job}, untested(report))
		wantEqual(t, "measured", "node01 node03 node04 node05", measured(report))
		report = s.validate(t, "--slurm-allocate", "-e", "rdma_perftest_allow_busy=true").finish(t, 0)
		wantEqual(t, "measured", "node01 node02 node03 node04 node05", measured(report))
	})
	t.Run("a node is taken between looking and allocating", func(t *testing.T) {
		defer s.reset(t)
		s.intercept(t, "salloc", fmt.Sprintf("! mkdir %s/once 2>/dev/null || %s >/dev/null", t.TempDir(), occupy))
		s.Ask(t, "scontrol update nodename=node05 state=drain reason='bad DIMM'")
		report := s.validate(t, "--slurm-allocate", "--slurm-wait=3").finish(t, 5)
		wantText(t, untested(report)["node02"], "it runs the Slurm job")
		wantEqual(t, "the drained node", "it is drained in Slurm: bad DIMM", untested(report)["node05"])
		wantEqual(t, "measured", "node01 node03 node04", measured(report))
	})
	t.Run("Slurm refuses", func(t *testing.T) {
		defer s.reset(t)
		report := s.validate(t, "--slurm-allocate", "--slurm-login="+s.Login(lab.SudoUser), "--slurm-partition=closed,b", "--slurm-wait=3")
		<-report.ended
		wantText(t, report.output.String(), `there is no partition "closed" in Slurm, which has: a, b`)
		s.Ask(t, "scontrol update partitionname=b rootonly=yes")
		defer s.Ask(t, "scontrol update partitionname=b rootonly=no")
		record := s.validate(t, "--slurm-allocate", "--slurm-login="+s.Login(lab.SudoUser)).finish(t, 5)
		wantText(t, untested(record)["node04"], "it could not be allocated: salloc: Job submit/allocate failed: Access/permission denied")
		wantEqual(t, "measured", "node01 node02 node03", measured(record))
	})
	t.Run("a reservation", func(t *testing.T) {
		defer s.reset(t)
		s.Ask(t, "scontrol create reservation reservationname=works users=root starttime=now duration=120 flags=maint nodes=node0[1-2]")
		defer s.Ask(t, "until scontrol delete reservationname=works; do sleep 1; done")
		report := s.validate(t, "--slurm-allocate", "--slurm-reservation=works").finish(t, 5)
		wantEqual(t, "node03", "it is not in the Slurm reservation", untested(report)["node03"])
		wantEqual(t, "measured", "node01 node02", measured(report))
	})
	t.Run("SIGKILL", func(t *testing.T) {
		defer s.reset(t)
		r := holding(t)
		wantEqual(t, "the limits", "20:00 NO\n1:00:00 NO", s.Ask(t, "squeue --noheader --sort=N --format='%l %h'"))
		r.signal(t, syscall.SIGKILL)
		s.awaitIdle(t)
	})
	t.Run("SIGINT", func(t *testing.T) {
		defer s.reset(t)
		lab.Require(t, s.cards.Break(hardware.Fault{Kind: hardware.PCIeX8, At: "node04"}))
		defer func() { lab.Require(t, s.cards.Repair("all")) }()
		r := holding(t)
		r.signal(t, syscall.SIGINT)
		report := r.finish(t, 130)
		wantEqual(t, "the actions", record.List[record.NodeAction]{{Host: "node04", Action: "drain", Reason: "the run was interrupted"}}, report.Slurm)
		wantEqual(t, "running jobs", "", s.Ask(t, "squeue --noheader --states=running"))
	})
	t.Run("the allocation is lost", func(t *testing.T) {
		defer s.reset(t)
		r := holding(t)
		s.Ask(t, "scancel --partition=b")
		wantText(t, r.finish(t, 2).Run.Error, "of node[04-05] ended early")
		wantEqual(t, "perftest processes", 0, s.perftests(t))
		s.awaitIdle(t)
	})
	t.Run("a pass under a lowered threshold resumes nothing", func(t *testing.T) {
		defer s.reset(t)
		lab.Require(t, s.cards.Break(hardware.Fault{Kind: hardware.Slow, At: "node03"}))
		defer func() { lab.Require(t, s.cards.Repair("all")) }()
		reports := t.TempDir()
		bad := s.start(t, reports, "validate", "-t", "topology,bandwidth", "--slurm-drain=1", "-e", "rdma_perftest_duration=1").finish(t, 3)
		r := s.start(t, t.TempDir(), "recheck", "--slurm-resume", "-e", "rdma_perftest_min_gbps=1", filepath.Join(reports, bad.Run.ID, "report.json"))
		<-r.ended
		wantText(t, r.output.String(), "it was not judged as before: rdma_perftest_min_gbps=1")
		wantText(t, s.node(t, "node03"), "drained rdmarun: low_bandwidth")
	})
	t.Run("a card that only the history misses", func(t *testing.T) {
		defer s.reset(t)
		reports, check := t.TempDir(), []string{"validate", "-t", "check", "-l", "node02", "--slurm-drain=1"}
		<-s.start(t, reports, check...).ended
		lab.Require(t, s.cards.Break(hardware.Fault{Kind: hardware.CardGone, At: "node02"}))
		defer func() { lab.Require(t, s.cards.Repair("all")) }()
		s.start(t, reports, check...).finish(t, 3)
		wantText(t, s.node(t, "node02"), "drained rdmarun: device_missing")
	})
	t.Run("a drain that fails or may not be made", func(t *testing.T) {
		defer s.reset(t)
		lab.Require(t, s.cards.Break(hardware.Fault{Kind: hardware.PCIeX8, At: "node04"}))
		lab.Require(t, s.cards.Break(hardware.Fault{Kind: hardware.PCIeX8, At: "node05"}))
		s.Ask(t, "scontrol update nodename=node05 state=drain reason='bad DIMM'")
		check := func(status int, args ...string) *record.Record {
			return s.start(t, t.TempDir(), append([]string{"validate", "-t", "check", "--slurm-drain=1"}, args...)...).finish(t, status)
		}
		wantEqual(t, "the actions", record.List[record.NodeAction]{
			{Host: "node04", Action: "drain", Reason: "check mode changes nothing"},
			{Host: "node05", Action: "drain", Reason: "it is already drained in Slurm: bad DIMM"},
		}, check(3, "--check").Slurm)
		report := check(2, "--slurm-login="+s.Login(lab.SudoUser))
		wantText(t, report.Run.Error, "could not drain node04: scontrol: slurm_update error: Invalid user id")
		wantEqual(t, "done", false, report.Slurm[0].Done)
		wantEqual(t, "the nodes", "drained bad DIMM\nidle none", s.node(t, "node04,node05"))
	})
}

func (s *site) perftests(t *testing.T) int {
	t.Helper()
	return strings.Count(simtest.Run(t, s.cards.Host("node01"), "cat /proc/[0-9]*/cmdline 2>/dev/null; true"), "--report_gbits")
}

// These hosts are Slurm's own, so its jobs and files are really on them.
func TestSlurmOnItsOwnHosts(t *testing.T) {
	t.Parallel()
	s := lab.StartSlurm(t, lab.SlurmSpec{
		Nodes:  []string{"node1 Features=hdr,a100-80g", "node2 Features=hdr", "node3", "node4 NodeAddr=198.18.0.4"},
		Config: "PartitionName=gpu Nodes=node[1-2] Default=YES\nPartitionName=cpu Nodes=node[2-4] Hidden=YES",
	})
	path := "PATH=" + s.Bin + ":" + os.Getenv("PATH")
	s.Ask(t, `scontrol update nodename=node4 state=drain reason="{{ 1 }} | two
lines"`)

	t.Run("inventory", func(t *testing.T) {
		list := func(args ...string) (groups map[string]struct {
			Hosts    []string
			Hostvars map[string]map[string]any
		}) {
			cmd := s.Command(binary, append([]string{"inventory", "--list"}, args...)...)
			cmd.Env = append(cmd.Env, path)
			text, err := cmd.Output()
			if exit, failed := err.(*exec.ExitError); failed { //nolint:errorlint // it is never wrapped
				t.Fatal(string(exit.Stderr))
			}
			lab.Require(t, json.Unmarshal(text, &groups))
			return groups
		}
		groups := list("-i", "slurm:")
		for group, hosts := range map[string]string{
			"nodes": "node1 node2 node3 node4", "partition_gpu": "node1 node2", "partition_cpu": "node2 node3 node4",
			"feature_hdr": "node1 node2", "feature_a100_80g": "node1", "state_idle": "node1 node2 node3", "state_drained": "node4",
		} {
			wantEqual(t, group, hosts, strings.Join(groups["slurm_"+group].Hosts, " "))
		}
		wantEqual(t, "node4", map[string]any{"ansible_host": "198.18.0.4", "slurm_node_state": "drained", "slurm_node_reason": "{{ 1 }} | two\nlines"},
			groups["_meta"].Hostvars["node4"])
		wantEqual(t, "a partition", []string{"node1", "node2"}, list("-i", "slurm:gpu", "--slurm-login", s.Login("root"))["slurm_nodes"].Hosts)
	})

	content := []byte(strings.Repeat(rand.Text(), 1<<18))
	folder := t.TempDir()
	writeFile(t, folder, "bundle", string(content))
	site := writeFile(t, folder, "site.yaml", "- hosts: all\n  gather_facts: false\n  tasks:\n    - copy: {src: bundle, dest: /opt/bundle, mode: '0640'}\n")
	// For one user, the file that arrives is not the one that was sent.
	s.Ask(t, `printf '%s\n' '#!/bin/sh' '[ "$(id -un)" != `+lab.PasswordUser+` ] || set -- "$1" /etc/passwd "$3"' 'exec /usr/bin/sbcast "$@"' >/usr/local/bin/sbcast
		chmod 755 /usr/local/bin/sbcast`)
	for name, c := range map[string]struct {
		flags  []string
		bySFTP string
	}{
		"sbcast":                   {nil, "node4"},
		"sbcast from a login host": {[]string{"--slurm-login", s.Login(lab.SudoUser)}, "node1 node4"},
		"sbcast damages the file":  {[]string{"--slurm-login", s.Login(lab.PasswordUser)}, "node1 node2 node3 node4"},
	} {
		t.Run(name, func(t *testing.T) {
			lab.Eventually(t, patience, "jobs to end", func() bool { return s.Ask(t, "squeue --all --noheader") == "" })
			received := func(h *lab.Host) string {
				return h.MustRun(t, "grep -c 'subsystem request for sftp' /var/log/sshd.log || true")
			}
			var before, bySFTP []string
			for _, h := range s.Hosts {
				before = append(before, received(h))
			}
			cmd := s.Command(binary, append([]string{site, "-i", s.Inventory, "-u", "root", "--slurm-sbcast"}, c.flags...)...)
			cmd.Env = append(cmd.Env, path)
			r := launch(t, cmd, t.TempDir())
			r.finish(t, 0)
			wantText(t, r.output.String(), "SFTP takes over from sbcast: ")
			for i, h := range s.Hosts {
				wantEqual(t, h.Name, fmt.Sprintf("%x  -\n640 root\n", sha256.Sum256(content)),
					h.MustRun(t, "sha256sum </opt/bundle; stat -c '%a %U' /opt/bundle; rm /opt/bundle; find /opt /var/tmp -mindepth 1"))
				if received(h) != before[i] {
					bySFTP = append(bySFTP, h.Name)
				}
			}
			wantEqual(t, "sent by SFTP", c.bySFTP, strings.Join(bySFTP, " "))
		})
	}

	t.Run("SIGKILL during sbcast", func(t *testing.T) {
		lab.Eventually(t, patience, "jobs to end", func() bool { return s.Ask(t, "squeue --all --noheader") == "" })
		s.Ask(t, `printf '%s\n' '#!/bin/sh' '/usr/bin/sbcast "$@"; sleep 600' >/usr/local/bin/sbcast`)
		r := start(t, s.Cluster, site, "-u", "root", "--slurm-sbcast", "--slurm-login", s.Login("root"))
		r.await(t, "a private file", func() bool {
			// On a slow machine the hosts come in several broadcasts, and only the first gets this far.
			return slices.ContainsFunc(s.Hosts, func(h *lab.Host) bool {
				return h.MustRun(t, "find /var/tmp -mindepth 1 -type d -printf '%m ' -o -printf f") == "700 f"
			})
		})
		r.signal(t, syscall.SIGKILL)
		for _, h := range s.Hosts {
			lab.Eventually(t, patience, h.Name+" to be clean", func() bool { return h.MustRun(t, "find /opt /var/tmp -mindepth 1") == "" })
		}
	})

	t.Run("a job is seen on its host, without asking Slurm", func(t *testing.T) {
		job := s.Ask(t, "sbatch --parsable --nodelist=node2 --output=/dev/null --wrap='touch /tmp/begun; sleep 600'")
		lab.Eventually(t, patience, "the job", func() bool { return strings.Contains(s.Hosts[1].MustRun(t, "ls /tmp"), "begun") })
		report := start(t, s.Cluster, playbook(t, "- hosts: node2\n  gather_facts: false\n  tasks:\n    - rdma_perftest:\n"), "-u", "root").finish(t, 5)
		wantEqual(t, "untested", map[string]string{"node2": "it runs the Slurm job " + job}, untested(report))
	})
}
