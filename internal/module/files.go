package module

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/text/source"
	"rdmarun/transport"
)

// SearchPath lists the folders in which a task's relative paths are looked for
// on the control machine.
type SearchPath []string

// Input is a file or folder on the control machine that a task reads.
type Input struct {
	// Argument names the argument that gave Path.
	Argument, Path string
	// Folder is tried first below each folder of the search path: "files" or "templates".
	Folder string
	// Glob marks a Path that may be a pattern.
	Glob bool
	// Template marks a file of Jinja text, which is read with Options.
	Template bool
	Options  jinja.Options
	// Format, if set, finds a file's mistakes before the first connection. It must be comparable.
	Format Format
}

// Format is a kind of file that a module reads.
type Format interface {
	Check(path string) error
}

// InputLister is implemented by argument structs that name files on the control
// machine, so that a missing one is found before the first connection. Arguments
// that are not known by then are zero.
type InputLister interface {
	Inputs() []Input
}

// Find returns the paths that input names: one, unless it is a pattern.
func (s SearchPath) Find(input Input) ([]string, error) {
	candidates := s.candidates(input)
	var neighbours []string
	for _, candidate := range candidates {
		_, err := os.Stat(candidate)
		if err == nil {
			return []string{candidate}, nil
		}
		if errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
		if matches, _ := filepath.Glob(candidate); input.Glob && len(matches) > 0 {
			return matches, nil
		}
		entries, _ := os.ReadDir(filepath.Dir(candidate))
		for _, entry := range entries {
			neighbours = append(neighbours, entry.Name())
		}
	}
	return nil, source.Problem{
		Message: fmt.Sprintf("%q is not on the control machine: looked for %s", input.Path, strings.Join(candidates, ", ")),
		Hint:    source.Suggest(filepath.Base(input.Path), neighbours),
	}
}

func (s SearchPath) candidates(input Input) []string {
	path := source.ExpandHome(input.Path)
	if filepath.IsAbs(path) {
		return []string{path}
	}
	var candidates []string
	for _, folder := range s {
		candidates = append(candidates, filepath.Join(folder, input.Folder, path), filepath.Join(folder, path))
	}
	return slices.Compact(candidates)
}

// Source returns a file of the control machine ready to push. It is hashed once
// for all hosts, and again only if it changes.
func (h *Host) Source(path string) (*transport.Source, error) {
	return OncePerFile(h.Memo, path, func() (*transport.Source, error) { return transport.FileSource(path) })
}

// FindHere looks for the input as a built-in playbook does, from the current folder.
func (i Input) FindHere() ([]string, error) { return SearchPath{"."}.Find(i) }
