package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/report/runs"
)

// The release 3d536d5 wrote testdata/3d536d5 on seven simulated hosts: three healthy
// nights, of which it pruned the second, a night with three faults, and a recheck after
// node03 was repaired. forms holds its own exports of them. Never write these again.
const (
	released     = "testdata/3d536d5/"
	healthyNight = "reports/2027-01-01T044800Z"
	faultyNight  = "reports/2027-01-01T044807Z"
	itsRecheck   = "reports/2027-01-01T044817Z"
)

func TestReleasedReportsExportAndCompareAsTheyDid(t *testing.T) {
	t.Parallel()
	commands := map[string][]string{"diff.txt": {"diff", released + healthyNight, released + faultyNight}}
	for _, format := range []string{"csv", "prom", "junit", "md"} {
		commands["night."+format] = []string{"report", released + faultyNight, "--format", format}
		commands["recheck."+format] = []string{"report", released + itsRecheck, "--format", format}
	}
	for name, args := range commands {
		want, err := os.ReadFile(released + "forms/" + name)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := exec.Command("rdmarun", args...).CombinedOutput()
		if strings.HasSuffix(name, ".prom") {
			got = withoutNewMetrics(got, want)
		} else if !strings.HasSuffix(name, ".csv") {
			// The verdict line names the causes now, and the words for readers have changed.
			causes := regexp.MustCompile(`(faults found)[^;]*`)
			got, want = causes.ReplaceAll(got, []byte("$1")), bytes.ReplaceAll(causes.ReplaceAll(want, []byte("$1")), []byte("mended"), []byte("fixed"))
		}
		if diff := cmp.Diff(string(want), string(got)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func withoutNewMetrics(got, released []byte) []byte {
	return regexp.MustCompile(`# HELP .*\n# TYPE.*\n([^#].*\n)*`).ReplaceAllFunc(got, func(metric []byte) []byte {
		if name, _, _ := bytes.Cut(metric[len("# HELP "):], []byte(" ")); !bytes.Contains(released, slices.Concat([]byte("# HELP "), name, []byte(" "))) {
			return nil
		}
		return metric
	})
}

// openReleased gives the released folder to seven healthy hosts.
func openReleased(t *testing.T) workshop {
	t.Helper()
	w := openWorkshop(t, sim.Options{Hosts: hardware.Alike(7, hardware.HDR())})
	w.do(os.CopyFS(filepath.Join(w.dir, "reports"), os.DirFS(released+"reports")))
	// The history holds only for reports that look untouched, and git keeps no times.
	times, err := os.ReadFile(released + "modified.txt")
	w.do(err)
	for line := range strings.Lines(string(times)) {
		fields := strings.Fields(line)
		modified, err := time.Parse(time.RFC3339Nano, fields[1])
		w.do(err)
		w.do(os.Chtimes(filepath.Join(w.dir, "reports", fields[0], "report.json"), modified, modified))
	}
	return w
}

func (w workshop) latest() *record.Record {
	w.Helper()
	saved, err := runs.Read(filepath.Join(w.dir, "reports/latest"))
	w.do(err)
	return saved
}

func codesAndCulprits(findings []record.Finding) []string {
	return slices.Sorted(slices.Values(lists.Map(findings, func(f record.Finding) string {
		return string(f.Code) + " " + strings.Join(f.Culprits(), ",")
	})))
}

func TestAReleasedHistoryGoesOnWhole(t *testing.T) {
	w := openReleased(t)
	w.do(w.Break(hardware.Fault{Kind: hardware.Slow, At: "node06", Share: 0.93}))
	w.do(w.Break(hardware.Fault{Kind: hardware.PortDown, At: "node04"}))
	w.run(quickly, 3)
	rec := w.latest()
	if diff := cmp.Diff([]string{"port_down node04/mlx5_0/1", "regression node06/mlx5_0/1"}, codesAndCulprits(rec.Findings)); diff != "" {
		t.Fatal(diff)
	}
	if since := rec.Findings[0].Since; since == nil || "reports/"+since.ID != faultyNight {
		t.Errorf("the port is down since %v", since)
	}
	if diff := cmp.Diff([]string{"low_bandwidth node02/mlx5_0/1", "pcie_degraded node03/mlx5_0/1"}, codesAndCulprits(rec.Comparison.Mended)); diff != "" {
		t.Error(diff)
	}
	if len(rec.Trend.Runs) != 5 {
		t.Errorf("the trend lost the night that only the history remembers: %v", rec.Trend.Runs)
	}
}

func TestAReleasedReportServesAsABaseline(t *testing.T) {
	w := openReleased(t)
	w.do(w.Break(hardware.Fault{Kind: hardware.Slow, At: "node06", Share: 0.93}))
	output := w.run(quickly+" --report-dir new --baseline "+healthyNight, 0)
	if !strings.Contains(output, "warn regression: node06/mlx5_0/1") || !strings.Contains(output, "(run "+filepath.Base(healthyNight)) {
		t.Error(output)
	}
}

func TestReleasedReportsCanBeRechecked(t *testing.T) {
	w := openReleased(t)
	w.do(w.Break(hardware.Fault{Kind: hardware.SlowSend, At: "node02"}))
	for path, want := range map[string]string{
		faultyNight: "node02 still_failing, node03 mended, node04 mended",
		itsRecheck:  "node02 still_failing, node04 mended",
	} {
		output := w.run("recheck "+path, 3)
		got := lists.Map(w.latest().Recheck.Ports, func(p record.RecheckedPort) string { return p.Host + " " + string(p.Outcome) })
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %v:\n%s", path, got, output)
		}
	}
}
