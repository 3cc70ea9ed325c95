package perftest

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"rdmarun/internal/finding"
	"rdmarun/internal/record"
)

var seeds = flag.Int("seeds", 100, "the number of clusters in the tests of blame")

func randomModel(seed uint64, badPorts func(hosts int, random *rand.Rand) int) *model {
	random := rand.New(rand.NewPCG(seed, 0))
	hosts := 3 + random.IntN([]int{4, 4, 12, 12, 40, 300}[seed%6])
	m := newModel(hosts, 1+random.IntN(3), random.IntN(3) == 0)
	m.random, m.noise = random, 0.02
	m.rules.Settings.Tool = []string{"ib_write_bw", "ib_read_bw"}[random.IntN(2)]
	flaws := []flaw{slow, slowSend, slowReceive, dead, deaf, {0, 1}, {0.6, 0.6}}
	for _, rail := range m.rails {
		for _, i := range random.Perm(hosts)[:badPorts(hosts, random)] {
			m.flaws[rail.Ports[i].ID()] = flaws[random.IntN(len(flaws))]
		}
	}
	return m
}

func named(findings []record.Finding) []string {
	var ports []string
	for _, finding := range findings {
		ports = append(ports, finding.Ports...)
	}
	return slices.Sorted(slices.Values(ports))
}

func TestEveryBadPortIsNamedAndNoOther(t *testing.T) {
	for seed := range uint64(200) {
		m := randomModel(seed, func(hosts int, random *rand.Rand) int { return random.IntN(max(1, hosts/10) + 1) })
		c := m.run(t)
		bad := slices.Sorted(maps.Keys(m.flaws))
		if !slices.Equal(named(c.Findings), bad) || len(c.Findings) != len(bad) || len(c.Untested) > 0 {
			t.Fatalf("seed %d, %d hosts, flaws %v: %s", seed, len(m.rails[0].Ports), m.flaws, digest(c.Findings, c.Untested))
		}
		if hosts := len(m.rails[0].Ports); hosts >= 8 && (m.rounds-m.searches-m.controls > 8 || m.searches > 2) {
			t.Errorf("seed %d: %d rounds for %d hosts with flaws %v", seed, m.rounds, hosts, m.flaws)
		}
	}
}

func TestManyBadPortsAreNeverPassedNorPinnedOnGoodOnes(t *testing.T) {
	for seed := range uint64(200) {
		m := randomModel(seed, func(hosts int, random *rand.Rand) int { return 1 + random.IntN(hosts) })
		c := m.run(t)
		for _, port := range named(c.Findings) {
			if _, bad := m.flaws[port]; !bad {
				t.Fatalf("seed %d: %s is sound, flaws %v", seed, port, m.flaws)
			}
		}
		// Soft devices have only each other to be compared with.
		if m.rails[0].Ports[0].Soft {
			continue
		}
		open := slices.ContainsFunc(c.Findings, func(f record.Finding) bool { return f.Code == "inconclusive" })
		if !open && len(named(c.Findings))+len(c.Untested) < len(m.flaws) {
			t.Fatalf("seed %d: flaws %v, but only %s", seed, m.flaws, digest(c.Findings, c.Untested))
		}
	}
}

func TestChanceFailuresAccuseNobody(t *testing.T) {
	for seed := range uint64(60) {
		m := randomModel(seed, func(int, *rand.Rand) int { return 0 })
		m.tamper = func(_ int, _ *Tester, o *Measurement) {
			if m.random.IntN(100) == 0 {
				o.Figure /= 2
			}
		}
		c := m.run(t)
		if slices.ContainsFunc(c.Findings, func(f record.Finding) bool { return f.Severity == record.SeverityFail || len(f.Ports) > 0 }) {
			t.Fatalf("seed %d: %s", seed, digest(c.Findings, c.Untested))
		}
	}
}

