// Package builtin holds the filters, tests, methods and global functions of
// Jinja and Ansible.
package builtin

import (
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
)

// Function is a filter, test, method, global function or lookup.
type Function struct {
	// ReadsFiles marks one whose result an earlier task may change.
	ReadsFiles bool
	// Decrypts marks one whose result is a secret.
	Decrypts bool

	// varies marks one that draws on chance or the clock.
	varies bool
	// delegates marks one that takes the name of a filter or test.
	delegates bool
	// edits marks a method that changes its owner.
	edits bool

	parameters         []string
	required           int // how many of the parameters must be given
	positional         int // how many may be given without their names
	choices            map[string][]string
	variadic, keywords bool
	takesUndefined     bool
	body               func(*Call) any
	// checkConstants, if set, fails on arguments that are wrong whatever the input.
	checkConstants func(*Call)
}

// Define returns a function with a signature such as "old new count= * **":
// = marks an optional parameter, and * and ** admit further arguments without
// and with names. A parameter after * or / must be named. One such as
// "by=key|value" is a choice, whose default is the first. A filter's input and
// a method's owner are not parameters.
func Define(signature string, body func(*Call) any) *Function {
	f := &Function{body: body, choices: map[string][]string{}}
	named := false
	for parameter := range strings.FieldsSeq(signature) {
		name, choices, optional := strings.Cut(parameter, "=")
		if choices != "" {
			f.choices[name] = strings.Split(choices, "|")
		}
		switch {
		case name == "*" || name == "/":
			f.variadic, named = name == "*", true
		case name == "**":
			f.keywords = true
		case !optional:
			f.required++
			fallthrough
		default:
			f.parameters = append(f.parameters, name)
			if !named {
				f.positional++
			}
		}
	}
	return f
}

// TakingUndefined lets the function see undefined arguments. Otherwise the
// first of them is its result.
func (f *Function) TakingUndefined() *Function {
	f.takesUndefined = true
	return f
}

func (f *Function) varying() *Function {
	f.varies = true
	return f
}

func (f *Function) editing() *Function {
	f.edits = true
	return f
}

func (f *Function) delegating() *Function {
	f.delegates = true
	return f
}

// Repeatable reports whether f gives the same result whenever it is given the same.
func (l *Library) Repeatable(f *Function, arguments python.Arguments) bool {
	varies := func(f *Function) bool { return f != nil && (f.varies || f.ReadsFiles) }
	return !varies(f) && (!f.delegates || !slices.ContainsFunc(arguments.Positional, func(argument any) bool {
		name, _ := argument.(string)
		return varies(l.Filters.functions[shortName(name)]) || varies(l.Tests.functions[shortName(name)])
	}))
}

// checkArguments returns what is wrong with calling f, known as name, with
// these arguments. One whose value is not yet known is nil.
func (f *Function) checkArguments(name string, arguments python.Arguments) *python.Failure {
	if given := len(arguments.Positional); given > f.positional && !f.variadic {
		return python.Failf("%s takes at most %d unnamed arguments, not %d", name, f.positional, given)
	}
	for key := range arguments.Keywords.All() {
		keyword := value.Text(key)
		switch place := slices.Index(f.parameters, keyword); {
		case place < 0 && !f.keywords:
			return python.Failf("%s does not support the argument %q", name, keyword).Hinting(offer(keyword, f.parameters))
		case place >= 0 && place < min(len(arguments.Positional), f.positional):
			return python.Failf("%s is given %q twice", name, keyword)
		}
	}
	call := Call{function: f, arguments: arguments}
	for i, parameter := range f.parameters {
		argument, given := call.Given(parameter)
		if !given && i < f.required {
			return python.Failf("%s needs the argument %q", name, parameter)
		}
		if text, ok := argument.(string); ok && f.choices[parameter] != nil && !slices.Contains(f.choices[parameter], text) {
			return python.Failf("%s does not support %s=%q", name, parameter, text).Hinting(offer("", f.choices[parameter]))
		}
	}
	return nil
}

