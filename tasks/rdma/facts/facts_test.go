package facts

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
)

func factsOf(t *testing.T, f *fixture) (text string, warnings []string) {
	t.Helper()
	result, err := moduletest.Run(t, Module(), f.Host, "")
	if err != nil || result.Changed {
		t.Fatal(err, result.Changed)
	}
	return value.JSON(result.Facts, ""), result.Warnings
}

func TestFactsOfACardBehindABridge(t *testing.T) {
	f := newFixture(t)
	const bridge = "sys/devices/pci0000:3a/0000:3a:00.0"
	f.write(bridge, "max_link_speed", "8.0 GT/s PCIe", "max_link_width", "16")
	f.write(bridge+"/0000:3b:00.0", "numa_node", "0", "net/ib0/mtu", "2044",
		"current_link_speed", "8.0 GT/s PCIe", "current_link_width", "16", "max_link_speed", "16.0 GT/s PCIe", "max_link_width", "16")
	f.write("sys/class/infiniband/ibp59s0", "fw_ver", "20.39.1002", "board_id", "MT_0000000223",
		"ports/1/state", "4: ACTIVE", "ports/1/link_layer", "InfiniBand", "ports/1/rate", "200 Gb/sec (4X HDR)", "ports/1/lid", "0x1a")
	f.write("bin", "ip", "#!/bin/sh\necho '4: ib0    inet 198.51.100.7/22 brd 198.51.103.255 scope global ib0'")
	if err := os.Symlink(filepath.Join(f.root, bridge, "0000:3b:00.0"), filepath.Join(f.root, "sys/class/infiniband/ibp59s0/device")); err != nil {
		t.Fatal(err)
	}
	facts, _ := factsOf(t, f)
	for _, want := range []string{
		`"id":"n1/ibp59s0/1"`, `"firmware":"20.39.1002"`, `"pci_address":"0000:3b:00.0"`, `"ceiling_gbps":100.8`, `"lid":26`,
		`"slot":{"speed":8.0,"width":16}`, `"numa_node":0`, `"netdev":"ib0"`, `"addresses":["198.51.100.7/22"]`,
	} {
		contains(t, facts, want)
	}
}

func TestFactsOfSoftRoCE(t *testing.T) {
	f := newFixture(t)
	const port = "sys/class/infiniband/any name/ports/1"
	for i := range 1024 {
		f.write(port, fmt.Sprint("gids/", i), "0000:0000:0000:0000:0000:0000:0000:0000")
	}
	f.write(port, "../../parent", "ens4", "state", "4: ACTIVE", "link_layer", "Ethernet", "rate", "2.5 Gb/sec (1X SDR)",
		"gids/21", "0000:0000:0000:0000:0000:ffff:0a4d:010b", "gid_attrs/types/21", "RoCE v2", "gid_attrs/ndevs/21", "ens4")
	f.write("", "sys/class/net/ens4/mtu", "9000", "proc/net/route", "Iface\tDestination\tGateway\nens4\t00004D0A\t00000000\t0001\t0\t0\t0\t0000FFFF\t0\t0\t0")
	facts, _ := factsOf(t, f)
	for _, want := range []string{
		`"soft":true`, `"ceiling_gbps":null`, `"mtu":9000`, `"addresses":["10.77.1.11/16"]`,
		`"gids":[{"index":21,"address":"10.77.1.11","type":"RoCE v2","netdev":"ens4"}]`,
	} {
		contains(t, facts, want)
	}
}

func TestOneUnreadablePortSpoilsNoOther(t *testing.T) {
	f := newFixture(t)
	f.write("sys/class/infiniband/mlx5_0/ports/1", "state", "4: ACTIVE", "link_layer", "Ethernet", "rate", "100 Gb/sec (4X EDR)")
	// A folder fails to read even for root.
	f.write("sys/class/infiniband", "mlx5_0/ports/2/state/x", "", "mlx5_0/ports/2/link_layer", "Ethernet", "bare/fw_ver", "1")
	facts, warnings := factsOf(t, f)
	contains(t, facts, `"port":1,"state":"ACTIVE"`)
	contains(t, facts, `"port":2,"state":null`)
	contains(t, warnings, "[the ports of bare cannot be read mlx5_0/2: its state cannot be read]")
}

func TestFactsOfAHostWithoutRDMA(t *testing.T) {
	facts, _ := factsOf(t, newFixture(t))
	contains(t, facts, `{"rdma":{"devices":[],"ports":[]}}`)
}

func TestFactsRefuseARelativeSysroot(t *testing.T) {
	host := moduletest.Host(t)
	host.Variables = moduletest.Variables(value.NewDict("rdma_sysroot", "srv/root"))
	_, err := moduletest.Run(t, Module(), host, "")
	contains(t, fmt.Sprint(err), "rdma_sysroot must be an absolute path")
}

// fixture is a local host with a tree of its own for /sys and /proc.
type fixture struct {
	*module.Host
	t    *testing.T
	root string
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{Host: moduletest.Host(t), t: t, root: filepath.Join(t.TempDir(), "it's $(here)")}
	f.Name, f.Variables = "n1", moduletest.Variables(value.NewDict("rdma_sysroot", f.root))
	f.Environment = []string{"PATH=" + f.root + "/bin:" + os.Getenv("PATH")}
	f.write("bin", "ip", "#!/bin/sh")
	return f
}

// write takes names and contents in turn.
func (f *fixture) write(folder string, files ...string) {
	f.t.Helper()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(f.root, folder, file[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			f.t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(file[1]+"\n"), 0o755); err != nil {
			f.t.Fatal(err)
		}
	}
}

func contains(t *testing.T, text any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(text), want) {
		t.Errorf("%q is not in: %v", want, text)
	}
}
