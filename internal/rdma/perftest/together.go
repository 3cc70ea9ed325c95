package perftest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

const (
	// Ports that slow each other down must reach this share of what those of the best like host do.
	likeShare = 0.85
	// mostSideBySide bounds the rounds that crowd ports on purpose.
	mostSideBySide = 10
)

// lanes is a set of rails.
type lanes uint64

func (l lanes) covers(other lanes) bool { return l&other == other }

func laneOf(n *node) lanes { return 1 << (n.lane % 64) }

// load is what the ports of one host did in one round and role.
type load struct {
	machine *machine
	role    role
	// ran has the rails of all its trials, and healthy those of the ones in which no port was at fault.
	ran, sound lanes
	// trials are the healthy ones. total sums their figures, and offered their ceilings.
	trials         []*trial
	total, offered float64
	// spent sums the figures of the others, which took their part of what is shared.
	spent float64
	// want is the least that they should have reached by what witness did, if they fell short of that.
	want    float64
	witness string
	// fell is set if the witness is the host's own past.
	fell bool
}

func (l *load) slowed() []*trial {
	return lists.Filter(l.trials, func(t *trial) bool { return t.aside })
}

func (l *load) ports(trials []*trial) []string {
	nodes := lists.Map(trials, func(t *trial) *node { return t.nodes[l.role] })
	slices.SortFunc(nodes, func(a, b *node) int { return a.lane - b.lane })
	return idsOf(nodes)
}

// partners returns the hosts at the other end of its slowed trials.
func (l *load) partners() []*machine {
	return lists.Distinct(lists.Map(l.slowed(), func(t *trial) *machine { return t.nodes[l.role.opposite()].machine }))
}

// side is a host in one role.
type side struct {
	machine *machine
	role    role
}

// standing is how a host whose ports were slowed in one role stands.
type standing struct {
	// load is its best with those ports, and repeats are all that had them.
	*load
	repeats []*load
}

func (st standing) low() bool { return st.load != nil && st.want > 0 }

func (st standing) shares() bool { return st.load != nil && st.want == 0 && len(st.slowed()) > 0 }

func (s *Tester) loads() []*load {
	type key struct {
		side
		round int
	}
	var all []*load
	byKey := map[key]*load{}
	for _, t := range slices.Concat(s.setAside, s.trials) {
		for r, n := range t.nodes {
			k := key{side{n.machine, role(r)}, t.round}
			if byKey[k] == nil {
				byKey[k] = &load{machine: n.machine, role: role(r)}
				all = append(all, byKey[k])
			}
			l := byKey[k]
			if l.ran |= laneOf(n); (t.passed || t.aside) && !t.nodes[asClient].faulty && !t.nodes[asServer].faulty {
				l.sound, l.trials, l.total, l.offered = l.sound|laneOf(n), append(l.trials, t), l.total+t.Figure, l.offered+s.rules.ways()*t.ceiling
			} else if t.Error == "" {
				l.spent += t.Figure
			}
		}
	}
	return all
}

// standings judges the hosts whose ports slowed each other down.
func (s *Tester) standings() map[side]standing {
	if len(s.setAside) == 0 {
		return nil
	}
	all, best := s.loads(), map[string]map[lanes]*load{}
	for _, l := range all {
		if best[l.machine.kind] == nil {
			best[l.machine.kind] = map[lanes]*load{}
		}
		if other := best[l.machine.kind][l.ran]; other == nil || l.total > other.total {
			best[l.machine.kind][l.ran] = l
		}
	}
	standings := map[side]standing{}
	for _, own := range lists.GroupBy(all, func(l *load) side { return side{l.machine, l.role} }) {
		slowed := lists.Filter(own, func(l *load) bool { return len(l.slowed()) > 0 })
		if len(slowed) == 0 {
			continue
		}
		for _, l := range slowed {
			s.hold(l, best[l.machine.kind])
		}
		worst := slices.MaxFunc(slowed, func(a, b *load) int { return cmp.Or(cmp.Compare(a.want, b.want), len(a.trials)-len(b.trials)) })
		repeats := lists.Filter(own, func(l *load) bool {
			// A port that passes beside a dead one has not shown that they share nothing.
			return l.sound.covers(worst.sound) && (worst.want > 0 || len(l.slowed()) > 0 || l.sound.covers(worst.ran))
		})
		standings[side{worst.machine, worst.role}] = standing{slices.MaxFunc(repeats, func(a, b *load) int { return cmp.Compare(a.total, b.total) }), repeats}
	}
	return standings
}

