package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rdmarun/internal/record"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
	"rdmarun/report/runs"
)

// workshop is a cluster that is validated, worked on and rechecked.
type workshop struct {
	*testing.T
	*sim.Cluster
	dir string
}

func newWorkshop(t *testing.T, hosts int, faults ...hardware.Fault) workshop {
	t.Helper()
	w := openWorkshop(t, sim.Options{Hosts: hardware.Alike(hosts, hardware.HDR()), Faults: faults})
	w.run(quickly, 3)
	return w
}

const quickly = "validate -e rdma_perftest_duration=1 --skip-tags latency"

func openWorkshop(t *testing.T, options sim.Options) workshop {
	t.Helper()
	t.Parallel()
	return workshop{t, simtest.Start(t, options), t.TempDir()}
}

// moveOut leaves the report folder with the latest report alone, as no run of its own.
func (w workshop) moveOut() {
	w.Helper()
	w.do(os.Rename(filepath.Join(w.dir, "reports"), filepath.Join(w.dir, "away")))
	w.do(os.Mkdir(filepath.Join(w.dir, "reports"), 0o700))
	w.do(os.Symlink("../away/latest", filepath.Join(w.dir, "reports/latest")))
}

func (w workshop) do(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w workshop) run(args string, status int) string {
	w.Helper()
	command := exec.Command("rdmarun", append(strings.Fields(args), "-i", w.Inventory())...)
	command.Dir = w.dir
	output, _ := command.CombinedOutput()
	if command.ProcessState.ExitCode() != status {
		w.Fatalf("%s: %v, want %d:\n%s", args, command.ProcessState, status, output)
	}
	return string(output)
}

// recheck takes up the latest report, and checks each port's outcome and words of the output.
func (w workshop) recheck(flags string, status int, outcomes string, words ...string) *record.Record {
	w.Helper()
	output := w.run("recheck reports/latest/report.json "+flags, status)
	rec, err := runs.Read(filepath.Join(w.dir, "reports/latest"))
	w.do(err)
	var got []string
	for _, port := range rec.Recheck.Ports {
		got = append(got, fmt.Sprint(port.Port, " ", port.Outcome))
	}
	if strings.Join(got, ", ") != outcomes || rec.Run.Kind != record.KindRecheck {
		w.Fatalf("got %q, want %q:\n%s", got, outcomes, output)
	}
	for _, word := range words {
		if !strings.Contains(output, word) {
			w.Errorf("%q is not in:\n%s", word, output)
		}
	}
	return rec
}

func TestRecheckFollowsARepairAndForgetsNothing(t *testing.T) {
	w := newWorkshop(t, 7, hardware.Fault{Kind: hardware.Slow, At: "node02"}, hardware.Fault{Kind: hardware.PCIeX8, At: "node06"})
	w.do(w.Repair("node06"))
	w.do(w.SwapCard("node06/mlx5_0/1", "mlx5_3"))
	w.do(w.MoveCable("node06/mlx5_0/1"))
	rec := w.recheck("-l node06", 0, "node06/mlx5_3/1 mended", "card was swapped", "cable moved", "still open")
	if len(rec.Hosts) != 4 || !strings.Contains(rec.Tests[0].ClientCommand, "-D 1 ") {
		t.Errorf("want 4 hosts and the report's duration, got %d and %s", len(rec.Hosts), rec.Tests[0].ClientCommand)
	}
	w.do(w.Break(hardware.Fault{Kind: hardware.Unreachable, At: "node02"}))
	w.recheck("", 4, "node02/mlx5_0/1 not_measured")
	w.do(w.Repair("node02"))
	w.do(w.Break(hardware.Fault{Kind: hardware.SlowLink, At: "node02"}))
	w.recheck("", 3, "node02/mlx5_0/1 still_failing", "link_degraded")
	w.do(w.Repair("node02"))
	w.recheck("-e rdma_perftest_qps=1", 0, "node02/mlx5_0/1 mended", "rdma_perftest_qps=1")
	if output := w.run("recheck reports/latest", 0); !strings.Contains(output, "Nothing to recheck") {
		t.Error(output)
	}
}

func TestRecheckIsNotMisledByABadPartner(t *testing.T) {
	w := newWorkshop(t, 7, hardware.Fault{Kind: hardware.PortDown, At: "node02"})
	w.do(w.Repair("all"))
	w.recheck("-e {\"rdma_recheck_partners\":[]}", 5, "node02/mlx5_0/1 not_measured")
	w.do(w.Break(hardware.Fault{Kind: hardware.Slow, At: "node01"}))
	w.recheck("", 0, "node02/mlx5_0/1 mended", "warn low_bandwidth: node01")
}

