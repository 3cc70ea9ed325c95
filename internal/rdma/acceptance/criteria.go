package acceptance

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// kind is a criterion, and how a run bears on it.
type kind struct {
	record.Criterion
	// checks returns what the run says of each thing that the criterion applies to, and a remark.
	checks func(*run) ([]record.Check, string)
	// inapplicable says why there may be no such thing.
	inapplicable string
	// tag is that of its task in accept.
	tag   string
	codes []finding.Code
}

const (
	ofHost    = "host"
	ofGPUHost = "GPU host"
	theFabric = "the fabric"
	notRun    = "this test was not run"
)

var criteria = []kind{
	{
		Criterion: record.Criterion{Name: "hosts", Title: "Hosts and cards", Limit: "no fault in cards, slots, link rates, versions or settings", Noun: ofHost},
		checks:    (*run).hostChecks, tag: "always", inapplicable: "there is no host",
	},
	{
		Criterion: record.Criterion{Name: "cabling", Title: "Cabling", Limit: "every cable as in the plan", Noun: "cable"},
		checks:    (*run).cableChecks, tag: "always", inapplicable: "no plan was given",
		codes: []finding.Code{finding.Miscabled, finding.PlanUnchecked},
	},
	{
		Criterion: record.Criterion{Name: "link_health", Title: "Link health", Limit: "light and heat within limits; no flaps; BER at most 1e-12 where the card tells it", Noun: "port"},
		checks:    (*run).healthChecks, tag: "always", inapplicable: "the ports are virtual, and show no module",
		codes: []finding.Code{finding.LinkErrors, finding.LinkMarginal, finding.ModuleHot, finding.LinkFlapping, finding.CounterSaturated},
	},
	{
		Criterion: record.Criterion{Name: "bandwidth", Title: "Bandwidth", Limit: "at least", Noun: "port", Unit: "Gb/s"},
		checks: func(r *run) ([]record.Check, string) {
			note := ""
			all := lists.FlatMap(r.hosts, func(host record.Host) []record.Port { return host.Ports })
			if left := len(all) - lists.Count(r.ports, func(port record.Port) bool { return record.IsPort(port.ID) }); left > 0 {
				note = fmt.Sprintf("not counting %d of the hosts' ports, which were left out", left)
			}
			return r.testChecks(r.ports, func(t *record.Test) bool { return t.Metric == record.Bandwidth && t.Memory == "" && !loads(t) }), note
		},
		tag: "bandwidth", inapplicable: "there is no port",
		codes: []finding.Code{finding.LowBandwidth, finding.Regression, finding.SharedBandwidth},
	},
	{
		Criterion: record.Criterion{Name: "latency", Title: "Latency", Limit: "near that of its peers", Noun: "port", Unit: "µs"},
		checks: func(r *run) ([]record.Check, string) {
			return r.testChecks(r.ports, func(t *record.Test) bool { return t.Metric == record.Latency }), ""
		},
		tag: "latency", inapplicable: "there is no port", codes: []finding.Code{finding.HighLatency},
	},
	{
		Criterion: record.Criterion{Name: "links", Title: "Links between switches", Limit: "each carries a passing test in each direction", Noun: "link", Unit: "Gb/s"},
		checks:    (*run).linkChecks, tag: "bandwidth", inapplicable: "no link between switches is known",
		codes: []finding.Code{finding.SwitchLink, finding.UplinksUneven, finding.Congestion},
	},
	{
		Criterion: record.Criterion{Name: "bisection", Title: "Bisection", Limit: "at least", Noun: "fabric", Unit: "Gb/s"},
		checks:    (*run).bisectionChecks, tag: "bisection", codes: []finding.Code{finding.Bisection},
	},
	{
		Criterion: record.Criterion{Name: "gpu_memory", Title: "GPU memory", Limit: "at least", Noun: "port", Unit: "Gb/s"},
		checks: func(r *run) ([]record.Check, string) {
			beside := lists.Filter(r.ports, func(port record.Port) bool { return r.servesGPUs[port.ID] })
			return r.testChecks(beside, func(t *record.Test) bool { return t.Memory != "" && !loads(t) }), ""
		},
		tag: "gpu", inapplicable: "no host has a GPU", codes: []finding.Code{finding.PeerMemoryMissing, finding.ACSEnabled, finding.IOMMUEnabled},
	},
	{
		Criterion: record.Criterion{Name: "collectives", Title: "Collectives", Limit: "at least", Noun: ofGPUHost, Unit: "Gb/s"},
		checks:    (*run).collectiveChecks, tag: "nccl", inapplicable: "fewer than two hosts have GPUs",
		codes: []finding.Code{
			finding.NCCLSlow, finding.NCCLError, finding.NCCLWrongData, finding.NCCLNoRDMA, finding.NCCLNoGPUDirect, finding.NCCLIdleRail, finding.NCCLConfigMismatch,
		},
	},
	{
		Criterion: record.Criterion{Name: "burn_in", Title: "Burn-in", Limit: "full rate and no errors for", Noun: "port", Unit: "Gb/s"},
		checks:    (*run).burnInChecks, tag: "burn-in", inapplicable: "there is no port", codes: []finding.Code{finding.Intermittent},
	},
}

