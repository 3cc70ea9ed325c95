package perftest

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// hiddenModel has a fat tree of which the series knows nothing, and hosts in no order.
func hiddenModel(seed uint64) *model {
	random := rand.New(rand.NewPCG(seed, 4))
	perLeaf := []int{4, 8, 16}[random.IntN(3)]
	hosts := perLeaf*(2+random.IntN(5)) - random.IntN(2)
	m := routedModel(hosts, 1+random.IntN(3), tree{perLeaf: perLeaf, spines: max(1, perLeaf>>random.IntN(4)), parallel: 1})
	m.random, m.noise = random, 0.02
	m.hide(seed)
	return m
}

func (m *model) hide(seed uint64) {
	m.known = Known{}
	for _, rail := range m.rails {
		rand.New(rand.NewPCG(seed, 5)).Shuffle(len(rail.Ports), func(i, j int) { rail.Ports[i], rail.Ports[j] = rail.Ports[j], rail.Ports[i] })
	}
}

// expectNamed also wants no failure but theirs. Only a soak and hosts of several ports may be left unjudged.
func expectNamed(t *testing.T, seed uint64, m *model) {
	t.Helper()
	c := m.run(t)
	bad := slices.Sorted(maps.Keys(m.flaws))
	if !slices.Equal(named(c.Findings), bad) || len(failures(c)) != len(bad) || len(c.Untested) > 0 && len(m.rails) == 1 && m.rules.Pattern == Auto {
		t.Errorf("seed %d, %d hosts, %d rails, %d rounds, flaws %v: %s", seed, len(m.rails[0].Ports), len(m.rails), m.rounds, m.flaws, digest(c.Findings, c.Untested))
	}
}

func TestOwnTrafficOnUnknownUplinksFailsNobody(t *testing.T) {
	for seed := range uint64(*seeds) {
		m := hiddenModel(seed)
		if seed%4 == 0 {
			m.rules.Pattern, m.rules.SoakRounds = Soak, 8
		}
		expectNamed(t, seed, m)
	}
}

func TestABadPortIsNamedAmongContendedOnes(t *testing.T) {
	for seed := range uint64(*seeds) {
		m := hiddenModel(seed)
		for range 1 + m.random.IntN(2) {
			ports := m.rails[m.random.IntN(len(m.rails))].Ports
			m.flaws[ports[m.random.IntN(len(ports))].ID()] = []flaw{slow, slowSend, slowReceive, dead, {0.7, 0.7}}[m.random.IntN(5)]
		}
		expectNamed(t, seed, m)
	}
}

func TestABatchWhosePartnersAreAllOnOtherLeaves(t *testing.T) {
	m := routedModel(32, 1, tree{perLeaf: 16, spines: 2, parallel: 1})
	m.known = Known{partners: map[string]bool{}}
	for _, port := range m.rails[0].Ports[16:] {
		m.known.partners[port.Host] = true
	}
	expect(t, m.run(t), "warn congestion")
}

func TestPortsThatAreSlowAloneAreNoContention(t *testing.T) {
	for _, bad := range []int{4, 20, 32} {
		m := newModel(32, 1, false)
		for _, port := range m.rails[0].Ports[:bad] {
			m.flaws[port.ID()] = flaw{0.5, 0.5}
		}
		c := m.run(t)
		if len(failures(c)) == 0 || m.controls != 1 || slices.ContainsFunc(c.Findings, func(f record.Finding) bool { return f.Code == finding.Congestion }) {
			t.Errorf("%d slow ports, %d controls: %s", bad, m.controls, digest(c.Findings, c.Untested))
		}
	}
}

func TestPortsThatLapseTogetherInASoakAreNamed(t *testing.T) {
	m := newModel(16, 1, false)
	m.rules.Pattern, m.rules.SoakRounds = Soak, 20
	m.tamper = func(round int, _ *Tester, o *Measurement) {
		if round >= 5 && round <= 16 && touches(o, "n3", "n8") {
			o.Figure *= 0.4
		}
	}
	expect(t, m.run(t), "fail low_bandwidth n3/d0/1; fail low_bandwidth n8/d0/1")
}

func TestUnsteadyPortsAreNoContention(t *testing.T) {
	m := newModel(16, 1, false)
	m.tamper = func(_ int, _ *Tester, o *Measurement) {
		if touches(o, "n3", "n8") {
			o.Figure *= 0.1 + 0.5*m.random.Float64()
		}
	}
	for range 10 {
		expect(t, m.run(t), "fail low_bandwidth n3/d0/1; fail low_bandwidth n8/d0/1")
	}
}

func TestWhatContentionHidesIsNoPass(t *testing.T) {
	for seed := range uint64(30) {
		for name, change := range map[string]func(*model){
			"a slow uplink in a soak": func(m *model) {
				m.rules.Pattern, m.rules.SoakRounds, m.fabric.shares[m.fabric.links()[0]] = Soak, 8, 0.25
			},
			"a host whose ports share a link": func(m *model) {
				m.sharers, m.shared = 2, func(host string) float64 { return map[bool]float64{true: 216, false: 1000}[host == "n5"] }
			},
		} {
			m := routedModel(16, 2, tree{perLeaf: 8, spines: 2, parallel: 1})
			m.hide(seed)
			change(m)
			if c := m.run(t); len(failures(c))+len(c.Untested) == 0 {
				t.Errorf("seed %d: %s passed", seed, name)
			}
		}
	}
}

func TestAFabricThatCollapsesUnderLoadFails(t *testing.T) {
	m := newModel(16, 1, false)
	s := New(m.rails, m.known, m.rules)
	for round, more := s.Next(); more; round, more = s.Next() {
		measurements := lists.Map(round.Pairs, m.measure)
		for i := 0; i < len(measurements) && len(measurements) > 1; i++ {
			measurements[i].Figure *= 0.02
		}
		m.rounds++
		s.Record(m.rounds, measurements)
	}
	expect(t, s.Conclude(), "fail congestion")
}

func TestASoakOfHostsInRackOrderNeedsNoSwitches(t *testing.T) {
	for _, shape := range []tree{{perLeaf: 16, spines: 2, parallel: 1}, {perLeaf: 32, spines: 8, parallel: 1}} {
		m := routedModel(3*shape.perLeaf+11, 2, shape)
		m.known, m.rules.Pattern, m.rules.SoakRounds = Known{}, Soak, 40
		expect(t, m.run(t), "")
	}
}
