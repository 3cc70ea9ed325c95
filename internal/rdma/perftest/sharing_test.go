package perftest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

const shares = "info shared_bandwidth"

// guests have two cards behind each link of 216 Gb/s, and do not show it.
func guests(hosts, rails int) *model {
	m := newModel(hosts, rails, false)
	m.noise, m.sharers, m.shared = 0.005, 2, func(string) float64 { return 216 }
	return m
}

func (m *model) portsOf(host string) string {
	return strings.Join(lists.Map(m.rails, func(r rdma.Rail) string { return host + "/" + r.Ports[0].Name() }), " ")
}

// nextRun starts from what a run learnt.
func (m *model) nextRun(t *testing.T, earlier Conclusion) Conclusion {
	t.Helper()
	m.known.Shared, m.rounds, m.searches = earlier.Shared, 0, 0
	return m.run(t)
}

func allPass(t *testing.T, c Conclusion) {
	t.Helper()
	if i := slices.IndexFunc(c.Tests, func(test record.Test) bool { return !test.Passed() }); i >= 0 {
		t.Fatalf("%+v", c.Tests[i])
	}
}

func TestPortsThatPassAloneAreSound(t *testing.T) {
	for _, pattern := range []Pattern{Auto, Pairs, Ring, AllPairs, OneToAll, Soak} {
		for hosts := 2; hosts <= 7; hosts++ {
			t.Run(fmt.Sprint(pattern, hosts), func(t *testing.T) {
				m := guests(hosts, 8)
				m.cable(hosts)
				m.rules.Pattern, m.rules.SoakRounds = pattern, 4
				first := m.run(t)
				expect(t, first, shares)
				allPass(t, first)
				rounds := m.rounds
				second := m.nextRun(t, first)
				expect(t, second, shares)
				allPass(t, second)
				if slices.ContainsFunc(second.Tests, func(test record.Test) bool { return test.SideBySide && test.Round <= 4 }) {
					t.Error("the second run did not begin in turns")
				}
				if pattern == Auto && hosts%2 == 0 {
					if says(t, first.Findings[0], "8 together reach 864 Gb/s"); rounds != 7 || m.rounds != 6 || len(second.Shared) != hosts {
						t.Errorf("%d and %d rounds, %+v", rounds, m.rounds, second.Shared)
					}
				}
			})
		}
	}
}

func TestTurnsFollowHowManyShare(t *testing.T) {
	for _, c := range []struct {
		sharers     int
		gbps        float64
		turns, most int
	}{{8, 864, 2, 8}, {4, 216, 4, 13}, {8, 216, 8, 22}, {3, 216, 4, 16}} {
		m := guests(4, 8)
		m.sharers, m.shared = c.sharers, func(string) float64 { return c.gbps }
		got := m.run(t)
		if expect(t, got, shares); got.Shared[0].Turns != c.turns || m.rounds > c.most {
			t.Errorf("%+v: %d turns, %d rounds", c, got.Shared[0].Turns, m.rounds)
		}
	}
}

func TestBadPortsAmongThoseThatShareAreNamed(t *testing.T) {
	flaws := []flaw{slow, slowSend, slowReceive, dead, deaf, {0.6, 0.6}, {0.55, 0.55}}
	for seed := range uint64(*seeds) {
		random := rand.New(rand.NewPCG(seed, 4))
		hosts := 4 + random.IntN(12)
		m := guests(hosts, 2<<random.IntN(3))
		for _, rail := range m.rails {
			if random.IntN(len(m.rails)) < 2 {
				m.flaws[rail.Ports[random.IntN(hosts)].ID()] = flaws[random.IntN(len(flaws))]
			}
		}
		var c Conclusion
		for night := range 2 {
			c = m.nextRun(t, c)
			if bad := slices.Sorted(maps.Keys(m.flaws)); !slices.Equal(named(c.Findings), bad) || failing(c, "inconclusive") || failing(c, "shared_bandwidth") || len(c.Untested) > 0 || m.rounds-m.controls > 22 {
				t.Errorf("seed %d, night %d, %d hosts, %d rails, %d rounds, flaws %v: %s", seed, night, hosts, len(m.rails), m.rounds, m.flaws, digest(c.Findings, c.Untested))
			}
		}
		clear(m.flaws)
		expect(t, m.nextRun(t, c), shares)
	}
}

func TestSlowPartnersDoNotHideWhatAHostShares(t *testing.T) {
	m := guests(8, 2)
	for _, host := range []string{"n1", "n3", "n5", "n7"} {
		m.flaws[host+"/d0/1"], m.flaws[host+"/d1/1"] = slow, slow
	}
	if got := named(m.run(t).Findings); !slices.Equal(got, slices.Sorted(maps.Keys(m.flaws))) {
		t.Error(got)
	}
}

