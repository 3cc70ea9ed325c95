package perftest

import (
	"fmt"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// samples is how many tests go into each switch from another. Routing goes by
// destination, so each goes to the next port, and as a rule over the next uplink.
const samples = 3

// crosses reports whether the trial is known to have passed between two switches.
func (t *trial) crosses() bool {
	client, server := t.nodes[asClient].leaf, t.nodes[asServer].leaf
	return client != server && client != "" && server != ""
}

func markAlone(round []*trial) {
	apart := lists.Filter(round, func(t *trial) bool { return t.nodes[asClient].leaf != t.nodes[asServer].leaf })
	for _, trials := range lists.GroupBy(apart, (*trial).fabric) {
		trials[0].alone = len(trials) == 1
	}
}

// planCrossings samples the links between switches, and in a fabric where nothing
// else crosses, repeats one crossing that keeps failing.
func (s *Tester) planCrossings(b *booking) {
	// Two rounds are kept back, to repeat a sample that fails and then to run it alone.
	if s.retests <= s.retestLimit-2 && s.rules.Judged() && !s.rules.Settings.Latency() && !s.rules.later && len(s.known.partners) == 0 {
		for i := range s.rails {
			s.planSamples(s.rails[(i+s.retests)%len(s.rails)], b)
		}
	}
	failing := lists.Filter(s.trials, func(t *trial) bool { return t.crosses() && s.failedOnPath(t) && t.meetings().passed == 0 })
	confirmed := switchesOf(lists.Filter(failing, func(t *trial) bool { return t.meetings().failedAlone && t.meetings().failed > 2 }))
	// Switches that nothing is proved against come first.
	for _, fresh := range []bool{true, false} {
		for _, t := range failing {
			client, server, m := t.nodes[asClient], t.nodes[asServer], t.meetings()
			if b.crossings[t.fabric()] == 0 && fresh == (confirmed[client.leaf]+confirmed[server.leaf] == 0) &&
				(!m.failedAlone || m.failed <= 2) && m.void < 2 && client.usable() && server.usable() {
				b.book(client, asClient, server)
			}
		}
	}
}

func (s *Tester) planSamples(r *rail, b *booking) {
	leaves := lists.Filter(r.leaves, func(leaf []*node) bool { return leaf[0].leaf != "" })
	pick := func(leaf []*node, first int, r role) *node {
		for i := range leaf {
			if n := leaf[(first+i)%len(leaf)]; n.ends[r].strong && n.usable() && !n.guilty && b.free(n) {
				return n
			}
		}
		return nil
	}
	for j := 0; j < len(leaves) && len(leaves) > 1; j++ {
		into, from := leaves[j], (j+len(leaves)-1)%len(leaves)
		taken := s.sampled[into[0].leaf]
		if taken >= min(samples, len(into)) {
			continue
		}
		// The client is the port after the one that its own switch may receive on.
		server, client := pick(into, samples*j+taken, asServer), pick(leaves[from], samples*from+taken+1, asClient)
		if client != nil && server != nil && client.Host != server.Host && b.book(client, asClient, server) {
			s.sampled[server.leaf]++
		}
	}
}

// switchesOf counts the distinct pairs of switches that each switch is part of.
func switchesOf(trials []*trial) map[string]int {
	counts := map[string]int{}
	for _, alike := range lists.GroupBy(trials, (*trial).switches) {
		for _, name := range alike[0].switches() {
			counts[name]++
		}
	}
	return counts
}

func (t *trial) switches() [2]string {
	client, server := t.nodes[asClient].leaf, t.nodes[asServer].leaf
	return [2]string{min(client, server), max(client, server)}
}

// switchFindings explains the crossings that failed alone, and with them the
// others at the same switches. It returns the rest.
func (s *Tester) switchFindings(failed []*trial) (findings []record.Finding, rest []*trial) {
	onPath := func(t *trial) bool { return t.crosses() && s.failedOnPath(t) }
	for {
		i := slices.IndexFunc(failed, func(t *trial) bool { return onPath(t) && t.meetings().failedAlone && t.meetings().failed > 1 })
		if i < 0 {
			return findings, failed
		}
		ends, counts := failed[i].switches(), switchesOf(lists.Filter(failed, onPath))
		place, at := "between "+ends[0]+" and "+ends[1], ends[:]
		if counts[ends[0]] != counts[ends[1]] {
			common := slices.MaxFunc(at, func(a, b string) int { return counts[a] - counts[b] })
			place, at = "of "+common, []string{common}
		}
		related := func(t *trial) bool {
			return onPath(t) && (slices.Contains(at, t.switches()[0]) || slices.Contains(at, t.switches()[1]))
		}
		trials := lists.Filter(failed, related)
		f := record.NewFinding(record.SeverityFail, finding.SwitchLink,
			fmt.Sprintf("a switch link %s is suspected: ports that pass with others fail across it, even when tested alone (%s)", place, s.result(failed[i])), s.describeAll(trials)...).
			WithFix("Check the uplinks' cables, speeds and error counters: iblinkinfo and ibqueryerrors on InfiniBand, the switch's own on Ethernet. No host is at fault.")
		f.Switches = at
		findings, failed = append(findings, s.underKnownLink(f)), lists.Filter(failed, func(t *trial) bool { return !related(t) })
	}
}

// underKnownLink puts the evidence under an earlier finding on a link of the same switch.
func (s *Tester) underKnownLink(f record.Finding) record.Finding {
	for _, known := range s.known.Findings {
		switches := slices.Concat(known.Switches, lists.Map(known.SwitchPorts, func(a record.Attachment) string { return a.Switch }))
		if known.Code == f.Code && slices.ContainsFunc(f.Switches, func(name string) bool { return slices.Contains(switches, name) }) {
			known.Severity, known.Evidence = record.SeverityFail, f.Evidence
			return known
		}
	}
	return f
}
