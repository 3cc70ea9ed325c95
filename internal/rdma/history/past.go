package history

import (
	"cmp"
	"slices"

	"rdmarun/internal/record"
)

// Past is what a run is compared with, and what the operator knows of already.
type Past struct {
	// History is that of the run's folder.
	History *History
	// Pinned, if set, is the report that the user named as the baseline.
	Pinned *History
	// Rechecked is the report that a recheck takes up.
	Rechecked        *record.Record
	Waivers, Expired []record.Waiver
}

func (p Past) reference() *History { return cmp.Or(p.Pinned, p.History) }

// Prime gives the record what the run is to be judged by.
func (p Past) Prime(rec *record.Record) {
	if rec.Waivers = p.Waivers; !rec.Run.NewBaseline {
		rec.Baselines, rec.Recall = p.reference().Baselines(), p.reference().Faults
	}
	if p.Rechecked != nil {
		rec.Recall = Pin(p.Rechecked).MissingPorts
		if p.Pinned == nil {
			rec.Baselines = rec.Baselines.With(p.Rechecked.HeldTo)
		}
	}
}

// Complete compares a concluded record, and concludes it again. A recheck has a comparison of its own.
func (p Past) Complete(rec *record.Record) {
	if !Validates(rec) && p.Pinned == nil {
		return
	}
	rec.HeldTo = p.heldTo(rec)
	if p.Rechecked != nil {
		Pin(p.Rechecked).NoteMissing(rec)
		return
	}
	reference := p.reference()
	reference.NoteMissing(rec)
	rec.Learn(record.Update{Findings: reference.Faults(rec)})
	rec.Findings = slices.Concat(rec.Findings, Stale(rec, p.Expired))
	rec.Comparison = reference.Compare(rec)
	rec.Conclude(rec.Run.Finished, rec.Run.Status == record.VerdictInterrupted)
	p.History.Locate(rec)
	rec.Trend = p.History.Trend(rec)
}

// heldTo returns the baselines that a recheck of this run will need.
func (p Past) heldTo(rec *record.Record) []record.BaselineSet {
	used := map[string]bool{}
	for _, test := range rec.Tests {
		used[test.Settings] = true
	}
	if p.Rechecked != nil {
		for _, set := range p.Rechecked.HeldTo {
			used[set.Settings] = true
		}
	}
	// Where nothing could be tested, it is not known which those are.
	return rec.Baselines.Sets(func(settings string) bool { return used[settings] || len(used) == 0 && len(rec.Untested) > 0 })
}
