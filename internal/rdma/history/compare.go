package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// compare says how a run differs from the history, and marks its findings as
// new or lasting. It returns nil if the history is empty.
func (h *History) compare(run *run) *record.Comparison {
	if h.Hosts == nil {
		return nil
	}
	rec, v := run.Record, h.review(run)
	for i, since := range v.since {
		f := &rec.Findings[i]
		f.New, f.Since = since == nil && tracked(*f), since
	}
	counters, saturated := h.counterRises(run)
	c := &record.Comparison{
		Previous: h.Previous, Pinned: h.pinned, Figures: h.figureChanges(run), Mended: v.mended, Unconfirmed: v.unconfirmed,
		Changes: h.changes(run), Counters: counters,
	}
	links, compared := h.linkChanges(run)
	c.Figures, c.ComparedLinks = append(c.Figures, links...), compared
	c.Changes = append(c.Changes, h.Fabric.compare(rec.Topology).changes(whole(rec))...)
	c.Compared, c.Notes = h.coverage(run)
	if len(saturated) > 0 {
		c.Notes = append(c.Notes, record.FoldPorts(saturated)+": an error counter is saturated, so its rise is unknown")
	}
	return c
}

func (h *History) changes(run *run) (changes []record.Change) {
	cables := run.Topology.ByPort()
	for _, host := range run.Hosts {
		was, triedBefore := h.Reached[host.Name]
		if is, tried := wasReached(host); tried && triedBefore && is != was {
			words := map[bool]string{true: "reachable", false: "unreachable"}
			changes = append(changes, record.Change{What: "connection", Host: host.Name, Before: words[was], After: words[is]})
		}
		if known := h.Hosts[host.Name]; known != nil && wasRead(known.Host) && wasRead(host) {
			changes = append(changes, hostChanges(known.Host, host, [2]map[string]record.Attachment{known.Cables, cables})...)
		}
	}
	return append(changes, h.rosterChanges(run)...)
}

// rosterChanges finds none between runs that share no host, which are of two clusters.
func (h *History) rosterChanges(run *run) []record.Change {
	before := h.Rosters[scope(run.Record)]
	if !slices.ContainsFunc(before, func(name string) bool { return run.hosts[name].Name != "" }) {
		return nil
	}
	return rosterChanges(before, roster(run.Record), whole(run.Record))
}

// departed returns the hosts that were taken out of the inventory.
func (h *History) departed(run *run) map[string]bool {
	gone := map[string]bool{}
	for _, change := range h.rosterChanges(run) {
		gone[change.Host] = change.After == ""
	}
	return gone
}

// previous returns what a figure is compared with. That is the usual one, so that small steps add up,
// until the participant has fallen below it: a port that stays slow is news only once.
func (h *History) previous(c *seriesHistory, g record.Participant, minShare float64) point {
	usual := c.before(g)
	if usual.Figure == 0 || h.pinned {
		return usual
	}
	if latest := c.latest(c.Tracks[g]); latest.Figure > 0 && score(g, latest.Figure) < minShare*score(g, usual.Figure) {
		return latest
	}
	return usual
}

// before returns what a participant usually does: its baseline, or else its latest figure.
func (c *seriesHistory) before(g record.Participant) point {
	t := c.Tracks[g]
	switch {
	case t == nil:
		return point{}
	case t.Last.Figure > 0:
		return t.reference(g)
	}
	return c.latest(t)
}

