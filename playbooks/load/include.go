package load

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/scope"
)

// Include is an include_tasks or include_role: steps that each host chooses as it gets there.
type Include struct {
	isRole bool
	// arguments has name, which for tasks is the file's, and those of a role.
	arguments map[string]scope.Keyword
	where     place
	// context is what the included tasks inherit.
	context  Inherited
	identity string

	bodies map[Target]*Body
	// preloadedBodies are those that were loaded before the run. mayLoadOthers is set
	// if there may be others.
	preloadedBodies []*Body
	mayLoadOthers   bool
}

// Target is the file or role that an include comes to on a host.
type Target struct {
	path, name, collection            string
	from                              [4]string
	allowDuplicates, public, validate bool
}

// String names the file or the role.
func (t Target) String() string { return cmp.Or(t.name, t.path) }

// The entries of Target.from.
const (
	tasksFrom = iota
	varsFrom
	defaultsFrom
	handlersFrom
)

const roleParts wordList = "tasks vars defaults handlers"

const (
	includeKeywords wordList = ` name vars tags when args register loop loop_control ignore_errors no_log run_once timeout collections `
	roleArguments   wordList = `name role tasks_from vars_from defaults_from handlers_from allow_duplicates public rolespec_validate `
)

// statement reads an import or include, if the task is one.
func (f fields) statement(where place, context Inherited) (steps []Step, ok bool) {
	for _, entry := range f.node.Entries {
		switch key := entry.Key.Text; shortName(key) {
		case "import_tasks":
			f.checkKeys("import_tasks", importKeywords+"args "+wordList(key))
			return f.importTasks(f.statementArguments(key, "file", "file"), where, f.inherit(where.play, f.withVars(context))), true
		case "import_role":
			f.checkKeys("import_role", importKeywords+"args "+wordList(key))
			return f.importRole(key, where, f.inherit(where.play, f.withVars(context))), true
		case "include":
			return f.bareInclude(key, where, context), true
		case "include_tasks":
			return []Step{f.include(key, f.statementArguments(key, "file", "file apply"), where, context)}, true
		case "include_role":
			return []Step{f.include(key, f.statementArguments(key, "", roleArguments+"apply"), where, context)}, true
		}
	}
	return nil, false
}

// statementArguments gathers arguments, however they are written, into one
// mapping. bare names the one that may stand alone.
func (f fields) statementArguments(key, bare string, allowed wordList) fields {
	node := f.node.Get(key)
	args := &yamlfile.Node{At: node.At, Kind: yamlfile.Mapping, Entries: slices.Clone(node.Entries)}
	add := func(name string, v *yamlfile.Node) {
		args.Entries = append(args.Entries, yamlfile.Entry{Key: literal(node.At, name), Value: v})
	}
	if node.Kind == yamlfile.Scalar && !node.IsNull() {
		found, _ := splitWords(node.Text)
		var rest []string
		for _, word := range found {
			if name, text, ok := assignment(word.text); ok && scope.IsIdentifier(name) {
				add(name, partOf(node, text))
			} else {
				rest = append(rest, word.text)
			}
		}
		if len(rest) > 0 && bare != "" {
			add(bare, partOf(node, strings.Join(rest, " ")))
		} else if len(rest) > 0 {
			f.problems.Addf(node.At, "%s: expected name=value, not %q", key, rest[0])
		}
	}
	if more := f.node.Get("args"); !more.IsNull() && f.is(more, yamlfile.Mapping, "args") {
		args.Entries = append(args.Entries, more.Entries...)
	}
	if allowed != "" {
		fields{f.loader, args}.checkKeys(key, allowed)
	}
	return fields{f.loader, args}
}

func (f fields) newInclude(isRole bool, args fields, where place) *Include {
	include := &Include{
		isRole: isRole, where: where, bodies: map[Target]*Body{}, identity: identityText(nil, f.node.Get("vars")),
		arguments: map[string]scope.Keyword{"name": args.keyword("file", asText)},
	}
	if isRole {
		for _, name := range roleArguments.list() {
			include.arguments[name] = args.keyword(name, asText)
		}
		if !include.arguments["name"].Given() {
			include.arguments["name"] = include.arguments["role"]
		}
	}
	switch {
	case !include.arguments["name"].Given() && isRole:
		f.problems.Addf(args.node.At, "this needs the name of a role")
	case !include.arguments["name"].Given():
		f.problems.Addf(args.node.At, "this needs the name of a file")
	case isRole && where.handlers:
		f.problems.Addf(f.node.At, "a role cannot be used as a handler")
	default:
		return include
	}
	return nil
}