// hold compares a load with the best of peer hosts on the same rails, and with its host's past.
func (s *Tester) hold(l *load, best map[lanes]*load) {
	// The loss is set against the slowed ports alone, which may be two of eight.
	slowed := totalOf(l.slowed())
	below := func(want, share float64) bool { return slowed < share*(slowed+want-l.total-l.spent) }
	for _, ran := range slices.Sorted(maps.Keys(best)) {
		other := best[ran]
		want := totalOf(lists.Filter(other.trials, func(t *trial) bool { return l.sound.covers(laneOf(t.nodes[other.role])) }))
		if want > l.want && below(want, likeShare) {
			l.want, l.witness = want, "on "+other.machine.name+", which is built alike"
			if other.machine == l.machine {
				l.witness = "with another partner"
			}
		}
	}
	// A port that is absent now is taken off at the most that it can have added.
	fastest := slices.MaxFunc(l.machine.nodes, func(a, b *node) int { return cmp.Compare(a.ceiling.Gbps, b.ceiling.Gbps) })
	earlier, ports := l.machine.earlier, l.ports(l.trials)
	absent := lists.Count(earlier.Ports, func(id string) bool { return !slices.Contains(ports, id) })
	if want := l.machine.heldTo() - float64(absent)*s.rules.ways()*fastest.ceiling.Gbps; below(want, record.HardwareShare) {
		l.want, l.witness, l.fell = max(l.want, want), "by earlier runs", true
	}
}

func (m *machine) heldTo() float64 { return cmp.Or(m.earlier.ExpectedGbps, m.earlier.Gbps) }

// proved reports whether the host fell short with two partners, neither of which does so otherwise.
func (st standing) proved(standings map[side]standing) bool {
	var witnesses []*machine
	for _, l := range st.repeats {
		partners := l.partners()
		if len(partners) > 0 && !slices.ContainsFunc(partners, func(m *machine) bool { return standings[side{m, l.role.opposite()}].low() }) {
			witnesses = append(witnesses, partners[0])
		}
	}
	return st.low() && len(lists.Distinct(witnesses)) > 1
}

// planSideBySide ends a series with rounds in which ports do not take turns: the opening
// tests that had to, and then the hosts that fell short together, each with another host.
func (s *Tester) planSideBySide() (Round, bool) {
	b := s.newBooking()
	b.crowding = true
	if !s.seeksSharing() || s.rules.later || s.sideBySide >= mostSideBySide || s.width > 0 {
		return Round{}, false
	}
	for ; len(s.opening) > 0 && len(b.pairs) == 0; s.opening = s.opening[1:] {
		for _, test := range s.opening[0] {
			if client, server := test[asClient], test[asServer]; client.tookTurnsWith(server) {
				b.bookSound(client, asClient, server)
			}
		}
	}
	if len(b.pairs) == 0 {
		s.bookLowHosts(b)
	}
	if len(b.pairs) > 0 {
		s.sideBySide++
	}
	return Round{Purpose: sideBySideRound, Pairs: b.pairs}, len(b.pairs) > 0
}

// tookTurnsWith reports whether the port passed as the server's client, but never ran so beside all that it could.
func (n *node) tookTurnsWith(server *node) bool {
	own := lists.Filter(n.ends[asClient].trials, func(t *trial) bool { return t.nodes[asServer] == server })
	return len(own) > 0 && own[0].passed && !own[0].again && own[0].turns != [2]int{1, 1}
}

func (n *node) soundAs(r role) bool {
	return n.usable() && !n.guilty && !n.intermittent && n.ends[r].passed
}

