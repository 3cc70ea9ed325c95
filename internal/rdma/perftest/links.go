package perftest

import (
	"cmp"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
)

// mostReroutes is how often a series takes up its links again after the routes have changed.
const mostReroutes = 2

// hop is one direction of a link between switches, in a series.
type hop struct {
	topology.Hop
	number int
	// ceiling is the payload that it carries, or 0 if unknown.
	ceiling float64
	// routed is set if the route between some two of the series' ports uses it, and rerouted if a test lost its path over it.
	routed, rerouted bool
	hopEvidence
	hopLoad
}

// hopEvidence follows from all trials so far.
type hopEvidence struct {
	// proven is the highest ceiling among the tests that passed over it, and best their highest figure.
	proven, best float64
	// passed is set by any such test, proved by one that had the link to itself, and carried by any answer that came over it.
	passed, proved, carried bool
	// failed are the trials that it may have spoilt. blamed are those of them whose ports pass with others.
	failed, blamed []*trial
	guilty         bool
}

// network is what a series knows of the links between switches.
type network struct {
	// routes is nil where they are unknown. adaptive is set once traffic has been seen to ignore them.
	routes   *topology.Routes
	adaptive bool
	hops     []*hop
	// routedFabrics have a link on some route, and brokenFabrics a route that leads nowhere.
	routedFabrics, brokenFabrics map[string]bool
	// verified is the latest round before the routes were read again, and unverified is set if a later one relied on them.
	verified, reroutes int
	unverified         bool
	// failedAlone marks, for each role, the switches with a failed test that was the only one to leave or enter there.
	failedAlone [2]map[string]bool
	meter
}

func (s *Tester) openLinks() {
	if s.known.Routes == nil || s.rules.Settings.Latency() || s.rules.Pattern == Loopback {
		return
	}
	s.routes = s.known.Routes
	for i, h := range s.routes.Hops {
		s.hops = append(s.hops, &hop{Hop: h, number: i, ceiling: rdma.InfiniBandPayload(h.Gbps, cmp.Or(s.rules.Settings.MTU, rdma.LargestPathMTU))})
	}
	for _, n := range s.nodes {
		if station, found := s.routes.Stations[n.id]; found {
			n.station = &station
		}
	}
	s.surveyRoutes()
}

func (s *Tester) all() []*node {
	return lists.FlatMap(s.rails, func(r *rail) []*node { return r.nodes })
}

// surveyRoutes finds the hops that tests can reach.
func (s *Tester) surveyRoutes() {
	s.routedFabrics, s.brokenFabrics = map[string]bool{}, map[string]bool{}
	for _, h := range s.hops {
		h.routed = false
	}
	var path []int
	for _, nodes := range lists.GroupBy(lists.Filter(s.all(), func(n *node) bool { return n.station != nil }), (*node).fabric) {
		routed, broken := false, false
		for _, senders := range lists.GroupBy(nodes, func(n *node) int { return n.station.Switch }) {
			oneHost := !slices.ContainsFunc(senders, func(n *node) bool { return n.Host != senders[0].Host })
			for _, receiver := range nodes {
				var whole bool
				if path, whole = s.routes.AppendPath(path[:0], senders[0].station.Switch, *receiver.station); !whole {
					broken = true
				} else if !oneHost || receiver.Host != senders[0].Host {
					for _, number := range path {
						s.hops[number].routed, routed = true, true
					}
				}
			}
		}
		s.routedFabrics[nodes[0].fabric()], s.brokenFabrics[nodes[0].fabric()] = routed, broken
	}
}

func (n *node) fabric() string { return n.rail.fabric }

// route is the hops of a test's payload, and those of the answers that come back.
type route struct{ hops, back []*hop }

// routeOf returns false unless the way of the payload is known.
func (s *Tester) routeOf(client, server *node) (route, bool) {
	if s.adaptive || client.station == nil || server.station == nil {
		return route{}, false
	}
	walk := func(from, to *node) ([]*hop, bool) {
		path, whole := s.routes.AppendPath(nil, from.station.Switch, *to.station)
		return lists.Map(path, func(number int) *hop { return s.hops[number] }), whole
	}
	ends := [2]*node{client, server}
	hops, there := walk(ends[s.sender()], ends[s.sender().opposite()])
	back, home := walk(ends[s.sender().opposite()], ends[s.sender()])
	switch both := s.rules.Settings.Bidirectional; {
	case !there || both && !home:
		return route{}, false
	case both:
		return route{hops: slices.Concat(hops, back)}, true
	case !home:
		back = nil
	}
	return route{hops, back}, true
}

