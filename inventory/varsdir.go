package inventory

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
)

// varsDir is the group_vars and host_vars of one folder.
type varsDir struct {
	path          string
	groups, hosts map[string]*value.Dict
}

// varsExtensions are in the order in which Ansible looks for them.
func varsExtensions() []string { return []string{"", ".yml", ".yaml", ".json"} }

// WithPlaybookDir returns the inventory with the group_vars and host_vars
// beside a playbook, which win over those beside the inventory.
func (inv *Inventory) WithPlaybookDir(dir string) (*Inventory, source.Problems) {
	extended := *inv
	extended.places = maps.Clone(inv.places)
	l := loader{Inventory: &extended}
	extended.playbookDirs = []varsDir{l.readVarsDir(dir)}
	return &extended, l.problems
}

func (l *loader) readVarsDir(path string) varsDir {
	for _, known := range l.inventoryDirs {
		if sameFile(known.path, path) {
			return known
		}
	}
	groups := lists.Map(l.groupOrder, func(g *group) string { return g.name })
	hosts := append(l.Hosts(), localhostNames()...)
	reader := varsReader{l}
	return varsDir{
		path:   path,
		groups: reader.readNamed(filepath.Join(path, "group_vars"), groups),
		hosts:  reader.readNamed(filepath.Join(path, "host_vars"), hosts),
	}
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(filepath.Clean(a))
	infoB, errB := os.Stat(filepath.Clean(b))
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

type varsReader struct{ *loader }

const linkLoop = "this link leads back to a folder that holds it"

// readNamed reads the file or folder that dir has for each of names.
func (r varsReader) readNamed(dir string, names []string) map[string]*value.Dict {
	entries := r.list(dir)
	if len(entries) == 0 {
		return nil
	}
	unused := lists.Set(entries)
	found := map[string]*value.Dict{}
	var without []string
	for _, name := range names {
		first := ""
		for _, extension := range varsExtensions() {
			if !unused[name+extension] {
				continue
			}
			delete(unused, name+extension)
			path := filepath.Join(dir, name+extension)
			if first != "" {
				r.problems.Warnf(source.Whole(path), "this is not read, because %s comes first", first)
				continue
			}
			first, found[name] = path, value.NewDict()
			r.read(path, found[name], nil)
		}
		if first == "" {
			without = append(without, name)
		}
	}
	r.warnOfMisspelt(dir, slices.DeleteFunc(entries, func(entry string) bool { return !unused[entry] }), without)
	return found
}

// warnOfMisspelt points out unread files that were probably meant for one of
// names. Those that differ only in a number belong to another inventory.
func (r varsReader) warnOfMisspelt(dir string, entries, names []string) {
	stem := func(name string) string {
		return strings.Map(func(c rune) rune {
			if '0' <= c && c <= '9' {
				return -1
			}
			return c
		}, name)
	}
	var samples []string
	stems := map[string]bool{}
	for _, name := range names {
		if !stems[stem(name)] {
			stems[stem(name)], samples = true, append(samples, name)
		}
	}
	for _, entry := range entries {
		name := entry
		if slices.Contains(varsExtensions(), filepath.Ext(entry)) {
			name = strings.TrimSuffix(entry, filepath.Ext(entry))
		}
		if stems[stem(name)] {
			continue
		}
		if hint := source.Suggest(name, samples); hint != "" {
			r.warn(source.Whole(filepath.Join(dir, entry)), hint, "this is not read, because the inventory has nothing of that name")
		}
	}
}

// list returns the sorted names in a folder, without hidden files and backups.
func (r varsReader) list(dir string) []string {
	entries, err := os.ReadDir(dir)
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		r.problems.Add(source.Position{}, err)
	}
	return slices.DeleteFunc(lists.Map(entries, fs.DirEntry.Name), func(name string) bool {
		return strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~")
	})
}

// read adds a file, or every file under a folder, to vars. above lists the folders it is in.
func (r varsReader) read(path string, vars *value.Dict, above []string) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		root, problems := r.yaml().Read(path)
		r.problems = append(r.problems, problems...)
		r.addVariables(vars, root, "a file of variables")
		return
	}
	if slices.ContainsFunc(above, func(dir string) bool { return sameFile(dir, path) }) {
		r.problems.Addf(source.Whole(path), linkLoop)
		return
	}
	for _, name := range r.list(path) {
		if slices.Contains(varsExtensions(), filepath.Ext(name)) {
			r.read(filepath.Join(path, name), vars, append(above, path))
		}
	}
}