func TestPatternsCoverEveryPortInBothDirections(t *testing.T) {
	for _, pattern := range []Pattern{Auto, Pairs, Ring, AllPairs} {
		for hosts := 2; hosts <= 9; hosts++ {
			t.Run(fmt.Sprint(pattern, hosts), func(t *testing.T) {
				m := newModel(hosts, 2, false)
				m.cable(hosts)
				m.rules.Pattern = pattern
				c := m.run(t)
				expect(t, c, "")
				clients, servers, pairs := map[string]bool{}, map[string]bool{}, map[string]bool{}
				for _, test := range c.Tests {
					clients[test.Client], servers[test.Server], pairs[test.Client+test.Server] = true, true, true
				}
				tests, rounds := 2*hosts, 2+hosts%2
				if pattern == AllPairs {
					tests, rounds = max(4, hosts*(hosts-1)), max(2, hosts-1+hosts%2)
				}
				if len(clients) != 2*hosts || len(servers) != 2*hosts || len(pairs) != tests || len(c.Tests) != tests || m.rounds != rounds {
					t.Errorf("%d clients, %d servers, %d pairs, %d tests, %d rounds", len(clients), len(servers), len(pairs), len(c.Tests), m.rounds)
				}
			})
		}
	}
}

// wholeModel has every kind of trouble at once. Up to a share of its ports is bad.
func wholeModel(seed uint64, hosts, rails, leafSize int, share float64) *model {
	m := newModel(hosts, rails, false)
	m.random, m.noise, m.chance = rand.New(rand.NewPCG(seed, 1)), 0.02, 0.01
	m.rules.Settings.Tool = []string{"ib_write_bw", "ib_read_bw"}[m.random.IntN(2)]
	bad := int(share * float64(hosts*rails))
	if seed%2 == 0 {
		bad = m.random.IntN(bad + 1)
	}
	flaws := []flaw{slow, slowSend, slowReceive, dead, deaf, {0, 1}, hanging}
	for _, i := range m.random.Perm(hosts * rails)[:bad] {
		m.flaws[m.rails[i%rails].Ports[i/rails].ID()] = flaws[m.random.IntN(len(flaws))]
	}
	if leafSize > 0 {
		m.cable(leafSize)
		m.spines = 1 + m.random.IntN(8)
		m.slowUplinks = map[uplink]bool{{m.leaf(m.rails[m.random.IntN(rails)].Ports[m.random.IntN(hosts)]), m.random.IntN(m.spines)}: true}
	}
	return m
}

func failing(c Conclusion, code finding.Code) bool {
	return slices.ContainsFunc(c.Findings, func(f record.Finding) bool {
		return f.Severity == record.SeverityFail && f.Code == code
	})
}

func TestExactBlameInEightRounds(t *testing.T) {
	for seed := range uint64(*seeds) {
		random := rand.New(rand.NewPCG(seed, 2))
		hosts, rails := 8+random.IntN([]int{3, 3, 10, 10, 30, 30, 30, 150}[random.IntN(8)]), 1+random.IntN(8)
		if seed%100 < 2 {
			hosts, rails = 1024-int(seed/100), 8
		}
		leafSize := []int{0, 8, 16}[(seed+seed/100)%3]
		if hosts > 40 {
			leafSize *= 2
		}
		m := wholeModel(seed, hosts, rails, leafSize, 0.1)
		c := m.run(t)
		bad := slices.Sorted(maps.Keys(m.flaws))
		switch {
		case !slices.Equal(named(c.Findings), bad) || len(c.Untested) > 0 || m.rounds-m.searches-m.controls > 8 || m.searches > 4:
			t.Errorf("seed %d, %d hosts, %d rails, %d rounds, %d for sharing: %d ports named of %d, %d untested", seed, hosts, rails, m.rounds, m.searches, len(named(c.Findings)), len(bad), len(c.Untested))
		case failing(c, "switch_link") && !m.touched:
			t.Errorf("seed %d: a sound uplink is accused", seed)
		case failing(c, "inconclusive") && !m.touched:
			t.Errorf("seed %d: chance has made the run inconclusive", seed)
		}
	}
}

func TestBeyondThatNeverWrong(t *testing.T) {
	for seed := range uint64(*seeds) {
		random := rand.New(rand.NewPCG(seed, 3))
		m := wholeModel(seed, 3+random.IntN([]int{5, 30}[seed/2%2]), 1+random.IntN(4), random.IntN(6), random.Float64())
		c := m.run(t)
		for _, port := range named(c.Findings) {
			if _, bad := m.flaws[port]; !bad {
				t.Errorf("seed %d: %s is sound", seed, port)
			}
		}
		if len(named(c.Findings))+len(c.Untested) < len(m.flaws) && !failing(c, "inconclusive") {
			t.Errorf("seed %d: flaws %v, but only %s", seed, m.flaws, digest(c.Findings, c.Untested))
		}
	}
}
