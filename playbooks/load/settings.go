package load

import (
	"cmp"
	"io/fs"
	"os"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/vault"
	"rdmarun/internal/module"
	"rdmarun/internal/runspec"
	"rdmarun/internal/text/source"
	"rdmarun/inventory"
	"rdmarun/transport"
)

// Settings are the inputs of a run besides its playbooks.
type Settings struct {
	runspec.Options
	Inventory *inventory.Inventory
	Modules   module.Table
	Dialer    *transport.Dialer
	Vault     *vault.Keyring
	// Builtin holds the playbooks that come with rdmarun, as builtin/NAME.yaml.
	Builtin fs.FS
}

func (s Settings) withDefaults() Settings {
	s.Tags, s.SkipTags = splitTags(s.Tags), splitTags(s.SkipTags)
	s.Forks = cmp.Or(s.Forks, runspec.DefaultForks)
	s.RolesPath = searchFolders(s.RolesPath, "~/.ansible/roles", "/usr/share/ansible/roles", "/etc/ansible/roles")
	s.CollectionsPath = searchFolders(s.CollectionsPath, "~/.ansible/collections", "/usr/share/ansible/collections")
	return s
}

func searchFolders(configured []string, defaults ...string) (folders []string) {
	if len(configured) == 0 {
		configured = defaults
	}
	for _, folder := range configured {
		folders = append(folders, absolute(source.ExpandHome(folder)))
	}
	return folders
}

// magic returns the magic variables that hold for the whole run.
func (s Settings) magic() *value.Dict {
	tags := s.Tags
	if len(tags) == 0 {
		tags = []string{"all"}
	}
	magic := value.NewDict(
		"ansible_check_mode", s.Check, "ansible_diff_mode", s.Diff, "ansible_verbosity", s.Verbosity,
		"ansible_forks", s.Forks, "ansible_run_tags", tags, "ansible_skip_tags", s.SkipTags,
		// The release whose behaviour rdmarun follows, for playbooks that test it.
		"ansible_version", value.NewDict("full", "2.20.0", "major", 2, "minor", 20, "revision", 0, "string", "2.20.0"),
	)
	magic.Set("ansible_inventory_sources", s.inventorySources())
	if magic.Set("ansible_config_file", nil); s.ConfigFile != "" {
		magic.Set("ansible_config_file", absolute(s.ConfigFile))
	}
	if s.Limit != "" {
		magic.Set("ansible_limit", s.Limit)
	}
	return magic
}

// inventorySources makes files and folders absolute, and leaves lists of hosts as they are.
func (s Settings) inventorySources() []string {
	sources := slices.Clone(s.Inventory.Origin().Sources)
	for i, name := range sources {
		if _, err := os.Stat(name); err == nil {
			sources[i] = absolute(name)
		}
	}
	return sources
}
