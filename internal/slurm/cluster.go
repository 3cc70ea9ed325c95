package slurm

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/hostlist"
)

// A row starts with rowMark, since a reason may hold line breaks. It comes last,
// since it may hold bars too.
const (
	rowMark    = "row|"
	nodeFormat = rowMark + "%N|%n|%o|%T|%f|%P|%a|%l|%s|%E"
	jobFormat  = rowMark + "%A|%N"
)

// Cluster is what Slurm said of itself at one moment.
type Cluster struct {
	Nodes      []*Node
	Partitions []*Partition
	// byName also has the other names that lead to one node alone.
	byName map[string]*Node
}

// Node is one node, which is in at least one partition.
type Node struct {
	Name, Address string
	// State is sinfo's word, such as "idle", "mixed" or "drained", without its marks.
	State string
	// Reason says why the node is out of service.
	Reason               string
	Features, Partitions []string

	hostname string
	// marks follow the state, as in "idle*".
	marks string
	jobs  []string
}

// Partition is one partition.
type Partition struct {
	Name          string
	isDefault, up bool
	// mostMinutes and mostNodes limit a job, unless they are 0.
	mostMinutes, mostNodes int
}

// NotResponding reports whether the node does not answer its controller.
func (n *Node) NotResponding() bool { return strings.Contains(n.marks, "*") }

// PoweredDown reports whether the node is off, or on its way down or up.
func (n *Node) PoweredDown() bool { return strings.ContainsAny(n.marks, "~#%") }

func (n *Node) is(states ...string) bool { return slices.Contains(states, n.State) }

// working holds even where PrivateData hides the jobs.
func (n *Node) working() bool {
	return len(n.jobs) > 0 || n.is("allocated", "mixed", "completing", "draining", "failing")
}

// outOfService nodes are given no new job. A pending reboot hides that a node is drained too.
func (n *Node) outOfService() bool {
	return n.is("drained", "draining", "down", "fail", "failing", "inval") || strings.HasPrefix(n.State, "reboot")
}

func (n *Node) condition() string {
	text := n.State
	switch {
	case n.NotResponding():
		text += " and not responding"
	case n.PoweredDown():
		text += " and powered down"
	case n.marks != "":
		text += n.marks
	}
	text += " in Slurm"
	if n.Reason != "" {
		text += ": " + n.Reason
	}
	return text
}

func parseNodes(listing string) (*Cluster, error) {
	c := &Cluster{byName: map[string]*Node{}}
	rows := strings.Split("\n"+listing, "\n"+rowMark)
	if len(rows) == 1 && strings.TrimSpace(listing) != "" {
		return nil, fmt.Errorf("sinfo: cannot read %.200q", listing)
	}
	for _, row := range rows[1:] {
		fields := strings.SplitN(strings.TrimSpace(row), "|", strings.Count(nodeFormat, "%"))
		if len(fields) < strings.Count(nodeFormat, "%") {
			return nil, fmt.Errorf("sinfo: cannot read the row %.200q", row)
		}
		partition := c.addPartition(fields[5], fields[6], fields[7], fields[8])
		name := fields[0]
		if name == "" { // a partition without nodes
			continue
		}
		if c.byName[name] == nil {
			c.byName[name] = newNode(name, fields[1], fields[2], fields[3], fields[4], fields[9])
			c.Nodes = append(c.Nodes, c.byName[name])
		}
		c.byName[name].Partitions = append(c.byName[name].Partitions, partition.Name)
	}
	slices.SortFunc(c.Nodes, func(a, b *Node) int { return hostlist.Compare(a.Name, b.Name) })
	c.addAliases()
	return c, nil
}

func newNode(name, hostname, address, state, features, reason string) *Node {
	word := strings.TrimRight(state, "*~#!%$@^-+")
	n := &Node{Name: name, hostname: given(hostname), Address: cmp.Or(given(address), name), State: word, marks: state[len(word):]}
	if reason != "none" {
		n.Reason = given(reason)
	}
	n.Features = hostlist.Split(given(features), ',')
	return n
}

func given(field string) string {
	if field == "(null)" {
		return ""
	}
	return field
}

func (c *Cluster) addPartition(marked, availability, timeLimit, jobSize string) *Partition {
	name, isDefault := strings.CutSuffix(marked, "*")
	p := c.Partition(name)
	if p == nil {
		p = &Partition{Name: name, isDefault: isDefault, up: availability == "up", mostMinutes: minutes(timeLimit)}
		p.mostNodes, _ = strconv.Atoi(jobSize[strings.LastIndex(jobSize, "-")+1:]) // or "infinite"
		c.Partitions = append(c.Partitions, p)
	}
	return p
}

// minutes reads [[days-]hours:]minutes:seconds, and gives 0 for "infinite".
func minutes(limit string) int {
	parts := strings.FieldsFunc(limit, func(r rune) bool { return r == '-' || r == ':' })
	slices.Reverse(parts)
	total := 0
	for i, unit := range []int{0, 1, 60, 24 * 60} {
		if i < len(parts) {
			count, _ := strconv.Atoi(parts[i])
			total += count * unit
		}
	}
	return total
}

func (c *Cluster) addAliases() {
	owners := map[string][]*Node{}
	for _, n := range c.Nodes {
		for _, alias := range slices.Compact([]string{n.hostname, n.Address}) {
			owners[alias] = append(owners[alias], n)
		}
	}
	for alias, nodes := range owners {
		if len(nodes) == 1 && c.byName[alias] == nil {
			c.byName[alias] = nodes[0]
		}
	}
}

func (c *Cluster) addJobs(listing string) error {
	for line := range strings.Lines(listing) {
		row, isRow := strings.CutPrefix(strings.TrimSpace(line), rowMark)
		if !isRow {
			continue
		}
		id, list, _ := strings.Cut(row, "|")
		names, err := hostlist.Expand(list)
		if err != nil {
			return fmt.Errorf("squeue: the nodes of job %s: %w", id, err)
		}
		for _, name := range names {
			if n := c.byName[name]; n != nil {
				n.jobs = append(n.jobs, id)
			}
		}
	}
	return nil
}

// Partition returns the partition of that name, or nil.
func (c *Cluster) Partition(name string) *Partition {
	if i := slices.IndexFunc(c.Partitions, func(p *Partition) bool { return p.Name == name }); i >= 0 {
		return c.Partitions[i]
	}
	return nil
}

// CheckPartitions returns an error for the first name that is no partition's.
func (c *Cluster) CheckPartitions(names []string) error {
	for _, name := range names {
		if c.Partition(name) == nil {
			known := lists.Map(c.Partitions, func(p *Partition) string { return p.Name })
			return fmt.Errorf("there is no partition %q in Slurm, which has: %s", name, cmp.Or(strings.Join(known, ", "), "none"))
		}
	}
	return nil
}

// node returns the node that an inventory's host is, or nil. A name with a domain
// matches none, since node1.east need not be this cluster's node1.
func (c *Cluster) node(host string) *Node { return c.byName[host] }