// CheckConstants is checkArguments before the run, when more than their names is worth a look.
func (f *Function) CheckConstants(name string, arguments python.Arguments) *python.Failure {
	if failure := f.checkArguments(name, arguments); failure != nil || f.checkConstants == nil {
		return failure
	}
	return python.Catch(func() { f.checkConstants(&Call{function: f, arguments: arguments}) })
}

// offer lists the known words, or the nearest if the given one is long enough to tell.
func offer(misspelt string, known []string) string {
	if hint := source.Suggest(misspelt, known); hint != "" && len(misspelt) > 4 || len(known) == 0 {
		return hint
	}
	return "it takes " + strings.Join(known, ", ")
}

// Invoke calls f, known as name.
func (l *Library) Invoke(f *Function, name string, input any, arguments python.Arguments) any {
	if failure := f.checkArguments(name, arguments); failure != nil {
		panic(failure)
	}
	if !f.takesUndefined {
		if undefined := firstUndefined(input, arguments); undefined != nil {
			return undefined
		}
	}
	var result any
	failure := python.Catch(func() { result = f.body(&Call{input, f, arguments, l}) })
	switch {
	case failure == nil:
		if text, ok := result.(string); ok {
			python.LimitText(len(text))
		}
		python.LimitMemory(result)
		return result
	case failure.Undefined:
		return failure
	case failure.Template == nil:
		failure.Message = name + ": " + failure.Message
	}
	panic(failure)
}

func firstUndefined(input any, arguments python.Arguments) any {
	if python.IsUndefined(input) {
		return input
	}
	if i := slices.IndexFunc(arguments.Positional, python.IsUndefined); i >= 0 {
		return arguments.Positional[i]
	}
	for _, argument := range arguments.Keywords.All() {
		if python.IsUndefined(argument) {
			return argument
		}
	}
	return nil
}

// Call is one call of a Function.
type Call struct {
	// Input is what is filtered or tested, or the owner of a method.
	Input     any
	function  *Function
	arguments python.Arguments
	library   *Library
}

// Given returns an argument by its parameter's name, and whether it was given.
func (c *Call) Given(name string) (any, bool) {
	if i := slices.Index(c.function.parameters, name); i >= 0 && i < min(c.function.positional, len(c.arguments.Positional)) {
		return c.arguments.Positional[i], true
	}
	return c.arguments.Keywords.Named(name)
}

// Takes reports whether the function has a parameter of this name.
func (c *Call) Takes(name string) bool { return slices.Contains(c.function.parameters, name) }

// Or returns an argument, or absent if it was not given.
func (c *Call) Or(name string, absent any) any {
	if argument, ok := c.Given(name); ok {
		return argument
	}
	return absent
}

// Arg returns an argument, or None if it was not given.
func (c *Call) Arg(name string) any { return c.Or(name, nil) }

// Flag returns the truth of an argument.
func (c *Call) Flag(name string, absent bool) bool { return python.Truth(c.Or(name, absent)) }

// Choice returns an argument that the signature limits to certain words.
func (c *Call) Choice(name string) string { return c.text(name, c.function.choices[name][0]) }

// Rest returns the arguments that * took.
func (c *Call) Rest() []any {
	return c.arguments.Positional[min(c.function.positional, len(c.arguments.Positional)):]
}

func (c *Call) integer(name string, absent int) int { return python.Int(c.Or(name, int64(absent))) }

func (c *Call) text(name, absent string) string { return python.String(c.Or(name, absent)) }

func (c *Call) items() []any { return python.Items(c.Input) }

func stringList(texts []string) *python.List { return python.NewList(value.Strings(texts)) }

// unary defines a function of the input alone.
func unary[T any](body func(any) T) *Function {
	return Define("", func(c *Call) any { return body(c.Input) })
}

// ofText defines a function of any input as text.
func ofText[T any](body func(string) T) *Function {
	return Define("", func(c *Call) any { return body(python.Text(c.Input)) })
}

// ofString defines a function of an input that must be a string.
func ofString[T any](body func(string) T) *Function {
	return Define("", func(c *Call) any { return body(python.String(c.Input)) })
}
