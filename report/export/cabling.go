package export

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

var errNoSwitches = errors.New("the report knows no port's switch: validate with -b, on hosts with infiniband-diags or lldpd")

// cableEnd has only Port for a host's.
type cableEnd record.Attachment

func (e cableEnd) name() string { return cmp.Or(e.Port, record.Attachment(e).Place()) }

func cablesFound(t *record.Topology) (cables [][2]cableEnd) {
	for _, a := range t.Attachments {
		cables = append(cables, [2]cableEnd{{Port: a.Port}, {Switch: a.Switch, SwitchPort: a.SwitchPort}})
	}
	for _, link := range t.Links {
		cables = append(cables, [2]cableEnd{cableEnd(link.Ends[0]), cableEnd(link.Ends[1])})
	}
	return cables
}

// plainName is one that a plan and a spreadsheet both take as it is.
var plainName = regexp.MustCompile(`^([A-Za-z][\w.:/-]*|0x[0-9a-f]+)$`)

// renderPlan writes the cabling as found. It leaves out what only the inventory claims, and keeps a plan's racks and labels.
func renderPlan(rec *record.Record) (string, error) {
	topology, seen := cmp.Or(rec.Topology, &record.Topology{}), map[string]string{}
	hosts := lists.Set(lists.Map(rec.Hosts, func(host record.Host) string { return strings.ToLower(host.Name) }))
	for _, s := range lists.Filter(topology.Switches, func(s record.Switch) bool { return s.ID != "" }) {
		if seen[s.Name] = s.Name; !plainName.MatchString(s.Name) || hosts[strings.ToLower(s.Name)] {
			seen[s.Name] = s.ID
		}
	}
	planned := topology.Plan.ByEnd()
	rows := [][]string{{"A-Node", "A-Port", "A-Rack", "A-Unit", "Z-Node", "Z-Port", "Z-Rack", "Z-Unit", "Label"}}
	for _, cable := range lists.Filter(cablesFound(topology), func(cable [2]cableEnd) bool { return seen[cable[1].Switch] != "" }) {
		var row []string
		for _, end := range cable {
			node, port := seen[end.Switch], end.SwitchPort
			if end.Port != "" {
				node, port = record.SplitPort(end.Port)
			}
			place := planned[end.name()].Ends[0]
			if place.Name != end.name() {
				place = planned[end.name()].Ends[1]
			}
			row = append(row, node, port, place.Rack, place.Unit)
		}
		label := ""
		if known := planned[cable[0].name()]; known.Result == record.CableMatches {
			label = known.Label
		}
		rows = append(rows, append(row, label))
	}
	if len(rows) == 1 {
		return "", errNoSwitches
	}
	return csvText(rows)
}

var notForSlurm = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// nodeGroup is the hosts that are on the same leaves, which Slurm takes for one switch.
type nodeGroup struct {
	hosts, leaves []string
	// subnet is the first of their InfiniBand subnets.
	subnet string
	// name is the leaf of the first host's first port.
	name string
}

func nodeGroups(rec *record.Record) (groups []*nodeGroup) {
	attached, subnets := rec.Topology.ByPort(), map[string]string{}
	for _, subnet := range cmp.Or(rec.Topology, &record.Topology{}).Subnets {
		for _, port := range subnet.Ports {
			subnets[port] = subnet.ID
		}
	}
	single := lists.Map(rec.Hosts, func(host record.Host) *nodeGroup {
		ports := lists.Filter(host.Ports, func(port record.Port) bool { return port.LeftOut == "" && attached[port.ID].Switch != "" })
		leaves := lists.Map(ports, func(port record.Port) string { return attached[port.ID].Switch })
		own := slices.Sorted(slices.Values(lists.Map(ports, func(port record.Port) string { return subnets[port.ID] })))
		return &nodeGroup{[]string{host.Name}, lists.Distinct(leaves), cmp.Or(own...), cmp.Or(cmp.Or(leaves...), "unknown")}
	})
	// A host with a port down goes with those that have all their ports.
	slices.SortStableFunc(single, func(a, b *nodeGroup) int { return len(b.leaves) - len(a.leaves) })
	// onLeaf has under "" the group whose leaves are not known.
	onLeaf := map[string][]*nodeGroup{}
	for _, host := range single {
		near := onLeaf[cmp.Or(host.leaves...)]
		if i := slices.IndexFunc(near, func(g *nodeGroup) bool {
			return !slices.ContainsFunc(host.leaves, func(leaf string) bool { return !slices.Contains(g.leaves, leaf) })
		}); i >= 0 {
			near[i].hosts = append(near[i].hosts, host.hosts...)
			continue
		}
		if groups = append(groups, host); len(host.leaves) == 0 {
			onLeaf[""] = []*nodeGroup{host}
		}
		for _, leaf := range host.leaves {
			onLeaf[leaf] = append(onLeaf[leaf], host)
		}
	}
	return groups
}

// renderSlurmTopology writes the leaves and a top switch for each subnet, as Slurm's guide advises.
func renderSlurmTopology(rec *record.Record) (string, error) {
	groups := nodeGroups(rec)
	if len(groups) == 0 || len(groups[0].leaves) == 0 {
		return "", errNoSwitches
	}
	if i := slices.IndexFunc(rec.Hosts, func(host record.Host) bool { return notForSlurm.MatchString(host.Name) }); i >= 0 {
		return "", fmt.Errorf("%q cannot be the name of a node in Slurm", rec.Hosts[i].Name)
	}
	taken := map[string]bool{}
	unique := func(name string) string {
		const longest = 56 // leaves room for a number within Slurm's 64
		base := notForSlurm.ReplaceAllString(name, "_")
		base = base[:min(len(base), longest)]
		name = base
		for n := 2; taken[name]; n++ {
			name = fmt.Sprint(base, "_", n)
		}
		taken[name] = true
		return name
	}
	if unknown := groups[len(groups)-1]; len(unknown.leaves) == 0 {
		unknown.subnet = groups[0].subnet
	}
	var text strings.Builder
	fmt.Fprintf(&text, "# From run %s of rdmarun. It needs TopologyPlugin=topology/tree.\n", notForSlurm.ReplaceAllString(rec.Run.ID, "_"))
	for _, joined := range lists.GroupBy(groups, func(g *nodeGroup) string { return g.subnet }) {
		names := lists.Map(joined, func(g *nodeGroup) string { return unique(g.name) })
		for i, g := range joined {
			if len(g.leaves) == 0 {
				text.WriteString("# The switches of these nodes are not known.\n")
			}
			fmt.Fprintf(&text, "SwitchName=%s Nodes=%s\n", names[i], hostlist.Fold(g.hosts))
		}
		if len(names) > 1 {
			fmt.Fprintf(&text, "SwitchName=%s Switches=%s\n", unique("top"), strings.Join(names, ","))
		}
	}
	return text.String(), nil
}
