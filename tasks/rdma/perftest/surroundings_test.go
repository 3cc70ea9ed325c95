package perftest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const uncalibrated = `echo 'Correlation coefficient r^2: 0.61 < 0.9' >&2; figure=0.00`

func TestAFailedClockIsRetried(t *testing.T) {
	t.Parallel()
	for _, end := range []string{"client.sh", "server.sh"} {
		hosts := roceHosts(t, 2)
		hosts[0].write("", end, `[ -e "$ROOT/once" ] || { : >"$ROOT/once"; `+uncalibrated+"; }")
		fabric := runPerftest(t, hosts, "").Update
		expect(t, fabric, "")
		if runs := strings.Count(hosts[0].read("commands"), "\n"); runs != 3 || len(fabric.Tests) != 2 {
			t.Errorf("%s: %d runs for %d tests", end, runs, len(fabric.Tests))
		}
	}
}

func TestAClockThatAlwaysFailsAccusesNoPort(t *testing.T) {
	t.Parallel()
	hosts := roceHosts(t, 3)
	hosts[1].write("", "client.sh", `: >"$ROOT/../done.$port"; `+uncalibrated)
	fabric := runPerftest(t, hosts, "").Update
	expect(t, fabric, "warn test_error; untested n2; short")
	contains(t, fabric.Untested[0].Reason, "calibrate")
}

func TestProgramsAreLookedForInUsrLocalBin(t *testing.T) {
	t.Parallel()
	hosts := roceHosts(t, 2)
	const note = `echo "$PATH:" >"$ROOT/path."`
	hosts[0].Environment = []string{"ROOT=" + hosts[0].root, "PATH=" + hosts[0].root + "/bin:/usr/bin:/bin"}
	hosts[0].write("", "bin/ip", "#!/bin/sh\n"+note+"facts", "client.sh", note+"client", "server.sh", note+"server")
	expect(t, runPerftest(t, hosts, "").Update, "")
	for _, script := range []string{"facts", "client", "server"} {
		contains(t, hosts[0].read("path."+script), ":/usr/local/bin:")
	}
}

func TestAServerWhoseSocketIsHiddenIsTried(t *testing.T) {
	t.Parallel()
	hosts := roceHosts(t, 2)
	hosts[0].write("", "server.sh", `until [ -f "$ROOT/../done.$port" ]; do sleep 0.05; done; table; exit`)
	hasty := task{adjust: func(wait *timeouts) { wait.socket = roundTick }}
	hosts[1].write("", "server.sh", hosts[0].read("server.sh"))
	expect(t, hasty.run(t.Context(), t, hostsOf(hosts)).Update, "")
}

func TestGIDsThatSysfsHidesAreLeftToPerftest(t *testing.T) {
	t.Parallel()
	hosts := roceHosts(t, 2)
	for _, f := range hosts {
		if err := os.RemoveAll(filepath.Join(f.root, "sys/class/infiniband/mlx5_0/ports/1/gids")); err != nil {
			t.Fatal(err)
		}
	}
	fabric := runPerftest(t, hosts, "").Update
	expect(t, fabric, "")
	if command := fabric.Tests[0].ClientCommand; strings.Contains(command, " -x ") {
		t.Error(command)
	}
}
