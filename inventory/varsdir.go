package inventory

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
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
	extended.places, extended.definitions = maps.Clone(inv.places), nil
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
	return varsDir{
		path:   path,
		groups: l.readNamed(filepath.Join(path, "group_vars"), groups),
		hosts:  l.readNamed(filepath.Join(path, "host_vars"), hosts),
	}
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(filepath.Clean(a))
	infoB, errB := os.Stat(filepath.Clean(b))
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

const linkLoop = "this link leads back to a folder that holds it"

// readNamed reads the file or folder that dir has for each of names.
func (l *loader) readNamed(dir string, names []string) map[string]*value.Dict {
	entries := l.visibleNames(dir)
	if len(entries) == 0 {
		return nil
	}
	unused := lists.Set(entries)
	found := l.readEntries(nil, dir, names, func(entry string) bool {
		defer delete(unused, entry)
		return unused[entry]
	})
	without := lists.Filter(names, func(name string) bool { return found[name] == nil })
	l.warnOfMisspelt(dir, slices.DeleteFunc(entries, func(entry string) bool { return !unused[entry] }), without)
	return found
}

// readNewVars reads the variables of added groups and hosts, without listing those of all the others.
func (l *loader) readNewVars(groups []*group, hosts []*host) {
	read := func(found *map[string]*value.Dict, dir string, names []string) {
		*found = l.readEntries(*found, dir, names, func(entry string) bool {
			if isHidden(entry) || strings.Contains(entry, "/") { // A host may have supplied the name.
				return false
			}
			_, err := os.Lstat(filepath.Join(dir, entry))
			return err == nil
		})
	}
	for _, dirs := range [][]varsDir{l.inventoryDirs, l.playbookDirs} {
		for i, dir := range dirs {
			read(&dirs[i].groups, filepath.Join(dir.path, "group_vars"), lists.Map(groups, func(g *group) string { return g.name }))
			read(&dirs[i].hosts, filepath.Join(dir.path, "host_vars"), lists.Map(hosts, func(h *host) string { return h.name }))
		}
	}
}

// only returns the part that is of some groups and one host.
func (d varsDir) only(groups []*group, host string) varsDir {
	part := varsDir{path: d.path, groups: map[string]*value.Dict{}, hosts: map[string]*value.Dict{host: d.hosts[host]}}
	for _, g := range groups {
		part.groups[g.name] = d.groups[g.name]
	}
	return part
}

// varsFile is a file, and the mapping that its variables go to.
type varsFile struct {
	path string
	into *value.Dict
}

// readEntries adds to found, which may be nil, the first entry that dir has for each of names.
func (l *loader) readEntries(found map[string]*value.Dict, dir string, names []string, has func(entry string) bool) map[string]*value.Dict {
	var files []varsFile
	for _, name := range names {
		first := ""
		for _, extension := range varsExtensions() {
			if !has(name + extension) {
				continue
			}
			path := filepath.Join(dir, name+extension)
			if first != "" {
				l.problems.Warnf(source.Whole(path), "this is not read, because %s comes first", first)
				continue
			}
			if found == nil {
				found = map[string]*value.Dict{}
			}
			first, found[name] = path, value.NewDict()
			files = append(files, l.listVarsFiles(path, found[name], nil)...)
		}
	}
	l.readVarsFiles(files)
	return found
}

// readVarsFiles parses a few files at once, since each that is encrypted takes milliseconds.
func (l *loader) readVarsFiles(files []varsFile) {
	for some := range slices.Chunk(files, filesAtOnce) {
		roots, problems := make([]*yamlfile.Node, len(some)), make([]source.Problems, len(some))
		var readers errgroup.Group
		readers.SetLimit(runtime.GOMAXPROCS(0))
		for i, file := range some {
			readers.Go(func() error {
				roots[i], problems[i] = l.yaml().Read(file.path)
				return nil
			})
		}
		_ = readers.Wait() // failures are in problems
		for i, file := range some {
			l.problems = append(l.problems, problems[i]...)
			l.addVariables(file.into, roots[i], "a file of variables")
		}
	}
}

const filesAtOnce = 32

var digits = regexp.MustCompile(`\d+`)

// warnOfMisspelt points out unread files that were probably meant for one of
// names. Those that differ only in a number belong to another inventory.
func (l *loader) warnOfMisspelt(dir string, entries, names []string) {
	stem := func(name string) string { return digits.ReplaceAllString(name, "") }
	samples := lists.Map(lists.GroupBy(names, stem), func(alike []string) string { return alike[0] })
	stems := lists.Set(lists.Map(samples, stem))
	for _, entry := range entries {
		name := entry
		if slices.Contains(varsExtensions(), filepath.Ext(entry)) {
			name = strings.TrimSuffix(entry, filepath.Ext(entry))
		}
		if stems[stem(name)] {
			continue
		}
		if hint := source.Suggest(name, samples); hint != "" {
			l.problems.WarnWithHint(source.Whole(filepath.Join(dir, entry)), hint, "this is not read, because the inventory has nothing of that name")
		}
	}
}

// visibleNames returns the sorted names in a folder, without hidden files and backups.
func (l *loader) visibleNames(dir string) []string {
	entries, err := os.ReadDir(dir)
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		l.problems.Add(source.Position{}, err)
	}
	return slices.DeleteFunc(lists.Map(entries, fs.DirEntry.Name), isHidden)
}

func isHidden(name string) bool { return name == "" || name[0] == '.' || strings.HasSuffix(name, "~") }

// listVarsFiles returns a file, or every file under a folder. above lists the folders it is in.
func (l *loader) listVarsFiles(path string, into *value.Dict, above []string) (files []varsFile) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []varsFile{{path, into}}
	}
	if slices.ContainsFunc(above, func(dir string) bool { return sameFile(dir, path) }) {
		l.problems.Addf(source.Whole(path), linkLoop)
		return nil
	}
	for _, name := range l.visibleNames(path) {
		if slices.Contains(varsExtensions(), filepath.Ext(name)) {
			files = append(files, l.listVarsFiles(filepath.Join(path, name), into, append(above, path))...)
		}
	}
	return files
}
