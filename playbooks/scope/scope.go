// Package scope gives variables Ansible's precedence, and evaluates what depends
// on them: templates, keywords and the way to a host.
package scope

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/text/source"
	"rdmarun/inventory"
)

// Globals are the variables that hold for a whole run.
type Globals struct {
	Extra *value.Dict
	// Managed is the template that ansible_managed defaults to, or "".
	Managed   string
	magic     *value.Dict
	inventory *inventory.Inventory
	hosts     func() []string
	// view is the latest hostvars, which the hosts of a task share.
	view atomic.Pointer[hostVariables]
}

// NewGlobals returns the globals of a run. magic holds the magic variables that
// come from its options.
func NewGlobals(inv *inventory.Inventory, extra, magic *value.Dict) *Globals {
	globals := &Globals{Extra: extra, magic: magic.Clone(), inventory: inv, hosts: sync.OnceValue(inv.Hosts)}
	globals.magic.Set("groups", &groupLists{inv, sync.OnceValue(inv.Groups)})
	return globals
}

// With returns the globals of a run whose inventory has changed.
func (g *Globals) With(inv *inventory.Inventory) *Globals {
	changed := NewGlobals(inv, g.Extra, g.magic)
	changed.Managed = g.Managed
	return changed
}

// Layers are the variables that a task has from where it stands. Each list has
// the outermost first.
type Layers struct {
	// Defaults and RoleVars come from the task's role, and the roles around it.
	Defaults, RoleVars []*value.Dict
	// Vars are those of blocks, imports and the task.
	Vars []*value.Dict
	// Params are the parameters of roles and the vars of includes.
	Params    []*value.Dict
	RoleMagic *value.Dict
}

// LoopSlot stands among Params for the loop variables of an include, which are
// each host's own.
var LoopSlot = value.NewDict()

// RoleVars is what a play's roles let all of the play see.
type RoleVars struct {
	Defaults, Vars, Magic *value.Dict
}

// Scope is the variables that one host sees in one task. It only points at its
// layers, so it is cheap to make and to copy.
type Scope struct {
	Globals   *Globals
	Inventory *inventory.Inventory
	// Play holds the play's magic variables.
	Play *value.Dict
	// Runtime is nil before the run.
	Runtime *RuntimeStore
	// Host is "" where no host is meant, as in a play's hosts keyword.
	Host string
	Layers
	// PlayVars are weakest first.
	PlayVars  []*value.Dict
	PlayRoles RoleVars
	// Outer fills the LoopSlots, outermost first.
	Outer []*value.Dict
	// Pending is what the running task has learnt so far, and Item its loop variables.
	Pending RuntimeVars
	Item    *value.Dict
	Files   module.SearchPath
	// Connection is what ansible_connection is where no variable sets it, or "".
	Connection string
	// Address is the host's own, once ResolveAddress has worked it out.
	Address string
	// User is the login name in use, once the way to the host is known.
	User string
	// Delegate is what delegate_to comes to, or "".
	Delegate string
	// Hide and Warn are as in jinja.Environment.
	Hide, Warn func(text string)
	// Turn is set for an item of a loop that runs ahead of earlier ones, whose results go to the variable Register.
	Turn     *module.Turn
	Register string
	// Caches are as in jinja.Environment.
	Caches []*jinja.Cache
	// foreign marks a scope that is seen through hostvars.
	foreign bool
}

// Lookup returns a variable's unevaluated value.
func (s *Scope) Lookup(name string) (any, bool) {
	if name == s.Register {
		_ = s.Turn.Due() // An item that is dropped may read what it likes.
	}
	if name == "hostvars" {
		return s.hostVariables(), true
	}
	if name == "ansible_delegated_vars" && s.Delegate != "" {
		return delegatedVariables{s}, true
	}
	if v, ok := s.Item.Named(name); ok {
		return v, true
	}
	if v, ok := s.magic(name); ok {
		return v, true
	}
	if v, ok := s.Globals.Extra.Named(name); ok {
		return v, true
	}
	if v, ok := s.param(name); ok {
		return v, true
	}
	vars := s.Runtime.Of(s.Host)
	tasks := []*value.Dict{vars.Included, s.Pending.Included, vars.Variables, s.Pending.Variables}
	for _, layers := range [...][]*value.Dict{tasks, s.Vars, s.RoleVars, {s.PlayRoles.Vars}, s.PlayVars} {
		if v, ok := strongest(layers, name); ok {
			return v, true
		}
	}
	if v, ok := s.ofHost(name, vars); ok {
		return v, true
	}
	if v, ok := strongest(s.Defaults, name); ok {
		return v, true
	}
	if v, ok := s.PlayRoles.Defaults.Named(name); ok {
		return v, true
	}
	switch {
	case name == jinja.ConfiguredManaged && s.Globals.Managed != "":
		file := &source.File{Path: name, Text: s.Globals.Managed}
		return value.Template{Text: file.Text, At: source.Position{File: file, Line: 1, Column: 1}}, true
	case s.foreign || s.Host == "":
	case name == "ansible_host":
		return cmp.Or(s.Address, s.Host), true
	case name == "ansible_ssh_host" && s.Address != "":
		return s.Address, true
	case name == "ansible_connection" && s.Connection != "":
		return s.Connection, true
	case name == "ansible_user" && s.User != "":
		return s.User, true
	}
	return nil, false
}

