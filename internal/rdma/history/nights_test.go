package history

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/perftest"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/record"
)

// site is a cluster that the real Tester validates night after night. Its links
// run at 99% of their ceiling, so a port fails once it has lost 9%.
type site struct {
	History
	hosts, night  int
	soft, latency bool
	// share is what is left of each host's bandwidth, and "" of every host's.
	share        map[string]float64
	noise        float64
	acknowledged record.Acknowledgements
	random       *rand.Rand
}

func newSite(hosts int) *site {
	return &site{hosts: hosts, share: map[string]float64{}, random: rand.New(rand.NewPCG(1, 2))}
}

func (s *site) measure(pair perftest.Pair) perftest.Measurement {
	figure := 0.99 * pair.Client.Ceiling().Gbps
	if s.soft {
		figure = 2
	}
	share := 1.0
	for _, host := range []string{pair.Client.Host, pair.Server.Host, ""} {
		if own, ok := s.share[host]; ok {
			share = min(share, own)
		}
	}
	if s.latency {
		return perftest.Measurement{Pair: pair, Figure: 1.2 / share}
	}
	if pair.Sample {
		return perftest.Measurement{Pair: pair, Figure: figure * share}
	}
	return perftest.Measurement{Pair: pair, Figure: figure * share * (1 + s.noise*s.random.NormFloat64())}
}

// run is one night. prepare may change the record before any test.
func (s *site) run(prepare ...func(*record.Record)) *record.Record {
	s.night++
	rec := &record.Record{Run: record.Run{ID: fmt.Sprint("night", s.night), Kind: record.KindValidate, Started: time.Date(2030, 1, s.night, 2, 0, 0, 0, time.UTC)}}
	rail, read := rdma.Rail{Fabric: "fabric"}, record.Update{}
	for i := range s.hosts {
		port := &rdma.Port{
			Host: fmt.Sprint("n", i+1), Device: "d", Number: 1, State: active, Soft: s.soft, GUID: fmt.Sprint("guid", i+1),
			LinkLayer: rdma.InfiniBand, Rate: rdma.Rate{Gbps: 200, Lanes: 4, Name: "HDR"},
		}
		rail.Ports = append(rail.Ports, port)
		(&rdma.Host{Name: port.Host, Ports: []*rdma.Port{port}}).Enter(&read)
	}
	rec.Learn(read, nil)
	for _, change := range prepare {
		change(rec)
	}
	known := perftest.Known{Findings: perftest.AsCauses(rec.Findings)}
	if !rec.Run.NewBaseline {
		known.Baselines = s.Baselines()
	}
	settings := tool.Settings{Tool: "ib_write_bw", Size: 1 << 20}
	if s.latency {
		settings = tool.Settings{Tool: "ib_write_lat", Size: 2}
	}
	tests := perftest.New([]rdma.Rail{rail}, known, perftest.Rules{Pattern: perftest.Auto, Settings: settings})
	for number := 1; ; number++ {
		round, more := tests.Next()
		if !more {
			break
		}
		var outcomes []perftest.Measurement
		for _, pair := range round.Pairs {
			outcomes = append(outcomes, s.measure(pair))
		}
		tests.Record(number, outcomes)
	}
	found := tests.Conclude()
	rec.Learn(record.Update{Tests: found.Tests, Findings: found.Findings, Untested: found.Untested}, s.acknowledged)
	return s.finish(rec)
}

func (s *site) finish(rec *record.Record) *record.Record {
	past := Past{History: &s.History, NewBaseline: rec.Run.NewBaseline, Acknowledged: s.acknowledged}
	past.Conclude(rec, rec.Run.Started, rec.Run.Status == record.VerdictInterrupted)
	s.Enter(rec)
	return rec
}

func brief(findings []record.Finding) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, strings.Join(slices.Concat([]string{string(f.Severity), string(f.Code)}, f.Culprits()), " "))
	}
	return strings.Join(lines, "; ")
}

func want[T comparable](t *testing.T, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Fatalf("got %v, want %v", got, wanted)
	}
}

func worsePorts(c record.Comparison) string {
	var ports []string
	for _, change := range c.Figures {
		if change.Worse {
			ports = append(ports, change.Port)
		}
	}
	return strings.Join(slices.Compact(ports), " ")
}

func TestNoiseRaisesNoAlarm(t *testing.T) {
	for seed := range uint64(10) {
		s := newSite(4 + int(seed))
		s.noise, s.random = 0.007, rand.New(rand.NewPCG(seed, 7))
		if s.soft = seed%3 == 0; s.soft {
			s.run()
			s.noise = 0.02
		}
		for range 200 {
			if rec := s.run(); len(rec.Findings) > 0 || rec.Comparison != nil && worsePorts(*rec.Comparison) != "" {
				t.Fatalf("seed %d, %s: %+v, %+v", seed, rec.Run.ID, rec.Findings, rec.Comparison)
			}
		}
	}
}

