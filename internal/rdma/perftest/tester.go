// Package perftest decides which ports to test against which, judges the results
// and names the ports at fault. It runs nothing: its caller asks for a round,
// runs it, and tells it the measurements.
package perftest

import (
	"cmp"
	"slices"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/check"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
)

// Rules are the settings of one series, which is of one message size and variant.
type Rules struct {
	Pattern  Pattern
	Settings tool.Settings
	// MinGbps and MaxLatencyUs are the user's limits, or 0.
	MinGbps, MaxLatencyUs float64
	// Hub is the host in the middle of OneToAll and Incast; "" is the first of each rail.
	Hub string
	// Pairs, if any, are the only tests to run, each a client and a server.
	Pairs [][2]*rdma.Port
	// SoakRounds is the length of Soak.
	SoakRounds int
	Variant    string
	// ServiceLevel and TrafficClass are the user's, or nil. They only enter the Key.
	ServiceLevel, TrafficClass *int

	// compared is set for a variant that is only compared with the first.
	compared bool
	// later is set once an earlier series has sampled the switches' links.
	later bool
}

// Known is what is known before any test. Its maps may be nil.
type Known struct {
	// Attachments gives the switches of ports, and References their expected Gb/s, by port id.
	Attachments map[string]record.Attachment
	References  map[string]float64
	Versions    map[string]tool.Version
	Baselines   record.Baselines
	// Routes may be nil. With partners, only the Links named are tested, and unknown ones only if there are Paths.
	Routes *topology.Routes
	Links  map[string]bool
	// Paths are the pairs that failed on their way in an earlier run, and are to be repeated.
	Paths []record.FailedPair
	// OthersBusy is set where hosts outside the series may be loading the links.
	OthersBusy bool
	// Turn counts the earlier runs, so that each samples other paths.
	Turn int
	// Shared is what hosts' ports reached at once, oldest first.
	Shared []record.SharedPorts
	// Validates is set where the run is to measure the bandwidth of every port that it tests.
	Validates bool
	// Findings and Tests are those of the run's earlier tasks.
	Findings []record.Finding
	Tests    []record.Test
	// Ignore lists, by host, the finding codes and port ids whose local evidence is not to be reported.
	Ignore check.Ignores

	// partners names the hosts that the others are tested against, in place of the pattern's first rounds.
	partners map[string]bool
	// The faulty ports have a finding already: they are measured, and what fails
	// with them is put down to them. The resting ones are not tested at all.
	faulty, resting map[string]bool
	// reach has the faulty ports whose faults only lower their ceilings, each with its finding's Reach.
	reach map[string]float64
}

// Pair is one test to run.
type Pair struct {
	Client, Server *rdma.Port
	Way
}

// Round is a set of tests that can run at once.
type Round struct {
	Purpose string
	Pairs   []Pair
	// Metered asks for Meter after Record, and Waits for PortXmitWait in it.
	Metered, Waits bool
	// Reread asks for Reroute, in place of any test.
	Reread bool
}

// Measurement is how one test ended.
type Measurement struct {
	Pair
	// Figure is in Gb/s or microseconds, and Row has the rest. They count only without an Error.
	Figure float64
	Row    tool.Row
	Error  string
	Cause  tool.Cause
	// Void marks an error that says nothing of the ports, such as a lost SSH connection.
	Void bool
	// Faults holds what either end's program reported of its own host.
	Faults []Fault
	// Readings are the client's and the server's.
	Readings [2]Reading
	Started  time.Time

	ClientCommand, ServerCommand, ClientOutput, ServerOutput string
}

// Reading is what a port's counters did during a test.
type Reading struct {
	Rises     rdma.Counters
	Saturated []string
}

// Fault is local evidence against a port.
type Fault struct {
	Port  *rdma.Port
	Cause tool.Cause
}

// role is the part that a port plays in a test. Each is proved apart, since a
// port can be at fault in one direction alone.
type role int

const (
	asClient role = iota
	asServer
)

func (r role) opposite() role { return 1 - r }

// node is a port in a series.
type node struct {
	*rdma.Port
	id      string
	parts   []rdma.Part
	machine *machine
	rail    *rail
	index   int
	// lane is the number of its rail, even where a pattern has merged the rails.
	lane int
	// leaf is the port's switch, or "" if that is unknown.
	leaf string
	// station is nil unless the routes know the port, and booked is the latest booking to have it.
	station   *topology.Station
	booked    *booking
	ceiling   rdma.Ceiling
	ends      [2]end
	baselines [2]record.Baseline
	// excused marks the roles that the pattern does not give it.
	excused [2]bool
	// faulty is set by local evidence, and guilty by failures against cleared partners.
	faulty, guilty bool
	// reach is set while its only known fault is a lowered ceiling. It is then faulty unless it falls far short of that too.
	reach float64
	// intermittent is set by errors with several partners, between which it passed.
	intermittent bool
	// outside marks a port that takes part only as the others' partner.
	outside bool
	// withdrawn says why the port can take no further part.
	withdrawn string
	// attainable is the highest ceiling at which some partner can test it.
	attainable float64
	// rises sums its counters over its tests, and erring is set once those condemn its link.
	rises  rdma.Counters
	erring bool
}

