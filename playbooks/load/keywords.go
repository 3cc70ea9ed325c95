package load

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/yamlfile"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/scope"
)

// wordList is a list of names, separated by blanks.
type wordList string

func (w wordList) list() []string { return strings.Fields(string(w)) }

func (w wordList) has(name string) bool {
	return strings.Contains(string(w), name) && slices.Contains(w.list(), name)
}

const (
	commonKeywords wordList = ` name vars tags environment connection remote_user port become become_user become_method become_exe become_flags
		check_mode diff no_log run_once throttle timeout ignore_errors ignore_unreachable any_errors_fatal collections module_defaults `
	playKeywords = commonKeywords + `hosts gather_facts vars_files pre_tasks tasks post_tasks handlers
		serial max_fail_percentage force_handlers strategy roles vars_prompt order gather_subset gather_timeout `
	importKeywords = commonKeywords + `when delegate_to delegate_facts notify `
	blockKeywords  = importKeywords + `block rescue always `
	taskKeywords   = importKeywords + loopKeywords + `args register loop_control
		changed_when failed_when until retries delay async poll `
	handlerKeywords = taskKeywords + `listen `

	unsupportedKeywords wordList = `debugger fact_path sudo sudo_user su su_user always_run`
)

// fields is a mapping of keywords, with what is needed to read and check them.
type fields struct {
	*loader
	node *yamlfile.Node
}

// checkKeys reports the keys that are not allowed in what.
func (f fields) checkKeys(what string, allowed wordList) {
	for _, entry := range f.node.Entries {
		if name := entry.Key.Text; !allowed.has(name) {
			f.problems = append(f.problems, unknownKeyword(entry.Key, what, allowed))
		}
	}
}

func isUnsupportedKeyword(name string) bool {
	return unsupportedKeywords.has(shortName(name)) || strings.HasPrefix(name, "with_") && !taskKeywords.has(name)
}

func isKeyword(name string) bool {
	return isUnsupportedKeyword(name) || (playKeywords + blockKeywords + handlerKeywords).has(name)
}

func unknownKeyword(key *yamlfile.Node, what string, allowed wordList) source.Problem {
	problem := source.Problem{At: key.At, Message: fmt.Sprintf("%q is not a keyword of %s", key.Text, what)}
	switch {
	case isUnsupportedKeyword(key.Text):
		problem = source.Unsupportedf(key.At, "rdmarun does not support %q", key.Text)
		if strings.HasPrefix(key.Text, "with_") {
			problem.Hint = source.Suggest(key.Text, allowed.list())
		}
	case !isKeyword(key.Text):
		problem.Hint = source.Suggest(key.Text, allowed.list())
	}
	return problem
}

// keyword returns a keyword with its Jinja checked. If it holds none, read
// checks its type now.
func (f fields) keyword(name string, read func(*scope.Reader, scope.Keyword)) scope.Keyword {
	node := f.node.Get(name)
	if node.IsNull() {
		return scope.Keyword{}
	}
	keyword := scope.Keyword{Name: name, Value: node.Value(), At: node.At}
	if value.HasTemplate(keyword.Value) {
		f.checkJinja(keyword.Value)
	} else if read != nil {
		reader := &scope.Reader{Evaluator: (&scope.Scope{Globals: f.Globals}).Evaluator()}
		read(reader, keyword)
		if reader.Err != nil {
			f.problems.Add(node.At, reader.Err)
			return scope.Keyword{}
		}
	}
	return keyword
}

func asBool(r *scope.Reader, k scope.Keyword)        { r.Bool(k, false) }
func asText(r *scope.Reader, k scope.Keyword)        { r.Text(k, "") }
func asTexts(r *scope.Reader, k scope.Keyword)       { r.Texts(k) }
func asName(r *scope.Reader, k scope.Keyword)        { r.Name(k, "") }
func asCount(r *scope.Reader, k scope.Keyword)       { r.Count(k, 0) }
func asSeconds(r *scope.Reader, k scope.Keyword)     { r.Seconds(k, 0) }
func asPort(r *scope.Reader, k scope.Keyword)        { r.Port(k, 0) }
func asConnection(r *scope.Reader, k scope.Keyword)  { r.IsLocal(k, false) }
func asEnvironment(r *scope.Reader, k scope.Keyword) { r.Environment([]scope.Keyword{k}) }

