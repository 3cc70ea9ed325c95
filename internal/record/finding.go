package record

import (
	"slices"
	"strings"

	"rdmarun/internal/text/hostlist"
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
	Code     string       `json:"code"`
	Ports    List[string] `json:"ports"`
	Hosts    List[string] `json:"hosts"`
	Summary  string       `json:"summary"`
	Evidence List[string] `json:"evidence"`
	Fix      string       `json:"fix"`
	// Proof is set where the culprit was found by testing it with other partners.
	Proof Proof `json:"proof,omitempty"`
	// SwitchPorts are where the culprit ports are cabled, or the ends of a faulty link between switches.
	SwitchPorts List[Attachment] `json:"switch_ports,omitempty"`
	// New marks a finding that the previous run lacked. Since is the run that first had a lasting one.
	New   bool    `json:"new,omitempty"`
	Since *RunRef `json:"since,omitempty"`
	// Acknowledged is set on a finding whose Severity was lowered for that reason.
	Acknowledged *Acknowledgement `json:"acknowledged,omitempty"`
	// Excused marks a failure that a recheck lowered to a warning, since it is not of the rechecked ports.
	Excused bool `json:"excused,omitempty"`
}

// Culprits returns the finding's ports, or else its hosts, or else the places of its switch ports.
func (f Finding) Culprits() []string {
	switch {
	case len(f.Ports) > 0:
		return f.Ports
	case len(f.Hosts) > 0:
		return f.Hosts
	}
	var places []string
	for _, attachment := range f.SwitchPorts {
		places = append(places, attachment.Place())
	}
	return places
}

// Narrowed returns the finding as it concerns only some of its Culprits. A link
// between switches is one fault, and stays whole.
func (f Finding) Narrowed(culprits []string) Finding {
	if len(culprits) == len(f.Culprits()) || len(f.Ports)+len(f.Hosts) == 0 {
		return f
	}
	whole := f.subject()
	if len(f.Ports) == 0 {
		f.Hosts = culprits
	} else {
		f.Ports, f.Hosts = culprits, nil
		kept := map[string]bool{}
		for _, port := range culprits {
			if host := HostOf(port); !kept[host] {
				f.Hosts, kept[host] = append(f.Hosts, host), true
			}
			kept[port] = true
		}
		f.SwitchPorts = slices.DeleteFunc(slices.Clone(f.SwitchPorts), func(a Attachment) bool { return !kept[a.Port] })
	}
	if rest, found := strings.CutPrefix(f.Summary, whole); found {
		f.Summary = f.subject() + rest
	}
	return f
}

// subject is how a summary begins.
func (f Finding) subject() string {
	if len(f.Ports) == 0 {
		return hostlist.Fold(f.Hosts)
	}
	return FoldPorts(f.Ports)
}

// HostOf cuts "/device/port" off a port's id.
func HostOf(port string) string {
	for range 2 {
		port = port[:max(0, strings.LastIndexByte(port, '/'))]
	}
	return port
}

// FoldPorts names ports briefly, as in "node[1-4]/mlx5_0/1, node7/mlx5_1/1".
func FoldPorts(ids []string) string {
	var names []string
	hosts := map[string][]string{}
	for _, id := range ids {
		host := HostOf(id)
		name := id[len(host):]
		if hosts[name] == nil {
			names = append(names, name)
		}
		hosts[name] = append(hosts[name], host)
	}
	for i, name := range names {
		names[i] = hostlist.Fold(hosts[name]) + name
	}
	return strings.Join(names, ", ")
}
