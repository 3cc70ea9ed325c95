package record

import (
	"path"
	"slices"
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

// Acknowledgement is an operator's word that a finding is known.
type Acknowledgement struct {
	Reason string `json:"reason"`
	// Until is the last day that it holds, as 2006-01-02.
	Until string `json:"until"`
	// Severity is what the finding would have without it.
	Severity Severity `json:"severity"`
}

// Covers reports whether the waiver is meant for a finding, or for some of its culprits.
func (w Waiver) Covers(f Finding) bool {
	culprits := f.Culprits()
	return w.Code == f.Code && (w.NoCulprit && len(culprits) == 0 || slices.ContainsFunc(culprits, func(culprit string) bool { return w.names(f, culprit) }))
}

func (w Waiver) names(f Finding, culprit string) bool {
	return w.Names[culprit] || len(f.Ports) > 0 && (w.Names[path.Dir(culprit)] || w.Names[HostOf(culprit)])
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
