package load

import (
	"cmp"
	"slices"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/lists"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/scope"
	"rdmarun/transport"
)

// readOnlyModules are the modules that make no file.
const readOnlyModules wordList = "add_host assert debug fail group_by include_vars validate_argument_spec ping rdma_check rdma_facts rdma_perftest set_fact setup slurp stat"

// preflight goes through the plan with the variables that are known before the
// run, to find the mistakes that show only once templates are evaluated.
type preflight struct {
	*loader
	play *Play
	// hosts are those that may get as far as the current task.
	hosts []string
	// mayHaveEnded is set after a task that can end the play for some host.
	mayHaveEnded bool
	// mayHaveWritten is set after a task that can make a file on this machine.
	mayHaveWritten bool
	// anyLocal is set once some host is known to be this machine.
	anyLocal bool
	targets  map[transport.Target]error
	found    map[inputKey]error
	// reported keeps a mistake that many hosts share to one message.
	reported map[reportKey]bool
}

type reportKey struct {
	at      source.Position
	subject string
	warning bool
}

func (l *loader) runPreflight() {
	r := &preflight{
		loader:  l,
		targets: map[transport.Target]error{}, found: map[inputKey]error{}, reported: map[reportKey]bool{},
	}
	for _, r.play = range l.Plays {
		r.mayHaveEnded, r.hosts = false, r.play.Hosts
		r.steps(r.play.Steps, true)
		for _, handler := range r.play.Handlers.List {
			r.task(handler, false)
		}
	}
}

// steps checks steps. certain is false where they may not run, or may fail
// without harm.
func (r *preflight) steps(steps []Step, certain bool) {
	for _, step := range steps {
		switch step := step.(type) {
		case *Task:
			r.task(step, certain)
		case *Block:
			r.steps(step.Body, certain && len(step.Rescue) == 0)
			r.steps(step.Rescue, false)
			r.steps(step.Always, certain)
		}
	}
}

func (r *preflight) task(task *Task, certain bool) {
	r.mayHaveEnded = r.mayHaveEnded || task.Meta.ends()
	if task.Include != nil && !task.invalid {
		r.include(task, certain && !r.mayHaveEnded)
	}
	if task.Module == nil || task.invalid {
		return
	}
	forgiven := task.IgnoreErrors.MayHold() || len(task.FailedWhen) > 0
	certain = certain && !r.mayHaveEnded && !forgiven
	hosts := r.hosts
	if task.RunOnce.MayHold() {
		hosts = hosts[:min(1, len(hosts))]
	}
	r.eachDistinct(r.play, task, hosts, r.runtime, func(static *staticScope) { r.host(task, static, certain) })
	if task.DelegateTo.Given() {
		r.eachDistinct(r.play, task, hosts, r.runtime, func(static *staticScope) { r.delegate(task, static) })
	} else {
		r.routes(task, hosts)
	}
	writesHere := r.anyLocal || task.DelegateTo.Given() || task.Module.Name == "fetch"
	r.mayHaveWritten = r.mayHaveWritten || writesHere && !readOnlyModules.has(task.Module.Name)
}

// include checks what an include may load, on the hosts that may choose it.
// Where no host is sure to, what that finds is only a warning.
func (r *preflight) include(task *Task, certain bool) {
	all, literal := r.hosts, task.Include.Literal()
	defer func() { r.hosts = all }()
	if task.RunOnce.MayHold() {
		r.hosts = all[:min(1, len(all))]
	}
	takers, everyHostMust := map[Target][]string{}, certain && task.Loop == nil
	for _, host := range r.hosts {
		static := &staticScope{scope: r.Scope(r.play, &task.Inherited, host), runtime: r.runtime}
		may, must := runs(task, static)
		if !may && task.Loop == nil {
			continue
		}
		everyHostMust = everyHostMust && must
		if literal != nil {
			takers[literal.target] = append(takers[literal.target], host)
			continue
		}
		targets, sure := r.targetsOf(task, static)
		everyHostMust = everyHostMust && sure
		if !sure {
			targets = lists.Map(task.Include.preloadedBodies, func(body *Body) Target { return body.target })
		}
		for _, target := range lists.Distinct(targets) {
			takers[target] = append(takers[target], host)
		}
		var err error
		if !sure && task.Loop == nil && static.isStatic(func(e scope.Evaluator) { _, err = r.Locate(task.Include, e) }) {
			isCertain := certain && must && !r.mayHaveWritten && !task.IgnoreErrors.Given() && !jinja.IsUndefined(err)
			r.report(static.host(), "include", task.Include.arguments["name"].At, task.hideIfNoLog(err), !isCertain)
		}
	}
	for _, body := range task.Include.preloadedBodies {
		before := len(r.problems)
		if r.hosts = takers[body.target]; body.Mistakes == nil {
			r.steps(body.Steps, everyHostMust)
		}
		if !everyHostMust {
			makeWarnings(r.problems[before:])
		}
	}
}

// eachDistinct calls visit for each host, except those whose variables would
// lead it down the same path as a recent host's did.
func (p *Plan) eachDistinct(play *Play, task *Task, hosts []string, runtime runtimeNames, visit func(*staticScope)) {
	const remembered = 4
	var recent [][]variableRead
	var shared jinja.Cache
	for _, host := range hosts {
		variables := p.Scope(play, &task.Inherited, host)
		if slices.ContainsFunc(recent, func(reads []variableRead) bool { return readsSame(variables, reads) }) {
			continue
		}
		variables.Caches = task.Caches(&shared, len(hosts))
		static := &staticScope{scope: variables, runtime: runtime}
		visit(static)
		recent = append(recent[max(0, len(recent)-remembered+1):], static.reads)
	}
}

func (r *preflight) host(task *Task, static *staticScope, certain bool) {
	loop := task.Loop
	if loop == nil {
		r.call(task, static, certain)
		return
	}
	items, sure, err := static.items(loop)
	if !sure || err != nil {
		if _, must := runs(task, static); sure && must && certain {
			r.reportEvaluation(task, static, loop.Over.At, err)
		}
		r.call(task, static, false)
		return
	}
	for i := range items {
		static.scope.Item = loop.Variables(&scope.Reader{Evaluator: scope.Evaluator{Variables: static}}, items, i)
		r.call(task, static, certain && (i == 0 || len(loop.BreakWhen) == 0))
	}
}

// runs tells from its conditions whether a task may run, and whether it must.
func runs(task *Task, static *staticScope) (may, must bool) {
	must = true
	for _, condition := range task.When {
		if holds, sure, err := static.condition(condition); !sure || err != nil {
			must = false
		} else if !holds {
			return false, false
		}
	}
	return true, must
}

// report adds a mistake that was found for a host, once for each place and subject.
func (r *preflight) report(host, subject string, at source.Position, err error, warning bool) {
	var problems source.Problems
	problems.Add(at, err)
	for _, problem := range problems {
		if r.ownText[problem.At.File] {
			problem.At = source.Position{} // The user cannot open that file.
		}
		key := reportKey{problem.At, cmp.Or(subject, problem.Message), warning}
		if r.reported[key] {
			continue
		}
		if r.reported[key] = true; slices.Contains(r.problems, problem) {
			continue // broken Jinja, found when it was read
		}
		problem.Warning = problem.Warning || warning
		if host != "" {
			general := problem.Message
			problem.Message += " (on " + host + ")"
			r.withoutHost[problem.Message] = general
		}
		r.problems = append(r.problems, problem)
	}
}
