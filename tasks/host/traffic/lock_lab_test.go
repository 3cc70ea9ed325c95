//go:build lab

package traffic

import (
	"strings"
	"testing"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/module/moduletest"
	"rdmarun/transport"
)

func TestTheLockOnARealSysfsAndSSHD(t *testing.T) {
	const tree = "mkdir -p /srv/tree/sys/class; ln -s /sys/class/net /srv/tree/sys/class/infiniband; ln -s /proc /srv/tree/proc; chmod -R a+rX /srv/tree"
	cluster := lab.StartHosts(t, lab.HostSpec{SSHDConfig: "MaxSessions 2", Setup: tree}, lab.HostSpec{Setup: tree + "; rm /usr/bin/flock"})
	try := func(i int, user string) *Guard {
		h := &Guard{Root: "/srv/tree"}
		h.On = moduletest.HostAt(t, "n1", cluster.Target(cluster.Hosts[i], user))
		h.tryLock(t.Context(), "the run of "+user)
		t.Cleanup(h.claim.release)
		return h
	}
	for _, users := range [][2]string{{"root", lab.SudoUser}, {lab.SudoUser, lab.PasswordUser}, {lab.PasswordUser, "root"}} {
		first := try(0, users[0])
		if state := first.claim.answer.Text("state"); state != "held" {
			t.Fatalf("%s: %q, %v", users[0], state, first.claim.err)
		}
		if got := try(0, users[1]).claim.obstacle(nil); !strings.Contains(got, "another run is measuring on it: the run of "+users[0]) {
			t.Error(got)
		}
		if _, err := first.On.Run(t.Context(), transport.Command{Script: "true"}); err != nil {
			t.Error(err)
		}
		first.claim.release()
	}
	without := try(1, "root").claim
	if state := without.answer.Text("state"); state != "unsupported" || without.obstacle(nil) != "" {
		t.Errorf("without flock: %q, %s", state, without.obstacle(nil))
	}
}
