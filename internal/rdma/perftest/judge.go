package perftest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/record"
)

const (
	// softFloor is the share of the reference that a pair without a ceiling must reach.
	softFloor = 0.70
	// Below these shares of the reference a port gets a warning.
	bandwidthShare, latencyShare = 0.95, 0.5
	// A majority of soft devices fails below this share of what a pair of them did under the same load.
	paceFloor = 0.5
	// Latency fails above latencyFactor times its reference, and on hardware above mostLatencyUs.
	latencyFactor, mostLatencyUs = 5, 25
	// clockSlack allows for perftest's timing of a short run.
	clockSlack = 1.02
)

// Judged reports whether a test under these rules can prove a port healthy.
func (r Rules) Judged() bool {
	return !r.compared && r.Pattern != Incast && r.limited()
}

// limited reports whether there is anything to hold a figure to.
func (r Rules) limited() bool {
	return r.MinGbps > 0 || r.large()
}

// smallByNature reports whether no message of this kind is large enough to be judged.
func (r Rules) smallByNature() bool { return r.Settings.Atomic() || r.Settings.Connection == "UD" }

// ways is the number of directions that a figure sums.
func (r Rules) ways() float64 {
	if r.Settings.Bidirectional {
		return 2
	}
	return 1
}

// byCeiling reports whether floors depend on the pair.
func (r Rules) byCeiling() bool { return !r.Settings.Latency() && r.MinGbps == 0 && r.Judged() }

// ReferenceFor returns the reference, one way, that gives a pair without a ceiling
// this floor, or 0 where the floor does not come from a reference.
func (r Rules) ReferenceFor(floor float64) float64 {
	if !r.byCeiling() {
		return 0
	}
	return floor / softFloor / r.ways()
}

func (r Rules) minShare() float64 {
	if r.Settings.Latency() {
		return latencyShare
	}
	return bandwidthShare
}

func (r Rules) score(figure float64) float64 { return r.Settings.Metric().Score(figure) }

// large reports whether the messages are large enough to hold a port to its ceiling.
func (r Rules) large() bool { return r.Settings.Size >= r.Settings.Metric().SmallestJudged }

// admit settles what does not depend on other trials.
func (s *Tester) admit(t *trial) {
	line := 0.0
	if t.baseline = s.pairBaseline(t); t.partial() {
		t.baseline = record.Baseline{}
	} else if !s.rules.Settings.Latency() {
		t.held = t.baseline.FailShare(t.Client.Soft) * min(t.baseline.Figure, cmp.Or(s.expected(t), math.Inf(1)))
	}
	if s.expected(t) > 0 {
		t.baseline = record.Baseline{}
	}
	if s.rules.Judged() {
		t.floor = t.share * s.rules.MinGbps
	}
	// What loops back inside a card never meets its link.
	if !s.rules.Settings.Latency() && s.rules.Pattern != Loopback {
		ceiling := s.pairCeiling(t)
		t.ceiling, line = t.share*ceiling.Gbps, s.rules.ways()*min(t.Client.LineGbps(), t.Server.LineGbps())
		if s.rules.byCeiling() {
			t.floor = t.share * s.rules.ways() * ceiling.Floor()
		}
	}
	switch {
	case t.Error != "":
	case !(t.Figure > 0) || math.IsInf(t.Figure, 0):
		t.Error = fmt.Sprintf("reported %g, which is no measurement", t.Figure)
	case line > 0 && t.Figure > line*clockSlack:
		t.Error = fmt.Sprintf("reported %s, more than the link's %s", gbps(t.Figure), gbps(line))
	}
}

// partial reports whether the trial's figure is not its ports' own: its links held it down, or it was a short sample.
func (t *trial) partial() bool { return t.share < 1 || t.Sample && t.nodes[asClient].rail.hashed }

