package history

import (
	"fmt"
	"slices"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const (
	checkModule, testModule, topologyModule = "rdma_check", "rdma_perftest", "rdma_topology"

	collectiveModule = "rdma_nccl"
	active           = "ACTIVE"
	// unconfirmedFor is how long a warning is remembered that no run examines. A failure has no such end.
	unconfirmedFor = 30 * 24 * time.Hour
)

// openFinding is a finding that has not been seen fixed, and what it takes to see that.
type openFinding struct {
	Finding record.Finding
	Since   record.RunRef
	// Seen and Ended are the start and the end of the latest run that had it, which is SeenBy.
	Seen, Ended time.Time
	SeenBy      record.RunRef
	// Run is the id of the run that the rest is of.
	Run string
	// Settings are those of the tests that must pass.
	Settings []string
	// Module is the one that must run again, or "". Gaps counts what rdma_check could not read.
	Module string
	Gaps   int
	// Peers counts the hosts that were without it, and OwnLimits marks limits that the user gave.
	Peers     int
	OwnLimits bool
	// Stood has the ports of the culprits.
	Stood map[string]standing
	// Suffering has the directions of links in which traffic showed it.
	Suffering []string
	// Proved holds the culprits that were found fixed by a run that has no comparison to say so.
	Proved map[string]bool
}

// review is how a run's findings stand to the earlier ones.
type review struct {
	// since has an entry for each of the run's findings, which is nil for a new one.
	since               []*record.RunRef
	mended, unconfirmed []record.Finding
	open                []openFinding
	// closed has the first run of each failure that is open no longer.
	closed []string
}

func accusation(code finding.Code, culprit string) record.Accusation {
	return record.Accusation{Code: code, Culprit: culprit}
}

// tracked leaves out the notes, and what is said of the acknowledgements themselves.
func tracked(f record.Finding) bool {
	return f.Gravity() != record.SeverityInfo && !f.Code.IsFrom(finding.Run)
}

// isFault also holds of the failure that a recheck excused as none of its business.
func isFault(f *record.Finding) bool { return failing(f) || f.Excused }

// faultIndex finds a fault by its culprit, and of two the graver. A fault of a whole host
// shows in some runs on the host, and in others on its ports.
type faultIndex[T any] struct {
	exact, onPortOf map[record.Accusation]*T
	findingOf       func(*T) *record.Finding
}

func newFaultIndex[T any](findingOf func(*T) *record.Finding) faultIndex[T] {
	return faultIndex[T]{map[record.Accusation]*T{}, map[record.Accusation]*T{}, findingOf}
}

func (c faultIndex[T]) add(culprit string, item *T) {
	f := c.findingOf(item)
	put := func(items map[record.Accusation]*T, key record.Accusation) {
		if items[key] == nil || isFault(f) || !isFault(c.findingOf(items[key])) {
			items[key] = item
		}
	}
	if put(c.exact, accusation(f.Code, culprit)); record.IsPort(culprit) {
		put(c.onPortOf, accusation(f.Code, record.HostOf(culprit)))
	}
}

func (c faultIndex[T]) find(code finding.Code, culprit string) *T {
	if item := c.exact[accusation(code, culprit)]; item != nil {
		return item
	}
	if record.IsPort(culprit) {
		return c.exact[accusation(code, record.HostOf(culprit))]
	}
	return c.onPortOf[accusation(code, culprit)]
}

func (h *History) openIndex() faultIndex[openFinding] { return indexOf(h.Open) }

func indexOf(all []openFinding) faultIndex[openFinding] {
	index := newFaultIndex(func(open *openFinding) *record.Finding { return &open.Finding })
	for i, open := range all {
		for _, culprit := range open.unproved() {
			index.add(culprit, &all[i])
		}
	}
	return index
}

func (o openFinding) unproved() []string {
	return lists.Filter(o.Finding.CulpritsOrNone(), func(culprit string) bool { return !o.Proved[culprit] })
}

func (h *History) review(run *run) review {
	v, examined := review{since: make([]*record.RunRef, len(run.Findings))}, h.examinedBy(run)
	all := lists.Map(h.Open, examined.followLinks)
	earlier, current := indexOf(all), newFaultIndex(lists.Self[*record.Finding])
	for i, f := range run.Findings {
		if tracked(f) {
			for _, culprit := range f.CulpritsOrNone() {
				current.add(culprit, &run.Findings[i])
			}
			v.since[i] = lastingSince(f, earlier)
		}
	}
	held, heldCrossings := map[record.Accusation]bool{}, map[int]bool{}
	for _, open := range all {
		if open.Finding.BetweenSwitches() {
			v.carryCrossing(open, examined, heldCrossings)
		} else {
			v.carry(open, examined, current, held)
		}
	}
	carried := v.open
	v.open = nil
	for i, f := range run.Findings {
		fresh := lists.Filter(f.CulpritsOrNone(), func(culprit string) bool { return !held[accusation(f.Code, culprit)] })
		if !tracked(f) || len(fresh) == 0 || heldCrossings[i] {
			continue
		}
		open := examined.open(examined.describe(i).Narrowed(fresh), earlier)
		switch {
		case v.since[i] != nil:
			open.Since = *v.since[i]
		case h.pinned && f.Since != nil:
			open.Since = *f.Since
		}
		v.open = append(v.open, open)
	}
	v.open = append(v.open, carried...)
	return v
}

// carry decides what becomes of each culprit of an open finding. It notes in held those of the
// run's findings that add nothing to it.
func (v *review) carry(open openFinding, e *examined, current faultIndex[record.Finding], held map[record.Accusation]bool) {
	var mended, unconfirmed, lasting []string
	f, again, closed := &open.Finding, map[string]*record.Finding{}, false
	for _, culprit := range f.CulpritsOrNone() {
		now := e.follow(open, culprit)
		found := current.find(f.Code, now)
		switch {
		case open.Proved[culprit] && found != nil:
		case open.Proved[culprit]:
			mended = append(mended, culprit)
		case found != nil && e.replaces(open, found, now):
		case found != nil && isFault(found) == isFault(f) && e.isSame(open, found):
			lasting, again[culprit], held[accusation(f.Code, now)] = append(lasting, culprit), found, true
		case e.retires(open, now):
			closed = true
		case !e.clears(open, culprit, now):
			unconfirmed = append(unconfirmed, culprit)
		default:
			if closed = true; found == nil {
				mended = append(mended, culprit)
			}
		}
	}
	if closed {
		v.close(open)
	}
	if len(mended) > 0 {
		v.mend(open, mended, e)
	}
	groups := lists.GroupBy(lasting, func(culprit string) string { return fmt.Sprint(again[culprit].Acknowledged) })
	for i, part := range open.split(groups) {
		alike := groups[i]
		latest := *again[alike[0]]
		if slices.ContainsFunc(alike, func(culprit string) bool { return again[culprit].Problem != latest.Problem }) {
			latest.Problem = "" // The old words are the only ones that hold of all.
		}
		v.open = append(v.open, e.renew(part, &latest))
	}
	if len(unconfirmed) > 0 {
		v.leave(open, unconfirmed, e)
	}
}

func (v *review) close(open openFinding) {
	if isFault(&open.Finding) {
		v.closed = append(v.closed, open.Since.ID)
	}
}

// mend keeps the culprits in mind for the next run that has a comparison, unless this one has.
func (v *review) mend(open openFinding, culprits []string, e *examined) {
	v.mended = append(v.mended, open.about(culprits))
	if !isCompared(e.run) && !e.history.pinned {
		proved := open.narrowed(culprits)
		proved.Proved = lists.Set(culprits)
		v.open = append(v.open, proved)
	}
}

// leave keeps open the culprits that the run did not examine.
func (v *review) leave(open openFinding, culprits []string, e *examined) {
	if isFault(&open.Finding) || e.history.pinned || e.Run.Started.Sub(open.Seen) <= unconfirmedFor {
		v.unconfirmed, v.open = append(v.unconfirmed, open.about(culprits)), append(v.open, e.handOn(open.narrowed(culprits)))
	}
}

func (o openFinding) about(culprits []string) record.Finding {
	f := o.Finding.Narrowed(culprits)
	f.New, f.Since = false, new(o.Since)
	return f
}

func (o openFinding) narrowed(culprits []string) openFinding { return o.split([][]string{culprits})[0] }

// split returns the finding as it concerns each of some parts, which share no culprit.
func (o openFinding) split(parts [][]string) []openFinding {
	if len(parts) == 0 {
		return nil
	}
	split, stoodOf := make([]openFinding, len(parts)), map[string]map[string]standing{}
	for i, f := range o.Finding.Split(parts) {
		f.New, f.Since = false, new(o.Since)
		split[i] = o
		split[i].Finding, split[i].Stood, split[i].Proved = f, map[string]standing{}, nil
		for _, culprit := range parts[i] {
			stoodOf[culprit] = split[i].Stood
		}
	}
	for port, was := range o.Stood {
		for _, culprit := range []string{port, record.HostOf(port), ""} {
			if stood := stoodOf[culprit]; stood != nil {
				stood[port] = was
			}
		}
	}
	return split
}

// lastingSince returns nil if the finding has a culprit that is new, or that was only warned of and now fails.
func lastingSince(f record.Finding, earlier faultIndex[openFinding]) (since *record.RunRef) {
	for _, culprit := range f.CulpritsOrNone() {
		open := earlier.find(f.Code, culprit)
		if open == nil || isFault(&f) && !isFault(&open.Finding) {
			return nil
		}
		if since == nil || open.Since.Started.Before(since.Started) {
			since = new(open.Since)
		}
	}
	return since
}
