package inventory

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/text/secret"
	"rdmarun/internal/text/source"
)

// List returns the inventory in the form of ansible-inventory --list. Like
// ShowHost and Graph, it shows nothing that is encrypted on disk.
func (inv *Inventory) List() *value.Dict {
	hostvars := value.NewDict()
	for _, h := range inv.hostOrder {
		if vars := inv.shownVariables(h.name); vars.Len() > 0 {
			hostvars.Set(h.name, vars)
		}
	}
	list := value.NewDict("_meta", value.NewDict("hostvars", hostvars))
	for _, g := range inv.groupOrder {
		entry := value.NewDict()
		if len(g.children) > 0 {
			entry.Set("children", lists.Map(g.children, func(child *group) string { return child.name }))
		}
		if len(g.hosts) > 0 && g.name != allGroup {
			entry.Set("hosts", lists.Map(g.hosts, func(h *host) string { return h.name }))
		}
		if entry.Len() > 0 {
			list.Set(g.name, entry)
		}
	}
	return list
}

// ShowHost returns the variables of the one host that a pattern selects, as ansible-inventory --host does.
func (inv *Inventory) ShowHost(pattern string) (*value.Dict, error) {
	hosts, _, err := inv.Match(pattern)
	switch {
	case err != nil:
		return nil, err
	case len(hosts) == 0:
		return nil, source.Problem{Message: fmt.Sprintf("the inventory has no host %q", pattern), Hint: source.Suggest(pattern, inv.Hosts())}
	case len(hosts) > 1:
		return nil, fmt.Errorf("%q selects %d hosts; name one", pattern, len(hosts))
	}
	return inv.shownVariables(hosts[0]), nil
}

// Graph draws a group, or with "" all of them, as ansible-inventory --graph does.
func (inv *Inventory) Graph(name string, withVariables bool) (string, error) {
	top, ok := inv.groups[cmp.Or(name, allGroup)]
	if !ok {
		return "", source.Problem{Message: fmt.Sprintf("the inventory has no group %q", name), Hint: source.Suggest(name, inv.Groups().Names())}
	}
	d := graphWriter{Inventory: inv, withVariables: withVariables}
	d.group(top, 0)
	if d.out.Len() > largestGraph {
		return "", fmt.Errorf("the graph is larger than %d MiB; name a smaller group", largestGraph>>20)
	}
	return d.out.String(), nil
}

// largestGraph stops groups that share children, level after level, from doubling it without end.
const largestGraph = 256 << 20

type graphWriter struct {
	*Inventory
	withVariables bool
	out           strings.Builder
}

func (d *graphWriter) line(depth int, text string) {
	if depth > 0 {
		d.out.WriteString(strings.Repeat("  |", depth) + "--")
	}
	d.out.WriteString(text + "\n")
}

func (d *graphWriter) group(g *group, depth int) {
	if d.out.Len() > largestGraph {
		return
	}
	d.line(depth, "@"+g.name+":")
	for _, child := range g.children {
		d.group(child, depth+1)
	}
	if g.name != allGroup {
		for _, h := range g.hosts {
			if d.line(depth+1, h.name); d.withVariables {
				d.variables(depth+2, d.shownVariables(h.name))
			}
		}
	}
	if !d.withVariables {
		return
	}
	vars := value.NewDict()
	d.copyShown(vars, g.vars)
	for _, dir := range d.inventoryDirs {
		d.copyShown(vars, dir.groups[g.name])
	}
	if g.priority != defaultPriority {
		vars.Set(priorityVariable, g.priority)
	}
	d.variables(depth+1, vars)
}

func (d *graphWriter) variables(depth int, vars *value.Dict) {
	for _, name := range slices.Sorted(slices.Values(vars.Names())) {
		v, _ := vars.Get(name)
		d.line(depth, fmt.Sprintf("{%s = %s}", name, value.Text(v)))
	}
}

func (inv *Inventory) shownVariables(host string) *value.Dict {
	vars := value.NewDict()
	for _, layer := range inv.layers(nil, host) {
		inv.copyShown(vars, layer)
	}
	vars.Delete(fileVariable)
	vars.Delete(dirVariable)
	return vars
}

// copyShown copies what may be shown of a layer.
func (inv *Inventory) copyShown(shown, layer *value.Dict) {
	for name, v := range layer.All() {
		if at := inv.places[variableKey{layer, value.Text(name)}]; at.File != nil && at.File.Secret {
			v = secret.Mask
		}
		shown.Set(name, withVaultText(v))
	}
}

// withVaultText writes encrypted values as Ansible does in JSON.
func withVaultText(v any) any {
	if !value.HasTemplate(v) {
		return v
	}
	switch v := v.(type) {
	case value.Template:
		if v.Sealed != nil {
			return value.NewDict("__ansible_vault", v.Text)
		}
	case []any:
		return lists.Map(v, withVaultText)
	case *value.Dict:
		dict := value.NewDict()
		for key, item := range v.All() {
			dict.Set(key, withVaultText(item))
		}
		return dict
	}
	return v
}
