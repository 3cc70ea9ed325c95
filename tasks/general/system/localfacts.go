package system

import (
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
)

// localFacts gives a file that fails its error for a value, as Ansible does.
func localFacts(found gathered) (facts *value.Dict, warnings []string) {
	facts = value.NewDict()
	texts := found.Under("local ").Texts()
	for _, file := range slices.Sorted(maps.Keys(texts)) {
		fact, err := value.FromJSON(texts[file])
		if err != nil {
			fact, err = parseINI(texts[file])
		}
		if found.Has("failed " + file) {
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
