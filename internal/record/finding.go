package record

import (
	"cmp"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
)

// Severity is how much a finding matters.
type Severity string

// The severities.
const (
	SeverityFail Severity = "fail"
	SeverityWarn Severity = "warn"
	SeverityInfo Severity = "info"
)

// Rank is 0 for a failure, 1 for a warning, 2 for a note, and -1 for what is no severity.
func (s Severity) Rank() int {
	return slices.Index([]Severity{SeverityFail, SeverityWarn, SeverityInfo}, s)
}

func (s Severity) graverThan(other Severity) bool { return s.Rank() < other.Rank() }

// Proof is how far retests have pinned a fault on a port.
type Proof string

// The proofs. Only failures within one switch rule out the links between switches.
const (
	ProofRetest       Proof = "retest"
	ProofWithinSwitch Proof = "retest_within_switch"
)

// Finding is one fault. Ports and Hosts name only the culprits.
type Finding struct {
	Severity Severity     `json:"severity"`
	Code     finding.Code `json:"code"`
	Ports    List[string] `json:"ports"`
	Hosts    List[string] `json:"hosts"`
	Summary  string       `json:"summary"`
	// Problem is the summary without the culprits' names, and is empty where it has none.
	Problem  string       `json:"problem,omitempty"`
	Evidence List[string] `json:"evidence"`
	Fix      string       `json:"fix"`
	// Proof is set where the culprit was found by testing it with other partners.
	Proof Proof `json:"proof,omitempty"`
	// Layer is set where a collective showed the fault.
	Layer Layer `json:"layer,omitempty"`
	// SwitchPorts are where the culprit ports are cabled, or the ends of a faulty link between switches.
	// Several links follow each other in pairs.
	SwitchPorts List[Attachment] `json:"switch_ports,omitempty"`
	Readings    Readings         `json:"readings,omitzero"`
	// Cables are those of a plan in the culprits' ports, where it gives their racks, units or labels.
	Cables List[PlannedCable] `json:"cables,omitempty"`
	// Directions are the places among those from which traffic suffers, where tests have shown that.
	Directions List[string] `json:"directions,omitempty"`
	// Undecided is set where one or more of the links is at fault, and no test can tell which.
	Undecided bool `json:"undecided,omitempty"`
	// Switches has the one whose links are all at fault or, where no link is known, those that tests failed across.
	Switches List[string] `json:"switches,omitempty"`
	// SwitchIDs has the ID of the switch of each end of a faulty link, by which it is known again under another name.
	SwitchIDs List[string] `json:"switch_ids,omitempty"`
	// Missing marks links that an earlier run saw, and that are gone.
	Missing bool `json:"missing,omitempty"`
	// Pairs are the tests that failed between switches, where no link is known.
	Pairs List[FailedPair] `json:"pairs,omitempty"`
	// Suspects are the ports that may be at fault, where none was proved so.
	Suspects List[string] `json:"suspects,omitempty"`
	// IgnoredCodes are those of the findings that ignore hid.
	IgnoredCodes List[finding.Code] `json:"ignored_codes,omitempty"`
	// Gaps counts the things that the checks could not read.
	Gaps int `json:"gaps,omitempty"`
	// New marks a finding that the previous run lacked. Since is the run that first had a lasting one.
	New   bool    `json:"new,omitempty"`
	Since *RunRef `json:"since,omitempty"`
	// Acknowledged is set on a finding whose Severity was lowered for that reason.
	Acknowledged *Acknowledgement `json:"acknowledged,omitempty"`
	// Excused marks a failure that a recheck lowered to a warning, since it is not of the rechecked ports.
	Excused bool `json:"excused,omitempty"`
	// ByUpgrade marks a failure that came with a rollout's upgrade of its hosts.
	ByUpgrade bool `json:"by_upgrade,omitempty"`

	// These are for the run's later tasks. HasTests and HasFigure are set once the summary tells of the tests
	// that it explains, and of what its ports got.
	HasTests, HasFigure bool `json:"-"`
}

// NewFinding returns a finding that names no host or port, with the usual fix of its code.
func NewFinding(severity Severity, code finding.Code, summary string, evidence ...string) Finding {
	return Finding{Severity: severity, Code: code, Summary: summary, Evidence: evidence, Fix: code.Kind().Fix}
}

// Accuse returns a finding whose culprits are ports, by their ids, or whole hosts.
func Accuse(severity Severity, code finding.Code, culprits []string, problem string, evidence ...string) Finding {
	f := NewFinding(severity, code, problem, evidence...)
	f.Problem = problem
	return f.Naming(culprits)
}

// Naming returns the finding as said of other ports or hosts.
func (f Finding) Naming(culprits []string) Finding {
	f.Ports, f.Hosts = nil, nil
	for _, ofHost := range lists.GroupBy(culprits, HostOf) {
		f.Hosts, f.Ports = append(f.Hosts, HostOf(ofHost[0])), append(f.Ports, lists.Filter(ofHost, IsPort)...)
	}
	if f.Problem != "" {
		f.Summary = FoldPorts(culprits) + ": " + f.Problem
	}
	return f
}

