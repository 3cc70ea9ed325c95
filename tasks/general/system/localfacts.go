package system

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
)

// localScript costs no fork on a host without such facts.
const localScript = `for file in "$fact_path"/*.fact; do
	[ -f "$file" ] || continue
	section "local $file"
	if [ -x "$file" ]; then "$file" </dev/null; else cat "$file"; fi || section "failed $file"
done
`

// localFacts gives a file that fails its error for a value, as Ansible does.
func localFacts(found answers) (facts *value.Dict, warnings []string) {
	facts = value.NewDict()
	for _, section := range slices.Sorted(maps.Keys(found.sections)) {
		file, isLocal := strings.CutPrefix(section, "local ")
		if !isLocal {
			continue
		}
		fact, err := value.FromJSON(found.sections[section])
		if err != nil {
			fact, err = parseINI(found.sections[section])
		}
		if _, failed := found.sections["failed "+file]; failed {
			err = errors.New("it could not be run or read")
		}
		if err != nil {
			warnings = append(warnings, "error loading the facts of "+file+": "+err.Error())
			fact = warnings[len(warnings)-1]
		}
		facts.Set(strings.TrimSuffix(path.Base(file), ".fact"), fact)
	}
	return facts, warnings
}

func parseINI(text string) (*value.Dict, error) {
	sections := value.NewDict()
	var section *value.Dict
	key := ""
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		switch at := strings.IndexAny(trimmed, "=:"); {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case trimmed[0] == '[' && strings.HasSuffix(trimmed, "]"):
			section, key = value.NewDict(), ""
			sections.Set(trimmed[1:len(trimmed)-1], section)
		case key != "" && at < 0 && (line[0] == ' ' || line[0] == '\t'):
			start, _ := section.Get(key)
			section.Set(key, value.Text(start)+"\n"+trimmed)
		case section == nil || at < 1:
			return nil, errors.New("it is neither JSON nor INI")
		default:
			key = strings.ToLower(strings.TrimSpace(trimmed[:at]))
			section.Set(key, strings.TrimSpace(trimmed[at+1:]))
		}
	}
	return sections, nil
}
