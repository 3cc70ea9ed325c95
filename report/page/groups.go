package page

import (
	"cmp"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
)

// The page has so many tests of groups, and the output of the worst of them.
const mostGroups, mostGroupOutputs = 5000, 200

// groupData is a test of several hosts at once, such as a collective.
type groupData struct {
	Series   int               `json:"series"`
	Name     string            `json:"name"`
	Members  []string          `json:"members"`
	Status   record.TestStatus `json:"status"`
	Figure   *float64          `json:"figure"`
	Floor    *float64          `json:"floor"`
	Round    int               `json:"round"`
	Pattern  string            `json:"pattern"`
	Settings string            `json:"settings"`
	Error    string            `json:"error"`
	Command  string            `json:"command"`
	Output   string            `json:"output"`
}

// addGroups puts first those that did not pass, and then the largest.
func (d *fabricData) addGroups(all []report.Series) {
	var groups []groupData
	for i, s := range all {
		for _, test := range lists.Filter(s.Tests, func(t *record.Test) bool { return len(t.Members) > 0 }) {
			members := lists.Map(test.Members, func(p record.Participant) string { return p.Port })
			groups = append(groups, groupData{i, clip(foldWithSpaces(members), mostLineBytes), members, test.Status, rounded(test.Figure()), rounded(test.MinGbps), test.Round,
				test.Pattern, clip(test.Settings, mostLineBytes), clip(test.Error, mostOutputBytes), clip(test.ClientCommand, 16*mostOutputBytes), clip(test.ClientOutput, mostOutputBytes)})
		}
	}
	passed := map[record.TestStatus]int{record.TestPass: 1}
	slices.SortStableFunc(groups, func(a, b groupData) int {
		return cmp.Or(passed[a.Status]-passed[b.Status], len(b.Members)-len(a.Members))
	})
	groups, left := report.Head(groups, mostGroups)
	for i := mostGroupOutputs; i < len(groups); i++ {
		groups[i].Output = ""
	}
	d.Groups, d.TestsLeft = groups, d.TestsLeft+left
}

// bestOfMembers returns each one's best figure, so that a slow partner does not count against it.
func bestOfMembers(s report.Series) map[string]*float64 {
	best := map[string]*float64{}
	for p, test := range s.Best {
		if len(test.Members) > 0 {
			best[p.Port] = rounded(test.Figure())
		}
	}
	return best
}
