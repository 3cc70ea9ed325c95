package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/report"
	"rdmarun/report/reporttest"
)

const acceptQuickly = "accept --duration 2s -e rdma_perftest_duration=1 "

func (w workshop) export(format string) string {
	w.Helper()
	text, err := exec.Command("rdmarun", "report", filepath.Join(w.dir, "reports/latest"), "--format", format).Output()
	w.do(err)
	return string(text)
}

// sheet compares the criteria that are not met with want.
func (w workshop) sheet(status record.Verdict, want string) *record.Acceptance {
	w.Helper()
	a := w.latest().Acceptance
	rows := lists.Filter(report.CriterionRows(a), func(row report.CriterionRow) bool { return row.Result != record.ResultPass })
	if got := strings.Join(lists.Map(rows, func(row report.CriterionRow) string { return row.Name + " " + row.Word }), ", "); got != want || a.Status != status {
		w.Fatalf("got %s: %s\nwant %s: %s\n%q\n%v", a.Status, got, status, want, lists.FlatMap(rows, func(row report.CriterionRow) []string { return row.Remarks }), a.Repairs)
	}
	return a
}

func TestAClusterIsAcceptedAfterItsRepairs(t *testing.T) {
	const dim, flapping = "node05/mlx5_0/1", "node07/mlx5_0/1"
	w := openWorkshop(t, sim.Options{Hosts: hardware.Alike(8, hardware.HDR()), Layout: hardware.Layout{HostsPerLeaf: 4}, Faults: []hardware.Fault{
		{Kind: hardware.DimModule, At: dim}, {Kind: hardware.Flapping, At: flapping}, {Kind: hardware.SlowUplink, At: "leaf1/33"},
	}})
	plan := "Hall 2;;;\nCable;Rack;U;Host;HCA;Switch;Port\n"
	for i := range 8 {
		plan += fmt.Sprintf("C%d;R%d;%d;NODE%02d.example.org;mlx5_0;leaf%[2]d;%[5]d.0\n", i+1, i/4+1, 10+i%4, i+1, i%4+1)
	}
	w.do(os.WriteFile(filepath.Join(w.dir, "plan.csv"), []byte(plan), 0o600))
	swap := hardware.Work{Port: "node01/mlx5_0/1", Other: "node02/mlx5_0/1", SwapCables: true}
	w.do(w.Work(swap))

	reporttest.WantAll(t, w.run(acceptQuickly+"--plan plan.csv", 3), "NOT ACCEPTED", "4 repairs to do", "6 of 8 cables match; 4 are not in the plan", "Swap the cables in leaf1 port")
	racks := report.RepairsByRack(w.sheet(record.VerdictFail, "cabling not met, link_health not met, links not met, bisection not met, gpu_memory not tested, collectives not tested"))
	if got := fmt.Sprint(lists.Map(racks, func(r report.RackRepairs) string { return fmt.Sprint(r.Rack, "=", len(r.Repairs)) })); got != "[=1 R1=1 R2=2]" {
		t.Error(got)
	}
	reporttest.WantAll(t, w.export("assets"), "card,node01/mlx5_0,", ",SIM00000001,", "module,"+dim+",Simulated,", ",leaf2 port 1,C5", "switch,spine1,", ",27.2012.1010,", "module,leaf1 port 33,")

	w.do(w.Work(swap))
	w.do(w.Repair("leaf1"))
	w.do(w.Work(hardware.Work{Port: flapping, NewModule: true}))
	reporttest.WantAll(t, w.run("recheck --strict", 3), "it still has the same module or cable, SIMM000005", "serial number SIMM000007 is now", "1 repair to do")
	w.sheet(record.VerdictFail, "link_health not met, bisection not tested, gpu_memory not tested, collectives not tested")

	w.do(w.Repair(dim))
	w.do(w.Work(hardware.Work{Port: dim, NewModule: true}))
	reporttest.WantAll(t, w.run("recheck", 0), "NOT YET ACCEPTED", "run accept --tags bisection")
	w.run(acceptQuickly+"--tags bisection", 0)
	if rows := report.CriterionRows(w.sheet(record.VerdictPass, "gpu_memory not tested, collectives not tested")); rows[len(rows)-1].Proofs != "run 1: 4, run 2: 3, run 3: 1" {
		t.Errorf("the burn-in was proved by %s", rows[len(rows)-1].Proofs)
	}
	reporttest.WantAll(t, w.export("html"), "ACCEPTED</b>", "no host has a GPU", "name, date, signature")

	w.run("validate -t topology --plan plan.csv", 0)
	w.do(os.WriteFile(filepath.Join(w.dir, "found.csv"), []byte(w.export("plan")), 0o600))
	reporttest.WantAll(t, w.export("plan"), "node01,mlx5_0/1,R1,10,leaf1,1,,,C1")
	reporttest.WantAll(t, w.run("validate -t topology --plan found.csv --strict", 0), "12 of 12 cables match\n")
}

