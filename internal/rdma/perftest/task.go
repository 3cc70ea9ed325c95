package perftest

import (
	"fmt"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
)

// Task gathers what a task learns, from the selection and from one series for
// each message size, and accounts for every selected port. The zero value is ready.
type Task struct {
	selection rdma.Selection
	known     Known
	learnt    record.Update
	findings  record.FindingSet
	series    int
}

// Miss notes a host whose ports are unknown.
func (l *Task) Miss(host, reason string) {
	l.learnt.Untested = append(l.learnt.Untested, record.Untested{Host: host, Reason: reason})
}

// Open enters what is known before any test.
func (l *Task) Open(selection rdma.Selection, known Known) {
	l.selection, l.known = selection, known
	l.known.partners = selection.Partners
	findings, _ := known.Ignore.Sift(selection.Findings)
	earlier := record.NewFindingSet(known.Findings)
	for i, f := range findings {
		// An earlier task's account of the same fault may know more.
		if same := earlier.SameFault(f); same != nil && (same.Severity == f.Severity || same.Severity == record.SeverityFail) {
			findings[i] = *same
		}
	}
	for _, f := range findings {
		l.findings.Add(f)
	}
	l.learnt.Untested = append(l.learnt.Untested, selection.Untested...)
}

// Start starts a series of the selected rails, or returns false if all the
// tests so far ended in errors, which another size would only repeat.
func (l *Task) Start(rules Rules) (*Tester, bool) {
	if l.series > 0 && !slices.ContainsFunc(l.learnt.Tests, func(test record.Test) bool { return test.Status != record.TestError }) {
		return nil, false
	}
	rules.later = l.series > 0
	l.known.faulty, l.known.reach = l.faulty(), reachOf(l.findings.List)
	switch {
	case rules.later:
		l.known.resting = neverCompleted(l.learnt.Tests)
	case rules.Settings.Latency():
		l.known.resting = neverCompleted(l.known.Tests)
	}
	return New(l.selection.Rails, l.known, rules), true
}

// Reroute gives the series to come the routes as they are now.
func (l *Task) Reroute(routes *topology.Routes) { l.known.Routes = routes }

// Add enters findings that no test made.
func (l *Task) Add(findings []record.Finding) { l.findings.Add(findings...) }

// hostsAtFault returns those in which a fault was found that is of the host itself, such as its memlock limit.
func hostsAtFault(findings []record.Finding) map[string]bool {
	own := lists.Filter(findings, func(f record.Finding) bool { return f.Severity == record.SeverityFail && len(f.Ports) == 0 })
	return lists.Set(lists.FlatMap(own, record.Finding.Named))
}

// neverCompleted returns the ports whose every test in one role ended in an error.
// Each further test of one might take until its timeout.
func neverCompleted(tests []record.Test) map[string]bool {
	completed := [2]map[string]bool{{}, {}}
	for _, test := range tests {
		for r, port := range [2]string{test.Client, test.Server} {
			completed[r][port] = completed[r][port] || test.Status != record.TestError
		}
	}
	ports := map[string]bool{}
	for _, inRole := range completed {
		for port, did := range inRole {
			ports[port] = ports[port] || !did
		}
	}
	return ports
}

func (l *Task) faulty() map[string]bool { return rdma.FaultyPorts(l.findings.List) }

// Enter adds a series' conclusion. A fault that an earlier one found stays one finding.
func (l *Task) Enter(s *Tester) {
	conclusion := s.Conclude()
	l.series++
	if l.series == 1 {
		s.addFigures(l.findings.List)
	}
	earlier := record.NewFindingSet(l.findings.List)
	for _, f := range conclusion.Findings {
		if l.series > 1 {
			if repeats(earlier, f) {
				continue
			}
			f.Extend(fmt.Sprintf(" (messages of %d bytes)", s.rules.Settings.Size))
		}
		l.findings.Add(f)
	}
	l.learnt.Tests = append(l.learnt.Tests, conclusion.Tests...)
	l.learnt.Shared, l.known.Shared = append(l.learnt.Shared, conclusion.Shared...), slices.Concat(l.known.Shared, conclusion.Shared)
	if l.learnt.Bisection = append(l.learnt.Bisection, conclusion.Bisection...); l.series == 1 {
		l.learnt.Traffic = conclusion.Traffic
	}
	// The small sizes of a sweep draw its curve; coverage rests on the others.
	if l.series == 1 || s.rules.Judged() {
		l.learnt.Untested = append(l.learnt.Untested, conclusion.Untested...)
	}
	if l.series == 1 && len(conclusion.Tests) > 0 {
		l.findings.Add(s.caveats()...)
	}
	if l.series == 1 && l.known.Validates && s.rules.Settings.Latency() {
		l.learnt.Untested = append(l.learnt.Untested, s.withoutBandwidth()...)
	}
}