// staticKeyword reads a keyword that is settled at load, and so sees no host's variables.
func (f fields) staticKeyword(name string, play *Play, context *Inherited, read func(*scope.Reader, scope.Keyword)) {
	before := len(f.problems)
	if keyword := f.keyword(name, nil); keyword.Given() && !f.hasMistakeSince(before) {
		f.evaluateStatic(keyword, play, context, read)
	}
}

func (l *loader) evaluateStatic(keyword scope.Keyword, play *Play, context *Inherited, read func(*scope.Reader, scope.Keyword)) {
	reader := &scope.Reader{Evaluator: l.Scope(play, context, "").Evaluator()}
	read(reader, keyword)
	before := len(l.problems)
	l.problems.Add(keyword.At, reader.Err)
	if reader.Err != nil && jinja.IsUndefined(reader.Err) && l.problems[before].Hint == "" {
		l.problems[before].Hint = keyword.Name + " is read before the run, and sees only vars, vars_files and -e"
	}
}

// inherit lays the keywords that are handed down, other than vars, over context.
func (f fields) inherit(play *Play, context Inherited) Inherited {
	override := func(target *scope.Keyword, name string, read func(*scope.Reader, scope.Keyword)) {
		if keyword := f.keyword(name, read); keyword.Given() {
			*target = keyword
		}
	}
	override(&context.Login.Connection, "connection", asConnection)
	override(&context.Login.User, "remote_user", asText)
	override(&context.Login.Port, "port", asPort)
	override(&context.Login.Become, "become", asBool)
	override(&context.Login.BecomeUser, "become_user", asText)
	override(&context.Login.BecomeMethod, "become_method", (*scope.Reader).RequireSudo)
	override(&context.Login.BecomeProgram, "become_exe", asText)
	override(&context.Login.BecomeFlags, "become_flags", asText)
	override(&context.Notify, "notify", asTexts)
	override(&context.DelegateTo, "delegate_to", asText)
	override(&context.DelegateFacts, "delegate_facts", asBool)
	override(&context.RunOnce, "run_once", asBool)
	override(&context.Throttle, "throttle", asCount)
	override(&context.Timeout, "timeout", asSeconds)
	override(&context.IgnoreErrors, "ignore_errors", asBool)
	override(&context.IgnoreUnreachable, "ignore_unreachable", asBool)
	override(&context.AnyErrorsFatal, "any_errors_fatal", asBool)
	override(&context.NoLog, "no_log", asBool)
	override(&context.CheckMode, "check_mode", asBool)
	override(&context.Diff, "diff", asBool)
	if environment := f.keyword("environment", asEnvironment); environment.Given() {
		context.Environment = extended(context.Environment, environment)
	}
	before := len(f.problems)
	context.When = extended(context.When, f.conditions("when")...)
	f.neverDefer(before)
	f.staticKeyword("tags", play, &context, func(r *scope.Reader, k scope.Keyword) {
		context.Tags = extended(context.Tags, splitTags(r.Texts(k))...)
	})
	f.staticKeyword("collections", play, &context, func(r *scope.Reader, k scope.Keyword) {
		context.collections = slices.Concat(r.Texts(k), context.collections)
	})
	return f.withModuleDefaults(context)
}

// withVars adds the vars keyword to context.
func (f fields) withVars(context Inherited) Inherited {
	if vars := f.variables(f.node.Get("vars"), "vars"); vars != nil {
		context.Vars = extended(context.Vars, vars)
	}
	return context
}

// conditions reads one bare expression, or a list of them.
func (f fields) conditions(name string) []value.Template {
	var conditions []value.Template
	for _, node := range f.node.Get(name).OneOrMany() {
		if node.Kind != yamlfile.Scalar {
			f.problems.AddWithHint(node.At, `quote an expression that holds ": " or starts with a bracket`, "%s: needs an expression, not %s", name, value.Kind(node.Value()))
		} else if !node.IsNull() && node.Scalar != "" {
			condition := value.Template{Text: value.Text(node.Scalar), At: node.At}
			f.problems = append(f.problems, jinja.CheckExpression(condition)...)
			conditions = append(conditions, condition)
		}
	}
	return conditions
}

// variableName reads a keyword that names a variable.
func (f fields) variableName(name string) string {
	node := f.node.Get(name)
	if node.IsNull() {
		return ""
	}
	text, ok := node.Scalar.(string)
	if !ok || !scope.IsIdentifier(text) {
		f.problems.Addf(node.At, "%s: %s is not a valid variable name", name, value.Repr(node.Value()))
	}
	return text
}
