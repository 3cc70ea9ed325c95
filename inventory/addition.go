package inventory

import (
	"maps"
	"reflect"
	"slices"
	"sync"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
)

// Addition is what add_host or group_by adds to an inventory.
type Addition struct {
	// Host, new or not, joins Groups, each of which becomes a child of all Parents.
	Host            string
	Groups, Parents []string
	Vars            *value.Dict
	// GroupsOnly keeps the addition from bringing back a host that has left the inventory.
	GroupsOnly bool
}

// growth is what an inventory needs to be added to.
type growth struct {
	mutex sync.RWMutex
	// absent holds the additions that wait for their host to come back.
	absent map[string][]Addition
}

// hold keeps Add waiting until release. An inventory that cannot grow has no lock for hosts to contend for.
func (g *growth) hold() {
	if g != nil {
		g.mutex.RLock()
	}
}

func (g *growth) release() {
	if g != nil {
		g.mutex.RUnlock()
	}
}

// Has reports whether the addition would change nothing, once the pending ones of its host are made.
func (inv *Inventory) Has(addition Addition, pending []Addition) bool {
	inv.growth.hold()
	defer inv.growth.release()
	if len(pending) == 0 {
		return inv.has(addition)
	}
	l := inv.excerpt(addition, pending)
	l.add(pending) // whoever makes them reports their problems
	return l.has(addition)
}

func (inv *Inventory) has(addition Addition) bool {
	h := inv.hosts[addition.Host]
	if h == nil {
		return false
	}
	for _, name := range addition.Groups {
		g := inv.groups[name]
		if g == nil || name != allGroup && !slices.Contains(h.lineage, g) {
			return false
		}
		for _, parent := range addition.Parents {
			if parent != allGroup && !slices.Contains(g.parents, inv.groups[parent]) {
				return false
			}
		}
	}
	for name, wanted := range addition.Vars.All() {
		if v, layer := inv.find(h.name, value.Text(name)); layer == nil || !reflect.DeepEqual(v, wanted) {
			return false
		}
	}
	return true
}

// With returns a larger inventory, which takes Add. It reads all group_vars and host_vars again.
func (inv *Inventory) With(additions []Addition) (*Inventory, source.Problems) {
	l := loader{Inventory: inv.unfinished()}
	l.finish()
	l.add(additions)
	// inventoryDirs stays empty meanwhile, or readVarsDir would find its old answers there.
	reread := func(dir varsDir) varsDir { return l.readVarsDir(dir.path) }
	l.inventoryDirs = lists.Map(inv.inventoryDirs, reread)
	l.playbookDirs = lists.Map(inv.playbookDirs, reread)
	return l.Inventory, l.problems
}

// Add changes an inventory that With returned, at a cost that does not grow with its size. It reads
// the group_vars and host_vars of what is new. Lists that were handed out stay as they are.
func (inv *Inventory) Add(additions []Addition) source.Problems {
	inv.growth.mutex.Lock()
	defer inv.growth.mutex.Unlock()
	l := loader{Inventory: inv}
	l.add(additions)
	return l.problems.Sorted()
}

// changes are the hosts that additions were made to, and the groups that gained a host or a parent.
type changes struct {
	hosts           []*host
	joined, adopted []*group
}

func (l *loader) add(additions []Addition) {
	knownHosts, knownGroups := len(l.hostOrder), len(l.groupOrder)
	var c changes
	for _, addition := range additions {
		name := addition.Host
		if l.hosts[name] == nil && addition.GroupsOnly && !IsLocalhost(name) {
			l.growth.absent[name] = append(l.growth.absent[name], addition)
			continue
		}
		for _, due := range append(l.growth.absent[name], addition) {
			l.apply(due, &c)
		}
		delete(l.growth.absent, name)
	}
	for _, h := range c.hosts {
		l.settleUngrouped(h)
	}
	for _, g := range reach(c.adopted, childrenOf) {
		g.depth, c.hosts = 0, append(c.hosts, g.hosts...)
	}
	setLineages(c.hosts)
	for _, g := range reach(slices.Concat(c.joined, l.groupOrder[knownGroups:], []*group{l.groups[ungroupedGroup]}), parentsOf) {
		l.relist(g)
	}
	if len(l.hostOrder) > knownHosts {
		l.byName = sync.OnceValue(l.sortByName)
	}
	l.readNewVars(l.groupOrder[knownGroups:], l.hostOrder[knownHosts:])
}