// kindOf names the criterion that a finding counts against. One that any test may give has none but those whose tests failed.
func kindOf(code finding.Code) string {
	switch i := slices.IndexFunc(criteria, func(k kind) bool { return slices.Contains(k.codes, code) }); {
	case i >= 0:
		return criteria[i].Name
	case code.IsFrom(finding.Check | finding.Topology):
		return criteria[0].Name
	}
	return ""
}

func loads(t *record.Test) bool { return t.Pattern == "soak" || t.Pattern == "bisection" }

// run is a record as a sheet reads it.
type run struct {
	*record.Record
	// number is its place among the sheet's runs, and whole is set if it was meant for every host.
	number int
	whole  bool
	// hosts leaves out a recheck's partners that are not on the sheet. A host whose ports are unknown stands among the ports.
	hosts []record.Host
	ports []record.Port
	// repaired has the ports that a recheck took up for a finding, and those whose repair is done.
	onSheet, read, present, servesGPUs, repaired map[string]bool
	results                                      map[string]record.PortResult
	reasons                                      map[string]string
	series                                       []*record.Series
}

func newRun(rec *record.Record, earlier *record.Acceptance) *run {
	r := &run{
		Record: rec, number: len(earlier.Runs), whole: rec.Run.Accepts && rec.Run.Limit == "", results: record.ByName(rec.Results), series: record.SeriesOf(rec.Tests),
		onSheet: map[string]bool{}, read: map[string]bool{}, present: map[string]bool{}, servesGPUs: map[string]bool{}, repaired: map[string]bool{}, reasons: map[string]string{},
	}
	for _, c := range lists.Filter(earlier.Criteria, func(c record.Criterion) bool { return c.Noun == ofHost }) {
		r.onSheet = lists.Set(lists.Map(c.Checks, func(check record.Check) string { return check.Name }))
	}
	for _, u := range slices.Backward(rec.Untested) {
		if !u.Collective {
			r.reasons[u.Name()] = u.Reason
		}
	}
	for _, port := range cmp.Or(rec.Recheck, &record.Recheck{}).Ports {
		r.repaired[port.Name()] = port.Before.Failing || len(port.Before.Codes) > 0
	}
	r.hosts = lists.Filter(rec.Hosts, func(host record.Host) bool { return rec.Run.Accepts || r.onSheet[host.Name] })
	for _, host := range r.hosts {
		r.onSheet[host.Name], r.reasons[host.Name] = true, cmp.Or(r.reasons[host.Name], host.Error)
		if r.read[host.Name] = host.System != nil && host.System.Machine != nil; r.read[host.Name] {
			maps.Copy(r.servesGPUs, lists.Set(host.System.Machine.GPUPorts))
			for _, port := range host.Ports {
				r.present[port.ID] = !port.Unused
			}
			r.ports = append(r.ports, lists.Filter(host.Ports, func(port record.Port) bool {
				return port.LeftOut == "" || len(r.results[port.ID].Passed) > 0 || r.results[port.ID].Failing
			})...)
		} else if rec.Run.Accepts {
			r.ports = append(r.ports, record.Port{ID: host.Name})
		}
	}
	return r
}