func TestDecayOfOnePercentANightIsNamedWithinAWeek(t *testing.T) {
	for seed := range uint64(20) {
		s := newSite(4 + int(seed))
		s.noise, s.random = 0.003, rand.New(rand.NewPCG(seed, 9))
		rec := s.run()
		for s.share["n2"] = 0.99; len(rec.Findings) == 0; s.share["n2"] *= 0.99 {
			rec = s.run()
		}
		if got := brief(rec.Findings); got != "warn regression n2/d/1" || s.night < 5 || s.night > 8 {
			t.Fatalf("seed %d, night %d: %s", seed, s.night, got)
		}
	}
}

func TestAFaultOnEveryHostIsOneFindingThatLastsUntilAccepted(t *testing.T) {
	for _, c := range []struct {
		soft  bool
		share float64
		want  string
	}{{false, 0.94, "warn regression"}, {true, 0.5, "fail regression"}} {
		s := newSite(8)
		s.soft = c.soft
		s.run()
		s.share[""] = c.share
		want(t, s.run().Findings[0].New, true)
		for range 40 {
			rec := s.run()
			want(t, brief(rec.Findings), c.want)
			want(t, rec.Findings[0].Since.ID, "night2")
		}
		s.run(func(rec *record.Record) { rec.Run.NewBaseline = true })
		want(t, brief(s.run().Findings), "")
	}
}

func TestARegressionGoesUnderANewCauseButNotAnOldOne(t *testing.T) {
	lowMTU := func(rec *record.Record) {
		rec.Findings = []record.Finding{record.Accuse(record.SeverityWarn, finding.MTULow, []string{"n2/d/1"}, "")}
	}
	s := newSite(5)
	s.run()
	s.share["n2"] = 0.94
	want(t, brief(s.run(lowMTU).Findings), "warn mtu_low n2/d/1")

	s = newSite(5)
	s.run(lowMTU)
	s.share["n2"] = 0.94
	want(t, brief(s.run(lowMTU).Findings), "warn mtu_low n2/d/1; warn regression n2/d/1")
}

func TestSoundPortsOfAFailingRunGetBaselinesThatItCannotLower(t *testing.T) {
	s := newSite(6)
	s.share["n1"] = 0.4
	want(t, brief(s.run().Findings), "fail low_bandwidth n1/d/1")
	s.share[""] = 0.98
	s.run()
	for _, baselines := range s.Baselines() {
		want(t, len(baselines), 10)
		for at, baseline := range baselines {
			want(t, at.Port != "n1/d/1" && baseline.Run == "night1", true)
		}
	}
	want(t, fmt.Sprint(s.InUse()), "map[night1:true night2:true]")
}

func TestSomeRunsNeverBecomeBaselines(t *testing.T) {
	for _, run := range []record.Run{
		{Kind: record.KindValidate, Status: record.VerdictInterrupted}, {Kind: record.KindValidate, TimedOut: true},
		{Kind: record.KindValidate, CheckMode: true}, {Kind: record.KindRecheck},
	} {
		s := newSite(4)
		s.run(func(rec *record.Record) { rec.Run = run })
		want(t, len(s.Baselines()), 0)
	}
}

func TestAFindingIsMendedOnlyWhenExaminedAgain(t *testing.T) {
	s := newSite(5)
	s.run()
	s.share["n5"] = 0.4
	want(t, worsePorts(*s.run().Comparison), "n5/d/1")

	s.hosts = 4
	c := s.run(func(rec *record.Record) { rec.Run.Limit = "n[1:4]" }).Comparison
	want(t, fmt.Sprint(brief(c.Mended), "|", brief(c.Unconfirmed), "|", len(c.Changes)), "|fail low_bandwidth n5/d/1|0")

	s.hosts = 5
	want(t, s.run().Findings[0].Since.ID, "night2")
	delete(s.share, "n5")
	rec := s.run()
	want(t, brief(rec.Comparison.Mended), "fail low_bandwidth n5/d/1")
	row := rec.Trend.Ports[4].Gbps
	want(t, len(row) == 5 && row[2] == nil && *row[1] < *row[4]/2, true)

	s.hosts = 4
	want(t, s.run().Comparison.Changes[0], record.Change{What: whatHost, Host: "n5", Before: "n5"})
}

func TestAFaultThatReturnsAfterARecheckIsNew(t *testing.T) {
	s := newSite(5)
	s.share["n5"] = 0.4
	s.recheck(s.run(), record.OutcomeFixed)
	want(t, s.run().Findings[0].New, true)
}