func (l *loader) apply(addition Addition, c *changes) {
	h := l.hosts[addition.Host]
	if h == nil {
		h = &host{name: addition.Host}
		if IsLocalhost(h.name) {
			h = newLocalhost(h.name)
		}
		l.hosts[h.name], l.hostOrder = h, append(l.hostOrder, h)
	}
	if c.hosts = append(c.hosts, h); addition.Vars.Len() > 0 {
		h.vars = append(h.vars, addition.Vars)
	}
	for _, name := range addition.Groups {
		g := l.group(name)
		h.join(g)
		c.joined = append(c.joined, g)
		for _, parent := range addition.Parents {
			before := len(g.parents)
			if l.adopt(l.group(parent), g, source.Position{}); len(g.parents) > before {
				c.adopted = append(c.adopted, g)
			}
		}
	}
}

// excerpt copies only the host and the groups that bear on one host's additions.
func (inv *Inventory) excerpt(addition Addition, pending []Addition) *loader {
	l := &loader{Inventory: inv.blank()}
	named := []*group{inv.groups[allGroup], inv.groups[ungroupedGroup]}
	for _, a := range append(slices.Clip(pending), addition) {
		for _, name := range slices.Concat(a.Groups, a.Parents) {
			if g := inv.groups[name]; g != nil {
				named = append(named, g)
			}
		}
	}
	h := inv.hosts[addition.Host]
	if h != nil {
		named = append(named, h.parents...)
	}
	groups := reach(named, parentsOf)
	for _, g := range groups {
		twin := l.group(g.name)
		twin.vars, twin.priority = g.vars, g.priority
	}
	for _, g := range groups {
		for _, parent := range g.parents {
			l.adopt(l.groups[parent.name], l.groups[g.name], source.Position{})
		}
	}
	if h != nil {
		for _, g := range h.parents {
			l.addHost(l.groups[g.name], h.name, h.vars)
		}
	}
	if addition.Vars.Len() > 0 {
		part := func(dir varsDir) varsDir { return dir.only(groups, addition.Host) }
		l.inventoryDirs, l.playbookDirs = lists.Map(inv.inventoryDirs, part), lists.Map(inv.playbookDirs, part)
	}
	return l
}

// blank returns an inventory of the same origin that has nothing yet, and can grow.
func (inv *Inventory) blank() *Inventory {
	return &Inventory{
		origin: inv.origin, vacant: inv.vacant, growth: &growth{absent: map[string][]Addition{}},
		places: map[variableKey]source.Position{}, hosts: map[string]*host{}, groups: map[string]*group{},
	}
}

// unfinished copies the hosts and groups, without what finish works out.
func (inv *Inventory) unfinished() *Inventory {
	twin := inv.blank()
	twin.places = maps.Clone(inv.places)
	for _, g := range inv.groupOrder {
		twin.groups[g.name] = &group{name: g.name, vars: g.vars, priority: g.priority}
	}
	twinOf := func(g *group) *group { return twin.groups[g.name] }
	for _, h := range inv.hostOrder {
		twin.hosts[h.name] = &host{name: h.name, vars: slices.Clip(h.vars), parents: lists.Map(h.parents, twinOf)}
		twin.hostOrder = append(twin.hostOrder, twin.hosts[h.name])
	}
	twin.groupOrder = lists.Map(inv.groupOrder, twinOf)
	for i, g := range inv.groupOrder {
		copied := twin.groupOrder[i]
		copied.children, copied.parents = lists.Map(g.children, twinOf), lists.Map(g.parents, twinOf)
		copied.hosts = lists.Map(g.hosts, func(h *host) *host { return twin.hosts[h.name] })
	}
	return twin
}
