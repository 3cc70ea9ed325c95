package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/record"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/report"
	"rdmarun/report/reporttest"
	"rdmarun/report/runs"
)

func wantOpen(t *testing.T, dir string, exit int, faults ...string) {
	t.Helper()
	var out strings.Builder
	var status record.Status
	if got := runInProcess([]string{"status", "--json", "--report-dir", dir}, &out, io.Discard); got != exit || json.Unmarshal([]byte(out.String()), &status) != nil {
		t.Fatalf("status exits %d, want %d:\n%s", got, exit, &out)
	}
	if diff := cmp.Diff(faults, codesAndCulprits(report.Findings(status.Faults))); diff != "" {
		t.Fatal(diff)
	}
}

func TestStatusOfAFolderThatKnowsNothing(t *testing.T) {
	wantOpen(t, t.TempDir(), 5)
	if got := runInProcess([]string{"status", "--report-dir", filepath.Join(t.TempDir(), "misspelt")}, io.Discard, io.Discard); got != 1 {
		t.Errorf("a missing folder exits %d", got)
	}
}

func TestStatusOfAReleasedFolder(t *testing.T) {
	dir := t.TempDir()
	reporttest.Must(0, os.CopyFS(dir, os.DirFS(released+"reports")))
	// Of its three faults, one was fixed and one is acknowledged.
	wantOpen(t, dir, 3, "low_bandwidth node02/mlx5_0/1")
}

func TestFaultsOutlastLaterRunsAndAreRecheckedAsTheyWereFound(t *testing.T) {
	w := openWorkshop(t, sim.Options{Hosts: hardware.Alike(6, hardware.HDR()), Faults: []hardware.Fault{{Kind: hardware.Slow, At: "node01"}, {Kind: hardware.PortDown, At: "node06"}}})
	dir := filepath.Join(w.dir, "site")
	w.run(quickly+" --report-dir site -l node0[1-4]", 3)
	w.run(quickly+" --report-dir site -l node0[4-6] -e rdma_perftest_size=131072", 3)

	posts := make(chan string, 1)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { posts <- string(reporttest.Must(io.ReadAll(r.Body))) }))
	defer hook.Close()
	w.do(os.WriteFile(filepath.Join(w.dir, "ping.yaml"), []byte("- {hosts: all, gather_facts: false, tasks: [ping: ]}"), 0o600))
	reporttest.WantAll(t, w.run("ping.yaml --report-dir site --keep-runs 1 --webhook-on always --webhook "+hook.URL, 0), "Still open", "2 open faults")
	reporttest.WantAll(t, <-posts, `"cluster_status":"fail"`, "node01/mlx5_0/1", "2 open faults")
	wantOpen(t, dir, 3, "low_bandwidth node01/mlx5_0/1", "port_down node06/mlx5_0/1")
	var metrics strings.Builder
	runInProcess([]string{"report", filepath.Join(dir, "latest"), "--format", "prom"}, &metrics, io.Discard)
	reporttest.WantAll(t, metrics.String(), "rdmarun_run_success 0", "rdmarun_open_faults 2", `rdmarun_port_result{host="node06",device="mlx5_0",port="1",result="fail"} 1`)

	w.do(w.Repair("all"))
	w.run("recheck site/latest", 0)
	wantOpen(t, dir, 0)
	for _, test := range reporttest.Must(runs.Read(filepath.Join(dir, "latest"))).Tests {
		pair, small := test.Client+" "+test.Server, test.SizeBytes == 131072
		if strings.Contains(pair, "node01") && small || strings.Contains(pair, "node06") && !small {
			t.Errorf("%s were tested with %d bytes", pair, test.SizeBytes)
		}
	}
	reporttest.WantAll(t, w.run("recheck --report-dir site", 0), "Nothing to recheck")
}

func TestARunThatLooksAwayClosesNoFault(t *testing.T) {
	for name, c := range map[string]struct {
		card  hardware.Card
		hosts int
		// afterSoundRun plants the faults only then.
		afterSoundRun bool
		faults        []hardware.Fault
		// Each of later ends with its status, and leaves the folder failing.
		later  []string
		status []int
	}{
		"a dead rail, and other devices": {hardware.HDR(), 2, false, []hardware.Fault{{Kind: hardware.Dead, At: "all/mlx5_1/1"}}, []string{quickly + " -e rdma_perftest_devices=mlx5_0"}, []int{0}},
		"a slow rail, and a lower threshold": {
			hardware.HDR(), 2, false, []hardware.Fault{{Kind: hardware.Slow, At: "all/mlx5_1/1"}}, []string{"recheck -e rdma_perftest_min_gbps=50", quickly + " -e rdma_perftest_min_gbps=50"}, []int{0, 0},
		},
		"slow links, and the checks alone": {hardware.RoCE100(), 2, true, []hardware.Fault{{Kind: hardware.SlowLink, At: "all"}}, []string{"validate -t check"}, []int{0}},
		"a rail without addresses":         {hardware.RoCE100(), 2, true, []hardware.Fault{{Kind: hardware.NoAddress, At: "all/mlx5_1/1"}}, []string{"recheck"}, []int{3}},
		"a split fabric": {
			hardware.HDR(), 5, false, []hardware.Fault{{Kind: hardware.OwnSubnetManager, At: "node04"}, {Kind: hardware.OwnSubnetManager, At: "node05"}}, []string{"recheck"}, []int{3},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := openWorkshop(t, sim.Options{Hosts: hardware.Alike(c.hosts, c.card, c.card)})
			if c.afterSoundRun {
				w.run(quickly, 0)
			}
			for _, fault := range c.faults {
				w.do(w.Break(fault))
			}
			w.run(quickly, 3)
			for i, command := range c.later {
				if output := w.run(command, c.status[i]); runInProcess([]string{"status", "--report-dir", filepath.Join(w.dir, "reports")}, io.Discard, io.Discard) != 3 {
					t.Fatalf("%s closed the fault:\n%s", command, output)
				}
			}
			w.do(w.Repair("all"))
			w.run("recheck", 0)
			wantOpen(t, filepath.Join(w.dir, "reports"), 0)
		})
	}
}
