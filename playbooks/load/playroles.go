package load

import (
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/playbooks/scope"
)

// roleExports is what the roles among some steps give to their whole play.
type roleExports struct {
	handlers []*Task
	roles    []usedRole
}

type usedRole struct {
	name                  string
	isDependency, private bool
	defaults, vars        *value.Dict
}

// PlayRoles is the roles and handlers that a play has at some point. Including a
// role gives a new one.
type PlayRoles struct {
	Handlers Handlers
	Exported scope.RoleVars
	roles    []usedRole
}

// After returns the roles once body has been included.
func (c PlayRoles) After(body *Body) PlayRoles { return c.with(body.roleExports) }

// NewHandlers returns the handlers that come with a body.
func (b *Body) NewHandlers() []*Task { return b.handlers }

func (c PlayRoles) with(more roleExports) PlayRoles {
	c.Handlers = c.Handlers.with(more.handlers)
	added := slices.DeleteFunc(slices.Clone(more.roles), func(role usedRole) bool { return role.private })
	if len(added) == 0 && c.Exported.Magic != nil {
		return c
	}
	c.roles = extended(c.roles, added...)
	c.Exported = scope.RoleVars{Defaults: c.Exported.Defaults.Clone(), Vars: c.Exported.Vars.Clone()}
	for _, role := range added {
		c.Exported.Defaults.Update(role.defaults)
		c.Exported.Vars.Update(role.vars)
	}
	var own, dependencies []string
	for _, role := range c.roles {
		if !role.isDependency {
			own = append(own, role.name)
		} else if !slices.Contains(dependencies, role.name) {
			dependencies = append(dependencies, role.name)
		}
	}
	c.Exported.Magic = value.NewDict("role_names", own, "ansible_play_role_names", own, "ansible_dependent_role_names", dependencies,
		"ansible_role_names", slices.Compact(slices.Sorted(slices.Values(slices.Concat(own, dependencies)))))
	return c
}
