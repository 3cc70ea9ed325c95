package load

import (
	"rdmarun/internal/source"
	"rdmarun/internal/yamlfile"
)

// withPlayKeywords returns a play with the configured keywords that it does not set itself.
func (f fields) withPlayKeywords() fields {
	defaults, problems := yamlfile.Parse(&source.File{Path: "ansible.cfg or ANSIBLE_* (as keywords of a play)", Text: f.Settings.PlayKeywords})
	if f.problems = append(f.problems, problems...); defaults == nil {
		return f
	}
	play := *f.node
	for _, entry := range defaults.Entries {
		if play.Get(entry.Key.Text) == nil {
			play.Entries = extended(play.Entries, entry)
		}
	}
	f.node = &play
	return f
}
