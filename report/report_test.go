package report

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

func TestEqualFindingsFold(t *testing.T) {
	down := func(port, problem, evidence string) record.Finding {
		return record.Accuse(record.SeverityFail, finding.PortDown, []string{port}, problem, "state DOWN", evidence)
	}
	got := lists.Map(FoldFindings([]record.Finding{down("n1/ib/1", "no link", "Polling"), down("n2/ib/1", "no link", "Disabled"), down("n3/ib/1", "disabled", "x")}),
		func(f record.Finding) string {
			return fmt.Sprintf("%v %v %s %q", f.Hosts, f.Ports, f.Summary, f.Evidence)
		})
	want := []string{`[n1 n2] [n1/ib/1 n2/ib/1] no link ["state DOWN" "n1/ib/1: Polling" "n2/ib/1: Disabled"]`, `[n3] [n3/ib/1] disabled ["state DOWN" "x"]`}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFiguresKeepThreeDigits(t *testing.T) {
	for number, want := range map[float64]string{0: "0.0", 0.005: "0.00500", 0.03871: "0.0387", 0.9996: "1.000", 1.234: "1.23", 49.24: "49.2", 196.84: "196.8", 800: "800.0"} {
		if got := Figure(number); got != want {
			t.Errorf("%v gave %s, want %s", number, got, want)
		}
	}
}