func (b *booking) bookSound(n *node, r role, partner *node) {
	if n.soundAs(r) && partner.soundAs(r.opposite()) {
		b.book(n, r, partner)
	}
}

func (s *Tester) bookLowHosts(b *booking) {
	if len(s.setAside) == 0 {
		return
	}
	s.assess()
	standings := s.standings()
	idle := func(m *machine) bool {
		_, used := b.turn[m]
		return !used
	}
	for _, m := range s.machines {
		for _, r := range []role{asClient, asServer} {
			st := standings[side{m, r}]
			if !st.low() || st.proved(standings) || standings[side{m, r.opposite()}].proved(standings) || m.retried[r] == mostDoubtfulPartners || !idle(m) {
				continue
			}
			wellAs := func(r role) func(*machine) bool {
				return func(other *machine) bool { return idle(other) && !standings[side{other, r}].low() }
			}
			// One that does well in the other role may have been slowed by its partner too.
			other := cmp.Or(s.witnessOf(st, wellAs(r.opposite())), s.witnessOf(st, wellAs(r)))
			switch {
			case other != nil:
				m.retried[r]++
				for _, t := range st.trials {
					b.bookSound(t.nodes[r], r, other.on(t.nodes[r].lane))
				}
			case len(st.repeats) == 1 && m.retried[r] == 0 && !slices.ContainsFunc(st.partners(), func(p *machine) bool { return !idle(p) }):
				// With no other host to try, a repeat at least rules out chance.
				m.retried[r]++
				for _, t := range st.trials {
					b.bookSound(t.nodes[asClient], asClient, t.nodes[asServer])
				}
			}
		}
	}
}

// on returns the host's port on a rail, or nil.
func (m *machine) on(lane int) *node {
	if i := slices.IndexFunc(m.nodes, func(n *node) bool { return n.lane == lane }); i >= 0 {
		return m.nodes[i]
	}
	return nil
}

// witnessOf returns a like host nearby that the standing's ports have not met, and that has a healthy port for each of them.
func (s *Tester) witnessOf(st standing, wanted func(*machine) bool) *machine {
	const nearby = 32
	if !s.rules.Pattern.retests() && s.rules.Pattern != Pairs {
		return nil
	}
	met, first := lists.FlatMap(st.repeats, (*load).partners), st.trials[0].nodes[st.role]
	for step := range 2 * nearby {
		i := first.index + (step/2+1)*(1-step%2*2)
		if i < 0 || i >= len(first.rail.nodes) {
			continue
		}
		other := first.rail.nodes[i].machine
		unfit := func(t *trial) bool {
			n := other.on(t.nodes[st.role].lane)
			return n == nil || !n.soundAs(st.role.opposite())
		}
		if other != st.machine && other.kind == st.machine.kind && !slices.Contains(met, other) && wanted(other) && !slices.ContainsFunc(st.trials, unfit) {
			return other
		}
	}
	return nil
}

// together is what the tests side by side come to.
type together struct {
	findings []record.Finding
	shared   []record.SharedPorts
	// passing are the trials that were slow for a reason that did not last.
	passing []*trial
}

