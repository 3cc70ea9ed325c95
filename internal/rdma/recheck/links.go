package recheck

import (
	"cmp"
	"fmt"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
)

// openLink is a fault between switches, and the run that tells of its surroundings.
type openLink struct {
	record.RecheckedLink
	source *view
}

// isFault also holds of a failure that a recheck excused, which is open all the same.
func isFault(f record.Finding) bool { return f.Fails() || f.Excused }

func (w *openPorts) addLink(link record.RecheckedLink) {
	if !slices.ContainsFunc(w.links, func(open openLink) bool { return sameFault(open.RecheckedLink, link.Finding) }) {
		w.links = append(w.links, openLink{link, w.view})
	}
}

// sameFault reports whether a finding adds nothing to a row.
func sameFault(link record.RecheckedLink, f record.Finding) bool {
	return link.Finding.Summary == f.Summary || link.Located().Overlaps(f) && (isFault(link.Finding) || !isFault(f)) &&
		!slices.ContainsFunc(f.SwitchPorts, func(end record.Attachment) bool { return !slices.Contains(link.SwitchPorts, end) })
}

// rowOf returns a fault as it stands before a recheck. It has no Hosts if the run knows of none that could test it.
func (v *view) rowOf(f record.Finding) record.RecheckedLink {
	f = v.DescribeCrossings([]record.Finding{f})[0]
	f.Directions = v.links().Suffering(f)
	link := record.RecheckedLink{SwitchPorts: f.SwitchPorts, Finding: f, BeforeGbps: v.least(f)}
	for _, place := range f.Directions {
		link.MinGbps = max(link.MinGbps, v.links().Floor(place))
	}
	// The others are partners, so that one that is busy can be passed over.
	if hosts, _ := v.hostsAcross(f); len(f.SwitchPorts) > 0 {
		link.Hosts = hosts[:min(len(hosts), 2)]
	} else {
		link.Hosts = hostsOfPairs(f.Pairs)
	}
	return link
}

func hostsOfPairs(pairs []record.FailedPair) []string {
	return lists.Distinct(lists.FlatMap(pairs, func(pair record.FailedPair) []string {
		return []string{record.HostOf(pair.Client), record.HostOf(pair.Server)}
	}))
}

// least is the lowest figure among the directions of a finding's links, or among the tests of its pairs.
func (v *view) least(f record.Finding) (gbps *float64) {
	figures := lists.Map(f.LinkPlaces(), func(place string) *float64 { return v.links().Results[place].Gbps })
	for _, test := range v.Tests {
		if slices.ContainsFunc(f.Pairs, func(pair record.FailedPair) bool { return pair.Client == test.Client && pair.Server == test.Server }) {
			figures = append(figures, test.Gbps)
		}
	}
	for _, figure := range figures {
		if figure != nil && (gbps == nil || *figure < *gbps) {
			gbps = figure
		}
	}
	return gbps
}

func (p *Plan) beginLinks(chosen map[string]bool, note string) []record.RecheckedLink {
	return lists.Map(p.links, func(open openLink) record.RecheckedLink {
		link := open.RecheckedLink
		link.Outcome, link.AfterGbps, link.Notes = record.OutcomeNotMeasured, nil, []string{note}
		if link.LeftOut = p.Limited && slices.ContainsFunc(link.Hosts, func(host string) bool { return !chosen[host] }); link.LeftOut {
			link.Notes = []string{"--limit left it out"}
		}
		return link
	})
}

// follow returns each fault with the names and ports that its links have in a topology.
func (p *Plan) follow(now *record.Topology) (faults []record.Finding, where []history.Whereabouts) {
	cablings := map[*view]*history.Cabling{}
	for _, open := range p.links {
		if cablings[open.source] == nil {
			own := lists.Filter(p.links, func(other openLink) bool { return other.source == open.source })
			cablings[open.source] = history.CompareCabling(open.source.Topology, lists.Map(own, func(l openLink) record.Finding { return l.Finding }), now)
		}
		f, its := cablings[open.source].Follow(open.Finding)
		faults, where = append(faults, f), append(where, its)
	}
	return faults, where
}

// Follow adds to what a task learnt of the topology where the recheck's links are now, so that the tests can find them, and which are gone.
func (p *Plan) Follow(r *record.Recheck, learnt *record.Update) {
	learnt.Recheck = new(*r)
	learnt.Recheck.Links = slices.Clone(r.Links)
	faults, where := p.follow(learnt.Topology)
	for i, f := range faults {
		if learnt.Recheck.Links[i].SwitchPorts = f.SwitchPorts; !r.Links[i].LeftOut {
			learnt.Findings = append(learnt.Findings, where[i].Gone...)
		}
	}
}

// takesUp reports whether a finding is of a fault between switches that the recheck is for.
func takesUp(r *record.Recheck, f record.Finding) bool {
	return slices.ContainsFunc(r.Links, func(link record.RecheckedLink) bool { return !link.LeftOut && link.Located().Overlaps(f) })
}

