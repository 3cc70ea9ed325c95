package load

import (
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"rdmarun/internal/jinja"
	"rdmarun/internal/source"
	"rdmarun/internal/value"
	"rdmarun/internal/yamlfile"
	"rdmarun/inventory"
	"rdmarun/playbooks/internal/scope"
)

// maxSteps stops files that import each other many times over.
const maxSteps = 50_000

type loader struct {
	*Plan
	problems source.Problems
	// limit is nil where every host is allowed.
	limit       map[string]bool
	inventories map[string]*inventory.Inventory
	documents   map[string]*yamlfile.Node
	// importing holds the files being read, outermost first.
	importing []string
	steps     int
	// checked holds what need be looked at only once.
	checked map[any]bool
	// jinjaProblems is by template or collection, so that what many hosts share is checked once.
	jinjaProblems map[any]source.Problems
	variableFiles map[*yamlfile.Node]*value.Dict
	// ownModules are the files in library folders, by the module that they supply.
	ownModules map[string]string
	// inventoryChanges is set once a play may add hosts or groups.
	inventoryChanges bool
}

// Files loads playbooks from disk. The plan is nil if there is a mistake.
func Files(paths []string, settings Settings) (*Plan, source.Problems) {
	l := newLoader(settings)
	for _, path := range paths {
		l.playbookFile(path, source.Position{}, Inherited{})
	}
	return l.finish()
}

func newLoader(settings Settings) *loader {
	settings = settings.withDefaults()
	l := &loader{
		inventories: map[string]*inventory.Inventory{"": settings.Inventory},
		documents:   map[string]*yamlfile.Node{}, checked: map[any]bool{},
		jinjaProblems: map[any]source.Problems{}, variableFiles: map[*yamlfile.Node]*value.Dict{}, ownModules: map[string]string{},
	}
	if settings.Forks < 0 {
		l.problems.Addf(source.Position{}, "the number of forks must not be negative")
	}
	l.Plan = &Plan{Settings: settings, loader: l}
	l.Globals = scope.NewGlobals(settings.Inventory, l.extraVars(settings.ExtraVars), settings.magic())
	l.Globals.Managed = settings.AnsibleManaged
	l.readLimit()
	return l
}

func (l *loader) finish() (*Plan, source.Problems) {
	l.gatherHosts()
	l.runtime = l.namesSetBy(l.Plays)
	l.selectTasks()
	l.judgeFlaws()
	l.checkInventory()
	l.rehearse()
	problems := l.Settings.Vault.Secrets().HideInProblems(withoutEchoes(l.problems)).Sorted()
	if problems.Err() != nil {
		return nil, problems
	}
	return l.Plan, problems
}

// checkInventory checks the variables of the run's hosts, and notes the
// passwords of all hosts, since hostvars can show those too.
func (l *loader) checkInventory() {
	passwords := map[string]bool{l.Settings.Password: true, l.Settings.BecomePassword: true}
	type use struct {
		inventory *inventory.Inventory
		host      string
	}
	seen, everyHost := map[use]bool{}, l.Settings.Inventory.Hosts()
	for _, play := range l.Plays {
		for _, host := range play.Hosts {
			if !seen[use{play.Inventory, host}] {
				seen[use{play.Inventory, host}] = true
				for _, v := range play.Inventory.Variables(host).All() {
					l.checkLazily(v)
				}
			}
		}
		if seen[use{play.Inventory, ""}] {
			continue
		}
		seen[use{play.Inventory, ""}] = true
		for _, host := range everyHost {
			for _, password := range l.Scope(play, &Inherited{}, host).Evaluator().Passwords() {
				passwords[password] = true
			}
		}
	}
	l.Passwords = slices.AppendSeq(l.Passwords, maps.Keys(passwords))
}

// checkLazily checks a variable, which does no harm until something uses it.
func (l *loader) checkLazily(v any) {
	before := len(l.problems)
	l.checkJinja(v)
	demote(l.problems[before:])
}

// checkJinja checks the templates in v.
func (l *loader) checkJinja(v any) {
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
		return
	}
	problems, checked := l.jinjaProblems[identity]
	if !checked {
		problems = jinja.Check(v)
		l.jinjaProblems[identity] = problems
	}
	l.problems = append(l.problems, problems...)
}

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

func (l *loader) countStep(at source.Position) bool {
	if l.steps++; l.steps == maxSteps+1 {
		l.problems.Addf(at, "the playbooks have more than %d tasks and imports", maxSteps)
	}
	return l.steps <= maxSteps
}

// read reads a YAML file. An empty one is fine, and gives nil.
func (l *loader) read(path string, from source.Position) (root *yamlfile.Node, ok bool) {
	if root := l.documents[path]; root != nil {
		return root, true
	}
	root, problems := yamlfile.Reader{Vault: l.Settings.Vault}.Read(path)
	if l.problems.Add(from, problems); problems.Err() == nil {
		l.documents[path] = root
	}
	return root, problems.Err() == nil
}

func (l *loader) hasMistakeSince(count int) bool { return l.problems[count:].Err() != nil }

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil {
		return whole
	}
	return path
}

func quote(text string) string { return strconv.Quote(text) }

// extended appends to a list that other tasks share.
func extended[T any](list []T, items ...T) []T { return append(slices.Clip(list), items...) }
