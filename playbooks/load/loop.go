package load

import (
	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/playbooks/scope"
)

// Loop repeats a task.
type Loop struct {
	// Over is loop or one of the with_ keywords.
	Over                    scope.Keyword
	Variable, IndexVariable scope.Keyword
	Label, Pause            scope.Keyword
	Extended, AllItems      scope.Keyword
	BreakWhen               []value.Template

	// folder is where with_first_found looks first.
	folder string
}

func (f fields) loop() *Loop {
	defer f.neverDefer(len(f.problems))
	loop := &Loop{}
	for _, name := range loopKeywords.list() {
		node := f.node.Get(name)
		switch {
		case node == nil:
		case loop.Over.Given():
			f.problems.Addf(node.At, "a task has one loop, but this has both %s and %s", loop.Over.Name, name)
		case node.IsNull():
			f.problems.Addf(node.At, "%s: needs something to loop over", name)
		default:
			loop.Over, loop.folder = f.keyword(name, checkItems), f.searchFolder()
		}
	}
	if node := f.node.Get("loop_control"); !node.IsNull() && f.is(node, yamlfile.Mapping, "loop_control") {
		control := fields{f.loader, node}
		control.checkKeys("loop_control", "loop_var index_var label pause extended extended_allitems break_when")
		loop.Variable, loop.IndexVariable = control.keyword("loop_var", asName), control.keyword("index_var", asName)
		loop.Label, loop.Pause = control.keyword("label", nil), control.keyword("pause", asSeconds)
		loop.Extended, loop.AllItems = control.keyword("extended", asBool), control.keyword("extended_allitems", asBool)
		loop.BreakWhen = control.conditions("break_when")
	}
	if !loop.Over.Given() {
		return nil
	}
	return loop
}

// names returns those of the item's variable and of the index's, which may be "".
func (l *Loop) names(r *scope.Reader) (item, index string) {
	return r.Name(l.Variable, "item"), r.Name(l.IndexVariable, "")
}

// Variables returns the loop variables for one item.
func (l *Loop) Variables(r *scope.Reader, items []any, i int) *value.Dict {
	item, index := l.names(r)
	vars := value.NewDict(item, items[i], "ansible_loop_var", item)
	if index != "" {
		vars.Set(index, i)
		vars.Set("ansible_index_var", index)
	}
	if !r.Bool(l.Extended, false) {
		return vars
	}
	count := len(items)
	details := value.NewDict("index", i+1, "index0", i, "revindex", count-i, "revindex0", count-i-1,
		"first", i == 0, "last", i == count-1, "length", count)
	if r.Bool(l.AllItems, true) {
		details.Set("allitems", items)
	}
	if i > 0 {
		details.Set("previtem", items[i-1])
	}
	if i < count-1 {
		details.Set("nextitem", items[i+1])
	}
	vars.Set("ansible_loop", details)
	return vars
}

// loopKeywords has a with_ keyword for each lookup.
const loopKeywords wordList = ` loop with_items with_list with_dict with_indexed_items with_flattened with_nested with_cartesian
	with_together with_subelements with_sequence with_random_choice with_fileglob with_first_found with_file with_template with_unvault
	with_lines with_pipe with_ini with_csvfile with_password with_url with_env with_vars with_varnames with_inventory_hostnames `

// mostItems bounds a loop, each item of which costs what a task does.
const mostItems = 500_000

// Caches returns those for a task on one of some hosts, which share one. A loop has one of its own.
func (t *Task) Caches(shared *jinja.Cache, hosts int) (caches []*jinja.Cache) {
	if t.Loop != nil {
		caches = append(caches, &jinja.Cache{})
	}
	if hosts > 1 {
		caches = append(caches, shared)
	}
	return caches
}

// Items evaluates what the loop goes over.
func (l *Loop) Items(evaluator scope.Evaluator) ([]any, error) {
	items, err := l.evaluate(evaluator)
	if len(items) > mostItems {
		return nil, l.Over.Problemf("has %d items, and the limit is %d", len(items), mostItems)
	}
	return items, err
}

func (l *Loop) evaluate(evaluator scope.Evaluator) ([]any, error) {
	if l.Over.Name != "loop" {
		return evaluator.Loop(l.Over, l.folder)
	}
	v, err := evaluator.Resolve(l.Over.Value)
	items, isList := v.([]any)
	if err == nil && !isList {
		err = l.Over.Problemf("needs a list, not %s", value.Kind(v))
	}
	return items, err
}

// checkItems tries a loop that needs nothing but its own text.
func checkItems(r *scope.Reader, over scope.Keyword) {
	if wordList("loop with_dict with_sequence with_nested with_together with_subelements").has(over.Name) {
		_, err := (&Loop{Over: over}).Items(r.Evaluator)
		r.Fail(err)
	}
}

// searchFolder is where a task's kind of file is kept, which Ansible tells from the module's name.
func (f fields) searchFolder() string {
	for _, entry := range f.node.Entries {
		switch shortName(entry.Key.Text) {
		case "template":
			return "templates"
		case "include_vars":
			return "vars"
		}
	}
	return "files"
}
