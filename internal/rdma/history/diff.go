package history

import (
	"slices"

	"rdmarun/internal/record"
)

// DiffResult is the outcome of a Diff.
type DiffResult string

// The results. Runs are incomplete if nothing is worse, but something that matters could not be compared.
const (
	Regressed  DiffResult = "regressed"
	Incomplete DiffResult = "incomplete"
	Changed    DiffResult = "changed"
	Unchanged  DiffResult = "unchanged"
)

// Difference is the JSON form of rdmarun diff.
type Difference struct {
	Schema int           `json:"schema"`
	Result DiffResult    `json:"result"`
	Run    record.RunRef `json:"run"`
	record.Comparison
	// New and Lasting are the later run's warnings and failures.
	New     record.List[record.Finding] `json:"new"`
	Lasting record.List[record.Finding] `json:"lasting"`
}

// Diff compares two runs. It changes neither.
func Diff(before, after *record.Record) Difference {
	later := *after
	later.Findings = slices.Clone(after.Findings)
	earlier, run := newRun(before), newRun(&later)
	later.Comparison = pin(earlier).compare(run)
	d := summarize(run)

	lost := slices.ContainsFunc(earlier.series(), func(s *record.Series) bool {
		kept := slices.IndexFunc(run.series(), func(other *record.Series) bool { return other.Settings == s.Settings })
		if !s.Judged || kept < 0 {
			return s.Judged
		}
		for g := range s.Bests() {
			if run.hosts[record.HostOf(g.Port)].Name != "" && run.series()[kept].Best[g] == nil && len(run.slowingFaults(g.Port)) == 0 && after.Run.Kind != record.KindRecheck {
				return true
			}
		}
		return false
	})
	if lost && len(d.Notes) == 0 {
		d.Notes = append(d.Notes, "the later run did not repeat all the tests of the earlier")
	}
	shared := slices.ContainsFunc(before.Hosts, func(host record.Host) bool { return wasRead(host) && wasRead(run.hosts[host.Name]) })
	if !shared && d.Compared == 0 {
		d.Notes = append(d.Notes, "the runs read no host in common")
	}
	if cutShort(after) {
		d.Notes = append(d.Notes, "the later run was cut short")
	}
	if d.Result != Regressed && (lost || d.Compared == 0 && (!shared || len(before.Tests)+len(after.Tests) > 0) || cutShort(after)) {
		d.Result = Incomplete
	}
	return d
}

// Summarize returns the difference that a record holds, which must have a Comparison.
func Summarize(rec *record.Record) Difference { return summarize(newRun(rec)) }

func summarize(run *run) Difference {
	rec := run.Record
	d := Difference{Schema: record.Schema, Result: Unchanged, Run: rec.Run.Ref(), Comparison: *rec.Comparison}
	for _, f := range rec.Findings {
		if f.New {
			d.New = append(d.New, f)
		} else if f.Since != nil {
			d.Lasting = append(d.Lasting, f)
		}
	}
	// A port or link that is acknowledged is known to be slow.
	unknownLoss := func(c record.FigureChange) bool {
		slowingFaults := run.slowingFaults(c.Port)
		if c.To != "" {
			slowingFaults = run.links().against[c.Port]
		}
		return c.Worse && (len(slowingFaults) == 0 || slices.ContainsFunc(slowingFaults, func(f *record.Finding) bool { return f.Acknowledged == nil }))
	}
	switch {
	case slices.ContainsFunc(d.Figures, unknownLoss),
		slices.ContainsFunc(d.New, func(f record.Finding) bool { return f.Severity == record.SeverityFail }),
		slices.ContainsFunc(d.Changes, func(c record.Change) bool {
			return slices.Contains([]string{whatPort, whatLink, whatSwitch}, c.What) && c.After == ""
		}):
		d.Result = Regressed
	case len(d.Figures)+len(d.New)+len(d.Mended)+len(d.Changes)+len(d.Counters) > 0:
		d.Result = Changed
	}
	return d
}
