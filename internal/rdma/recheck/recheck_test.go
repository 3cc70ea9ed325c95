package recheck

import (
	"slices"
	"testing"

	"rdmarun/internal/record"
)

// sound returns a run in which hosts a to d each passed with the next, at this floor.
func sound(floor float64) *record.Record {
	rec, names := &record.Record{}, []string{"a", "b", "c", "d"}
	for i, name := range names {
		rec.Hosts = append(rec.Hosts, record.Host{Name: name, Status: record.HostOK, Ports: []record.Port{{ID: name + "/m/1", GUID: name, PCIAddress: "1"}}})
		rec.Tests = append(rec.Tests, record.Test{Client: name + "/m/1", Server: names[(i+1)%4] + "/m/1", Status: record.TestPass, MinGbps: &floor})
	}
	return rec
}

func against(severity record.Severity, code string) record.Finding {
	return record.Finding{Severity: severity, Code: code, Hosts: []string{"a"}, Ports: []string{"a/m/1"}}
}

func TestWhatIsOpen(t *testing.T) {
	acknowledged := against(record.SeverityInfo, "port_down")
	acknowledged.Acknowledged = &record.Acknowledgement{Severity: record.SeverityFail}
	for name, c := range map[string]struct {
		finding record.Finding
		want    []string
	}{
		"acknowledged":      {acknowledged, []string{"a"}},
		"a warning of one":  {against(record.SeverityWarn, "firmware_mismatch"), []string{"a"}},
		"a warning of most": {record.Finding{Severity: record.SeverityWarn, Hosts: []string{"a", "b", "c"}}, nil},
		"without a culprit": {record.Finding{Severity: record.SeverityFail, Code: "inconclusive"}, []string{"c", "d"}},
	} {
		earlier := sound(180)
		earlier.Findings, earlier.Tests[2].Status = []record.Finding{c.finding}, record.TestFail
		if got := New(earlier, false).Hosts(); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestOnlyProofMendsAPort(t *testing.T) {
	for name, spoil := range map[string]func(*record.Record){
		"mended":                func(*record.Record) {},
		"slower partners":       func(now *record.Record) { now.Tests = sound(90).Tests },
		"no peers":              func(now *record.Record) { now.Hosts = now.Hosts[:2] },
		"the port is gone":      func(now *record.Record) { now.Hosts[0].Ports = nil },
		"one test was left out": func(now *record.Record) { now.Untested = []record.Untested{{Host: "a", Port: "a/m/1", Reason: "busy"}} },
	} {
		earlier, now, want := sound(180), sound(180), record.OutcomeNotMeasured
		earlier.Findings = []record.Finding{against(record.SeverityFail, "link_degraded")}
		plan := New(earlier, false)
		plan.Inventory = []string{"a", "b", "c", "d"}
		now.Recheck = plan.Begin([]string{"a"})
		if spoil(now); name == "mended" {
			want = record.OutcomeMended
		}
		if got := plan.Judge(now, []string{"a"}).Ports; len(got) != 1 || got[0].Outcome != want {
			t.Errorf("%s: got %+v, want %s", name, got, want)
		}
	}
}