func (r *run) untested(name, otherwise string) record.Check {
	return record.Check{Name: name, Result: record.ResultUntested, Reason: cmp.Or(r.reasons[record.HostOf(name)], otherwise)}
}

func (r *run) hostChecks() (checks []record.Check, note string) {
	for _, host := range r.hosts {
		if check := r.untested(host.Name, "it was not checked"); !r.read[host.Name] || len(host.Ports) == 0 {
			checks = append(checks, check)
		} else {
			checks = append(checks, record.Check{Name: host.Name, Result: record.ResultPass})
		}
	}
	unread := lists.Filter(r.Findings, func(f record.Finding) bool { return f.Code == finding.NotChecked })
	return checks, strings.Join(lists.Map(unread, func(f record.Finding) string { return f.Summary }), "; ")
}

func (r *run) cableChecks() (checks []record.Check, note string) {
	topology := cmp.Or(r.Topology, &record.Topology{})
	for _, cable := range lists.Filter(topology.Plan, func(c record.PlannedCable) bool { return c.Result != record.CableSkipped }) {
		ends := slices.Sorted(slices.Values([]string{cable.Ends[0].Name, cable.Ends[1].Name}))
		check := record.Check{Name: strings.Join(ends, " to "), Ends: ends, Result: record.ResultFail}
		switch cable.Result {
		case record.CableMatches:
			check.Result = record.ResultPass
		case record.CableUnchecked:
			check.Result, check.Reason = record.ResultUntested, "the row could not be held against the fabric"
		default:
		}
		// A recheck sees too little of the fabric to cast doubt on a row.
		if r.Recheck == nil || tested(check) {
			checks = append(checks, check)
		}
	}
	if unplanned := topology.Unplanned(); unplanned > 0 && len(checks) > 0 {
		note = fmt.Sprintf("the plan lacks %d of the cables that were found", unplanned)
	}
	return checks, note
}

func (r *run) healthChecks() (checks []record.Check, note string) {
	for _, port := range lists.Filter(r.ports, func(port record.Port) bool { return !port.Soft && !port.Virtual }) {
		switch read := port.Health.Readings(); {
		case port.State != "ACTIVE":
			checks = append(checks, r.untested(port.ID, "the port is not up"))
		case !read.BER && (port.PSID != "" || !read.Module):
			checks = append(checks, record.Check{Name: port.ID, Result: record.ResultUntested, Reason: "it needs root, and mlxlink or, for other makes, ethtool"})
		default:
			checks = append(checks, record.Check{Name: port.ID, Result: record.ResultPass})
		}
	}
	rated := lists.Count(r.ports, func(port record.Port) bool { return port.Health.Readings().BER })
	if len(checks) == 0 {
		return nil, ""
	}
	return checks, fmt.Sprintf("run %d read the error rates of %d of these ports, and the modules of %d switch ports",
		r.number+1, rated, len(cmp.Or(r.Topology, &record.Topology{}).SwitchEnds))
}

