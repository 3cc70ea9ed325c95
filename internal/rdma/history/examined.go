package history

import (
	"slices"
	"strings"

	"rdmarun/internal/rdma/check"
	"rdmarun/internal/record"
)

// examined is what a run looked at, so that a finding's absence can be told from its repair.
type examined struct {
	*run
	// ran has the hosts on which each module ran, and "" for any.
	ran map[string]map[string]bool
	// tried has the settings of each port's tests, and failed those of the ones that did not pass. "" is any port.
	tried, failed map[string][]string
	// passed has, by settings, the roles in which each port passed.
	passed map[string]map[string][2]bool
	// fallen marks the ports that are below their baseline.
	fallen map[string]bool
	gaps   int
}

func (h *History) examinedBy(run *run) *examined {
	e := &examined{
		run: run, ran: map[string]map[string]bool{checkModule: {}, topologyModule: {}}, fallen: map[string]bool{},
		tried: map[string][]string{}, failed: map[string][]string{}, passed: map[string]map[string][2]bool{},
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
		e.note(test)
	}
	for _, finding := range run.Findings {
		if finding.Code == "not_checked" {
			e.gaps += len(finding.Evidence)
		}
	}
	if len(h.Open) > 0 && !run.Run.NewBaseline {
		for _, change := range h.figureChanges(run) {
			e.fallen[change.Port] = e.fallen[change.Port] || change.Worse
		}
	}
	return e
}

func (e *examined) note(test record.Test) {
	settings := settingsOf(test)
	add := func(to map[string][]string, port string) {
		if !slices.Contains(to[port], settings) {
			to[port] = append(to[port], settings)
		}
	}
	if e.passed[settings] == nil {
		e.passed[settings] = map[string][2]bool{}
	}
	for role, port := range []string{test.Client, test.Server} {
		add(e.tried, port)
		add(e.tried, "")
		if test.Status == record.TestPass {
			roles := e.passed[settings][port]
			roles[role] = true
			e.passed[settings][port] = roles
		} else {
			add(e.failed, port)
			add(e.failed, "")
		}
	}
}

// open says what a later run must do to clear a finding of this one.
func (e *examined) open(finding record.Finding) openFinding {
	open := openFinding{Finding: finding, Since: e.Run.Ref(), Seen: e.Run.Started, Gaps: e.gaps}
	ports := finding.Ports
	if len(ports) == 0 {
		ports = []string{""}
	}
	byCheck, byTraffic := slices.Contains(check.Codes(), finding.Code), slices.Contains(trafficCodes, finding.Code)
	switch {
	case byCheck && e.ran[checkModule][""]:
		open.Module = checkModule
	case !byCheck && !byTraffic && e.ran[topologyModule][""]:
		open.Module = topologyModule
	}
	for _, port := range ports {
		settings := e.failed[port]
		switch {
		case !byTraffic && (open.Module != "" || len(finding.Ports) == 0):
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
	finding := open.Finding
	if e.ignores(finding.Code) || open.Module == checkModule && e.gaps > open.Gaps || cutShort(e.Record) {
		return false
	}
	if len(finding.Ports)+len(finding.Hosts) == 0 {
		return whole(e.Record) && len(e.Untested) == 0 && (open.Module == "" || e.ran[open.Module][""]) &&
			(open.Module != "" || len(e.Tests) > 0) && (open.Module != topologyModule || e.Topology != nil) &&
			!slices.ContainsFunc(open.Settings, func(settings string) bool {
				return e.passed[settings] == nil || slices.Contains(e.failed[""], settings)
			})
	}
	host, ports := culprit, []string(nil)
	if len(finding.Ports) > 0 {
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
		if len(finding.Ports) == 0 && len(e.tried[port.ID]) > 0 {
			ports = append(ports, port.ID)
		}
	}
	return len(ports) > 0 && !slices.ContainsFunc(ports, func(port string) bool { return !e.passes(port, open.Settings) })
}

// passes reports whether a port is well under all the settings, or without any, under some.
func (e *examined) passes(port string, settings []string) bool {
	bothWays := func(settings string) bool { return e.passed[settings][port] == [2]bool{true, true} }
	// A pattern may give a port one role only.
	sound := func(settings string) bool {
		return bothWays(settings) || slices.Contains(e.tried[port], settings) && !slices.Contains(e.failed[port], settings) && !e.leftUntested(port)
	}
	if e.fallen[port] || slices.ContainsFunc(e.against[port], func(f *record.Finding) bool { return failing(f) || slices.Contains(slownessCodes, f.Code) }) {
		return false
	}
	if len(settings) == 0 {
		return slices.ContainsFunc(e.tried[port], sound)
	}
	return !slices.ContainsFunc(settings, func(one string) bool { return !sound(one) })
}

func (r *run) leftUntested(port string) bool {
	return slices.ContainsFunc(r.Untested, func(u record.Untested) bool { return u.Port == port })
}

// ignores reports whether the run found something with the code, and was told to ignore it.
func (r *run) ignores(code string) bool {
	return slices.ContainsFunc(r.Findings, func(f record.Finding) bool { return f.Code == "ignored" && strings.Contains(f.Summary, code) })
}
