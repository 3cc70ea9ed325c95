package runs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/report/page"
)

// indexMark ends the index, and tells it from a page of the user's that has its name.
const indexMark = "<!-- rdmarun rewrites this index after every run -->\n"

// writeIndex takes the record that was just saved, or nil.
func (f *Folder) writeIndex(saved *record.Record) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot write the index of runs: %w", err)
		}
	}()
	path := filepath.Join(f.dir, indexName)
	if present, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) && !bytes.HasSuffix(present, []byte(indexMark)) {
		return nil
	}
	runs, err := f.summaries()
	if err != nil {
		return err
	}
	h, r, err := f.read(saved)
	if err != nil {
		return err
	}
	folder := page.Folder{Runs: lists.Map(runs, func(s summary) page.RunSummary { return s.RunSummary }), Status: r.status(h), Repairs: h.LastingRepairs(), Unreachable: map[string]bool{}}
	if absolute, err := filepath.Abs(f.dir); err == nil {
		folder.Name = filepath.Base(absolute)
	}
	// The hosts of the last runs without a limit, or else all that were ever read.
	if folder.Hosts = lists.Distinct(slices.Concat(slices.Collect(maps.Values(h.Rosters))...)); len(folder.Hosts) == 0 {
		folder.Hosts = slices.Collect(maps.Keys(h.Hosts))
	}
	slices.SortFunc(folder.Hosts, hostlist.Compare)
	for host, reached := range h.Reached {
		folder.Unreachable[host] = !reached
	}
	html, err := page.RenderIndex(folder)
	if err != nil {
		return err
	}
	return writeAtomically(path, html+indexMark, shared)
}
