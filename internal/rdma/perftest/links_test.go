package perftest

import (
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"net/netip"
	"runtime"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
)

func routedModel(hosts, rails int, shape tree) *model {
	m := newModel(hosts, rails, false)
	m.rules.Settings.Seconds = 5
	m.build(shape)
	return m
}

func proved(c Conclusion) (count int) {
	for _, link := range c.Traffic {
		if link.Proved {
			count++
		}
	}
	return count
}

func reasons(c Conclusion) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(lists.Map(slices.Collect(maps.Values(c.Traffic)), func(l record.LinkTraffic) string { return l.Reason })))), "|")
}

func failures(c Conclusion) []record.Finding {
	return lists.Filter(c.Findings, func(f record.Finding) bool { return f.Severity == record.SeverityFail })
}

func TestASoundFabricHasEveryLinkProved(t *testing.T) {
	for name, c := range map[string]struct {
		hosts, rails int
		shape        tree
		rounds       int
	}{
		"two tiers":       {24, 1, tree{6, 6, 1, 0, 0}, 3},
		"parallel cables": {64, 1, tree{16, 4, 4, 0, 0}, 3},
		"one rack":        {8, 8, tree{8, 2, 4, 0, 0}, 3},
		"two hosts":       {2, 8, tree{2, 2, 1, 0, 0}, 3},
		"oversubscribed":  {64, 1, tree{16, 2, 1, 0, 0}, 2},
		"uneven leaves":   {37, 2, tree{16, 4, 1, 0, 0}, 4},
		"three tiers":     {128, 1, tree{8, 8, 1, 4, 4}, 4},
		"2,048 hosts":     {2048, 1, tree{16, 16, 1, 16, 16}, 4},
		"rails in pods":   {128, 8, tree{16, 16, 1, 16, 16}, 4},
	} {
		for _, program := range []string{"ib_write_bw", "ib_read_bw"} {
			t.Run(name+" "+program, func(t *testing.T) {
				m := routedModel(c.hosts, c.rails, c.shape)
				m.rules.Settings.Tool = program
				got := m.run(t)
				expect(t, got, "")
				if all := len(m.fabric.links()); proved(got) != all || m.rounds > c.rounds || m.fabric.fullest > 1 {
					t.Errorf("%d of %d proved (%s) in %d rounds, with %d tests on a link", proved(got), all, reasons(got), m.rounds, m.fabric.fullest)
				}
			})
		}
	}
}

func TestEachCableIsNamedWithItsDirection(t *testing.T) {
	for _, share := range []float64{0.55, 0} {
		for i := range 48 {
			m := routedModel(24, 1, tree{6, 3, 2, 0, 0})
			from := m.fabric.links()[i]
			m.fabric.shares[from] = share
			c := m.run(t)
			ends := []string{m.fabric.place(from), m.fabric.place(m.fabric.cables[from])}
			if len(c.Findings) != 1 || m.rounds > 8 || len(c.Untested) > 0 {
				t.Fatalf("%s at %g, in %d rounds: %+v", ends[0], share, m.rounds, c.Findings)
			}
			// No answer comes back over a dead link either, so its direction need not show.
			f := c.Findings[0]
			if !slices.Equal(slices.Sorted(slices.Values(f.Culprits())), slices.Sorted(slices.Values(ends))) || !slices.Contains(f.Directions, ends[0]) || share > 0 && len(f.Directions) > 1 {
				t.Fatalf("%s at %g: %+v", ends[0], share, f)
			}
		}
	}
}

func TestADeadCableIsOneFinding(t *testing.T) {
	for hosts, shape := range map[int]tree{6: {2, 2, 1, 0, 0}, 24: {6, 3, 2, 0, 0}, 32: {4, 4, 1, 4, 4}, 48: {4, 4, 1, 4, 4}} {
		for i := 0; i < len(routedModel(hosts, 1, shape).fabric.links()); i += 2 {
			m := routedModel(hosts, 1, shape)
			ends := m.fabric.links()[i : i+2]
			m.fabric.shares[ends[0]], m.fabric.shares[ends[1]] = 0, 0
			c, place := m.run(t), m.fabric.place(ends[0])
			if len(c.Findings) != 1 || !slices.Contains(c.Findings[0].Culprits(), place) || len(c.Findings[0].SwitchPorts) > 2 && !c.Findings[0].Undecided {
				t.Errorf("%d hosts, %d %s: %q", hosts, i, place, lists.Map(c.Findings, func(f record.Finding) string { return f.Summary }))
			}
		}
	}
}

