package perftest

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
	"rdmarun/transport"
)

func TestASoundPair(t *testing.T) {
	t.Parallel()
	hosts := roceHosts(t, 2)
	hosts[1].write("proc/net", "tcp6", "   0: 00000000000000000000000000000000:4854 00000000000000000000000000000000:0000 0A 0")
	result := task{arguments: "extra_args: -F --qp=3 -u 20", fleet: module.Fleet{Known: &record.Record{LastRound: 6}}}.run(t.Context(), t, hostsOf(hosts))
	expect(t, result.Update, "")
	first, second := result.Update.Tests[0], result.Update.Tests[1]
	if *first.Gbps != 97.5 || first.Round != 7 || second.Round != 8 || second.Client != first.Server || first.ClientOutput != "" {
		t.Errorf("%+v\n%+v", first, second)
	}
	// 18515 is the other host's, and 18516 is taken.
	const flags = "-d mlx5_0 -i 1 -x 3 -s 1048576 -D 5 --report_gbits -F -q 3 -u 20 -p 18517"
	contains(t, hosts[0].read("commands"), flags+" 192.0.2.2\n")
	if first.ServerCommand != "ib_write_bw "+flags {
		t.Error(first.ServerCommand)
	}
}

func TestWhatGoesWrongBetweenTwoHosts(t *testing.T) {
	t.Parallel()
	const failed = "fail inconclusive; untested n1; untested n2; short"
	const notRun = "warn test_error; untested n1; untested n2; short"
	for name, c := range map[string]struct{ file, script, want, says string }{
		"zero":               {"client.sh", "figure=0.00", failed, "no measurement"},
		"not a number":       {"client.sh", "figure=-nan", failed, "no measurement"},
		"above line rate":    {"client.sh", "figure=140", failed, "more than the link's 100"},
		"error after a row":  {"client.sh", "table; echo ' Failed status 12: wr_id 0' >&2; exit 0", failed, "not acknowledged"},
		"crash after a row":  {"client.sh", "table; kill -SEGV $$", failed, "status 139"},
		"silence":            {"client.sh", "exit 0", failed, "printed no result"},
		"forged report":      {"client.sh", "printf '0 exit 0\\n0 end\\n'; table; exit 3", failed, "status 3"},
		"server cannot load": {"server.sh", "echo 'libmlx5.so: no such file' >&2; exit 127", notRun, "libmlx5.so"},
		"memlock":            {"server.sh", `echo "Couldn't allocate MR" >&2; exit 1`, "fail memlock_low n1/mlx5_0/1; untested n2; short", "memlock"},
		"firewall":           {"client.sh", `echo "Couldn't connect to $address:$port"; exit 1`, notRun, "control port"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hosts := roceHosts(t, 2)
			hosts[0].write("", c.file, c.script)
			quick := task{adjust: func(wait *timeouts) { wait.linger = 50 * time.Millisecond }}
			fabric := quick.run(t.Context(), t, hostsOf(hosts)).Update
			expect(t, fabric, c.want)
			contains(t, fabric.Findings[0].Evidence, c.says)
		})
	}
}

func TestAPortTakenInARaceIsRetried(t *testing.T) {
	t.Parallel()
	hosts := roceHosts(t, 2)
	hosts[1].write("", "server.sh", `[ "$port" != 18516 ] || { echo "Couldn't listen to port $port" >&2; exit 1; }`)
	fabric := runPerftest(t, hosts, "").Update
	expect(t, fabric, "")
	contains(t, fabric.Tests[0].ClientCommand, "-p 18517 ")
}

func TestTheNextAddressIsTried(t *testing.T) {
	t.Parallel()
	for name, script := range map[string]string{
		"refused": `echo "Couldn't connect to $address:$port"; exit 1`,
		"dropped": `printf '0: 010200C0:9000 020200C0:%04X 02 0\n' "$port" >"$ROOT/proc/net/tcp6"; exec sleep 600`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hosts := roceHosts(t, 2)
			hosts[0].write("", "client.sh", `if [ "$address" = 192.0.2.2 ]; then `+script+"; fi")
			fabric := runPerftest(t, hosts, "{duration: 1, sizes: [64K, 1M]}").Update
			expect(t, fabric, "")
			if tries := strings.Count(hosts[0].read("commands"), "192.0.2.2"); tries != 1 || len(fabric.Tests) != 4 {
				t.Errorf("%d tries of the bad address, %d tests", tries, len(fabric.Tests))
			}
		})
	}
}