// testChecks gives each port its worst figure in some of the run's series. It must have passed them all.
func (r *run) testChecks(ports []record.Port, applies func(*record.Test) bool) []record.Check {
	series := lists.Filter(r.series, func(s *record.Series) bool { return applies(s.Tests[0]) })
	return lists.Map(ports, func(port record.Port) record.Check {
		check, passed, failed := r.untested(port.ID, notRun), len(series) > 0, false
		for _, s := range series {
			passed = passed && slices.Contains(r.results[port.ID].Passed, s.Settings)
			for _, measure := range s.Metric.Measures {
				own := record.Participant{Port: port.ID, Measure: measure}
				failed = failed || len(s.TestsOf[own]) > 0 && !s.Passed(own)
				if best := s.Best[own]; best != nil && (check.Figure == 0 || s.Metric.Score(*best.Figure()) < s.Metric.Score(check.Figure)) {
					check.Figure, check.Limit = *best.Figure(), *cmp.Or(best.MinGbps, new(0.0))
				}
			}
		}
		switch {
		case len(series) > 0 && !passed && check.Figure == 0 && r.reasons[port.ID] != "":
			check.Reason = "the test could not be run; see what is listed as not tested"
		case failed:
			check.Result, check.Reason = record.ResultFail, ""
		case passed && check.Limit == 0 && series[0].Metric.Name == record.Bandwidth:
			check.Reason = "there was no limit to judge it by"
		case passed:
			check.Result, check.Reason = record.ResultPass, ""
		}
		return check
	})
}

func (r *run) linkChecks() (checks []record.Check, note string) {
	for _, cable := range r.Cables() {
		check := record.Check{Name: record.LinkName(cable[0].From, cable[0].To), Ends: []string{cable[0].Name(), cable[1].Name()}, Result: record.ResultPass}
		if cable[0].Gbps != nil && cable[1].Gbps != nil {
			check.Figure = min(*cable[0].Gbps, *cable[1].Gbps)
		}
		if result := cable.Result(); result == record.ResultFail || result == record.ResultSuspect {
			check.Result = record.ResultFail
		} else if cable.Unproved() != "" {
			check.Result, check.Reason = record.ResultUntested, cable.Unproved()
		}
		checks = append(checks, check)
	}
	if r.Counts.LinksUnknown {
		note = fmt.Sprintf("there may be links that no host can see; run %d sampled them with %d tests", r.number+1, r.Counts.Samples)
	}
	return checks, note
}

// bisectionChecks adds up each fabric's worst round. Only a run on all the sheet's hosts can prove it.
func (r *run) bisectionChecks() ([]record.Check, string) {
	check, judged, short := record.Check{Name: theFabric, Result: record.ResultUntested, Reason: notRun}, true, false
	if len(r.Bisection) == 0 || len(r.hosts) < len(r.onSheet) {
		return []record.Check{check}, ""
	}
	for _, rounds := range lists.GroupBy(r.Bisection, func(b record.Bisection) string { return b.Fabric }) {
		worst := slices.MinFunc(rounds, func(a, b record.Bisection) int { return cmp.Compare(a.TotalGbps, b.TotalGbps) })
		limit := record.BisectionShare * cmp.Or(worst.RoutesGbps, worst.TopologyGbps)
		check.Figure, check.Limit, judged = check.Figure+worst.TotalGbps, check.Limit+limit, judged && limit > 0 && worst.TotalGbps >= limit
		short = short || worst.RoutesGbps > 0 && worst.TotalGbps < limit
	}
	tests := lists.Filter(r.Tests, func(t record.Test) bool { return t.Pattern == "bisection" })
	absent := slices.ContainsFunc(r.ports, func(port record.Port) bool { return port.State != "ACTIVE" || r.reasons[record.HostOf(port.ID)] != "" })
	switch allPassed := !slices.ContainsFunc(tests, func(t record.Test) bool { return !t.Passed() }); {
	case short || !judged && !allPassed:
		check.Result, check.Reason = record.ResultFail, ""
	case absent:
		check.Reason = "some ports took no part; run accept --tags bisection"
	case !judged:
		// Where the links are unknown, each test is held to its own floor.
		check.Result, check.Reason, check.Limit = record.ResultPass, "", 0
		for _, t := range lists.Filter(tests, func(t record.Test) bool { return t.Round == r.Bisection[0].Round }) {
			check.Limit += *cmp.Or(t.MinGbps, new(0.0))
		}
		return []record.Check{check}, "the routes are unknown, so a switch is held only to what one link carries"
	default:
		check.Result, check.Reason = record.ResultPass, ""
	}
	return []record.Check{check}, ""
}

