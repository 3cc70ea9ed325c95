package load

import (
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/scope"
)

// withModuleDefaults adds the module_defaults keyword to context. An inner one
// replaces all that an outer one says of the same module.
func (f fields) withModuleDefaults(context Inherited) Inherited {
	for _, node := range f.node.Get("module_defaults").OneOrMany() {
		if value.HasTemplate(node.Scalar) {
			f.problems.Add(node.At, source.Unsupportedf(node.At, "rdmarun does not support a template for the whole of module_defaults"))
		} else if f.is(node, yamlfile.Mapping, "module_defaults") {
			context.moduleDefaults = extended(context.moduleDefaults, node.Entries...)
		}
		for _, entry := range node.Entries {
			name := shortName(entry.Key.Text)
			// Defaults for a module that rdmarun lacks do no harm: a task that uses it is refused.
			if f.Settings.Modules.Find(name) == nil && !missingModules.has(name) && !strings.ContainsAny(name, "./") {
				f.problems.AddWithHint(entry.Key.At, source.Suggest(name, f.Settings.Modules.Names()), "module_defaults: there is no module %q", name)
			}
		}
	}
	return context
}

// addModuleDefaults fills in the arguments that a task leaves out.
func (l *loader) addModuleDefaults(task *Task) {
	for _, entry := range slices.Backward(task.moduleDefaults) {
		if l.Settings.Modules.Find(shortName(entry.Key.Text)) != task.Module {
			continue
		}
		node := entry.Value
		if len(task.MoreArgs) > 0 || node.Kind != yamlfile.Mapping {
			l.checkJinja(node.Value())
			task.MoreArgs = slices.Insert(task.MoreArgs, 0, scope.Keyword{Name: "module_defaults", Value: node.Value(), At: node.At})
			return
		}
		for _, pair := range node.Entries {
			argument, known := task.Module.Argument(pair.Key.Text)
			if !slices.ContainsFunc(task.Args.Names(), func(given string) bool {
				return given == pair.Key.Text || known && (given == argument.Name || slices.Contains(argument.Aliases, given))
			}) {
				l.setArgument(task, pair.Key.Value(), pair.Key.At, pair.Value)
			}
		}
		return
	}
}
