package perftest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/record"
)

// flaw is the share of its rate at which a port sends and receives. 0 is an error.
type flaw struct{ send, receive float64 }

var (
	slow        = flaw{0.25, 0.25}
	slowSend    = flaw{0.25, 1}
	slowReceive = flaw{1, 0.25}
	dead        = flaw{0, 0}
	deaf        = flaw{1, 0}
)

// hanging marks a dead port whose tests end only at their timeout.
var hanging = flaw{-1, -1}

type uplink struct {
	leaf  string
	spine int
}

// model is a fabric that answers a series' rounds.
type model struct {
	rails []rdma.Rail
	flaws map[string]flaw
	noise float64
	// tamper may change an outcome.
	tamper func(round int, s *Tester, o *Measurement)
	random *rand.Rand
	rules  Rules
	known  Known
	// spines is the number of uplinks of each switch. The port of index i is
	// reached over spine i modulo that, and the uplinks in slowUplinks are slow.
	spines      int
	slowUplinks map[uplink]bool
	// chance is the share of tests that fail for no reason.
	chance float64
	struck map[*rdma.Port]bool
	// sharers is how many neighbouring ports of a host share a link that it does not show, and shared gives that link's Gb/s.
	sharers int
	shared  func(host string) float64

	// fabric, if set, has links and routes in place of spines.
	fabric *fabric

	// touched is set once a test has used a slow uplink.
	touched bool
	index   map[*rdma.Port]int
	// searches counts the rounds that were spent on sharing, and controls those on contention.
	rounds, searches, controls int
}

func newModel(hosts, rails int, soft bool) *model {
	m := &model{
		flaws: map[string]flaw{}, struck: map[*rdma.Port]bool{}, random: rand.New(rand.NewPCG(1, 2)),
		rules: Rules{Pattern: Auto, Settings: tool.Settings{Tool: "ib_write_bw", Size: 1 << 20}},
	}
	for r := range rails {
		rail := rdma.Rail{Fabric: "fabric"}
		for h := range hosts {
			rail.Ports = append(rail.Ports, &rdma.Port{
				Host: fmt.Sprintf("n%d", h+1), Device: fmt.Sprintf("d%d", r), Number: 1, State: "ACTIVE", Soft: soft,
				LinkLayer: rdma.InfiniBand, Rate: rdma.Rate{Gbps: 200, Lanes: 4, Name: "HDR"},
			})
		}
		m.rails = append(m.rails, rail)
	}
	return m
}

// cable spreads each rail evenly over switches of its own, with at least size ports on each.
func (m *model) cable(size int) {
	m.known.Attachments, m.index = map[string]record.Attachment{}, map[*rdma.Port]int{}
	for r, rail := range m.rails {
		leaves := max(1, len(rail.Ports)/size)
		for i, port := range rail.Ports {
			m.index[port], m.known.Attachments[port.ID()] = i, record.Attachment{Switch: fmt.Sprintf("leaf%d.%d", r, i*leaves/len(rail.Ports))}
		}
	}
}

func (m *model) leaf(port *rdma.Port) string {
	if m.known.Attachments == nil {
		return ""
	}
	return m.known.Attachments[port.ID()].Switch
}

func (m *model) measure(pair Pair) Measurement {
	sender, receiver := pair.Client, pair.Server
	if m.rules.Settings.ServerSends() {
		sender, receiver = receiver, sender
	}
	share := 1.0
	if f, ok := m.flaws[sender.ID()]; ok {
		share = f.send
	}
	if f, ok := m.flaws[receiver.ID()]; ok {
		share = min(share, f.receive)
	}
	if from, to := m.leaf(sender), m.leaf(receiver); from != to && m.spines > 0 {
		if spine := m.index[receiver] % m.spines; m.slowUplinks[uplink{from, spine}] || m.slowUplinks[uplink{to, spine}] {
			share, m.touched = min(share, 0.25), true
		}
	}
	if m.random.Float64() < m.chance {
		// A second error of one port is no chance.
		if m.random.IntN(2) == 1 || m.struck[sender] || m.struck[receiver] {
			share = min(share, 0.5)
		} else {
			share, m.struck[sender], m.struck[receiver] = min(share, 0), true, true
		}
	}
	full := 0.99 * sender.Ceiling().Lower(receiver.Ceiling()).Gbps
	switch {
	case share < 0:
		return Measurement{Pair: pair, Error: "timed out"}
	case share == 0:
		return Measurement{Pair: pair, Error: "status 12", Cause: tool.Explain("Failed status 12:")}
	case m.rules.Settings.Latency():
		return Measurement{Pair: pair, Figure: 1.5 / share}
	case sender.Soft:
		full = 0.02
	}
	return Measurement{Pair: pair, Figure: full * share * (1 + m.noise*(2*m.random.Float64()-1))}
}

