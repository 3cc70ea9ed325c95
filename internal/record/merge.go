package record

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
)

// FindingSet keeps one fault one finding. The zero value is empty.
//
// A later finding is of the same fault as an earlier one of its code that names all
// its culprits, where a host stands for its ports. The two become one, with the first's
// culprits and the evidence of both. But a graver finding never spreads to the other
// hosts or ports that a milder one names. Findings on the same links are one, and those that
// name nothing only if they read the same.
type FindingSet struct {
	List []Finding
	// naming has the places in List, by code and culprit.
	naming map[Accusation][]int
}

// NewFindingSet copies findings that are each of another fault.
func NewFindingSet(findings []Finding) *FindingSet {
	s := &FindingSet{}
	s.Add(findings...)
	return s
}

// Add merges findings into the earlier ones. Those of one call are each of another fault.
func (s *FindingSet) Add(findings ...Finding) {
	first := len(s.List)
	for _, f := range findings {
		if earlier := s.SameFault(f); earlier != nil {
			*earlier = earlier.joined(f)
		} else if !s.outweighs(f) {
			s.List = append(s.List, f)
		}
	}
	if s.naming == nil {
		s.naming = map[Accusation][]int{}
	}
	for i := first; i < len(s.List); i++ {
		for _, key := range s.List[i].keys() {
			s.naming[key] = append(s.naming[key], i)
		}
	}
}

// outweighs reports whether graver findings of its code name, between them, all the culprits of a later one.
func (s *FindingSet) outweighs(later Finding) bool {
	return !slices.ContainsFunc(later.keys(), func(key Accusation) bool {
		return !slices.ContainsFunc(s.covering(key), func(i int) bool { return s.List[i].Severity.graverThan(later.Severity) })
	})
}

func (f Finding) keys() []Accusation {
	switch {
	case f.NamesHosts():
	case len(f.SwitchPorts) > 0:
		return []Accusation{{f.Code, "\x00" + strings.Join(slices.Sorted(slices.Values(f.Culprits())), "\x00")}}
	default:
		return []Accusation{{f.Code, "\x00" + f.Summary}}
	}
	return lists.Map(f.Named(), func(name string) Accusation { return Accusation{f.Code, name} })
}

func (s *FindingSet) covering(key Accusation) []int {
	return slices.Concat(s.naming[key], s.naming[Accusation{key.Code, HostOf(key.Culprit)}])
}

// Naming returns the first finding of a code that names a port or host, or nil. Its culprits must not be changed.
func (s *FindingSet) Naming(code finding.Code, culprit string) *Finding {
	if places := s.covering(Accusation{code, culprit}); len(places) > 0 {
		return &s.List[places[0]]
	}
	return nil
}

// SameFault returns the finding that a later one would be merged into, or nil.
func (s *FindingSet) SameFault(later Finding) (earlier *Finding) {
	keys := later.keys()
	for _, i := range s.covering(keys[0]) {
		f := &s.List[i]
		switch {
		case slices.ContainsFunc(keys, func(key Accusation) bool { return !slices.Contains(s.covering(key), i) }):
		case later.Severity.graverThan(f.Severity) && (len(f.Hosts) > len(later.Hosts) || len(f.Ports) > len(later.Ports)):
		case f.Summary == later.Summary:
			return f
		case earlier == nil:
			earlier = f
		}
	}
	return earlier
}

// joined has the words of the graver finding. Of equals the later knows more, unless it is of fewer culprits.
func (f Finding) joined(later Finding) Finding {
	kept, other := f, later
	sameCulprits := len(f.Hosts) == len(later.Hosts) && len(f.Ports) == len(later.Ports)
	if later.Severity.graverThan(f.Severity) || later.Severity == f.Severity && sameCulprits {
		kept, other = later, f
		if kept.Hosts, kept.Ports = f.Hosts, f.Ports; !sameCulprits {
			kept.Problem = later.Summary // it says which of the host's ports
		}
	}
	// What traffic showed of a link outlasts a later word from its switches.
	if len(other.Directions) > 0 {
		kept.Directions = lists.Distinct(slices.Concat(kept.Directions, other.Directions))
	}
	kept.Readings, kept.Layer = kept.Readings.And(other.Readings), cmp.Or(kept.Layer, other.Layer)
	known := lists.Set(kept.Evidence)
	added := lists.Filter(other.Evidence, func(line string) bool { return !known[line] })
	// Another batch has gaps of its own, where the same task run again adds nothing.
	kept.Evidence, kept.Gaps = slices.Concat(kept.Evidence, added), kept.Gaps+min(other.Gaps, len(added))
	return kept
}
