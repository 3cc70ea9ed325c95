package perftest

import (
	"slices"
	"strings"

	"rdmarun/internal/record"
)

// reworded returns the earlier task's account of the same fault, which may know more.
func (b Known) reworded(finding record.Finding) record.Finding {
	for _, known := range b.Findings {
		if sameFault(known, finding) && (known.Severity == finding.Severity || known.Severity == record.SeverityFail) {
			known.Evidence = slices.Clone(known.Evidence)
			return known
		}
	}
	return finding
}

// sameFault reports whether the later finding names no culprit that the earlier does not.
func sameFault(earlier, later record.Finding) bool {
	within := func(some, all []string) bool {
		return !slices.ContainsFunc(some, func(name string) bool { return !slices.Contains(all, name) })
	}
	if earlier.Code != later.Code || len(later.Hosts) == 0 {
		return earlier.Code == later.Code && earlier.Summary == later.Summary
	}
	return within(later.Hosts, earlier.Hosts) && (len(earlier.Ports) == 0 || within(later.Ports, earlier.Ports))
}

// add keeps one fault one finding, under the culprits that it was first given.
func (l *Task) add(finding record.Finding) {
	// A graver finding must not spread to the other hosts of a milder one.
	absorbs := func(earlier record.Finding) bool {
		return sameFault(earlier, finding) && (earlier.Severity == record.SeverityFail || len(earlier.Hosts) == len(finding.Hosts))
	}
	if i := slices.IndexFunc(l.known.Findings, absorbs); i >= 0 && len(finding.Hosts) > 0 {
		finding.Hosts, finding.Ports = l.known.Findings[i].Hosts, l.known.Findings[i].Ports
		if len(finding.Hosts) > 1 && !strings.HasPrefix(finding.Summary, l.known.Findings[i].Summary) {
			finding.Summary = l.known.Findings[i].Summary
		}
	}
	switch i := slices.IndexFunc(l.learnt.Findings, absorbs); {
	case i < 0:
		l.learnt.Findings = append(l.learnt.Findings, finding)
	case finding.Severity == record.SeverityFail && l.learnt.Findings[i].Severity != record.SeverityFail:
		l.learnt.Findings[i] = finding
	}
}