func (s *Tester) concludeSharing() (c together) {
	standings := s.standings()
	all := maps.Clone(standings)
	// A partner of another kind that is built to share accounts for both ends.
	maps.DeleteFunc(standings, func(at side, st standing) bool {
		return st.low() && !st.proved(all) && !slices.ContainsFunc(st.partners(), func(m *machine) bool {
			return m.kind == at.machine.kind || !all[side{m, at.role.opposite()}].shares()
		})
	})
	for _, t := range s.setAside {
		client, server := standings[side{t.nodes[asClient].machine, asClient}], standings[side{t.nodes[asServer].machine, asServer}]
		atFault := client.low() || server.low()
		// With a port that has a finding, the trial counts for no host.
		if t.excused = !atFault && (client.shares() || server.shares() || s.explained(t)); !t.excused && !atFault {
			c.passing = append(c.passing, t)
		}
	}
	var sharers, suspects []standing
	for _, m := range s.machines {
		own := lists.Filter([]standing{standings[side{m, asClient}], standings[side{m, asServer}]}, func(st standing) bool { return st.low() || st.shares() })
		if len(own) == 0 {
			continue
		}
		weight := func(st standing) int { return lists.Count([]bool{st.low(), st.proved(standings)}, lists.Self) }
		st := slices.MaxFunc(own, func(a, b standing) int {
			return cmp.Or(weight(a)-weight(b), len(a.trials)-len(b.trials), cmp.Compare(b.total, a.total))
		})
		c.shared = append(c.shared, s.account(st))
		switch {
		case st.proved(standings):
			c.findings = append(c.findings, s.collapseFinding(st))
		case st.low():
			suspects = append(suspects, st)
		default:
			sharers = append(sharers, st)
		}
	}
	if len(suspects) > 0 {
		c.findings = append(c.findings, s.suspectedCollapse(suspects))
	}
	for _, alike := range lists.GroupBy(sharers, func(st standing) string { return st.machine.kind }) {
		c.findings = append(c.findings, s.sharingNote(alike))
	}
	return c
}

// account keeps the sum that a host was held to, so that neither a fault nor small steps lower it.
func (s *Tester) account(st standing) record.SharedPorts {
	shared := record.SharedPorts{Ports: st.ports(st.trials), Settings: s.key, Gbps: st.total, Turns: max(2, st.machine.turns), ExpectedGbps: st.want}
	if earlier := st.machine.heldTo(); len(shared.Ports) == len(st.machine.earlier.Ports) && record.HardwareShare*st.total < earlier {
		shared.ExpectedGbps = max(st.want, earlier)
	}
	return shared
}

func (st standing) shortfall() string {
	return fmt.Sprintf("%d ports pass alone, but together reach %s, against %s %s", len(st.trials), gbps(st.total), gbps(st.want), st.witness)
}

func (s *Tester) collapseFinding(st standing) record.Finding {
	evidence := s.describeAll(lists.FlatMap(st.repeats, (*load).slowed))
	f := record.Accuse(record.SeverityFail, finding.SharedBandwidth, st.ports(st.slowed()), "the host's "+st.shortfall(), evidence...)
	if f.Proof = record.ProofRetest; st.fell {
		f.Fix += acceptFix
	}
	return f
}

func (s *Tester) suspectedCollapse(suspects []standing) record.Finding {
	typical := lists.Median(suspects, func(st standing) float64 { return st.total })
	summary := fmt.Sprintf("on %s, none of which can be singled out, %s", foldHosts(suspects), typical.shortfall())
	f := record.NewFinding(record.SeverityFail, finding.SharedBandwidth, summary, s.describeAll(typical.slowed())...).
		WithSuspects(lists.FlatMap(suspects, func(st standing) []string { return st.ports(st.slowed()) }))
	if typical.fell {
		f.Fix += acceptFix
	}
	return f
}

func (s *Tester) sharingNote(alike []standing) record.Finding {
	typical := lists.Median(alike, func(st standing) float64 { return st.total })
	summary := fmt.Sprintf("%s: the ports pass alone, and share something that the host does not show: %d together reach %s of %s, so they are tested in turns",
		foldHosts(alike), len(typical.trials), gbps(typical.total), gbps(typical.offered))
	evidence := lists.Map(alike, func(st standing) string {
		return fmt.Sprintf("%s: %d ports at once reach %s, the slowest %s", st.machine.name, len(st.trials), gbps(st.total), gbps(slices.MinFunc(st.trials, s.worstFirst).Figure))
	})
	return record.NewFinding(record.SeverityInfo, finding.SharedBandwidth, summary, rdma.Abridge(evidence, rdma.MostEvidence)...).
		WithFix("None, if the hosts are built so, as where two cards have one PCIe link between them.")
}

func foldHosts(standings []standing) string {
	return hostlist.Fold(lists.Map(standings, func(st standing) string { return st.machine.name }))
}
