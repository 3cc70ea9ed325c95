// Package jinja evaluates templates as ansible-core 2.20 does, and refuses by
// name what it does not support.
//
// Only a value.Template is ever evaluated. Evaluation never changes the values
// that it is given, and any number of evaluations may run at once.
package jinja

import (
	"errors"
	"fmt"

	"rdmarun/internal/ansible/jinja/builtin"
	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/jinja/syntax"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
)

// Scope gives the variables. What it returns may hold Templates, which are
// evaluated in the same scope when they are first read. A Scope that is also a
// Namespace gets suggestions for misspelt names, and the variable vars.
type Scope interface {
	Lookup(name string) (any, bool)
}

// Namespace is a mapping computed on demand, such as hostvars. Templates in its
// values are evaluated with the Namespace as their scope.
type Namespace interface {
	Scope
	Names() []string
}

// Files finds the files of lookups and includes. The folder is "files" or
// "templates". The error for a file that is not there should wrap fs.ErrNotExist.
type Files interface {
	Read(folder, name string) (*source.File, error)
	// Folders returns the search path, with the playbook's folder last. Its
	// error keeps lookups from running commands and from looking at the disk.
	Folders() ([]string, error)
}

// Environment is what templates are evaluated in. Its methods' errors unwrap to
// a source.Problem.
type Environment struct {
	Scope Scope
	Files Files // may be nil
	// Hosts returns those that match a pattern. It may be nil.
	Hosts func(pattern string) ([]string, error)
	// Hide is given each secret that a template decrypts or makes up, and Warn the
	// errors that a lookup is told to warn of. Either may be nil.
	Hide, Warn func(text string)
	// Caches are tried in order. There may be none.
	Caches []*Cache
}

// Options are the settings of the template module, where TrimBlocks defaults to true.
type Options = syntax.Options

var library = builtin.NewLibrary()

// Resolve evaluates every Template and Namespace within v. A template with a
// single output keeps that value's type. The result is value.Omitted for omit;
// members that are omit are dropped.
//
// The result may share memory with v and the scope.
func (e Environment) Resolve(v any) (any, error) {
	if value.IsPlain(v) {
		return v, nil
	}
	place, _ := v.(value.Template)
	return attempt(e, place, func(o *origin) any { return python.Export(o.Load(v)) })
}

// Evaluate returns the value of an expression written without braces.
func (e Environment) Evaluate(expression value.Template) (any, error) {
	return attempt(e, expression, func(o *origin) any {
		return python.Export(o.run(expression, reading{bare: true}))
	})
}

// Condition returns the truth of an expression, as for when. Text that is not
// empty is an error, since "false" would be true.
func (e Environment) Condition(expression value.Template) (bool, error) {
	return attempt(e, expression, func(o *origin) bool { return o.condition(expression) })
}

// Render returns the text of a template file.
func (e Environment) Render(file value.Template, options Options) (string, error) {
	return attempt(e, file, func(o *origin) string {
		result := o.run(file, reading{options: options})
		if _, omitted := result.(value.Omitted); omitted {
			panic(python.Failf("the whole file is omit"))
		} else if result == any(python.Blank{}) {
			panic(python.Failf("the whole file is an if without an else"))
		}
		return outputText(result)
	})
}

// attempt turns a failure into an error, at place if it has none of its own.
func attempt[T any](e Environment, place value.Template, action func(*origin) T) (result T, err error) {
	// A fault of the engine's fails one task, rather than end a run midway on every host.
	defer func() {
		if fault := recover(); fault != nil {
			err = source.Problem{At: place.At, Message: fmt.Sprint("internal error in evaluating a template: ", fault)}
		}
	}()
	failure := python.Catch(func() {
		result = action(&origin{evaluation: &evaluation{files: e.Files, hosts: e.Hosts, hide: e.Hide, warn: e.Warn, caches: e.Caches, lookups: lookups}, scope: e.Scope})
	})
	if failure == nil {
		return result, nil
	}
	if failure.Undefined {
		return result, undefinedError{problem(locate(failure, &place, 0))}
	}
	return result, problem(locate(failure, &place, 0))
}

type undefinedError struct{ source.Problem }

func (e undefinedError) Unwrap() error { return e.Problem }

// IsUndefined reports whether err comes of using an undefined variable or member.
func IsUndefined(err error) bool {
	_, undefined := errors.AsType[undefinedError](err)
	return undefined
}