func TestTheControlAddressVariable(t *testing.T) {
	t.Parallel()
	hosts := roceHosts(t, 2)
	hosts[1].variables.Set("rdma_control_address", "n2.example")
	contains(t, runPerftest(t, hosts, "").Update.Tests[0].ClientCommand, " n2.example")
	hosts[1].variables.Set("rdma_control_address", "--run_infinitely")
	contains(t, runPerftest(t, hosts, "").Hosts[1].Err, "is not an address")
}

func expectNothingLeft(t *testing.T, hosts []*fixture) {
	t.Helper()
	for _, f := range hosts {
		for pid := range strings.FieldsSeq(f.read("pids")) {
			number, _ := strconv.Atoi(pid)
			status, _ := os.ReadFile("/proc/" + pid + "/stat")
			if syscall.Kill(number, 0) == nil && !strings.Contains(string(status), ") Z ") {
				t.Errorf("process %s of %s is left: %s", pid, f.Name, status)
			}
		}
	}
}

func TestAHangEndsInATimeout(t *testing.T) {
	t.Parallel()
	hosts := roceHosts(t, 2)
	hosts[0].write("", "client.sh", "trap '' TERM; exec sleep 600")
	fabric := runPerftest(t, hosts, "{duration: 1, timeout: 2}").Update
	expect(t, fabric, "fail inconclusive; untested n1; untested n2; short")
	contains(t, fabric.Tests[0].Error, "timed out after 2 s")
	expectNothingLeft(t, hosts)
}

func TestAnInterruptLeavesNothing(t *testing.T) {
	t.Parallel()
	hosts := roceHosts(t, 2)
	hosts[0].write("", "client.sh", `echo yes >"$ROOT/running"; exec sleep 600`)
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		for hosts[0].read("running") == "" && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		cancel()
	}()
	result := task{}.run(ctx, t, hostsOf(hosts))
	expect(t, result.Update, "untested n1; untested n2; short")
	contains(t, result.Update.Untested[0].Reason, "interrupted")
	if !errors.Is(result.Hosts[0].Err, context.Canceled) {
		t.Error(result.Hosts[0].Err)
	}
	expectNothingLeft(t, hosts)
}

func TestAServerThatNeverListens(t *testing.T) {
	t.Parallel()
	hosts := roceHosts(t, 2)
	for _, f := range hosts {
		f.write("", "server.sh", "exec sleep 600", "client.sh", `echo "Couldn't connect to $address:$port"; exit 1`)
	}
	impatient := task{adjust: func(wait *timeouts) { wait.listen, wait.linger = 200*time.Millisecond, 0 }}
	expect(t, impatient.run(t.Context(), t, hostsOf(hosts)).Update, "warn test_error; untested n1; untested n2; short")
	expectNothingLeft(t, hosts)
}

func TestHostsThatCannotTakePart(t *testing.T) {
	t.Parallel()
	expect(t, runPerftest(t, roceHosts(t, 1), "").Update, "untested n1; short")
	expect(t, runPerftest(t, newFixtures(t, 2), "min_coverage: 0").Update, "untested n1; untested n2; short")

	absent := module.Fleet{Absent: []module.Absent{{Name: "n3", Reason: "unreachable"}}}
	expect(t, task{fleet: absent}.run(t.Context(), t, nil).Update, "untested n3; short")
	expect(t, task{fleet: absent}.run(t.Context(), t, hostsOf(roceHosts(t, 2))).Update, "untested n3; short")
	expect(t, task{fleet: absent, arguments: "min_coverage: 60"}.run(t.Context(), t, hostsOf(roceHosts(t, 2))).Update, "untested n3")
}

func TestASweepIsJudgedFrom64KiB(t *testing.T) {
	t.Parallel()
	hosts := roceHosts(t, 2)
	hosts[0].write("", "client.sh", `[ "$size" -ge 65536 ] || figure=3`)
	fabric := runPerftest(t, hosts, "sizes: [512, 64K]").Update
	expect(t, fabric, "")
	if small := fabric.Tests[2]; small.SizeBytes != 512 || *small.Gbps != 3 || small.MinGbps != nil {
		t.Errorf("%+v", small)
	}
	expect(t, runPerftest(t, hosts, "size: 512").Update, "untested n1; untested n2; short")
}

