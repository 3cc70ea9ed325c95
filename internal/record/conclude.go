package record

import (
	"cmp"
	"slices"
	"time"
)

// Conclude orders the findings and sets the counts and the verdict.
func (r *Record) Conclude(finished time.Time, interrupted bool) {
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(a.Severity.Rank(), b.Severity.Rank()) })
	r.locateFindings()
	r.Schema = Schema
	r.Run.Finished = finished
	r.Counts = r.count()
	r.Run.CoverageShort = r.Run.CoverageShort || r.Recheck.has(OutcomeNotMeasured)
	if r.Comparison != nil && r.Comparison.Pinned {
		r.Run.Baseline = r.Comparison.Previous.ID
	}
	switch {
	case interrupted:
		r.Run.Status = VerdictInterrupted
	case r.Run.Error != "" || r.AnyHost(HostFailed) || r.Counts.Fail > 0 || r.Recheck.Failing():
		r.Run.Status = VerdictFail
	case r.AnyHost(HostUnreachable) || r.Run.CoverageShort || r.Run.TimedOut:
		r.Run.Status = VerdictIncomplete
	case r.Counts.Warn > 0:
		r.Run.Status = VerdictWarn
	default:
		r.Run.Status = VerdictPass
	}
}

// AnyHost reports whether some host ended with the given status.
func (r *Record) AnyHost(status HostStatus) bool {
	return slices.ContainsFunc(r.Hosts, func(host Host) bool { return host.Status == status })
}

func (r *Record) count() Counts {
	measured := map[string]bool{}
	for _, test := range r.Tests {
		if test.Gbps != nil || test.LatencyUs != nil {
			measured[test.Client], measured[test.Server] = true, true
		}
	}
	counts := Counts{Hosts: len(r.Hosts), Measured: len(measured)}
	for _, host := range r.Hosts {
		counts.Ports += len(host.Ports)
	}
	for _, finding := range r.Findings {
		switch finding.Severity {
		case SeverityFail:
			counts.Fail++
		case SeverityWarn:
			counts.Warn++
		case SeverityInfo:
		}
		if finding.New && finding.Severity != SeverityInfo {
			counts.New++
		}
	}
	if r.Comparison != nil {
		counts.Mended = len(slices.DeleteFunc(slices.Clone(r.Comparison.Mended), func(f Finding) bool { return f.Severity == SeverityInfo }))
	}
	return counts
}
