package run

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/inventory"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/scope"
	"rdmarun/transport"
)

// hostTask is one task on one host.
type hostTask struct {
	*taskRun
	host  *host
	scope *scope.Scope
	call  caller
	// handlers spares the task a look at the batch, which other hosts may be changing.
	handlers *load.Handlers
	// item is the index of the loop's current item.
	item int
	// delegate is the other host that the item runs on, or "".
	delegate string
	// delegateErr counts only if the task runs.
	delegateErr error
	// pending is what earlier items add to the inventory, by host.
	pending map[string][]inventory.Addition
}

func (ht *hostTask) run(ctx context.Context) (o *outcome) {
	// A panic here would leave the other hosts mid-change and the run without a report.
	defer func() {
		if cause := recover(); cause != nil {
			o = failedOutcome(fmt.Errorf("internal error: %v", cause))
			o.hidden = ht.task.NoLog.Given()
		}
	}()
	var mutex sync.Mutex // a fleet module may evaluate from several goroutines
	var warnings []string
	ht.scope.Warn = func(message string) {
		mutex.Lock()
		defer mutex.Unlock()
		warnings = append(warnings, message)
	}
	if ht.task.Loop != nil {
		o = ht.loop(ctx)
	} else {
		o = ht.once(ctx)
	}
	o.runtimeVars, o.warnings = ht.scope.Pending, append(o.warnings, warnings...)
	ht.secrets.AddPasswords(ht.scope.Evaluator().Passwords()...) // the task may have set one
	return o
}

func (ht *hostTask) reader() *scope.Reader { return &scope.Reader{Evaluator: ht.scope.Evaluator()} }

// once runs the task, or the current item of its loop, if its conditions hold.
func (ht *hostTask) once(ctx context.Context) *outcome {
	ht.scope.ResolveAddress()
	ht.chooseDelegate()
	if o := ht.checkWhen(); o != nil {
		return ht.applyErrorKeywords(o)
	}
	if ht.task.Include != nil {
		return ht.applyErrorKeywords(ht.resolveInclude())
	}
	o := ht.applyErrorKeywords(ht.attempts(ctx))
	if ht.delegate != "" && (o.state == failed || o.state == unreachable) {
		o.message = "delegated to " + ht.delegate + ": " + o.message
	}
	if o.state == succeeded && ht.delegate != "" && ht.reader().Bool(ht.task.DelegateFacts, false) {
		o.delegated = []delegatedFacts{{ht.delegate, o.runtimeVars}}
	} else if o.state == succeeded {
		ht.scope.Pending.Add(o.runtimeVars)
	}
	if o.state == succeeded && o.changed {
		ht.notify(o)
	}
	return o
}

// checkWhen returns the outcome of a task whose conditions do not hold, or nil.
func (ht *hostTask) checkWhen() *outcome {
	switch condition, err := ht.scope.Evaluator().FirstFalse(ht.task.When); {
	case err != nil:
		return failedOutcome(err)
	case condition != nil:
		return skippedOutcome("skip_reason", "Conditional result was False", "false_condition", condition.Text)
	}
	return nil
}

// applyErrorKeywords reads the keywords that say what an outcome means for the host.
func (ht *hostTask) applyErrorKeywords(o *outcome) *outcome {
	reader := ht.reader()
	o.hidden = reader.Bool(ht.task.NoLog, ht.task.NoLog.Given())
	switch o.state {
	case failed:
		o.ignored = reader.Bool(ht.task.IgnoreErrors, false)
	case unreachable:
		o.ignored = reader.Bool(ht.task.IgnoreUnreachable, false)
	default:
		return o
	}
	if o.fatal = reader.Bool(ht.task.AnyErrorsFatal, false); reader.Err != nil {
		o.warnings = append(o.warnings, reader.Err.Error())
	}
	return o
}

