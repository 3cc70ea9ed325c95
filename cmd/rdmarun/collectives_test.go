package main

import (
	"strings"
	"testing"

	"rdmarun/internal/record"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
	"rdmarun/report/reporttest"
)

const collectives = "validate --tags nccl --duration 1 "

func gpuWorkshop(t *testing.T, count int, faults ...hardware.Fault) workshop {
	t.Helper()
	hosts := hardware.Alike(count, hardware.NDR(), hardware.NDR())
	for i := range hosts {
		hosts[i].GPUs = true
	}
	return openWorkshop(t, sim.Options{Hosts: hosts, Layout: hardware.Layout{HostsPerLeaf: 3}, Faults: faults})
}

func (w workshop) finds(want string) {
	w.Helper()
	var got []string
	for _, f := range w.latest().Findings {
		if f.Severity != record.SeverityInfo {
			got = append(got, strings.TrimSpace(string(f.Code)+" "+strings.Join(f.Named(), ",")+" "+string(f.Layer)))
		}
	}
	if strings.Join(got, "; ") != want {
		w.Fatalf("found %q, want %q", got, want)
	}
}

func TestASlowHostStaysOpenUntilItsCollectivePasses(t *testing.T) {
	w := gpuWorkshop(t, 6)
	reporttest.WantAll(t, w.run(collectives, 0), "round 4 (all_reduce, all GPUs, as a job)", "PASS: no fault found in the collectives of 6 hosts")
	w.do(w.Break(hardware.Fault{Kind: hardware.SlowGPU, At: "node05"}))
	reporttest.WantAll(t, w.run(collectives, 3), "all_reduce is slow", "the ports pass from host memory")
	w.finds("nccl_slow node05 pair")
	w.run("validate --duration 1 --skip-tags latency", 0)
	wantOpen(t, w.dir+"/reports", 3, "nccl_slow node05")
	w.recheck("", 3, "node05/mlx5_0/1 still_failing, node05/mlx5_1/1 still_failing")
	w.do(w.Repair("node05"))
	w.recheck("", 0, "node05/mlx5_0/1 mended, node05/mlx5_1/1 mended")
	wantOpen(t, w.dir+"/reports", 0)
}

func TestACollectiveReachesThePortAndTheCause(t *testing.T) {
	w := gpuWorkshop(t, 7, hardware.Fault{Kind: hardware.Slow, At: "node02/mlx5_1/1"}, hardware.Fault{Kind: hardware.ACSOn, At: "node04"}, hardware.Fault{Kind: hardware.NCCLOverTCP, At: "node07"})
	reporttest.WantAll(t, w.run(collectives, 3), "NCCL fell back to TCP, since it found no RDMA device")
	w.finds("low_bandwidth node02/mlx5_1/1 host_memory; nccl_no_rdma node07 pair; acs_enabled node04 pair")
}

func TestWhatHostsLackIsSaidOnceAndSecretsAreKept(t *testing.T) {
	w := gpuWorkshop(t, 5)
	simtest.Run(t, w.Host("node01"), "echo NCCL_CROSS_NIC=0 >/etc/nccl.conf")
	for _, name := range []string{"node04", "node05"} {
		simtest.Run(t, w.Host(name), "rm /usr/local/bin/all_reduce_perf")
	}
	said := w.run(collectives+"-e rdma_nccl_variables=WANDB_API_KEY=hunter2hunter2", 5)
	reporttest.WantAll(t, said, "node[04-05]: collectives: all_reduce_perf was not found", "collectives not tested on 2 hosts")
	w.finds("nccl_config_mismatch node01")
	if text := w.export("json"); strings.Contains(text, "hunter2") || !strings.Contains(text, "WANDB_API_KEY=********") {
		t.Error("the secret is not masked")
	}
	reporttest.WantAll(t, w.run("recheck", 2), "rdma_nccl_variables is not taken from a report")
}

func TestAcceptanceHasCollectivesWhereThereAreGPUs(t *testing.T) {
	w := gpuWorkshop(t, 3)
	w.run(acceptQuickly+"--tags nccl", 5)
	for _, c := range w.latest().Acceptance.Criteria {
		if c.Name == "collectives" && (c.Result != record.ResultPass || len(c.Checks) != 3 || c.Checks[0].Figure < 700) {
			t.Errorf("%+v", c)
		}
	}
}

func TestAnotherFaultOfItsSuspectsClosesNoCollective(t *testing.T) {
	w := gpuWorkshop(t, 2, hardware.Fault{Kind: hardware.SlowGPU, At: "node02"})
	w.run(collectives, 3)
	w.run(`validate --tags check -e {"rdma_check_expect":{"ports":3}}`, 3)
	var said strings.Builder
	if runInProcess([]string{"status", "--report-dir", w.dir + "/reports"}, &said, &said); !strings.Contains(said.String(), "all_reduce is slow") {
		t.Error(&said)
	}
}

func TestAFaultOfTwoCollectivesNeedsBothToPass(t *testing.T) {
	const both = collectives + "-e rdma_nccl_collectives=all_reduce,alltoall"
	w := gpuWorkshop(t, 4, hardware.Fault{Kind: hardware.NCCLOverTCP, At: "node03"})
	w.run(both, 3)
	w.do(w.Repair("node03"))
	w.run(collectives, 0)
	wantOpen(t, w.dir+"/reports", 3, "nccl_no_rdma node03")
	w.run(both, 0)
	wantOpen(t, w.dir+"/reports", 5) // No port has been measured.
}

func TestAFaultThatAnotherCollectiveShowsLaterNeedsThatToPass(t *testing.T) {
	const alltoall = collectives + "-e rdma_nccl_collectives=alltoall"
	w := gpuWorkshop(t, 4, hardware.Fault{Kind: hardware.NCCLOverTCP, At: "node03"})
	w.run(collectives, 3)
	w.run(alltoall, 3)
	w.do(w.Repair("node03"))
	w.run(collectives, 0)
	wantOpen(t, w.dir+"/reports", 3, "nccl_no_rdma node03")
	w.run(alltoall, 0)
	wantOpen(t, w.dir+"/reports", 5) // No port has been measured.
}
