package load

import (
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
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

// PlayRoles is the roles and handlers that a play has at some point. Include changes a
// copy of the play's own, and leaves that as it is.
type PlayRoles struct {
	Handlers *Handlers
	Exported scope.RoleVars
	// own and dependencies name the roles in order of use, and all each one once, sorted.
	own, dependencies, all []any
	// These are set once a part is no longer shared with the play.
	ownsHandlers, ownsVariables bool
}

// Include takes in the roles and handlers of a body. concurrent says that tasks may be reading the variables so far.
func (c *PlayRoles) Include(body *Body, concurrent bool) {
	c.ownsVariables = c.ownsVariables && !concurrent
	c.add(body.roleExports)
}

// NewHandlers returns the handlers that come with a body.
func (b *Body) NewHandlers() []*Task { return b.handlers }

// addRoles gives a play more roles before the run.
func (p *Play) addRoles(more roleExports) {
	p.add(more)
	p.ownsHandlers, p.ownsVariables = false, false
}

func (c *PlayRoles) add(more roleExports) {
	if c.ownsHandlers {
		c.Handlers.add(more.handlers)
	} else if len(more.handlers) > 0 || c.Handlers == nil {
		c.Handlers, c.ownsHandlers = c.Handlers.with(more.handlers), true
	}
	added := lists.Filter(more.roles, func(role usedRole) bool { return !role.private })
	if len(added) == 0 && c.Exported.Magic != nil {
		return
	}
	if !c.ownsVariables {
		c.Exported.Defaults, c.Exported.Vars = c.Exported.Defaults.Clone(), c.Exported.Vars.Clone()
		c.own, c.dependencies, c.ownsVariables = append([]any{}, c.own...), append([]any{}, c.dependencies...), true
	}
	c.all = slices.Clip(c.all) // so that it is copied before a name goes between others
	for _, role := range added {
		c.Exported.Defaults.Update(role.defaults)
		c.Exported.Vars.Update(role.vars)
		if !role.isDependency {
			c.own = append(c.own, role.name)
		} else if !slices.Contains(c.dependencies, any(role.name)) {
			c.dependencies = append(c.dependencies, role.name)
		}
		if i, known := slices.BinarySearchFunc(c.all, role.name, func(other any, name string) int { return strings.Compare(value.Text(other), name) }); !known {
			c.all = slices.Insert(c.all, i, any(role.name))
		}
	}
	if c.all == nil {
		c.all = []any{}
	}
	own := slices.Clip(c.own)
	c.Exported.Magic = value.NewDict("role_names", own, "ansible_play_role_names", own,
		"ansible_dependent_role_names", slices.Clip(c.dependencies), "ansible_role_names", slices.Clip(c.all))
}
