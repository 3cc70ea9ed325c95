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
		f.Host = moduletest.HostAt(t, f.Name, cluster.Target(cluster.Hosts[0], "root"))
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
