package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/rdma/compare"
	"rdmarun/internal/record"
	"rdmarun/internal/source"
	"rdmarun/report"
)

func baselineFlags() []cli.Flag {
	return []cli.Flag{
		textFlag("baseline", "compare with `REPORT` rather than with the earlier runs in the report folder"),
		switchFlag("accept-baseline", "take this run's figures and cards as the baseline, even if they are lower or fewer"),
		textFlag("acknowledged", "let the known findings listed in `FILE` not fail the run"),
	}
}

// past is what a run is compared with, and what the operator knows of already.
type past struct {
	// reference is the folder's history, unless a report is pinned.
	history, reference *compare.History
	waivers, expired   []record.Waiver
	// rechecked is the report that a recheck takes up.
	rechecked *record.Record
}

// readPast also notes in run how it is to be compared.
func readPast(c *cli.Context, folder *report.Folder, run *record.Run) (p past, err error) {
	run.Limit, run.NewBaseline = c.String("limit"), c.Bool("accept-baseline")
	switch {
	case run.NewBaseline && c.IsSet("baseline"):
		return p, errors.New("--accept-baseline sets a new baseline, and --baseline names an old one; give one of them")
	case run.NewBaseline && (run.CheckMode || run.Kind == record.KindRecheck):
		return p, errors.New("--accept-baseline needs a real run: neither check mode nor a recheck becomes a baseline")
	}
	for _, name := range []string{"baseline", "acknowledged"} {
		if c.IsSet(name) && c.String(name) == "" {
			return p, fmt.Errorf("--%s is empty", name)
		}
	}
	if c.IsSet("acknowledged") {
		var problems source.Problems
		if p.waivers, p.expired, problems = readWaivers(c.String("acknowledged"), time.Now()); problems.Err() != nil {
			return p, problems
		}
	}
	if c.IsSet("baseline") {
		pinned, err := report.Read(c.String("baseline"))
		if err != nil {
			return p, err
		}
		p.reference, run.Baseline = compare.Pin(pinned), pinned.Run.ID
	}
	var warnings []string
	if p.history, warnings, err = folder.History(); err != nil {
		return p, err
	}
	for _, warning := range warnings {
		warn(c.App.ErrWriter, errors.New(warning))
	}
	if p.reference == nil {
		p.reference = p.history
	}
	return p, nil
}

// prime gives the record what the run is to be judged by.
func (p past) prime(rec *record.Record) {
	if rec.Waivers = p.waivers; !rec.Run.NewBaseline {
		rec.Baselines, rec.Recall = p.reference.Baselines(), p.reference.Faults
	}
	if p.rechecked != nil {
		rec.Recall = compare.Pin(p.rechecked).MissingPorts
		if rec.Run.Baseline == "" {
			rec.Baselines = rec.Baselines.With(p.rechecked.HeldTo)
		}
	}
}

// compare completes a concluded record, and concludes it again. A recheck has a comparison of its own.
func (p past) compare(rec *record.Record) {
	if !compare.Validates(rec) && rec.Run.Baseline == "" {
		return
	}
	used := map[string]bool{}
	for _, test := range rec.Tests {
		used[test.Settings] = true
	}
	if p.rechecked != nil {
		for _, set := range p.rechecked.HeldTo {
			used[set.Settings] = true
		}
	}
	// Where nothing could be tested, it is not known which a recheck will need.
	rec.HeldTo = rec.Baselines.Sets(func(settings string) bool { return used[settings] || len(used) == 0 && len(rec.Untested) > 0 })
	if p.rechecked != nil {
		compare.Pin(p.rechecked).NoteMissing(rec)
		return
	}
	p.reference.NoteMissing(rec)
	rec.Learn(record.Fabric{Findings: p.reference.Faults(rec)})
	rec.Findings = slices.Concat(rec.Findings, compare.Stale(rec, p.expired))
	rec.Comparison = p.reference.Compare(rec)
	rec.Conclude(rec.Run.Finished, rec.Run.Status == record.VerdictInterrupted)
	p.history.Locate(rec)
	rec.Trend = p.history.Trend(rec)
}
