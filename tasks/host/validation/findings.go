package validation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/check"
	"rdmarun/internal/record"
)

// Findings returns a task's findings as the run will hold them: with those that only the past can show, and acknowledged.
func Findings(fleet module.Fleet, learnt record.Update, ignores check.Ignores) []record.Finding {
	recalled, ignored := ignores.Sift(fleet.Past.Faults(fleet.Known, learnt))
	all := record.NewFindingSet(fleet.Past.Sustain(learnt.Findings))
	all.Add(append(recalled, check.IgnoredFinding(ignored)...)...)
	return fleet.Past.Acknowledge(fleet.Known, learnt, all.List)
}

// FindingValue is a finding as a registered result has it.
func FindingValue(f record.Finding) any {
	return value.NewDict("severity", string(f.Severity), "code", string(f.Code), "ports", []string(f.Ports), "summary", f.Summary, "fix", f.Fix)
}

// RecallPorts tells the hosts what earlier tasks and runs learnt of their ports, and sysfs does not show.
func RecallPorts(fleet module.Fleet, hosts []rdma.Candidate) {
	subnets, capped, earlier := map[string]string{}, map[string]bool{}, map[string]record.Port{}
	for _, subnet := range cmp.Or(fleet.Known.Topology, &record.Topology{}).Subnets {
		for _, port := range subnet.Ports {
			subnets[port] = subnet.ID
		}
		maps.Copy(capped, lists.Set(subnet.Capped))
	}
	for _, host := range fleet.Known.Hosts {
		for _, port := range host.Ports {
			earlier[port.ID] = port
		}
	}
	for _, candidate := range hosts {
		roles := fleet.Past.Roles(candidate.Name)
		for _, port := range candidate.Ports {
			id := port.ID()
			port.EarlierRole = roles[port.PCI.Address]
			port.Subnet, port.Capped, port.ExpectedGbps = subnets[id], capped[id], earlier[id].ExpectedGbps
			if port.State == "DOWN" {
				port.Cabled = cmp.Or(port.Cabled, earlier[id].Cabled)
			}
		}
	}
}

// RecallHealth adds what the checks compare a link's health with.
func RecallHealth(fleet module.Fleet, hosts []rdma.Candidate) {
	attached, earlier := fleet.Known.Topology.ByPort(), map[string]*record.LinkHealth{}
	for _, host := range fleet.Known.Hosts {
		for _, port := range host.Ports {
			earlier[port.ID] = port.Health
		}
	}
	past := fleet.Past.Modules(fleet.Known.Run.Started)
	for _, candidate := range hosts {
		for _, port := range lists.Filter(candidate.Ports, func(port *rdma.Port) bool { return port.Health != nil }) {
			id, serial := port.ID(), port.Health.Plugged().Serial
			port.Switch, port.Past = attached[id].Switch, past(id, serial)
			if before := earlier[id]; before != nil && before.Plugged().Serial == serial {
				port.Health.Before = cmp.Or(before.Before, before.Counts())
			}
		}
	}
}

// FatalError is what fatal fails a host with. It spares a vouched-for host the failures that have no culprit.
func FatalError(name string, learnt record.Update, vouched bool) error {
	var reasons []string
	for _, f := range learnt.Findings {
		if f.Severity == record.SeverityFail && (len(f.Hosts) == 0 && !vouched || slices.Contains(f.Hosts, name)) {
			reasons = append(reasons, f.Summary)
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
