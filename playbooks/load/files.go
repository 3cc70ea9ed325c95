package load

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/module"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/scope"
)

// within reads a file that the one at `from` imports, and hands use its content.
func (l *loader) within(path string, from source.Position, use func(root *yamlfile.Node)) {
	identity, err := filepath.EvalSymlinks(absolute(path))
	if err != nil {
		identity = path
	}
	if i := slices.Index(l.importing, identity); i >= 0 {
		l.problems.Addf(from, "these files import each other without end: %s", strings.Join(slices.Concat(l.importing[i:], []string{identity}), " -> "))
		return
	}
	if root, ok := l.read(path, from); ok && l.countStep(from) {
		l.importing = append(l.importing, identity)
		use(root)
		l.importing = l.importing[:len(l.importing)-1]
	}
}

// read reads a YAML file. An empty one is fine, and gives nil.
func (l *loader) read(path string, from source.Position) (root *yamlfile.Node, ok bool) {
	if root := l.documents[path]; root != nil {
		return root, true
	}
	root, problems := yamlfile.Reader{Vault: l.Settings.Vault()}.Read(path)
	if l.problems.Add(from, problems); problems.Err() == nil {
		l.documents[path] = root
	}
	return root, problems.Err() == nil
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

// peek reads a file that only might be meant, and so keeps quiet about it.
func (l *loader) peek(path string) *yamlfile.Node {
	if extension := filepath.Ext(path); extension == "" || !slices.Contains(extensions(), extension) || !isFile(path) {
		return nil
	}
	before := len(l.problems)
	root, _ := l.read(path, source.Position{})
	if len(l.problems) > before {
		l.problems = l.problems[:before]
		delete(l.documents, path)
	}
	return root
}

func extensions() []string { return []string{".yml", ".yaml", ".json", ""} }

// firstFile returns the file that stem names, with or without an extension, or "".
func firstFile(stem string) string {
	for _, extension := range extensions() {
		if isFile(stem + extension) {
			return stem + extension
		}
	}
	return ""
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// findFile is firstNamedFile for a keyword that is settled at load. It returns "" after a mistake.
func (l *loader) findFile(names scope.Keyword, play *Play, context *Inherited) (path string) {
	l.evaluateStatic(names, play, context, func(r *scope.Reader, k scope.Keyword) {
		path, r.Err = firstNamedFile(r.Evaluator, k, context.Files, "")
	})
	return path
}

// firstNamedFile returns the first of the files that a keyword names that exists.
func firstNamedFile(evaluator scope.Evaluator, names scope.Keyword, files module.SearchPath, folder string) (string, error) {
	reader := &scope.Reader{Evaluator: evaluator}
	err := names.Problemf("needs the name of a file")
	for _, name := range reader.Texts(names) {
		var paths []string
		if paths, err = files.Find(module.Input{Path: name, Folder: folder}); err == nil {
			return paths[0], nil
		}
	}
	return "", cmp.Or(reader.Err, err)
}
