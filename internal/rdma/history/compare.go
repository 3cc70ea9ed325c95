package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// Compare says how a run differs from the history, and marks its findings as
// new or lasting. It returns nil if the history is empty.
func (h *History) Compare(rec *record.Record) *record.Comparison {
	if h.Hosts == nil {
		return nil
	}
	run := newRun(rec)
	v := h.review(run)
	for i, since := range v.since {
		finding := &rec.Findings[i]
		finding.New, finding.Since = since == nil && tracked(*finding), since
	}
	counters, saturated := h.counterRises(run)
	c := &record.Comparison{
		Previous: h.Previous, Pinned: h.pinned, Figures: h.figureChanges(run), Mended: v.mended, Unconfirmed: v.unconfirmed,
		Changes: h.changes(run), Counters: counters,
	}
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

// before returns what a gauge is compared with: its baseline, or else its latest figure.
func (c *seriesHistory) before(g gauge) point {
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
	for _, s := range run.series {
		c := h.Courses[s.settings]
		if c == nil || !s.judged {
			continue
		}
		noiseShare := c.noiseShare()
		moved := map[gauge]record.FigureChange{}
		for g, samples := range s.samples {
			before, after, soft := c.before(g), g.best(samples).figure, run.ports[g.Port].Soft
			if before.Figure == 0 || soft && s.latency {
				continue
			}
			if ratio, minShare := g.score(after)/g.score(before.Figure), minShare(g, soft, noiseShare); ratio < minShare || ratio > 1/minShare {
				moved[g] = record.FigureChange{Port: g.Port, Tool: s.tool, Measure: g.Measure, Before: before.Figure, After: after, Worse: ratio < 1, Baseline: before.Run}
			}
		}
		for _, g := range slices.SortedFunc(maps.Keys(moved), inPortOrder) {
			heldBack := func(partner gauge) bool {
				// A partner that never did better sets the pace, and so does one with a fault or with more against it.
				usual := c.before(partner).Figure
				return usual > 0 && g.score(moved[g].After) >= minShare(g, run.ports[g.Port].Soft, noiseShare)*g.score(usual) ||
					len(run.faults(g.Port)) == 0 && (len(run.faults(partner.Port)) > 0 ||
						moved[partner].Worse && partners(s.samples[g]) == 1 && partners(s.samples[partner]) > 1)
			}
			if !moved[g].Worse || slices.ContainsFunc(s.samples[g], func(one sample) bool { return !heldBack(one.partner) }) {
				changes = append(changes, moved[g])
			}
		}
	}
	return changes
}

// faults returns the findings on a port that can account for a low figure.
func (r *run) faults(port string) []*record.Finding {
	return slices.DeleteFunc(r.findingsOn(port), func(f *record.Finding) bool {
		return !failing(f) && !slices.Contains(slownessCodes, f.Code) && f.Code != "pcie_limited"
	})
}

func partners(samples []sample) int {
	seen := map[gauge]bool{}
	for _, s := range samples {
		seen[s.partner] = true
	}
	return len(seen)
}

func inPortOrder(a, b gauge) int {
	return cmp.Or(hostlist.Compare(a.Port, b.Port), cmp.Compare(b.Measure, a.Measure))
}

// coverage counts the ports whose figures were compared, and says why others were not.
func (h *History) coverage(run *run) (ports int, notes []string) {
	compared, measured := map[string]bool{}, map[string]bool{}
	for _, s := range run.series {
		c, lacking := h.Courses[s.settings], map[string]bool{}
		for g := range s.samples {
			measured[g.Port] = true
			if s.judged && c != nil && c.before(g).Figure > 0 {
				compared[g.Port] = true
			} else {
				lacking[g.Port] = true
			}
		}
		switch {
		case !s.judged:
		case c == nil:
			notes = append(notes, fmt.Sprintf("no earlier figures have the settings %q", s.settings))
		case len(lacking) > 0:
			notes = append(notes, fmt.Sprintf("%s: no earlier figure of %s", foldSet(lacking), s.tool))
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