// tells runs a command that takes no inventory, and checks words of its output.
func (w workshop) tells(args string, status int, words string) {
	w.Helper()
	command := exec.Command("rdmarun", strings.Fields(args)...)
	command.Dir = w.dir
	if output, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != status || !strings.Contains(string(output), words) {
		w.Fatalf("%s: %v, want %d and %q:\n%s", args, command.ProcessState, status, words, output)
	}
}

func TestALinkIsFoundRecheckedAndMended(t *testing.T) {
	const link = "leaf2 port 33 → spine1 port 2"
	w := openWorkshop(t, sim.Options{Hosts: hardware.Alike(6, hardware.HDR()), Layout: hardware.Layout{HostsPerLeaf: 2, Uplinks: 2}})
	w.run(quickly, 0)
	sound, err := os.Readlink(filepath.Join(w.dir, "reports/latest"))
	w.do(err)
	w.do(w.Break(hardware.Fault{Kind: "slow-uplink-send", At: "leaf2/33"}))
	w.run(quickly, 3)
	w.tells("diff reports/"+sound+" reports/latest", 3, "worse:       leaf2 port 33 to spine1 port 2")
	w.recheck("", 3, "", "still failing: "+link)
	w.do(w.Repair("all"))
	w.run("validate --tags topology", 0)
	w.tells("status", 3, link)
	w.recheck("", 0, "", "fixed: "+link)
	w.tells("status", 0, "PASS")

	w.do(w.Break(hardware.Fault{Kind: "uplink-down", At: "leaf3/34"}))
	w.run("validate --tags topology", 3)
	w.tells("status", 3, "the link from leaf3 port 34 to spine2 port 3 is gone")
	w.do(w.Repair("all"))
	w.recheck("", 0, "", "fixed: leaf3 port 34 ↔ spine2 port 3")
	w.tells("status", 0, "PASS")
}

func TestARecheckThatSkipsItsWorkDoesNotPass(t *testing.T) {
	w := newWorkshop(t, 2, hardware.Fault{Kind: hardware.PortDown, At: "node02"})
	w.run("recheck reports/latest --report-dir other --start-at-task=Compare*", 5)
	if output := w.run("recheck reports/latest -e rdma_perftest_duration={{inventory_hostname}}", 2); !strings.Contains(output, "fail port_down") {
		t.Errorf("a bad setting of the tests kept the checks from running:\n%s", output)
	}
}

func TestRecheckTakesAReportAsData(t *testing.T) {
	w := newWorkshop(t, 2, hardware.Fault{Kind: hardware.PortDown, At: "node02"})
	text, err := os.ReadFile(filepath.Join(w.dir, "reports/latest/report.json"))
	w.do(err)
	for setting, want := range map[string]struct {
		status int
		words  string
	}{
		`"extra_args": "--mmap=x", `: {1, "rdma_perftest_extra_args"},
		`"qps": "{{ 1 + 1 }}", `:     {2, "{{ 1 + 1 }}"},
	} {
		w.do(os.WriteFile(filepath.Join(w.dir, "edited.json"), []byte(strings.Replace(string(text), `"duration"`, setting+`"duration"`, 1)), 0o600))
		if output := w.run("recheck edited.json", want.status); !strings.Contains(output, want.words) {
			t.Errorf("%s:\n%s", setting, output)
		}
	}
}

func TestRecheckOfARegressionNeedsOnlyItsReport(t *testing.T) {
	w := openWorkshop(t, sim.Options{Hosts: hardware.Alike(2, hardware.HDR())})
	w.run(quickly, 0)
	w.do(w.Break(hardware.Fault{Kind: hardware.Slow, At: "all", Share: 0.93}))
	w.run(quickly, 0)
	w.moveOut()
	w.recheck("", 0, "node01/mlx5_0/1 warned, node02/mlx5_0/1 warned", "the warning regression lasts")
	w.do(w.Repair("all"))
	w.recheck("", 0, "node01/mlx5_0/1 mended, node02/mlx5_0/1 mended")
}

func TestACardThatVanishedEverywhereIsFatalAndFailsARecheck(t *testing.T) {
	w := openWorkshop(t, sim.Options{Hosts: hardware.Alike(2, hardware.HDR(), hardware.HDR())})
	w.run(quickly, 0)
	for _, port := range []string{"node01/mlx5_1/1", "node02/mlx5_1/1"} {
		w.do(w.Break(hardware.Fault{Kind: hardware.CardGone, At: port}))
	}
	w.run(quickly+" -t bandwidth -e rdma_perftest_fatal=true", 2)
	if output := w.run(quickly+" -e rdma_check_ignore=node01/mlx5_1", 3); strings.Contains(output, "device_missing: node01") {
		t.Error(output)
	}
	w.run(quickly+" -e rdma_check_fatal=true", 2)
	w.moveOut()
	if output := w.run("recheck reports/latest -e rdma_perftest_duration=1", 3); !strings.Contains(output, "still failing: node02/mlx5_1/1") {
		t.Error(output)
	}
}
