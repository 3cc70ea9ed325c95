package recheck

import (
	"slices"
	"strings"

	"rdmarun/internal/record"
)

const regression = "regression"

// A place is a port, or with a port of "" a host.
type place struct{ host, port string }

func placeOf(port string) place {
	host, _, _ := strings.Cut(port, "/")
	return place{host, port}
}

// culprits returns the ports that a finding names, and the hosts of which it names none.
func culprits(finding record.Finding) (named []place) {
	withPorts := map[string]bool{}
	for _, port := range finding.Ports {
		named, withPorts[placeOf(port).host] = append(named, placeOf(port)), true
	}
	for _, host := range finding.Hosts {
		if !withPorts[host] {
			named = append(named, place{host: host})
		}
	}
	return named
}

// severity sees through an acknowledgement and a partner's excuse, which mend nothing.
func severity(finding record.Finding) record.Severity {
	if finding.Excused && len(finding.Hosts) > 0 {
		return record.SeverityFail
	}
	return finding.Gravity()
}

func fails(finding record.Finding) bool { return severity(finding) == record.SeverityFail }

// ofTests reports whether a finding without a culprit may rest on failed tests.
func ofTests(finding record.Finding) bool {
	return slices.Contains([]string{"inconclusive", "congestion", "switch_link", "incast", regression}, finding.Code)
}

// ofDamage reports whether a finding is of something that broke, on however many hosts.
func ofDamage(finding record.Finding) bool {
	return slices.Contains([]string{"port_down", "link_errors", "low_bandwidth", "high_latency", "test_error", regression}, finding.Code)
}
