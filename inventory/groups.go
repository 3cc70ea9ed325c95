package inventory

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
)

// group returns the named group, creating it at its first mention.
func (l *loader) group(name string) *group {
	g, ok := l.groups[name]
	if !ok {
		g = &group{name: name, vars: value.NewDict(), priority: defaultPriority}
		l.groups[name] = g
		l.groupOrder = append(l.groupOrder, g)
	}
	return g
}

// mostMentions bounds the sum of all ranges, each of which hostlist.Limit bounds.
const mostMentions = 1_000_000

func (l *loader) addHosts(g *group, pattern string, vars *value.Dict, at source.Position) {
	if l.mentions > mostMentions {
		return
	}
	names, port, err := parseHosts(pattern)
	l.problems.Add(at, err)
	if l.mentions += len(names); l.mentions > mostMentions {
		l.problems.Addf(at, "the inventory expands to more than %d names, which is the limit", mostMentions)
		return
	}
	initial := []*value.Dict{l.sourceVars}
	if port != 0 {
		initial = append(initial, value.NewDict("ansible_port", port))
	}
	portUnused := ""
	for _, name := range names {
		h := l.addHost(g, name, initial)
		if port != 0 && !h.hasPort(port) {
			portUnused = cmp.Or(portUnused, name)
		}
		if vars.Len() > 0 {
			h.vars = append(h.vars, vars)
		}
	}
	if portUnused != "" {
		l.problems.WarnWithHint(at, "give each host its own name, with ansible_host and ansible_port", "this port is not used, because the host %s was mentioned before", portUnused)
	}
}

// addHost puts a host in a group, creating it with the initial variables at its first mention.
func (l *loader) addHost(g *group, name string, initial []*value.Dict) *host {
	h, known := l.hosts[name]
	if !known {
		h = &host{name: name, vars: slices.Clip(initial)}
		l.hosts[name] = h
		l.hostOrder = append(l.hostOrder, h)
	}
	h.join(g)
	return h
}

func (h *host) hasPort(port int) bool {
	return slices.ContainsFunc(h.vars, func(vars *value.Dict) bool {
		given, _ := vars.Get("ansible_port")
		return given == any(int64(port))
	})
}

func (h *host) join(g *group) {
	if !slices.Contains(h.parents, g) {
		h.parents = append(h.parents, g)
		g.hosts = append(g.hosts, h)
	}
}

// adopt makes child a child of parent, unless that closes a cycle.
func (l *loader) adopt(parent, child *group, at source.Position) {
	if child.name == allGroup {
		l.problems.Addf(at, `the group "all" holds every other group, so it cannot be a child of %q`, parent.name)
	} else if cycle := pathDown(child, parent, map[*group]bool{}); cycle != nil {
		l.problems.Addf(at, "the group %q contains itself: %s > %s", child.name, strings.Join(cycle, " > "), child.name)
	} else if !slices.Contains(child.parents, parent) {
		child.parents = append(child.parents, parent)
		parent.children = append(parent.children, child)
	}
}

// pathDown names the groups on a way down from top to bottom, or is nil if there is none.
func pathDown(top, bottom *group, seen map[*group]bool) []string {
	if top == bottom {
		return []string{top.name}
	}
	seen[bottom] = true
	for _, parent := range bottom.parents {
		if seen[parent] {
			continue
		}
		if way := pathDown(top, parent, seen); way != nil {
			return append(way, bottom.name)
		}
	}
	return nil
}

// finish fills in all and ungrouped, and works out what follows from the nesting.
func (l *loader) finish() {
	all, ungrouped := l.groups[allGroup], l.groups[ungroupedGroup]
	for _, g := range l.groupOrder {
		if g != all && len(g.parents) == 0 {
			l.adopt(all, g, source.Position{})
		}
	}
	grouped := func(h *host) bool {
		return slices.ContainsFunc(h.parents, func(g *group) bool { return g != all && g != ungrouped })
	}
	ungrouped.hosts = slices.DeleteFunc(ungrouped.hosts, grouped)
	for _, h := range l.hostOrder {
		if grouped(h) {
			h.parents = slices.DeleteFunc(h.parents, func(g *group) bool { return g == ungrouped })
		} else {
			h.join(ungrouped)
		}
	}
	l.members = value.NewDict()
	for _, g := range l.groupOrder {
		g.measureDepth()
		g.gatherMembers()
		l.members.Set(g.name, g.members)
	}
	weakestFirst := slices.SortedFunc(slices.Values(l.groupOrder[1:]), func(a, b *group) int {
		return cmp.Or(cmp.Compare(a.depth, b.depth), cmp.Compare(a.priority, b.priority), cmp.Compare(a.name, b.name))
	})
	for _, g := range weakestFirst {
		for _, name := range g.members {
			l.hosts[name].lineage = append(l.hosts[name].lineage, g)
		}
	}
}

// measureDepth sets the length of the longest way up to all.
func (g *group) measureDepth() int {
	if g.depth == 0 {
		for _, parent := range g.parents {
			g.depth = max(g.depth, parent.measureDepth()+1)
		}
	}
	return g.depth
}

// gatherMembers lists hosts level by level, which is the order Ansible runs them in.
func (g *group) gatherMembers() {
	seenGroups, seenHosts := map[*group]bool{}, map[*host]bool{}
	for queue := []*group{g}; len(queue) > 0; queue = queue[1:] {
		for _, h := range queue[0].hosts {
			if !seenHosts[h] {
				seenHosts[h], g.members = true, append(g.members, h.name)
			}
		}
		for _, child := range queue[0].children {
			if !seenGroups[child] {
				seenGroups[child], queue = true, append(queue, child)
			}
		}
	}
}
