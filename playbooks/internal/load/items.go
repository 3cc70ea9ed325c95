package load

import (
	"rdmarun/internal/value"
	"rdmarun/playbooks/internal/scope"
)

// loopKeywords has a with_ keyword for each lookup.
const loopKeywords words = ` loop with_items with_list with_dict with_indexed_items with_flattened with_nested with_cartesian
	with_together with_subelements with_sequence with_random_choice with_fileglob with_first_found with_file with_template with_unvault
	with_lines with_pipe with_ini with_csvfile with_password with_url with_env with_vars with_varnames with_inventory_hostnames `

// Items evaluates what the loop goes over.
func (l *Loop) Items(evaluator scope.Evaluator) ([]any, error) {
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
	if words("loop with_dict with_sequence with_nested with_together with_subelements").has(over.Name) {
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
