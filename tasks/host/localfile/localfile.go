// Package localfile finds and reads the control machine's files for a task, and stores those it fetches.
package localfile

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/internal/text/source"
)

// Expand returns the files that an input names: itself, or those of a folder
// that have one of the suffixes.
func Expand(host *module.Host, input module.Input, suffixes ...string) ([]string, error) {
	paths, err := host.Files.Find(input)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, path := range paths {
		entries, err := os.ReadDir(path)
		if info, statErr := os.Stat(path); statErr == nil && info.Mode().IsRegular() {
			files = append(files, path)
			continue
		} else if err != nil {
			return nil, err
		}
		for _, entry := range entries {
			if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && HasSuffix(entry.Name(), suffixes...) {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s: %q holds no file that ends in %s", input.Argument, input.Path, strings.Join(suffixes, ", "))
	}
	return files, nil
}

// HasSuffix ignores the case of name.
func HasSuffix(name string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(strings.ToLower(name), suffix) })
}

// Inspect reads a file of the control machine once for all hosts.
func Inspect[T any](host *module.Host, path string, read func(path string) (T, error)) (T, error) {
	return module.OncePerFile(host.Memo, path, func() (T, error) {
		found, err := read(path)
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
		return found, err
	})
}

// Fetch copies a file of the host to folder/HOST/name on the control machine.
func Fetch(ctx context.Context, host *module.Host, remote, folder, name string) (string, error) {
	local := filepath.Join(source.ExpandHome(folder), url.PathEscape(host.Name), url.PathEscape(name))
	if err := os.MkdirAll(filepath.Dir(local), 0o700); err != nil {
		return "", err
	}
	return local, host.Fetch(ctx, remote, local)
}