// Narrowed returns the finding as it concerns only some of its Culprits. A link
// between switches is one fault, and stays whole.
func (f Finding) Narrowed(culprits []string) Finding { return f.Split([][]string{culprits})[0] }

// Statement is the summary without the culprits.
func (f Finding) Statement() string { return cmp.Or(f.Problem, f.Summary) }

// Split returns the finding as Narrowed to each of some parts, which share no culprit.
func (f Finding) Split(parts [][]string) []Finding {
	split, named := slices.Repeat([]Finding{f}, len(parts)), len(f.Named())
	partOf := map[string]*Finding{}
	for i, culprits := range parts {
		if named == 0 || named == len(culprits) {
			continue
		}
		split[i] = f.Naming(culprits)
		split[i].SwitchPorts, split[i].Cables = nil, nil
		for _, culprit := range culprits {
			partOf[culprit] = &split[i]
		}
	}
	for _, place := range f.SwitchPorts {
		if part := partOf[place.Port]; part != nil {
			part.SwitchPorts = append(part.SwitchPorts, place)
		}
	}
	for _, cable := range f.Cables {
		for _, part := range slices.Compact([]*Finding{partOf[cable.Ends[0].Name], partOf[cable.Ends[1].Name]}) {
			if part != nil {
				part.Cables = append(part.Cables, cable)
			}
		}
	}
	return split
}

// WithFix returns the finding with advice that is more exact than its code's.
func (f Finding) WithFix(fix string) Finding {
	f.Fix = fix
	return f
}

// Extend adds words to the end of the summary.
func (f *Finding) Extend(words string) {
	if f.Summary += words; f.Problem != "" {
		f.Problem += words
	}
}

// WithSuspects names the suspects of a finding that has no culprit, also as its first evidence. With none, the paths are suspected.
func (f Finding) WithSuspects(ports []string) Finding {
	f.Suspects, f.Evidence = ports, slices.Concat([]string{suspectsLine(ports)}, f.Evidence)
	return f
}

// WithoutSuspects undoes WithSuspects.
func (f Finding) WithoutSuspects() Finding {
	line := suspectsLine(f.Suspects)
	f.Suspects, f.Evidence = nil, lists.Filter(f.Evidence, func(other string) bool { return other != line })
	return f
}

func suspectsLine(ports []string) string {
	return "suspects: " + cmp.Or(FoldPorts(ports), "the paths between these ports")
}

// Named returns the finding's ports, and those of its hosts that have none among them.
func (f Finding) Named() []string {
	if len(f.Ports) == 0 {
		return f.Hosts
	}
	if len(f.Hosts) == 1 && HostOf(f.Ports[0]) == f.Hosts[0] {
		return slices.Clone(f.Ports)
	}
	withPorts := lists.Set(lists.Map(f.Ports, HostOf))
	return slices.Concat(f.Ports, lists.Filter(f.Hosts, func(host string) bool { return !withPorts[host] }))
}

// NamesHosts reports whether anything is Named, without listing it.
func (f Finding) NamesHosts() bool { return len(f.Hosts)+len(f.Ports) > 0 }

// HasCulprits is to Culprits what NamesHosts is to Named.
func (f Finding) HasCulprits() bool { return f.NamesHosts() || len(f.SwitchPorts) > 0 }

// Culprits returns what the finding has Named, or else the places of its switch ports.
func (f Finding) Culprits() []string {
	if named := f.Named(); len(named) > 0 {
		return named
	}
	return lists.Map(f.SwitchPorts, Attachment.Place)
}

// CulpritsOrNone returns the Culprits, or "" in their place.
func (f Finding) CulpritsOrNone() []string {
	if !f.HasCulprits() {
		return []string{""}
	}
	return f.Culprits()
}

// Fails reports whether the finding is of a failure, even one that is acknowledged or, as a partner's, excused.
func (f Finding) Fails() bool { return f.Gravity() == SeverityFail || f.Excused && len(f.Hosts) > 0 }

// ByCulprit holds findings under each port and whole host that they name.
type ByCulprit map[string][]*Finding

// FindingsByCulprit indexes the record's findings.
func (r *Record) FindingsByCulprit() ByCulprit {
	index := ByCulprit{}
	for i, f := range r.Findings {
		for _, name := range f.Named() {
			index[name] = append(index[name], &r.Findings[i])
		}
	}
	return index
}

// On returns the findings that name a port and then those of its whole host, or a host's own.
func (b ByCulprit) On(name string) []*Finding {
	if !IsPort(name) {
		return slices.Clone(b[name])
	}
	return slices.Concat(b[name], b[HostOf(name)])
}