// withoutBandwidth lists the ports that the run's bandwidth tests left out, if it had any.
func (s *Tester) withoutBandwidth() (untested []record.Untested) {
	tested := map[string]bool{}
	for _, test := range s.known.Tests {
		if test.Metric == record.Bandwidth {
			tested[test.Client], tested[test.Server] = true, true
		}
	}
	for _, r := range s.rails {
		for _, n := range r.nodes {
			if len(tested) > 0 && !tested[n.id] && !n.outside {
				untested = append(untested, record.Untested{Host: n.Host, Port: n.id, Reason: "it had no bandwidth test"})
			}
		}
	}
	return untested
}

// repeats reports whether a later size shows only what an earlier one did, which says more of a port.
func repeats(earlier *record.FindingSet, f record.Finding) bool {
	if len(f.Hosts) > 0 {
		same := earlier.SameFault(f)
		return same != nil && same.Severity.Rank() <= f.Severity.Rank()
	}
	return f.Code != finding.Incast && f.Code != finding.Bisection && slices.ContainsFunc(earlier.List, func(other record.Finding) bool { return other.Code == f.Code && other.Severity == f.Severity })
}

// addFigures adds to the failures that sysfs showed what their ports then measured.
func (s *Tester) addFigures(findings []record.Finding) {
	byName, peers := s.nodesByName(), s.healthyMedians()
	for i := range findings {
		f := &findings[i]
		var nodes []*node
		var trials []*trial
		for _, n := range lists.FlatMap(f.Ports, func(port string) []*node { return byName[port] }) {
			if f.Severity == record.SeverityFail {
				nodes, trials = append(nodes, n), append(trials, lists.Filter(n.trials(), func(t *trial) bool { return !t.Void && len(t.Faults) == 0 })...)
			}
		}
		if loss := s.loss(nodes, peers); loss != "" && !f.HasFigure {
			f.Extend(loss)
			f.HasFigure = true
		}
		f.Evidence = slices.Concat(f.Evidence, s.describeAll(trials))
	}
}

// Update returns the whole account. minCoverage is a percentage.
func (l *Task) Update(minCoverage float64) record.Update {
	learnt, faulty := l.learnt, l.faulty()
	for port := range rdma.FaultyPorts(l.known.Findings) {
		faulty[port] = faulty[port] || l.known.resting[port]
	}
	atFault := hostsAtFault(l.known.Findings)
	for _, port := range l.selection.Selected {
		if l.known.resting[port.ID()] && atFault[port.Host] {
			faulty[port.ID()] = true
		}
	}
	learnt.Findings, learnt.Untested = l.findings.List, nil
	untested := l.learnt.Untested
	if l.series == 0 {
		for _, rail := range l.selection.Rails {
			for _, port := range rail.Ports {
				if !l.selection.Partners[port.Host] {
					untested = append(untested, record.Untested{Host: port.Host, Port: port.ID(), Reason: reasonInterrupted})
				}
			}
		}
	}
	hosts := map[string]bool{}
	for _, port := range l.selection.Selected {
		hosts[port.Host] = true
	}
	// A host whose ports are unknown counts for as many as the others have.
	perHost := max(1, float64(len(l.selection.Selected))/float64(max(1, len(hosts))))
	total, missed, listed := float64(len(l.selection.Selected)), 0.0, map[string]bool{}
	for _, entry := range untested {
		switch {
		case entry.Port == "":
			total, missed = total+perHost, missed+perHost
		case faulty[entry.Port] || listed[entry.Port]:
			continue
		default:
			missed++
		}
		listed[entry.Port], learnt.Untested = true, append(learnt.Untested, entry)
	}
	learnt.CoverageShort = missed >= total || 100*(total-missed) < minCoverage*total-1e-9
	return learnt
}
