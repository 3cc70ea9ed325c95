package history

import (
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// examined is what a run looked at, so that a finding's absence can be told from its repair.
type examined struct {
	*run
	history *History
	// ran has the hosts on which each module ran, and "" for any.
	ran map[string]map[string]bool
	// tried has the settings of each port's tests, and failed those of the ones that did not pass. "" is any port.
	tried, failed map[string][]string
	results       map[string]record.PortResult
	// fallen marks the ports that are below their baseline.
	fallen map[string]bool
	gaps   int
	// ownLimits marks the hosts that the user's limits judged, and "" for any. departed are those that left the inventory.
	ownLimits, departed map[string]bool
	// read counts the hosts whose ports are known. had and has count those of them with each code, before and now.
	read     int
	had, has map[finding.Code]int
	// rechecked has a recheck's ports by host, and witnesses those that it took up for each code.
	rechecked map[string][]record.RecheckedPort
	witnesses map[finding.Code][]record.RecheckedPort
	checked   *record.Checked
	unproved  func([]record.FailedPair) []record.FailedPair
	crossings crossings
	// described is made when describe first asks for it.
	described []record.Finding
	// followed is made when cabling first asks for it.
	followed *Cabling
}

func (h *History) examinedBy(run *run) *examined {
	e := &examined{
		run: run, history: h, ran: map[string]map[string]bool{checkModule: {}, topologyModule: {}}, fallen: map[string]bool{},
		tried: make(map[string][]string, len(run.ports)), failed: map[string][]string{}, results: record.ByName(run.Results),
		ownLimits: map[string]bool{}, departed: h.departed(run), read: lists.Count(run.Hosts, wasRead),
		checked: run.Checked(), unproved: Unproved(run.Record), crossings: crossingsOf(run.Findings),
	}
	e.noteTasks()
	e.noteRecheck()
	// What a collective showed is cleared by its Readings.
	for i := range run.Tests {
		if test := &run.Tests[i]; test.Metric != record.BusBandwidth {
			e.noteTest("", test)
			for _, p := range test.Participants() {
				e.noteTest(p.Port, test)
			}
		}
	}
	for _, f := range run.Findings {
		e.gaps += f.Gaps
	}
	e.has, e.had = e.hostsByCode(run.Findings), e.hostsByCode(lists.Map(h.Open, func(open openFinding) record.Finding { return open.Finding }))
	if len(h.Open) > 0 && !run.Run.NewBaseline {
		for _, change := range h.figureChanges(run) {
			e.fallen[change.Port] = e.fallen[change.Port] || change.Worse
		}
	}
	return e
}

func (e *examined) noteTest(port string, test *record.Test) {
	if note(e.tried, port, test.Settings); !test.Passed() {
		note(e.failed, port, test.Settings)
	}
}

func (e *examined) noteTasks() {
	untested := lists.Set(lists.Map(e.Untested, func(u record.Untested) string { return u.Host }))
	for _, task := range e.Tasks {
		for _, result := range task.Results {
			if hosts := e.ran[task.Module]; hosts != nil && result.Status != record.TaskSkipped && result.Status != record.TaskInterrupted && wasRead(e.hosts[result.Host]) {
				// A host that fatal failed was examined, as its finding shows.
				done := result.Status == record.TaskOK || len(e.Findings) > 0 && !untested[result.Host]
				hosts[result.Host], hosts[""] = hosts[result.Host] || done, hosts[""] || done
			}
		}
	}
	for _, task := range e.Settings {
		for _, group := range lists.Filter(task.Groups, record.HostSettings.ReplacesLimits) {
			for _, host := range group.Hosts {
				e.ownLimits[host], e.ownLimits[""] = true, true
			}
		}
	}
}

func (e *examined) hostsByCode(findings []record.Finding) map[finding.Code]int {
	counts, counted := map[finding.Code]int{}, map[record.Accusation]bool{}
	for _, f := range findings {
		for _, host := range f.Hosts {
			if key := accusation(f.Code, host); wasRead(e.hosts[host]) && !counted[key] {
				counted[key] = true
				counts[f.Code]++
			}
		}
	}
	return counts
}

func note(byPort map[string][]string, port, settings string) {
	if !slices.Contains(byPort[port], settings) {
		byPort[port] = append(byPort[port], settings)
	}
}

// used reports whether the run did a module's work anywhere. A recheck's tasks have another name.
func (e *examined) used(module string) bool {
	return e.ran[module][""] || e.Recheck != nil && slices.ContainsFunc(e.Settings, func(task record.TaskSettings) bool { return task.Module == module })
}

// open says what a later run must do to clear a finding of this one.
func (e *examined) open(f record.Finding, earlier faultIndex[openFinding]) openFinding {
	if f.Excused {
		f.Severity, f.Excused = record.SeverityFail, false
	}
	open := e.seen(openFinding{Finding: f, Since: e.Run.Ref(), Run: e.Run.ID, Gaps: e.gaps, Peers: e.read - e.has[f.Code], Stood: map[string]standing{}})
	open.OwnLimits = slices.ContainsFunc(f.Hosts, func(host string) bool { return e.ownLimits[host] })
	if failing(&f) || f.Code.Kind().Damage {
		for _, port := range lists.FlatMap(f.Named(), e.portsOf) {
			stood := e.standingOf(port)
			if before := earlier.find(f.Code, port); before != nil && len(stood.Figures) == 0 {
				stood.Figures = before.Stood[port].Figures
			}
			open.Stood[port] = stood
		}
	}
	ports := f.Ports
	if len(ports) == 0 {
		ports = []string{""}
	}
	if !f.HasCulprits() && failing(&f) {
		for _, port := range f.Suspects {
			open.Stood[port] = e.standingOf(port)
		}
	}
	byCheck, byTraffic := f.Code.IsFrom(finding.Check), f.Code.Needs(finding.Traffic)
	switch {
	case byCheck && e.used(checkModule):
		open.Module = checkModule
	case !byCheck && !byTraffic && e.used(topologyModule):
		open.Module = topologyModule
	}
	for _, port := range ports {
		settings := e.failed[port]
		switch {
		case !f.NamesHosts() && f.Code.Kind().HasSuspects && !f.HasCulprits() && len(settings) > 0:
			// Only traffic showed it.
		case failing(&f) && port != "" && f.Code.Kind().Explains != 0 && len(settings) > 0 && len(e.results[port].Passed) < len(e.tried[port]):
			// It may be a failure only for the tests that it explains.
		case !byTraffic && (open.Module != "" || len(f.Ports) == 0):
			settings = nil
		case len(settings) == 0 && byTraffic:
			settings = e.tried[port]
		}
		open.Settings = lists.Distinct(append(open.Settings, settings...))
	}
	if f.BetweenSwitches() {
		return e.openCrossing(open)
	}
	return open
}

// portsOf returns a port alone, or those of a host.
func (r *run) portsOf(culprit string) []string {
	if record.IsPort(culprit) {
		return []string{culprit}
	}
	return lists.Map(r.hosts[culprit].Ports, func(port record.Port) string { return port.ID })
}

func (e *examined) seen(open openFinding) openFinding {
	open.Seen, open.SeenBy = e.Run.Started, e.Run.Ref()
	if e.Run.Finished.After(open.Ended) {
		open.Ended = e.Run.Finished
	}
	return open
}

// replaces reports whether a finding of the run takes the place of an open one, and so sets what it takes to clear it.
// A run that looked less closely must not make that easier.
func (e *examined) replaces(open openFinding, again *record.Finding, culprit string) bool {
	if isFault(again) != isFault(&open.Finding) {
		return isFault(again)
	}
	if open.Finding.Readings.Collective != "" || again.Readings.Collective != "" {
		leftOut := hasFurtherCollective(open.Finding.Readings, again.Readings)
		return e.mayClear(open) && !leftOut && open.Finding.Readings.Collective == again.Readings.Collective && again.Readings.CollectiveGbps >= nearFloor*open.Finding.Readings.CollectiveGbps &&
			len(again.Suspects) >= len(open.Finding.Suspects)
	}
	if !record.IsPort(culprit) {
		culprit = ""
	}
	repeated := !slices.ContainsFunc(open.Settings, func(one string) bool { return !slices.Contains(e.tried[culprit], one) })
	return e.mayClear(open) && whole(e.Record) && (open.Module == "" || e.ran[open.Module][""]) &&
		(surveys(e.run) || repeated && e.read >= open.Peers+len(open.Finding.Hosts))
}

// isSame reports whether a finding with an open one's code and culprit is of the same fault. Without a culprit, that takes more.
// One that a further collective showed is open by itself, until that collective passes.
func (e *examined) isSame(open openFinding, again *record.Finding) bool {
	f := open.Finding
	if f.Readings.Collective != "" && again.Readings.Collective != record.AnyCollective && hasFurtherCollective(again.Readings, f.Readings) {
		return false
	}
	return f.HasCulprits() || f.Summary == again.Summary && slices.Equal(f.Suspects, again.Suspects) || len(e.witnesses[f.Code]) > 0
}

// hasFurtherCollective reports whether some readings rest on a kind of collective that the others do not.
func hasFurtherCollective(some, others record.Readings) bool {
	return slices.ContainsFunc(some.Collectives(), func(kind string) bool { return !slices.Contains(others.Collectives(), kind) })
}

// renew notes that the run found an open finding again, and whether it is acknowledged now.
func (e *examined) renew(open openFinding, again *record.Finding) openFinding {
	if e.misdated {
		return open
	}
	// A recheck needs no acknowledgements, so their absence says nothing.
	if !again.Excused && (e.Recheck == nil || len(e.Acknowledged) > 0) {
		open.Finding.Severity, open.Finding.Acknowledged = again.Severity, again.Acknowledged
	}
	open.Finding.ByUpgrade = open.Finding.ByUpgrade || again.ByUpgrade
	if f := &open.Finding; again.Problem != "" && !again.Excused && f.NamesHosts() {
		f.Problem, f.Fix = again.Problem, again.Fix
		if *f = f.Naming(f.Named()); len(again.Ports) == len(f.Ports) && slices.Equal(again.Named(), f.Named()) {
			f.Evidence = again.Evidence
		}
	}
	return e.handOn(e.seen(open))
}

// follow returns the name that a culprit has in the run. A port that is gone keeps its own.
func (e *examined) follow(open openFinding, culprit string) string {
	if now, found := e.successor(open, culprit); found {
		return now
	}
	return culprit
}

func (e *examined) successor(open openFinding, port string) (now string, found bool) {
	if !record.IsPort(port) {
		return "", false
	}
	was, host := open.Stood[port].Port, record.HostOf(port)
	var others []record.Port
	if known := e.history.Hosts[host]; known != nil {
		for _, other := range known.Host.Ports {
			if was.ID == "" && other.ID == port {
				was = other
			}
			if other.GUID != was.GUID {
				others = append(others, other)
			}
		}
	}
	was.ID = port
	if i := slices.Index(record.Predecessors(slices.Insert(others, 0, was), e.hosts[host].Ports), 0); i >= 0 {
		return e.hosts[host].Ports[i].ID, true
	}
	return "", false
}