func TestBothWaysAtOnceNamesTheSlowCable(t *testing.T) {
	for i := range 48 {
		m := routedModel(24, 1, tree{6, 6, 1, 0, 0})
		from := m.fabric.links()[i]
		m.rules.Settings.Bidirectional, m.fabric.shares[from] = true, 0.3
		c := m.run(t)
		if len(c.Findings) != 1 || !slices.Contains(c.Findings[0].Directions, m.fabric.place(from)) || len(c.Findings[0].SwitchPorts) > 2 && !c.Findings[0].Undecided {
			t.Errorf("%s: %s: %q", m.fabric.place(from), reasons(c), lists.Map(c.Findings, func(f record.Finding) string { return f.Summary }))
		}
	}
}

func TestLinksThatTestsCannotTellApart(t *testing.T) {
	m := routedModel(8, 1, tree{4, 4, 1, 0, 0})
	m.fabric.shares[m.fabric.links()[0]] = 0.5
	c := m.run(t)
	expect(t, c, "fail switch_link")
	if f := c.Findings[0]; !f.Undecided || len(f.SwitchPorts) != 4 || !strings.HasPrefix(f.Summary, "the link from leaf1 port 5 to spine1 port 1 or that from spine1 port 2 to leaf2 port 5 is slow") {
		t.Errorf("%+v", f)
	}
}

func TestASlowSwitchIsOneFinding(t *testing.T) {
	for _, name := range []string{"spine2", "leaf3", "core3"} {
		m := routedModel(64, 1, tree{4, 4, 1, 4, 4})
		for _, end := range m.fabric.links() {
			if m.fabric.subnet.Nodes[end.GUID].Description == name {
				m.fabric.shares[end], m.fabric.shares[m.fabric.cables[end]] = 0.5, 0.5
			}
		}
		c := m.run(t)
		if len(c.Findings) != 1 || !slices.Equal(c.Findings[0].Switches, []string{name}) || c.Findings[0].Undecided || len(c.Findings[0].Hosts) > 0 || m.rounds > 8 {
			t.Errorf("%s, in %d rounds: %+v", name, m.rounds, c.Findings)
		}
	}
}

// troubledTree returns a fat tree with bad ports and links, and the rounds that it may take.
func troubledTree(t *testing.T, seed uint64) (m *model, most int) {
	t.Helper()
	random := rand.New(rand.NewPCG(seed, 4))
	hosts, rails, perLeaf := 8+random.IntN([]int{16, 60, 200}[seed%3]), 1<<random.IntN(3), 4<<random.IntN(2)
	if seed%50 == 0 {
		hosts, rails, perLeaf = 2048, 1, 16
	}
	parallel := 1 + random.IntN(2)
	shape := tree{perLeaf, perLeaf / parallel / (1 + random.IntN(2)), parallel, 0, 0}
	if hosts*rails > 12*perLeaf {
		shape.podLeaves, shape.cores = perLeaf, perLeaf*parallel
	}
	m = routedModel(hosts-hosts%4, rails, shape)
	m.random, m.noise = random, 0.02
	m.rules.Settings.Tool = []string{"ib_write_bw", "ib_read_bw"}[random.IntN(2)]
	if seed%4 == 3 {
		m.fabric.route(random)
		m.known.Routes = m.known.Routes.With(m.fabric.subnet.Tables)
	}
	// A pod that is mostly empty has too few ports for its links, and takes longer even when healthy.
	m.run(t)
	most = 4 + max(4, m.rounds)
	m.rounds = 0
	// A bad port needs healthy ones on its switch to be proved with.
	spoilt := map[topology.GUID]bool{}
	for range random.IntN(2 + hosts/40) {
		port := m.rails[random.IntN(rails)].Ports[random.IntN(hosts-hosts%4)]
		if leaf := m.fabric.at[port].GUID; !spoilt[leaf] {
			m.flaws[port.ID()], spoilt[leaf] = []flaw{slow, slowSend, slowReceive, dead, deaf}[random.IntN(5)], true
		}
	}
	links := m.fabric.links()
	for range 1 + random.IntN(1+hosts/60) {
		m.fabric.shares[links[random.IntN(len(links))]] = 0.2 + 0.6*random.Float64()
	}
	return m, most
}

