package history

import (
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const mostRepairs = 200

// Repair is a finding that a test has cleared.
type Repair struct {
	record.Finding
	// By is the run that proved it fixed.
	By record.RunRef
}

// enterRepairs credits the first run that proved each. The next comparison tells of a recheck's repairs again.
func (h *History) enterRepairs(run *run, fixed []record.Finding) {
	for _, f := range fixed {
		credited := lists.Set(lists.FlatMap(h.Repairs, func(r Repair) []string {
			if r.Code != f.Code || r.Since.ID != f.Since.ID {
				return nil
			}
			return r.CulpritsOrNone()
		}))
		if fresh := lists.Filter(f.CulpritsOrNone(), func(culprit string) bool { return !credited[culprit] }); len(fresh) > 0 {
			f.Evidence = nil
			h.Repairs = last(append(h.Repairs, Repair{f.Narrowed(fresh), run.Run.Ref()}), mostRepairs)
		}
	}
}

// LastingRepairs returns those whose fault has not come back, newest first.
func (h *History) LastingRepairs() (repairs []Repair) {
	open := h.openIndex()
	for _, r := range slices.Backward(h.Repairs) {
		if fixed := lists.Filter(r.CulpritsOrNone(), func(culprit string) bool { return open.find(r.Code, culprit) == nil }); len(fixed) > 0 {
			repairs = append(repairs, Repair{r.Narrowed(fixed), r.By})
		}
	}
	return repairs
}
