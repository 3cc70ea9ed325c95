package record

import (
	"cmp"
	"slices"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
)

// Conclude ends a run whose findings are all in: it orders them, and sets the results, the counts and the verdict.
func (r *Record) Conclude(finished time.Time, interrupted bool) {
	slices.SortStableFunc(r.Findings, func(a, b Finding) int { return cmp.Compare(a.Severity.Rank(), b.Severity.Rank()) })
	r.locateFindings()
	r.labelFindings()
	r.Findings = r.DescribeCrossings(r.Findings)
	r.Schema = Schema
	r.Run.Finished = finished
	r.Results, r.Links, r.Counts = r.JudgePorts(), r.JudgeLinks(), r.count()
	r.countLinks()
	// --start-at-task can keep a recheck from beginning.
	r.Run.CoverageShort = r.Run.CoverageShort || r.Recheck.has(OutcomeNotMeasured) || r.Run.Kind == KindRecheck && r.Recheck == nil
	r.Decide(interrupted)
}

// Decide sets the verdict of a run that is concluded.
func (r *Record) Decide(interrupted bool) {
	switch {
	case interrupted:
		r.Run.Status = VerdictInterrupted
	case r.Run.Error != "" || r.AnyHost(HostFailed) || r.Faulty():
		r.Run.Status = VerdictFail
	case len(r.Unreachable()) > 0 || r.Incomplete():
		r.Run.Status = VerdictIncomplete
	case r.Counts.Warn > 0:
		r.Run.Status = VerdictWarn
	default:
		r.Run.Status = VerdictPass
	}
}

// Faulty reports whether the run fails for what it found.
func (r *Record) Faulty() bool {
	return r.Counts.Fail > 0 || r.Recheck.Failing() || r.StrictWarnings() > 0 || r.Run.Accepts && r.Acceptance != nil && len(r.Acceptance.Repairs) > 0
}

// StrictWarnings counts those that fail a strict run. A recheck does not answer for its partners.
func (r *Record) StrictWarnings() int {
	if !r.Run.Strict {
		return 0
	}
	rechecked := lists.Set(lists.Map(cmp.Or(r.Recheck, &Recheck{}).Ports, func(port RecheckedPort) string { return port.Host }))
	return lists.Count(r.Findings, func(f Finding) bool {
		own := r.Recheck == nil || len(f.Hosts) == 0 || slices.ContainsFunc(f.Hosts, func(host string) bool { return rechecked[host] })
		return f.Severity == SeverityWarn && f.Acknowledged == nil && !f.Excused && own && f.Code != finding.PlanUnchecked
	})
}

// Incomplete reports whether the run left some of its work undone on the hosts that it reached.
func (r *Record) Incomplete() bool {
	return r.Run.CoverageShort || r.Run.TimedOut || r.PlanUnchecked() || r.Run.Accepts && r.Acceptance.Lacks()
}

// PlanUnchecked reports whether rows of a plan went unchecked, without the user's leave. A recheck answers only for its own ports.
func (r *Record) PlanUnchecked() bool {
	return r.Run.Kind != KindRecheck && slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Code == finding.PlanUnchecked && f.Acknowledged == nil })
}

// Fail notes an error that came after the run was concluded, and that no host is to blame for.
func (r *Record) Fail(err error) {
	if r.Run.Error = cmp.Or(r.Run.Error, err.Error()); r.Run.Status != VerdictInterrupted {
		r.Run.Status = VerdictFail
	}
}

// AnyHost reports whether some host ended with the given status.
func (r *Record) AnyHost(status HostStatus) bool {
	return slices.ContainsFunc(r.Hosts, func(host Host) bool { return host.Status == status })
}

func (r *Record) count() Counts {
	measured := map[string]bool{}
	for _, test := range r.Tests {
		for _, p := range test.Participants() {
			if test.Figure() != nil && test.Metric != Latency && IsPort(p.Port) {
				measured[p.Port] = true
			}
		}
	}
	with := func(severity Severity) int {
		return lists.Count(r.Findings, func(f Finding) bool { return f.Severity == severity })
	}
	counts := Counts{Hosts: len(r.Hosts), Measured: len(measured), Fail: with(SeverityFail), Warn: with(SeverityWarn)}
	for _, host := range r.Hosts {
		counts.Ports += len(host.Ports)
		counts.LeftOut += lists.Count(host.Ports, func(port Port) bool { return port.LeftOut != "" && !measured[port.ID] })
	}
	return counts
}
