package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rdmarun/internal/dev/exampletest"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/mellanox"
	"rdmarun/internal/sim/simtest"
	"rdmarun/report/reporttest"
	"rdmarun/transport"
)

// The tasks that these tests skip run in internal/dev/lab/e2e.
const examplesFolder = "../../docs/examples"

// addVendorFiles puts a bundle and an image where the example inventory expects them.
func addVendorFiles(t *testing.T, folder string) {
	t.Helper()
	if err := errors.Join(
		os.Mkdir(filepath.Join(folder, "bundles"), 0o700),
		os.Mkdir(filepath.Join(folder, "firmware"), 0o700),
		mellanox.WriteBundle(filepath.Join(folder, "bundles/ofed.tgz"), mellanox.Bundle{Version: newDriver, Distro: sim.Distro}),
		mellanox.WriteImage(filepath.Join(folder, "firmware/new.bin"), mellanox.Image{PSID: hardware.HDR().PSID, Version: newFirmware}),
	); err != nil {
		t.Fatal(err)
	}
}

func succeedIn(t *testing.T, folder string, args ...string) string {
	t.Helper()
	command := exec.Command("rdmarun", args...)
	command.Dir = folder
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("rdmarun %q: %v:\n%s", args, err, output)
	}
	t.Logf("rdmarun %q:\n%s", args, output)
	return string(output)
}

func TestExamplesPassTheSyntaxCheck(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS(examplesFolder)); err != nil {
		t.Fatal(err)
	}
	addVendorFiles(t, folder)
	for _, name := range []string{"infiniband", "roce", "inbox", "upgrade"} {
		if output := succeedIn(t, folder, "-i", "hosts.yaml", name+".yaml", "--syntax-check"); output != "No mistakes found.\n" {
			t.Errorf("%s: %s", name, output)
		}
	}
}

// example is a copy of the examples, and two simulated hosts in one of its groups.
type example struct {
	*testing.T
	cluster *sim.Cluster
	folder  string
}

// newExample gives the hosts the network modules' stand-ins, and then runs setup on them.
func newExample(t *testing.T, group, variables string, card hardware.Card, setup string) example {
	t.Helper()
	t.Parallel()
	standIns, err := os.ReadFile("../../tasks/host/network/testdata/standins.sh")
	if err != nil {
		t.Fatal(err)
	}
	e := example{
		T: t, cluster: simtest.Start(t, sim.Options{Hosts: hardware.Alike(2, card, card)}),
		folder: exampletest.Copy(t, examplesFolder, exampletest.Groups{group: "{node01: &same {" + variables + "}, node02: *same}"}),
	}
	addVendorFiles(t, e.folder)
	for _, host := range e.cluster.Hosts() {
		simtest.Run(t, host, "set -e; mkdir -p /srv/state /run/systemd/system /etc/systemd/network\nprintf %s "+transport.Quote(string(standIns))+` >/srv/standins
			chmod +x /srv/standins
			for name in ip systemctl networkctl mlnx_qos cma_roce_tos cma_roce_mode; do ln -s /srv/standins /usr/local/sbin/$name; done
			cd /srv/state
			: >addresses; echo 2044 >group_mtu; echo 0,0,0,0,0,0,0,0 >pfc; echo pcp >trust; echo 0 >tos; echo IB/RoCE v1 >version
			`+setup)
	}
	return e
}

// converges expects a first run to change both hosts and pass, and a second to change neither.
func (e example) converges(args string) {
	e.Helper()
	for _, changed := range []int{2, 0} {
		output := succeedIn(e.T, e.folder, append(strings.Fields(args), "-i", "hosts.yaml", "-i", e.cluster.Inventory(), "-e", "rdma_perftest_duration=1")...)
		if !strings.Contains(output, fmt.Sprintf(" %d changed", changed)) || !strings.Contains(output, "PASS") {
			e.Fatalf("want %d hosts changed, and a pass", changed)
		}
	}
}

func (e example) prints(script, want string) {
	e.Helper()
	if got := strings.Join(strings.Fields(simtest.Run(e.T, e.cluster.Host("node02"), script)), " "); got != want {
		e.Errorf("%s prints %q, want %q", script, got, want)
	}
}

const (
	versions  = "ofed_info -n; cat /sys/class/infiniband/mlx5_1/fw_ver"
	addresses = "cut -d' ' -f2,4 /srv/state/addresses"
)

func TestExampleInfiniBand(t *testing.T) {
	e := newExample(t, "infiniband", "", hardware.HDR(), "mstconfig -d 0000:3b:00.0 -y set LINK_TYPE_P1=ETH")
	e.converges("infiniband.yaml --skip-tags tune")
	e.prints(versions, newDriver+" "+newFirmware)
	e.prints("mstconfig -d 0000:3b:00.0 query LINK_TYPE_P1 | grep LINK_TYPE", "LINK_TYPE_P1 IB(1)")
	e.prints(addresses, "ib0 10.10.0.2/16 ib1 10.11.0.2/16")
}

func TestExampleInbox(t *testing.T) {
	// The flags in the address tell that an interface has connected mode.
	e := newExample(t, "inbox", "ipoib_rails: [{interface: mlx5_0/1, subnet: 10.30.0.0/16}]", hardware.HDR(), "sed -i s/^00/80/ /sys/class/net/ib0/address")
	e.converges("inbox.yaml --skip-tags driver,tune")
	e.prints(addresses+"; cd /sys/class/net/ib0; cat mode mtu", "ib0 10.30.0.2/16 connected 65520")
}

func TestExampleRoCE(t *testing.T) {
	card := hardware.HDR()
	card.LinkLayer, card.MTU = hardware.RoCE, 9000
	e := newExample(t, "roce", "", card, "")
	e.converges("roce.yaml --skip-tags driver,tune")
	e.prints(addresses+"; cd /srv/state; cat trust pfc tos", "ens1f0np0 10.20.0.2/16 dscp 0,0,0,1,0,0,0,0 106")
}

func TestExampleUpgrade(t *testing.T) {
	e := newExample(t, "infiniband", "", hardware.HDR(), "")
	e.converges("upgrade.yaml")
	e.prints(versions, newDriver+" "+newFirmware)
}

// These are the commands of docs/bring-up.md, on hosts that have nothing but what rdmasim up gives them.
func TestExamplesRunOnTheBareSimulator(t *testing.T) {
	t.Parallel()
	for _, example := range []struct {
		card       hardware.Card
		args, want string
	}{
		{hardware.HDR(), "infiniband.yaml --skip-tags tune,ipoib", "4 changed"},
		{hardware.RoCE100(), "roce.yaml --tags check,bandwidth", "0 changed"},
	} {
		t.Run(example.args, func(t *testing.T) {
			t.Parallel()
			cluster, folder := simtest.Start(t, sim.Options{Hosts: hardware.Alike(4, example.card)}), exampletest.Copy(t, examplesFolder, nil)
			addVendorFiles(t, folder)
			reporttest.WantAll(t, succeedIn(t, folder, append(strings.Fields(example.args), "-i", cluster.Inventory(), "-i", "simulated-hosts.yaml",
				"-e", "ofed_bundle=bundles firmware_images=firmware rdma_perftest_duration=1")...), example.want, "PASS", "4 ports measured")
		})
	}
}
