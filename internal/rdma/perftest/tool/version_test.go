package tool

import (
	"strings"
	"testing"
)

func TestFlagsFollowTheVersion(t *testing.T) {
	settings := Settings{Tool: "ib_write_bw", Seconds: 5, Size: 64, RelaxedOrdering: new(false), Unbound: true}
	for version, want := range map[string]string{
		"5.60": "", "5.92": " --disable_pcie_relaxed", "": " --disable_pcie_relaxed", "6.29": " --disable_pcie_relaxed --disable_numa",
	} {
		if got := strings.Join(settings.Words(End{Version: ParseVersion(version), GID: NoGID}), " "); !strings.HasSuffix(got, "--report_gbits"+want) {
			t.Errorf("%s: %s", version, got)
		}
	}
	settings.Memory, settings.DMABuf = "rocm", true
	if err := ParseVersion("6.20").Lacks(settings); err == nil || ParseVersion("6.25").Lacks(settings) != nil || !strings.Contains(err.Error(), "6.25 or later") {
		t.Error(err)
	}
}

func TestVersionsThatClash(t *testing.T) {
	for pair, want := range map[[2]Version]bool{{560, 592}: true, {620, 628}: true, {620, 629}: false, {628, 629}: false, {0, 628}: false, {560, 560}: false} {
		if pair[0].Clashes(pair[1]) != want || pair[1].Clashes(pair[0]) != want {
			t.Errorf("%v: want %t", pair, want)
		}
	}
}

func TestTheRestOfAResult(t *testing.T) {
	latency, _ := Settings{Tool: "ib_write_lat", Size: 2}.Result(latencyTable + " 2 1000 1.20 9.10 1.25 1.31 0.05 1.40 8.00\n")
	if latency != (Row{Bytes: 2, LatencyUs: 1.25, P99Us: 1.4, P999Us: 8, MaxUs: 9.1}) {
		t.Errorf("%+v", latency)
	}
	both := func(remote string) (Row, error) {
		return Settings{Tool: "ib_write_bw", Size: 8}.Result(gbitTable + " 8 9 0.00 30 1\n Local results: \n" + gbitTable + " 8 9 0.00 16 1\n Remote results: \n" + gbitTable + remote)
	}
	if row, _ := both(" 8 9 0.00 14 1\n"); row.Gbps != 30 || row.WeakerGbps != 14 {
		t.Errorf("%+v", row)
	}
	if _, err := both(" 8 9 0.00 0.00 1\n"); err == nil {
		t.Error("a direction that moved nothing is a result")
	}
}
