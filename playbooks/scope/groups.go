package scope

import (
	"rdmarun/internal/ansible/value"
	"rdmarun/inventory"
)

// groupLists is the variable groups. It works out only the lists that are read, since each group_by outdates that of all.
type groupLists struct {
	inventory *inventory.Inventory
	whole     func() *value.Dict
}

func (g *groupLists) Lookup(name string) (any, bool) {
	if hosts, exists := g.inventory.Group(name); exists {
		return hosts, true
	}
	return nil, false
}

func (g *groupLists) Names() []string { return g.whole().Names() }

// Dict implements python.Deferred.
func (g *groupLists) Dict() *value.Dict { return g.whole() }

// IsVersioned implements jinja.Versioned.
func (*groupLists) IsVersioned() {}
