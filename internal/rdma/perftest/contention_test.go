package perftest

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"rdmarun/internal/finding"
	"rdmarun/internal/record"
)

// hiddenModel has a fat tree of which the series knows nothing, and hosts in no order.
func hiddenModel(seed uint64) *model {
	random := rand.New(rand.NewPCG(seed, 4))
	perLeaf := []int{4, 8, 16}[random.IntN(3)]
	hosts := perLeaf*(2+random.IntN(5)) - random.IntN(2)
	m := routedModel(hosts, 1+random.IntN(3), tree{perLeaf: perLeaf, spines: max(1, perLeaf>>random.IntN(4)), parallel: 1})
	m.random, m.noise, m.known = random, 0.02, Known{}
	for _, rail := range m.rails {
		rand.New(rand.NewPCG(seed, 5)).Shuffle(hosts, func(i, j int) { rail.Ports[i], rail.Ports[j] = rail.Ports[j], rail.Ports[i] })
	}
	return m
}

// expectNamed also wants every port judged, and no failure but theirs.
func expectNamed(t *testing.T, seed uint64, m *model) {
	t.Helper()
	c := m.run(t)
	bad := slices.Sorted(maps.Keys(m.flaws))
	if !slices.Equal(named(c.Findings), bad) || len(failures(c)) != len(bad) || len(c.Untested) > 0 {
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
