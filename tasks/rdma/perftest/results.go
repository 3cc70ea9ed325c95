package perftest

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/record"
)

// outcomes gives each host its own part of what was learnt.
func outcomes(hosts []*host, learnt record.Update, partners map[string]bool) module.FleetResult {
	owners := map[string]string{}
	for name, ports := range learnt.Ports {
		for _, port := range ports {
			owners[port.ID] = name
		}
	}
	tests := map[string][]record.Test{}
	for _, test := range learnt.Tests {
		for _, port := range []string{test.Client, test.Server} {
			tests[owners[port]] = append(tests[owners[port]], test)
		}
	}
	result := module.FleetResult{Update: learnt, Hosts: make([]module.HostOutcome, len(hosts))}
	for i, h := range hosts {
		outcome := &result.Hosts[i]
		if h.CheckMode {
			outcome.Result = module.Result{Skipped: true, Message: "check mode sends no traffic"}
			continue
		}
		var findings []record.Finding
		for _, finding := range learnt.Findings {
			if slices.Contains(finding.Hosts, h.Name) {
				findings = append(findings, finding)
			}
		}
		outcome.Result.Set("tests", lists.Map(tests[h.Name], testValue))
		outcome.Result.Set("findings", lists.Map(findings, FindingValue))
		outcome.Result.Warnings, outcome.Err = h.warnings, h.err
		if h.err == nil && h.Args.Fatal {
			outcome.Err = fatalError(h.Name, learnt, passedWith(tests[h.Name], func(port string) bool { return partners[owners[port]] }))
		}
	}
	return result
}

// passedWith reports whether each of a host's tested ports passed both ways with some partner.
func passedWith(tests []record.Test, isPartner func(port string) bool) bool {
	sent, received := map[string]bool{}, map[string]bool{}
	for _, test := range tests {
		passed := test.Status == record.TestPass
		if isPartner(test.Server) {
			sent[test.Client] = sent[test.Client] || passed
		}
		if isPartner(test.Client) {
			received[test.Server] = received[test.Server] || passed
		}
	}
	for port := range sent {
		if !sent[port] || !received[port] {
			return false
		}
	}
	return len(sent) > 0
}

// fatalError spares a vouched-for host the failures that have no culprit.
func fatalError(name string, learnt record.Update, vouched bool) error {
	var reasons []string
	for _, finding := range learnt.Findings {
		if finding.Severity == record.SeverityFail && (len(finding.Hosts) == 0 && !vouched || slices.Contains(finding.Hosts, name)) {
			reasons = append(reasons, finding.Summary)
		}
	}
	for _, untested := range learnt.Untested {
		if learnt.CoverageShort && untested.Host == name {
			reasons = append(reasons, fmt.Sprintf("not tested: %s", untested.Reason))
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	return errors.New(strings.Join(slices.Compact(reasons), "\n"))
}
