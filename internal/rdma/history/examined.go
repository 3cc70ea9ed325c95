package history

import (
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/record"
)

// examined is what a run looked at, so that a finding's absence can be told from its repair.
type examined struct {
	*run
	// ran has the hosts on which each module ran, and "" for any.
	ran map[string]map[string]bool
	// tried has the settings of each port's tests, and failed those of the ones that did not pass. "" is any port.
	tried, failed map[string][]string
	results       map[string]record.PortResult
	// fallen marks the ports that are below their baseline.
	fallen map[string]bool
	gaps   int
}

func (h *History) examinedBy(run *run) *examined {
	e := &examined{
		run: run, ran: map[string]map[string]bool{checkModule: {}, topologyModule: {}}, fallen: map[string]bool{},
		tried: map[string][]string{}, failed: map[string][]string{}, results: record.ByName(run.Results),
	}
	for _, task := range run.Tasks {
		for _, result := range task.Results {
			if hosts := e.ran[task.Module]; hosts != nil && result.Status != record.TaskSkipped && result.Status != record.TaskInterrupted && wasRead(run.hosts[result.Host]) {
				// A host that fatal failed was examined, as its finding shows.
				done := result.Status == record.TaskOK || len(run.Findings) > 0 && !slices.ContainsFunc(run.Untested, func(u record.Untested) bool { return u.Host == result.Host })
				hosts[result.Host], hosts[""] = hosts[result.Host] || done, hosts[""] || done
			}
		}
	}
	for _, test := range run.Tests {
		for _, p := range slices.Concat(test.Participants(), []record.Participant{{}}) {
			note(e.tried, p.Port, test.Settings)
			if !test.Passed() {
				note(e.failed, p.Port, test.Settings)
			}
		}
	}
	for _, f := range run.Findings {
		e.gaps += f.Gaps
	}
	if len(h.Open) > 0 && !run.Run.NewBaseline {
		for _, change := range h.figureChanges(run) {
			e.fallen[change.Port] = e.fallen[change.Port] || change.Worse
		}
	}
	return e
}

func note(byPort map[string][]string, port, settings string) {
	if !slices.Contains(byPort[port], settings) {
		byPort[port] = append(byPort[port], settings)
	}
}

// open says what a later run must do to clear a finding of this one.
func (e *examined) open(f record.Finding) openFinding {
	open := openFinding{Finding: f, Since: e.Run.Ref(), Seen: e.Run.Started, Gaps: e.gaps}
	ports := f.Ports
	if len(ports) == 0 {
		ports = []string{""}
	}
	byCheck, byTraffic := f.Code.IsFrom(finding.Check), f.Code.Needs(finding.Traffic)
	switch {
	case byCheck && e.ran[checkModule][""]:
		open.Module = checkModule
	case !byCheck && !byTraffic && e.ran[topologyModule][""]:
		open.Module = topologyModule
	}
	for _, port := range ports {
		settings := e.failed[port]
		switch {
		case !byTraffic && (open.Module != "" || len(f.Ports) == 0):
			settings = nil
		case len(settings) == 0 && byTraffic:
			settings = e.tried[port]
		}
		for _, one := range settings {
			if !slices.Contains(open.Settings, one) {
				open.Settings = append(open.Settings, one)
			}
		}
	}
	return open
}

// clears reports whether the run examined a culprit as the finding demands.
// The caller knows that the run has no such finding.
func (e *examined) clears(open openFinding, culprit string) bool {
	f := open.Finding
	if e.ignores(f.Code) || open.Module == checkModule && e.gaps > open.Gaps || cutShort(e.Record) {
		return false
	}
	if len(f.Ports)+len(f.Hosts) == 0 {
		return whole(e.Record) && len(e.Untested) == 0 && (open.Module == "" || e.ran[open.Module][""]) &&
			(open.Module != "" || len(e.Tests) > 0) && (open.Module != topologyModule || e.Topology != nil) &&
			!slices.ContainsFunc(open.Settings, func(settings string) bool {
				return !slices.Contains(e.tried[""], settings) || slices.Contains(e.failed[""], settings)
			})
	}
	host, ports := culprit, []string(nil)
	if len(f.Ports) > 0 {
		host, ports = record.HostOf(culprit), []string{culprit}
		if e.ports[culprit].State != active {
			return false
		}
	}
	switch {
	case !wasRead(e.hosts[host]) || open.Module != "" && !e.ran[open.Module][host]:
		return false
	case open.Module != "" && len(open.Settings) == 0:
		return true
	}
	for _, port := range e.hosts[host].Ports {
		if len(f.Ports) == 0 && len(e.tried[port.ID]) > 0 {
			ports = append(ports, port.ID)
		}
	}
	return len(ports) > 0 && !slices.ContainsFunc(ports, func(port string) bool { return !e.passes(port, open.Settings) })
}

// passes reports whether a port is well under all the settings, or without any, under some.
func (e *examined) passes(port string, settings []string) bool {
	passed := e.results[port].Passed
	if e.fallen[port] || slices.ContainsFunc(e.against[port], func(f *record.Finding) bool { return failing(f) || f.Code.Kind().Slow }) {
		return false
	}
	if len(settings) == 0 {
		return len(passed) > 0
	}
	return !slices.ContainsFunc(settings, func(one string) bool { return !slices.Contains(passed, one) })
}

// ignores reports whether the run found something with the code, and was told to ignore it.
func (r *run) ignores(code finding.Code) bool {
	return slices.ContainsFunc(r.Findings, func(f record.Finding) bool { return slices.Contains(f.IgnoredCodes, code) })
}
