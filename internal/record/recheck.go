package record

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/finding"
)

// Recheck is how the ports of an earlier run fared when tested again.
type Recheck struct {
	// Of is the latest of the runs that it takes up. Hosts can be rechecked without any.
	Of    RunRef              `json:"of,omitzero"`
	Ports List[RecheckedPort] `json:"ports"`
	// Open are the ports that await a recheck, and that this one was told to leave out.
	Open List[RecheckedPort] `json:"open,omitempty"`
	// Links has a row for each fault of the links between switches that was open.
	Links List[RecheckedLink] `json:"links,omitempty"`
	// Paths failed though both their ports passed with others, and have not passed since.
	Paths List[Path] `json:"paths,omitempty"`
	// Candidates are the hosts that the earlier runs found healthy, from which partners are drawn first.
	Candidates List[string] `json:"candidates,omitempty"`
	// Overrides are the variables, as name=value, that replaced the earlier run's settings.
	Overrides List[string] `json:"overrides,omitempty"`
}

// Path is a pair of ports, and the finding that its failure led to.
type Path struct {
	Client  string       `json:"client"`
	Server  string       `json:"server"`
	Code    finding.Code `json:"code"`
	Summary string       `json:"summary"`
	Fix     string       `json:"fix"`
}

// Failing reports whether a port or a link failed, even if its finding is acknowledged. r may be nil.
func (r *Recheck) Failing() bool { return r.has(OutcomeStillFailing) || r.has(OutcomeNewlyFailing) }

func (r *Recheck) has(outcome Outcome) bool {
	return r != nil && (slices.ContainsFunc(r.Ports, func(port RecheckedPort) bool { return port.Outcome == outcome }) ||
		slices.ContainsFunc(r.Links, func(link RecheckedLink) bool { return link.Outcome == outcome && !link.LeftOut }))
}

// Outcome is what a recheck found of one port or link.
type Outcome string

// The outcomes. A port that is healthy had no fault before either. One that is warned failed
// neither before nor now, and has a warning.
const (
	OutcomeFixed        Outcome = "mended"
	OutcomeHealthy      Outcome = "well"
	OutcomeWarned       Outcome = "warned"
	OutcomeStillFailing Outcome = "still_failing"
	OutcomeNewlyFailing Outcome = "newly_failing"
	OutcomeNotMeasured  Outcome = "not_measured"
)

// Words writes the outcome for a reader.
func (o Outcome) Words() string {
	switch o {
	case OutcomeFixed:
		return "fixed"
	case OutcomeHealthy:
		return "healthy"
	default:
		return strings.ReplaceAll(string(o), "_", " ")
	}
}

// Passed reports whether the port was measured and passed, if perhaps with a warning.
func (o Outcome) Passed() bool { return o == OutcomeFixed || o == OutcomeHealthy || o == OutcomeWarned }

// Failed reports whether a failure concerns the port.
func (o Outcome) Failed() bool { return o == OutcomeStillFailing || o == OutcomeNewlyFailing }

// RecheckedPort is one port before and after. Port is "" for a host whose ports are unknown.
type RecheckedPort struct {
	Host    string    `json:"host"`
	Port    string    `json:"port"`
	Outcome Outcome   `json:"outcome"`
	Before  Condition `json:"before"`
	After   Condition `json:"after"`
	// Notes tell of a swapped card, a moved cable or a warning that lasts, or why the port was not measured.
	Notes List[string] `json:"notes"`
}

// Name is the port's id, or else the host's name.
func (p RecheckedPort) Name() string { return cmp.Or(p.Port, p.Host) }

// Condition is how a port stood in one run.
type Condition struct {
	Assessment
	// These say which card it was, and where. What is unknown is empty.
	GUID       string `json:"guid,omitempty"`
	PCIAddress string `json:"pci_address,omitempty"`
	SwitchPort string `json:"switch_port,omitempty"`
	// Module is the serial number of the one in the port.
	Module string `json:"module,omitempty"`
}

// RecheckedLink is a fault between switches, before and after: of one link, of several, or of a path whose links are unknown.
type RecheckedLink struct {
	// SwitchPorts are the ends of its links in pairs, under the names that they have now.
	SwitchPorts List[Attachment] `json:"switch_ports,omitempty"`
	Outcome     Outcome          `json:"outcome"`
	// Finding is the fault as the earlier run had it. Its Pairs are those that have not passed since.
	Finding Finding `json:"finding"`
	// BeforeGbps and AfterGbps are the least that one of its faulty directions carried, or one of its paths.
	BeforeGbps *float64 `json:"before_gbps"`
	AfterGbps  *float64 `json:"after_gbps"`
	// MinGbps is the floor that the earlier tests missed.
	MinGbps float64 `json:"min_gbps,omitempty"`
	// Hosts are those whose tests can cross it.
	Hosts List[string] `json:"hosts"`
	// LeftOut is set where the recheck was limited to other hosts. It stays open, and does not count in the verdict.
	LeftOut bool `json:"left_out,omitempty"`
	// Notes say why it was not measured, or what is wrong with it now.
	Notes List[string] `json:"notes"`
}

// Located returns the finding with the ends that its links have now.
func (l RecheckedLink) Located() Finding {
	f := l.Finding
	f.SwitchPorts, f.Directions = l.SwitchPorts, nil
	for i, was := range l.Finding.SwitchPorts[:min(len(l.Finding.SwitchPorts), len(l.SwitchPorts))] {
		if slices.Contains(l.Finding.Directions, was.Place()) {
			f.Directions = append(f.Directions, l.SwitchPorts[i].Place())
		}
	}
	return f
}
