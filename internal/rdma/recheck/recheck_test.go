package recheck

import (
	"fmt"
	"slices"
	"testing"

	"rdmarun/internal/finding"
	"rdmarun/internal/record"
)

// sound returns a run in which hosts a to d each passed with the next, at this floor.
func sound(floor float64) *record.Record {
	rec, names := &record.Record{}, []string{"a", "b", "c", "d"}
	for i, name := range names {
		rec.Hosts = append(rec.Hosts, record.Host{Name: name, Status: record.HostOK, Ports: []record.Port{{ID: name + "/m/1", GUID: name, PCIAddress: "1"}}})
		rec.Tests = append(rec.Tests, record.Test{Metric: record.Bandwidth, Client: name + "/m/1", Server: names[(i+1)%4] + "/m/1", Status: record.TestPass, MinGbps: &floor})
	}
	return rec
}

func planOf(earlier *record.Record) *Plan {
	earlier.Results = earlier.JudgePorts()
	return New(earlier, false)
}

func against(severity record.Severity, code finding.Code) record.Finding {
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
		"a rail down":       {record.Finding{Severity: record.SeverityWarn, Code: "port_down", Hosts: []string{"a", "b", "c"}}, []string{"a", "b", "c"}},
		"without a culprit": {record.Finding{Severity: record.SeverityFail, Code: "inconclusive"}, []string{"c", "d"}},
	} {
		earlier := sound(180)
		earlier.Findings, earlier.Tests[2].Status = []record.Finding{c.finding}, record.TestFail
		if got := planOf(earlier).Hosts(); !slices.Equal(got, c.want) {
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
		plan := planOf(earlier)
		plan.Inventory = []string{"a", "b", "c", "d"}
		now.Recheck = plan.Begin([]string{"a"})
		if spoil(now); name == "mended" {
			want = record.OutcomeFixed
		}
		if got := plan.Judge(now, []string{"a"}, nil).Ports; len(got) != 1 || got[0].Outcome != want {
			t.Errorf("%s: got %+v, want %s", name, got, want)
		}
	}
}

// judged rechecks host a, and returns its one port.
func judged(t *testing.T, earlier, now *record.Record, given ...string) record.RecheckedPort {
	t.Helper()
	plan := planOf(earlier)
	plan.Inventory, plan.Given = []string{"a", "b", "c", "d"}, given
	now.Recheck = plan.Begin([]string{"a"})
	learnt := record.Update{Tests: now.Tests, Findings: now.Findings}
	Excuse(&learnt, now.Recheck, []string{"a"})
	ports := plan.Judge(now, []string{"a"}, record.Baselines{}.With(now.HeldTo)).Ports
	if len(ports) != 1 {
		t.Fatalf("got %+v", ports)
	}
	return ports[0]
}

func with(rec *record.Record, findings ...record.Finding) *record.Record {
	rec.Findings = findings
	return rec
}

func TestAWarningThatLastsIsNeitherWellNorMended(t *testing.T) {
	firmware := against(record.SeverityWarn, "firmware_mismatch")
	for _, c := range []struct {
		now  record.Finding
		note string
	}{
		{firmware, "the warning firmware_mismatch lasts"},
		{record.Finding{Severity: record.SeverityWarn, Code: firmware.Code}, "the warning firmware_mismatch lasts"},
		{against(record.SeverityWarn, "firmware_pending_reset"), "the warning firmware_pending_reset is new"},
	} {
		now := with(sound(180), c.now)
		port := judged(t, with(sound(180), firmware), now)
		now.Recheck.Ports = []record.RecheckedPort{port}
		if port.Outcome != record.OutcomeWarned || !slices.Contains(port.Notes, c.note) || len(planOf(with(now)).Hosts()) != 1 {
			t.Errorf("%+v: got %+v", c.now, port)
		}
	}
}

func TestARegressionIsMendedOnlyByReachingTheBaseline(t *testing.T) {
	baselines := record.Baselines{"usual": {{Port: "a/m/1", Measure: record.MeasureSend}: {Figure: 196, MinShare: 0.95}}}
	measured := func(gbps float64, settings string, findings ...record.Finding) *record.Record {
		rec := with(sound(180), findings...)
		for i := range rec.Tests {
			rec.Tests[i].Gbps, rec.Tests[i].Settings = &gbps, settings
		}
		rec.HeldTo = baselines.Sets(func(string) bool { return true })
		return rec
	}
	shared := record.Finding{Severity: record.SeverityWarn, Code: finding.Regression}
	for _, c := range []struct {
		now  *record.Record
		want record.Outcome
	}{
		{measured(196, "usual"), record.OutcomeFixed}, {measured(183, "usual", shared), record.OutcomeWarned},
		{measured(183, "usual"), record.OutcomeNotMeasured}, {measured(196, "other"), record.OutcomeNotMeasured},
	} {
		if port := judged(t, measured(183, "usual", shared), c.now); port.Outcome != c.want {
			t.Errorf("got %+v, want %s", port, c.want)
		}
	}
}