// In a fat tree of three leaves or more, each link can be told from its neighbours unless those are bad too.
func TestBadPortsAndLinksAreAllNamed(t *testing.T) {
	for seed := range uint64(*seeds) {
		m, most := troubledTree(t, seed)
		c := m.run(t)
		bad, accused := map[string]bool{}, map[string]bool{}
		for end := range m.fabric.shares {
			bad[m.fabric.place(end)] = true
		}
		for _, f := range c.Findings {
			sound := lists.Count(f.Directions, func(place string) bool { return !bad[place] })
			if maps.Copy(accused, lists.Set(f.Directions)); len(f.Ports) == 0 && (sound == len(f.Directions) || sound > 0 && !f.Undecided) {
				t.Errorf("seed %d: %s, where %v are bad", seed, f.Summary, bad)
			}
		}
		for place := range bad {
			if link := c.Traffic[place]; !accused[place] && (link.Proved || link.Suspect || !strings.Contains(link.Reason, "no route") && !strings.Contains(link.Reason, "at fault")) {
				t.Errorf("seed %d: %s is not named: %+v", seed, place, link)
			}
		}
		if ports := slices.Sorted(maps.Keys(m.flaws)); !slices.Equal(named(c.Findings), ports) || len(c.Untested) > 0 || m.rounds > most {
			t.Errorf("seed %d, %d rounds (%d for sharing), flaws %v: %s", seed, m.rounds, m.searches, m.flaws, digest(c.Findings, c.Untested))
		}
	}
}

func TestAPortWithErrorsAcrossSwitchesIsIntermittent(t *testing.T) {
	for i := range 24 {
		m, struck := routedModel(24, 1, tree{6, 6, 1, 0, 0}), 0
		port := m.rails[0].Ports[i]
		m.tamper = func(_ int, _ *Tester, o *Measurement) {
			if o.Client == port || o.Server == port {
				if struck++; struck == 1 || struck == 3 {
					*o = Measurement{Pair: o.Pair, Error: "status 12"}
				}
			}
		}
		expect(t, m.run(t), "fail intermittent "+port.ID())
	}
}

func TestALinkThatJobsUseIsNotAccused(t *testing.T) {
	for i := range 48 {
		m := routedModel(24, 1, tree{6, 6, 1, 0, 0})
		busy := m.fabric.links()[i]
		m.fabric.jobs = map[topology.End]float64{busy: 60}
		c := m.run(t)
		if expect(t, c, ""); c.Traffic[m.fabric.place(busy)].Reason != "other traffic was using it" {
			t.Errorf("%s: %+v", m.fabric.place(busy), c.Traffic[m.fabric.place(busy)])
		}
		allPass(t, c)
	}
	m := hashedModel(1, 620, true, 0.5)
	m.known.OthersBusy = true
	expect(t, m.run(t), "warn congestion")
}

func TestChanceAccusesNoLink(t *testing.T) {
	for seed := range uint64(20) {
		m := routedModel(128, 1, tree{8, 8, 1, 4, 4})
		m.random, m.chance = rand.New(rand.NewPCG(seed, 5)), 0.01
		if c := m.run(t); len(failures(c)) > 0 {
			t.Errorf("seed %d: %+v", seed, failures(c))
		}
	}
}

func TestBadTablesOnlyLowerTheCoverage(t *testing.T) {
	for name, c := range map[string]struct {
		spoil  func(topology.Tables, []topology.GUID)
		reason string
	}{
		"a spine is missing": {func(tables topology.Tables, all []topology.GUID) { delete(tables, all[4]) }, "could not be read"},
		"a leaf is missing":  {func(tables topology.Tables, all []topology.GUID) { delete(tables, all[0]) }, "could not be read"},
		"none was read":      {func(tables topology.Tables, _ []topology.GUID) { clear(tables) }, "could not be read"},
		"a spine loops": {func(tables topology.Tables, all []topology.GUID) {
			tables[all[4]] = slices.Repeat([]uint8{1}, len(tables[all[4]]))
		}, "lead nowhere"},
	} {
		t.Run(name, func(t *testing.T) {
			m := routedModel(24, 1, tree{6, 6, 1, 0, 0})
			whole := m.fabric.subnet.Tables
			m.fabric.read = func(tables topology.Tables) topology.Tables {
				tables = maps.Clone(tables)
				c.spoil(tables, slices.Sorted(maps.Keys(tables)))
				return tables
			}
			m.fabric.subnet.Tables = m.fabric.read(whole)
			m.known.Routes, m.fabric.subnet.Tables = m.fabric.mapped.Routes(), whole
			got := m.run(t)
			if expect(t, got, ""); proved(got) == 48 || !strings.Contains(reasons(got), c.reason) {
				t.Errorf("%d proved: %s", proved(got), reasons(got))
			}
		})
	}
}

