//go:build lab

package perftest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/module/moduletest"
	"rdmarun/transport"
)

func TestTheLockOnARealSysfsAndSSHD(t *testing.T) {
	const tree = "mkdir -p /srv/tree/sys/class; ln -s /sys/class/net /srv/tree/sys/class/infiniband; ln -s /proc /srv/tree/proc; chmod -R a+rX /srv/tree"
	cluster := lab.StartHosts(t, lab.HostSpec{SSHDConfig: "MaxSessions 2", Setup: tree}, lab.HostSpec{Setup: tree + "; rm /usr/bin/flock"})
	try := func(i int, user string) *host {
		h := &host{root: "/srv/tree"}
		h.Host = moduletest.HostAt(t, "n1", labTarget(cluster, i, user))
		h.tryLock(t.Context(), "the run of "+user)
		t.Cleanup(h.claim.release)
		return h
	}
	for _, users := range [][2]string{{"root", lab.SudoUser}, {lab.SudoUser, lab.PasswordUser}, {lab.PasswordUser, "root"}} {
		first := try(0, users[0])
		if state := first.claim.answer.Text("state"); state != "held" {
			t.Fatalf("%s: %q, %v", users[0], state, first.claim.err)
		}
		contains(t, try(0, users[1]).claim.obstacle(nil), "another run is measuring on it: the run of "+users[0])
		if _, err := first.Run(t.Context(), transport.Command{Script: "true"}); err != nil {
			t.Error(err)
		}
		first.claim.release()
	}
	without := try(1, "root").claim
	if state := without.answer.Text("state"); state != "unsupported" || without.obstacle(nil) != "" {
		t.Errorf("without flock: %q, %s", state, without.obstacle(nil))
	}
}

func labTarget(cluster *lab.Cluster, i int, user string) transport.Target {
	return transport.Target{
		Address: cluster.Hosts[i].Address, Port: cluster.Hosts[i].Port, User: user, KeyFile: cluster.KeyFile,
		Options: "-F none -o UserKnownHostsFile=" + cluster.KnownHosts,
	}
}

// The limit is one connection's, so a single sshd can stand for all the hosts.
func TestMeasuringWithTwoSessions(t *testing.T) {
	fixtures := roceHosts(t, 3)
	folder, setup := filepath.Dir(fixtures[0].root), "mkdir -p /srv/trees; cd /srv/trees\n"
	for name, text := range filesOf(t, folder) {
		setup += transport.Quote("mkdir", "-p", filepath.Dir(name)) + "\n" + transport.Quote("printf", "%s", text) + " >" + transport.Quote(name) + "\n"
	}
	cluster := lab.StartHosts(t, lab.HostSpec{SSHDConfig: "MaxSessions 2", Setup: setup + "chmod -R 755 ."})
	for _, f := range fixtures {
		root := strings.Replace(f.root, folder, "/srv/trees", 1)
		f.variables.Set("rdma_sysroot", root)
		f.Host = moduletest.HostAt(t, f.Name, labTarget(cluster, 0, "root"))
		f.Variables, f.Environment = moduletest.Variables(f.variables), []string{"ROOT=" + root, "PATH=" + root + "/bin:/usr/bin:/bin"}
	}
	expect(t, runPerftest(t, fixtures, "duration: 1").Update, "")
}

func filesOf(t *testing.T, folder string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(folder, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		files[strings.TrimPrefix(path, folder+"/")] = string(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}