// pairCeiling is the lower of the two ports'. Two queue pairs that got more than one
// member of a bond can carry had a member each, and are held to both.
func (s *Tester) pairCeiling(t *trial) rdma.Ceiling {
	settings, member := s.rules.Settings, max(t.Client.DataGbps(), t.Server.DataGbps())
	if len(t.Client.Members) > 1 && len(t.Server.Members) > 1 && cmp.Or(settings.QueuePairs, tool.DefaultQueuePairs(member)) == 2 && t.Figure > member*clockSlack && !settings.Bidirectional {
		mtu := cmp.Or(settings.MTU, rdma.LargestPathMTU)
		return t.Client.CeilingOver(2, mtu).Lower(t.Server.CeilingOver(2, mtu))
	}
	return t.nodes[asClient].ceiling.Lower(t.nodes[asServer].ceiling)
}

// peerGroup is equal for trials that should give the same figure.
type peerGroup struct {
	fabric  string
	ceiling float64
	// far marks a latency across switches, each of which adds to it.
	far bool
}

func (s *Tester) peerGroup(t *trial) peerGroup {
	client, server := t.nodes[asClient], t.nodes[asServer]
	return peerGroup{client.rail.fabric, math.Round(client.ceiling.Lower(server.ceiling).Gbps), s.rules.Settings.Latency() && client.leaf != server.leaf}
}

// cardGroup is the peerGroup of the same makes of card in any fabric.
func (s *Tester) cardGroup(t *trial) peerGroup {
	group := s.peerGroup(t)
	group.fabric = t.Client.LinkLayer + t.Client.PSID + t.Client.Model + t.Server.PSID + t.Server.Model
	return group
}

func (t *trial) fabric() string { return t.nodes[asClient].rail.fabric }

// expected is the lower of the references that the user gave for the two ports, or 0.
func (s *Tester) expected(t *trial) float64 {
	client, server := s.known.References[t.nodes[asClient].id], s.known.References[t.nodes[asServer].id]
	if s.rules.Settings.Latency() || !s.rules.large() || s.rules.Pattern == Loopback {
		return 0
	}
	return s.rules.ways() * min(client, server)
}

func (s *Tester) noteBests(round []*trial) {
	for _, t := range round {
		if t.Error != "" || t.Sample || t.share < 1 {
			continue
		}
		if card := s.cardGroup(t); s.rules.Settings.Latency() {
			s.quickest[card] = min(cmp.Or(s.quickest[card], t.Figure), t.Figure)
		}
		key := s.peerGroup(t)
		if s.bests[key] == nil {
			s.bests[key] = map[*end]float64{}
		}
		for r, n := range t.nodes {
			s.bests[key][&n.ends[r]] = max(s.bests[key][&n.ends[r]], s.rules.score(t.Figure))
		}
	}
	// Later rounds have fewer tests, which soft devices on one machine gain by.
	if s.rounds == 2 && s.rules.Pattern != Loopback {
		s.paces = map[peerGroup]float64{}
		for _, t := range round {
			key := s.peerGroup(t)
			for _, n := range t.nodes {
				s.paces[key] = max(s.paces[key], min(s.bests[key][&n.ends[asClient]], s.bests[key][&n.ends[asServer]]))
			}
		}
	}
}

// latencyLimit returns the most microseconds that the trial may take, or 0.
func (s *Tester) latencyLimit(t *trial) float64 {
	switch {
	case !s.rules.Settings.Latency() || s.rules.MaxLatencyUs > 0:
		return s.rules.MaxLatencyUs
	case s.rules.later || !s.rules.Judged():
		return 0
	case s.unsteady(t):
		// Its host's load moves them all from one run to the next.
		return latencyFactor * t.median
	}
	// The same card's best anywhere is a witness too, lest the slow ports be the majority or a whole rail.
	reference := s.quickest[s.cardGroup(t)]
	if t.baseline.Figure > 0 && !s.peerGroup(t).far {
		reference = min(reference, t.baseline.Figure)
	}
	limit := cmp.Or(latencyFactor*reference, math.Inf(1))
	// A message has a link and a slot to pass at either end.
	if rate := t.nodes[asClient].ceiling.Lower(t.nodes[asServer].ceiling).Gbps; rate > 0 {
		return min(limit, mostLatencyUs+4*float64(8*s.rules.Settings.Size)/(1000*rate))
	}
	if s.rules.Settings.Size <= tool.LargestPacket {
		return min(limit, mostLatencyUs)
	}
	return limit
}

