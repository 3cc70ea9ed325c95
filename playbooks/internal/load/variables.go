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
	if node.IsNull() || !l.is(node, yamlfile.Mapping, what) {
		return nil
	}
	for _, entry := range node.Entries {
		if name, ok := entry.Key.Scalar.(string); !ok || !scope.IsIdentifier(name) {
			l.problems.Addf(entry.Key.At, "%q is not a valid variable name", entry.Key.Text)
		}
	}
	vars, _ := node.Value().(*value.Dict)
	l.checkJinja(vars)
	return vars
}

// extraVars reads the values of -e: key=value words, YAML or JSON, or @file.
func (l *loader) extraVars(options []string) *value.Dict {
	extra := value.NewDict()
	for _, text := range options {
		file := &source.File{Path: "--extra-vars", Text: text}
		switch trimmed := strings.TrimSpace(text); {
		case strings.HasPrefix(trimmed, "@"):
			root, _ := l.read(trimmed[1:], source.Position{})
			extra.Update(l.variables(root, "a file of variables"))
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

// withVarsFiles adds a play's vars_files. An entry that is a list names
// alternatives, of which the first that exists is read.
func (f fields) withVarsFiles(play *Play, context Inherited) Inherited {
	for _, node := range oneOrMany(f.node.Get("vars_files")) {
		keyword := scope.Keyword{Name: "vars_files", Value: node.Value(), At: node.At}
		if path := f.findFile(keyword, "vars", play, &context); path != "" {
			root, _ := f.read(path, node.At)
			context.Vars = extended(context.Vars, f.variables(root, "a file of variables"))
		}
	}
	return context
}

// findFile returns the first file that keyword names and that exists, or "".
func (l *loader) findFile(keyword scope.Keyword, folder string, play *Play, context *Inherited) (path string) {
	l.settle(keyword, play, context, func(r *scope.Reader, k scope.Keyword) {
		err := k.Problemf("needs the name of a file")
		for _, name := range r.Texts(k) {
			var paths []string
			if paths, err = context.Files.Find(module.Input{Path: name, Folder: folder}); err == nil {
				path = paths[0]
				return
			}
		}
		r.Fail(err)
	})
	return path
}
