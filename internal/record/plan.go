package record

import (
	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
)

// PlannedCable is one cable of a plan.
type PlannedCable struct {
	// Number counts the plan's cables from 1. A Line may have several.
	Number int         `json:"number"`
	Line   int         `json:"line"`
	Ends   [2]CableEnd `json:"ends"`
	Label  string      `json:"label,omitempty"`
	Result CableResult `json:"result"`
}

// CableEnd is where the plan has one end.
type CableEnd struct {
	// Name is a port's id or a switch port's Place. What was not found keeps the plan's words.
	Name string `json:"name"`
	Rack string `json:"rack,omitempty"`
	Unit string `json:"unit,omitempty"`
}

// CableResult is how a planned cable was found.
type CableResult string

// The results. A skipped cable is of a host outside the run.
const (
	CableMatches   CableResult = "matches"
	CableMisplaced CableResult = "misplaced"
	CableAbsent    CableResult = "absent"
	CableUnchecked CableResult = "unchecked"
	CableSkipped   CableResult = "skipped"
)

// Plan is the cables of a plan.
type Plan List[PlannedCable]

// Count counts the cables with a result.
func (p Plan) Count(result CableResult) int {
	return lists.Count(p, func(c PlannedCable) bool { return c.Result == result })
}

// ByEnd indexes the cables by the names of their ends.
func (p Plan) ByEnd() map[string]PlannedCable {
	byEnd := map[string]PlannedCable{}
	for _, cable := range p {
		byEnd[cable.Ends[0].Name], byEnd[cable.Ends[1].Name] = cable, cable
	}
	return byEnd
}

// DiffersFromPlan marks a fault that only a run with a plan can see fixed.
func (f Finding) DiffersFromPlan() bool {
	return f.Code == finding.Miscabled && (f.Gravity() == SeverityFail || f.Excused)
}

// Unplanned counts the known cables of which the plan has neither end.
func (t *Topology) Unplanned() int {
	byEnd := t.Plan.ByEnd()
	planned := func(name string) bool { return byEnd[name].Result != "" }
	return lists.Count(t.Attachments, func(a Attachment) bool { return !planned(a.Port) && (a.SwitchPort == "" || !planned(a.Place())) }) +
		lists.Count(t.Links, func(l SwitchLink) bool { return !planned(l.Ends[0].Place()) && !planned(l.Ends[1].Place()) })
}

// labelFindings gives each finding the planned cables of its culprits, where those say where to look.
func (r *Record) labelFindings() {
	if r.Topology == nil {
		return
	}
	byEnd := r.Topology.Plan.ByEnd()
	for i, f := range r.Findings {
		r.Findings[i].Cables = lists.Filter(lists.Distinct(lists.Map(f.Culprits(), func(name string) PlannedCable { return byEnd[name] })), func(c PlannedCable) bool {
			return c.Label+c.Ends[0].Rack+c.Ends[0].Unit+c.Ends[1].Rack+c.Ends[1].Unit != ""
		})
	}
}