func TestASheetMeetsOnlyWhatWasTested(t *testing.T) {
	w := openWorkshop(t, sim.Options{Hosts: hardware.Alike(3, hardware.HDR()), Faults: []hardware.Fault{{Kind: hardware.Unreachable, At: "node03"}}})
	const inapplicable = "links not tested, bisection not tested, gpu_memory not tested, collectives not tested, burn_in not tested"
	w.run(acceptQuickly+"--skip-tags bisection,burn-in,latency", 4)
	w.sheet(record.VerdictIncomplete, "hosts tested in part, cabling not tested, link_health tested in part, bandwidth tested in part, latency not tested, "+inapplicable)
	w.do(w.Repair("node03"))
	w.run(acceptQuickly+"--tags bandwidth,latency", 5)
	w.sheet(record.VerdictIncomplete, "cabling not tested, "+inapplicable)
	w.run(acceptQuickly+"--tags bisection,burn-in", 0)
	w.sheet(record.VerdictPass, "cabling not tested, links not tested, gpu_memory not tested, collectives not tested")
}

func TestAFaultIsFollowedWithItsModule(t *testing.T) {
	const from, to = "node01/mlx5_0/1", "node02/mlx5_0/1"
	w := openWorkshop(t, sim.Options{Hosts: hardware.Alike(2, hardware.HDR()), Faults: []hardware.Fault{{Kind: hardware.DimModule, At: from}}})
	w.run("validate -t check", 0)
	w.do(w.Work(hardware.Work{Port: from, Other: to}))
	w.do(w.Repair(from))
	w.do(w.Break(hardware.Fault{Kind: hardware.DimModule, At: to}))
	reporttest.WantAll(t, w.run("validate -t check --strict", 3), "Replace the module or cable SIMM000001: the fault moved with it from "+from, "FAIL: warnings count against this run")
	if trends := w.latest().Modules; len(trends) != 1 || len(trends[0].Samples) != 2 || trends[0].Samples[0].Port != from {
		t.Errorf("%+v", trends)
	}
}

func TestACableThatStillErrsFailsItsRecheck(t *testing.T) {
	w := openWorkshop(t, sim.Options{Hosts: hardware.Alike(2, hardware.HDR()), Faults: []hardware.Fault{{Kind: hardware.BitErrors, At: "node02"}}})
	w.run("validate --duration 1 --skip-tags latency", 3)
	w.recheck("", 3, "node02/mlx5_0/1 still_failing", "bit errors that it cannot correct")
	w.replace("node02", "mlxlink", "exit 1")
	w.recheck("", 5, "node02/mlx5_0/1 not_measured", "could not be read again")
	if status, _ := exec.Command("rdmarun", "status", "--report-dir", filepath.Join(w.dir, "reports")).Output(); !strings.Contains(string(status), "link_errors") {
		t.Errorf("the fault is not open:\n%s", status)
	}
}