func (ht *hostTask) notify(o *outcome) {
	reader := ht.reader()
	for _, topic := range reader.Texts(ht.task.Notify) {
		handlers, err := ht.handlers.Notified(topic)
		reader.Fail(err)
		o.notify = append(o.notify, handlers...)
	}
	if reader.Err != nil {
		o.failUnconditionally(reader.Err)
	}
}

// prepare evaluates all that the module needs. The link is held for each call.
func (ht *hostTask) prepare() (request, *link, error) {
	task, reader := ht.task, ht.reader()
	reader.Bool(task.RunOnce, false)
	reader.Bool(task.DelegateFacts, false)
	reader.Count(task.Throttle, 0)
	target, way, err := ht.target(reader)
	if err != nil {
		return request{}, nil, err
	}
	prepared := request{timeout: reader.Seconds(task.Timeout, 0), item: ht.item, showDiff: target.DiffMode}
	if target.Async = task.AsyncSettings(reader); !task.Module.Detaches {
		prepared.async = target.Async
	}
	if reader.Err != nil {
		return request{}, nil, reader.Err
	}
	args, err := task.Arguments(reader.Evaluator)
	if err != nil {
		return request{}, nil, err
	}
	prepared.call, err = task.Module.Bind(target, args)
	return prepared, way, err
}

// chooseDelegate reads delegate_to once for an item, since it may choose at random. A template
// that comes out empty is a mistake, lest the task run on the wrong host.
func (ht *hostTask) chooseDelegate() {
	ht.scope.User, ht.scope.Delegate = "", "" // of the item before
	keyword, reader := ht.task.DelegateTo, ht.reader()
	_, templated := keyword.Value.(value.Template)
	delegate, err := reader.Resolve(keyword.Value)
	if reader.Fail(err); templated && (delegate == nil || delegate == "") {
		reader.Fail(keyword.Problemf("the host's name is empty; omit stands for no delegate"))
	}
	keyword.Value = delegate
	name := reader.Text(keyword, "")
	if ht.scope.Delegate, ht.delegate, ht.delegateErr = name, name, reader.Err; name == ht.host.name {
		ht.delegate = ""
	}
}

// target returns the host as the module will see it.
func (ht *hostTask) target(reader *scope.Reader) (*module.Host, *link, error) {
	task, settings := ht.task, &ht.plan.Settings
	there := ht.scope
	if reader.Fail(ht.delegateErr); ht.delegate != "" {
		there = ht.scope.On(ht.delegate)
	}
	route := reader.Route(there.Host, there.Evaluator(), task.Login, &settings.LoginDefaults)
	ht.scope.User = route.Target.User
	ht.secrets.AddPasswords(route.Target.Password, route.Become.Password)
	environment, leftOut := reader.Environment(task.Environment)
	if len(leftOut) > 0 && ht.scope.Warn != nil && task.Module.Name != "setup" {
		ht.scope.Warn("environment: " + strings.Join(leftOut, ", ") + " is not set, because ansible_env is undefined until facts are gathered")
	}
	target := &module.Host{
		Name: ht.host.name, Become: route.Become, Environment: environment,
		CheckMode: reader.Bool(task.CheckMode, settings.Check), DiffMode: reader.Bool(task.Diff, settings.Diff),
		Verbosity: settings.Verbosity, Variables: reader.Evaluator, Files: task.Files, Vault: settings.Vault(), Memo: ht.memo, Progress: ht.progress,
		ResultUnread: task.Register == "" && settings.Verbosity == 0, Slurm: ht.slurm, Witness: ht.witness,
		Rescuable: ht.within.rescuable, Turn: ht.scope.Turn,
	}
	target.Shortcut = func(file *transport.Source) func(context.Context, string) bool {
		return ht.slurm.Shortcut(target.Name, target.Run, file)
	}
	if reader.Err != nil {
		return nil, nil, reader.Err
	}
	way := ht.connections.link(there.Host, route.Target)
	if target.Conn = way.conn; target.Turn != nil {
		way = &link{conn: way.conn, slots: make(chan struct{}, 1)} // Items that overlap share a session.
	}
	return target, way, nil
}