func strongest(layers []*value.Dict, name string) (any, bool) {
	for _, layer := range slices.Backward(layers) {
		if layer.Len() == 0 {
			continue
		}
		if v, ok := layer.Named(name); ok {
			return v, true
		}
	}
	return nil, false
}

func (s *Scope) param(name string) (any, bool) {
	outer := s.Outer
	for _, layer := range slices.Backward(s.Params) {
		if last := len(outer) - 1; layer == LoopSlot && last >= 0 {
			layer, outer = outer[last], outer[:last]
		}
		if v, ok := layer.Named(name); ok {
			return v, true
		}
	}
	return nil, false
}

func (s *Scope) ofHost(name string, vars *RuntimeVars) (any, bool) {
	if s.Host == "" {
		return nil, false
	}
	for _, layer := range [...]*RuntimeVars{&s.Pending, vars} {
		if v, ok := layer.fact(name); ok {
			return v, true
		}
	}
	return s.Inventory.Variable(s.Host, name)
}

func (s *Scope) magic(name string) (any, bool) {
	if s.Host != "" {
		switch name {
		case "inventory_hostname":
			return s.Host, true
		case "inventory_hostname_short":
			return shortName(s.Host), true
		case "group_names":
			return value.Strings(s.Inventory.GroupNames(s.Host)), true
		case "ansible_facts":
			return s.facts(), true
		}
	}
	if name == "ansible_search_path" && !s.foreign {
		return value.Strings(s.Files), true
	}
	return strongest([]*value.Dict{s.Globals.magic, s.PlayRoles.Magic, s.RoleMagic, s.Play}, name)
}

func (s *Scope) facts() *value.Dict {
	facts := s.Runtime.Of(s.Host).Facts
	if facts == nil || s.Pending.Facts.Len() > 0 {
		facts = facts.Clone()
		facts.Update(s.Pending.Facts)
	}
	return facts
}

func shortName(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	short, _, _ := strings.Cut(host, ".")
	return short
}

// Names lists the variables as Ansible does, weakest layer first. It leaves out hostvars
// and ansible_delegated_vars, which hold them all again.
func (s *Scope) Names() []string {
	in := func(layers ...[]*value.Dict) []string {
		return lists.FlatMap(slices.Concat(layers...), (*value.Dict).Names)
	}
	vars := s.Runtime.Of(s.Host)
	names := in([]*value.Dict{s.PlayRoles.Defaults}, s.Defaults)
	if s.Host != "" {
		names = slices.Concat(names, s.Inventory.Variables(s.Host).Names(),
			[]string{"inventory_hostname", "inventory_hostname_short", "group_names", "ansible_facts"}, vars.factNames(), s.Pending.factNames())
	}
	return lists.Distinct(append(names, in(s.PlayVars, []*value.Dict{s.PlayRoles.Vars}, s.RoleVars, s.Vars,
		[]*value.Dict{vars.Included, s.Pending.Included, vars.Variables, s.Pending.Variables}, s.Params, s.Outer,
		[]*value.Dict{s.Globals.Extra, s.Globals.magic, s.PlayRoles.Magic, s.RoleMagic, s.Play, s.Item})...))
}

// On returns the same task's scope on another host, as delegate_to needs it.
func (s *Scope) On(host string) *Scope {
	other := *s
	other.Host, other.Address, other.Delegate, other.Pending = host, "", "", RuntimeVars{}
	return &other
}
