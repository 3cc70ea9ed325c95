package perftest

import (
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/record"
)

// likeliestFirst returns the warnings and failures that can account for tests, in the order of the table.
func likeliestFirst(findings []record.Finding) (causes []record.Finding) {
	for _, kind := range lists.Filter(finding.Kinds(), func(k *finding.Kind) bool { return k.Explains != 0 }) {
		causes = append(causes, lists.Filter(findings, func(f record.Finding) bool { return f.Code == kind.Code && f.Severity != record.SeverityInfo })...)
	}
	return causes
}

// knownCauses are the findings of earlier tasks, likeliestFirst, and their places by culprit.
type knownCauses struct {
	list   []record.Finding
	places map[string][]int
}

func newKnownCauses(findings []record.Finding) knownCauses {
	c := knownCauses{likeliestFirst(findings), map[string][]int{}}
	for i, f := range c.list {
		for _, culprit := range f.Culprits() {
			c.places[culprit] = append(c.places[culprit], i)
		}
	}
	return c
}

// naming returns in order the places of those that name a port or its whole host.
func (c knownCauses) naming(n *node) []int { return lists.Places(c.places, n.id, n.Host) }

// restsOnTests reports whether the finding has no evidence but tests.
func restsOnTests(f record.Finding) bool { return f.Code.Kind().From == finding.Test }

// AsCauses returns a run's findings as Known needs them. An acknowledged
// failure still accounts for its tests. An acknowledged warning stays a note, since
// a new fault that was put down to it would be acknowledged too.
func AsCauses(findings []record.Finding) []record.Finding {
	findings = slices.Clone(findings)
	for i, f := range findings {
		if f.Gravity() == record.SeverityFail {
			findings[i].Severity = record.SeverityFail
		}
		findings[i].Acknowledged = nil
	}
	return findings
}

func (t *trial) symptom() finding.Symptom {
	if t.Error != "" {
		return finding.Errors
	}
	return finding.Slowness
}

// within reports whether a cause of this Reach accounts for the trial's figure. The pair's
// ceiling allows for such a cause already, and it adds next to nothing to latency.
func (s *Tester) within(reach float64, t *trial) bool {
	switch {
	case reach == 0 || t.passed:
		return true
	case s.rules.Settings.Latency():
		return t.Error == "" && s.rules.Settings.Size > tool.LargestPacket
	}
	floor := s.rules.ways() * s.pairCeiling(t).Floor()
	return t.Error == "" && (!s.rules.large() || s.rules.Pattern == Incast || t.Figure >= reach*floor)
}

// reviewLowered lets a port with a lowered ceiling be tried like any other, for as long as
// all its tests in one role fall shorter than that explains: it may have a second fault.
func (s *Tester) reviewLowered(round []*trial) {
	for _, t := range round {
		for _, n := range t.nodes {
			if n.reach > 0 {
				n.faulty = !s.fallsShort(n, asClient) && !s.fallsShort(n, asServer)
			}
		}
	}
}

func (s *Tester) fallsShort(n *node, r role) bool {
	telling := lists.Filter(n.ends[r].trials, func(t *trial) bool { return !t.Void && t.nodes[r.opposite()].witnessFor(n) })
	return len(telling) > 0 && !slices.ContainsFunc(telling, func(t *trial) bool { return s.within(n.reach, t) })
}

// witnessFor reports whether tests with n can tell anything of the other port. One lowered ceiling can of another.
func (n *node) witnessFor(other *node) bool { return !n.faulty || n.reach > 0 && other.reach > 0 }

// reachOf returns the ports whose failures all have a Reach, each with the farthest.
func reachOf(findings []record.Finding) map[string]float64 {
	reach := map[string]float64{}
	for _, f := range lists.Filter(findings, func(f record.Finding) bool { return f.Gravity() == record.SeverityFail }) {
		for _, port := range f.Ports {
			if _, seen := reach[port]; !seen || f.Code.Kind().Reach < reach[port] {
				reach[port] = f.Code.Kind().Reach
			}
		}
	}
	return reach
}