// replace puts a script before one of a host's tools.
func (w workshop) replace(host, tool, script string) {
	w.Helper()
	w.do(os.WriteFile(filepath.Join(w.Host(host).Root(), "usr/local/sbin", tool), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
}

func TestASwitchsModuleIsClearedOnlyByABetterReading(t *testing.T) {
	w := openWorkshop(t, sim.Options{Hosts: hardware.Alike(4, hardware.HDR()), Layout: hardware.Layout{HostsPerLeaf: 2}})
	answer := func(ofUplink string) {
		for _, host := range w.Hosts() {
			w.replace(host.Name(), "mlxlink", `case $* in *'-p 33 '*) `+ofUplink+` ;; *) "${0%/sbin/*}/bin/mlxlink" "$@" ;; esac`)
		}
	}
	// Within the module's own limits, so that only its peers tell.
	answer(`"${0%/sbin/*}/bin/mlxlink" "$@" | sed 's/"0,1,0,1 /"0,1,-6.5,1 /'`)
	reporttest.WantAll(t, w.run(acceptQuickly+"--tags topology,bandwidth", 3), "is suspect at leaf1 port 33", "2 repairs to do")
	reporttest.WantAll(t, w.run("recheck --strict", 3), "2 repairs to do")
	answer("exit 1")
	reporttest.WantAll(t, w.run("recheck", 5), "could not be read again", "2 repairs to do")
	answer(`"${0%/sbin/*}/bin/mlxlink" "$@"`)
	reporttest.WantNone(t, w.run("recheck --strict", 0), "to do")
}

func TestAPartOfAcceptProvesNoMoreThanItTests(t *testing.T) {
	w := openWorkshop(t, sim.Options{Hosts: hardware.Alike(4, hardware.HDR()), Layout: hardware.Layout{HostsPerLeaf: 2}, Faults: []hardware.Fault{
		{Kind: hardware.DimModule, At: "node01"}, {Kind: hardware.SlowUplink, At: "leaf1", Share: 0.55},
	}})
	reporttest.WantAll(t, w.run(acceptQuickly+"--tags latency,bisection", 3), "met:            Latency, 4 of 4 ports", "not met:        Bisection")
	w.do(w.Repair("node01"))
	reporttest.WantAll(t, w.run(acceptQuickly+"--tags bisection", 3), "not met:        Bisection", "node01/mlx5_0/1: it needs a new test after the repairs; run accept --tags latency")
}

func TestMiscablingIsClearedOnlyByAPlanThatHasTheCable(t *testing.T) {
	w := openWorkshop(t, sim.Options{Hosts: hardware.Alike(2, hardware.HDR())})
	for i, plan := range []string{"node01,mlx5_0,leaf1,9", "node02,mlx5_0,leaf1,2", "node01,mlx5_0,leaf1,1"} {
		w.do(os.WriteFile(filepath.Join(w.dir, "plan.csv"), []byte(plan), 0o600))
		if w.run("validate -t topology --plan plan.csv", []int{3, 0, 0}[i]); (w.latest().Counts.Mended == 1) != (i == 2) {
			t.Errorf("%s: %+v", plan, w.latest().Counts)
		}
	}
}

// The simulator's perftest is built without CUDA, as Debian's is.
func TestGPUMemoryThatCannotBeTestedIsNotMet(t *testing.T) {
	storage := hardware.HDR()
	storage.Fabric, storage.Slot = 1, hardware.Slot{Bus: 0x98}
	hosts := hardware.Alike(2, hardware.HDR(), storage)
	hosts[0].GPUs, hosts[1].GPUs = true, true
	w := openWorkshop(t, sim.Options{Hosts: hosts})
	reporttest.WantAll(t, w.run(acceptQuickly+"--tags bandwidth,gpu", 3), "Bandwidth, 4 of 4 ports", "GPU memory, 0 of 2 ports", "built with CUDA")
	w.sheet(record.VerdictFail, "cabling not tested, latency not tested, links not tested, bisection not tested, gpu_memory not tested, collectives not tested, burn_in not tested")
}
