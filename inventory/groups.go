package inventory

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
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
	for _, g := range l.orphans() {
		l.adopt(all, g, source.Position{})
	}
	ungrouped.hosts = slices.DeleteFunc(ungrouped.hosts, (*host).isGrouped)
	for _, h := range l.hostOrder {
		l.settleUngrouped(h)
	}
	setLineages(l.hostOrder)
	for _, g := range l.groupOrder {
		l.relist(g)
	}
	l.byName = sync.OnceValue(l.sortByName)
}

// orphans are the groups without a parent, which count as the last children of all.
func (inv *Inventory) orphans() []*group {
	return lists.Filter(inv.groupOrder[1:], func(g *group) bool { return len(g.parents) == 0 })
}

func (h *host) isGrouped() bool {
	return slices.ContainsFunc(h.parents, func(g *group) bool { return g.name != allGroup && g.name != ungroupedGroup })
}

// settleUngrouped puts a host in ungrouped or takes it out. One that leaves stays in that group's hosts, which would take long to search.
func (l *loader) settleUngrouped(h *host) {
	if h.isGrouped() {
		h.parents = slices.DeleteFunc(h.parents, func(g *group) bool { return g.name == ungroupedGroup })
	} else {
		h.join(l.groups[ungroupedGroup])
	}
}

func parentsOf(g *group) []*group  { return g.parents }
func childrenOf(g *group) []*group { return g.children }

// reach returns some groups and all that next leads to from them, level by level and each once.
func reach(start []*group, next func(*group) []*group) (found []*group) {
	seen := map[*group]bool{}
	visit := func(groups []*group) {
		for _, g := range groups {
			if !seen[g] {
				seen[g], found = true, append(found, g)
			}
		}
	}
	visit(start)
	for i := 0; i < len(found); i++ { //nolint:intrange // it grows
		visit(next(found[i]))
	}
	return found
}

func setLineages(hosts []*host) {
	for i, h := range hosts {
		if i > 0 && slices.Equal(h.parents, hosts[i-1].parents) {
			h.lineage = hosts[i-1].lineage
			continue
		}
		h.lineage = slices.DeleteFunc(reach(h.parents, parentsOf), func(g *group) bool { return g.name == allGroup })
		slices.SortFunc(h.lineage, func(a, b *group) int {
			return cmp.Or(cmp.Compare(a.measureDepth(), b.measureDepth()), cmp.Compare(a.priority, b.priority), cmp.Compare(a.name, b.name))
		})
	}
}

// measureDepth returns the length of the longest way up to all.
func (g *group) measureDepth() int {
	if g.depth == 0 && g.name != allGroup {
		g.depth = 1
		for _, parent := range g.parents {
			g.depth = max(g.depth, parent.measureDepth()+1)
		}
	}
	return g.depth
}

// relist has a group's members gathered when they are next wanted.
func (inv *Inventory) relist(g *group) {
	members := sync.OnceValue(func() []string { return inv.gatherMembers(g) })
	g.members, g.memberValues = members, sync.OnceValue(func() []any { return value.Strings(members()) })
}

// gatherMembers lists hosts level by level, which is the order Ansible runs them in.
func (inv *Inventory) gatherMembers(top *group) (members []string) {
	seen := map[*host]bool{}
	for _, g := range reach([]*group{top}, func(g *group) []*group {
		if g.name == allGroup {
			return slices.Concat(g.children, inv.orphans())
		}
		return g.children
	}) {
		for _, h := range g.hosts {
			if !seen[h] && (g.name != ungroupedGroup || !h.isGrouped()) {
				seen[h], members = true, append(members, h.name)
			}
		}
	}
	return members
}
