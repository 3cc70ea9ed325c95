package history

import (
	"slices"
	"sync"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

// Unproved returns a filter of a finding's Pairs, for those whose way the run has not shown to be healthy. That takes
// the same pair on the same path, or else enough tests between the same switches or hosts; and none may fail.
func Unproved(rec *record.Record) func([]record.FailedPair) []record.FailedPair {
	isUnproved := sync.OnceValue(func() func(record.FailedPair) bool { return unprovedIn(rec) })
	return func(pairs []record.FailedPair) []record.FailedPair {
		return lists.Filter(pairs, func(pair record.FailedPair) bool { return isUnproved()(pair) })
	}
}

func unprovedIn(rec *record.Record) func(record.FailedPair) bool {
	attached, routed := rec.Topology.ByPort(), map[string]bool{}
	for _, host := range rec.Hosts {
		for _, port := range host.Ports {
			routed[port.ID] = port.LinkLayer == rdma.InfiniBand
		}
	}
	way := func(client, server string) [2]string {
		if from, to := attached[client].Switch, attached[server].Switch; from != "" && to != "" && from != to {
			return [2]string{from, to}
		}
		return [2]string{client, server}
	}
	passes, repeated := map[[2]string]int{}, map[record.FailedPair]bool{}
	for _, test := range rec.Tests {
		if test.Passed() && test.Metric == record.Bandwidth && (test.SizeBytes == 0 || test.SizeBytes >= test.Metric.Kind().SmallestJudged) {
			pair := record.FailedPair{Client: test.Client, Server: test.Server, FlowLabel: test.FlowLabel}
			// A fixed path counts once, however often it is tested.
			if fixed := routed[test.Client] || test.FlowLabel != 0; fixed && !repeated[pair] || !fixed && test.Sample {
				passes[way(test.Client, test.Server)]++
				repeated[pair] = fixed
			}
		}
	}
	failed := lists.Set(lists.Map(rec.FailedAcross(), func(pair record.FailedPair) [2]string { return way(pair.Client, pair.Server) }))
	return func(pair record.FailedPair) bool {
		its := way(pair.Client, pair.Server)
		return failed[its] || !repeated[pair] && passes[its] < record.EnoughSamples
	}
}

// crossings has the places of the findings between switches, by each end of their links. Those of unknown links are under the zero end.
type crossings map[record.Attachment][]int

func endsOrNone(f record.Finding) []record.Attachment {
	if len(f.SwitchPorts) == 0 {
		return []record.Attachment{{}}
	}
	return f.SwitchPorts
}

func crossingsOf(findings []record.Finding) crossings {
	c := crossings{}
	for i, f := range findings {
		if f.BetweenSwitches() {
			for _, end := range endsOrNone(f) {
				c[end] = append(c[end], i)
			}
		}
	}
	return c
}

// near returns in order the places of the findings that may overlap f.
func (c crossings) near(f record.Finding) []int { return lists.Places(c, endsOrNone(f)...) }

// describe returns one of the run's findings with what a later run needs to know it again.
func (e *examined) describe(place int) record.Finding {
	if e.described == nil {
		e.described = e.DescribeCrossings(e.Findings)
	}
	return e.described[place]
}

// followLinks gives an open finding between switches the names that its links have in the run.
func (e *examined) followLinks(open openFinding) openFinding {
	if !open.Finding.BetweenSwitches() || e.Topology == nil {
		return open
	}
	was, stood := open.Finding, map[string]standing{}
	open.Finding, _ = e.cabling().Follow(was)
	renamed := map[string]string{}
	for i, place := range was.SwitchPorts {
		is := open.Finding.SwitchPorts[i].Place()
		renamed[place.Place()], stood[is] = is, open.Stood[place.Place()]
	}
	open.Stood, open.Suffering = stood, lists.Map(open.Suffering, func(place string) string { return renamed[place] })
	if len(open.Proved) > 0 {
		open.Proved = lists.Set(open.Finding.CulpritsOrNone())
	}
	return open
}

func (e *examined) cabling() *Cabling {
	if e.followed == nil {
		e.followed = e.history.Fabric.compare(e.Topology)
	}
	return e.followed
}

// openCrossing notes how the links stood, and in which directions they must be proved again.
func (e *examined) openCrossing(open openFinding) openFinding {
	for _, place := range open.Finding.Culprits() {
		open.Stood[place] = e.links().standingOf(place)
	}
	open.Suffering, open.OwnLimits = e.links().Suffering(open.Finding), e.ownLimits[""]
	return open
}

// carryCrossing is carry for a fault between switches, which is one however many links it has. It notes in
// held the places of the run's findings that add nothing to it.
func (v *review) carryCrossing(open openFinding, e *examined, held map[int]bool) {
	f := open.Finding
	again := -1
	// named has the places whose fault a finding of the run takes over.
	named := map[string]bool{}
	for _, i := range e.crossings.near(f) {
		now := e.Findings[i]
		if !tracked(now) || !f.Overlaps(now) {
			continue
		}
		if len(open.Proved) > 0 {
			return
		}
		if isFault(&now) == isFault(&f) && len(now.SwitchPorts) == len(f.SwitchPorts) && !slices.ContainsFunc(now.SwitchPorts, func(end record.Attachment) bool { return !slices.Contains(f.SwitchPorts, end) }) {
			again = i
		}
		if e.mayClear(open) && (isFault(&now) || !isFault(&f)) {
			for _, place := range now.Culprits() {
				named[place] = named[place] || !slices.Contains(open.Suffering, place) || slices.Contains(e.links().Suffering(now), place)
			}
		}
	}
	left := open
	if e.mayClear(open) && !e.ignored[f.Code] && (open.OwnLimits || !e.ownLimits[""]) {
		left.Finding.Pairs = e.unproved(f.Pairs)
	}
	switch {
	case len(open.Proved) > 0:
		v.mend(open, f.CulpritsOrNone(), e)
	case again >= 0 && len(f.SwitchPorts) == 0:
		// Tonight's samples add to the paths that must pass.
		now := e.describe(again)
		left.Finding.Pairs, held[again] = lists.Distinct(slices.Concat(now.Pairs, left.Finding.Pairs)), true
		v.open = append(v.open, e.renew(left, &now))
	case again >= 0 && (!whole(e.Record) || !e.settles(open, named)) && len(e.links().Suffering(e.Findings[again])) <= len(open.Suffering):
		v.open, held[again] = append(v.open, e.renew(open, &e.Findings[again])), true
	case again >= 0 && e.settles(open, named):
	case len(named) == 0 && e.retires(open, ""):
		v.close(open)
	case !e.clearsCrossing(left, len(f.Pairs) > 0, named):
		v.leave(left, f.CulpritsOrNone(), e)
	default:
		if v.close(open); len(named) == 0 {
			v.mend(open, f.CulpritsOrNone(), e)
		}
	}
}

// clearsCrossing takes the finding with only the pairs that are left, if it was sampled.
func (e *examined) clearsCrossing(open openFinding, sampled bool, named map[string]bool) bool {
	f := open.Finding
	if !e.mayClear(open) || e.ignored[f.Code] || !e.checked.Reread(f.Readings, record.Port{}) || f.DiffersFromPlan() && len(named) == 0 && !e.checked.Confirms(f.Culprits()...) {
		return false
	}
	if e.Recheck != nil && !e.Recheck.Of.Started.Before(open.Since.Started) {
		for _, link := range e.Recheck.Links {
			if link.Finding.Code == f.Code && (link.Finding.Summary == f.Summary || len(f.SwitchPorts) > 0 && slices.Equal(link.SwitchPorts, f.SwitchPorts)) {
				// Under the user's own limits it may pass and be as slow as ever.
				faster := link.BeforeGbps == nil || link.AfterGbps == nil || *link.AfterGbps >= clearlyBetter**link.BeforeGbps || len(link.Finding.Directions) == 0 && !sampled
				return link.Outcome == record.OutcomeFixed && (len(e.Recheck.Overrides) == 0 || faster) || len(named) > 0 && e.settles(open, named)
			}
		}
	}
	switch {
	case sampled:
		return len(f.Pairs) == 0
	case len(f.SwitchPorts) == 0 || len(f.SwitchIDs) == 0:
		// An earlier release kept too little of it to ask for more.
		return e.Recheck != nil && e.mends(open, "") || e.clearsFabric(open)
	}
	return e.settles(open, named)
}

// settles reports whether each of a finding's links is named anew, or else is there and proved wherever traffic suffered.
func (e *examined) settles(open openFinding, named map[string]bool) bool {
	f := open.Finding
	if !e.mayClear(open) {
		return false
	}
	return !slices.ContainsFunc(f.Culprits(), func(place string) bool {
		now, present := e.links().Results[place]
		switch {
		case named[place]:
			return false
		case len(open.Suffering) > 0:
			return slices.Contains(open.Suffering, place) && (!now.Proved || !e.linkRecovered(open, now))
		case f.Missing:
			return !present
		}
		// A plan may name a link that no run has seen. The run must then have looked at all.
		return !whole(e.Record) || !present && !e.clearsFabric(open)
	})
}

// linkRecovered reports whether a link that is proved has become faster, and has not only met a lower limit or lighter tests.
func (e *examined) linkRecovered(open openFinding, now record.LinkResult) bool {
	return !slices.ContainsFunc(open.Stood[now.Name()].Figures, func(was record.PortFigure) bool {
		switch {
		case was.Settings != "" && was.Settings != now.Settings:
			return true
		case now.Gbps == nil || surveys(e.run) && (open.OwnLimits || !e.ownLimits[""]):
			return false
		}
		return was.Failed && (*now.Gbps < clearlyBetter*was.Figure || *now.Gbps < nearFloor*was.MinGbps)
	})
}