// importTarget evaluates an import, which has no host.
func (f fields) importTarget(include *Include, context Inherited) (target Target, ok bool) {
	if include == nil {
		return target, false
	}
	include.context = context
	f.evaluateStatic(include.arguments["name"], include.where.play, &context, func(r *scope.Reader, _ scope.Keyword) {
		target, r.Err = f.Locate(include, r.Evaluator)
		ok = r.Err == nil
	})
	return target, ok
}

func (f fields) importTasks(args fields, where place, context Inherited) []Step {
	if target, ok := f.importTarget(f.newInclude(false, args, where), context); ok {
		return f.taskFile(target.path, args.node.At, where, context)
	}
	return nil
}

func (f fields) importRole(key string, where place, context Inherited) []Step {
	args := f.statementArguments(key, "", roleArguments)
	include := f.newInclude(true, args, where)
	target, ok := f.importTarget(include, context)
	if !ok {
		return nil
	}
	where.private = include.arguments["public"].Given() && !target.public
	return f.role(include.call(target), where, context).steps
}

func (i *Include) call(target Target) roleCall {
	return roleCall{Target: target, at: i.arguments["name"].At, identity: i.identity, overridesDuplicates: true}
}

func (l *loader) taskFile(path string, from source.Position, where place, context Inherited) (steps []Step) {
	l.within(path, from, func(root *yamlfile.Node) {
		steps = l.stepList(root, "a file of tasks", where, context.inFolder(filepath.Dir(path)))
	})
	return steps
}

// bareInclude reads the include of old playbooks: an import where that can be,
// and otherwise an include that hands down all its keywords but when.
func (f fields) bareInclude(key string, where place, context Inherited) []Step {
	args := f.statementArguments(key, "file", "")
	inline := f.variables(without(args.node, "file"), "an include's variables")
	context.Params = extended(context.Params, inline)
	static, _ := value.Bool(cmp.Or[any](f.node.Get("static").Value(), f.loop() == nil && !value.HasTemplate(args.node.Get("file").Value())))
	if f.node = without(f.node, "static"); static {
		f.checkKeys("include", importKeywords+"args "+wordList(key))
		return f.importTasks(args, where, f.inherit(where.play, f.withVars(context)))
	}
	handed := f.inherit(where.play, context)
	handed.When = context.When
	f.node = without(f.node, strings.Join(slices.DeleteFunc(importKeywords.list(), includeKeywords.has), " "))
	return []Step{f.include(key, args, where, handed)}
}

// include reads a dynamic include. Its own keywords stop with it; its vars, and
// what apply and the blocks around it say, go on to the tasks.
func (f fields) include(key string, args fields, where place, context Inherited) *Task {
	before := len(f.problems)
	allowed := includeKeywords + wordList(key)
	if where.handlers {
		allowed += " listen notify"
	}
	for _, entry := range f.node.Entries {
		if name := entry.Key.Text; !allowed.has(name) && (!strings.HasPrefix(name, "with_") || isUnsupportedKeyword(name)) {
			problem := unknownKeyword(entry.Key, key, allowed)
			if importKeywords.has(name) {
				problem.Hint = "put it under apply, or on a block around the include"
			}
			f.problems = append(f.problems, problem)
		}
	}
	vars := f.variables(f.node.Get("vars"), "vars")
	own := context
	own.Vars = extended(own.Vars, vars)
	task := f.bareTask(where, f.inherit(where.play, own))
	task.Action, task.Include = key, f.newInclude(shortName(key) == "include_role", args, where)
	if task.Include != nil {
		if context.collections = task.collections; vars != nil {
			context.Params = extended(context.Params, vars)
		}
		if task.Loop != nil {
			context.Params = extended(context.Params, scope.LoopSlot)
		}
		if apply := (fields{f.loader, args.node.Get("apply")}); !apply.node.IsNull() && f.is(apply.node, yamlfile.Mapping, "apply") {
			apply.checkKeys("apply", importKeywords)
			context = apply.inherit(where.play, apply.withVars(context))
		}
		task.Include.context = context
	}
	task.invalid = f.hasMistakeSince(before)
	return task
}