func TestRoutesThatChangeAccuseNobody(t *testing.T) {
	for seed := range uint64(30) {
		m := routedModel(32, 1, tree{8, 4, 2, 0, 0})
		random, changed := rand.New(rand.NewPCG(seed, 6)), 0
		// Without counters nothing shows the change until the tables are read again.
		m.rules.Settings.Seconds = int(seed % 2 * 5)
		m.tamper = func(round int, _ *Tester, _ *Measurement) {
			if round != changed && (round == 1+int(seed%3) || seed >= 24) {
				m.fabric.route(random)
				changed = round
			}
		}
		if c := m.run(t); len(failures(c)) > 0 || seed >= 24 && !strings.Contains(reasons(c), "routes changed") {
			t.Errorf("seed %d: %s: %+v", seed, reasons(c), failures(c))
		}
	}
}

func TestAdaptiveRouting(t *testing.T) {
	for _, hosts := range []int{24, 32} {
		m := routedModel(hosts, 1, tree{8, 8, 1, 0, 0})
		m.fabric.adaptive = true
		c := m.run(t)
		if expect(t, c, ""); proved(c) != 2*hosts || m.rounds > 6 {
			t.Errorf("%d hosts: %d proved in %d rounds: %s", hosts, proved(c), m.rounds, reasons(c))
		}
		for _, i := range []int{0, 5, 2*hosts - 1} {
			m := routedModel(hosts, 1, tree{8, 8, 1, 0, 0})
			from := m.fabric.links()[i]
			m.fabric.adaptive, m.fabric.shares[from] = true, 0.55
			if c := m.run(t); len(c.Findings) != 1 || !slices.Equal(c.Findings[0].Directions, []string{m.fabric.place(from)}) {
				t.Errorf("%d hosts, %s: %+v", hosts, m.fabric.place(from), c.Findings)
			}
		}
	}
}

func TestCountedTestsProveNoLinkUnderAdaptiveRouting(t *testing.T) {
	for adaptive, want := range map[bool]int{false: 48, true: 0} {
		m := routedModel(24, 1, tree{8, 8, 1, 0, 0})
		m.rules.Settings.Iterations, m.fabric.adaptive = 1000, adaptive
		c := m.run(t)
		if expect(t, c, ""); proved(c) != want || adaptive != strings.Contains(reasons(c), "iterations") {
			t.Errorf("adaptive %t: %d proved: %s", adaptive, proved(c), reasons(c))
		}
	}
}

func TestAdaptiveRoutingWithEveryUplinkSlow(t *testing.T) {
	for name, c := range map[string]struct {
		hosts     int
		shape     tree
		slow      string
		switches  []string
		undecided bool
	}{
		"one leaf of four":  {32, tree{8, 8, 1, 0, 0}, "leaf2", []string{"leaf2"}, false},
		"one leaf of three": {24, tree{8, 8, 1, 0, 0}, "leaf2", []string{"leaf2"}, false},
		"one leaf of two":   {16, tree{8, 8, 1, 0, 0}, "leaf2", []string{"leaf1", "leaf2"}, true},
		"oversubscribed":    {32, tree{8, 4, 1, 0, 0}, "leaf3", []string{"leaf3"}, false},
		"few ports":         {16, tree{4, 6, 1, 0, 0}, "leaf1", []string{"leaf1"}, false},
		"all leaves":        {32, tree{8, 8, 1, 0, 0}, "leaf", nil, true},
	} {
		m := routedModel(c.hosts, 1, c.shape)
		m.fabric.adaptive = true
		expect(t, m.run(t), "")
		for _, end := range m.fabric.links() {
			if strings.HasPrefix(m.fabric.place(end), c.slow) {
				m.fabric.shares[end] = 0.4
			}
		}
		if got := m.run(t).Findings; len(got) != 1 || !slices.Equal(got[0].Switches, c.switches) || got[0].Undecided != c.undecided {
			t.Errorf("%s: %q", name, lists.Map(got, func(f record.Finding) string { return f.Summary }))
		}
	}
}