func (h *History) figureChanges(run *run) (changes []record.FigureChange) {
	for _, s := range run.series() {
		c := h.Courses[s.Settings]
		if c == nil || !s.Judged {
			continue
		}
		noiseShare := c.noiseShare()
		moved := map[record.Participant]record.FigureChange{}
		for g, best := range s.Bests() {
			soft := run.ports[g.Port].Soft
			share := minShare(g, soft, noiseShare)
			before, after := h.previous(c, g, share), *best.Figure()
			if before.Figure == 0 || soft && s.Metric.Name == record.Latency {
				continue
			}
			if ratio := score(g, after) / score(g, before.Figure); ratio < share || ratio > 1/share {
				moved[g] = record.FigureChange{Port: g.Port, Tool: s.Tests[0].Tool, Measure: g.Measure, Before: before.Figure, After: after, Worse: ratio < 1, Baseline: before.Run}
			}
		}
		for _, g := range slices.SortedFunc(maps.Keys(moved), inPortOrder) {
			heldBack := func(partner record.Participant) bool {
				// A partner that never did better sets the pace, and so does one with a fault or with more against it.
				usual := c.before(partner).Figure
				return usual > 0 && score(g, moved[g].After) >= minShare(g, run.ports[g.Port].Soft, noiseShare)*score(g, usual) ||
					len(run.slowingFaults(g.Port)) == 0 && (len(run.slowingFaults(partner.Port)) > 0 ||
						moved[partner].Worse && len(partners(s, g)) == 1 && len(partners(s, partner)) > 1)
			}
			if others := partners(s, g); !moved[g].Worse || len(others) == 0 || lists.Count(others, heldBack) < len(others) {
				changes = append(changes, moved[g])
			}
		}
	}
	return changes
}

// slowingFaults returns the findings on a port that can account for a low figure.
func (r *run) slowingFaults(port string) []*record.Finding {
	return slices.DeleteFunc(r.against.On(port), func(f *record.Finding) bool {
		return !failing(f) && !f.Code.Kind().Slow && !f.Code.Kind().Caps
	})
}

// partners returns those with whom a participant of pairs got a figure.
func partners(s *record.Series, g record.Participant) (others []record.Participant) {
	for _, test := range s.TestsOf[g] {
		if ends := test.Participants(); len(test.Members) == 0 && test.Figure() != nil {
			others = append(others, ends[1-slices.Index(ends, g)])
		}
	}
	return lists.Distinct(others)
}

func inPortOrder(a, b record.Participant) int {
	return cmp.Or(hostlist.Compare(a.Port, b.Port), cmp.Compare(b.Measure, a.Measure))
}

// coverage counts the ports whose figures were compared, and says why others were not.
func (h *History) coverage(run *run) (ports int, notes []string) {
	compared, measured := make(map[string]bool, len(run.ports)), make(map[string]bool, len(run.ports))
	for _, s := range run.series() {
		c, lacking := h.Courses[s.Settings], map[string]bool{}
		for g := range s.Bests() {
			measured[g.Port] = true
			if s.Judged && c != nil && c.before(g).Figure > 0 {
				compared[g.Port] = true
			} else {
				lacking[g.Port] = true
			}
		}
		switch {
		case !s.Judged:
		case c == nil:
			notes = append(notes, fmt.Sprintf("no earlier figures have the settings %q", s.Settings))
		case len(lacking) > 0:
			notes = append(notes, fmt.Sprintf("%s: no earlier figure of %s", foldSet(lacking), s.Tests[0].Tool))
		}
	}
	if lapsed := h.lapsed(run, measured); len(lapsed) > 0 {
		notes = append(notes, foldSet(lapsed)+": measured before, and not now")
	}
	return len(compared), notes
}

// lapsed returns the ports that the previous run measured and this one did not.
func (h *History) lapsed(run *run, measured map[string]bool) map[string]bool {
	lapsed := map[string]bool{}
	for _, c := range h.Courses {
		for g, t := range c.Tracks {
			if !measured[g.Port] && c.latest(t).Run == h.Previous.ID && (h.pinned || run.hosts[record.HostOf(g.Port)].Name != "") {
				lapsed[g.Port] = true
			}
		}
	}
	return lapsed
}

func foldSet(ports map[string]bool) string {
	return record.FoldPorts(slices.SortedFunc(maps.Keys(ports), hostlist.Compare))
}
