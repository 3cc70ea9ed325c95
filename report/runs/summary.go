package runs

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
	"rdmarun/report/page"
)

// runID matches the names that begin gives.
var runID = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d{6}Z(-\d{3,})?$`)

// runIDs lists the folders that are named as runs, oldest first.
func (f *Folder) runIDs() ([]string, error) {
	entries, err := os.ReadDir(f.dir)
	isRun := func(entry os.DirEntry) bool { return entry.IsDir() && runID.MatchString(entry.Name()) }
	return lists.Map(lists.Filter(entries, isRun), os.DirEntry.Name), err
}

type summary struct {
	page.RunSummary
	// laterFormat marks the report of a later release, whose baselines this one cannot tell.
	laterFormat bool
}

// summaries returns the folder's finished runs, newest first. A folder is a run
// only if it holds a report that bears the folder's name.
func (f *Folder) summaries() ([]summary, error) {
	ids, err := f.runIDs()
	var runs []summary
	for _, id := range slices.Backward(ids) {
		if run, ok := readSummary(filepath.Join(f.dir, id, report.JSONFile)); ok && run.Run.ID == id {
			runs = append(runs, run)
		}
	}
	return runs, err
}

// readSummary reads only the start of a report, which is quick however large the rest is.
func readSummary(path string) (run summary, ok bool) {
	file, err := os.Open(path)
	if err != nil {
		return run, false
	}
	defer file.Close()
	decoder := json.NewDecoder(file)
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return run, false
	}
	schema := 0
	for wanted := 3; wanted > 0; wanted-- {
		switch key, _ := decoder.Token(); key {
		case "schema":
			err = decoder.Decode(&schema)
		case "run":
			err = decoder.Decode(&run.Run)
		case "counts":
			err = decoder.Decode(&run.Counts)
		default:
			err = decoder.Decode(new(json.RawMessage))
			wanted++
		}
		if err != nil {
			return run, false
		}
	}
	run.laterFormat = schema > record.Schema
	return run, schema >= 1
}