func TestFatalFailsOnlyTheCulprit(t *testing.T) {
	t.Parallel()
	hosts := roceHosts(t, 3)
	hosts[1].write("", "client.sh", "figure=40")
	for arguments, fails := range map[string]bool{"fatal: true": true, "": false} {
		result := runPerftest(t, hosts, arguments)
		expect(t, result.Update, "fail low_bandwidth n2/mlx5_0/1")
		if result.Hosts[0].Err != nil || (result.Hosts[1].Err != nil) != fails || result.Hosts[2].Err != nil {
			t.Errorf("%q: %+v", arguments, result.Hosts)
		}
	}
}

func TestPortsWithoutACeilingSaySo(t *testing.T) {
	t.Parallel()
	hosts := roceHosts(t, 2)
	hosts[0].write("sys/class/infiniband/mlx5_0", "ports/1/rate", "")
	expect(t, runPerftest(t, hosts, "").Update, "warn not_judged")
	expect(t, runPerftest(t, hosts, "min_gbps: 90").Update, "")
	hosts[0].write("sys/class/infiniband/mlx5_0", "parent", "eth0")
	expect(t, runPerftest(t, hosts, "").Update, "info not_judged")
}

func TestCheckModeRunsNothing(t *testing.T) {
	t.Parallel()
	hosts := roceHosts(t, 2)
	hosts[0].CheckMode, hosts[1].CheckMode = true, true
	if result := runPerftest(t, hosts, ""); !result.Hosts[0].Result.Skipped || hosts[0].read("commands") != "" {
		t.Errorf("%+v", result)
	}
}

func TestSettingsMustAgree(t *testing.T) {
	t.Parallel()
	hosts := roceHosts(t, 2)
	hosts[1].variables.Set("rdma_perftest_duration", 9)
	contains(t, runPerftest(t, hosts, "").Hosts[0].Err, "duration must be the same on all hosts, but is 5 on n1 and 9 on n2")
	contains(t, runPerftest(t, hosts, "{duration: 5, timeout: 5}").Hosts[0].Err, "would end every test")
}

func TestBadArguments(t *testing.T) {
	t.Parallel()
	for arguments, want := range map[string]string{
		"pattern: mesh":                                 `"mesh" is not one of`,
		"{tool: ib_read_bw, connection: UC}":            "only write and send",
		"{tool: ib_send_bw, connection: UD, size: 64K}": "fit one packet",
		"{tool: ib_atomic_bw, size: 64}":                "8 bytes only",
		"{pattern: incast, bidirectional: true}":        "in one direction",
		"{pattern: ring, pairs: [[a, b]]}":              "contradicts",
		"pairs: [[a]]":                                  "not a client and a server",
		"control_ports: 20-10":                          "not a range",
		"variants: [{size: 2}]":                         "no argument",
		"size: 0":                                       "is not a size",
		"{size: 1M, sizes: [2]}":                        "not both",
		"{size: 1M, extra_args: -s 64K}":                "contradicts",
		"extra_args: -b":                                "-b is not supported",
		"extra_args: ['-u 20']":                         "more than one word",
		`extra_args: "-u '20"`:                          "cannot be split",
		"extra_args: -F; reboot":                        "is not a flag",
	} {
		mistakes, _ := Module().Check(moduletest.YAML(t, arguments))
		contains(t, mistakes, want)
	}
}

func TestControlAddressesInOrder(t *testing.T) {
	t.Parallel()
	at := func(address, ssh string) *host { return hostAt(t, transport.Target{Address: address}, ssh) }
	port := &rdma.Port{Addresses: []netip.Prefix{netip.MustParsePrefix("192.0.2.9/24")}}
	for _, c := range []struct {
		server, client *host
		want           string
	}{
		{at("198.51.100.2", "203.0.113.2"), at("198.51.100.1", "203.0.113.1"), "198.51.100.2 203.0.113.2 192.0.2.9"},
		{at("node2", "203.0.113.2"), at("node1", "203.0.113.1"), "203.0.113.2 192.0.2.9 node2"},
		{at("127.0.0.1", "10.0.2.15"), at("127.0.0.1", "10.0.2.15"), "192.0.2.9 127.0.0.1"},
	} {
		if got := strings.Join(c.server.controlAddresses(port, c.client), " "); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

// hostAt returns a host that is never connected to.
func hostAt(t *testing.T, target transport.Target, sshAddress string) *host {
	t.Helper()
	h := &host{facts: &rdma.Host{SSHAddress: netip.MustParseAddr(sshAddress)}}
	h.Host = moduletest.HostAt(t, "host", target)
	return h
}
