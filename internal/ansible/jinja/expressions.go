package jinja

import (
	"slices"

	"rdmarun/internal/ansible/jinja/builtin"
	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/jinja/syntax"
	"rdmarun/internal/ansible/value"
)

// evaluator runs one template.
type evaluator struct {
	*origin
	reading
	source *value.Template // the template, or the file that it is including
	root   *value.Template // the template, whatever it is including
	offset int             // of the operation under way
	// variables holds those read from the scope, so that each is evaluated
	// once and a change to one lasts until the template ends.
	variables value.Dict
	// absences has the message of each expression that has missed a member of some host.
	absences map[syntax.Expr]string
	// edited is set once a list or mapping may have been changed.
	edited              bool
	unrepeatableAtStart int
}

// located runs action and gives a failure the place where the evaluator stands.
func (e *evaluator) located(action func() any) (result any) {
	if failure := python.Catch(func() { result = action() }); failure != nil {
		panic(locate(failure, e.source, e.offset))
	}
	return result
}

func (e *evaluator) eval(node syntax.Expr, f *frame) any { return e.placed(node, e.compute(node, f)) }

// placed moves on to node, whose value is result.
func (e *evaluator) placed(node syntax.Expr, result any) any {
	e.offset = node.Offset()
	if undefined, ok := result.(*python.Failure); ok {
		locate(undefined, e.source, e.offset)
	}
	return result
}

// operand evaluates a part of parent, which is then the place of any failure.
func (e *evaluator) operand(parent, node syntax.Expr, f *frame) any {
	var result any
	if node != nil {
		result = e.eval(node, f)
	}
	e.offset = parent.Offset()
	return result
}

func (e *evaluator) compute(node syntax.Expr, f *frame) any {
	switch n := node.(type) {
	case *syntax.Literal:
		if e.embedded {
			return e.embeddedTemplate(n)
		}
		return n.Value
	case *syntax.Name:
		e.offset = n.Offset()
		return e.variable(n.Name, f)
	case *syntax.List:
		if n.Tuple {
			return python.NewTuple(e.evalAll(n.Items, f)...)
		}
		return python.NewList(e.evalAll(n.Items, f))
	case *syntax.Dict:
		dict := python.NewMap()
		for i, key := range n.Keys {
			dict.Set(e.eval(key, f), e.operand(key, n.Values[i], f))
		}
		return dict
	case *syntax.Attribute:
		return e.fixedMember(n, n.Of, n.Key, f)
	case *syntax.Index:
		if key, ok := n.Key.(*syntax.Literal); ok && !e.embedded {
			return e.fixedMember(n, n.Of, key.Value, f)
		}
		return member(n.Of, e.eval(n.Of, f), e.operand(n, n.Key, f))
	case *syntax.Slice:
		of := e.eval(n.Of, f)
		if python.IsUndefined(of) {
			return of
		}
		return python.Slice(of, e.operand(n, n.Start, f), e.operand(n, n.Stop, f), e.operand(n, n.Step, f))
	case *syntax.Unary:
		return unary(n.Operator, e.operand(n, n.Operand, f))
	case *syntax.Binary:
		result := e.binary(n, f)
		python.LimitMemory(result)
		return result
	case *syntax.Compare:
		return e.compare(n, f)
	case *syntax.Conditional:
		return e.conditional(n, f)
	case *syntax.Call:
		return e.call(n, f)
	case *syntax.Apply:
		return e.apply(n, f)
	case *syntax.Macro:
		return e.macro(n, f)
	case *syntax.Capture:
		return e.capture(n.Body, f.child())
	}
	panic(python.Failf("the expression %T is not supported", node))
}

func (e *evaluator) evalAll(nodes []syntax.Expr, f *frame) []any {
	results := make([]any, len(nodes))
	for i, node := range nodes {
		results[i] = e.eval(node, f)
	}
	return results
}

// embeddedTemplate evaluates the markup in a string that the user wrote in the template itself.
func (e *evaluator) embeddedTemplate(literal *syntax.Literal) any {
	if text, ok := literal.Value.(string); ok {
		return e.Load(value.Authored(text, e.source.At))
	}
	return literal.Value
}

// fixedMember evaluates node, which is a member of owner whose key is written out.
func (e *evaluator) fixedMember(node, owner syntax.Expr, key any, f *frame) any {
	index, ok := owner.(*syntax.Index)
	if !ok {
		return member(owner, e.operand(node, owner, f), key)
	}
	outer, name := e.eval(index.Of, f), e.operand(index, index.Key, f)
	switch found, absent, ok := python.Peek(outer, name, key); {
	case ok && !absent:
		return found
	case ok && e.absences[node] != "":
		// As for the host before, and most likely on its way to a default.
		return &python.Failure{Message: e.absences[node], Undefined: true, Hint: func() string {
			return builtin.Missing(builtin.Member(outer, name), key).Hint()
		}}
	case ok:
		result := member(owner, member(index.Of, outer, name), key)
		if missing, ok := result.(*python.Failure); ok {
			if e.absences == nil {
				e.absences = map[syntax.Expr]string{}
			}
			e.absences[node] = missing.Message
		}
		return result
	}
	of := e.placed(index, member(index.Of, outer, name))
	e.offset = node.Offset()
	return member(owner, of, key)
}

// member is of.key or of[key]. A key comes before a method of the same name.
func member(owner syntax.Expr, of, key any) any {
	if python.IsUndefined(of) {
		return of
	}
	if found, ok := python.Item(of, key); ok {
		return found
	}
	if name, ok := key.(string); ok {
		if method, ok := library.Method(of, name); ok {
			return method
		}
	}
	if name := describe(owner); name != "" {
		return builtin.MissingFrom(name+" is "+python.Kind(of)+" that", of, key)
	}
	return builtin.Missing(of, key)
}

