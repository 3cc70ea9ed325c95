package runs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/report"
)

// Retention says which runs a folder keeps. A run stays if either limit keeps
// it. With neither set, all stay.
type Retention struct {
	// Runs keeps so many of the newest.
	Runs int
	// Age keeps those that started within this time.
	Age time.Duration
}

// abandonedAfter is when an empty run folder is taken for that of a killed run.
const abandonedAfter = 7 * 24 * time.Hour

// Prune removes the runs that keep does not cover, and returns their ids. It
// spares the latest run, every baseline in use, the runs of open faults, and any run whose folder holds
// something that rdmarun did not write.
func (f *Folder) Prune(keep Retention, now time.Time) (removed []string, err error) {
	if keep == (Retention{}) {
		return nil, nil
	}
	defer f.lock()()
	runs, err := f.summaries()
	if err != nil {
		return nil, fmt.Errorf("cannot remove old runs: %w", err)
	}
	needed, err := f.neededRuns(runs, keep, now)
	if err != nil {
		return nil, fmt.Errorf("cannot tell which runs are baselines, so none was removed: %w", err)
	}
	for _, run := range runs {
		if id := run.Run.ID; !needed[id] {
			gone, failure := removeRun(filepath.Join(f.dir, id))
			if gone {
				removed = append(removed, id)
			}
			if failure != nil {
				err = errors.Join(err, fmt.Errorf("cannot remove the run %s: %w", id, failure))
			}
		}
	}
	f.removeAbandoned(now)
	if len(removed) > 0 {
		err = errors.Join(err, f.writeIndex(nil))
	}
	return removed, err
}

func (f *Folder) neededRuns(runs []summary, keep Retention, now time.Time) (map[string]bool, error) {
	history, _, err := f.History()
	if err != nil {
		return nil, err
	}
	needed := history.InUse()
	latest, _ := os.Readlink(filepath.Join(f.dir, latestName))
	newer := 0
	for _, run := range runs {
		if newer < keep.Runs || keep.Age > 0 && now.Sub(run.Run.Started) <= keep.Age || run.Run.ID == latest || run.laterFormat {
			needed[run.Run.ID], needed[run.Run.Baseline] = true, true
		}
		if !run.Run.Started.After(now) {
			newer++
		}
	}
	// Without the run that closed it, the fault of a run that stays would be open again once the history is rebuilt.
	faulty := ""
	for _, run := range slices.Backward(runs) {
		id := run.Run.ID
		if since, closes := history.Closed[id]; closes && since <= faulty {
			needed[id] = true
		}
		if needed[id] && run.Counts.Fail+run.Counts.Warn > 0 {
			faulty = id
		}
	}
	return needed, nil
}

// runFiles are what a run's folder holds. The report goes last, so that a removal
// that is cut short leaves something that is still known for a run.
func runFiles() []string { return []string{report.HTMLFile, report.JSONFile} }

func removeRun(dir string) (gone bool, err error) {
	entries, err := os.ReadDir(dir)
	foreign := func(entry fs.DirEntry) bool {
		return !entry.Type().IsRegular() || !slices.Contains(runFiles(), entry.Name()) && !isStaged(entry.Name())
	}
	if err != nil || slices.ContainsFunc(entries, foreign) {
		return false, err
	}
	for _, name := range slices.Concat(lists.Filter(lists.Map(entries, fs.DirEntry.Name), isStaged), runFiles()) {
		if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
	}
	return true, os.Remove(dir)
}

// removeAbandoned removes what begin reserved for runs that never saved a report.
func (f *Folder) removeAbandoned(now time.Time) {
	ids, _ := f.runIDs()
	for _, id := range ids {
		dir := filepath.Join(f.dir, id)
		if info, err := os.Lstat(dir); err == nil && now.Sub(info.ModTime()) > abandonedAfter {
			_ = os.Remove(dir) // fails unless it is empty
		}
	}
}
