package scope

import (
	"sync"
	"sync/atomic"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/inventory"
)

// hostVariables is hostvars: each host's scope outside any play.
type hostVariables struct {
	outside
	scopes sync.Map
}

// outside is all that hostvars rests on.
type outside struct {
	globals   *Globals
	inventory *inventory.Inventory
	play      *value.Dict
	runtime   *RuntimeStore
	version   int64
}

func (s *Scope) hostVariables() *hostVariables {
	now := outside{s.Globals, s.Inventory, s.Play, s.Runtime, s.Runtime.version()}
	view := s.Globals.view.Load()
	if view != nil && view.outside == now {
		return view
	}
	next := &hostVariables{outside: now}
	if !s.Globals.view.CompareAndSwap(view, next) {
		return s.hostVariables()
	}
	return next
}

func (h *hostVariables) Lookup(host string) (any, bool) {
	if known, ok := h.scopes.Load(host); ok {
		return known, true
	}
	if !h.globals.inventory.HasHost(host) && !inventory.IsLocalhost(host) {
		return nil, false
	}
	known, _ := h.scopes.LoadOrStore(host, &otherHost{
		Scope: Scope{Globals: h.globals, Inventory: h.inventory, Play: h.play, Runtime: h.runtime, Host: host, foreign: true},
	})
	return known, true
}

func (h *hostVariables) Names() []string { return h.globals.hosts() }

// IsVersioned implements jinja.Versioned.
func (*hostVariables) IsVersioned() {}

// otherHost is one member of hostvars. It remembers the first few variables that are asked of it,
// since a template that loops over hostvars asks for the same ones on every host.
type otherHost struct {
	Scope
	answers [12]atomic.Pointer[answer]
	cache   jinja.Cache
}

// Cache implements jinja.Caching.
func (o *otherHost) Cache() *jinja.Cache { return &o.cache }

type answer struct {
	name    string
	value   any
	defined bool
}

func (o *otherHost) Lookup(name string) (any, bool) {
	for i := range o.answers {
		known := o.answers[i].Load()
		if known == nil {
			v, defined := o.Scope.Lookup(name)
			o.answers[i].Store(&answer{name, v, defined})
			return v, defined
		}
		if known.name == name {
			return known.value, known.defined
		}
	}
	return o.Scope.Lookup(name)
}

// delegatedVariables is ansible_delegated_vars: the task's scope on its delegate, under that one's name.
type delegatedVariables struct{ from *Scope }

func (d delegatedVariables) Lookup(host string) (any, bool) {
	if host != d.from.Delegate {
		return nil, false
	}
	other := d.from.On(host)
	other.Item = other.Item.Clone()
	other.Item.Set("inventory_hostname", d.from.Host)
	return other, true
}

func (d delegatedVariables) Names() []string { return []string{d.from.Delegate} }
