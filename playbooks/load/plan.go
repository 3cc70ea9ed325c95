// Package load reads playbooks and checks all that can be checked before the
// first connection.
package load

import (
	"iter"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/text/source"
	"rdmarun/inventory"
	"rdmarun/playbooks/scope"
)

// Plan is a run, checked and ready.
type Plan struct {
	Settings Settings
	Globals  *scope.Globals
	Plays    []*Play
	// Hosts are those that some play selects, in inventory order.
	Hosts []string
	// Passwords are those that are known before the run.
	Passwords []string

	runtime runtimeNames
	// loader stays for what only the run can name.
	loader *loader
}

// Play is one play, with only the tasks that the tags select.
type Play struct {
	Name, Pattern string
	At            source.Position
	Hosts         []string
	// Batches divides Hosts as serial says.
	Batches  [][]string
	Strategy Strategy
	// MaxFailPercentage is 100 where the play sets none.
	MaxFailPercentage float64
	// Steps includes the gathering of facts and the flushes between sections.
	Steps []Step
	PlayRoles
	Inventory *inventory.Inventory
	// Magic holds the play's magic variables that do not change as it runs.
	Magic *value.Dict
	// Vars are those of vars, vars_prompt and vars_files, weakest first.
	Vars []*value.Dict
	// Context is what the play hands down.
	Context Inherited
	// Late is set if earlier plays have a say in which hosts this one has.
	Late bool

	hosts, order, serial scope.Keyword
	batchSizes           []int
	hostFiles            []hostFile
	// hostVars replaces Vars for the checks before the run, where there are hostFiles.
	hostVars map[string][]*value.Dict
	// possibleHandlers adds the handlers of the roles that may be included.
	possibleHandlers *Handlers
	mayGainHandlers  bool
	deferredErrors   []deferredError
	// notifiers lead to the tasks that notify a handler by a literal name. It is by Task.Handler.
	notifiers map[string][]route
}

// Step is a *Task or a *Block.
type Step interface{ isStep() }

// Block is a group of steps. Its keywords have been handed down to its tasks.
type Block struct {
	Body, Rescue, Always []Step
	// Role is set where the block is all the tasks of a role.
	Role *Role
}

func (*Block) isStep() {}
func (*Task) isStep()  {}

// Inherited holds the keywords that plays, blocks and imports hand down.
type Inherited struct {
	scope.Layers
	Role *Role
	// When, Tags and Environment add up, outermost first.
	When        []value.Template
	Tags        []string
	Environment []scope.Keyword
	Files       module.SearchPath
	Login       scope.Login

	Notify, DelegateTo, RunOnce, Throttle, Timeout  scope.Keyword
	IgnoreErrors, IgnoreUnreachable, AnyErrorsFatal scope.Keyword
	NoLog, CheckMode, Diff, DelegateFacts           scope.Keyword

	collections    []string
	moduleDefaults []yamlfile.Entry
	inRescue       bool
}

// Meta is a statement for the runner itself.
type Meta string

// The meta statements.
const (
	FlushHandlers    Meta = "flush_handlers"
	Noop             Meta = "noop"
	EndHost          Meta = "end_host"
	EndPlay          Meta = "end_play"
	ResetConnection  Meta = "reset_connection"
	EndBatch         Meta = "end_batch"
	EndRole          Meta = "end_role"
	ClearFacts       Meta = "clear_facts"
	ClearHostErrors  Meta = "clear_host_errors"
	RefreshInventory Meta = "refresh_inventory"
)

func (m Meta) ends() bool { return m == EndHost || m == EndPlay || m == EndBatch || m == EndRole }

// ConcernsAll reports whether the statement acts on every host, whichever runs it.
func (m Meta) ConcernsAll() bool {
	return m == EndPlay || m == EndBatch || m == ClearHostErrors || m == RefreshInventory
}