// judge holds trials to their floors. The reference is what the user expects,
// else the baseline, else the median of each port's best figure in each role, so
// that neither a bad partner nor the retests of a bad port drag it down.
func (s *Tester) judge(trials []*trial) {
	ranked := map[peerGroup][]float64{}
	for key, best := range s.bests {
		ranked[key] = slices.Sorted(maps.Values(best))
	}
	for _, t := range trials {
		if scores := ranked[s.peerGroup(t)]; len(scores) > 0 {
			t.median, t.best = s.rules.score(scores[len(scores)/2]), s.rules.score(scores[len(scores)-1])
		}
		t.reference = cmp.Or(s.expected(t), t.baseline.Figure, t.median)
		if s.rules.byCeiling() && t.ceiling == 0 {
			t.floor = t.share * softFloor * t.reference
			if pace := s.paces[s.peerGroup(t)]; t.share == 1 && t.reference == t.median && t.Figure < paceFloor*pace && paceFloor*pace > t.floor {
				t.floor, t.reference = paceFloor*pace, pace
			}
		}
		t.limit = s.latencyLimit(t)
		tooLate := t.limit > 0 && t.Figure > t.limit
		if tooLate && s.rules.MaxLatencyUs == 0 && t.baseline.Figure == 0 && t.reference > t.limit {
			t.reference = s.quickest[s.cardGroup(t)]
		}
		lopsided := t.Row.WeakerGbps > 0 && t.Row.WeakerGbps < t.floor/2
		starved := t.incast != nil && t.incast.TotalGbps < t.incast.MinGbps
		t.withinLimits = t.Error == "" && t.Figure >= t.floor && !tooLate && !lopsided && !starved
		t.passed = t.withinLimits && t.Figure >= t.held
	}
}

// asExpected reports whether a trial passed and gives no reason for a warning.
func (s *Tester) asExpected(t *trial) bool {
	if t.baseline.Figure > 0 {
		return t.passed && s.reaches(t, t.baseline)
	}
	return t.passed && (!s.rules.Judged() || t.partial() || s.unsteady(t) || s.rules.score(t.Figure) >= s.rules.minShare()*s.rules.score(t.reference))
}

// unsteady marks a soft device's latency, which is that of its host's scheduler.
func (s *Tester) unsteady(t *trial) bool { return s.rules.Settings.Latency() && t.Client.Soft }

// forgiveUnsteady passes the latencies of soft devices that were high with no port proved at fault.
func (s *Tester) forgiveUnsteady() {
	for _, t := range s.trials {
		if s.unsteady(t) && s.rules.MaxLatencyUs == 0 && t.Error == "" && !t.nodes[asClient].guilty && !t.nodes[asServer].guilty {
			t.passed = true
		}
	}
}

// farBehindBest reports whether a pair without a ceiling lags far behind the best of
// its peers. In a small cluster one slow port touches most tests, and so sets
// the median until its partners have met each other. Among
// three hosts the same goes for a port that earns only a warning.
func (s *Tester) farBehindBest(t *trial) bool {
	if t.nodes[asClient].rail.witnesses == 2 && s.rules.Judged() && !t.Client.Soft && s.rules.score(t.Figure) < s.rules.minShare()*s.rules.score(t.best) {
		return true
	}
	return s.rules.byCeiling() && t.ceiling == 0 && t.Figure < softFloor*t.best
}