// run completes a series, and holds each round to the rules of pairing.
func (m *model) run(tb testing.TB) Conclusion {
	tb.Helper()
	s := New(m.rails, m.known, m.rules)
	m.complete(tb, s)
	return s.Conclude()
}

func (m *model) complete(tb testing.TB, s *Tester) {
	tb.Helper()
	for round, more := s.Next(); more; round, more = s.Next() {
		if round.Reread {
			s.Reroute(s.routes.With(m.fabric.read(m.fabric.subnet.Tables)))
			continue
		}
		switch m.rounds++; round.Purpose {
		case aloneRound, turnsRound, sideBySideRound:
			m.searches++
		case controlRound:
			m.controls++
		}
		slots := map[string]bool{}
		var measurements []Measurement
		for _, pair := range round.Pairs {
			m.occupy(tb, slots, pair)
			measurement := m.measure(pair)
			if m.tamper != nil {
				m.tamper(m.rounds, s, &measurement)
			}
			measurements = append(measurements, measurement)
		}
		if m.squeeze(measurements); m.fabric != nil {
			m.carry(measurements)
		}
		if s.Record(m.rounds, measurements); round.Metered {
			s.Meter(m.fabric.sent, nil)
		}
	}
}

func (m *model) occupy(tb testing.TB, slots map[string]bool, pair Pair) {
	tb.Helper()
	if (pair.Client == pair.Server) != (m.rules.Pattern == Loopback) || pair.Client != pair.Server && pair.Client.Host == pair.Server.Host ||
		slots[pair.Client.Slot()] || slots[pair.Server.Slot()] && m.rules.Pattern != Incast {
		tb.Fatalf("round %d: %s with %s is one host, or a slot in use", m.rounds, pair.Client.ID(), pair.Server.ID())
	}
	slots[pair.Client.Slot()], slots[pair.Server.Slot()] = true, true
	if from, to := m.leaf(pair.Client), m.leaf(pair.Server); from != to && m.rules.Pattern == Auto && m.fabric == nil {
		if slots["from "+from] || slots["to "+to] {
			tb.Fatalf("round %d: two tests may share an uplink from %s or to %s", m.rounds, from, to)
		}
		slots["from "+from], slots["to "+to] = from != "", to != ""
	}
}

// squeeze gives the tests on each shared link fair shares of it.
func (m *model) squeeze(round []Measurement) {
	for _, end := range []func(*Measurement) *rdma.Port{func(o *Measurement) *rdma.Port { return o.Client }, func(o *Measurement) *rdma.Port { return o.Server }} {
		links := map[string][]*Measurement{}
		for i := 0; i < len(round) && m.sharers > 0; i++ {
			link := fmt.Sprint(end(&round[i]).Host, " ", int(end(&round[i]).Device[1]-'0')/m.sharers)
			links[link] = append(links[link], &round[i])
		}
		for _, tests := range links {
			slices.SortFunc(tests, func(a, b *Measurement) int { return cmp.Compare(a.Figure, b.Figure) })
			left := m.shared(end(tests[0]).Host)
			for i, o := range tests {
				o.Figure = min(o.Figure, left/float64(len(tests)-i))
				left -= o.Figure
			}
		}
	}
}

// digest is the findings as "severity code ports", and the untested ports.
func digest(findings []record.Finding, untested []record.Untested) string {
	var lines []string
	for _, f := range findings {
		lines = append(lines, strings.Join(slices.Concat([]string{string(f.Severity), string(f.Code)}, f.Ports), " "))
	}
	for _, u := range untested {
		lines = append(lines, "untested "+u.Port)
	}
	return strings.Join(lines, "; ")
}

func expect(t *testing.T, c Conclusion, want string) {
	t.Helper()
	if got := digest(c.Findings, c.Untested); got != want {
		t.Fatalf("got  %q\nwant %q\n%+v", got, want, c.Findings)
	}
}