func idsOf(nodes []*node) []string { return lists.Map(nodes, func(n *node) string { return n.id }) }

type rail struct {
	fabric string
	// nodes are in order of their switches, and leaves splits them there.
	nodes  []*node
	leaves [][]*node
	// witnesses is how many cleared partners it takes to blame a port.
	witnesses int
	// hashed is set where tests may take any of several paths, and erratic once some of those have failed healthy ports.
	hashed, erratic bool
	// draws counts its rounds of samples, where its switches are unknown.
	draws int
}

// trial is a test that was run.
type trial struct {
	Measurement
	round int
	nodes [2]*node
	// ceiling is the pair's, in Gb/s; 0 if it has none or none applies.
	ceiling float64
	// route is known if routed is set. One that is stale was thought known, and is not.
	route
	routed, stale bool
	// share is what it is held to of its ports' ceiling, and fair what an even split of its links gives it. A crowded one overloaded a link with others.
	share, fair float64
	crowded     bool
	// alone marks the only test of its round on its way, and aloneAtLeaves the only one to leave and enter its switches.
	alone, aloneAtLeaves bool
	// mirrored marks the reverse of a test of latency, which was not run.
	mirrored bool
	// opening marks a test of the pattern's own, and settled a failed one that a finding on links has.
	opening, settled bool
	incast           *record.Incast
	// baseline is the reference, unless its Figure is 0.
	baseline record.Baseline
	// held is the least that its baseline allows, or 0.
	held float64
	crowd
	// contended marks a slow trial that other hosts' may have held down, and controlled one that has since run alone.
	// It is collapsed if together they got far less than a link carries.
	contended, controlled, collapsed bool

	// These follow from all trials so far, since the reference is a median.
	// withinLimits is set if it would have passed but for its baseline. limit is for latency.
	passed, withinLimits                  bool
	floor, limit, reference, median, best float64
}

// Tester is the state of one series of rounds.
type Tester struct {
	rules  Rules
	key    string
	known  Known
	causes knownCauses
	rails  []*rail
	nodes  map[*rdma.Port]*node
	trials []*trial
	// rounds counts those that were recorded.
	rounds int
	sharing
	contention
	network
	// paces has, for soft devices, the most that a port did both ways in the opening rounds.
	paces map[peerGroup]float64
	// quickest has the least latency of each cardGroup.
	quickest map[peerGroup]float64
	// bests has the score of each port's best figure in each role, among the trials of each peer group.
	bests map[peerGroup]map[*end]float64
	// waves are the pattern's rounds that are still to run.
	waves     []wave
	wavesDone int
	// retests counts the rounds after the opening waves, of which retestLimit are allowed.
	retests, retestLimit int
	// sampled counts, by switch, the tests that were sent into it from another.
	sampled               map[string]int
	finished, interrupted bool
}

// New starts a series.
func New(rails []rdma.Rail, known Known, rules Rules) *Tester {
	s := &Tester{rules: rules, key: rules.Key(), known: known, nodes: map[*rdma.Port]*node{}, bests: map[peerGroup]map[*end]float64{}, quickest: map[peerGroup]float64{}, sampled: map[string]int{}}
	s.causes = newKnownCauses(known.Findings)
	merges := rules.Pattern == CrossRail || rules.Pattern == Explicit
	for lane, given := range rails {
		i := slices.IndexFunc(s.rails, func(r *rail) bool { return merges && r.fabric == given.Fabric })
		if i < 0 {
			i, s.rails = len(s.rails), append(s.rails, &rail{fabric: given.Fabric})
		}
		for _, port := range given.Ports {
			s.enlist(port, s.rails[i]).lane = lane
		}
	}
	for _, r := range s.rails {
		s.arrange(r)
		r.hashed = len(r.nodes) > 0 && (r.multipath() || r.nodes[0].LinkLayer == rdma.Ethernet && s.hadFailedPair(r))
	}
	s.openLinks()
	s.layOut()
	s.openSharing()
	return s
}

