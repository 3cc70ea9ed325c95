package slurm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// planResumes decides on every rechecked host that is out of service.
func planResumes(rec *record.Record, cluster *Cluster, passive string) []decision {
	if rec.Recheck == nil {
		return nil
	}
	var decisions []decision
	results := record.ByName(rec.Results)
	for _, ports := range lists.GroupBy(rec.Recheck.Ports, func(port record.RecheckedPort) string { return port.Host }) {
		host := ports[0].Host
		n := cluster.node(host)
		if n == nil || !n.outOfService() {
			continue
		}
		if why := cmp.Or(whyKept(host, n, ports, rec, results), passive); why != "" {
			decisions = append(decisions, heldBack(host, resume, why))
		} else {
			decisions = append(decisions, decision{record.NodeAction{Host: host, Action: resume, Reason: "every port that was at fault was measured and passed"}, n.Name})
		}
	}
	return decisions
}

// whyKept says why a node must stay out of service, or is "". Its reason in Slurm
// counts as well as the report, which may be of another night.
func whyKept(host string, n *Node, ports []record.RecheckedPort, rec *record.Record, results map[string]record.PortResult) string {
	match := ourReason.FindStringSubmatch(n.Reason)
	if match == nil {
		return "the reason is not rdmarun's own: it is " + n.condition()
	}
	if !n.is("drained", "draining", "down") {
		return "it is " + n.condition()
	}
	passed := map[string]bool{}
	for _, port := range ports {
		name := cmp.Or(strings.TrimPrefix(port.Port, host+"/"), "the host")
		if !port.Outcome.Passed() {
			return fmt.Sprintf("%s is %s", name, port.Outcome.Words())
		}
		passed[name] = true
	}
	drainedFor := strings.Split(match[2], ",")
	for _, f := range rec.Findings {
		named := len(f.Ports) == 0 || slices.ContainsFunc(drainedFor, func(port string) bool {
			return port == wholeHost || slices.Contains(f.Ports, host+"/"+port)
		})
		if slices.Contains(f.Hosts, host) && (f.Severity == record.SeverityFail || grave(f) && named) {
			return "it has the fault " + string(f.Code)
		}
	}
	if i := slices.IndexFunc(rec.Recheck.Overrides, changesJudgement); i >= 0 {
		return "it was not judged as before: " + rec.Recheck.Overrides[i]
	}
	code, run := finding.Code(match[1]), match[3]
	if run != "" && rec.Recheck.Of.ID == run {
		return "" // The recheck has followed each port, even to a new name.
	}
	knowsFault := slices.ContainsFunc(ports, func(port record.RecheckedPort) bool { return slices.Contains(port.Before.Codes, code) })
	for _, port := range drainedFor {
		result := results[host+"/"+port]
		bandwidth, latency := result.PassedGbps > 0, result.LatencyUs != nil && (result.Result == record.ResultPass || result.Result == record.ResultWarn)
		// A recheck does not list a port that an earlier one found fixed.
		measured := passed[port] || bandwidth || port == wholeHost
		if proved := knowsFault && measured || bandwidth && latency && judgedInFull(rec.Settings, host); !proved {
			return fmt.Sprintf("the fault on %s, for which it was drained, was not rechecked: use the report of the run %s", port, run)
		}
	}
	return ""
}

// changesJudgement reports whether a setting, as name=value, could let a fault pass.
func changesJudgement(override string) bool {
	name, _, _ := strings.Cut(strings.TrimPrefix(override, "rdma_perftest_"), "=")
	return !slices.Contains([]string{"duration", "timeout", "control_ports", "min_coverage", "fatal"}, name)
}

// judgedInFull reports whether a host was checked, with no limit replaced and no finding ignored.
func judgedInFull(tasks []record.TaskSettings, host string) bool {
	checked := false
	for _, task := range tasks {
		checked = checked || task.Module == "rdma_check"
		for _, group := range task.Groups {
			// A host that took no part in the earlier run borrows the settings of others.
			if own := task.GroupOf(host); own != nil {
				group = *own
			}
			if group.ReplacesLimits() || group.Ignores() {
				return false
			}
		}
	}
	return checked
}
