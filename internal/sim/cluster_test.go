package sim_test

import (
	"errors"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
	"rdmarun/internal/sim/sshserver"
)

func startPair(t *testing.T, faults ...hardware.Fault) (first, second *sim.Host) {
	t.Helper()
	hosts := simtest.Start(t, sim.Options{Hosts: hardware.Alike(2, hardware.HDR()), Faults: faults}).Hosts()
	return hosts[0], hosts[1]
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachHostIsAMachineOfItsOwn(t *testing.T) {
	first, second := startPair(t)
	const describe = `echo $(uname -n) $(id -un) $(sudo -n -u root -- id -u) $PWD ${SSH_CONNECTION#* * } $(ls /sys/class/infiniband)`
	if got, want := simtest.Run(t, second, describe), "node02 root 0 /root 198.18.0.2 22 mlx5_0\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	for _, kind := range []string{"user", "mnt", "pid", "uts", "ipc", "net"} {
		link := "/proc/self/ns/" + kind
		ours, err := os.Readlink(link)
		must(t, err)
		a, b := simtest.Run(t, first, "readlink -n "+link), simtest.Run(t, second, "readlink -n "+link)
		if a == b || a == ours || b == ours {
			t.Errorf("a namespace is shared: %s, %s and our %s", a, b, ours)
		}
	}
	const folders = "/etc /tmp /root /var /var/tmp /opt /run /home /usr/local /usr/local/bin /dev/shm"
	simtest.Run(t, first, "set -e; for d in "+folders+"; do echo x >$d/mark; done")
	simtest.Run(t, second, "for d in "+folders+"; do [ ! -e $d/mark ] || exit 1; done")
}

func TestSFTPSeesWhatTheShellSees(t *testing.T) {
	host, _ := startPair(t)
	client, err := host.Dial()
	must(t, err)
	defer client.Close()
	files, err := sftp.NewClient(client)
	must(t, err)

	sent, err := files.Create("sent")
	must(t, err)
	_, err = sent.Write([]byte("by sftp"))
	must(t, errors.Join(err, sent.Close()))
	simtest.Run(t, host, "tr a-z A-Z </root/sent >/opt/answer")
	answer, err := files.Open("/opt/answer")
	must(t, err)
	if text, err := io.ReadAll(answer); string(text) != "BY SFTP" {
		t.Errorf("got %q, %v", text, err)
	}
}

func TestOnlyTheClustersKeyLogsIn(t *testing.T) {
	host, _ := startPair(t)
	client, err := host.Dial()
	must(t, err)
	defer client.Close()
	stranger, _, err := sshserver.NewKey()
	must(t, err)
	_, err = ssh.Dial("tcp", client.RemoteAddr().String(), &ssh.ClientConfig{
		User: "root", Auth: []ssh.AuthMethod{ssh.PublicKeys(stranger)},
		HostKeyCallback: func(string, net.Addr, ssh.PublicKey) error { return nil },
	})
	if err == nil || !strings.Contains(err.Error(), "unable to authenticate") {
		t.Errorf("got %v", err)
	}
}

func TestUnreachableHostRefusesConnections(t *testing.T) {
	lost, other := startPair(t, hardware.Fault{Kind: hardware.Unreachable, At: "node01"})
	if _, err := lost.Dial(); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("got %v", err)
	}
	simtest.Run(t, other, "true")
}

func TestVendorToolsSeeTheCards(t *testing.T) {
	host, _ := startPair(t)
	card := hardware.HDR()
	if got := simtest.Run(t, host, "mstflint -d 0000:3b:00.0 query"); !strings.Contains(got, card.PSID) {
		t.Errorf("no %s in:\n%s", card.PSID, got)
	}
	if cards := host.Vendor().Cards(); len(cards) != 1 || cards[0].Running != card.Firmware {
		t.Errorf("seen from outside: %+v", cards)
	}
}
