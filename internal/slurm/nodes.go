package slurm

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/hostlist"
)

// jobID also takes a task of an array, and a part of a heterogeneous job.
var jobID = regexp.MustCompile(`^\d+([_+]\d+)?$`)

// JobHosts returns those of an inventory's hosts that are a job's nodes, and whether it is running.
// A node that none of them stands for is an error: the job would be judged by a part of it.
func (c *Client) JobHosts(ctx context.Context, id string, inventory []string) (hosts []string, running bool, err error) {
	if !jobID.MatchString(id) {
		return nil, false, fmt.Errorf("%q is not a job's id, such as 4242 or 4242_7", id)
	}
	listing, err := c.output(ctx, "squeue", "--all", "--noheader", "--states=all", "--jobs="+id, "--format="+rowMark+"%T|%N")
	if err != nil {
		return nil, false, err
	}
	nodes, running, err := jobNodes(id, listing)
	if err != nil {
		return nil, false, err
	}
	cluster, err := c.Look(ctx)
	if err != nil {
		return nil, false, err
	}
	wanted := lists.Set(nodes)
	for _, host := range inventory {
		if node := cluster.node(host); node != nil && wanted[node.Name] {
			hosts, wanted[node.Name] = append(hosts, host), false
		}
	}
	if missing := lists.Filter(nodes, func(node string) bool { return wanted[node] }); len(missing) > 0 {
		return nil, false, fmt.Errorf("the inventory lacks these nodes of job %s: %s; -i %s has them all", id, hostlist.Fold(missing), Source)
	}
	return hosts, running, nil
}

// jobNodes reads a row for each task of an array. While some run, the others do not count.
func jobNodes(id, listing string) (nodes []string, running bool, err error) {
	var rows [][]string
	for line := range strings.Lines(listing) {
		if row, isRow := strings.CutPrefix(strings.TrimSpace(line), rowMark); isRow && strings.Contains(row, "|") {
			rows = append(rows, strings.SplitN(row, "|", 2))
		}
	}
	if len(rows) == 0 {
		return nil, false, fmt.Errorf("squeue does not list job %s", id)
	}
	runs := func(row []string) bool { return row[0] == "RUNNING" }
	if running = slices.ContainsFunc(rows, runs); running {
		rows = lists.Filter(rows, runs)
	}
	for _, row := range rows {
		names, err := hostlist.Expand(given(row[1]))
		if err != nil {
			return nil, false, fmt.Errorf("squeue: the nodes of job %s: %w", id, err)
		}
		nodes = append(nodes, names...)
	}
	if len(nodes) == 0 {
		return nil, false, fmt.Errorf("job %s is %s, and has no nodes", id, strings.ToLower(rows[0][0]))
	}
	return nodes, running, nil
}