// Task is one call of a module, an include or a meta statement.
type Task struct {
	Inherited
	At source.Position
	// Name is a string or a Template. Action is the module's name as written.
	Name   any
	Action string
	// A task has one of Module, Include, Meta and Refusal.
	Module  *module.Module
	Include *Include
	Meta    Meta
	// Unsupported says what rdmarun lacks, in a task that no host is expected to reach.
	Unsupported source.Problems
	// Implicit marks a step that the playbook does not spell out.
	Implicit bool

	Args *value.Dict
	// MoreArgs are templates that yield whole mappings, which Args overrides.
	MoreArgs []scope.Keyword
	Loop     *Loop
	Register string

	ChangedWhen, FailedWhen, Until []value.Template
	Retries, Delay, Async, Poll    scope.Keyword
	// Handler is set for a handler, and is the same each time its role is included.
	Handler string

	// names and listen are the topics by which a handler is notified.
	names, listen []string
	// selected is set unless the tags or --start-at-task leave the task out.
	selected   bool
	argumentAt map[string]source.Position
	// invalid keeps later checks from reporting what follows from a known mistake.
	invalid bool
}

// Tasks yields the tasks among steps in the order they are written.
func Tasks(steps []Step) iter.Seq[*Task] {
	return func(yield func(*Task) bool) { eachTask(steps, yield) }
}

func eachTask(steps []Step, yield func(*Task) bool) bool {
	for _, step := range steps {
		switch step := step.(type) {
		case *Task:
			if !yield(step) {
				return false
			}
		case *Block:
			if !eachTask(slices.Concat(step.Body, step.Rescue, step.Always), yield) {
				return false
			}
		}
	}
	return true
}

// Scope returns the variables that a host has before any task has run.
func (p *Plan) Scope(play *Play, context *Inherited, host string) *scope.Scope {
	vars := play.hostVars[host]
	if vars == nil {
		vars = play.Vars
	}
	return &scope.Scope{
		Globals: p.Globals, Inventory: play.Inventory, Play: play.Magic,
		PlayRoles: play.Exported, PlayVars: vars, Host: host, Layers: context.Layers, Files: context.Files,
		Connection: p.connection(context.Login.Connection),
	}
}

// connection is "" for a template, which may itself rest on ansible_connection.
func (p *Plan) connection(keyword scope.Keyword) string {
	switch name, _ := keyword.Value.(string); {
	case keyword.Given():
		return name
	case p.Settings.Local:
		return "local"
	}
	return "ssh"
}

// Title puts the task's role before a name.
func (t *Task) Title(name string) string {
	if t.Role == nil {
		return name
	}
	return t.Role.Name + " : " + name
}

// WrittenName is the task's name before evaluation, or else its action.
func (t *Task) WrittenName() string {
	if t.Name == nil {
		return t.Action
	}
	return value.Text(t.Name)
}

// walk visits the play's tasks and handlers, and those of the includes that were
// loaded before the run, each with the includes that lead to it.
func (p *Play) walk(visit func(task *Task, way []guard)) {
	var descend func(steps []Step, way []guard)
	descend = func(steps []Step, way []guard) {
		for task := range Tasks(steps) {
			visit(task, way)
			for _, body := range task.Include.preloaded() {
				descend(slices.Concat(body.Steps, stepsOf(body.handlers)), extended(way, guard{task, body}))
			}
		}
	}
	descend(slices.Concat(p.Steps, stepsOf(p.Handlers.List)), nil)
}

func (p *Play) allTasks() iter.Seq[*Task] {
	var tasks []*Task
	p.walk(func(task *Task, _ []guard) { tasks = append(tasks, task) })
	return slices.Values(tasks)
}

func stepsOf(tasks []*Task) []Step {
	return lists.Map(tasks, func(task *Task) Step { return task })
}

// hostsOrNone lets a play without hosts be checked all the same.
func (p *Play) hostsOrNone() []string {
	if len(p.Hosts) == 0 {
		return []string{""}
	}
	return p.Hosts
}
