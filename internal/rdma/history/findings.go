package history

import (
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/record"
)

const (
	checkModule, testModule, topologyModule = "rdma_check", "rdma_perftest", "rdma_topology"

	active = "ACTIVE"
	// unconfirmedFor is how long a finding is remembered that no run examines.
	unconfirmedFor = 30 * 24 * time.Hour
)

// openFinding is a finding that has not been seen mended, and what it takes to see that.
type openFinding struct {
	Finding record.Finding
	Since   record.RunRef
	Seen    time.Time
	// Settings are those of the tests that must pass.
	Settings []string
	// Module is the one that must run again, or "". Gaps counts what rdma_check could not read.
	Module string
	Gaps   int
	// Proved holds the culprits that a recheck found mended.
	Proved map[string]bool
}

// review is how a run's findings stand to the earlier ones.
type review struct {
	// since has an entry for each of the run's findings, which is nil for a new one.
	since               []*record.RunRef
	mended, unconfirmed []record.Finding
	open                []openFinding
}

// codeAndCulprit is a code against a culprit, which is "" for a finding without any.
type codeAndCulprit struct {
	code    finding.Code
	culprit string
}

func culpritsOf(f record.Finding) []string {
	if culprits := f.Culprits(); len(culprits) > 0 {
		return culprits
	}
	return []string{""}
}

// tracked leaves out the notes, and what is said of the acknowledgements themselves.
func tracked(f record.Finding) bool {
	return f.Gravity() != record.SeverityInfo && !f.Code.IsFrom(finding.Run)
}

// faultIndex finds a fault by its culprit. A fault of a whole host shows in some
// runs on the host, and in others on its ports.
type faultIndex[T any] struct{ exact, onPortOf map[codeAndCulprit]T }

func newFaultIndex[T any]() faultIndex[T] {
	return faultIndex[T]{map[codeAndCulprit]T{}, map[codeAndCulprit]T{}}
}

func (c faultIndex[T]) add(f record.Finding, culprit string, item T) {
	c.exact[codeAndCulprit{f.Code, culprit}] = item
	if len(f.Ports) > 0 {
		c.onPortOf[codeAndCulprit{f.Code, record.HostOf(culprit)}] = item
	}
}

func (c faultIndex[T]) find(f record.Finding, culprit string) (item T, found bool) {
	if item, found = c.exact[codeAndCulprit{f.Code, culprit}]; found {
		return item, true
	}
	if len(f.Ports) > 0 {
		item, found = c.exact[codeAndCulprit{f.Code, record.HostOf(culprit)}]
	} else {
		item, found = c.onPortOf[codeAndCulprit{f.Code, culprit}]
	}
	return item, found
}

func (h *History) review(run *run) review {
	earlier, current := newFaultIndex[*openFinding](), newFaultIndex[bool]()
	for i, open := range h.Open {
		for _, culprit := range culpritsOf(open.Finding) {
			if !open.Proved[culprit] {
				earlier.add(open.Finding, culprit, &h.Open[i])
			}
		}
	}
	v, examined := review{since: make([]*record.RunRef, len(run.Findings))}, h.examinedBy(run)
	for i, f := range run.Findings {
		if !tracked(f) {
			continue
		}
		for _, culprit := range culpritsOf(f) {
			current.add(f, culprit, true)
		}
		v.since[i] = lastingSince(f, earlier)
		open := examined.open(f)
		switch {
		case v.since[i] != nil:
			open.Since = *v.since[i]
		case h.pinned && f.Since != nil:
			open.Since = *f.Since
		}
		v.open = append(v.open, open)
	}
	gone := h.departed(run)
	for _, open := range h.Open {
		var mended, unconfirmed []string
		for _, culprit := range culpritsOf(open.Finding) {
			switch _, lasts := current.find(open.Finding, culprit); {
			case lasts || gone[culprit] || gone[record.HostOf(culprit)]:
			case len(open.Finding.Ports) > 0 && wasRead(run.hosts[record.HostOf(culprit)]) && run.ports[culprit].ID == "":
				// The port has another name now, or its loss is the news.
			case open.Proved[culprit] || examined.clears(open, culprit):
				mended = append(mended, culprit)
			default:
				unconfirmed = append(unconfirmed, culprit)
			}
		}
		if len(mended) > 0 {
			v.mended = append(v.mended, open.about(mended))
		}
		if len(unconfirmed) > 0 && (h.pinned || run.Run.Started.Sub(open.Seen) <= unconfirmedFor) {
			open.Finding, open.Proved = open.about(unconfirmed), nil
			v.unconfirmed, v.open = append(v.unconfirmed, open.Finding), append(v.open, open)
		}
	}
	return v
}

func (o openFinding) about(culprits []string) record.Finding {
	f := o.Finding.Narrowed(culprits)
	f.New, f.Since = false, &o.Since
	return f
}

// lastingSince returns nil if the finding has a culprit that is new, or that was only warned of and now fails.
func lastingSince(f record.Finding, earlier faultIndex[*openFinding]) (since *record.RunRef) {
	for _, culprit := range culpritsOf(f) {
		open, found := earlier.find(f, culprit)
		if !found || failing(&f) && !failing(&open.Finding) {
			return nil
		}
		if since == nil || open.Since.Started.Before(since.Started) {
			since = new(open.Since)
		}
	}
	return since
}

func (h *History) enterRecheck(rec *record.Record) {
	if rec.Recheck == nil {
		return
	}
	well := map[string]bool{}
	for _, port := range rec.Recheck.Ports {
		// A port that passed may still be warned of.
		passed := port.Outcome.Passed() && len(port.After.Codes) == 0
		others, seen := well[port.Host]
		well[port.Port], well[port.Host] = passed, passed && (others || !seen)
	}
	for i := range h.Open {
		open := &h.Open[i]
		// A recheck of an old report says nothing of what was found since.
		if rec.Recheck.Of.Started.Before(open.Since.Started) {
			continue
		}
		for _, culprit := range open.Finding.Culprits() {
			if passed, rechecked := well[culprit]; rechecked {
				if open.Proved == nil {
					open.Proved = map[string]bool{}
				}
				open.Proved[culprit] = passed
			}
		}
	}
}
