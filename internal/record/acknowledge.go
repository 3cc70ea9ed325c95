package record

import (
	"maps"
	"path"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
)

// AcknowledgementEntry is one entry of the operator's file of acknowledged findings.
type AcknowledgementEntry struct {
	Code   finding.Code
	Reason string
	// Until is the last day that it holds, as 2006-01-02.
	Until string
	// Names holds hosts, "host/device", port ids, switches and the places of switch ports.
	Names map[string]bool
	// NoCulprit makes it cover the findings that name nothing.
	NoCulprit bool
	// Place is where the file has the entry.
	Place string
	// except holds what has outgrown the entry.
	except map[Accusation]string
	// cables gives the switch ports of hosts' ports, by which Names may have them.
	cables map[string]Attachment
}

// Accusation is a code against a culprit, which is "" for a finding without any.
type Accusation struct {
	Code    finding.Code
	Culprit string
}

// AcknowledgedFault is what an acknowledgement covers of one culprit, or of one port of a host.
type AcknowledgedFault struct {
	Code    finding.Code `json:"code"`
	Culprit string       `json:"culprit"`
	Acknowledgement
	RateGbps float64          `json:"rate_gbps,omitempty"`
	PCIe     string           `json:"pcie,omitempty"`
	Figures  List[PortFigure] `json:"figures,omitempty"`
	// Links counts those of a finding between switches, and Missing is set if they are gone.
	Links   int  `json:"links,omitempty"`
	Missing bool `json:"missing,omitempty"`
	// Exceeded says how it has become much worse, and ExceededUnder has the settings of the tests that showed it.
	Exceeded      string `json:"exceeded,omitempty"`
	ExceededUnder string `json:"exceeded_under,omitempty"`
}

// PortFigure is a port's best under one set of settings.
type PortFigure struct {
	Settings string  `json:"settings"`
	Measure  Measure `json:"measure"`
	// Figure is 0 if no test gave one.
	Figure  float64 `json:"figure"`
	MinGbps float64 `json:"min_gbps,omitempty"`
	// Failed is set if no test passed.
	Failed bool `json:"failed,omitempty"`
}

// Acknowledgement is an operator's word that a finding is known.
type Acknowledgement struct {
	Reason string `json:"reason"`
	// Until is the last day that it holds, as 2006-01-02.
	Until string `json:"until"`
	// Severity is what the finding would have without it.
	Severity Severity `json:"severity"`
}

// names reports whether the entry is meant for a culprit of a finding, whatever its code. The culprit is "" for a finding without any.
func (e *AcknowledgementEntry) names(f *Finding, culprit string, cables map[string]Attachment) bool {
	return e.except[Accusation{e.Code, culprit}] == "" &&
		(e.NoCulprit && !f.HasCulprits() || e.namesSwitch(f) || slices.ContainsFunc(namesOf(f, culprit, cables), func(name string) bool { return e.Names[name] }))
}

// namesOf returns what an entry may call a culprit. A port's bare switch is not among that, as it would hide the faults of all its hosts.
func namesOf(f *Finding, culprit string, cables map[string]Attachment) []string {
	if len(f.Ports) == 0 {
		return []string{culprit}
	}
	names := []string{culprit, path.Dir(culprit), HostOf(culprit)}
	if at := cables[culprit]; at.SwitchPort != "" {
		names = append(names, at.Place())
	}
	return names
}

// namesSwitch reports whether the finding is of a whole switch that the entry names. Its single links take their ports.
func (e *AcknowledgementEntry) namesSwitch(f *Finding) bool {
	named := lists.Count(f.Switches, func(name string) bool { return e.Names[name] })
	return len(f.Hosts) == 0 && named > 0 && (f.BetweenSwitches() || named == len(f.Switches))
}

// Gravity is the severity that the finding has without its acknowledgement.
func (f Finding) Gravity() Severity {
	if f.Acknowledged != nil {
		return f.Acknowledged.Severity
	}
	return f.Severity
}

// unacknowledged returns findings with their own severities.
func unacknowledged(findings []Finding) []Finding {
	findings = slices.Clone(findings)
	for i, f := range findings {
		findings[i].Severity, findings[i].Acknowledged = f.Gravity(), nil
	}
	return findings
}

// Acknowledgements are the entries that hold for a run.
type Acknowledgements []AcknowledgementEntry

// Except returns the entries without the faults that are worse than when they were acknowledged, each for a reason.
func (a Acknowledgements) Except(exceeded map[Accusation]string) Acknowledgements {
	narrowed := slices.Clone(a)
	for i := range narrowed {
		narrowed[i].except = exceeded
	}
	return narrowed
}

// Placed returns the entries as they hold where ports are cabled so. The topology may be nil.
func (a Acknowledgements) Placed(t *Topology) Acknowledgements {
	if len(a) == 0 {
		return a
	}
	placed, cables := slices.Clone(a), t.ByPort()
	for i := range placed {
		placed[i].cables = cables
	}
	return placed
}

