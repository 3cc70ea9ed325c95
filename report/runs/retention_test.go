package runs

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
	"rdmarun/report/reporttest"
)

const day = 24 * time.Hour

// savedDaily saves a run on each of some days, all of which measured nothing
// unless prepare adds to them. It returns their ids, and the time of the last.
func savedDaily(t *testing.T, days int, prepare func(night int, rec *record.Record)) (folder *Folder, ids []string, now time.Time) {
	t.Helper()
	folder = reporttest.Must(Open(t.TempDir()))
	for night := range days {
		now = time.Date(2026, 3, 1+night, 2, 0, 0, 0, time.UTC)
		rec := &record.Record{}
		prepare(night, rec)
		rec.Run.ID, rec.Run.Started = reporttest.Must(folder.Begin(now)), now
		rec.Conclude(now, false)
		reporttest.Must(folder.Save(rec))
		ids = append(ids, rec.Run.ID)
	}
	return folder, ids, now
}

func asItIs(int, *record.Record) {}

func wantRuns(t *testing.T, folder *Folder, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, lists.Filter(namesIn(folder.dir), runID.MatchString)); diff != "" {
		t.Error(diff)
	}
}

func TestARunStaysIfEitherLimitKeepsIt(t *testing.T) {
	for keep, kept := range map[Retention]int{{}: 6, {Runs: 2}: 2, {Age: 2 * day}: 3, {Runs: 4, Age: day}: 4, {Runs: 1, Age: 3 * day}: 4, {Runs: 9}: 6} {
		folder, ids, now := savedDaily(t, 6, asItIs)
		if removed := reporttest.Must(folder.Prune(keep, now)); len(removed) != 6-kept {
			t.Errorf("%v removed %v", keep, removed)
		}
		wantRuns(t, folder, ids[6-kept:]...)
		index := string(reporttest.Must(os.ReadFile(filepath.Join(folder.dir, indexName))))
		reporttest.WantAll(t, index, ids[6-kept:]...)
		reporttest.WantNone(t, index, ids[:6-kept]...)
	}
}

func TestTheLatestRunStaysHoweverOld(t *testing.T) {
	folder, ids, now := savedDaily(t, 3, asItIs)
	reporttest.Must(folder.Prune(Retention{Age: day}, now.Add(100*day)))
	wantRuns(t, folder, ids[2])
}

func TestBaselinesStay(t *testing.T) {
	folder, ids, now := savedDaily(t, 6, func(night int, rec *record.Record) {
		switch night {
		case 2:
			*rec = reporttest.NewCluster(3, 1).Record
		case 5:
			rec.Run.Baseline = "2026-03-01T020000Z"
		}
	})
	reporttest.Must(folder.Prune(Retention{Runs: 1}, now))
	wantRuns(t, folder, ids[0], ids[2], ids[5])
}

func TestOnlyOwnRunsAreRemoved(t *testing.T) {
	folder, ids, now := savedDaily(t, 5, asItIs)
	in := func(names ...string) string { return filepath.Join(append([]string{folder.dir}, names...)...) }
	elsewhere := filepath.Join(t.TempDir(), ids[1])
	for _, err := range []error{
		os.WriteFile(in(ids[0], "KEEP"), nil, 0o600),
		os.Rename(in(ids[1]), elsewhere), os.Symlink(elsewhere, in(ids[1])),
		os.WriteFile(in(ids[2], report.JSONFile), []byte(`{"mine": 1}`), 0o600),
		os.CopyFS(in("2020-01-01T000000Z"), os.DirFS(in(ids[3]))),
		os.CopyFS(in("before-the-move"), os.DirFS(in(ids[3]))),
		os.WriteFile(stagedBeside(in(ids[3], report.HTMLFile)), nil, 0o600),
		os.Mkdir(in("2020-01-02T000000Z"), 0o700), os.Chtimes(in("2020-01-02T000000Z"), now.Add(-8*day), now.Add(-8*day)),
		os.Chtimes(in("2020-01-01T000000Z"), now.Add(-8*day), now.Add(-8*day)),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	running := reporttest.Must(folder.Begin(now.Add(-time.Hour)))
	if removed := reporttest.Must(folder.Prune(Retention{Runs: 1}, now)); !slices.Equal(removed, ids[3:4]) {
		t.Errorf("removed %v", removed)
	}
	wantRuns(t, folder, "2020-01-01T000000Z", ids[0], ids[1], ids[2], running, ids[4])
	for _, dir := range []string{in(ids[0]), elsewhere, in(ids[2]), in("before-the-move")} {
		if names := namesIn(dir); !slices.Contains(names, report.JSONFile) || !slices.Contains(names, report.HTMLFile) {
			t.Errorf("%s is left with %v", dir, names)
		}
	}
}

func TestAnIndexOfTheUsersIsLeftAlone(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, indexName)
	if err := os.WriteFile(path, []byte("my site"), 0o600); err != nil {
		t.Fatal(err)
	}
	reporttest.Must(reporttest.Must(Open(dir)).Save(reporttest.NewCluster(2, 1).Concluded()))
	if text := string(reporttest.Must(os.ReadFile(path))); text != "my site" {
		t.Errorf("the page became %.40q", text)
	}
}

func TestRetentionSparesTheRunsOfALaterRelease(t *testing.T) {
	folder := reporttest.Must(Open(t.TempDir()))
	var ids []string
	for night := range 4 {
		ids = append(ids, saveNight(folder, night, 2, 1))
	}
	path := filepath.Join(folder.dir, ids[1], report.JSONFile)
	reporttest.Must(0, os.WriteFile(path, []byte(strings.Replace(string(reporttest.Must(os.ReadFile(path))), `"schema": 1`, `"schema": 2`, 1)), 0o600))
	if removed := reporttest.Must(folder.Prune(Retention{Runs: 1}, time.Now())); len(removed) != 1 || removed[0] != ids[2] {
		t.Errorf("removed %v of %v", removed, ids)
	}
}
