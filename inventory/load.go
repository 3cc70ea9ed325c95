package inventory

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"rdmarun/internal/hostlist"
	"rdmarun/internal/source"
	"rdmarun/internal/value"
	"rdmarun/internal/vault"
	"rdmarun/internal/yamlfile"
)

const convertHint = "convert it with: ansible-inventory -i SOURCE --list --export --yaml"

// loader gathers the sources into one inventory.
type loader struct {
	*Inventory
	problems source.Problems
	// origin holds inventory_file and inventory_dir of the source being read.
	origin *value.Dict
}

// Options say how sources are read.
type Options struct {
	// Vault decrypts files and values. It may be nil.
	Vault *vault.Keyring
}

// Load is Options.Load with the defaults.
func Load(sources []string) (*Inventory, source.Problems) { return Options{}.Load(sources) }

// Load reads YAML or JSON files and comma lists of hosts. A later source adds to
// an earlier one and wins over it. The inventory is never nil; despite errors it
// holds what could be read.
func (o Options) Load(sources []string) (*Inventory, source.Problems) {
	l := loader{Inventory: &Inventory{options: o, hosts: map[string]*host{}, groups: map[string]*group{}}}
	l.adopt(l.group(allGroup), l.group(ungroupedGroup), source.Position{})
	var dirs []string
	for _, name := range sources {
		info, err := os.Stat(name)
		switch {
		case err != nil && strings.Contains(name, ","):
			l.readCommaList(name)
		case err == nil && info.IsDir():
			l.report(wholeFile(name), "name each file with its own -i", "a folder is not supported as an inventory")
		default:
			l.readFile(name)
			dirs = append(dirs, filepath.Dir(name))
		}
	}
	l.finish()
	for _, dir := range dirs {
		l.inventoryDirs = append(l.inventoryDirs, l.readVarsDir(dir, &l.problems))
	}
	if len(sources) > 0 && len(l.hosts) == 0 && l.problems.Err() == nil {
		l.problems.Warnf(wholeFile(sources[0]), "the inventory has no hosts")
	}
	return l.Inventory, l.problems.Sorted()
}

func (l *loader) report(at source.Position, hint, format string, args ...any) {
	l.problems = append(l.problems, source.Problem{At: at, Message: fmt.Sprintf(format, args...), Hint: hint})
}

func (l *loader) readCommaList(list string) {
	l.origin = nil
	for _, pattern := range hostlist.Split(list, ',') {
		l.addHosts(l.group(ungroupedGroup), pattern, nil, source.Position{})
	}
}

// iniStart matches a text whose first significant line is "[group]" or "host name=value".
var iniStart = regexp.MustCompile(`^(?:\s*[#;].*\n)*\s*(?:\[[\w.:-]+\]\s*(?:[#;\n]|$)|[\w.\[\]:-]*[\w\]][ \t]+\w+=)`)

func (l *loader) readFile(path string) {
	file, err := source.ReadText(path)
	if err != nil {
		l.report(source.Position{}, missingFileHint(path), "%v", err)
		return
	}
	at := source.Position{File: file}
	switch extension := filepath.Ext(path); {
	case strings.HasPrefix(file.Text, "#!") && isExecutable(path):
		l.report(at, convertHint, "inventory scripts are not supported")
	case extension == ".toml":
		l.report(at, convertHint, "TOML inventories are not supported")
	case extension == ".ini" || iniStart.MatchString(file.Text):
		l.report(at, convertHint, "INI inventories are not supported")
	default:
		absolute, err := filepath.Abs(path)
		l.problems.Add(at, err)
		l.origin = value.NewDict(fileVariable, absolute, dirVariable, filepath.Dir(absolute))
		root, problems := yamlfile.Parse(file)
		l.problems = append(l.problems, problems...)
		l.readDocument(root)
	}
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o111 != 0
}

func missingFileHint(path string) string {
	if _, err := os.Stat(path); err == nil {
		return ""
	}
	neighbours, _ := os.ReadDir(filepath.Dir(path)) // an unreadable folder has nothing to suggest
	if hint := source.Suggest(filepath.Base(path), namesOf(neighbours, os.DirEntry.Name)); hint != "" || strings.ContainsAny(path, "/") {
		return hint
	}
	return fmt.Sprintf("if it is a host, add a comma: -i %s,", path)
}
