package load

import (
	"cmp"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/builtin"
)

// settingName is a variable that tunes rdmarun. Each has a default, so without
// a check a slip in a name would go unnoticed.
type settingName struct {
	name string
	// family is the module or built-in playbook that the name starts with, or "", and argument is the rest.
	family, argument string
	// module is set where the variable is the default of one of its arguments.
	module *module.Module
}

// settingNames is sorted by name.
type settingNames []settingName

const (
	settingPrefix = "rdma_"
	upgradeFamily = "rdma_upgrade"
)

var upgradeVariable = regexp.MustCompile(upgradeFamily + `_(\w+)`)

func knownSettings(settings Settings) settingNames {
	known := map[string]settingName{}
	for name := range settings.Variables {
		known[name] = settingName{name: name, argument: strings.TrimPrefix(name, settingPrefix)}
	}
	add := func(family, argument string, m *module.Module) {
		known[family+"_"+argument] = settingName{family + "_" + argument, family, argument, m}
	}
	for _, m := range settings.Modules {
		if m.VariableDefaults && strings.HasPrefix(m.Name, settingPrefix) {
			for _, argument := range m.Arguments() {
				add(m.Name, argument.Name, m)
			}
		}
	}
	// The settings of upgrade are the variables that it reads, and does not set.
	text, _ := fs.ReadFile(builtin.Playbooks, "upgrade.yaml") // It is embedded.
	playbook := string(text)
	for _, match := range upgradeVariable.FindAllStringSubmatch(playbook, -1) {
		if !strings.Contains(playbook, match[0]+":") && !strings.Contains(playbook, "register: "+match[0]) {
			add(upgradeFamily, match[1], nil)
		}
	}
	return slices.SortedFunc(maps.Values(known), func(a, b settingName) int { return cmp.Compare(a.name, b.name) })
}

func (known settingNames) find(name string) (settingName, bool) {
	if i, found := slices.BinarySearchFunc(known, name, func(s settingName, name string) int { return cmp.Compare(s.name, name) }); found {
		return known[i], true
	}
	return settingName{}, false
}

// familyOf returns the family that a name starts with, or "".
func (known settingNames) familyOf(name string) string {
	for _, s := range known {
		if s.family != "" && strings.HasPrefix(strings.ToLower(name), s.family+"_") {
			return s.family
		}
	}
	return ""
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// misspelt returns the setting that a name is a misspelling of, or "". Case and
// the marks between words do not count, and each part may have a slip or two.
func (known settingNames) misspelt(name string) string {
	words := wordsOf(name)
	whole := strings.Join(words, "")
	startsRight := len(words) > 1 && (words[0] == "rdmarun" || source.Slips(words[0], "rdma") <= 1)
	if !startsRight && !strings.HasPrefix(whole, "rdma") {
		return ""
	}
	return known.best(whole, func(s settingName) bool {
		if source.Slips(whole, joined(s.name)) <= 1 {
			return true
		}
		if !startsRight {
			return false
		}
		rest, argument, family := strings.Join(words[1:], ""), joined(s.argument), strings.TrimPrefix(s.family, settingPrefix)
		if family == "" {
			return isNear(rest, argument) || len(words) > 2 && len(words[2]) >= 3 && strings.HasPrefix(argument, rest)
		}
		// A limit that lacks its module, as rdma_min_gbps. Other arguments, as in rdma_mtu, could be anybody's.
		if rest == argument && (words[1] == "min" || words[1] == "max") {
			return true
		}
		given := strings.Join(words[2:], "")
		isShortened := len(words[1]) >= 4 && strings.HasPrefix(family, words[1])
		return isNear(words[1], family) && isNear(given, argument) || isShortened && given == argument
	})
}

// resembled returns a setting that is like a name of the family or shares words with it, or "":
// rdma_perftest_min_bandwidth, rdma_perftest_duration_s and rdma_check_min_gbps each have one.
func (known settingNames) resembled(name, family string) string {
	given := wordsOf(name[len(family):])
	if len(given) == 0 {
		return ""
	}
	within := func(some, all []string) bool {
		return !slices.ContainsFunc(some, func(word string) bool { return !slices.Contains(all, word) })
	}
	return known.best(joined(name), func(s settingName) bool {
		own := wordsOf(s.argument)
		if s.family != family {
			return s.family != upgradeFamily && family != upgradeFamily && slices.Equal(given, own)
		}
		isSimilar := source.Nearest(strings.Join(given, "_"), []string{s.argument}) != ""
		return isSimilar || within(given, own) || within(own, given) || len(given[0]) >= 3 && strings.HasPrefix(own[0], given[0])
	})
}

// mappingWith returns the setting that has the rest of a name as a key, as rdma_check_expect has for rdma_check_rate, or "".
func (known settingNames) mappingWith(name, family string) string {
	return known.best(joined(name), func(s settingName) bool {
		if s.family != family || s.module == nil {
			return false
		}
		argument, _ := s.module.Argument(s.argument)
		return slices.ContainsFunc(argument.Fields, func(key module.Argument) bool { return strings.EqualFold(name, family+"_"+key.Name) })
	})
}

// unqualified returns the setting that a name such as rdma_duration lacks the module of, or "".
func (known settingNames) unqualified(name string) string {
	rest := strings.TrimPrefix(joined(name), "rdma")
	return known.best(joined(name), func(s settingName) bool { return joined(s.argument) == rest })
}

// best returns the nearest of the settings that fit.
func (known settingNames) best(whole string, fits func(settingName) bool) string {
	fitting := lists.Filter(known, fits)
	if len(fitting) == 0 {
		return ""
	}
	nearest := slices.MinFunc(fitting, func(a, b settingName) int {
		return source.Slips(whole, joined(a.name)) - source.Slips(whole, joined(b.name))
	})
	// An argument that several modules have is likeliest meant for the one that measures the ports.
	i := slices.IndexFunc(fitting, func(s settingName) bool { return s.name == "rdma_perftest_"+nearest.argument })
	if i >= 0 && source.Slips(whole, joined(nearest.name)) > 2 {
		return fitting[i].name
	}
	return nearest.name
}

func joined(name string) string { return strings.Join(wordsOf(name), "") }

// isNear allows one slip, and two in a long word.
func isNear(given, word string) bool { return source.Slips(given, word) <= min(2, 1+len(word)/7) }
