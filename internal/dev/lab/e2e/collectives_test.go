//go:build lab

package e2e_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/sim/hardware"
)

// openMPI5 is where .ci/openmpi puts it. Its header also serves Debian's 4, which has the same ABI.
const openMPI5 = "/usr/local/lib/rdmarun-ci/openmpi-5.0"

var collectiveFlags = []string{
	"validate", "--tags", "nccl", "--skip-tags", "topology", "-e", "rdma_sysroot=/srv/root", "-e", "rdma_nccl_ranks_per_host=2",
	"-e", `{rdma_nccl_variables: {NCCL_OWN_NAME: "{{ inventory_hostname }}"}}`,
}

// equipForCollectives gives each host a card and the stand-in, in a folder of its own, and takes away its ssh.
func equipForCollectives(t *testing.T, c *lab.Cluster, linking ...string) {
	t.Helper()
	if _, err := os.Stat(openMPI5 + "/include/mpi.h"); err != nil {
		lab.Require(t, fmt.Errorf("%w: Open MPI 5 is missing (.ci/openmpi installs it)", lab.ErrUnavailable))
	}
	program := filepath.Join(t.TempDir(), "program")
	if said, err := exec.Command("gcc", append([]string{"-o", program, "-I", openMPI5 + "/include", "testdata/all_reduce_perf.c"}, linking...)...).CombinedOutput(); err != nil {
		lab.Require(t, fmt.Errorf("%w: the stand-in cannot be built: %s", missing("openmpi-bin"), said))
	}
	built, err := os.ReadFile(program)
	lab.Require(t, err)
	machines, err := hardware.Description{Hosts: hardware.Alike(len(c.Hosts), hardware.HDR())}.Build()
	lab.Require(t, err)
	for i, host := range c.Hosts {
		folder := []string{"/opt/nccl-tests/build", "/usr/local/bin"}[i%2]
		host.MustRun(t, "rm -f /usr/bin/ssh /usr/bin/rsh /usr/bin/ib_write_bw; mkdir -p /srv/root/sys /srv/root/opt "+folder+"; ln -s /proc /srv/root; ln -s /opt/nccl-tests /srv/root/opt")
		lab.Require(t, machines[i].WriteSysfs(host.Path("/srv/root/sys")))
		// The stand-in moves no counter.
		host.MustRun(t, "rm /srv/root/sys/class/infiniband/*/ports/1/counters/port_*_data")
		lab.Require(t, os.WriteFile(host.Path(folder+"/all_reduce_perf"), built, 0o755))
	}
}

func wantSlowHost(t *testing.T, report *record.Record, name, launcher string) {
	t.Helper()
	wantEqual(t, "culprits", []string{name}, accused(report))
	wantEqual(t, "untested hosts", 0, len(report.Untested))
	last := report.Tests[len(report.Tests)-1]
	if last.Pattern != record.ScopeJob || !last.Passed() || len(last.Members) != len(report.Hosts)-1 || !strings.HasPrefix(last.ClientCommand, launcher) {
		t.Errorf("the last test is %+v", last)
	}
}

func wantNoRank(t *testing.T, c *lab.Cluster) {
	t.Helper()
	lab.Eventually(t, patience/4, "the ranks and their daemons to end", func() bool {
		return !slices.ContainsFunc(lists.FlatMap(c.Hosts, func(h *lab.Host) []string { return h.Processes(t) }), func(command string) bool {
			return slices.ContainsFunc([]string{"all_reduce_perf", "rted", "mpirun", "prterun", "RDMARUN_RANK"}, func(word string) bool { return strings.Contains(command, word) })
		})
	})
}

func TestOpenMPILaunchesWithoutSSHBetweenHosts(t *testing.T) {
	for launcher, linking := range map[string][]string{
		"/usr/bin/mpirun":        {"-l:libmpi.so.40"},
		openMPI5 + "/bin/mpirun": {"-L", openMPI5 + "/lib", "-Wl,-rpath," + openMPI5 + "/lib", "-lmpi"},
	} {
		t.Run(launcher, func(t *testing.T) {
			c := lab.StartHosts(t, make([]lab.HostSpec, 4)...)
			equipForCollectives(t, c, linking...)
			c.Hosts[2].MustRun(t, "touch /etc/slow")
			wantSlowHost(t, start(t, c, collectiveFlags...).finish(t, 3), "node3", launcher)

			c.Hosts[1].MustRun(t, "touch /etc/hang")
			r := start(t, c, append(collectiveFlags, "-l", "node1,node2")...)
			r.await(t, "a rank to hang", func() bool { return c.Hosts[1].MustRun(t, "ls /tmp | grep hanging || true") != "" })
			r.signal(t, syscall.SIGKILL)
			r.wait(t)
			wantNoRank(t, c)

			if launcher == "/usr/bin/mpirun" {
				wantSummary(t, start(t, c, append(collectiveFlags, "-l", "node1,node2", "-e", "rdma_nccl_timeout=6")...).finish(t, 3), "all_reduce hung, and was ended after 6s")
				wantNoRank(t, c)
			}
		})
	}
}

func TestSrunLaunchesInTheAllocation(t *testing.T) {
	s := lab.StartSlurm(t, lab.SlurmSpec{Nodes: []string{"node1", "node2", "node3", "node4"}})
	equipForCollectives(t, s.Cluster, "-l:libmpi.so.40")
	s.Hosts[0].MustRun(t, "touch /etc/slow")
	r := prepare(t, s.Cluster, append(collectiveFlags, "--slurm-allocate", "--slurm-login", s.Login("root"), "--private-key", s.KeyFile,
		"--ssh-common-args", "-o UserKnownHostsFile="+s.KnownHosts, "-e", "rdma_nccl_launcher=srun")...)
	wantSlowHost(t, r.start(t).finish(t, 3), "node1", "srun --jobid=")
	wantNoRank(t, s.Cluster)
}
