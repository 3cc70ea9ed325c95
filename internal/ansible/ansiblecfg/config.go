// Package ansiblecfg reads ansible.cfg and the ANSIBLE_* variables.
package ansiblecfg

import (
	"os"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
)

// Config is what the file and the environment set. Zero means not set.
type Config struct {
	// Path is the file that was read, if there is one.
	Path string

	Inventory, IgnoredEndings  []string
	IgnoredNames               []*regexp.Regexp
	RolesPath, CollectionsPath []string

	Connection, User, KeyFile, PasswordFile string
	Port, Timeout, Forks                    int
	SSHArgs, SSHCommonArgs, SSHExtraArgs    string
	// AnyHostKey is set, to a warning that says where, if host keys are not to be checked.
	AnyHostKey *source.Problem

	Become, AskPassword, AskBecomePassword         bool
	BecomeUser, BecomePassword, BecomePasswordFile string
	BecomeProgram, BecomeFlags                     string

	VaultPasswordFile, VaultLabel  string
	VaultIDs                       []string
	AskVaultPassword, MatchVaultID bool

	Diff, ForceHandlers bool
	Tags, SkipTags      []string
	// PlayKeywords is a YAML mapping of the keywords that every play starts with.
	PlayKeywords string
	// Managed is ansible_managed, as a Jinja template.
	Managed string
}

// Load reads the first file in Ansible's order of search. A variable wins over the file.
func Load() (*Config, source.Problems) {
	var problems source.Problems
	config := &Config{Path: find(&problems)}
	var entries []entry
	if config.Path != "" {
		file, err := source.ReadText(config.Path)
		if problems.Add(source.Position{}, err); err == nil {
			entries = parse(file, &problems)
		}
	}
	for _, e := range entries {
		warnIfUnknown(reader{e, &problems})
	}
	for _, s := range settings() {
		if e, ok := s.given(entries); ok {
			s.apply(config, reader{e, &problems})
		}
	}
	return config, problems
}

// given returns the strongest entry for a setting: a variable, else a key, and of several the last named.
func (s setting) given(entries []entry) (entry, bool) {
	for _, name := range slices.Backward(strings.Fields(s.names)) {
		if text := os.Getenv(name); text != "" && !strings.Contains(name, ".") {
			return entry{name: name, text: text}, true
		}
		if i := slices.IndexFunc(entries, func(e entry) bool { return e.name == name }); i >= 0 && entries[i].text != "" {
			return entries[i], true
		}
	}
	return entry{}, false
}

func knownKeys() []string {
	names := lists.FlatMap(settings(), func(s setting) []string { return strings.Fields(s.names) })
	return append(ignoredKeys(), lists.Filter(names, func(name string) bool { return strings.Contains(name, ".") })...)
}

func isKnown(name string) bool { return slices.Contains(knownKeys(), name) }

// warnIfUnknown points out a key that Ansible would pass over in silence.
// Plugins have sections of their own, which are not judged.
func warnIfUnknown(r reader) {
	section, key, _ := strings.Cut(r.name, ".")
	isJudged := slices.Contains([]string{"defaults", "privilege_escalation", "ssh_connection", "connection", "inventory", "tags", "diff"}, section)
	if isKnown(r.name) || section == inheritedSection || !isJudged && !strings.HasPrefix(strings.ToLower(section), "default") {
		return
	}
	var neighbours []string
	for _, known := range knownKeys() {
		switch home, name, _ := strings.Cut(known, "."); {
		case name == key:
			r.report(true, "it belongs under ["+home+"]", "has no effect under [%s], in Ansible or here", section)
			return
		case home == section:
			neighbours = append(neighbours, name)
		}
	}
	r.report(true, source.Suggest(key, neighbours), "is not a setting that rdmarun knows, and has no effect")
}

// Without returns an environment in which nothing is configured, for the demo and the tests.
func Without(environment []string) []string {
	kept := slices.DeleteFunc(slices.Clone(environment), func(variable string) bool { return strings.HasPrefix(variable, "ANSIBLE_") })
	return append(kept, "ANSIBLE_CONFIG="+os.DevNull)
}
