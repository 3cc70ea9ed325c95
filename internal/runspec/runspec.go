// Package runspec says how playbooks are to be run. It keeps the options, which
// grow with the flags, out of the public API of package playbooks.
package runspec

import "time"

// DefaultForks is high enough that a cluster works in step without -f.
const DefaultForks = 512

// Options are the settings of a run, named as ansible-playbook names them.
// Keywords and variables override those that say how to reach a host.
type Options struct {
	Limit string
	// ExtraVars holds name=value words, YAML or JSON, or @FILE.
	ExtraVars []string
	// Each of Tags and SkipTags may be a list with commas.
	Tags, SkipTags []string
	// Forks is the most hosts that work at once; 0 means DefaultForks.
	Forks int
	// ConfigFile is the ansible.cfg that was read, or "".
	ConfigFile string
	// RolesPath and CollectionsPath are roles_path and collections_path of
	// ansible.cfg. Without them Ansible's default folders are searched.
	RolesPath, CollectionsPath []string
	// ForceHandlers is the default of the play keyword force_handlers.
	ForceHandlers bool
	// PlayKeywords is a YAML mapping of the keywords that a play gets unless it has them.
	PlayKeywords string
	// AnsibleManaged is the template that ansible_managed stands for, unless it is a variable.
	AnsibleManaged string
	// StartAtTask is the name of the first task to run, or a pattern with * and ?.
	StartAtTask string
	// Ask answers vars_prompt while the playbooks load. Without it the defaults hold.
	Ask func(prompt string, private bool) (string, error)

	User, KeyFile, Password, SSHOptions string
	Local                               bool
	Port                                int
	// SSHArguments holds the defaults of ansible_ssh_args, ansible_ssh_common_args and ansible_ssh_extra_args.
	SSHArguments map[string]string
	// Timeout bounds the making of a connection.
	Timeout time.Duration

	Become                     bool
	BecomeUser, BecomePassword string
	// BecomeProgram and BecomeFlags are the defaults of become_exe and become_flags.
	BecomeProgram, BecomeFlags string

	Check, Diff bool
	Verbosity   int
}
