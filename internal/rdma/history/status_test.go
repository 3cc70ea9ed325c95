package history

import (
	"encoding/json"
	"testing"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

func (s *site) status() *record.Status {
	return s.Status(time.Date(2030, 1, s.night, 12, 0, 0, 0, time.UTC), nil)
}

func (s *site) faults() string {
	return brief(lists.Map(s.status().Faults, func(f record.OpenFinding) record.Finding { return f.Finding }))
}

// partial are the runs that clear nothing, however well their tests went.
var partial = map[string]func(*record.Record){
	"interrupted": func(rec *record.Record) { rec.Run.Status = record.VerdictInterrupted },
	"timed out":   func(rec *record.Record) { rec.Run.TimedOut = true },
	"check mode":  func(rec *record.Record) { rec.Run.CheckMode = true },
}

func limited(rec *record.Record) { rec.Run.Limit = "some" }

func accepted(rec *record.Record) { rec.Run.NewBaseline = true }

const slowN5 = "fail low_bandwidth n5/d/1"

func TestAPartialRunOpensAFaultAndClearsNone(t *testing.T) {
	for name, cut := range partial {
		t.Run(name, func(t *testing.T) {
			s := newSite(5)
			s.share["n5"] = 0.4
			s.run(cut)
			want(t, s.faults(), slowN5)
			delete(s.share, "n5")
			s.run(cut)
			want(t, s.faults(), slowN5)
			s.run(limited)
			want(t, s.faults(), "")
		})
	}
}

func TestNeitherAgeNorAShorterInventoryClosesAFault(t *testing.T) {
	s := newSite(5)
	s.share["n5"] = 0.4
	s.run()
	s.hosts, s.night = 4, 400
	s.run(limited)
	s.run()
	s.run()
	want(t, s.faults(), slowN5)
	want(t, s.InUse()["night1"], true)
	s.run(limited, accepted)
	want(t, s.faults(), slowN5)
	s.run(accepted)
	want(t, s.status().Verdict(), record.VerdictPass)
}

func TestARunThatBeganBeforeTheFaultWasFoundDoesNotClearIt(t *testing.T) {
	s, other := newSite(5), newSite(5)
	other.share["n5"] = 0.4
	long := other.run()
	long.Run.Finished = long.Run.Started.Add(30 * time.Hour)
	s.Enter(long)
	s.night = 1
	s.run()
	want(t, s.faults(), slowN5)
	s.run()
	want(t, s.faults(), "")
}

func TestALowerLimitClearsNoFault(t *testing.T) {
	s := newSite(5)
	s.share["n5"] = 0.4
	lenient := *s.run()
	lenient.Run.ID, lenient.Findings = "lenient", nil
	lenient.Settings = []record.TaskSettings{{Module: testModule, Groups: []record.HostSettings{{Hosts: []string{"n5"}, Arguments: record.Values{"min_gbps": json.RawMessage("1")}}}}}
	for i := range lenient.Tests {
		lenient.Tests[i].Status, lenient.Tests[i].MinGbps = record.TestPass, new(1.0)
	}
	s.finish(&lenient)
	want(t, s.faults(), slowN5)
}

// checked makes a night one on which rdma_check ran, and found this.
func checked(findings ...record.Finding) func(*record.Record) {
	return func(rec *record.Record) {
		rec.Findings = findings
		rec.Tasks = []record.Task{{Module: checkModule, Results: lists.Map(rec.Hosts, func(host record.Host) record.TaskResult {
			return record.TaskResult{Host: host.Name, Status: record.TaskOK}
		})}}
	}
}

func TestAMismatchIsClearedOnlyAmongEnoughPeers(t *testing.T) {
	s := newSite(6)
	s.run(checked(record.Accuse(record.SeverityFail, finding.PFCMismatch, []string{"n1/d/1", "n2/d/1"}, "differs")))
	s.hosts = 3
	s.run(limited, checked())
	want(t, s.faults(), "fail pfc_mismatch n1/d/1 n2/d/1")
	s.hosts = 5
	s.run(limited, checked())
	want(t, s.faults(), "")
}

func TestAFaultFollowsItsCardToANewName(t *testing.T) {
	a, b := record.Port{ID: "n1/d0/1", GUID: "a", State: "DOWN"}, record.Port{ID: "n1/d1/1", GUID: "b", State: active}
	s := newSite(0)
	night := func(findings []record.Finding, ports ...record.Port) {
		s.run(func(rec *record.Record) { rec.Hosts = []record.Host{{Name: "n1", Ports: ports}} }, limited, checked(findings...))
	}
	night([]record.Finding{record.Accuse(record.SeverityFail, finding.PortDown, []string{a.ID}, "down")}, a, b)
	a.ID, b.ID = b.ID, a.ID
	night(nil, a, b)
	want(t, s.faults(), "fail port_down n1/d0/1")
	a.Unused = true
	night(nil, a, b)
	want(t, s.faults(), "")
}

func TestARecheckClearsWhatItTookUpAndOpensWhatItExcused(t *testing.T) {
	s := newSite(5)
	sound := s.run()
	s.share["n5"] = 0.4
	faulty := s.run()
	s.recheck(sound, record.OutcomeHealthy)
	s.recheck(faulty, record.OutcomeNotMeasured)
	want(t, s.faults(), slowN5)
	s.recheck(faulty, record.OutcomeFixed)
	want(t, s.faults(), "")

	excused := record.Accuse(record.SeverityWarn, finding.LowBandwidth, []string{"n1/d/1"}, "slow")
	excused.Excused = true
	s.Enter(&record.Record{Run: record.Run{Kind: record.KindRecheck}, Recheck: &record.Recheck{}, Findings: []record.Finding{excused}})
	want(t, s.faults(), "fail low_bandwidth n1/d/1")
}

func TestUnknownIsNotFine(t *testing.T) {
	s := newSite(4)
	want(t, s.status().Verdict(), record.VerdictIncomplete)
	s.run(func(rec *record.Record) {
		rec.Hosts = append(rec.Hosts, record.Host{Name: "n5", Status: record.HostUnreachable})
	})
	s.run(limited)
	want(t, s.status().Verdict(), record.VerdictIncomplete)
	s.hosts = 5
	s.run()
	s.run(partial["interrupted"])
	want(t, s.status().Verdict(), record.VerdictPass)
	want(t, s.Status(time.Time{}, []string{"night2"}).Verdict(), record.VerdictPass)
	want(t, s.Status(time.Time{}, []string{"night4"}).Verdict(), record.VerdictIncomplete)
}

func acknowledge(s *site, reason, until string) {
	s.acknowledged = record.Acknowledgements{{Code: finding.LowBandwidth, Names: map[string]bool{"n5": true}, Reason: reason, Until: until}}
}

func TestAnAcknowledgementCoversTheFaultAsItStood(t *testing.T) {
	s := newSite(5)
	night := func(share float64, verdict record.Verdict) {
		t.Helper()
		s.share["n5"] = share
		want(t, s.run().Run.Status, verdict)
		want(t, s.status().Verdict(), verdict)
	}
	acknowledge(s, "ticket", "2030-01-20")
	night(0.7, record.VerdictWarn)
	night(0.62, record.VerdictWarn)
	acknowledge(s, "ticket", "2030-01-25")
	night(0.55, record.VerdictFail)
	night(0.55, record.VerdictFail)
	night(0.7, record.VerdictWarn)
	night(0.2, record.VerdictFail)
	acknowledge(s, "worse, and known", "2030-01-25")
	night(0.2, record.VerdictWarn)
	s.night = 26
	want(t, s.faults(), slowN5)
}

func TestAnAcknowledgementIsOfTheFaultThatTheOperatorSaw(t *testing.T) {
	s := newSite(5)
	s.share["n5"] = 0.7
	s.run()
	acknowledge(s, "ticket", "2030-01-20")
	s.share["n5"] = 0.2
	worse := s.run()
	want(t, brief(worse.Findings), slowN5)
	// A task knows it at once, so that fatal can stop its host.
	past := Past{History: &s.History, Acknowledged: s.acknowledged}
	want(t, brief(past.Acknowledge(&record.Record{}, record.Update{Tests: worse.Tests}, worse.Findings)), slowN5)

	// A run that measures nothing has no news of that.
	s.hosts = 0
	s.run(func(rec *record.Record) {
		rec.Learn(record.Update{Findings: []record.Finding{record.Accuse(record.SeverityFail, finding.LowBandwidth, []string{"n5/d/1"}, "slow")}}, s.acknowledged)
	}, limited)
	want(t, s.faults(), slowN5)
}
