package record

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestVerdictIsTheWorstThatApplies(t *testing.T) {
	warning, fault := Finding{Severity: SeverityWarn}, Finding{Severity: SeverityFail}
	for _, test := range []struct {
		host        HostStatus
		fabric      Update
		interrupted bool
		want        Verdict
	}{
		{HostOK, Update{Findings: []Finding{{Severity: SeverityInfo}}}, false, VerdictPass},
		{HostOK, Update{Findings: []Finding{warning}}, false, VerdictWarn},
		{HostOK, Update{Findings: []Finding{warning}, CoverageShort: true}, false, VerdictIncomplete},
		{HostUnreachable, Update{}, false, VerdictIncomplete},
		{HostUnreachable, Update{Findings: []Finding{warning, fault}}, false, VerdictFail},
		{HostFailed, Update{}, false, VerdictFail},
		{HostFailed, Update{}, true, VerdictInterrupted},
	} {
		rec := Record{Hosts: []Host{{Name: "n1", Status: test.host}}}
		rec.Learn(test.fabric)
		rec.Learn(Update{})
		if rec.Conclude(time.Now(), test.interrupted); rec.Run.Status != test.want {
			t.Errorf("%+v: got %s", test, rec.Run.Status)
		}
	}
}

func TestOnlyAFigureCountsAsAMeasurement(t *testing.T) {
	rec := Record{Hosts: []Host{{Name: "a"}, {Name: "b"}}}
	rec.Learn(Update{
		Ports: map[string][]Port{"a": {{ID: "a/1"}, {ID: "a/2"}}, "b": {{ID: "b/1"}, {ID: "b/2"}}},
		Tests: []Test{{Client: "a/1", Server: "b/1", Gbps: new(9.0)}, {Client: "b/1", Server: "a/1", Gbps: new(9.0)}, {Client: "a/2", Server: "b/2"}},
	})
	rec.Conclude(time.Now(), false)
	if want := (Counts{Hosts: 2, Ports: 4, Measured: 2}); rec.Counts != want {
		t.Errorf("got %+v, want %+v", rec.Counts, want)
	}
}

func TestOneFaultStaysOneFinding(t *testing.T) {
	on := func(port string, severity Severity, evidence ...string) Finding {
		return Finding{Severity: severity, Code: "link_degraded", Ports: []string{port}, Summary: string(severity), Evidence: evidence}
	}
	var rec Record
	rec.Learn(Update{Findings: []Finding{on("a/1", SeverityFail, "1X"), {Code: "inconclusive", Summary: "one"}}})
	rec.Learn(Update{Findings: []Finding{on("a/1", SeverityWarn, "1X", "slow"), on("b/1", SeverityWarn), {Code: "inconclusive", Summary: "two"}}})
	if diff := cmp.Diff(on("a/1", SeverityFail, "1X", "slow"), rec.Findings[0]); diff != "" || len(rec.Findings) != 4 {
		t.Errorf("%d findings; the first differs by %s", len(rec.Findings), diff)
	}
}
