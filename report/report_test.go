package report

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/record"
)

func TestEqualFindingsFold(t *testing.T) {
	finding := func(host, summary, evidence string) record.Finding {
		return record.Finding{Code: "port_down", Hosts: []string{host}, Ports: []string{host + "/ib/1"}, Summary: summary, Evidence: []string{"state DOWN", evidence}}
	}
	got := FoldFindings([]record.Finding{finding("n1", "n1/ib/1: no link", "Polling"), finding("n2", "n2/ib/1: no link", "Disabled"), finding("n3", "n3/ib/10 is fine", "x")})
	want := []record.Finding{
		{Code: "port_down", Hosts: []string{"n1", "n2"}, Ports: []string{"n1/ib/1", "n2/ib/1"}, Summary: "no link", Evidence: []string{"state DOWN", "n1/ib/1: Polling", "n2/ib/1: Disabled"}},
		finding("n3", "n3/ib/10 is fine", "x"),
	}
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
