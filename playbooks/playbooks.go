// Package playbooks loads and runs playbooks that have Ansible's syntax and
// meaning. Loading finds every mistake that shows without a connection.
package playbooks

import (
	"context"
	"embed"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/record"
	"rdmarun/internal/runspec"
	"rdmarun/internal/text/source"
	"rdmarun/inventory"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/run"
	"rdmarun/transport"
)

//go:embed builtin/*.yaml
var builtin embed.FS

// Plan is a checked run.
type Plan struct {
	plan *load.Plan
}

// Load reads and checks playbooks without connecting to any host. The plan is
// nil unless every problem is a warning.
func Load(paths []string, inv *inventory.Inventory, modules module.Table, dialer *transport.Dialer, options runspec.Options) (*Plan, source.Problems) {
	return planOf(load.Files(paths, settings(options, inv, modules, dialer)))
}

// LoadBuiltin is Load for a playbook that comes with rdmarun, such as "validate".
func LoadBuiltin(name string, inv *inventory.Inventory, modules module.Table, dialer *transport.Dialer, options runspec.Options) (*Plan, source.Problems) {
	return planOf(load.Builtin(name, settings(options, inv, modules, dialer)))
}

// LoadTask is Load for one call of a module, with no arguments, on the hosts of a pattern.
func LoadTask(pattern string, inv *inventory.Inventory, task *module.Module, dialer *transport.Dialer, options runspec.Options) (*Plan, source.Problems) {
	return planOf(load.Single(pattern, task.Name, settings(options, inv, module.Table{task}, dialer)))
}

func planOf(plan *load.Plan, problems source.Problems) (*Plan, source.Problems) {
	if plan == nil {
		return nil, problems
	}
	return &Plan{plan}, problems
}

func settings(options runspec.Options, inv *inventory.Inventory, modules module.Table, dialer *transport.Dialer) load.Settings {
	return load.Settings{Options: options, Inventory: inv, Vault: inv.Origin().Vault, Modules: modules, Dialer: dialer, Builtin: builtin}
}

// ExtraVariables returns the names of the variables that -e sets.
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
