package inventory

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/slurm"
	"rdmarun/internal/text/hostlist"
	"rdmarun/internal/text/source"
)

// notInGroupName matches what would have a meaning of its own in a pattern or a template.
var notInGroupName = regexp.MustCompile(`\W`)

// nodeStates are sinfo's, and the two that addNode makes of its marks.
var nodeStates = strings.Fields(`allocated blocked completing down drained draining fail failing future idle inval maint mixed perfctrs planned
	power_down power_up powering_down powering_up reboot reboot_issued reboot_requested reserved unknown not_responding powered_down`)

// readSlurm adds the nodes of the partitions that follow "slurm:", or else of all.
func (l *loader) readSlurm(name string) {
	partitions := hostlist.Split(strings.TrimPrefix(name, slurm.Source), ',')
	cluster, err := l.origin.Slurm.Look(context.Background())
	outage := err != nil
	if !outage {
		err = cluster.CheckPartitions(partitions)
	}
	if err != nil {
		l.problems = append(l.problems, source.Problem{Message: "-i " + name + ": " + err.Error(), Outage: outage})
		return
	}
	l.sourceVars = nil
	vacant := slurmGroups("state", nodeStates...)
	for _, node := range cluster.Nodes {
		vacant = append(append(vacant, slurmGroups("partition", node.Partitions...)...), slurmGroups("feature", node.Features...)...)
		if len(partitions) == 0 || slices.ContainsFunc(partitions, func(p string) bool { return slices.Contains(node.Partitions, p) }) {
			l.addNode(node)
		}
	}
	l.vacant = lists.Distinct(append(l.vacant, vacant...))
}

func slurmGroups(kind string, names ...string) []string {
	return lists.Map(names, func(name string) string { return "slurm_" + kind + "_" + notInGroupName.ReplaceAllString(name, "_") })
}

func (l *loader) addNode(node *slurm.Node) {
	vars := value.NewDict("slurm_node_state", node.State, "slurm_node_reason", node.Reason)
	if node.Address != node.Name {
		vars.Set("ansible_host", node.Address)
	}
	l.addHosts(l.group("slurm_nodes"), node.Name, vars, source.Position{})
	join := func(kind string, names ...string) {
		for _, name := range slurmGroups(kind, names...) {
			l.addHosts(l.group(name), node.Name, nil, source.Position{})
		}
	}
	join("partition", node.Partitions...)
	join("feature", node.Features...)
	join("state", node.State)
	if node.NotResponding() {
		join("state", "not_responding")
	}
	if node.PoweredDown() {
		join("state", "powered_down")
	}
}