func TestAFullFabricDoesNotFailForThat(t *testing.T) {
	for _, pattern := range []Pattern{Pairs, Ring, AllPairs, Bisection, CrossRail, Soak} {
		for _, routes := range []bool{true, false} {
			m := routedModel(16, 2, tree{8, 2, 1, 0, 0})
			if m.rules.Pattern, m.rules.SoakRounds = pattern, 8; !routes {
				m.known.Routes = nil
			}
			c := m.run(t)
			if crossed := slices.ContainsFunc(c.Tests, func(test record.Test) bool { return len(test.Path) > 0 }); len(failures(c))+len(c.Untested) > 0 || routes && pattern != Pairs && !crossed {
				t.Errorf("%s, routes %t, crossed %t: %s", pattern, routes, crossed, digest(c.Findings, c.Untested))
			}
		}
	}
}

func TestBisection(t *testing.T) {
	m := routedModel(32, 1, tree{8, 2, 1, 0, 0})
	m.rules.Pattern = Bisection
	c := m.run(t)
	// Two leaves send, over two uplinks each.
	if sum := c.Bisection[0]; len(c.Bisection) != 2 || sum.Tests != 16 || int(sum.TopologyGbps) != 794 || int(sum.RoutesGbps) != 794 || int(sum.TotalGbps) != 787 {
		t.Errorf("%+v", c.Bisection)
	}
	for _, end := range m.fabric.links() {
		m.fabric.shares[end] = 0.5
	}
	if c := m.run(t); !failing(c, finding.Bisection) || len(named(c.Findings)) > 0 {
		t.Errorf("%s", digest(c.Findings, c.Untested))
	}
}

func pairsOf(c Conclusion) string {
	return strings.Join(lists.Map(c.Tests, func(test record.Test) string { return test.Client + test.Server }), " ")
}

func TestUnknownSwitchesAreJoined(t *testing.T) {
	var last string
	for turn := range 5 {
		m := newModel(16, 2, false)
		m.known.Turn = turn
		c := m.run(t)
		if expect(t, c, ""); m.rounds != 3 || pairsOf(c) == last {
			t.Errorf("turn %d: %d rounds, and the pairs %s", turn, m.rounds, pairsOf(c))
		}
		last = pairsOf(c)
		// The second rail's halves cannot reach each other.
		m.tamper = func(_ int, _ *Tester, o *Measurement) {
			if ports := m.rails[1].Ports; slices.Contains(ports[:8], o.Client) != slices.Contains(ports[:8], o.Server) {
				*o = Measurement{Pair: o.Pair, Error: "status 12"}
			}
		}
		expect(t, m.run(t), "fail switch_link")
	}
}

func TestJoinsThatShareAnUplinkAccuseNobody(t *testing.T) {
	m := newModel(8, 1, false)
	m.tamper = func(_ int, s *Tester, o *Measurement) {
		// Every second two hosts are on the other switch, which has one uplink.
		if crossing := lists.Count(s.all(), func(n *node) bool { return n.booked == s.nodes[o.Client].booked }); o.Sample && crossing > 2 {
			o.Figure /= 2
		}
	}
	if c := m.run(t); len(failures(c)) > 0 || !slices.ContainsFunc(c.Tests, func(test record.Test) bool { return *test.Gbps < 100 }) {
		t.Errorf("%+v", c.Findings)
	}
}

// hashedModel has two racks with four paths between them, of which the first has this share left.
func hashedModel(seed uint64, version tool.Version, leavesKnown bool, share float64) *model {
	m := newModel(8, 1, false)
	m.known.Turn, m.known.Versions, m.random = int(seed), map[string]tool.Version{}, rand.New(rand.NewPCG(seed, 7))
	for i, port := range m.rails[0].Ports {
		port.LinkLayer, port.Addresses = rdma.Ethernet, []netip.Prefix{netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, byte(i / 4), byte(i + 1)}), 24)}
		m.known.Versions[port.Host] = version
	}
	if leavesKnown {
		m.cable(4)
	}
	m.tamper = func(_ int, _ *Tester, o *Measurement) {
		paths := []int{m.random.IntN(4), m.random.IntN(4)}
		if hash := fnv.New32a(); o.FlowLabel > 0 {
			fmt.Fprint(hash, o.Client.Host, o.Server.Host, o.FlowLabel)
			paths = []int{int(hash.Sum32() >> 8 % 4)}
		} else if o.OneQueuePair {
			paths = paths[:1]
		}
		switch {
		case o.Client.Addresses[0].Masked() == o.Server.Addresses[0].Masked():
		case share == 0 && slices.Contains(paths, 0):
			*o = Measurement{Pair: o.Pair, Error: "status 12"}
		case slices.Max(paths) == 0:
			o.Figure *= share
		}
	}
	return m
}

