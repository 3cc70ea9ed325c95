package perftest

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/record"
)

// fixture is a local host with a tree of its own for /sys and /proc.
type fixture struct {
	*module.Host
	t         *testing.T
	root      string
	variables *value.Dict
}

// newFixtures returns hosts n1, n2 and so on, without devices.
func newFixtures(t *testing.T, count int) []*fixture {
	t.Helper()
	standIn, err := os.ReadFile("testdata/perftest")
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	fixtures := make([]*fixture, count)
	for i := range fixtures {
		f := &fixture{Host: moduletest.Host(t), t: t}
		f.Name = fmt.Sprintf("n%d", i+1)
		f.root = filepath.Join(folder, f.Name+" it's $(here)")
		f.variables = value.NewDict("rdma_sysroot", f.root)
		f.Variables = moduletest.Variables(f.variables)
		f.Environment = []string{"ROOT=" + f.root, "PATH=" + f.root + "/bin:" + os.Getenv("PATH")}
		f.write("", "proc/net/tcp", "", "bin/ib_write_bw", string(standIn), "bin/ip", "#!/bin/sh")
		fixtures[i] = f
	}
	return fixtures
}

// roceHosts returns hosts with one 100 Gb/s port each, at 192.0.2.1 and up.
func roceHosts(t *testing.T, count int) []*fixture {
	t.Helper()
	fixtures := newFixtures(t, count)
	for i, f := range fixtures {
		f.write("sys/class/infiniband/mlx5_0/ports/1",
			"state", "4: ACTIVE", "link_layer", "Ethernet", "rate", "100 Gb/sec (4X EDR)",
			"gids/2", fmt.Sprintf("0000:0000:0000:0000:0000:ffff:c000:02%02x", i+1), "gid_attrs/types/2", "IB/RoCE v1",
			"gids/3", fmt.Sprintf("0000:0000:0000:0000:0000:ffff:c000:02%02x", i+1), "gid_attrs/types/3", "RoCE v2")
	}
	return fixtures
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

func (f *fixture) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(f.root, name))
	return string(content)
}

func hostsOf(fixtures []*fixture) []*module.Host {
	hosts := make([]*module.Host, len(fixtures))
	for i, f := range fixtures {
		hosts[i] = f.Host
	}
	return hosts
}

// task is one run of rdma_perftest.
type task struct {
	arguments string
	fleet     module.Fleet
	// adjust may shorten the waits.
	adjust func(*timeouts)
}

func (k task) run(ctx context.Context, t *testing.T, hosts []*module.Host) module.FleetResult {
	t.Helper()
	wait := defaultTimeouts()
	wait.linger = 500 * time.Millisecond
	if k.adjust != nil {
		k.adjust(&wait)
	}
	mod := perftestModule(wait)
	var calls []module.Call
	for _, host := range hosts {
		call, err := mod.Bind(host, moduletest.YAML(t, k.arguments))
		if err != nil {
			t.Fatal(err)
		}
		calls = append(calls, call)
	}
	if k.fleet.Progress == nil {
		k.fleet.Progress = moduletest.Silent{}
	}
	return mod.RunFleet(ctx, k.fleet, calls)
}

func runPerftest(t *testing.T, fixtures []*fixture, arguments string) module.FleetResult {
	t.Helper()
	return task{arguments: arguments}.run(t.Context(), t, hostsOf(fixtures))
}

// expect compares the findings, what is untested and the coverage with want.
func expect(t *testing.T, fabric record.Update, want string) {
	t.Helper()
	var lines []string
	for _, f := range fabric.Findings {
		lines = append(lines, strings.Join(slices.Concat([]string{string(f.Severity), string(f.Code)}, f.Ports), " "))
		t.Logf("%s\n\t%s\n\t%s", f.Summary, strings.Join(f.Evidence, "\n\t"), f.Fix)
	}
	for _, u := range fabric.Untested {
		lines = append(lines, "untested "+u.Host)
		t.Logf("%+v", u)
	}
	if fabric.CoverageShort {
		lines = append(lines, "short")
	}
	if got := strings.Join(lines, "; "); got != want {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
}

func contains(t *testing.T, text any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(text), want) {
		t.Errorf("%q is not in: %v", want, text)
	}
}
