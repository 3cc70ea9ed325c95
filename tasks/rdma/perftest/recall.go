package perftest

import (
	"slices"

	"rdmarun/internal/module"
	"rdmarun/internal/rdma/check"
	"rdmarun/internal/record"
)

// Recall returns a task's findings with those that only earlier runs can show of
// the hosts that it read, such as a card that has vanished from all of them.
func Recall(fleet module.Fleet, learnt record.Update, ignores map[string]check.Ignore) []record.Finding {
	if fleet.Known == nil || fleet.Known.Recall == nil {
		return learnt.Findings
	}
	read := record.Record{Run: fleet.Known.Run, Topology: fleet.Known.Topology}
	read.Learn(record.Update{Ports: learnt.Ports, Systems: learnt.Systems})
	// What one host ignores must not excuse another, so ignoring is left to Sift.
	read.Findings = slices.DeleteFunc(slices.Concat(fleet.Known.Findings, learnt.Findings), func(f record.Finding) bool { return f.Code == "ignored" })
	recalled, ignored := check.Sift(fleet.Known.Recall(&read), ignores)
	all := record.Record{Findings: learnt.Findings}
	all.Learn(record.Update{Findings: append(recalled, check.IgnoredFinding(ignored)...)})
	return all.Findings
}