func TestAHostWhosePortsCollapseUnlikeTheOthersFails(t *testing.T) {
	for _, pattern := range []Pattern{Auto, Pairs} {
		for hosts := 3; hosts <= 6; hosts++ {
			for _, host := range []string{"n1", "n2", "n3"} {
				m := guests(hosts, 4)
				m.rules.Pattern = pattern
				m.shared = func(name string) float64 { return map[bool]float64{true: 216, false: 1000}[name == host] }
				first := m.run(t)
				expect(t, first, "fail shared_bandwidth "+m.portsOf(host))
				says(t, first.Findings[0], "together reach 432 Gb/s", "against 7")
				expect(t, m.nextRun(t, first), "fail shared_bandwidth "+m.portsOf(host))
				m.sharers = 0
				expect(t, m.nextRun(t, first), "")
			}
		}
	}
}

func TestACollapseOnMostHostsIsNotTheNorm(t *testing.T) {
	m := guests(8, 2)
	m.shared = func(name string) float64 { return map[bool]float64{true: 216, false: 1000}[name <= "n5"] }
	got := named(m.run(t).Findings)
	if want := strings.Fields(strings.Join(lists.Map([]string{"n1", "n2", "n3", "n4", "n5"}, m.portsOf), " ")); !slices.Equal(got, want) {
		t.Error(got)
	}
}

func TestASumThatFallsFailsEveryNight(t *testing.T) {
	m := guests(6, 8)
	m.shared = func(string) float64 { return 300 }
	good := m.run(t)
	m.shared = func(name string) float64 { return map[bool]float64{true: 260, false: 300}[name == "n3"] }
	expect(t, m.nextRun(t, good), "fail shared_bandwidth "+m.portsOf("n3")+"; "+shares)

	m.shared = func(string) float64 { return 260 }
	c := good
	for range 3 {
		c = m.nextRun(t, c)
		expect(t, c, "fail shared_bandwidth")
		says(t, c.Findings[0], "1040 Gb/s, against 1200 Gb/s")
	}
}

func TestAHiccupOfOneHostIsNoSharing(t *testing.T) {
	for _, hosts := range []int{2, 6} {
		m := newModel(hosts, 4, false)
		m.tamper = func(round int, _ *Tester, o *Measurement) {
			if round == 1 && o.Client.Host == "n1" {
				o.Figure = 100
			}
		}
		c := m.run(t)
		if expect(t, c, "warn low_bandwidth"); len(c.Shared) > 0 {
			t.Errorf("%+v", c.Shared)
		}
	}
}

func TestPortsThatAreSlowAloneTooGetNoExcuse(t *testing.T) {
	m := newModel(4, 8, false)
	m.tamper = func(_ int, _ *Tester, o *Measurement) { o.Figure = 108 }
	if expect(t, m.run(t), "fail inconclusive"); m.searches > mostProbes {
		t.Errorf("%d rounds alone", m.searches)
	}
}

func TestAHostThatLeavesBeforeItsTurnsIsNotAccused(t *testing.T) {
	m := guests(6, 2)
	m.tamper = func(round int, s *Tester, _ *Measurement) {
		if round == 2 {
			s.Withdraw(map[string]string{"n1": "busy"})
		}
	}
	expect(t, m.run(t), shares+"; untested n1/d0/1; untested n1/d1/1")
}

func TestPortsBehindOneVisibleLinkTakeTurnsUnlessItCarriesBoth(t *testing.T) {
	for speed, rounds := range map[float64]int{16: 4, 32: 2} {
		m := newModel(4, 2, false)
		m.cable(4)
		for _, rail := range m.rails {
			for _, port := range rail.Ports {
				port.PCI = rdma.PCI{
					Address: "0000:0" + port.Device[1:] + ":00.0", Trained: rdma.PCILink{Speed: 16, Width: 16},
					Uplinks: []rdma.Uplink{{Bridge: "0000:00:01.0", Trained: rdma.PCILink{Speed: speed, Width: 16}}},
				}
			}
		}
		if expect(t, m.run(t), ""); m.rounds != rounds {
			t.Errorf("at %g GT/s: %d rounds", speed, m.rounds)
		}
	}
}

func TestACollapseIsRecheckedAgainstWhatItWasHeldTo(t *testing.T) {
	m := guests(4, 4)
	m.shared = func(name string) float64 { return map[bool]float64{true: 216, false: 1000}[name == "n1"] }
	first := m.run(t)
	m.known.partners = map[string]bool{"n2": true, "n3": true, "n4": true}
	if c := m.nextRun(t, first); !failing(c, "shared_bandwidth") {
		t.Error(digest(c.Findings, c.Untested))
	}
	m.sharers = 0
	expect(t, m.nextRun(t, first), "")
}

func TestHostsThatShareOnSeveralSwitches(t *testing.T) {
	m := guests(256, 8)
	m.cable(16)
	m.flaws["n77/d3/1"] = slow
	if expect(t, m.run(t), "fail low_bandwidth n77/d3/1; "+shares); m.rounds > 20 {
		t.Errorf("%d rounds", m.rounds)
	}
	m.spines, m.slowUplinks = 1, map[uplink]bool{{"leaf2.5", 0}: true}
	expect(t, m.run(t), "fail low_bandwidth n77/d3/1; "+shares+"; fail switch_link")
}
