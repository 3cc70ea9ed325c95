// Package module is the contract between the runner and a module.
//
// A module is a typed argument struct and a function that observes a host and
// returns a Plan. The runner applies the plan unless it is in check mode, so a
// module cannot change a host there, and "changed" follows from the plan.
package module

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/record"
	"rdmarun/inventory"
)

// Info describes a module to its users.
type Info struct {
	Name string
	// Aliases are other names, without a collection's prefix.
	Aliases []string
	// Summary is one line. Details is plain paragraphs, and Example is YAML tasks.
	Summary, Details, Example string
	// VariableDefaults lets a variable <name>_<argument> give an argument's default.
	VariableDefaults bool
	// Unsupported lists the arguments of Ansible's module that this one lacks.
	Unsupported []string
	// Detaches marks a module that heeds Host.Async itself. For others it is only a time limit.
	Detaches bool
	// Overlaps marks a module whose items may share their round trips: it keeps to Host.Look and Host.Change.
	Overlaps bool
	// Records names the modules whose answers a run with this one keeps for its Fleet.Recording.
	Records []string
}

// Module is one entry of the table of modules.
type Module struct {
	Info
	arguments *schema
	onHost    func(ctx context.Context, host *Host, args reflect.Value) (Plan, error)
	onFleet   func(ctx context.Context, fleet Fleet, calls []Call) (FleetResult, error)
}

// New returns a module that works on one host at a time. A is its argument
// struct; see Argument for the tags. plan must not change the host.
func New[A any](info Info, plan func(ctx context.Context, host *Host, args A) (Plan, error)) *Module {
	return &Module{
		Info:      info,
		arguments: schemaOf(reflect.TypeFor[A]()),
		onHost: func(ctx context.Context, host *Host, args reflect.Value) (Plan, error) {
			typed, _ := reflect.TypeAssert[A](args)
			return plan(ctx, host, typed)
		},
	}
}

// Plan is what a module found, and what it would do about it.
type Plan struct {
	// Result is the outcome in check mode, and what Apply starts from.
	Result Result
	// Apply makes the change and may add to the result. It is nil when the host
	// is as it should be. Otherwise Changed is set before it is called.
	Apply func(ctx context.Context, result *Result) error
	// Unpredictable marks a change that check mode skips rather than reports.
	Unpredictable bool
}

// Result is what a module did on one host. A task fails by returning an error;
// the result that comes with the error is still registered and recorded.
type Result struct {
	Changed, Skipped bool
	// Message is shown to the operator and recorded. Most successes have none.
	Message string
	// NoMsg keeps Message from being registered as msg.
	NoMsg bool
	// Values are what register stores, besides changed, failed and skipped.
	// An error's text becomes msg.
	Values   *value.Dict
	Diffs    []Diff
	Warnings []string
	// Facts are gathered facts, without the ansible_ prefix.
	Facts *value.Dict
	// Variables are set on the host, as by set_fact.
	Variables *value.Dict
	// Included are variables from the user's files, still unevaluated.
	Included *value.Dict
	// Addition changes the inventory. The runner sets Changed if it is news.
	Addition *inventory.Addition
	// Update goes into the record.
	Update record.Update
}

// Set stores one of the values that register sees.
func (r *Result) Set(name string, v any) {
	if r.Values == nil {
		r.Values = value.NewDict()
	}
	r.Values.Set(name, v)
}

// Merge adds what one host's call learnt to what its task has.
func Merge(into *record.Update, more record.Update) {
	for name, ports := range more.Ports {
		if into.Ports == nil {
			into.Ports, into.Systems = map[string][]record.Port{}, map[string]*record.System{}
		}
		into.Ports[name], into.Systems[name] = ports, more.Systems[name]
	}
	into.Tests = append(into.Tests, more.Tests...)
	into.Findings = append(into.Findings, more.Findings...)
	into.Untested = append(into.Untested, more.Untested...)
	into.Disabled = append(into.Disabled, more.Disabled...)
	into.CoverageShort = into.CoverageShort || more.CoverageShort
}

// Diff is one change, as text before and after.
type Diff struct {
	Name, Before, After string
}

// Call is a module with the decoded arguments of one host.
type Call struct {
	module *Module
	host   *Host
	args   reflect.Value
	given  *value.Dict
}

// Bind decodes the arguments of a task on host. They are already evaluated,
// except for those that the module takes raw.
func (m *Module) Bind(host *Host, args *value.Dict) (Call, error) {
	if m.VariableDefaults {
		args = args.Clone()
		for _, argument := range m.Arguments() {
			if given, _ := args.Get(argument.Name); isGiven(given) {
				continue
			}
			fallback, ok, err := host.Variables.Lookup(m.Name + "_" + argument.Name)
			if err != nil {
				return Call{}, err
			}
			if ok {
				args.Set(argument.Name, fallback)
			}
		}
	}
	decoded, mistakes := m.decode(args, false)
	return Call{module: m, host: host, args: decoded, given: args}, errorOf(mistakes)
}

// Host is where the call runs.
func (c Call) Host() *Host { return c.host }

// Given are its arguments as the task and the variables gave them.
func (c Call) Given() *value.Dict { return c.given }

// On returns the same call on another Host.
func (c Call) On(host *Host) Call {
	c.host = host
	return c
}

// Run plans a host module's change and, outside check mode, applies it.
func (c Call) Run(ctx context.Context) (result Result, err error) {
	defer survivePanic(c.module.Name, &err)
	if err := c.expandPaths(ctx); err != nil {
		return result, err
	}
	plan, err := c.module.onHost(ctx, c.host, c.args)
	result = plan.Result
	switch {
	case err != nil || plan.Apply == nil:
	case c.host.CheckMode && plan.Unpredictable:
		result.Skipped = true
	case c.host.CheckMode:
		result.Changed = true
	default:
		result.Changed = true
		err = plan.Apply(ctx, &result)
	}
	return result, err
}

// survivePanic fails one task where a panic would leave every host mid-change
// and the run without a report.
func survivePanic(name string, err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("internal error in module %s: %v", name, cause)
	}
}

// Table is the set of modules that playbooks can use.
type Table []*Module

// Find returns the module with this name or alias, or nil.
func (t Table) Find(name string) *Module {
	for _, module := range t {
		if module.Name == name || slices.Contains(module.Aliases, name) {
			return module
		}
	}
	return nil
}

// Names returns the names of the modules, without aliases.
func (t Table) Names() []string {
	names := make([]string, len(t))
	for i, module := range t {
		names[i] = module.Name
	}
	return names
}