func TestPassingWithOnePartnerDoesNotOutweighFailingWithOthers(t *testing.T) {
	for _, floor := range []float64{90, 180} {
		now := with(sound(floor), record.Finding{Severity: record.SeverityFail, Code: "inconclusive"})
		now.Tests = append(now.Tests, record.Test{Metric: record.Bandwidth, Client: "a/m/1", Server: "c/m/1", Status: record.TestFail, MinGbps: new(180.0)})
		port := judged(t, with(sound(180), against(record.SeverityFail, "low_bandwidth")), now)
		if port.Outcome.Passed() || now.Findings[0].Severity != record.SeverityFail {
			t.Errorf("threshold %g: got %+v and %+v", floor, port, now.Findings)
		}
	}
}

func TestOnlyASettingThatMovesFloorsExcusesALowerOne(t *testing.T) {
	for given, passes := range map[string]bool{"rdma_perftest_duration": false, "rdma_perftest_min_gbps": true} {
		if port := judged(t, with(sound(180), against(record.SeverityFail, "low_bandwidth")), sound(90), given); port.Outcome.Passed() != passes {
			t.Errorf("%s: got %+v", given, port)
		}
	}
}

func TestTheFaultsOfPartnersAreOpenHoweverMany(t *testing.T) {
	now := with(sound(180), record.Finding{Severity: record.SeverityFail, Code: "pfc_mismatch", Hosts: []string{"b", "c", "d"}})
	judged(t, with(sound(180), against(record.SeverityFail, "low_bandwidth")), now)
	now.Recheck.Ports = nil
	if next := planOf(now); now.Findings[0].Severity != record.SeverityWarn || len(next.open) != 3 || !next.open[0].Before.Failing {
		t.Errorf("got %+v, which leaves open %+v", now.Findings, next.open)
	}
}

func TestOnlyTheTargetsFailuresOutlastARetry(t *testing.T) {
	flapped := against(record.SeverityFail, "link_errors")
	learnt := record.Update{Findings: []record.Finding{
		{Severity: record.SeverityFail, Code: "inconclusive"}, flapped, {Severity: record.SeverityFail, Code: "port_down", Hosts: []string{"b"}},
	}}
	if got := Proved(learnt, &record.Recheck{}, []string{"a"}).Findings; len(got) != 1 || got[0].Code != flapped.Code {
		t.Errorf("got %+v", got)
	}
}

func TestNoFailedPathIsForgotten(t *testing.T) {
	earlier := with(&record.Record{}, record.Finding{Severity: record.SeverityFail, Code: "congestion"})
	const paths = MostPaths + 4
	for i := range paths {
		near, far := fmt.Sprintf("near%d/m/1", i), fmt.Sprintf("far%d/m/1", i)
		earlier.Tests = append(earlier.Tests, record.Test{Metric: record.Bandwidth, Client: near, Server: far, Status: record.TestFail},
			record.Test{Metric: record.Bandwidth, Client: near, Server: "x/m/1", Status: record.TestPass}, record.Test{Metric: record.Bandwidth, Client: "x/m/1", Server: far, Status: record.TestPass})
	}
	plan := planOf(earlier)
	plan.Inventory = plan.Hosts()
	now := &record.Record{Recheck: plan.Begin(plan.Inventory)}
	for _, test := range earlier.Tests {
		if test.Status == record.TestPass {
			now.Tests = append(now.Tests, test)
		}
	}
	for _, host := range plan.Inventory {
		now.Hosts = append(now.Hosts, record.Host{Name: host, Ports: []record.Port{{ID: host + "/m/1"}}})
	}
	now.Recheck.Paths = now.Recheck.Paths[MostPaths:]
	outcomes := map[record.Outcome]int{}
	for _, port := range plan.Judge(now, plan.Inventory, nil).Ports {
		outcomes[port.Outcome]++
	}
	if outcomes[record.OutcomeFixed] != 2*MostPaths || outcomes[record.OutcomeNotMeasured] != 2*(paths-MostPaths) {
		t.Errorf("got %v", outcomes)
	}
}

func TestATimedOutRunLeavesItsUnmeasuredHostsOpen(t *testing.T) {
	earlier := sound(180)
	earlier.Tests, earlier.Run.TimedOut = earlier.Tests[:1], true
	if got := planOf(earlier).Hosts(); !slices.Equal(got, []string{"c", "d"}) {
		t.Errorf("got %v", got)
	}
}

func TestARailThatIsStillDownStillFails(t *testing.T) {
	now := sound(180)
	now.Tests, now.Hosts[0].Ports[0].State = nil, "DOWN"
	if port := judged(t, with(sound(180), against(record.SeverityFail, "port_down")), now); port.Outcome != record.OutcomeStillFailing {
		t.Errorf("got %+v", port)
	}
}
