package load

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/source"
	"rdmarun/internal/value"
	"rdmarun/internal/yamlfile"
	"rdmarun/playbooks/internal/scope"
)

// withoutAction rewrites action and local_action as the usual "module: arguments".
func (l *loader) withoutAction(task *yamlfile.Node) *yamlfile.Node {
	node := cmp.Or(task.Get("action"), task.Get("local_action"))
	if node == nil {
		return task
	}
	if task.Get("action") != nil && task.Get("local_action") != nil {
		l.problems.Addf(node.At, "a task cannot have both action and local_action")
	}
	rewritten, call := without(task, "action local_action"), node
	add := func(key string, v *yamlfile.Node) {
		rewritten.Entries = append(rewritten.Entries, yamlfile.Entry{Key: literal(node.At, key), Value: v})
	}
	if task.Get("local_action") != nil {
		rewritten = without(rewritten, "delegate_to")
		add("delegate_to", literal(node.At, "localhost"))
	}
	if node.Kind == yamlfile.Mapping {
		args := without(node, "module args")
		for _, more := range []*yamlfile.Node{node.Get("args"), task.Get("args")} {
			if more != nil {
				args.Entries = slices.Concat(more.Entries, args.Entries)
			}
		}
		call, rewritten = cmp.Or(node.Get("module"), &yamlfile.Node{}), without(rewritten, "args")
		add("args", args)
	}
	found, _ := splitWords(call.Text)
	if len(found) == 0 {
		return rewritten
	}
	name, arguments := found[0].text, &yamlfile.Node{At: call.At}
	if len(found) > 1 {
		arguments = partOf(call, call.Text[found[1].start:])
	}
	// Roles older than the package module wrote it this way.
	if strings.HasPrefix(name, "{{") && words("ansible_pkg_mgr ansible_facts.pkg_mgr ansible_facts['pkg_mgr']").has(strings.Trim(name, "{} ")) {
		name = "package"
	}
	add(name, arguments)
	return rewritten
}

// withModuleDefaults adds the module_defaults keyword to context. An inner one
// replaces all that an outer one says of the same module.
func (f fields) withModuleDefaults(context Inherited) Inherited {
	for _, node := range oneOrMany(f.node.Get("module_defaults")) {
		if value.HasTemplate(node.Scalar) {
			f.problems.Add(node.At, source.Unsupportedf(node.At, "rdmarun does not support a template for the whole of module_defaults"))
		} else if f.is(node, yamlfile.Mapping, "module_defaults") {
			context.moduleDefaults = extended(context.moduleDefaults, node.Entries...)
		}
		for _, entry := range node.Entries {
			name := shortName(entry.Key.Text)
			// Defaults for a module that rdmarun lacks do no harm: a task that uses it is refused.
			if f.Settings.Modules.Find(name) == nil && !missingModules.has(name) && !strings.ContainsAny(name, "./") {
				f.problems = append(f.problems, source.Problem{
					At: entry.Key.At, Message: "module_defaults: there is no module " + quote(name), Hint: source.Suggest(name, f.Settings.Modules.Names()),
				})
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
