package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// Status returns what is open now. unreadable are the ids of the runs that the history had to do without.
func (h *History) Status(now time.Time, unreadable []string) *record.Status {
	s := &record.Status{Schema: record.Schema, Unreadable: lists.Filter(unreadable, func(id string) bool { return id > h.Surveyed.ID })}
	for _, open := range h.Open {
		if culprits := open.unproved(); len(culprits) > 0 {
			s.Add(record.OpenFinding{Finding: open.about(culprits), Run: open.Run, Seen: open.SeenBy}, now)
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(h.Untested), hostlist.Compare) {
		untested := h.Untested[name]
		if untested.AwayUntil != "" {
			untested.Tolerated = untested.AwayUntil >= now.Format(time.DateOnly)
		}
		s.Untested = append(s.Untested, untested)
	}
	if h.Measured.ID != "" {
		s.Measured = new(h.Measured)
	}
	if h.Surveyed.ID != "" {
		s.Surveyed = new(h.Surveyed)
	}
	return s
}

// surveys reports whether the run measured the whole cluster, as far as it could. A playbook may be meant for a part.
func surveys(r *run) bool {
	return r.Run.Kind == record.KindValidate && whole(r.Record) && r.Counts.Measured > 0 && isCompared(r) && !r.loopsBack() && !followsUp(r)
}

// loopsBack reports whether the tests met no cable.
func loopsBack(tests []record.Test) bool {
	return len(tests) > 0 && !slices.ContainsFunc(tests, func(test record.Test) bool { return test.Client != test.Server || len(test.Members) > 0 })
}

// followsUp reports whether the run measured ports only where a collective cast doubt on them.
func followsUp(r *run) bool {
	ran := func(module string) bool {
		return slices.ContainsFunc(r.Tasks, func(task record.Task) bool { return task.Module == module })
	}
	return ran(collectiveModule) && !ran(testModule)
}

// isCompared reports whether the run becomes the one that the next is compared with.
func isCompared(r *run) bool {
	return r.validates && r.Run.Kind != record.KindRecheck && !r.Run.CheckMode && !cutShort(r.Record) && !r.misdated
}

// enterOpen is for every run: whatever it was meant for and however it ended, what it found is open.
func (h *History) enterOpen(run *run) {
	v := h.review(run)
	if h.Open, h.Closed = v.open, orEmpty(h.Closed); len(v.closed) > 0 {
		h.Closed[run.Run.ID] = slices.Min(v.closed)
	}
	h.enterRepairs(run, v.mended)
	if run.Run.CheckMode || run.misdated || run.Run.Kind == record.KindWatch {
		return
	}
	h.enterAcknowledged(run)
	h.enterModules(run)
	h.Sheet = cmp.Or(run.Acceptance, h.Sheet)
	if run.validates {
		h.enterUntested(run)
		h.enterAway(run)
	}
	if run.Counts.Measured > 0 && !cutShort(run.Record) {
		h.Measured = run.Run.Ref()
	}
	if surveys(run) || isCompared(run) && whole(run.Record) && run.Counts.Measured > 0 && len(run.Hosts) >= len(h.Hosts) && !run.loopsBack() && !followsUp(run) {
		h.Surveyed = run.Run.Ref()
	}
}

func (h *History) enterUntested(run *run) {
	// A port that passed or failed is known, and so is its host.
	known, failed, loopback := map[string]bool{}, map[string]bool{}, run.loopsBack()
	for _, result := range run.Results {
		failed[result.Name()] = result.Failing || result.Result == record.ResultFail
		if len(result.Passed) > 0 && !loopback || failed[result.Name()] || run.ports[result.Port].Unused {
			known[result.Name()], known[result.Host] = true, true
		}
	}
	h.Untested = orEmpty(h.Untested)
	all := surveys(run)
	collected := lists.Set(run.CollectiveHosts())
	maps.DeleteFunc(h.Untested, func(name string, open record.OpenUntested) bool {
		return all && !run.skipped(name) || (known[name] && !open.Collective || collected[name] && open.Collective) && !cutShort(run.Record)
	})
	leave := func(untested record.Untested, tolerated bool) {
		if earlier, listed := h.Untested[untested.Name()]; !failed[untested.Name()] && (!listed || earlier.Tolerated || !tolerated) {
			h.Untested[untested.Name()] = record.OpenUntested{Untested: untested, Run: run.Run.ID, Tolerated: tolerated}
		}
	}
	// To stop a run takes nothing from what earlier ones proved.
	counts := func(host string) bool { return !cutShort(run.Record) || run.Run.TimedOut || h.Hosts[host] == nil }
	for _, untested := range run.Untested {
		// Nor does a limit that leaves a host without partners.
		if counts(untested.Host) && (!untested.NoPartner || whole(run.Record) || h.Hosts[untested.Host] == nil) {
			leave(untested, !run.Run.CoverageShort && !cutShort(run.Record))
		}
	}
	for _, host := range run.Hosts {
		lost := host.Status == record.HostUnreachable || host.Status == record.HostFailed || run.Run.Error != "" || cutShort(run.Record)
		if lost && !known[host.Name] && counts(host.Name) {
			leave(record.Untested{Host: host.Name, Reason: cmp.Or(host.Error, "the run ended before it was measured")}, false)
		}
	}
}

// enterAway puts a host's acknowledgement in the place of all that it awaited.
func (h *History) enterAway(run *run) {
	away := run.Away()
	maps.DeleteFunc(h.Untested, func(_ string, u record.OpenUntested) bool { return away[u.Host] != "" })
	for host, until := range away {
		untested := record.Untested{Host: host, Reason: "unreachable, and acknowledged until " + until}
		h.Untested[host] = record.OpenUntested{Untested: untested, Run: run.Run.ID, Tolerated: true, AwayUntil: until}
	}
}

// Inherit takes over from another history of the same folder what that last saw before a time, unless it is open here.
// So a fault outlasts the loss of its report. With proofs, what the other knew to be fixed is so here too.
func (h *History) Inherit(other *History, before time.Time, proofs bool) {
	isDue := func(open openFinding) bool { return open.Seen.Before(before) }
	due := lists.Filter(other.Open, isDue)
	if other.Open = slices.DeleteFunc(other.Open, isDue); len(due) == 0 {
		return
	}
	index := h.openIndex()
	var inherited []openFinding
	for _, open := range due {
		var lacking []string
		for _, culprit := range open.Finding.CulpritsOrNone() {
			switch own := index.find(open.Finding.Code, culprit); {
			case open.Proved[culprit] && own != nil && proofs:
				own.Proved = orEmpty(own.Proved)
				own.Proved[culprit] = true
			case !open.Proved[culprit] && (own == nil || isFault(&open.Finding) && !isFault(&own.Finding)):
				lacking = append(lacking, culprit)
			}
		}
		if len(lacking) > 0 {
			open.SeenBy = cmp.Or(open.SeenBy, open.Since)
			inherited = append(inherited, open.narrowed(lacking))
		}
	}
	h.Open = append(h.Open, inherited...)
}

// TakeOpen replaces all that the history knows of open findings, and keeps its figures and hosts.
func (h *History) TakeOpen(from *History) {
	h.Open, h.Closed, h.Untested, h.Acknowledged = from.Open, from.Closed, from.Untested, from.Acknowledged
	h.Measured, h.Surveyed, h.Repairs = from.Measured, from.Surveyed, from.Repairs
}
