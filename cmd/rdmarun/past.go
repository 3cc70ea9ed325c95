package main

import (
	"errors"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/finding/acknowledged"
	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
	"rdmarun/internal/text/source"
	"rdmarun/report/runs"
)

func checkBaselineFlags(c *cli.Context, run record.Run) error {
	switch {
	case run.NewBaseline && c.IsSet("baseline"):
		return errors.New("--accept-baseline sets a new baseline, and --baseline names an old one; give one of them")
	case run.NewBaseline && (run.CheckMode || run.Kind == record.KindRecheck || run.Kind == record.KindWatch):
		return errors.New("--accept-baseline needs a real run: no recheck, watch or run in check mode becomes a baseline")
	}
	return notEmpty(c, "baseline", "acknowledged")
}

// readPast returns what the run is to be judged by, and notes in it which report is pinned. rechecked may be nil.
func readPast(c *cli.Context, folder *runs.Folder, about *record.Run, rechecked *record.Record) (history.Past, error) {
	past := history.Past{NewBaseline: about.NewBaseline}
	if rechecked != nil {
		past.Rechecked = history.Pin(rechecked)
	}
	if _, err := os.Lstat(acknowledgedPath(c)); err == nil || c.IsSet("acknowledged") {
		var problems source.Problems
		if past.Acknowledged, past.Expired, problems = acknowledged.Read(acknowledgedPath(c), time.Now()); problems.Err() != nil {
			return past, problems
		}
	}
	if c.IsSet("baseline") {
		pinned, err := runs.Read(c.String("baseline"))
		if err != nil {
			return past, err
		}
		past.Pinned, about.Baseline = history.Pin(pinned), pinned.Run.ID
	}
	earlier, warnings, err := folder.History()
	for _, warning := range warnings {
		warn(c.App.ErrWriter, errors.New(warning))
	}
	if past.History = earlier; rechecked != nil || about.Accepts && (c.IsSet("tags") || c.IsSet("limit")) {
		past.Sheet = past.OpenSheet(time.Now())
	}
	return past, err
}
