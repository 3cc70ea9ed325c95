package slurm

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/record"
)

// planResumes decides on every rechecked host that is out of service.
func planResumes(rec *record.Record, cluster *Cluster, passive string) []decision {
	if rec.Recheck == nil {
		return nil
	}
	var hosts []string
	ports := map[string][]record.RecheckedPort{}
	for _, port := range rec.Recheck.Ports {
		if ports[port.Host] == nil {
			hosts = append(hosts, port.Host)
		}
		ports[port.Host] = append(ports[port.Host], port)
	}
	var decisions []decision
	for _, host := range hosts {
		n := cluster.node(host)
		if n == nil || !n.outOfService() {
			continue
		}
		if why := cmp.Or(whyKept(host, n, ports[host], rec), passive); why != "" {
			decisions = append(decisions, heldBack(host, resume, why))
		} else {
			decisions = append(decisions, decision{record.NodeAction{Host: host, Action: resume, Reason: "every port that was at fault was measured and passed"}, n.Name})
		}
	}
	return decisions
}

// whyKept says why a node must stay out of service, or is "". Its reason in Slurm
// counts as well as the report, which may be of another night.
func whyKept(host string, n *Node, ports []record.RecheckedPort, rec *record.Record) string {
	match := ourReason.FindStringSubmatch(n.Reason)
	if match == nil {
		return "the reason is not rdmarun's own: it is " + n.condition()
	}
	// A fault of the whole host is put to the test only by a recheck that knows of it.
	passed := map[string]bool{wholeHost: slices.ContainsFunc(ports, func(port record.RecheckedPort) bool {
		return slices.Contains(port.Before.Codes, match[1])
	})}
	for _, port := range ports {
		name := cmp.Or(strings.TrimPrefix(port.Port, host+"/"), "the host")
		if !port.Outcome.Passed() {
			return fmt.Sprintf("%s is %s", name, strings.ReplaceAll(string(port.Outcome), "_", " "))
		}
		passed[name] = true
	}
	drainedFor := strings.Split(match[2], ",")
	for _, f := range rec.Findings {
		named := len(f.Ports) == 0 || slices.ContainsFunc(drainedFor, func(port string) bool {
			return port == wholeHost || slices.Contains(f.Ports, host+"/"+port)
		})
		if slices.Contains(f.Hosts, host) && (f.Severity == record.SeverityFail || grave(f) && named) {
			return "it has the fault " + f.Code
		}
	}
	for _, port := range drainedFor {
		if !passed[port] {
			return fmt.Sprintf("the fault on %s, for which it was drained, was not rechecked: use the report of the run %s", port, match[3])
		}
	}
	return ""
}
