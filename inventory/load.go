package inventory

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"rdmarun/internal/ansible/program"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/vault"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/lists"
	"rdmarun/internal/slurm"
	"rdmarun/internal/text/hostlist"
	"rdmarun/internal/text/source"
)

const convertHint = "convert it with: ansible-inventory -i SOURCE --list --export --yaml"

// Origin is the sources of an inventory, and how they are read.
type Origin struct {
	Sources []string
	// Vault decrypts files and values, and a run's other files too. It may be nil.
	Vault *vault.Keyring
	// ScriptTimeout bounds each call of an inventory script; 0 means 5 minutes.
	ScriptTimeout time.Duration
	// IgnoredEndings replaces Ansible's list of the files to pass over in a
	// folder, and IgnoredNames adds to it.
	IgnoredEndings []string
	IgnoredNames   []*regexp.Regexp
	// Slurm reads the source "slurm:".
	Slurm *slurm.Client
}

// loader gathers the sources into one inventory.
type loader struct {
	*Inventory
	problems source.Problems
	// sourceVars holds inventory_file and inventory_dir of the source being read.
	sourceVars *value.Dict
	// mentions counts the names that the sources have expanded to.
	mentions int
}

// Read reads INI, YAML or JSON files, scripts, folders of these, and comma lists
// of hosts. A later source adds to an earlier one and wins over it. The
// inventory is never nil; despite errors it holds what could be read.
func Read(origin Origin) (*Inventory, source.Problems) {
	sources := origin.Sources
	l := loader{Inventory: &Inventory{origin: origin, hosts: map[string]*host{}, groups: map[string]*group{}, places: map[variableKey]source.Position{}}}
	l.adopt(l.group(allGroup), l.group(ungroupedGroup), source.Position{})
	var dirs []string
	for _, name := range sources {
		info, err := os.Stat(name)
		switch {
		case slurm.IsSource(name):
			l.readSlurm(name)
		case err != nil && strings.Contains(name, ","):
			l.readCommaList(name)
		case err == nil && info.IsDir():
			l.readFolder(name, nil)
			dirs = append(dirs, name)
		default:
			l.readFile(name)
			dirs = append(dirs, filepath.Dir(name))
		}
	}
	l.finish()
	for _, dir := range dirs {
		l.inventoryDirs = append(l.inventoryDirs, l.readVarsDir(dir))
	}
	if len(sources) > 0 && len(l.hosts) == 0 && l.problems.Err() == nil {
		l.problems.Warnf(source.Whole(sources[0]), "the inventory has no hosts")
	}
	return l.Inventory, l.problems.Sorted()
}

func (l *loader) yaml() yamlfile.Reader { return yamlfile.Reader{Vault: l.origin.Vault} }

func (l *loader) readCommaList(list string) {
	l.sourceVars = nil
	for _, pattern := range hostlist.Split(list, ',') {
		l.addHosts(l.group(ungroupedGroup), pattern, nil, source.Position{})
	}
}

func (l *loader) readFile(path string) {
	absolute, err := filepath.Abs(path)
	l.problems.Add(source.Whole(path), err)
	l.sourceVars = value.NewDict(fileVariable, absolute, dirVariable, filepath.Dir(absolute))
	if program.Is(path) {
		l.readScript(path)
		return
	}
	file, err := l.origin.Vault.ReadText(path)
	switch at := source.Whole(path); {
	case errors.Is(err, fs.ErrNotExist):
		l.problems.AddWithHint(source.Position{}, missingFileHint(path), "%v", err)
	case err != nil:
		l.problems.Add(source.Position{}, err)
	case strings.HasPrefix(file.Text, "#!/"):
		l.problems.AddWithHint(at, "chmod +x "+path, "this is a script, but it is not executable")
	case filepath.Ext(path) == ".toml":
		l.problems.AddWithHint(at, convertHint, "TOML inventories are not supported")
	case isYAML(file):
		root, problems := l.yaml().Parse(file)
		l.problems = append(l.problems, problems...)
		l.readDocument(root)
	default:
		l.readINI(file)
	}
}

var (
	yamlLine = regexp.MustCompile(`^(---|\x60{3}|%YAML|\{|\[\s*["{]|-(\s|$)|[^=#]*:([\s\x{a0}]|$))`)
	iniLine  = regexp.MustCompile(`^(;|\[[^\s,]+\]\s*(#|$)|[^:#]*=)`)
)

// isYAML goes by the first line that shows the format, since Ansible tries both
// whatever the name. Names alone are a list of hosts.
func isYAML(file *source.File) bool {
	extension := filepath.Ext(file.Path)
	for line := range strings.Lines(file.Text) {
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#':
		case iniLine.MatchString(line) && extension != ".json":
			return false
		case yamlLine.MatchString(line) && !isIPv6(line):
			return true
		case !slices.Contains(varsExtensions()[1:], extension):
			return false
		}
	}
	return extension == ".json"
}

func missingFileHint(path string) string {
	neighbours, _ := os.ReadDir(filepath.Dir(path)) // an unreadable folder has nothing to suggest
	if hint := source.Suggest(filepath.Base(path), lists.Map(neighbours, os.DirEntry.Name)); hint != "" || strings.ContainsAny(path, "/") {
		return hint
	}
	return fmt.Sprintf("if it is a host, add a comma: -i %s,", path)
}
