package runs

import (
	"io"
	"time"

	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
	"rdmarun/internal/waivers"
	"rdmarun/report/terminal"
)

// Options say where a run is kept, and what it is compared with.
type Options struct {
	// Dir is the folder of runs.
	Dir string
	// Baseline, if set, is the path of the report to compare with, in place of the folder's runs.
	Baseline string
	// Acknowledged, if set, is the path of the file of acknowledged findings.
	Acknowledged string
	// Rechecked, if set, is the run that a recheck takes up.
	Rechecked *record.Record
	// Verbosity above zero shows the results in full.
	Verbosity int
	// Warn, if set, hears of the earlier runs that are passed over.
	Warn func(message string)
}

// Recorder shows a run as it goes, and then compares and saves it.
type Recorder struct {
	record   *record.Record
	folder   *runFolder
	past     history.Past
	terminal *terminal.Terminal
}

// Begin proves that the run can be saved, and gives it its id, its start and what
// it is to be judged by. From then until Save, its progress is written to out.
func Begin(rec *record.Record, out io.Writer, options Options) (*Recorder, error) {
	folder, err := openFolder(options.Dir)
	if err != nil {
		return nil, err
	}
	past, err := readPast(folder, options, &rec.Run)
	if err != nil {
		return nil, err
	}
	rec.Run.Started = time.Now()
	if rec.Run.ID, err = folder.begin(rec.Run.Started); err != nil {
		return nil, err
	}
	past.Prime(rec)
	r := &Recorder{record: rec, folder: folder, past: past, terminal: terminal.New(out, options.Verbosity)}
	rec.Progress = r.terminal
	return r, nil
}

// readPast also notes in run which report is pinned.
func readPast(folder *runFolder, options Options, run *record.Run) (history.Past, error) {
	past := history.Past{Rechecked: options.Rechecked}
	if options.Acknowledged != "" {
		current, expired, problems := waivers.Read(options.Acknowledged, time.Now())
		if problems.Err() != nil {
			return past, problems
		}
		past.Waivers, past.Expired = current, expired
	}
	if options.Baseline != "" {
		pinned, err := Read(options.Baseline)
		if err != nil {
			return past, err
		}
		past.Pinned, run.Baseline = history.Pin(pinned), pinned.Run.ID
	}
	history, warnings, err := folder.history()
	if options.Warn != nil {
		for _, warning := range warnings {
			options.Warn(warning)
		}
	}
	past.History = history
	return past, err
}

// Conclude gives the run its final findings and its verdict.
func (r *Recorder) Conclude(interrupted bool) {
	r.record.Conclude(time.Now(), interrupted)
	r.past.Complete(r.record)
}

// Save writes the concluded run to the folder, and ends the output with its
// summary. The path is set if the page was written, even beside an error.
func (r *Recorder) Save() (htmlPath string, err error) {
	htmlPath, err = r.folder.save(r.record)
	r.terminal.Conclude(r.record, htmlPath)
	return htmlPath, err
}

// Prune removes the runs that are neither among the newest keepRuns nor younger
// than keepAge. Zero sets no such limit, and with neither all stay. The latest
// run and the baselines in use always stay.
func (r *Recorder) Prune(keepRuns int, keepAge time.Duration) error {
	_, err := r.folder.prune(retention{Runs: keepRuns, Age: keepAge}, time.Now())
	return err
}
