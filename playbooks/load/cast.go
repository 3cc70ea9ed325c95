package load

import (
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/playbooks/scope"
)

// yield is what the roles among some steps give to their whole play.
type yield struct {
	handlers []*Task
	roles    []usedRole
}

type usedRole struct {
	name                  string
	isDependency, private bool
	defaults, vars        *value.Dict
}

// Cast is the roles and handlers that a play has at some point. Including a
// role gives a new one.
type Cast struct {
	Handlers Handlers
	Exposed  scope.Exposed
	roles    []usedRole
}

// After returns the cast once body has been included.
func (c Cast) After(body *Body) Cast { return c.with(body.yield) }

// NewHandlers returns the handlers that come with a body.
func (b *Body) NewHandlers() []*Task { return b.handlers }

func (c Cast) with(more yield) Cast {
	c.Handlers = c.Handlers.with(more.handlers)
	added := slices.DeleteFunc(slices.Clone(more.roles), func(role usedRole) bool { return role.private })
	if len(added) == 0 && c.Exposed.Magic != nil {
		return c
	}
	c.roles = extended(c.roles, added...)
	c.Exposed = scope.Exposed{Defaults: c.Exposed.Defaults.Clone(), Vars: c.Exposed.Vars.Clone()}
	for _, role := range added {
		c.Exposed.Defaults.Update(role.defaults)
		c.Exposed.Vars.Update(role.vars)
	}
	var own, dependencies []string
	for _, role := range c.roles {
		if !role.isDependency {
			own = append(own, role.name)
		} else if !slices.Contains(dependencies, role.name) {
			dependencies = append(dependencies, role.name)
		}
	}
	c.Exposed.Magic = value.NewDict("role_names", own, "ansible_play_role_names", own, "ansible_dependent_role_names", dependencies,
		"ansible_role_names", slices.Compact(slices.Sorted(slices.Values(slices.Concat(own, dependencies)))))
	return c
}