// Away reports whether a host is acknowledged as unreachable.
func (a Acknowledgements) Away(host string) bool {
	return slices.ContainsFunc(a, func(e AcknowledgementEntry) bool { return e.Code == finding.Unreachable && e.Names[host] })
}

// Away returns the last days of the unreachable hosts that the run does without.
func (r *Record) Away() map[string]string {
	away := map[string]string{}
	for _, f := range r.Findings {
		if f.Code == finding.Unreachable && f.Acknowledged != nil {
			for _, host := range f.Hosts {
				away[host] = f.Acknowledged.Until
			}
		}
	}
	return away
}

// Unreachable returns the unreachable hosts that are not Away.
func (r *Record) Unreachable() (hosts []string) {
	away := r.Away()
	for _, host := range r.Hosts {
		if host.Status == HostUnreachable && away[host.Name] == "" {
			hosts = append(hosts, host.Name)
		}
	}
	return hosts
}

// entryIndex finds the entries that name a culprit, without trying each.
type entryIndex struct {
	entries Acknowledgements
	// byName has their places, and under "" those of the entries with NoCulprit.
	byName map[string][]int
}

func (a Acknowledgements) index() entryIndex {
	x := entryIndex{a, map[string][]int{}}
	for i, entry := range a {
		for name := range entry.Names {
			x.byName[name] = append(x.byName[name], i)
		}
		if entry.NoCulprit {
			x.byName[""] = append(x.byName[""], i)
		}
	}
	return x
}

// naming returns, in their order, the places of the entries that name a culprit.
func (x entryIndex) naming(f *Finding, culprit string, cables map[string]Attachment) []int {
	places := lists.Places(x.byName, slices.Concat(namesOf(f, culprit, cables), f.Switches)...)
	return lists.Filter(places, func(i int) bool { return x.entries[i].names(f, culprit, cables) })
}

// covering leaves out the entries of other codes. Placed has given all the same cables.
func (x entryIndex) covering(f *Finding, culprit string) []int {
	return lists.Filter(x.naming(f, culprit, x.entries[0].cables), func(i int) bool { return x.entries[i].Code == f.Code })
}

// Unused returns the entries that cover no culprit of the findings.
func (a Acknowledgements) Unused(findings []Finding) (unused Acknowledgements) {
	if len(a) == 0 {
		return nil
	}
	x, used := a.index(), make([]bool, len(a))
	for i := range findings {
		for _, culprit := range findings[i].CulpritsOrNone() {
			for _, place := range x.covering(&findings[i], culprit) {
				used[place] = true
			}
		}
	}
	for i, entry := range a {
		if !used[i] {
			unused = append(unused, entry)
		}
	}
	return unused
}

// CodesNamed returns for each entry the codes of the findings that it names, whatever its own.
func (a Acknowledgements) CodesNamed(findings []Finding) [][]finding.Code {
	x, codes := a.index(), make([][]finding.Code, len(a))
	for i, f := range findings {
		cables := (&Topology{Attachments: f.SwitchPorts}).ByPort()
		for _, culprit := range f.CulpritsOrNone() {
			for _, place := range x.naming(&findings[i], culprit, cables) {
				if !slices.Contains(codes[place], f.Code) {
					codes[place] = append(codes[place], f.Code)
				}
			}
		}
	}
	return codes
}

// Apply lowers the findings that the entries cover by one step. A finding with
// other culprits too is split, and holds for those as it was.
func (a Acknowledgements) Apply(findings []Finding) []Finding {
	if len(a) == 0 {
		return findings
	}
	return lists.FlatMap(unacknowledged(findings), a.index().apply)
}

// apply gives each culprit to the first entry that covers it.
func (x entryIndex) apply(f Finding) []Finding {
	if f.Severity == SeverityInfo {
		return []Finding{f}
	}
	uncovered, parts := len(x.entries), map[int][]string{}
	for _, culprit := range f.CulpritsOrNone() {
		first := append(x.covering(&f, culprit), uncovered)[0]
		parts[first] = append(parts[first], culprit)
	}
	places := slices.Sorted(maps.Keys(parts))
	if !f.NamesHosts() { // Links are one fault.
		places = places[:1]
	}
	split := f.Split(lists.Map(places, func(place int) []string { return parts[place] }))
	for i, place := range places {
		if place != uncovered {
			split[i] = x.entries[place].lower(split[i])
		}
	}
	return split
}

func (e *AcknowledgementEntry) lower(f Finding) Finding {
	f.Acknowledged = &Acknowledgement{Reason: e.Reason, Until: e.Until, Severity: f.Severity}
	if f.Severity == SeverityFail {
		f.Severity = SeverityWarn
	} else {
		f.Severity = SeverityInfo
	}
	return f
}
