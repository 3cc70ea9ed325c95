package record

import (
	"maps"
	"slices"

	"rdmarun/internal/lists"
)

// portJudge holds what a port's result follows from, by the names of ports and hosts.
type portJudge struct {
	all                []*Series
	bandwidth, latency *Series
	findings           ByCulprit
	// untested are listed as such, and suspected by a failure without a culprit.
	untested, suspected, soft map[string]bool
	rechecked                 map[string]Outcome
	// badLinks has the places of the links that fail.
	badLinks map[string]bool
}

func (r *Record) portJudge() portJudge {
	j := portJudge{all: SeriesOf(r.Tests), findings: r.FindingsByCulprit(), untested: map[string]bool{}, suspected: map[string]bool{}, soft: map[string]bool{}, rechecked: map[string]Outcome{}}
	j.bandwidth, j.latency = Leading(j.all, Bandwidth), Leading(j.all, Latency)
	for _, host := range r.Hosts {
		for _, port := range host.Ports {
			if port.Soft {
				j.soft[port.ID] = true
			}
		}
	}
	for _, entry := range r.Untested {
		j.untested[entry.Name()] = j.untested[entry.Name()] || !entry.Collective
	}
	for _, f := range lists.Filter(r.Findings, Finding.Fails) {
		maps.Copy(j.suspected, lists.Set(f.Suspects))
	}
	j.badLinks = lists.Set(lists.FlatMap(lists.Filter(r.Findings, func(f Finding) bool { return f.Fails() || f.Excused }), Finding.LinkPlaces))
	if r.Recheck != nil {
		for _, port := range r.Recheck.Ports {
			j.rechecked[port.Name()] = port.Outcome
		}
	}
	return j
}

// JudgePorts decides each port's result from what the record holds so far. Conclude stores them.
func (r *Record) JudgePorts() []PortResult {
	return lists.Map(r.portsAndBareHosts(), r.portJudge().judge)
}

// portsAndBareHosts also lists the ports that no host has now, such as that of a card which is gone.
func (r *Record) portsAndBareHosts() (all []string) {
	var names []string
	listed := make(map[string]bool, len(r.Hosts)+r.Counts.Ports)
	list := func(more ...string) {
		for _, name := range more {
			if !listed[name] {
				names, listed[name] = append(names, name), true
			}
		}
	}
	for _, host := range r.Hosts {
		list(host.Name)
		list(lists.Map(host.Ports, func(port Port) string { return port.ID })...)
	}
	list(lists.FlatMap(r.Findings, Finding.Named)...)
	list(lists.Map(r.Untested, Untested.Name)...)
	for i := range r.Tests {
		if test := &r.Tests[i]; len(test.Members) == 0 {
			list(test.Client, test.Server)
		}
	}
	for _, ofHost := range lists.GroupBy(names, HostOf) {
		if ports := lists.Filter(ofHost, IsPort); len(ports) > 0 {
			ofHost = ports
		}
		all = append(all, ofHost...)
	}
	return all
}

func (j portJudge) judge(name string) PortResult {
	r := PortResult{Host: HostOf(name)}
	if IsPort(name) {
		r.Port = name
	}
	has := map[Severity]bool{}
	for _, f := range j.findings.On(name) {
		r.Note(*f)
		has[f.Severity], r.Acknowledged = true, r.Acknowledged || f.Acknowledged != nil && f.Fails()
	}
	r.SendGbps, r.ReceiveGbps = j.bandwidth.Figure(Participant{name, MeasureSend}), j.bandwidth.Figure(Participant{name, MeasureReceive})
	r.LatencyUs = j.latency.Figure(Participant{name, MeasureLatency})
	switch byTests, outcome := j.byTests(&r), j.rechecked[name]; {
	case has[SeverityFail] || outcome.Failed():
		r.Result, r.Acknowledged = ResultFail, false
	case r.Failing:
		r.Result = ResultWarn
	case j.suspected[name]:
		r.Result = ResultSuspect
	case byTests == ResultPass && (has[SeverityWarn] || outcome == OutcomeWarned):
		r.Result = ResultWarn
	default:
		r.Result = byTests
	}
	return r
}

// byTests says what the tests alone prove, and notes which of them the port passed. A pass
// in one series or direction does not make up for another, and latency alone measures no port.
func (j portJudge) byTests(r *PortResult) Result {
	leftOut := j.untested[r.Port] || j.untested[r.Host]
	tested, suspect, unproved := false, false, leftOut
	floors := map[bool]float64{}
	for _, s := range j.all {
		passedAll, passedAsClient := true, map[bool]bool{}
		for _, measure := range s.Metric.Measures {
			tests := s.TestsOf[Participant{r.Port, measure}]
			for _, test := range tests {
				if tested = tested || s.Metric.Name != Latency; test.Passed() {
					passedAsClient[test.Client == r.Port] = true
				}
				j.noteFloor(r, test, floors)
			}
			if len(tests) > 0 && !slices.ContainsFunc(tests, (*Test).Passed) {
				passedAll, unproved, suspect = false, true, suspect || slices.ContainsFunc(tests, j.unexplained)
			}
		}
		if passedAll && (len(passedAsClient) == 2 || len(passedAsClient) == 1 && (!leftOut || s.Metric.Name == Latency)) {
			r.Passed = append(r.Passed, s.Settings)
		}
	}
	if len(floors) > 0 {
		r.PassedGbps = slices.Min(slices.Collect(maps.Values(floors)))
	}
	switch {
	case suspect:
		return ResultSuspect
	case unproved || !tested:
		return ResultUntested
	}
	return ResultPass
}

// noteFloor keeps in passed the highest floor that the port passed as a client, and as a server.
func (j portJudge) noteFloor(r *PortResult, test *Test, passed map[bool]float64) {
	if test.MinGbps == nil {
		return
	}
	if r.MinGbps == nil || *test.MinGbps > *r.MinGbps {
		r.MinGbps = test.MinGbps
	}
	for _, asClient := range []bool{true, false} {
		// A soft port's floors follow its baselines, which differ by role.
		if test.Passed() && (asClient == (test.Client == r.Port) || test.Bidirectional || j.soft[r.Port]) {
			passed[asClient] = max(passed[asClient], *test.MinGbps)
		}
	}
}

// unexplained reports whether the test failed, and no failure names any of its participants or a link on its way.
func (j portJudge) unexplained(test *Test) bool {
	return !test.Passed() && !slices.ContainsFunc(test.Path, func(place string) bool { return j.badLinks[place] }) && !slices.ContainsFunc(test.Participants(), func(p Participant) bool {
		return slices.ContainsFunc(j.findings.On(p.Port), (*Finding).Fails)
	})
}

// FailedPaths returns the clients and servers that never passed together, though each did with others and neither is at fault.
func (r *Record) FailedPaths() (paths [][2]string) {
	j := r.portJudge()
	for _, s := range j.all {
		for _, test := range lists.Filter(s.Tests, j.unexplained) {
			ends := test.Participants()
			passedOnce := func(other *Test) bool {
				return other.Passed() && other.Client == test.Client && other.Server == test.Server
			}
			if len(test.Members) == 0 && s.Passed(ends[0]) && s.Passed(ends[1]) && !slices.ContainsFunc(s.TestsOf[ends[0]], passedOnce) {
				paths = append(paths, [2]string{test.Client, test.Server})
			}
		}
	}
	return lists.Distinct(paths)
}
