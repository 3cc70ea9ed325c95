// Package runs keeps the folder of runs: it saves and reads reports, and maintains
// their history, index and retention.
package runs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"rdmarun/internal/record"
	"rdmarun/internal/text/source"
	"rdmarun/report"
	"rdmarun/report/page"
)

const (
	latestName = "latest"
	indexName  = "index.html"
	idLayout   = "2006-01-02T150405Z"
)

// Folder is a folder of runs. Several processes may use one at once.
type Folder struct{ dir string }

// Open creates dir if need be, and proves that a report can be saved there.
func Open(dir string) (*Folder, error) {
	if err := prepare(dir); err != nil {
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathError.Err
		}
		return nil, source.Problem{Message: fmt.Sprintf("cannot write reports to %q: %v", dir, err), Outage: true}
	}
	return &Folder{dir}, nil
}

// Existing returns a folder that is only to be read.
func Existing(dir string) (*Folder, error) {
	if _, err := os.ReadDir(dir); err != nil {
		return nil, fmt.Errorf("cannot read the report folder %q: %w", dir, errors.Unwrap(err))
	}
	return &Folder{dir}, nil
}

// Holding returns the folder of runs that a report is in, or nil. path is as for Read.
// latest is set if that is the run which finished last.
func Holding(path string) (_ *Folder, latest bool) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() && filepath.Base(path) == report.JSONFile {
		path = filepath.Dir(path)
	}
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute)
	for _, run := range []string{filepath.Clean(path), resolved} {
		if name := filepath.Base(run); name == latestName || runID.MatchString(name) {
			target, _ := os.Readlink(filepath.Join(filepath.Dir(run), latestName))
			return &Folder{filepath.Dir(run)}, name == latestName || name == target
		}
	}
	return nil, false
}

// Dir is the folder's path.
func (f *Folder) Dir() string { return f.dir }

// Read opens the report of one of the folder's runs.
func (f *Folder) Read(id string) (*record.Record, error) {
	if !runID.MatchString(id) {
		return nil, fmt.Errorf("%q is not a run id", id)
	}
	rec, err := Read(filepath.Join(f.dir, id, report.JSONFile))
	if err == nil {
		rec.Run.ID = id
	}
	return rec, err
}

func prepare(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if info, err := os.Lstat(filepath.Join(dir, latestName)); err == nil && info.Mode()&fs.ModeSymlink == 0 {
		return fmt.Errorf("its %q is not a symbolic link; move it away", latestName)
	}
	probe, err := os.MkdirTemp(dir, ".probe-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(probe)
	if err := os.Symlink(".", filepath.Join(probe, latestName)); err != nil {
		return fmt.Errorf("it cannot hold a symbolic link: %w", errors.Unwrap(err))
	}
	return writeAtomically(filepath.Join(probe, report.JSONFile), "{}", shared)
}

// Begin reserves a run's id, which is its start in UTC and, if another run has
// that second, a number. Ids sort by time.
func (f *Folder) Begin(started time.Time) (string, error) {
	stamp := started.UTC().Format(idLayout)
	for id, attempt := stamp, 2; ; id, attempt = fmt.Sprintf("%s-%03d", stamp, attempt), attempt+1 {
		err := os.Mkdir(filepath.Join(f.dir, id), 0o777)
		if err == nil {
			return id, nil
		}
		if !errors.Is(err, fs.ErrExist) {
			return "", source.Problem{Message: "cannot create the run's folder: " + err.Error(), Outage: true}
		}
	}
}

// Save writes the record under its run's id, points latest at it and lists it in
// the index. A reader never sees part of a file. The path is set if the page was written.
func (f *Folder) Save(rec *record.Record) (htmlPath string, err error) {
	id := rec.Run.ID
	if !filepath.IsLocal(id) || id != filepath.Base(id) || id == "." || id == latestName {
		return "", fmt.Errorf("cannot save the report: %q is not a run id", id)
	}
	dir := filepath.Join(f.dir, id)
	if err := writeForms(dir, rec); err != nil {
		return "", fmt.Errorf("cannot save the report: %w", err)
	}
	defer f.lock()()
	if err = f.pointLatestAt(id); err != nil {
		err = fmt.Errorf("cannot point %s at the report: %w", latestName, err)
	}
	return filepath.Join(dir, report.HTMLFile), errors.Join(err, f.writeIndex(rec))
}

// writeForms writes the JSON first, because the page can be drawn from it again.
func writeForms(dir string, rec *record.Record) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if err := streamAtomically(filepath.Join(dir, report.JSONFile), modeOf(rec), func(w io.Writer) error { return report.WriteJSON(w, rec) }); err != nil {
		return err
	}
	html, err := page.Render(rec)
	if err != nil {
		return err
	}
	return writeAtomically(filepath.Join(dir, report.HTMLFile), html, modeOf(rec))
}

// modeOf keeps a report to its owner if it has a diff or a task's output. Who may read
// their source on a host says nothing of who may here, where the users are others.
func modeOf(rec *record.Record) fs.FileMode {
	for _, task := range rec.Tasks {
		if slices.ContainsFunc(task.Results, func(r record.TaskResult) bool { return r.Diff != "" || r.Output != "" }) {
			return private
		}
	}
	return shared
}

func (f *Folder) pointLatestAt(id string) error {
	staged := stagedBeside(filepath.Join(f.dir, id, latestName)) // a relative target is right once the link has moved up
	if err := os.Symlink(id, staged); err != nil {
		return err
	}
	defer os.Remove(staged)
	return os.Rename(staged, filepath.Join(f.dir, latestName))
}