// recheck enters a recheck of n5 as an earlier run had it.
func (s *site) recheck(of *record.Record, outcome record.Outcome) {
	const port = "n5/d/1"
	before := record.Condition{Assessment: record.ByName(of.Results)[port].Assessment}
	s.Enter(&record.Record{Run: record.Run{ID: "recheck", Kind: record.KindRecheck, Started: time.Date(2030, 1, s.night, 9, 0, 0, 0, time.UTC)}, Recheck: &record.Recheck{
		Of: of.Run.Ref(), Ports: []record.RecheckedPort{{Host: record.HostOf(port), Port: port, Outcome: outcome, Before: before}},
	}})
}

// look is a night on which n1 is only read.
func (s *site) look(boot string, ports ...record.Port) *record.Record {
	s.night++
	return s.finish(&record.Record{
		Run:   record.Run{ID: fmt.Sprint("night", s.night), Kind: record.KindValidate, Started: time.Date(2030, 1, s.night, 2, 0, 0, 0, time.UTC)},
		Hosts: []record.Host{{Name: "n1", Status: record.HostOK, Ports: ports, System: &record.System{BootID: boot}}},
	})
}

func TestAVanishedCardFailsEveryNightWhateverTheOthersAreCalled(t *testing.T) {
	a, b := record.Port{ID: "n1/d0/1", GUID: "a", State: active}, record.Port{ID: "n1/d1/1", GUID: "b", State: active}
	s := newSite(0)
	s.look("", a, b, record.Port{ID: "n1/vf/1", Virtual: true})
	renamed := b
	renamed.ID = a.ID
	for range 3 {
		want(t, brief(s.look("", renamed).Findings), "fail device_missing n1/d0/1")
	}
	want(t, brief(s.look("", a, b).Findings), "")
}

func TestCountersAllowForRebootsResetsSaturationAndSwaps(t *testing.T) {
	port := func(guid string, downed uint64) record.Port {
		return record.Port{ID: "n1/d/1", GUID: guid, State: active, Counters: map[string]uint64{"link_downed": downed}}
	}
	for _, c := range []struct {
		boot    string
		was, is record.Port
		want    string
	}{
		{"first", port("a", 3), port("a", 5), "[{n1/d/1 link_downed 2 false}] 0 warn link_errors n1/d/1"},
		{"second", port("a", 3), port("a", 4), "[{n1/d/1 link_downed 1 true}] 0 "},
		{"first", port("a", 3), port("a", 1), "[{n1/d/1 link_downed 1 true}] 0 "},
		{"first", port("a", 255), port("a", 255), "[] 1 "},
		{"first", port("a", 3), port("b", 9), "[] 0 "},
	} {
		s := newSite(0)
		s.look("first", c.was)
		rec := s.look(c.boot, c.is)
		want(t, fmt.Sprintf("%v %d %s", rec.Comparison.Counters, len(rec.Comparison.Notes), brief(rec.Findings)), c.want)
	}
}

func TestDiff(t *testing.T) {
	good, slow, other := newSite(5).run(), newSite(5), newSite(5).run()
	slow.share["n3"] = 0.4
	bad := slow.run()
	for i := range other.Tests {
		other.Tests[i].Settings += " qps=8"
	}
	other.Results = other.JudgePorts()
	want(t, Diff(good, good).Result, Unchanged)
	want(t, Diff(good, bad).Result, Regressed)
	want(t, worsePorts(Diff(good, bad).Comparison), "n3/d/1")
	want(t, Diff(bad, bad).Result, Unchanged)
	want(t, brief(Diff(bad, good).Mended), "fail low_bandwidth n3/d/1")
	want(t, Diff(good, other).Result, Incomplete)
	want(t, brief(Diff(bad, other).Mended), "")
}

func TestAnAcknowledgementCoversOnlyItsCodeAndPortsAndLowersNoBaseline(t *testing.T) {
	s := newSite(8)
	s.run()
	s.share["n2"], s.share["n5"] = 0.4, 0.4
	rec := s.run(func(rec *record.Record) {
		s.acknowledged = []record.AcknowledgementEntry{
			{Code: "low_bandwidth", Names: map[string]bool{"n2": true}}, {Code: "mtu_low", Names: map[string]bool{"n5/d": true}},
			{Code: "port_down", Names: map[string]bool{"n5": true}},
		}
		for range 2 {
			rec.Learn(record.Update{Findings: []record.Finding{record.Accuse(record.SeverityWarn, finding.MTULow, []string{"n4/d/1", "n5/d/1"}, "small")}}, s.acknowledged)
		}
	})
	want(t, brief(rec.Findings), "fail low_bandwidth n5/d/1; warn mtu_low n4/d/1; warn low_bandwidth n2/d/1; info mtu_low n5/d/1; info acknowledgement_unused")
	want(t, rec.Findings[1].Summary, "n4/d/1: small")
	for _, baselines := range s.Baselines() {
		want(t, baselines[record.Participant{Port: "n2/d/1", Measure: record.MeasureSend}].Run, "night1")
	}
}
