package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/mellanox"
	"rdmarun/internal/sim/simtest"
)

const (
	newDriver   = "24.10-1.1.4.0"
	newFirmware = "20.43.1014"
)

// rollout is a cluster, and a folder that holds a bundle and an image for it.
type rollout struct {
	*testing.T
	cluster *sim.Cluster
	dir     string
}

func newRollout(t *testing.T, faults ...hardware.Fault) rollout {
	t.Helper()
	return newRolloutOn(t, sim.Options{Hosts: hardware.Alike(5, hardware.HDR()), Faults: faults})
}

func newRolloutOn(t *testing.T, cluster sim.Options) rollout {
	t.Helper()
	r := rollout{t, simtest.Start(t, cluster), t.TempDir()}
	const site = `
- import_playbook: rdmarun.upgrade
  vars: {rdma_upgrade_ofed: ofed.tgz, rdma_upgrade_firmware: new.bin, rdma_upgrade_serial: [1, 2],
    rdma_check_expect: {firmware: {MT_0000000223: 20.35.3006}, driver: inbox}}`
	if err := errors.Join(
		mellanox.WriteBundle(filepath.Join(r.dir, "ofed.tgz"), mellanox.Bundle{Version: newDriver, Distro: sim.Distro}),
		mellanox.WriteImage(filepath.Join(r.dir, "new.bin"), mellanox.Image{PSID: hardware.HDR().PSID, Version: newFirmware}),
		os.WriteFile(filepath.Join(r.dir, "site.yaml"), []byte(site), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	return r
}

// run checks the exit status, the hosts that are upgraded afterwards, and words of the output.
func (r rollout) run(args string, status int, upgraded, words string) string {
	r.Helper()
	command := exec.Command("rdmarun", append(strings.Fields(args), "-i", r.cluster.Inventory(), "-e", "rdma_perftest_iterations=200")...)
	command.Dir = r.dir
	output, _ := command.CombinedOutput()
	var done []string
	for _, host := range r.cluster.Hosts() {
		if host.Vendor().InstalledOFED() == newDriver && host.Vendor().Cards()[0].Running == newFirmware {
			done = append(done, strings.TrimPrefix(host.Name(), "node0"))
		}
	}
	if got := strings.Join(done, ""); command.ProcessState.ExitCode() != status || got != upgraded || !strings.Contains(string(output), words) {
		r.Fatalf("%s: %v with hosts %q upgraded, want %d, %q and %q:\n%s", args, command.ProcessState, got, status, upgraded, words, output)
	}
	return string(output)
}

func TestUpgradeGoesThroughEveryBatchOnce(t *testing.T) {
	t.Parallel()
	r := newRollout(t)
	r.run("upgrade", 2, "", "Set rdma_upgrade_ofed")
	r.run("upgrade -e rdma_upgrade_firmware=missing.bin", 1, "", "missing.bin")
	r.run("site.yaml --check", 0, "", "5 would change")
	r.run("site.yaml -e rdma_upgrade_serial=100%", 2, "", "Make rdma_upgrade_serial smaller")
	r.run("upgrade -l node03 -e rdma_upgrade_ofed=ofed.tgz -e rdma_upgrade_firmware=new.bin", 0, "3", "PASS")
	if output := r.run("site.yaml", 0, "12345", "4 changed"); strings.Contains(output, "mismatch") {
		t.Errorf("an intended version was called a mismatch:\n%s", output)
	}
	r.run("site.yaml -l node01", 0, "12345", " 0 changed")
}

func TestUpgradeStopsAtACanaryThatLostBandwidth(t *testing.T) {
	t.Parallel()
	r := newRollout(t, hardware.Fault{Kind: hardware.Slow, At: hardware.Everywhere, Share: 0.92, Firmware: newFirmware})
	r.run("site.yaml", 2, "1", "node01/mlx5_0/1: the upgrade took its bandwidth from 196")
	r.run("site.yaml", 2, "1", "it got worse with this upgrade in an earlier run")
	r.run("recheck", 3, "1", "fail regression: node01/mlx5_0/1")
	// The first canary, as a partner, must not hide the loss from the second.
	r.run("site.yaml -l !node01 --report-dir other", 2, "12", "node02/mlx5_0/1: the upgrade took its bandwidth from 196")
	if err := r.cluster.Repair(hardware.Everywhere); err != nil {
		t.Fatal(err)
	}
	r.run("recheck", 0, "12", "1 port fixed")
	r.run("site.yaml -l node01", 0, "12", " 0 changed")
}

func TestUpgradeStopsAtTheCanaryOfAnyKindOfCard(t *testing.T) {
	t.Parallel()
	hosts := hardware.Alike(6, hardware.HDR())
	for i := 3; i < len(hosts); i++ {
		hosts[i].Cards[0].PSID = "MT_0000000999"
	}
	r := newRolloutOn(t, sim.Options{Hosts: hosts, Faults: []hardware.Fault{{Kind: hardware.HugeLatency, At: "node04", Firmware: newFirmware}}})
	for name, psid := range map[string]string{"other.bin": "MT_0000000999", "foreign.bin": "MT_0000000111"} {
		if err := mellanox.WriteImage(filepath.Join(r.dir, name), mellanox.Image{PSID: psid, Version: newFirmware}); err != nil {
			t.Fatal(err)
		}
	}
	r.run("upgrade -e rdma_upgrade_ofed=ofed.tgz -e rdma_upgrade_firmware=foreign.bin", 2, "", "MT_0000000223, MT_0000000999")
	output := r.run("upgrade -e rdma_upgrade_ofed=ofed.tgz -e rdma_upgrade_firmware=*.bin", 2, "14", "batch 1 of 5: node[01,04]")
	if !strings.Contains(output, "failed: node04: node04/mlx5_0/1") || strings.Contains(output, "failed: node01") {
		t.Errorf("node04 alone should have failed:\n%s", output)
	}
}

// A canary that was slow before could not show a loss, so another follows it.
func TestUpgradeIsNotBlamedForAPortThatWasBad(t *testing.T) {
	t.Parallel()
	output := newRollout(t, hardware.Fault{Kind: hardware.Slow, At: "node01"}).run("site.yaml -l node0[1-3]", 3, "123", "as before the upgrade it has low_bandwidth")
	if !strings.Contains(output, "[Upgrade: batch 2 of 3] node02\n") {
		t.Errorf("no second canary:\n%s", output)
	}
}

func TestABatchThatFillsALeafTakesTurnsOnItsUplink(t *testing.T) {
	t.Parallel()
	r := newRolloutOn(t, sim.Options{Hosts: hardware.Alike(8, hardware.HDR()), Layout: hardware.Layout{HostsPerLeaf: 4, Uplinks: 1}})
	output := r.run(`site.yaml -e {"rdma_upgrade_serial":[1,3,4]}`, 0, "12345678", "PASS")
	if !strings.Contains(output, "] node[05-08]\n") || strings.Contains(output, "did not pass") {
		t.Errorf("no batch filled a leaf, or its tests met:\n%s", output)
	}
}

func TestUpgradePassesOverBusyHosts(t *testing.T) {
	t.Parallel()
	r := newRollout(t, hardware.Fault{Kind: hardware.ForeignProgram, At: "node01"}, hardware.Fault{Kind: hardware.ForeignProgram, At: "node04"})
	r.run("site.yaml --check", 5, "", "batch 2 of 2: node[03,05]")
	r.run("site.yaml -e rdma_upgrade_partners=node01,node04 -l node02", 5, "", "node02: left to upgrade: it cannot be tested")
	r.run("site.yaml", 5, "235", "INCOMPLETE: 2 hosts left to upgrade (node[01,04])")
}

func TestUpgradePassesOverHostsThatRefuseAStep(t *testing.T) {
	t.Parallel()
	hosts := hardware.Alike(3, hardware.HDR())
	hosts[0].Cards[0].VirtualFunctions = 2
	r := newRolloutOn(t, sim.Options{Hosts: hosts})
	// Draining would not help, so it is in no batch.
	for _, args := range []string{"upgrade -e rdma_upgrade_ofed=ofed.tgz", "upgrade -e rdma_upgrade_firmware=new.bin"} {
		if output := r.run(args+" --check", 5, "", "would destroy the virtual functions"); !strings.Contains(output, "batch 1 of 2: node02") {
			t.Errorf("node01 is in a batch:\n%s", output)
		}
	}
	// A reboot has no such obstacle, though a simulated host then refuses it.
	r.run("site.yaml --check -e rdma_upgrade_activate=reboot", 2, "", "batch 1 of 2: node01")
	// Without staging only the step itself finds out, as it would of a job that has just begun.
	r.run("site.yaml -l node0[1-2] --skip-tags stage", 5, "2", "node01: left to upgrade: a step was refused")
}

func TestUpgradeDisturbsNobodyIfAHostCannotBeStaged(t *testing.T) {
	t.Parallel()
	newRollout(t, hardware.Fault{Kind: hardware.Unreachable, At: "node05"}).run("site.yaml", 4, "", "unreachable")
}