// describe returns a chain of variables and members as it was written, or "".
func describe(node syntax.Expr) string {
	switch n := node.(type) {
	case *syntax.Name:
		return n.Name
	case *syntax.Literal:
		return value.Repr(n.Value)
	case *syntax.Attribute:
		if of := describe(n.Of); of != "" {
			return of + "." + n.Name
		}
	case *syntax.Index:
		if of, key := describe(n.Of), describe(n.Key); of != "" && key != "" {
			return of + "[" + key + "]"
		}
	}
	return ""
}

func unary(operator string, operand any) any {
	switch operator {
	case "not":
		return !python.Truth(operand)
	case "-":
		return python.Negate(operand)
	}
	return python.Negate(python.Negate(operand))
}

func (e *evaluator) binary(n *syntax.Binary, f *frame) any {
	left := e.eval(n.Left, f)
	switch n.Operator {
	case "and", "or":
		if python.Truth(left) == (n.Operator == "or") {
			return left
		}
		return e.eval(n.Right, f)
	case "~":
		return python.Arithmetic("+", python.Text(left), python.Text(e.operand(n, n.Right, f)))
	}
	return python.Arithmetic(n.Operator, python.Defined(left), e.operand(n, n.Right, f))
}

func (e *evaluator) compare(n *syntax.Compare, f *frame) bool {
	left := e.eval(n.Operands[0], f)
	for i, operator := range n.Operators {
		right := e.operand(n, n.Operands[i+1], f)
		if !python.Compare(operator, python.Defined(left), right) {
			return false
		}
		left = right
	}
	return true
}

func (e *evaluator) conditional(n *syntax.Conditional, f *frame) any {
	switch {
	case python.Truth(e.eval(n.Test, f)):
		return e.eval(n.Then, f)
	case n.Else == nil:
		return python.Blank{}
	}
	return e.eval(n.Else, f)
}

func (e *evaluator) arguments(call syntax.Expr, given syntax.Arguments, f *frame) python.Arguments {
	arguments := python.Arguments{Positional: e.evalAll(given.Positional, f)}
	if given.Spread != nil {
		arguments.Positional = slices.Concat(arguments.Positional, python.Items(e.eval(given.Spread, f)))
	}
	name := func(keyword string, argument any) {
		if arguments.Keywords == nil {
			arguments.Keywords = &value.Dict{}
		} else if arguments.Keywords.Has(keyword) {
			panic(python.Failf("the argument %q is given twice", keyword))
		}
		arguments.Keywords.Set(keyword, argument)
	}
	for _, keyword := range given.Keywords {
		name(keyword.Name, e.eval(keyword.Value, f))
	}
	if given.SpreadKeywords != nil {
		for keyword, argument := range python.Mapping(e.eval(given.SpreadKeywords, f)).All() {
			name(python.String(keyword), argument)
		}
	}
	e.offset = call.Offset()
	return arguments
}

func tableOf(n *syntax.Apply) builtin.Table {
	if n.Test {
		return library.Tests
	}
	return library.Filters
}

func (e *evaluator) apply(n *syntax.Apply, f *frame) any {
	input := e.operand(n, n.Input, f)
	function := tableOf(n).Get(n.Name)
	if function.ReadsFiles && e.files != nil {
		e.folders()
	}
	result := e.invoke(function, n.Name, input, e.arguments(n, n.Arguments, f))
	if plain, ok := result.(string); ok && function.Decrypts && e.hide != nil && result != input {
		e.hide(plain)
	}
	return result
}

func (e *evaluator) invoke(function *builtin.Function, name string, input any, arguments python.Arguments) any {
	if !library.Repeatable(function, arguments) {
		e.unrepeatable++
	}
	return library.Invoke(function, name, input, arguments)
}

func (e *evaluator) call(n *syntax.Call, f *frame) any {
	callee := e.callee(n.Callee, f)
	if python.IsUndefined(callee) {
		return callee
	}
	callable, ok := callee.(python.Callable)
	if !ok {
		panic(python.Failf("%s cannot be called", python.Kind(callee)))
	}
	arguments := e.arguments(n, n.Arguments, f)
	if name, ok := n.Callee.(*syntax.Name); ok && isLookup(name.Name) && !e.embedded {
		for i, argument := range n.Positional {
			if literal, ok := argument.(*syntax.Literal); ok {
				arguments.Positional[i] = e.embeddedTemplate(literal)
			}
		}
	}
	e.edited = e.edited || mayEdit(n.Callee, f)
	return callable.Call(arguments)
}

// callee is eval, except that a method comes before a key, and that an
// unsupported name is an error which no default can hide.
func (e *evaluator) callee(node syntax.Expr, f *frame) any {
	switch n := node.(type) {
	case *syntax.Name:
		if found := e.eval(n, f); !python.IsUndefined(found) {
			return found
		}
		_, failure := library.Globals.Find(n.Name)
		if failure != nil && !f.has(n.Name) {
			panic(failure)
		}
	case *syntax.Attribute:
		of := e.operand(n, n.Of, f)
		if method, ok := library.Method(of, n.Name); ok {
			return method
		}
		found := member(n.Of, of, n.Name)
		if _, failure := library.Methods.Find(n.Name); failure != nil && python.IsUndefined(found) && !python.IsUndefined(of) {
			panic(failure)
		}
		return found
	}
	return e.eval(node, f)
}
