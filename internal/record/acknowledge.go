package record

import (
	"path"
	"slices"
	"strings"

	"rdmarun/internal/hostlist"
)

// Waiver is one entry of the operator's file of acknowledged findings.
type Waiver struct {
	Code, Reason string
	// Until is the last day that it holds, as 2006-01-02.
	Until string
	// Names holds hosts, "host/device", port ids and the places of switch ports.
	Names map[string]bool
	// NoCulprit makes it cover the findings that name nothing.
	NoCulprit bool
	// Place is where the file has the entry.
	Place string
}

// Covers reports whether the waiver is meant for a finding, or for some of its culprits.
func (w Waiver) Covers(f Finding) bool {
	culprits := f.Culprits()
	return w.Code == f.Code && (w.NoCulprit && len(culprits) == 0 || slices.ContainsFunc(culprits, func(culprit string) bool { return w.names(f, culprit) }))
}

func (w Waiver) names(f Finding, culprit string) bool {
	return w.Names[culprit] || len(f.Ports) > 0 && (w.Names[path.Dir(culprit)] || w.Names[HostOf(culprit)])
}

// HostOf cuts "/device/port" off a port's id.
func HostOf(port string) string {
	for range 2 {
		port = port[:max(0, strings.LastIndexByte(port, '/'))]
	}
	return port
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
	for i, finding := range findings {
		findings[i].Severity, findings[i].Acknowledged = finding.Gravity(), nil
	}
	return findings
}

// Acknowledge lowers the findings that the run's waivers cover by one step. A
// finding with other culprits too is split, and holds for those as it was. r may be nil.
func (r *Record) Acknowledge(findings []Finding) []Finding {
	if r == nil || len(r.Waivers) == 0 {
		return findings
	}
	var all []Finding
	for _, rest := range unacknowledged(findings) {
		for _, waiver := range r.Waivers {
			if rest.Severity == SeverityInfo || rest.Acknowledged != nil || !waiver.Covers(rest) {
				continue
			}
			var named, others []string
			for _, culprit := range rest.Culprits() {
				if waiver.names(rest, culprit) || len(rest.Hosts)+len(rest.Ports) == 0 {
					named = append(named, culprit)
				} else {
					others = append(others, culprit)
				}
			}
			if len(others) == 0 {
				rest = waiver.lower(rest)
			} else {
				all, rest = append(all, waiver.lower(rest.Narrowed(named))), rest.Narrowed(others)
			}
		}
		all = append(all, rest)
	}
	return all
}

func (w Waiver) lower(f Finding) Finding {
	f.Acknowledged = &Acknowledgement{Reason: w.Reason, Until: w.Until, Severity: f.Severity}
	if f.Severity == SeverityFail {
		f.Severity = SeverityWarn
	} else {
		f.Severity = SeverityInfo
	}
	return f
}