func (s *Tester) enlist(port *rdma.Port, r *rail) *node {
	id := port.ID()
	n := &node{
		Port: port, id: id, rail: r, leaf: s.known.Attachments[id].Switch, rises: rdma.Counters{}, baselines: s.baselinesOf(id),
		ceiling: port.CeilingAt(cmp.Or(s.rules.Settings.MTU, rdma.LargestPathMTU)),
		faulty:  s.known.faulty[id], reach: s.known.reach[id], outside: s.known.partners[port.Host],
	}
	// A ping-pong of small messages loads nothing.
	if !s.rules.Settings.Latency() || s.rules.Settings.Size > tool.LargestPacket {
		n.parts = port.Parts()
	}
	if n.reach > 0 {
		n.baselines = [2]record.Baseline{}
	}
	if s.known.resting[id] {
		n.withdrawn = "it completed no earlier test"
	}
	r.nodes, s.nodes[port] = append(r.nodes, n), n
	return n
}

// arrange puts side by side the ports that test each other best: those of one
// switch, whose programs agree, and that can show each other's full rate.
func (s *Tester) arrange(r *rail) {
	rank := map[string]int{}
	for _, n := range r.nodes {
		if _, seen := rank[n.leaf]; !seen {
			rank[n.leaf] = len(rank)
		}
	}
	slices.SortStableFunc(r.nodes, func(a, b *node) int {
		return cmp.Or(rank[a.leaf]-rank[b.leaf], s.known.Versions[a.Host].Generation()-s.known.Versions[b.Host].Generation(),
			cmp.Compare(b.ceiling.Gbps, a.ceiling.Gbps))
	})
	r.leaves = make([][]*node, len(rank))
	for i, n := range r.nodes {
		n.index, r.leaves[rank[n.leaf]] = i, append(r.leaves[rank[n.leaf]], n)
	}
}

// Withdraw takes hosts, given with their reasons, out of the rounds to come.
func (s *Tester) Withdraw(reasons map[string]string) {
	for _, n := range s.nodes {
		n.withdrawn = cmp.Or(reasons[n.Host], n.withdrawn)
	}
}

// Interrupt notes that no more rounds will run, though more were wanted.
func (s *Tester) Interrupt() { s.interrupted = true }

// Record takes the measurements of a round, and returns them as judged so far.
func (s *Tester) Record(round int, measurements []Measurement) []record.Test {
	first := len(s.trials)
	for _, measurement := range measurements {
		t := &trial{Measurement: measurement, round: round, nodes: [2]*node{s.nodes[measurement.Client], s.nodes[measurement.Server]}}
		t.opening = s.planned[t.Pair] && len(s.probing) == 0
		s.trials = append(s.trials, t)
		for r, n := range t.nodes {
			n.ends[r].trials = append(n.ends[r].trials, t)
		}
		for _, fault := range measurement.Faults {
			s.nodes[fault.Port].faulty, s.nodes[fault.Port].reach = true, 0
		}
	}
	trials := slices.Clone(s.trials[first:])
	s.rounds++
	s.latest = trials
	s.apportion(trials)
	for _, t := range trials {
		s.admit(t)
	}
	s.readCounters(trials)
	markAlone(trials)
	if s.rules.Pattern == Incast {
		s.total(trials)
	}
	s.noteBests(trials)
	s.judge(trials)
	s.noteCrowds(trials)
	s.noteContention(trials)
	s.reviewLowered(trials)
	return s.tests(trials)
}

func (s *Tester) tests(trials []*trial) []record.Test {
	tests := make([]record.Test, len(trials))
	for i, t := range trials {
		test := record.Test{
			Tool: s.rules.Settings.Tool, Round: t.round, Client: t.nodes[asClient].id, Server: t.nodes[asServer].id, Status: record.TestPass,
			Metric: s.rules.Settings.Metric().Name, ServerSends: s.rules.Settings.ServerSends(),
			SizeBytes: s.rules.Settings.Size, Error: t.Error, ClientCommand: t.ClientCommand, ServerCommand: t.ServerCommand,
			Pattern: string(s.rules.Pattern), Variant: s.rules.Variant, Settings: s.key, Memory: s.rules.Settings.Memory, Bidirectional: s.rules.Settings.Bidirectional, Incast: t.incast,
			Path: lists.Map(t.hops, func(h *hop) string { return h.From.Place() }), Sample: t.Sample, FlowLabel: t.FlowLabel, Started: t.Started,
			ClientCounters: t.Readings[asClient].Rises.Risen(), ServerCounters: t.Readings[asServer].Rises.Risen(),
		}
		if !t.passed && !t.excused {
			test.Status, test.ClientOutput, test.ServerOutput = record.TestFail, t.ClientOutput, t.ServerOutput
		}
		switch {
		case t.Error != "":
			test.Status = record.TestError
		case s.rules.Settings.Latency():
			test.LatencyUs, test.LatencyP99Us, test.LatencyP999Us, test.LatencyMaxUs = new(t.Figure), t.Row.P99Us, t.Row.P999Us, t.Row.MaxUs
		default:
			test.Gbps = new(t.Figure)
		}
		if test.SideBySide = t.aside; t.floor > 0 && !t.excused {
			test.MinGbps = new(t.floor)
		}
		tests[i] = test
	}
	return tests
}