func TestOneBadPathOfSeveral(t *testing.T) {
	for _, version := range []tool.Version{606, 620} {
		for _, leavesKnown := range []bool{true, false} {
			expect(t, hashedModel(0, version, leavesKnown, 1).run(t), "")
			for _, share := range []float64{0.5, 0} {
				found := 0
				for seed := range uint64(40) {
					c := hashedModel(seed, version, leavesKnown, share).run(t)
					if len(named(c.Findings)) > 0 {
						t.Errorf("perftest %s, seed %d: %s", version, seed, digest(c.Findings, c.Untested))
					}
					found += lists.Count([]Conclusion{c}, func(c Conclusion) bool { return digest(c.Findings, c.Untested) == "fail switch_link" })
				}
				if t.Log(version, leavesKnown, share, found); found < 36 {
					t.Errorf("perftest %s, leaves known %t, share %g: found in %d runs of 40", version, leavesKnown, share, found)
				}
			}
		}
	}
}

// One retest that passes between two racks has tried one path of several.
func TestRetestsDoNotReplaceSamples(t *testing.T) {
	for unlucky := range 4 {
		m, drawn, struck := newModel(4, 1, false), 0, false
		for i, port := range m.rails[0].Ports {
			port.LinkLayer, port.Addresses = rdma.Ethernet, []netip.Prefix{netip.PrefixFrom(netip.AddrFrom4([4]byte{10, 0, byte(i / 2), byte(i + 1)}), 24)}
		}
		m.tamper = func(_ int, _ *Tester, o *Measurement) {
			if o.Client == m.rails[0].Ports[unlucky] && !struck {
				o.Figure, struck = o.Figure/2, true
			}
			if o.Sample && o.Client.Addresses[0].Masked() != o.Server.Addresses[0].Masked() {
				drawn++
			}
		}
		// The retests may keep a sample's hosts busy.
		if m.run(t); drawn < fewestDraws-2 {
			t.Errorf("after a slow test of port %d, %d samples crossed the racks", unlucky, drawn)
		}
	}
}

func TestCardsThatOneQueuePairCannotFill(t *testing.T) {
	m := hashedModel(0, 606, true, 1)
	m.tamper = func(_ int, _ *Tester, o *Measurement) {
		if o.OneQueuePair {
			o.Figure /= 2
		}
	}
	expect(t, m.run(t), "")
}

// BenchmarkPlanning reads the tables of 1,024 hosts of 8 ports in three tiers, and plans and judges all their rounds. The targets are 5 s and 500 MiB.
func BenchmarkPlanning(b *testing.B) {
	m := routedModel(1024, 8, tree{32, 32, 1, 32, 8})
	var dump []byte
	for guid, table := range m.fabric.subnet.Tables {
		dump = fmt.Appendf(dump, "Unicast lids [0x0-0x%x] of switch DR path slid 0; dlid 0; 0 guid %s (switch):\n", len(table), guid)
		for lid, port := range table[1:] {
			dump = fmt.Appendf(dump, "0x%04x %03d \n", lid+1, port)
		}
		dump = fmt.Appendf(dump, "%d valid lids dumped \n", len(table)-1)
	}
	for b.Loop() {
		tables, err := topology.ParseTables(dump, "")
		if err != nil {
			b.Fatal(err)
		}
		m.known.Routes, m.rounds = m.known.Routes.With(tables), 0
		c := m.run(b)
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		b.ReportMetric(float64(memory.Sys>>20), "MiB")
		b.ReportMetric(float64(m.rounds), "rounds")
		b.ReportMetric(100*float64(proved(c))/float64(len(c.Traffic)), "%proved")
	}
}
