package load

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/lists"
	"rdmarun/playbooks/scope"
)

type candidateKey struct {
	play   *Play
	target Target
}

func (l *loader) matches(include *Include) (targets []Target) {
	context := &include.context
	pattern := globOf(include.arguments["name"].Value, context)
	if !include.isRole {
		paths := lists.Filter(globIn(include.folders(), pattern), l.holdsTasks)
		return lists.Map(paths, func(path string) Target { return Target{path: path} })
	}
	names := []string{value.Text(include.arguments["name"].Value)}
	// A name that is all template could be any role at all.
	if strings.Trim(pattern, "*") != "" && value.HasTemplate(include.arguments["name"].Value) {
		names = append(names, lists.Map(globIn(l.roleFolders(context), pattern), filepath.Base)...)
	}
	for _, name := range names {
		variant := *include
		variant.arguments = maps.Clone(include.arguments)
		maps.DeleteFunc(variant.arguments, func(_ string, k scope.Keyword) bool { return value.HasTemplate(k.Value) })
		variant.arguments["name"] = scope.Keyword{Value: name}
		target, err := l.Locate(&variant, scope.Evaluator{})
		from := include.arguments["tasks_from"].Value
		if err != nil {
			continue
		} else if !value.HasTemplate(from) {
			targets = append(targets, target)
			continue
		}
		folder := filepath.Join(target.path, "tasks")
		for _, path := range globIn([]string{folder}, globOf(from, context)+"*") {
			if target.from[tasksFrom], _ = filepath.Rel(folder, path); l.holdsTasks(path) {
				targets = append(targets, target)
			}
		}
	}
	return targets
}

func (l *loader) holdsTasks(path string) bool {
	root := l.peek(path)
	return root != nil && root.Kind == yamlfile.List && !slices.ContainsFunc(root.Items, func(item *yamlfile.Node) bool {
		return item.Kind != yamlfile.Mapping || item.Get("hosts") != nil || item.Get("src") != nil || fields{l, item}.keyFor("import_playbook") != ""
	})
}

// globOf turns a templated path into a pattern for the files that it could name.
func globOf(name any, context *Inherited) string {
	template, isTemplate := name.(value.Template)
	if !isTemplate {
		return globEscaped(value.Text(name))
	}
	var pattern strings.Builder
	for text := strings.TrimSpace(template.Text); text != ""; {
		length := markupLength(text)
		if length < 0 {
			return ""
		}
		switch piece := strings.Trim(text[:length], "{} "); {
		case length == 1:
			pattern.WriteString(globEscaped(text[:1]))
		case piece == "role_path" && context.Role != nil:
			pattern.WriteString(globEscaped(context.Role.path))
		case piece == "playbook_dir":
			pattern.WriteString(globEscaped(context.playbookDir()))
		default:
			pattern.WriteString("*")
		}
		text = text[length:]
	}
	return pattern.String()
}

func globIn(folders []string, pattern string) (paths []string) {
	if filepath.IsAbs(pattern) {
		folders = []string{"/"}
	}
	for _, folder := range folders {
		found, _ := filepath.Glob(filepath.Join(globEscaped(folder), pattern))
		paths = append(paths, found...)
	}
	return paths
}

func globEscaped(path string) string {
	return strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(path)
}
