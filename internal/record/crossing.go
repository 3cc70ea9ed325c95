package record

import (
	"cmp"
	"slices"
	"sync"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
)

// FailedPair is a test that failed on a way whose links are unknown.
type FailedPair struct {
	Client    string `json:"client"`
	Server    string `json:"server"`
	FlowLabel int    `json:"flow_label,omitempty"`
}

// EnoughSamples must pass between two switches or hosts, where none can be pinned to the path that failed.
// They meet one bad path of four in 99 cases of 100, and one of eight in 88.
const EnoughSamples = 16

// BetweenSwitches reports whether the finding is of links between switches, or of a way across them whose links are unknown.
func (f Finding) BetweenSwitches() bool {
	return !f.NamesHosts() && (len(f.SwitchPorts) > 0 || f.Code == finding.SwitchLink)
}

// Overlaps reports whether two findings between switches have a code and a link in common or, where links are unknown, may have.
func (f Finding) Overlaps(other Finding) bool {
	switch {
	case f.Code != other.Code || !f.BetweenSwitches() || !other.BetweenSwitches():
		return false
	case len(f.SwitchPorts)+len(other.SwitchPorts) > 0:
		return shareAny(f.SwitchPorts, other.SwitchPorts)
	}
	return len(f.Switches) == 0 || len(other.Switches) == 0 || shareAny(f.Switches, other.Switches)
}

func shareAny[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}

// LinkName writes a link by both its ends.
func LinkName(a, b Attachment) string { return a.Place() + " to " + b.Place() }

// DescribeCrossings returns the findings between switches with what a later run needs to know them again: their SwitchIDs or their Pairs.
func (r *Record) DescribeCrossings(findings []Finding) []Finding {
	findings = slices.Clone(findings)
	ids := sync.OnceValue(func() map[string]string {
		ids := map[string]string{}
		for _, s := range cmp.Or(r.Topology, &Topology{}).Switches {
			ids[s.Name] = s.ID
		}
		return ids
	})
	failed, attached := sync.OnceValue(r.FailedAcross), sync.OnceValue(r.Topology.ByPort)
	for i := range findings {
		switch f := &findings[i]; {
		case !f.BetweenSwitches() || len(f.SwitchIDs)+len(f.Pairs) > 0:
		case len(f.SwitchPorts) > 0:
			f.SwitchIDs = lists.Map(f.SwitchPorts, func(end Attachment) string { return ids()[end.Switch] })
		default:
			f.Pairs = lists.Distinct(lists.Filter(failed(), func(pair FailedPair) bool {
				from, to := attached()[pair.Client].Switch, attached()[pair.Server].Switch
				return from == "" || to == "" || len(f.Switches) == 0 || slices.Contains(f.Switches, from) || slices.Contains(f.Switches, to)
			}))
		}
	}
	return findings
}

// FailedAcross returns the failed tests that no port or known link accounts for, and that may have left a switch.
func (r *Record) FailedAcross() (pairs []FailedPair) {
	j, attached := r.portJudge(), r.Topology.ByPort()
	for i := range r.Tests {
		test := &r.Tests[i]
		if from := attached[test.Client].Switch; len(test.Members) == 0 && j.unexplained(test) && (from == "" || from != attached[test.Server].Switch) {
			pairs = append(pairs, FailedPair{test.Client, test.Server, test.FlowLabel})
		}
	}
	return pairs
}

// withoutExplainedSplits puts a split fabric under the finding on the switch that was cut off, if all that split off is on that.
func (r *Record) withoutExplainedSplits(findings []Finding) []Finding {
	isSplit := func(f Finding) bool { return f.Code == finding.FabricSplit && len(f.Suspects) > 0 }
	if !slices.ContainsFunc(findings, isSplit) {
		return findings
	}
	attached, findings := r.Topology.ByPort(), slices.Clone(findings)
	for i, split := range slices.Backward(findings) {
		cause := slices.IndexFunc(findings, func(f Finding) bool {
			return isSplit(split) && f.Missing && !slices.ContainsFunc(split.Suspects, func(port string) bool { return !slices.Contains(f.Switches, attached[port].Switch) })
		})
		if cause >= 0 {
			f := &findings[cause]
			f.Suspects, f.Evidence = lists.Distinct(slices.Concat(f.Suspects, split.Suspects)), lists.Distinct(slices.Concat(List[string]{split.Summary}, f.Evidence))
			findings[i].Code = ""
		}
	}
	return lists.Filter(findings, func(f Finding) bool { return f.Code != "" })
}
