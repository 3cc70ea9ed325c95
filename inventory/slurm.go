package inventory

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/slurm"
	"rdmarun/internal/text/hostlist"
	"rdmarun/internal/text/source"
)

// notInGroupName matches what would have a meaning of its own in a pattern or a template.
var notInGroupName = regexp.MustCompile(`\W`)

// readSlurm adds the nodes of the partitions that follow "slurm:", or else of all.
func (l *loader) readSlurm(name string) {
	partitions := hostlist.Split(strings.TrimPrefix(name, slurm.Source), ',')
	cluster, err := l.origin.Slurm.Look(context.Background())
	if err == nil {
		err = cluster.CheckPartitions(partitions)
	}
	if err != nil {
		l.problems.Addf(source.Position{}, "-i %s: %v", name, err)
		return
	}
	l.sourceVars = nil
	for _, node := range cluster.Nodes {
		if len(partitions) == 0 || slices.ContainsFunc(partitions, func(p string) bool { return slices.Contains(node.Partitions, p) }) {
			l.addNode(node)
		}
	}
}

func (l *loader) addNode(node *slurm.Node) {
	vars := value.NewDict("slurm_node_state", node.State, "slurm_node_reason", node.Reason)
	if node.Address != node.Name {
		vars.Set("ansible_host", node.Address)
	}
	l.addHosts(l.group("slurm_nodes"), node.Name, vars, source.Position{})
	join := func(kind string, names ...string) {
		for _, name := range names {
			l.addHosts(l.group("slurm_"+kind+"_"+notInGroupName.ReplaceAllString(name, "_")), node.Name, nil, source.Position{})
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