// collectiveChecks gives each host with GPUs the figure of its last test with others. Only a run on all the sheet's hosts can prove it.
func (r *run) collectiveChecks() (checks []record.Check, note string) {
	latest, reasons, judged := map[string]record.Test{}, map[string]string{}, map[string]bool{}
	for _, test := range lists.Filter(r.Tests, func(t record.Test) bool { return t.Metric == record.BusBandwidth && t.Pattern != record.ScopeHost }) {
		for _, host := range test.Hosts() {
			latest[host], judged[host] = test, judged[host] || test.MinGbps != nil
		}
	}
	for _, u := range r.Untested {
		reasons[u.Host] = cmp.Or(reasons[u.Host], u.Reason)
	}
	hosts := lists.Filter(r.hosts, func(host record.Host) bool { return r.read[host.Name] && len(host.System.Machine.GPUPorts) > 0 })
	if len(hosts) < 2 {
		return nil, ""
	}
	checked := r.Checked()
	for _, host := range hosts {
		test, ran := latest[host.Name]
		check := record.Check{Name: host.Name, Result: record.ResultUntested, Figure: *cmp.Or(test.Value, new(0.0)), Limit: *cmp.Or(test.MinGbps, new(0.0))}
		switch {
		case !ran || test.Value == nil || test.Passed() && !checked.RepeatedCollective(record.Readings{Collective: record.AnyCollective}, host.Name):
			check.Reason = cmp.Or(reasons[host.Name], notRun)
		case !test.Passed():
			check.Result = record.ResultFail
		case len(r.hosts) < len(r.onSheet):
			check.Reason = "it has not run with all the others; run accept --tags nccl"
		case !judged[host.Name]:
			check.Reason = "there was no threshold to judge it by"
		default:
			check.Result = record.ResultPass
		}
		checks = append(checks, check)
	}
	return checks, ""
}

// burnInChecks has the seconds of load for its limit.
func (r *run) burnInChecks() (checks []record.Check, note string) {
	checks = r.testChecks(r.ports, func(t *record.Test) bool { return t.Pattern == "soak" })
	seconds, against := r.soakSeconds(), r.FindingsByCulprit()
	for i, check := range checks {
		erred := slices.ContainsFunc(against[check.Name], func(f *record.Finding) bool { return f.Code == finding.LinkErrors && f.Fails() })
		if checks[i].Limit = seconds; erred && tested(check) {
			checks[i].Result = record.ResultFail
		}
	}
	var errors, downs uint64
	var before, after float64
	compared := lists.Filter(r.ports, func(port record.Port) bool { return port.Health != nil && port.Health.Before != nil })
	for _, port := range compared {
		was, is := port.Health.Before, port.Health
		errors, downs = errors+is.Errors-min(was.Errors, is.Errors), downs+is.Downs-min(was.Downs, is.Downs)
		before, after = max(before, was.RawBER), max(after, is.RawBER)
	}
	if len(compared) > 0 {
		note = fmt.Sprintf("during run %d, links went down %d times", r.number+1, downs)
	}
	if after > 0 {
		note += fmt.Sprintf(" and left %d errors uncorrected; the worst raw BER was %.0e before and %.0e after", errors, before, after)
	}
	return checks, note
}

func (r *run) soakSeconds() (seconds float64) {
	for _, task := range r.Settings {
		for _, group := range lists.Filter(task.Groups, func(g record.HostSettings) bool { return string(g.Arguments["pattern"]) == `"soak"` }) {
			text := strings.Trim(string(group.Arguments["duration"]), `"`)
			for _, override := range cmp.Or(r.Recheck, &record.Recheck{}).Overrides {
				if given, found := strings.CutPrefix(override, "rdma_perftest_duration="); found {
					text = given
				}
			}
			seconds, _ = strconv.ParseFloat(text, 64) // The task has taken it.
		}
	}
	return seconds
}
