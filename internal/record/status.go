package record

import (
	"slices"
	"time"
)

// Status is what is open in a folder of runs. Its JSON form is that of rdmarun status.
type Status struct {
	Schema int `json:"schema"`
	// Faults are the failures that no test has cleared, and no acknowledgement covers today.
	Faults       List[OpenFinding] `json:"faults"`
	Acknowledged List[OpenFinding] `json:"acknowledged"`
	Warnings     List[OpenFinding] `json:"warnings"`
	// Untested is what a run should have measured, and none has since.
	Untested List[OpenUntested] `json:"untested"`
	// Unreadable are the ids of the runs whose reports may hold a fault that is not listed.
	Unreadable List[string] `json:"unreadable"`
	// Measured is the latest run that measured a port, and Surveyed the latest that set out to measure all.
	Measured *RunRef `json:"measured"`
	Surveyed *RunRef `json:"surveyed"`
}

// OpenFinding is a finding that no test has cleared. Its Since is the run that first had it.
type OpenFinding struct {
	Finding
	// Run is the id of the run whose settings and baselines a recheck applies.
	Run string `json:"run"`
	// Seen is the latest run that had it.
	Seen RunRef `json:"seen"`
}

// OpenUntested is a port or a host that awaits a test.
type OpenUntested struct {
	Untested
	Run string `json:"run"`
	// Tolerated is set where that run could pass without it, as min_coverage allows.
	Tolerated bool `json:"tolerated"`
	// AwayUntil is the last day for which a host is acknowledged as unreachable. It is Tolerated that long.
	AwayUntil string `json:"away_until,omitempty"`
}

// Away reports whether an acknowledgement still excuses the host.
func (u OpenUntested) Away() bool { return u.AwayUntil != "" && u.Tolerated }

// Open returns the findings of every severity.
func (s *Status) Open() []OpenFinding { return slices.Concat(s.Faults, s.Acknowledged, s.Warnings) }

// InDoubt reports whether a fault may be open that is not listed.
func (s *Status) InDoubt() bool {
	return len(s.Unreadable) > 0 || slices.ContainsFunc(s.Untested, func(u OpenUntested) bool { return !u.Tolerated })
}

// Verdict is to the folder what a run's is to the run.
func (s *Status) Verdict() Verdict {
	switch {
	case len(s.Faults) > 0:
		return VerdictFail
	case s.InDoubt() || s.Measured == nil:
		return VerdictIncomplete
	case len(s.Acknowledged)+len(s.Warnings) > 0 || slices.ContainsFunc(s.Untested, OpenUntested.Away):
		return VerdictWarn
	}
	return VerdictPass
}

// Add lists a finding as it stands at a time: an acknowledgement ends with its last day, whether or not a run follows.
func (s *Status) Add(f OpenFinding, now time.Time) {
	if a := f.Acknowledged; a != nil && a.Until < now.Format(time.DateOnly) {
		f.Severity, f.Acknowledged = a.Severity, nil
	}
	switch {
	case f.Acknowledged != nil:
		s.Acknowledged = append(s.Acknowledged, f)
	case f.Severity == SeverityFail:
		s.Faults = append(s.Faults, f)
	default:
		s.Warnings = append(s.Warnings, f)
	}
}
