package run

import (
	"context"
	"fmt"
	"sync"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/scope"
	"rdmarun/transport"
)

// job is one task on one host.
type job struct {
	*turn
	host  *host
	scope *scope.Scope
	call  caller
	// handlers are those that the play had when the job began.
	handlers load.Handlers
	// item is the index of the loop's current item.
	item int
	// delegate is the other host that the item runs on, or "".
	delegate string
}

func (j *job) run(ctx context.Context) (o *outcome) {
	// A panic here would leave the other hosts mid-change and the run without a report.
	defer func() {
		if cause := recover(); cause != nil {
			o = failedOutcome(fmt.Errorf("internal error: %v", cause))
			o.hidden = j.task.NoLog.Given()
		}
	}()
	var mutex sync.Mutex // a fleet module may evaluate from several goroutines
	var warnings []string
	j.scope.Warn = func(message string) {
		mutex.Lock()
		defer mutex.Unlock()
		warnings = append(warnings, message)
	}
	if j.task.Loop != nil {
		o = j.loop(ctx)
	} else {
		o = j.once(ctx)
	}
	o.learnt, o.warnings = *j.scope.Pending, append(o.warnings, warnings...)
	j.secrets.add(j.scope.Evaluator().Passwords()...) // the task may have set one
	return o
}

func (j *job) reader() *scope.Reader { return &scope.Reader{Evaluator: j.scope.Evaluator()} }

// once runs the task, or the current item of its loop, if its conditions hold.
func (j *job) once(ctx context.Context) *outcome {
	j.scope.ResolveAddress()
	if o := j.unmet(); o != nil {
		return j.weigh(o)
	}
	if j.task.Include != nil {
		return j.weigh(j.locate())
	}
	o := j.weigh(j.attempts(ctx))
	if j.delegate != "" && (o.state == failed || o.state == unreachable) {
		o.message = "delegated to " + j.delegate + ": " + o.message
	}
	if o.state == succeeded && j.delegate != "" && j.reader().Bool(j.task.DelegateFacts, false) {
		o.delegated = []delegatedFacts{{j.delegate, o.learnt}}
	} else if o.state == succeeded {
		j.scope.Pending.Add(o.learnt)
	}
	if o.state == succeeded && o.changed {
		j.notify(o)
	}
	return o
}

// unmet returns the outcome of a task whose conditions do not hold, or nil.
func (j *job) unmet() *outcome {
	switch condition, err := j.scope.Evaluator().FirstFalse(j.task.When); {
	case err != nil:
		return failedOutcome(err)
	case condition != nil:
		return skippedOutcome("skip_reason", "Conditional result was False", "false_condition", condition.Text)
	}
	return nil
}

// weigh reads the keywords that say what an outcome means for the host.
func (j *job) weigh(o *outcome) *outcome {
	reader := j.reader()
	o.hidden = reader.Bool(j.task.NoLog, j.task.NoLog.Given())
	switch o.state {
	case failed:
		o.ignored = reader.Bool(j.task.IgnoreErrors, false)
	case unreachable:
		o.ignored = reader.Bool(j.task.IgnoreUnreachable, false)
	default:
		return o
	}
	if o.fatal = reader.Bool(j.task.AnyErrorsFatal, false); reader.Err != nil {
		o.warnings = append(o.warnings, reader.Err.Error())
	}
	return o
}

func (j *job) notify(o *outcome) {
	reader := j.reader()
	for _, topic := range reader.Texts(j.task.Notify) {
		handlers, err := j.handlers.Notified(topic)
		reader.Fail(err)
		o.notify = append(o.notify, handlers...)
	}
	if reader.Err != nil {
		o.failFirmly(reader.Err)
	}
}

// prepare evaluates all that the module needs. The link is held for each call.
func (j *job) prepare() (request, *link, error) {
	task, reader := j.task, j.reader()
	reader.Bool(task.RunOnce, false)
	reader.Bool(task.DelegateFacts, false)
	reader.Count(task.Throttle, 0)
	target, way, err := j.target(reader)
	if err != nil {
		return request{}, nil, err
	}
	prepared := request{timeout: reader.Seconds(task.Timeout, 0), item: j.item, showDiff: target.DiffMode}
	if target.Async = task.Background(reader); !task.Module.Detaches {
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

// delegateOf returns the other host that the task is to run on, or "". A template
// that comes out empty is a mistake, lest the task run on the wrong host.
func (j *job) delegateOf(reader *scope.Reader) string {
	keyword := j.task.DelegateTo
	_, templated := keyword.Value.(value.Template)
	delegate, err := reader.Resolve(keyword.Value)
	if reader.Fail(err); templated && (delegate == nil || delegate == "") {
		reader.Fail(keyword.Problemf("the host's name is empty; omit stands for no delegate"))
	}
	keyword.Value = delegate
	if name := reader.Text(keyword, ""); name != j.host.name {
		return name
	}
	return ""
}

// target returns the host as the module will see it.
func (j *job) target(reader *scope.Reader) (*module.Host, *link, error) {
	task, settings := j.task, &j.plan.Settings
	there := j.scope
	there.User = "" // of the item before
	if j.delegate = j.delegateOf(reader); j.delegate != "" {
		there = j.scope.On(j.delegate)
	}
	route := reader.Route(there.Host, there.Evaluator(), task.Login, &settings.LoginDefaults)
	j.scope.User = route.Target.User
	j.secrets.add(route.Target.Password, route.Become.Password)
	target := &module.Host{
		Name: j.host.name, Become: route.Become, Environment: reader.Environment(task.Environment),
		CheckMode: reader.Bool(task.CheckMode, settings.Check), DiffMode: reader.Bool(task.Diff, settings.Diff),
		Verbosity: settings.Verbosity, Variables: reader.Evaluator, Files: task.Files, Vault: settings.Vault(), Memo: j.memo, Progress: j.progress,
		ResultUnread: task.Register == "" && settings.Verbosity == 0, Slurm: j.slurm,
	}
	target.Shortcut = func(file *transport.Source) func(context.Context, string) bool {
		return j.slurm.Shortcut(target.Name, target.Run, file)
	}
	if reader.Err != nil {
		return nil, nil, reader.Err
	}
	way := j.connections.link(there.Host, route.Target)
	target.Conn = way.conn
	return target, way, nil
}