// attribute puts failed trials, and the guilty ports among their ends, under the
// findings that were known before. It returns the ports and trials that are left.
func (s *Tester) attribute(guilty []*node, failed []*trial) (findings []record.Finding, _ []*node, _ []*trial) {
	if len(guilty)+len(failed) == 0 {
		return nil, nil, nil
	}
	byName := s.nodesByName()
	openPorts, openTrials := newUnattributed(guilty, func(n *node) []*node { return []*node{n} }), newUnattributed(failed, func(t *trial) []*node { return t.nodes[:] })
	for _, f := range likeliestFirst(slices.Concat(s.known.Findings, s.lowMTUs())) {
		if f.Severity == record.SeverityWarn && restsOnTests(f) {
			continue
		}
		named := nodesNamedBy(f, byName)
		fits := func(t *trial) bool {
			kind := f.Code.Kind()
			// What only fell from its baseline needs a cause that is new.
			return t.failed() && t.symptom()&kind.Explains != 0 && (t.Error != "" || s.within(kind.Reach, t)) && (restsOnTests(f) || !s.regressed(t))
		}
		var trials []*trial
		for _, n := range openPorts.take(named, func(n *node) bool { return 2*lists.Count(n.trials(), fits) >= lists.Count(n.trials(), (*trial).failed) }) {
			trials = append(trials, lists.Filter(n.trials(), fits)...)
		}
		trials = append(trials, openTrials.take(named, func(t *trial) bool { return fits(t) && !s.failedOnPath(t) })...)
		if len(trials) > 0 {
			findings = append(findings, s.asCauseOf(f, trials))
		}
	}
	return findings, openPorts.left(), openTrials.left()
}

// unattributed holds ports or trials until a finding accounts for them. A finding looks only at those of its own ports.
type unattributed[T any] struct {
	// items has nil for those that are taken, and places has each port's among them.
	items  []*T
	places map[*node][]int
}

func newUnattributed[T any](items []*T, portsOf func(*T) []*node) unattributed[T] {
	u := unattributed[T]{slices.Clone(items), map[*node][]int{}}
	for i, item := range items {
		for _, n := range portsOf(item) {
			u.places[n] = append(u.places[n], i)
		}
	}
	return u
}

// take removes those of some ports that fit, and returns them in their order.
func (u unattributed[T]) take(ports []*node, fits func(*T) bool) (taken []*T) {
	for _, i := range lists.Places(u.places, ports...) {
		if item := u.items[i]; item != nil && fits(item) {
			taken, u.items[i] = append(taken, item), nil
		}
	}
	return taken
}

func (u unattributed[T]) left() []*T {
	return lists.Filter(u.items, func(item *T) bool { return item != nil })
}

// nodesByName has each port under its id, and under its host's name.
func (s *Tester) nodesByName() map[string][]*node {
	byName := map[string][]*node{}
	for _, n := range s.nodes {
		byName[n.id], byName[n.Host] = append(byName[n.id], n), append(byName[n.Host], n)
	}
	return byName
}

// nodesNamedBy returns the ports that a finding names, unless one of them passed both
// ways: then its subject is not what holds the others back, and it must not fail them all.
func nodesNamedBy(f record.Finding, byName map[string][]*node) []*node {
	names := f.Ports
	if len(names) == 0 {
		names = f.Hosts
	}
	named := lists.FlatMap(names, func(name string) []*node { return byName[name] })
	healthy := func(n *node) bool {
		return !n.guilty && !n.faulty && n.ends[asClient].cleared && n.ends[asServer].cleared
	}
	if oneHost := f.Severity == record.SeverityFail && len(f.Hosts) == 1; !oneHost && slices.ContainsFunc(named, healthy) {
		return nil
	}
	return named
}

// asCauseOf returns a known finding as a failure, with the trials that it accounts for.
func (s *Tester) asCauseOf(f record.Finding, trials []*trial) record.Finding {
	slices.SortStableFunc(trials, inRoundOrder)
	if !restsOnTests(f) && !f.HasTests {
		f.Extend("; the suspected cause of " + countTests(trials) + " that failed (" + s.result(medianTrial(trials)) + ")")
		f.HasTests = true
	}
	f.Severity, f.Evidence = record.SeverityFail, slices.Concat(f.Evidence, s.describeAll(trials))
	return f
}

// lowMTUs returns a finding for the RoCE ports with small packets, unless one is known.
func (s *Tester) lowMTUs() []record.Finding {
	if slices.ContainsFunc(s.known.Findings, func(f record.Finding) bool { return f.Code == finding.MTULow }) {
		return nil
	}
	var findings []record.Finding
	for _, rails := range lists.GroupBy(s.rails, func(r *rail) string { return r.fabric }) {
		var ports []*rdma.Port
		for _, r := range rails {
			for _, n := range r.nodes {
				if n.SmallPackets() != "" && !s.known.Ignore.Covers(finding.MTULow, n.id) {
					ports = append(ports, n.Port)
				}
			}
		}
		for _, alike := range lists.GroupBy(ports, (*rdma.Port).PathMTU) {
			findings = append(findings, rdma.Accuse(record.SeverityWarn, finding.MTULow, alike, alike[0].SmallPackets()))
		}
	}
	return findings
}
