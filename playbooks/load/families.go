package load

import (
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/text/source"
)

// variableFamily is the variables that tune a module or a built-in playbook. Each has a
// default, so without a check a slip in a name would go unnoticed.
type variableFamily struct {
	prefix, owner string
	settings      []string
	// disruptive makes a slip an error: one in rdma_upgrade_hosts would upgrade every host.
	disruptive bool
}

func moduleFamilies(modules module.Table) (families []variableFamily) {
	for _, m := range modules {
		if m.VariableDefaults {
			settings := lists.Map(m.Arguments(), func(a module.Argument) string { return a.Name })
			families = append(families, variableFamily{prefix: m.Name + "_", owner: m.Name, settings: settings})
		}
	}
	return families
}

const upgradePrefix = "rdma_upgrade_"

var upgradeVariable = regexp.MustCompile(upgradePrefix + `(\w+)`)

func upgradeFamily(playbook string) variableFamily {
	settings := lists.Map(upgradeVariable.FindAllStringSubmatch(playbook, -1), func(match []string) string { return match[1] })
	return variableFamily{prefix: upgradePrefix, owner: "upgrade", settings: settings, disruptive: true}
}

// checkNames finds the variables that look like settings, and are none.
func (l *loader) checkNames(layers ...*value.Dict) {
	type checkedName string
	for _, layer := range layers {
		for key := range layer.All() {
			if name, _ := key.(string); strings.HasPrefix(name, "rdma_") && !l.checked[checkedName(name)] {
				l.checked[checkedName(name)] = true
				l.checkName(name)
			}
		}
	}
}

func (l *loader) checkName(name string) {
	for _, f := range l.families {
		setting, belongs := strings.CutPrefix(name, f.prefix)
		if !belongs || slices.Contains(f.settings, setting) {
			continue
		}
		// A name that is near no setting may be one that the user's own playbook reads.
		meant := source.Nearest(setting, f.settings)
		if meant != "" {
			meant = f.prefix + meant
		}
		if meant != "" || l.onlyBuiltin {
			l.problems = append(l.problems, source.Problem{
				Message: "the variable " + name + " is no setting of " + f.owner, Hint: source.DidYouMean(meant), Warning: !f.disruptive || meant == "",
			})
		}
		return
	}
}
