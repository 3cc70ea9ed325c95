// Package playbooks loads and runs playbooks that have Ansible's syntax and
// meaning. Loading finds every mistake that shows without a connection.
package playbooks

import (
	"context"
	"embed"
	"time"

	"rdmarun/internal/module"
	"rdmarun/internal/record"
	"rdmarun/internal/source"
	"rdmarun/internal/value"
	"rdmarun/inventory"
	"rdmarun/playbooks/internal/load"
	"rdmarun/playbooks/internal/run"
	"rdmarun/playbooks/internal/scope"
	"rdmarun/transport"
)

//go:embed builtin/*.yaml
var builtin embed.FS

// Options are the settings of a run, named as ansible-playbook names them.
// Keywords and variables override those that say how to reach a host.
type Options struct {
	Limit string
	// ExtraVars holds name=value words, YAML or JSON, or @FILE.
	ExtraVars []string
	// Each of Tags and SkipTags may be a list with commas.
	Tags, SkipTags []string
	// Forks is the most hosts that work at once; 0 means 512.
	Forks int
	// RolesPath and CollectionsPath are roles_path and collections_path of
	// ansible.cfg. ANSIBLE_ROLES_PATH and ANSIBLE_COLLECTIONS_PATH override them,
	// and without either Ansible's default folders are searched.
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

// Plan is a checked run.
type Plan struct {
	plan *load.Plan
}

// Load reads and checks playbooks without connecting to any host. The plan is
// nil unless every problem is a warning.
func Load(paths []string, inv *inventory.Inventory, modules module.Table, dialer *transport.Dialer, options Options) (*Plan, source.Problems) {
	return planOf(load.Files(paths, options.settings(inv, modules, dialer)))
}

// LoadBuiltin is Load for a playbook that comes with rdmarun, such as "validate".
func LoadBuiltin(name string, inv *inventory.Inventory, modules module.Table, dialer *transport.Dialer, options Options) (*Plan, source.Problems) {
	return planOf(load.Builtin(name, options.settings(inv, modules, dialer)))
}

// LoadTask is Load for one call of a module, with no arguments, on the hosts of a pattern.
func LoadTask(pattern string, inv *inventory.Inventory, task *module.Module, dialer *transport.Dialer, options Options) (*Plan, source.Problems) {
	return planOf(load.Single(pattern, task.Name, options.settings(inv, module.Table{task}, dialer)))
}

func planOf(plan *load.Plan, problems source.Problems) (*Plan, source.Problems) {
	if plan == nil {
		return nil, problems
	}
	return &Plan{plan}, problems
}

func (o Options) settings(inv *inventory.Inventory, modules module.Table, dialer *transport.Dialer) load.Settings {
	return load.Settings{
		Inventory: inv, Vault: inv.Vault(), PlayKeywords: o.PlayKeywords, Managed: o.AnsibleManaged, Modules: modules, Dialer: dialer, Builtin: builtin,
		Limit: o.Limit, ExtraVars: o.ExtraVars, Tags: o.Tags, SkipTags: o.SkipTags,
		RolesPath: o.RolesPath, CollectionsPath: o.CollectionsPath, ForceHandlers: o.ForceHandlers,
		StartAtTask: o.StartAtTask, Ask: o.Ask,
		Forks: o.Forks, Verbosity: o.Verbosity, Check: o.Check, Diff: o.Diff,
		Defaults: scope.Defaults{
			Target: transport.Target{
				Port: o.Port, User: o.User, KeyFile: o.KeyFile, Password: o.Password, Options: o.SSHOptions, Timeout: o.Timeout, Local: o.Local,
			},
			SSHArguments: o.SSHArguments, Become: o.Become, BecomeUser: o.BecomeUser, BecomePassword: o.BecomePassword,
			BecomeProgram: o.BecomeProgram, BecomeFlags: o.BecomeFlags,
		},
	}
}

// ExtraVariables returns the names of the variables that Options.ExtraVars set.
func (p *Plan) ExtraVariables() (names []string) {
	for name := range p.plan.Globals.Extra.All() {
		names = append(names, value.Text(name))
	}
	return names
}

// Run runs the plan and closes its connections. It fills in the record's hosts,
// its tasks and what they learn; the caller concludes it. When ctx ends, Run
// stops the running task and returns with the record true as far as it goes.
func (p *Plan) Run(ctx context.Context, rec *record.Record, progress record.Progress) {
	run.Run(ctx, p.plan, rec, progress)
}
