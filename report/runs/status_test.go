package runs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rdmarun/internal/record"
	"rdmarun/report"
	"rdmarun/report/reporttest"
)

type nights struct {
	*testing.T
	*Folder
	clock time.Time
}

func newNights(t *testing.T) *nights {
	t.Helper()
	return &nights{t, reporttest.Must(Open(t.TempDir())), time.Now().AddDate(0, -1, 0)}
}

func sound() *record.Record { return reporttest.NewCluster(4, 1).Concluded() }

func faulty() *record.Record { return reporttest.NewCluster(4, 1).Slow(1, 0).Concluded() }

func playbook() *record.Record {
	rec := &record.Record{Run: record.Run{Kind: record.KindPlaybook}}
	rec.Conclude(time.Time{}, false)
	return rec
}

// saveAt returns the path of the report.
func (n *nights) saveAt(rec *record.Record, at time.Time) string {
	rec.Run.ID, rec.Run.Started, rec.Run.Finished = reporttest.Must(n.Begin(at)), at, at
	reporttest.Must(n.Save(rec))
	return filepath.Join(n.dir, rec.Run.ID, report.JSONFile)
}

func (n *nights) save(rec *record.Record) string {
	n.clock = n.clock.Add(day)
	return n.saveAt(rec, n.clock)
}

func (n *nights) want(verdict record.Verdict) {
	n.Helper()
	if status, _, err := n.Status(); err != nil || status.Verdict() != verdict {
		n.Fatalf("want %s, got %+v, %v", verdict, status, err)
	}
}

func (n *nights) forget() { reporttest.Must(0, os.Remove(filepath.Join(n.dir, digestName))) }

func TestADamagedReportNeitherLosesNorClosesAFault(t *testing.T) {
	n := newNights(t)
	found := n.save(faulty())
	cleared := n.save(sound())
	n.want(record.VerdictPass)
	reporttest.Must(0, os.Truncate(cleared, 100))
	n.want(record.VerdictFail)
	reporttest.Must(0, os.Truncate(found, 100))
	n.want(record.VerdictFail)
	reporttest.Must(0, os.RemoveAll(filepath.Dir(found)))
	n.save(playbook())
	n.want(record.VerdictFail)
	n.save(sound())
	n.want(record.VerdictPass)
}

func TestAnUnreadableReportMayHoldAFault(t *testing.T) {
	n := newNights(t)
	n.save(sound())
	reporttest.Must(0, os.Truncate(n.save(faulty()), 100))
	n.forget()
	n.want(record.VerdictIncomplete)
}

func TestAReportFromTheFutureClosesNothingAndFreezesNothing(t *testing.T) {
	n := newNights(t)
	n.save(faulty())
	n.saveAt(sound(), time.Now().AddDate(1, 0, 0))
	n.want(record.VerdictFail)
	n.forget()
	n.want(record.VerdictFail)
	last := sound()
	n.save(last)
	n.want(record.VerdictPass)
	if history, warnings, err := n.History(); err != nil || history.Previous.ID != last.Run.ID || len(warnings) != 1 {
		t.Fatal(history.Previous, warnings, err)
	}

	n.saveAt(faulty(), time.Now().AddDate(2, 0, 0))
	n.want(record.VerdictFail)
	n.saveAt(sound(), time.Now().Add(2*time.Second))
	n.want(record.VerdictPass)
}

func TestRetentionNeitherLosesAFaultNorBringsOneBack(t *testing.T) {
	n := newNights(t)
	prune := func() {
		n.save(playbook())
		reporttest.Must(n.Prune(Retention{Runs: 1}, time.Now()))
		n.forget()
	}
	found := faulty()
	n.save(found)
	others := reporttest.NewCluster(1, 1).Concluded()
	others.Run.Limit = "node01"
	n.save(others)
	prune()
	n.want(record.VerdictFail)

	port, recheck := found.Findings[0].Ports[0], playbook()
	recheck.Run.Kind, recheck.Recheck = record.KindRecheck, &record.Recheck{Of: found.Run.Ref(), Ports: []record.RecheckedPort{{
		Host: record.HostOf(port), Port: port, Outcome: record.OutcomeFixed, Before: record.Condition{Assessment: record.ByName(found.Results)[port].Assessment},
	}}}
	n.save(recheck)
	prune()
	n.want(record.VerdictPass)
}

func TestADigestOfTheOldRulesLearnsOfTheFaultsThatItPassedOver(t *testing.T) {
	n := newNights(t)
	n.save(sound())
	interrupted := faulty()
	interrupted.Run.Status = record.VerdictInterrupted
	n.save(interrupted)
	d := n.readDigest()
	d.Rules, d.History.Open = 0, nil
	reporttest.Must(0, n.writeDigest(d))
	n.want(record.VerdictFail)
}

func TestTheIndexNamesTheClusterAndCreditsARepair(t *testing.T) {
	n := newNights(t)
	n.save(faulty())
	id := filepath.Base(filepath.Dir(n.save(reporttest.NewCluster(4, 1).Troubled().Concluded())))
	index := string(reporttest.Must(os.ReadFile(filepath.Join(n.dir, indexName))))
	for _, part := range []string{"node[01-04], spare1", "unreachable</span>", "over SSH", "firmware_mismatch", "<h2>Fixed", "node02/mlx5_0/1", `"Fixed"><a href="./` + id} {
		var found bool
		if _, index, found = strings.Cut(index, part); !found {
			t.Fatalf("%q is missing or out of order", part)
		}
	}
}
