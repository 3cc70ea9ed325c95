package inventory

import (
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
)

// The variables that say where a host was first mentioned.
const (
	fileVariable = "inventory_file"
	dirVariable  = "inventory_dir"
)

const (
	priorityVariable = "ansible_group_priority"
	defaultPriority  = 1
)

var loginVariables = strings.Fields("ansible_host ansible_port ansible_user ansible_password ansible_connection ansible_become")

// variableKey is one variable of one mapping.
type variableKey struct {
	layer *value.Dict
	name  string
}

// set defines a variable whose name stands at keyAt, and its value at at.
func (l *loader) set(vars *value.Dict, key, v any, keyAt, at source.Position) {
	vars.Set(key, v)
	name := value.Text(key)
	if MayBeSetting(name) {
		l.definitions = append(l.definitions, Definition{Name: name, Value: v, At: keyAt})
	}
	if lower := strings.ToLower(name); name != lower && slices.Contains(loginVariables, lower) {
		l.problems.WarnWithHint(at, "write "+lower, "%s has no effect on connections, because case matters", name)
	}
	if at.File.Secret || strings.HasPrefix(name, "ansible_") {
		l.places[variableKey{vars, name}] = at
	} else {
		delete(l.places, variableKey{vars, name})
	}
}

func (l *loader) setGroupVariable(g *group, key, v any, keyAt, at source.Position) {
	if key != priorityVariable {
		l.set(g.vars, key, v, keyAt, at)
		return
	}
	var err error
	if g.priority, err = strconv.ParseInt(value.Text(v), 10, 64); err != nil {
		l.problems.Addf(at, "%s must be an integer, not %s", priorityVariable, value.Repr(v))
	}
}

// Place returns where a host's variable is set, if its name starts with ansible_.
func (inv *Inventory) Place(host, name string) source.Position {
	inv.growth.hold()
	defer inv.growth.release()
	_, layer := inv.find(host, name)
	return inv.places[variableKey{layer, name}]
}

// Variable returns one variable of a host. The value is shared.
func (inv *Inventory) Variable(host, name string) (any, bool) {
	inv.growth.hold()
	defer inv.growth.release()
	v, layer := inv.find(host, name)
	return v, layer != nil
}

func (inv *Inventory) find(host, name string) (any, *value.Dict) {
	var room [16]*value.Dict
	for _, layer := range slices.Backward(inv.layers(room[:0], host)) {
		if v, ok := layer.Named(name); ok {
			return v, layer
		}
	}
	return nil, nil
}

// Variables returns a new mapping of all the variables of a host. Its values are shared.
func (inv *Inventory) Variables(host string) *value.Dict {
	merged := value.NewDict()
	for _, layer := range inv.LayersOf(host) {
		merged.Update(layer)
	}
	return merged
}

// LayersOf returns the mappings that Variables merges, weakest first. Some are nil.
func (inv *Inventory) LayersOf(host string) []*value.Dict {
	inv.growth.hold()
	defer inv.growth.release()
	return inv.layers(nil, host)
}

// layers appends the mappings that apply to a host in Ansible's order of
// precedence, weakest first. Some are nil.
func (inv *Inventory) layers(layers []*value.Dict, name string) []*value.Dict {
	h, known := inv.hosts[name]
	if !known && !IsLocalhost(name) {
		return layers
	}
	if !known {
		h = newLocalhost(name)
	}
	var room [4]*varsDir
	dirs := room[:0]
	for _, some := range [...][]varsDir{inv.inventoryDirs, inv.playbookDirs} {
		for i := range some {
			if some[i].groups != nil || some[i].hosts != nil {
				dirs = append(dirs, &some[i])
			}
		}
	}
	layers = append(layers, inv.groupOrder[0].vars) // all
	for _, g := range h.lineage {
		layers = append(layers, g.vars)
	}
	for _, dir := range dirs {
		layers = append(layers, dir.groups[allGroup])
	}
	for _, dir := range dirs {
		for _, g := range h.lineage {
			layers = append(layers, dir.groups[g.name])
		}
	}
	layers = append(layers, h.vars...)
	for _, dir := range dirs {
		layers = append(layers, dir.hosts[name])
	}
	return layers
}

// localhostNames mean the control machine even when the inventory lacks them.
func localhostNames() []string { return []string{"localhost", "127.0.0.1", "::1"} }

// IsLocalhost reports whether name stands for the control machine.
func IsLocalhost(name string) bool { return slices.Contains(localhostNames(), name) }

func newLocalhost(name string) *host {
	return &host{name: name, vars: []*value.Dict{value.NewDict("ansible_connection", "local")}}
}
