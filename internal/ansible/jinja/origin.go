package jinja

import (
	"cmp"
	"strings"
	"time"

	"rdmarun/internal/ansible/jinja/builtin"
	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/jinja/syntax"
	"rdmarun/internal/ansible/value"
)

const (
	maxSteps   = 10_000_000
	maxNesting = 100
)

// evaluation is the state of one call of an Environment's method.
type evaluation struct {
	files      Files
	hosts      func(pattern string) ([]string, error)
	hide, warn func(text string)
	// loopFolder is the folder that with_first_found tries first.
	loopFolder string
	// lookups is not read from its variable, whose functions would then refer to it.
	lookups builtin.Table
	caches  []*Cache
	// unrepeatable counts the uses of what a Cache cannot watch: files, commands, chance and the clock.
	unrepeatable int
	steps        int // passes of loops, calls and templates so far
	calls        int // macros, includes and recursive loops now running
}

func (e *evaluation) step() {
	if e.steps++; e.steps > maxSteps {
		panic(python.Failf("the template takes more than %d steps", maxSteps))
	}
}

// enter counts one more level of recursion, until leave.
func (e *evaluation) enter() {
	e.step()
	if e.calls >= python.MaxDepth {
		panic(python.Failf("macros, includes or loops recurse more than %d deep", python.MaxDepth))
	}
	e.calls++
}

func (e *evaluation) leave() { e.calls-- }

// origin is where shared data was reached: the scope that its templates are
// evaluated in, and the chain of templates that led to it. Lazy lists and
// mappings keep theirs, so a cycle shows however late a member is read.
type origin struct {
	*evaluation
	scope    Scope
	ownCache *Cache // of the scope, or nil
	parent   *origin
	template *value.Template // nil where the scope changes
	depth    int
}

// Load implements python.Loader.
func (o *origin) Load(member any) any {
	switch member := member.(type) {
	case value.Template:
		return python.OrUndefined(func() any { return o.run(member, inPlaybook()) })
	case []any:
		return python.LazyList(member, o)
	case *value.Dict:
		return python.LazyMap(member, o)
	case time.Time:
		return python.Naive(member)
	case Caching:
		inner := o.within(member)
		inner.ownCache = member.Cache()
		return python.LazyNames(member, inner)
	case Namespace:
		return python.LazyNames(member, o.within(member))
	}
	return member
}

func (o *origin) within(scope Scope) *origin {
	return &origin{evaluation: o.evaluation, scope: scope, depth: o.depth}
}

// run evaluates a template in this scope.
func (o *origin) run(template value.Template, how reading) any {
	tree := parsedBefore(template.Text, how)
	if tree != nil && template.Sealed == nil {
		if result, found := o.recall(tree); found {
			return result
		}
	}
	return o.runAfresh(template, how, tree)
}

// runAfresh parses the template if tree is nil.
func (o *origin) runAfresh(template value.Template, how reading, tree *syntax.Template) any {
	inner := &origin{evaluation: o.evaluation, scope: o.scope, ownCache: o.ownCache, parent: o, template: &template, depth: o.depth + 1}
	e := &evaluator{origin: inner, reading: how, source: &template, root: &template, unrepeatableAtStart: o.unrepeatable}
	return e.located(func() any {
		o.step()
		if template.Sealed != nil {
			return unsealed(template)
		}
		for outer := o; outer.parent != nil; outer = outer.parent {
			if *outer.template == template {
				panic(python.Failf("this template needs its own value, directly or through other variables"))
			}
		}
		if inner.depth > maxNesting {
			panic(python.Failf("this template needs its own value, or variables refer to others more than %d deep", maxNesting))
		}
		if tree == nil {
			tree = parse(e.source, how)
		}
		return inner.remember(tree, func() (any, bool) { return e.result(tree), true })
	})
}

func (e *evaluator) result(tree *syntax.Template) any {
	newline := cmp.Or(e.options.Newline, "\n")
	e.options = tree.Options // included files are read as the header says
	var out output
	e.whole(tree, &frame{}, &out)
	result := out.result()
	if text, ok := result.(string); ok && tree.TrailingNewlines > 0 {
		return text + python.Repeat(newline, tree.TrailingNewlines-(len(text)-len(strings.TrimRight(text, "\n"))))
	}
	return result
}

// unsealed decrypts a value. As in Ansible, the result is no template.
func unsealed(template value.Template) string {
	return python.Must(template.Sealed.Open())
}

const withoutBraces = "write the condition without {{ }}"

// conditionReading takes a condition as a template only if braces enclose all of it.
func conditionReading(text string) reading {
	text = strings.TrimSpace(text)
	if (strings.HasPrefix(text, "{{") || strings.HasPrefix(text, "{%")) && (strings.HasSuffix(text, "}}") || strings.HasSuffix(text, "%}")) {
		return inPlaybook()
	}
	return reading{bare: true, embedded: true}
}

func (o *origin) condition(expression value.Template) bool {
	how := conditionReading(expression.Text)
	result := o.run(expression, how)
	if result == (value.Omitted{}) {
		panic(python.Failf("the condition is omit, not true or false"))
	}
	text, isText := result.(string)
	if !isText || text == "" {
		return python.Truth(result)
	}
	// Ansible evaluates what the braces gave as an expression in turn. That may
	// be a host's text, so only the constants are honoured here.
	if !how.bare {
		switch strings.TrimSpace(text) {
		case "true", "True":
			return true
		case "false", "False":
			return false
		}
		panic(python.Failf("the condition gives a string, not true or false").Hinting(withoutBraces))
	}
	panic(python.Failf("the condition gives a string, not true or false").
		Hinting("add | bool for a yes or no, or | length > 0 to test that it is not empty"))
}
