package load

import (
	"strings"

	"rdmarun/internal/module"
	"rdmarun/internal/source"
	"rdmarun/internal/value"
	"rdmarun/internal/yamlfile"
	"rdmarun/playbooks/internal/scope"
)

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
			l.problems.Addf(entry.Key.At, "%q is not a valid variable name", entry.Key.Text)
		}
	}
	vars, _ := node.Value().(*value.Dict)
	return vars
}

// extraVars reads the values of -e: key=value words, YAML or JSON, or @file.
func (l *loader) extraVars(options []string) *value.Dict {
	extra := value.NewDict()
	for _, text := range options {
		file := &source.File{Path: "--extra-vars", Text: text}
		switch trimmed := strings.TrimSpace(text); {
		case strings.HasPrefix(trimmed, "@"):
			extra.Update(l.variablesFile(trimmed[1:], source.Position{}))
		case strings.HasPrefix(trimmed, "{"), strings.HasPrefix(trimmed, "["):
			root, problems := yamlfile.Reader{Vault: l.Settings.Vault}.Parse(file)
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
			l.problems = append(l.problems, source.Problem{
				At: at, Message: "expected name=value", Hint: "quote a value that holds blanks, and name a file as @FILE",
			})
		case !scope.IsIdentifier(name):
			l.problems.Addf(at, "%q is not a valid variable name", name)
		default:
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

// findFile returns the first file that keyword names and that exists, or "".
func (l *loader) findFile(keyword scope.Keyword, play *Play, context *Inherited) (path string) {
	l.settle(keyword, play, context, func(r *scope.Reader, k scope.Keyword) {
		err := k.Problemf("needs the name of a file")
		for _, name := range r.Texts(k) {
			var paths []string
			if paths, err = context.Files.Find(module.Input{Path: name}); err == nil {
				path = paths[0]
				return
			}
		}
		r.Fail(err)
	})
	return path
}