// LinksDoubted reports whether more hosts might prove a link that a task's tests did not, or tell it from its neighbours.
func LinksDoubted(known *record.Record, learnt record.Update) bool {
	return slices.ContainsFunc(known.Recheck.Links, func(link record.RecheckedLink) bool {
		decided := func(f record.Finding) bool { return isFault(f) && !f.Undecided && link.Located().Overlaps(f) }
		return !link.LeftOut && !slices.ContainsFunc(slices.Concat(known.Findings, learnt.Findings), decided) &&
			slices.ContainsFunc(link.Located().LinkPlaces(), func(place string) bool {
				traffic, present := learnt.Traffic[place]
				return present && !traffic.Proved && !known.Traffic[place].Proved
			})
	})
}

// links judges the faults between switches, and adds those that failed the recheck's own tests.
func (j judge) links() []record.RecheckedLink {
	rows := slices.Clone(j.now.Recheck.Links[:len(j.Plan.links)])
	faults, where := j.follow(j.now.Topology)
	for i := range rows {
		if !rows[i].LeftOut {
			rows[i].SwitchPorts, rows[i].Finding.SwitchIDs = faults[i].SwitchPorts, faults[i].SwitchIDs
			j.link(&rows[i], where[i])
		}
	}
	for _, f := range j.now.Findings {
		if f.BetweenSwitches() && f.Fails() && !takesUp(j.now.Recheck, f) {
			row := j.now.rowOf(f)
			row.Outcome, row.BeforeGbps, row.AfterGbps = record.OutcomeNewlyFailing, nil, row.BeforeGbps
			rows = append(rows, row)
		}
	}
	return rows
}

func (j judge) link(link *record.RecheckedLink, where history.Whereabouts) {
	was, f := link.Finding, link.Located()
	link.AfterGbps, link.Notes = j.now.least(f), nil
	if len(was.SwitchPorts) == 2 && !slices.Equal(was.SwitchPorts, link.SwitchPorts) {
		link.Notes = append(link.Notes, "it was the link from "+record.LinkName(was.SwitchPorts[0], was.SwitchPorts[1]))
	}
	again := lists.Filter(j.now.Findings, func(now record.Finding) bool { return now.Gravity() != record.SeverityInfo && f.Overlaps(now) })
	link.Notes = append(link.Notes, lists.Map(again, func(now record.Finding) string { return now.Summary })...)
	failing := slices.ContainsFunc(again, isFault)
	link.Finding.Pairs = j.now.unproved(was.Pairs)
	switch doubt := j.linkDoubt(*link, where); {
	case failing && isFault(was):
		link.Outcome = record.OutcomeStillFailing
		if len(was.Pairs) > 0 {
			link.Finding.Pairs = lists.Distinct(slices.Concat(link.Finding.Pairs, j.now.DescribeCrossings(again)[0].Pairs))
			link.Hosts = hostsOfPairs(link.Finding.Pairs)
		}
	case failing:
		link.Outcome = record.OutcomeNewlyFailing
	case doubt != "":
		link.Outcome, link.Notes = record.OutcomeNotMeasured, append(link.Notes, doubt)
	case len(again) > 0 && !isFault(was):
		link.Outcome = record.OutcomeWarned
	default:
		link.Outcome = record.OutcomeFixed
	}
}

// linkDoubt says why a fault between switches that did not show again has not been proved fixed, or "".
func (j judge) linkDoubt(link record.RecheckedLink, where history.Whereabouts) string {
	f := link.Finding
	switch {
	case j.now.Run.CheckMode:
		return "check mode sends no traffic"
	case slices.ContainsFunc(j.now.Findings, func(now record.Finding) bool { return slices.Contains(now.IgnoredCodes, f.Code) }):
		return string(f.Code) + " is ignored"
	case len(f.Pairs) > 0:
		return fmt.Sprintf("the path from %s to %s was not proved: that takes a pass on the same path, or else %d between the same switches or hosts, and no failure",
			f.Pairs[0].Client, f.Pairs[0].Server, record.EnoughSamples)
	case where.Unseen:
		return "its switches could not be asked"
	case !j.now.checked.Reread(f.Readings, record.Port{}):
		return notReread
	case f.DiffersFromPlan() && !j.now.checked.Confirms(link.Located().Culprits()...):
		return planUnconfirmed
	case len(f.SwitchPorts) > 0 && len(f.Directions) == 0 && j.now.provesNoLinks():
		return ""
	}
	for _, place := range link.Located().LinkPlaces() {
		switch now, isLink := j.now.links().Results[place]; {
		case f.DiffersFromPlan() && !isLink: // The cable leads to a node, and no test crosses it.
		case !now.Proved:
			return "the way from " + place + " was not proved: " + cmp.Or(now.Reason, "it is not linked")
		case now.Gbps != nil && *now.Gbps < sameFloor*link.MinGbps && !j.floorGiven():
			return fmt.Sprintf("no test held it to its earlier threshold of %.1f Gb/s: the hosts across it have slower links now", link.MinGbps)
		}
	}
	return ""
}

// provesNoLinks reports whether tests passed and none is known to have crossed a link, as where the routes cannot be read.
// What the switches showed must then be judged by the switches.
func (v *view) provesNoLinks() bool {
	crossed := func(test record.Test) bool {
		return test.Passed() && test.Metric == record.Bandwidth && len(test.Path) == 0 && test.Sample
	}
	return slices.ContainsFunc(v.Tests, crossed) && len(v.links().Tests) == 0
}
