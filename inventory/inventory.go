// Package inventory reads Ansible inventories: hosts, groups and their
// variables, which it leaves unevaluated.
package inventory

import (
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
)

// The two groups that every inventory has.
const (
	allGroup       = "all"
	ungroupedGroup = "ungrouped"
)

// Inventory is a set of hosts and groups. It is safe for concurrent use.
type Inventory struct {
	hosts  map[string]*host
	groups map[string]*group
	// hostOrder and groupOrder are in order of first mention.
	hostOrder  []*host
	groupOrder []*group
	// growth is nil for an inventory that never changes, which is any but one from With.
	growth *growth
	// byName returns the places in hostOrder, sorted by name.
	byName func() []int
	// places says where the variables were set that are Ansible's own or were encrypted.
	places map[variableKey]source.Position
	// vacant names the groups that a source has only while they have hosts. A pattern may name them all the same.
	vacant []string
	// definitions are what Definitions returns.
	definitions []Definition
	origin      Origin
	// inventoryDirs and playbookDirs hold group_vars and host_vars, weakest first.
	inventoryDirs, playbookDirs []varsDir
}

type host struct {
	name string
	// vars has a mapping for each mention, weakest first. The hosts of a range share one.
	vars    []*value.Dict
	parents []*group
	// lineage is every group that holds the host but all, weakest first. Hosts may share it.
	lineage []*group
}

type group struct {
	name     string
	vars     *value.Dict
	priority int64
	depth    int
	hosts    []*host
	children []*group
	parents  []*group
	// members names the hosts of the group and of its descendants, and memberValues is the same as a value.
	members      func() []string
	memberValues func() []any
}

// Origin returns what the inventory was read from, so that it can be read again.
func (inv *Inventory) Origin() Origin {
	if inv == nil {
		return Origin{}
	}
	return inv.origin
}

// Hosts returns every host, in the order of the group all.
func (inv *Inventory) Hosts() []string {
	inv.growth.hold()
	defer inv.growth.release()
	return slices.Clone(inv.groups[allGroup].members())
}

// HasHost reports whether name is among Hosts.
func (inv *Inventory) HasHost(name string) bool {
	inv.growth.hold()
	defer inv.growth.release()
	return inv.hosts[name] != nil
}

// Groups returns Ansible's variable groups: the hosts of each group. The lists are shared.
func (inv *Inventory) Groups() *value.Dict {
	inv.growth.hold()
	defer inv.growth.release()
	groups := value.NewDict()
	for _, g := range inv.groupOrder {
		groups.Set(g.name, g.memberValues())
	}
	return groups
}

// Group returns one entry of Groups, without working out the others.
func (inv *Inventory) Group(name string) (hosts []any, exists bool) {
	inv.growth.hold()
	defer inv.growth.release()
	if g := inv.groups[name]; g != nil {
		return g.memberValues(), true
	}
	return nil, false
}

// GroupNames returns Ansible's variable group_names: the host's groups but all, sorted.
func (inv *Inventory) GroupNames(name string) []string {
	inv.growth.hold()
	defer inv.growth.release()
	names := []string{}
	if h, ok := inv.hosts[name]; ok {
		for _, g := range h.lineage {
			names = append(names, g.name)
		}
	}
	slices.Sort(names)
	return names
}