// apportion gives each trial of a round its route, and the share of its ports' ceiling that the links leave it.
func (s *Tester) apportion(round []*trial) {
	type side struct {
		role
		place string
	}
	sideOf := func(t *trial, r role) side {
		if t.nodes[r].leaf == "" {
			return side{r, t.fabric()}
		}
		return side{r, t.nodes[r].leaf}
	}
	// Where the links are unknown, all that leaves or enters a switch may take the same one.
	unknown := func(t *trial) bool {
		return !t.routed && (t.crosses() && !t.Sample || t.nodes[asClient].leaf == "" && s.rules.Pattern == Bisection && len(s.planned) > 0)
	}
	offered, flows, crowds := map[*hop]float64{}, map[*hop]int{}, map[side]int{}
	for _, t := range round {
		t.route, t.routed = s.routeOf(t.nodes[asClient], t.nodes[asServer])
		t.share, s.unverified = 1, s.unverified || len(t.hops) > 0
		for _, h := range t.hops {
			offered[h], flows[h] = offered[h]+s.pairCeiling(t).Gbps, flows[h]+1
			if own := s.pairCeiling(t).Gbps; h.ceiling > 0 && h.ceiling < sameCeiling*own {
				t.share = min(t.share, h.ceiling/own)
			}
		}
		if unknown(t) {
			crowds[sideOf(t, asClient)]++
			crowds[sideOf(t, asServer)]++
		}
	}
	// A full link holds back all that queues behind it, so its tests get no more than those of the fullest.
	least := map[string]float64{}
	for _, t := range round {
		t.fair = t.share
		for _, h := range t.hops {
			if flows[h] > 1 && sameCeiling*offered[h] > h.ceiling {
				t.crowded, t.fair = true, min(t.fair, cmp.Or(h.ceiling/offered[h], 1/float64(flows[h])))
			}
		}
		if most := max(crowds[sideOf(t, asClient)], crowds[sideOf(t, asServer)]); unknown(t) && most > 1 {
			t.crowded, t.fair = true, 1/float64(most)
		}
		if t.crowded {
			least[t.fabric()] = min(cmp.Or(least[t.fabric()], 1), t.fair)
		}
	}
	for _, t := range round {
		switch {
		case s.rules.Pattern == Incast:
			t.share = 1
		case t.crowded:
			t.share = least[t.fabric()]
		case t.OneQueuePair:
			t.share = oneQueuePairShare
		}
	}
}

// Reroute takes the routes as they are now. A test whose path has changed since it ran is no evidence for or against any link.
func (s *Tester) Reroute(routes *topology.Routes) {
	same, strayed, since := s.routes.Same(routes), s.strayed, s.verified
	s.routes, s.unverified, s.strayed = routes, false, false
	if len(s.trials) > 0 {
		s.verified = s.trials[len(s.trials)-1].round
	}
	if same {
		if strayed {
			s.adapt()
		}
		return
	}
	recent := lists.Filter(s.trials, func(t *trial) bool { return t.round > since && len(t.hops) > 0 })
	moved := func(t *trial) bool {
		now, _ := s.routeOf(t.nodes[asClient], t.nodes[asServer])
		return !slices.Equal(now.hops, t.hops) || t.Error != "" && !slices.Equal(now.back, t.back)
	}
	// One that kept its path may have been joined there by one that did not.
	anyMoved := slices.ContainsFunc(recent, moved)
	for _, t := range lists.Filter(recent, func(t *trial) bool { return moved(t) || anyMoved && t.failed() }) {
		for _, h := range t.hops {
			h.rerouted, h.busy = true, false
		}
		t.route, t.routed, t.stale = route{}, false, true
	}
	s.surveyRoutes()
	if s.reroutes++; anyMoved && s.reroutes <= mostReroutes {
		s.retestLimit = s.retests + retestRounds
	}
}

// traffic gives the account of each link, by its name.
func (s *Tester) traffic() map[string]record.LinkTraffic {
	if !s.rules.Judged() || s.rules.later {
		return nil
	}
	all, broken := map[string]record.LinkTraffic{}, false
	for _, b := range s.brokenFabrics {
		broken = broken || b
	}
	for _, h := range s.hops {
		link := record.LinkTraffic{Proved: h.proved || h.filled, Settings: s.key}
		best := max(h.best, h.most)
		for _, t := range h.blamed {
			best = max(best, t.Figure/s.rules.ways())
		}
		if best > 0 {
			link.Gbps = &best
		}
		if !link.Proved {
			link.Suspect, link.Reason = len(h.blamed)+len(h.lags()) > 0, s.whyUnproved(h, broken)
		}
		all[h.From.Place()] = link
	}
	return all
}

func (s *Tester) whyUnproved(h *hop, broken bool) string {
	switch {
	case len(h.blamed)+len(h.lags()) > 0:
		return "its tests failed"
	case h.busy:
		return "other traffic was using it"
	case s.interrupted:
		return reasonInterrupted
	case s.adaptive && s.coversLinks() && !s.timed():
		return "routing is adaptive, and tests with iterations cannot fill it"
	case s.adaptive && s.coversLinks():
		return "routing is adaptive, and this run's ports could not fill it"
	case s.adaptive:
		return "routing is adaptive, and only the patterns auto and soak judge links then"
	case len(s.known.partners) > 0 && !s.known.Links[h.From.Place()]:
		return "only some hosts were tested, against partners"
	case h.rerouted:
		return "the routes changed during the run"
	case !h.routed && !s.routes.HasTable(h.Source):
		return "its switch's forwarding table could not be read"
	case !h.routed && broken:
		return "the forwarding tables are incomplete, or lead nowhere"
	case !h.routed:
		return "no route between this run's ports uses it"
	case !s.coversLinks() && len(h.failed) > 0:
		return "its tests failed, and the pattern does not retest"
	case !s.coversLinks():
		return "the pattern gave it no test of its own"
	}
	return "its routes have a port or another link that is at fault or busy, or too few ports for the rounds"
}
