package load

import (
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
	"rdmarun/inventory"
	"rdmarun/playbooks/scope"
)

// commandLine is the place of what -e gives, other than in a file.
const commandLine = "--extra-vars"

// variables reads a mapping of variables, or nothing.
func (l *loader) variables(node *yamlfile.Node, what string) *value.Dict {
	vars := l.uncheckedVariables(node, what)
	l.checkJinja(vars)
	return vars
}

func (l *loader) uncheckedVariables(node *yamlfile.Node, what string) *value.Dict {
	// Old playbooks have a list of mappings.
	if node != nil && what == "vars" && node.Kind == yamlfile.List {
		vars := value.NewDict()
		for _, item := range node.Items {
			vars.Update(l.uncheckedVariables(item, "each item of vars"))
		}
		return vars
	}
	if node.IsNull() || !l.is(node, yamlfile.Mapping, what) {
		return nil
	}
	for _, entry := range node.Entries {
		if name, ok := entry.Key.Scalar.(string); !ok || !scope.IsIdentifier(name) {
			l.refuseName(entry.Key.Text, entry.Key.At)
		} else {
			l.define(name, entry.Value.Value, entry.Key.At)
		}
	}
	vars, _ := node.Value().(*value.Dict)
	return vars
}

func (l *loader) refuseName(name string, at source.Position) {
	l.problems.AddWithHint(at, source.DidYouMean(l.known.misspelt(name)), "%q is not a valid variable name", name)
}

// extraVars reads the values of -e: key=value words, YAML or JSON, or @file.
func (l *loader) extraVars(options []string) *value.Dict {
	extra := value.NewDict()
	for _, text := range options {
		file := &source.File{Path: commandLine, Text: text}
		switch trimmed := strings.TrimSpace(text); {
		case strings.HasPrefix(trimmed, "@"):
			extra.Update(l.variablesFile(trimmed[1:], source.Position{}))
		case strings.HasPrefix(trimmed, "{"), strings.HasPrefix(trimmed, "["):
			root, problems := yamlfile.Reader{Vault: l.Settings.Vault()}.Parse(file)
			l.problems = append(l.problems, problems...)
			extra.Update(l.variables(root, "--extra-vars"))
		default:
			extra.Update(l.assignments(file))
		}
	}
	return extra
}

func (l *loader) assignments(file *source.File) *value.Dict {
	vars, at := value.NewDict(), source.Position{File: file, Line: 1}
	found, closed := splitWords(file.Text)
	if !closed {
		l.problems.Addf(at, "a quote or a Jinja bracket is not closed")
		return nil
	}
	for _, word := range found {
		at.Column = word.start + 1
		name, text, ok := assignment(word.text)
		switch {
		case !ok:
			l.problems.AddWithHint(at, "quote a value that holds blanks, and name a file as @FILE", "expected name=value")
		case !scope.IsIdentifier(name):
			l.refuseName(name, at)
		default:
			l.define(name, func() any { return value.Authored(text, at) }, at)
			vars.Set(name, value.Authored(text, at))
		}
	}
	l.checkJinja(vars)
	return vars
}

// lazyVariables is variables for those that may well go unused.
func (l *loader) lazyVariables(node *yamlfile.Node, what string) *value.Dict {
	vars := l.uncheckedVariables(node, what)
	l.checkLazily(vars)
	return vars
}

func (l *loader) variablesFile(path string, from source.Position) *value.Dict {
	root, _ := l.read(path, from)
	if l.variableFiles[root] == nil {
		l.variableFiles[root] = l.lazyVariables(root, "a file of variables")
	}
	return l.variableFiles[root]
}

// checkInventory checks the variables of the run's hosts, and notes the
// passwords of all hosts, since hostvars can show those too.
func (l *loader) checkInventory() {
	l.Passwords = append(l.Passwords, l.Settings.Password, l.Settings.BecomePassword)
	type use struct {
		inventory *inventory.Inventory
		host      string
	}
	seen, everyHost := map[use]bool{}, l.Settings.Inventory.Hosts()
	unreported := map[*value.Dict][]any{}
	for _, play := range l.Plays {
		for _, host := range play.Hosts {
			if !seen[use{play.Inventory, host}] {
				seen[use{play.Inventory, host}] = true
				l.checkLayers(play.Inventory.LayersOf(host), unreported)
			}
		}
		if seen[use{play.Inventory, ""}] {
			continue
		}
		seen[use{play.Inventory, ""}] = true
		for _, host := range everyHost {
			l.Passwords = append(l.Passwords, l.Scope(play, &Inherited{}, host).Evaluator().Passwords()...)
		}
	}
	l.Passwords = lists.Distinct(l.Passwords)
}

// checkLayers checks the variables of one host that no stronger layer overrides. Hosts share layers,
// so each is gone through once, and unreported keeps the keys of its broken templates.
func (l *loader) checkLayers(layers []*value.Dict, unreported map[*value.Dict][]any) {
	for i, layer := range layers {
		keys, seen := unreported[layer]
		if !seen {
			for key, v := range layer.All() {
				if len(l.problemsIn(v)) > 0 {
					keys = append(keys, key)
				}
			}
		}
		unreported[layer] = slices.DeleteFunc(keys, func(key any) bool {
			overridden := slices.ContainsFunc(layers[i+1:], func(stronger *value.Dict) bool { return stronger.Has(key) })
			if v, _ := layer.Get(key); !overridden {
				l.checkLazily(v)
			}
			return !overridden
		})
	}
}

// checkLazily checks a variable, which does no harm until something uses it.
func (l *loader) checkLazily(v any) {
	before := len(l.problems)
	l.checkJinja(v)
	makeWarnings(l.problems[before:])
}

// checkJinja checks the templates in v.
func (l *loader) checkJinja(v any) { l.problems = append(l.problems, l.problemsIn(v)...) }

func (l *loader) problemsIn(v any) source.Problems {
	var identity any
	switch v := v.(type) {
	case value.Template, *value.Dict:
		identity = v
	case []any:
		if len(v) > 0 {
			identity = &v[0]
		}
	}
	if identity == nil {
		return nil
	}
	problems, checked := l.jinjaProblems[identity]
	if !checked {
		problems = jinja.Check(v)
		l.jinjaProblems[identity] = problems
	}
	return problems
}
