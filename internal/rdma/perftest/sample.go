package perftest

import (
	"fmt"
	"hash/fnv"
	"net/netip"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

const (
	// leafSamples go into each InfiniBand switch from another. Routing goes by
	// destination, so each goes to the next port, and as a rule over the next uplink.
	leafSamples = 2
	// Where a hash picks one path of several, a switch gets a short sample for each of its ports, within these bounds.
	fewestDraws, mostDraws, drawSeconds = 12, 16, 2
	// One queue pair fills a link of up to oneQueuePairGbps, and is held to oneQueuePairShare of the floor.
	oneQueuePairGbps, oneQueuePairShare = 200, 0.85
)

// Way is how a test differs from its series, so as to tell of the path between its ports.
type Way struct {
	// Sample marks a test of two healthy ports whose links are unknown.
	Sample bool
	// Queue pairs on healthy paths would make up for one on a slow path. A FlowLabel keeps them all
	// to one, and the same in each test. Without it there is OneQueuePair, whose path is chance.
	FlowLabel    int
	OneQueuePair bool
	// Seconds, if set, shortens the test.
	Seconds int
}

// multipath reports whether a hash may send the tests of two ports by different ways: the rail is Ethernet, and has several switches or subnets.
func (r *rail) multipath() bool {
	first := r.nodes[0]
	beside := func(n *node) bool {
		return len(n.Addresses) == 0 || len(first.Addresses) == 0 ||
			slices.ContainsFunc(n.Addresses, func(own netip.Prefix) bool {
				return slices.ContainsFunc(first.Addresses, func(other netip.Prefix) bool { return other.Contains(own.Addr()) })
			})
	}
	if first.LinkLayer != rdma.Ethernet || first.leaf != "" && len(r.leaves) == 1 {
		return false
	}
	return len(r.leaves) > 1 || slices.ContainsFunc(r.nodes, func(n *node) bool { return !beside(n) })
}

func (s *Tester) samples() bool {
	return s.rules.Pattern.retests() && s.rules.Judged() && !s.rules.Settings.Latency() && !s.rules.later && len(s.rules.Pairs) == 0 &&
		(len(s.known.partners) == 0 || len(s.known.Paths) > 0)
}

// wayFor returns the next sample between two ports.
func (s *Tester) wayFor(client, server *node) Way {
	way, settings := Way{Sample: true}, s.rules.Settings
	if !client.rail.hashed {
		return way
	}
	if s.timed() && settings.Seconds > drawSeconds && !settings.Extra.Has("-D") {
		way.Seconds = drawSeconds
	}
	switch {
	case settings.Extra.Has("--flow_label"):
	case s.known.Versions[client.Host].HasFlowLabel() && s.known.Versions[server.Host].HasFlowLabel() && settings.ListensOnTCP() && !client.IWARP:
		// Labels below 2^14 give different UDP ports.
		hash := fnv.New32a()
		fmt.Fprint(hash, s.known.Turn, s.rounds, client.id)
		way.FlowLabel = 1 + int(hash.Sum32()%(1<<14-1))
	default:
		way.OneQueuePair = settings.QueuePairs == 0 && !settings.Extra.Has("-q") && client.DataGbps() <= oneQueuePairGbps
	}
	return way
}

// planSamples tests the way between the parts of each rail whose routes are unknown.
func (s *Tester) planSamples(b *booking) {
	for i := 0; i < len(s.rails) && s.samples(); i++ {
		r := s.rails[(i+s.retests)%len(s.rails)]
		// Two rounds are kept back, to repeat a sample that fails and then to run it alone.
		if b.reserved[r.fabric] || s.retests > s.retestLimit-2 && !r.hashed {
			continue
		}
		if s.resample(r, b); b.reserved[r.fabric] {
			continue
		}
		if !s.adaptive && (!s.routedFabrics[r.fabric] || s.brokenFabrics[r.fabric]) {
			s.sampleSwitches(r, b)
		}
		if slices.ContainsFunc(r.nodes, func(n *node) bool { return n.leaf == "" && n.station == nil }) {
			s.join(r, b)
		}
	}
}

// pick returns a healthy port that is free, from the place given on.
func (b *booking) pick(nodes []*node, first int, r role) *node {
	for i := range nodes {
		if n := nodes[(first+i)%len(nodes)]; n.ends[r].strong && n.usable() && !n.guilty && b.free(n) {
			return n
		}
	}
	return nil
}

// sampleSwitches sends tests into each switch from its neighbour. Each night goes on where the last one stopped, and the other way round.
func (s *Tester) sampleSwitches(r *rail, b *booking) {
	leaves := lists.Filter(r.leaves, func(leaf []*node) bool { return leaf[0].leaf != "" })
	for j := 0; j < len(leaves) && len(leaves) > 1; j++ {
		into, from := leaves[j], (j+len(leaves)-1)%len(leaves)
		if s.known.Turn%2 == 1 {
			from = (j + 1) % len(leaves)
		}
		taken, wanted := s.sampled[into[0].leaf], min(leafSamples, len(into))
		if r.hashed {
			wanted = min(max(fewestDraws, len(into)), mostDraws)
		}
		if taken >= wanted {
			continue
		}
		// The client is the port after the one that its own switch may receive on.
		start := func(leaf int) int { return wanted*(leaf+s.known.Turn) + taken }
		server, client := b.pick(into, start(j), asServer), b.pick(leaves[from], start(from)+1, asClient)
		if client != nil && server != nil && client.Host != server.Host && b.bookWay(client, server, s.wayFor(client, server)) {
			s.sampled[server.leaf]++
		}
	}
}

// parts splits a rail's healthy ports into those that these trials, or a known switch, join.
func (r *rail) parts(joins func(*trial) bool) [][]*node {
	var joined groups[*node]
	sound := lists.Filter(r.nodes, func(n *node) bool {
		return n.usable() && !n.guilty && (n.ends[asClient].strong || n.ends[asServer].strong)
	})
	for i, n := range sound {
		if n.leaf != "" && i > 0 && sound[i-1].leaf != "" {
			joined.join(sound[i-1], n)
		}
	}
	for _, n := range r.nodes {
		for _, t := range lists.Filter(n.ends[asClient].trials, joins) {
			joined.join(n, t.nodes[asServer])
		}
	}
	return lists.GroupBy(sound, joined.of)
}

// join tests between neighbours in the inventory, as they tend to share a switch, until passing tests join the whole rail.
// Hosts that only ever met their own switch would pass with that switch cut off. The ends and the direction change each night.
func (s *Tester) join(r *rail, b *booking) {
	// A way that failed is being looked into already.
	parts := r.parts(func(t *trial) bool { return t.passed || t.Sample && t.failed() })
	// Several rails take turns, and share the draws.
	drawing, turn := r.hashed && r.draws < max(1, min(fewestDraws, mostDraws/len(s.rails))), s.known.Turn+r.draws
	if drawing {
		// A retest that passed between two parts has met only one of their paths.
		if parts = r.parts(func(t *trial) bool { return t.passed && t.opening && !t.Sample }); len(parts) == 1 {
			parts = lists.Map(parts[0], func(n *node) []*node { return []*node{n} })
		}
	}
	idle := func(n *node) bool {
		_, used := b.turn[n.machine]
		return !used
	}
	booked := len(b.pairs)
	for j := 1; j < len(parts); j++ {
		from, into := parts[j-1], parts[j]
		if turn%2 == 1 {
			from, into = into, from
		}
		client, server := b.pick(from, len(from)-1+turn/2+turn%2, asClient), b.pick(into, turn/2+turn%2*(len(into)-1), asServer)
		// A host's rails may hash onto one uplink.
		if client != nil && server != nil && client.Host != server.Host && client.meetings(asClient, server).void < 2 && (!r.hashed || idle(client) && idle(server)) {
			b.bookWay(client, server, s.wayFor(client, server))
		}
	}
	if len(b.pairs) > booked && r.hashed {
		r.draws++
	}
}

// unjoinedFindings tells of the rails that are not known to be one whole, and have no failure to show for it.
func (s *Tester) unjoinedFindings() (findings []record.Finding) {
	for _, r := range s.rails {
		parts := r.parts(func(t *trial) bool { return !t.Void })
		if len(parts) > 1 && s.samples() && !s.interrupted && len(s.known.partners) == 0 && !s.routedFabrics[r.fabric] {
			evidence := lists.Map(parts, func(part []*node) string { return record.FoldPorts(idsOf(part)) })
			findings = append(findings, record.NewFinding(record.SeverityWarn, finding.NotJudged,
				fmt.Sprintf("no test joined %d parts of a rail of the %s, so they may not reach each other", len(parts), r.fabric), rdma.Abridge(evidence, rdma.MostEvidence)...).
				WithFix("See that all hosts can reach each other over TCP, and run again."))
		}
	}
	return findings
}
