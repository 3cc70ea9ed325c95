package perftest

import (
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/record"
	"rdmarun/tasks/host/validation"
)

// outcomes gives each host its own part of what was learnt.
func outcomes(hosts []*host, learnt record.Update, partners map[string]bool) module.FleetResult {
	tests := map[string][]record.Test{}
	for _, test := range learnt.Tests {
		for _, port := range []string{test.Client, test.Server} {
			tests[record.HostOf(port)] = append(tests[record.HostOf(port)], test)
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
		for _, f := range learnt.Findings {
			if slices.Contains(f.Hosts, h.Name) {
				findings = append(findings, f)
			}
		}
		outcome.Result.Set("tests", lists.Map(tests[h.Name], testValue))
		outcome.Result.Set("findings", lists.Map(findings, validation.FindingValue))
		outcome.Result.Warnings, outcome.Err = h.Warnings, h.Err
		if h.Err == nil && h.Args.Fatal {
			outcome.Err = validation.FatalError(h.Name, learnt, passedWith(h.Name, tests[h.Name], partners))
		}
	}
	return result
}

// passedWith reports whether each of a host's tested ports passed with the partners.
func passedWith(host string, tests []record.Test, partners map[string]bool) bool {
	with := record.Record{Tests: lists.Filter(tests, func(t record.Test) bool {
		return partners[record.HostOf(t.Client)] || partners[record.HostOf(t.Server)]
	})}
	own := lists.Filter(with.JudgePorts(), func(r record.PortResult) bool { return r.Host == host })
	return len(own) > 0 && !slices.ContainsFunc(own, func(r record.PortResult) bool {
		if r.LatencyUs != nil {
			return len(r.Passed) == 0 || r.Result == record.ResultSuspect
		}
		return r.Result != record.ResultPass || r.SendGbps == nil || r.ReceiveGbps == nil
	})
}
