package record

import (
	"cmp"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
)

// LinkResult is one direction of a cable between two switches. It goes by the place that its traffic comes from.
type LinkResult struct {
	From   Attachment `json:"from"`
	To     Attachment `json:"to"`
	Result Result     `json:"result"`
	// Codes are those of the findings that name it.
	Codes List[finding.Code] `json:"codes,omitempty"`
	LinkTraffic
}

// LinkTraffic is what tests showed of one direction of a link.
type LinkTraffic struct {
	// Gbps is the most that it carried, under the Settings of its tests.
	Gbps     *float64 `json:"gbps"`
	Settings string   `json:"settings,omitempty"`
	// Proved is set if it carried a test that passed, or a full load. Otherwise Reason says why not.
	Proved bool   `json:"proved"`
	Reason string `json:"reason,omitempty"`
	// Suspect is set if tests through it failed, and none passed.
	Suspect bool `json:"suspect,omitempty"`
}

// Name is the place that its traffic comes from, as in "leaf1 port 33".
func (l LinkResult) Name() string { return l.From.Place() }

// ReasonNoLinkTest is the Reason of a link that no task had anything to say of.
const ReasonNoLinkTest = "no bandwidth test of this run was meant for the links"

// learnLinks keeps of each link the first task's account, unless a later one proves it or casts doubt on it.
func (r *Record) learnLinks(learnt map[string]LinkTraffic) {
	if r.Traffic == nil && len(learnt) > 0 {
		r.Traffic = map[string]LinkTraffic{}
	}
	for name, now := range learnt {
		if before, known := r.Traffic[name]; !known || !before.Suspect && (now.Suspect || now.Proved && !before.Proved) {
			r.Traffic[name] = now
		}
	}
}

// LinkPlaces returns the directions of links that the finding is about, each by the place that its traffic comes from.
func (f Finding) LinkPlaces() []string {
	switch {
	case f.NamesHosts():
		return nil
	case len(f.Directions) > 0:
		return f.Directions
	}
	return lists.Map(f.SwitchPorts, Attachment.Place)
}

// JudgeLinks decides the result of both directions of each link, which follow each other. Conclude stores them.
func (r *Record) JudgeLinks() []LinkResult {
	against := map[string][]Finding{}
	for _, f := range lists.Filter(r.Findings, func(f Finding) bool { return f.Gravity() != SeverityInfo }) {
		for _, place := range f.LinkPlaces() {
			against[place] = append(against[place], f)
		}
	}
	var results []LinkResult
	for _, link := range cmp.Or(r.Topology, &Topology{}).Links {
		for i, from := range link.Ends {
			traffic, tested := r.Traffic[from.Place()]
			if !tested {
				traffic.Reason = ReasonNoLinkTest
			}
			findings := against[from.Place()]
			result := LinkResult{From: from, To: link.Ends[1-i], LinkTraffic: traffic, Codes: lists.Distinct(lists.Map(findings, func(f Finding) finding.Code { return f.Code }))}
			switch {
			case slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == SeverityFail && !f.Undecided }):
				result.Result = ResultFail
			case slices.ContainsFunc(findings, func(f Finding) bool { return f.Severity == SeverityFail }):
				result.Result = ResultSuspect
			case slices.ContainsFunc(findings, Finding.Fails):
				result.Result = ResultWarn
			case traffic.Suspect:
				result.Result = ResultSuspect
			case !traffic.Proved:
				result.Result = ResultUntested
			case len(findings) > 0:
				result.Result = ResultWarn
			default:
				result.Result = ResultPass
			}
			results = append(results, result)
		}
	}
	return results
}

// BisectionShare is the least that a healthy fabric moves of what its routes allow, since full links also hold up their neighbours.
const BisectionShare = 0.75

// Bisection is what one round of that pattern moved between the halves of a fabric.
type Bisection struct {
	Fabric    string  `json:"fabric"`
	Round     int     `json:"round"`
	Tests     int     `json:"tests"`
	TotalGbps float64 `json:"total_gbps"`
	// TopologyGbps is what the ports and cables allow, and RoutesGbps what the routes leave of that. Each is 0 if unknown.
	TopologyGbps float64 `json:"topology_gbps,omitempty"`
	RoutesGbps   float64 `json:"routes_gbps,omitempty"`
}
