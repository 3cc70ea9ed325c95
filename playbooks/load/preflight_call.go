package load

import (
	"cmp"
	"errors"
	"regexp"
	"strings"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/scope"
)

// unknown stands for a value that only the run will tell.
func unknown() value.Template { return value.Template{Text: "{{ unknown }}"} }

// call checks one call of a task's module with the arguments that are known.
func (r *preflight) call(task *Task, static *staticScope, certain bool) {
	may, must := runs(task, static)
	if !may {
		return
	}
	certain = certain && must
	if certain {
		r.keywords(task, static)
	}
	r.checkSharedSettings(task, static)
	args, complete := r.knownArguments(task, static, certain)
	if !complete {
		return
	}
	fromVariables := addDefaults(task.Module, args, static)
	mistakes, inputs := task.Module.Check(args)
	for _, mistake := range mistakes {
		problem := source.Problem{Message: mistake.Message, Hint: mistake.Hint}
		variable := fromVariables[mistake.Argument]
		if r.refused[variable] {
			continue
		}
		if name := cmp.Or(variable, r.settingIn(task, mistake.Argument)); name != "" {
			problem.Message += ", from the variable " + name
		}
		warning := !certain && variable == ""
		r.report(static.host(), "argument "+mistake.Argument, task.placeOf(mistake.Argument), task.hideIfNoLog(problem), warning)
	}
	if task.Module.Name == "include_vars" {
		r.defineIncluded(task, args, inputs)
	}
	for _, input := range inputs {
		if err := r.findInput(task.Files, input); err != nil {
			if name := cmp.Or(fromVariables[input.Argument], r.settingIn(task, input.Argument)); name != "" && r.ownText[task.At.File] {
				err = fromVariable(err, name)
			}
			r.report(static.host(), "input "+input.Argument, task.placeOf(input.Argument), task.hideIfNoLog(err), !certain || r.mayHaveWritten)
		}
	}
}

var settingVariable = regexp.MustCompile(settingPrefix + `\w+`)

// settingIn returns the variable that a built-in task takes an argument from, or "".
func (r *preflight) settingIn(task *Task, argument string) string {
	written, _ := task.Args.Get(argument)
	if template, isTemplate := written.(value.Template); isTemplate && r.ownText[task.At.File] {
		return settingVariable.FindString(template.Text)
	}
	return ""
}

// fromVariable names the variable in the problems that have no place of their own.
func fromVariable(err error, name string) (problems source.Problems) {
	problems.Add(source.Position{}, err)
	for i := range problems {
		if problems[i].At.File == nil {
			problems[i].Message += ", from the variable " + name
		}
	}
	return problems
}

// host names the host if its own variables had a say, and is "" otherwise.
func (f *staticScope) host() string {
	for _, read := range f.reads {
		if _, shared := f.scope.On("").Lookup(read.name); read.defined && !shared {
			return f.scope.Host
		}
	}
	return ""
}

// hideIfNoLog keeps the values of a no_log task out of a message.
func (t *Task) hideIfNoLog(err error) error {
	if t.NoLog.MayHold() {
		return errors.New(t.Action + " cannot use this value; no_log hides why")
	}
	return err
}

func (r *preflight) knownArguments(task *Task, static *staticScope, certain bool) (args *value.Dict, complete bool) {
	args, sure, err := beforeRun(static, task.wholeArguments)
	if !sure || err != nil {
		return nil, false
	}
	for key, v := range task.Args.All() {
		var name, evaluated any
		sure := static.isStatic(func(e scope.Evaluator) { name, evaluated, err = task.argument(e, key, v) })
		if sure && err == nil {
			args.Set(name, evaluated)
			continue
		}
		args.Set(key, unknown())
		if sure && certain {
			r.reportEvaluation(task, static, task.placeOf(value.Text(key)), err)
		}
	}
	return args, true
}

// addDefaults fills in <module>_<argument> variables, and names them by argument.
func addDefaults(m *module.Module, args *value.Dict, static *staticScope) map[string]string {
	if !m.VariableDefaults {
		return nil
	}
	variables := map[string]string{}
	for _, argument := range m.Arguments() {
		if given, _ := args.Get(argument.Name); given != nil && given != (value.Omitted{}) {
			continue
		}
		name := m.Name + "_" + argument.Name
		var v any
		var defined bool
		var err error
		sure := static.isStatic(func(e scope.Evaluator) { v, defined, err = e.Lookup(name) })
		switch {
		case defined && sure && err == nil:
			args.Set(argument.Name, v)
			variables[argument.Name] = name
		case defined || static.runtime.names[name]:
			args.Set(argument.Name, unknown())
		}
	}
	return variables
}

type inputKey struct {
	folders string
	input   module.Input
}

// findInput looks for a file once, and checks its Jinja or its format.
func (r *preflight) findInput(files module.SearchPath, input module.Input) error {
	key := inputKey{strings.Join(files, "\x00"), input}
	if err, seen := r.found[key]; seen {
		return err
	}
	paths, err := files.Find(input)
	if err == nil && input.Template {
		var file *source.File
		if file, err = r.Settings.Vault().ReadTemplate(paths[0]); err == nil {
			r.checkTemplateFile(file, input.Options, files)
		}
	}
	if err == nil && input.Format != nil {
		err = input.Format.Check(paths[0])
	}
	r.found[key] = err
	return err
}

// keywords checks the templated keywords of a task that is certain to run.
func (r *preflight) keywords(task *Task, static *staticScope) {
	check := func(read func(*scope.Reader, scope.Keyword), keywords ...scope.Keyword) {
		for _, keyword := range keywords {
			var reader scope.Reader
			if value.HasTemplate(keyword.Value) && static.isStatic(func(e scope.Evaluator) { reader.Evaluator = e; read(&reader, keyword) }) {
				r.reportEvaluation(task, static, keyword.At, reader.Err)
			}
		}
	}
	check(asBool, task.RunOnce, task.DelegateFacts, task.CheckMode, task.Diff, task.NoLog, task.IgnoreUnreachable, task.AnyErrorsFatal)
	check(asCount, task.Retries, task.Throttle)
	check(asSeconds, task.Delay, task.Timeout)
	check(func(reader *scope.Reader, _ scope.Keyword) { task.AsyncSettings(reader) }, task.Async, task.Poll)
	check(asEnvironment, task.Environment...)
	check(asText, task.DelegateTo)
	check(func(reader *scope.Reader, notify scope.Keyword) {
		for _, topic := range reader.Texts(notify) {
			if _, err := r.play.possibleHandlers.Notified(topic); !r.play.mayGainHandlers {
				reader.Fail(err)
			}
		}
	}, task.Notify)
}

// reportEvaluation reports a template that is sure to fail. An undefined
// variable is only a warning, as --syntax-check often lacks the real run's -e.
func (r *preflight) reportEvaluation(task *Task, static *staticScope, at source.Position, err error) {
	if err != nil {
		r.report(static.host(), "evaluation", at, task.hideIfNoLog(err), jinja.IsUndefined(err))
	}
}

// checkTemplateFile checks a file once, however many search paths lead to it.
func (r *preflight) checkTemplateFile(file *source.File, options jinja.Options, files module.SearchPath) {
	if key := [2]any{file.Path, options}; !r.checked[key] {
		r.checked[key] = true
		r.templates = append(r.templates, file)
		included := (&scope.Scope{Inventory: r.Settings.Inventory, Files: files}).Evaluator().Files
		r.problems = append(r.problems, jinja.CheckFile(file, options, included)...)
	}
}
