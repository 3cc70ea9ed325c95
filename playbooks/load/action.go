package load

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/yamlfile"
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
	if strings.HasPrefix(name, "{{") && wordList("ansible_pkg_mgr ansible_facts.pkg_mgr ansible_facts['pkg_mgr']").has(strings.Trim(name, "{} ")) {
		name = "package"
	}
	add(name, arguments)
	return rewritten
}
