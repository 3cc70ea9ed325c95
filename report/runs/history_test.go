package runs

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/record"
	"rdmarun/report"
	"rdmarun/report/reporttest"
)

func saveNight(folder *Folder, night, hosts, rails int) string {
	rec := reporttest.NewCluster(hosts, rails).Concluded()
	rec.Run.Kind, rec.Run.Started = record.KindValidate, time.Date(2026, 1, 1+night, 2, 0, 0, 0, time.UTC)
	rec.Run.ID = reporttest.Must(folder.Begin(rec.Run.Started))
	reporttest.Must(folder.Save(rec))
	return rec.Run.ID
}

func TestTheDigestSaysWhatTheReportsDo(t *testing.T) {
	folder := reporttest.Must(Open(t.TempDir()))
	read := func(warnings int) record.Baselines {
		t.Helper()
		history, warned, err := folder.History()
		if err != nil || len(warned) != warnings {
			t.Fatal(err, warned)
		}
		return history.Baselines()
	}
	var ids []string
	for night := range 4 {
		ids = append(ids, saveNight(folder, night, 4, 1))
		read(0)
	}
	inUse := func() map[string]bool {
		history, _, err := folder.History()
		return reporttest.Must(history, err).InUse()
	}
	stepwise := read(0)
	reporttest.Must(0, os.WriteFile(filepath.Join(folder.dir, digestName), []byte("damaged"), 0o666))
	if diff := cmp.Diff(stepwise, read(0)); diff != "" || len(stepwise) == 0 {
		t.Fatalf("%d settings; built afresh:\n%s", len(stepwise), diff)
	}
	if diff := cmp.Diff(map[string]bool{ids[0]: true, ids[3]: true}, inUse()); diff != "" {
		t.Fatal(diff)
	}

	reporttest.Must(0, os.Truncate(filepath.Join(folder.dir, ids[3], report.JSONFile), 100))
	reporttest.Must(0, os.RemoveAll(filepath.Join(folder.dir, ids[0])))
	read(1)
	if diff := cmp.Diff(map[string]bool{ids[1]: true, ids[2]: true}, inUse()); diff != "" {
		t.Fatal(diff)
	}
}

func TestASavedRunEntersTheHistoryAsItsReportWould(t *testing.T) {
	for _, rec := range []*record.Record{reporttest.EveryResult(), reporttest.BadLinks().Concluded()} {
		rec.Findings[0].HasTests = true
		folder := &Folder{filepath.Dir(saved(t, rec))}
		direct := folder.readDigest()
		reporttest.Must(0, os.Remove(filepath.Join(folder.dir, digestName)))
		if _, _, err := folder.History(); err != nil || len(direct.History.Open) == 0 {
			t.Fatal("nothing is open", err)
		}
		if diff := cmp.Diff(folder.readDigest(), direct, cmp.Exporter(func(reflect.Type) bool { return true })); diff != "" {
			t.Error(diff)
		}
	}
}

// BenchmarkHistory reads the digest of 8,192 ports, which stops growing at 30 runs.
func BenchmarkHistory(b *testing.B) {
	folder, rec, d := reporttest.Must(Open(b.TempDir())), reporttest.NewCluster(1024, 8).Concluded(), &digest{}
	rec.Run.Kind = record.KindValidate
	for range 30 {
		d.History.Enter(rec)
	}
	reporttest.Must(0, folder.writeDigest(d))
	for b.Loop() {
		if history, _, err := folder.History(); err != nil || len(history.Baselines()) == 0 {
			b.Fatal("no baselines", err)
		}
	}
}
