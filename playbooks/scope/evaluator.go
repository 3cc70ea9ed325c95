package scope

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/ansible/vault"
	"rdmarun/internal/module"
	"rdmarun/internal/text/source"
	"rdmarun/inventory"
)

// Evaluator evaluates Jinja in one scope. It implements module.Variables.
type Evaluator struct {
	Variables  jinja.Namespace
	Files      jinja.Files
	Caches     []*jinja.Cache
	inventory  *inventory.Inventory
	hide, warn func(string)
}

// Evaluator returns an evaluator that follows later changes to s.
func (s *Scope) Evaluator() Evaluator {
	return Evaluator{Variables: s, Files: searchPath{s.Files, s.Inventory.Origin().Vault, s.Turn}, Caches: s.Caches, inventory: s.Inventory, hide: s.Hide, warn: s.Warn}
}

func (e Evaluator) environment() jinja.Environment {
	environment := jinja.Environment{Scope: e.Variables, Files: e.Files, Caches: e.Caches, Hide: e.hide, Warn: e.warn}
	if inv := e.inventory; inv != nil {
		environment.Hosts = func(pattern string) ([]string, error) {
			hosts, _, err := inv.Match(pattern)
			return hosts, err
		}
	}
	return environment
}

// Loop returns the items of a with_ keyword. with_first_found tries folder first.
func (e Evaluator) Loop(over Keyword, folder string) ([]any, error) {
	return e.environment().Loop(strings.TrimPrefix(over.Name, "with_"), over.Value, folder, over.At)
}

// Lookup returns a variable's evaluated value.
func (e Evaluator) Lookup(name string) (v any, defined bool, err error) {
	if v, defined = e.Variables.Lookup(name); !defined {
		return nil, false, nil
	}
	v, err = e.Resolve(v)
	return v, true, err
}

// Resolve evaluates every template in v.
func (e Evaluator) Resolve(v any) (any, error) {
	switch v.(type) {
	case nil, bool, int64, float64, string:
		return v, nil
	}
	return e.environment().Resolve(v)
}

// Evaluate evaluates a bare expression.
func (e Evaluator) Evaluate(expression value.Template) (v any, defined bool, err error) {
	v, err = e.environment().Evaluate(expression)
	if err != nil && jinja.IsUndefined(err) {
		return nil, false, nil
	}
	return v, err == nil, err
}

// Condition evaluates a bare expression as true or false.
func (e Evaluator) Condition(expression value.Template) (bool, error) {
	return e.environment().Condition(expression)
}

// FirstFalse returns the first of the conditions that does not hold, or nil.
func (e Evaluator) FirstFalse(conditions []value.Template) (*value.Template, error) {
	for i, condition := range conditions {
		if holds, err := e.Condition(condition); err != nil || !holds {
			return &conditions[i], err
		}
	}
	return nil, nil
}

// Render renders a template file.
func (e Evaluator) Render(file value.Template, options module.RenderOptions) (string, error) {
	e.Variables = overlay{options.Extra, e.Variables}
	return e.environment().Render(file, options.Options)
}

// overlay adds what the template module defines. The user's own variables win.
type overlay struct {
	added *value.Dict
	scope jinja.Namespace
}

func (o overlay) Lookup(name string) (any, bool) {
	if v, ok := o.scope.Lookup(name); ok {
		return v, true
	}
	return o.added.Named(name)
}

func (o overlay) Names() []string { return slices.Concat(o.added.Names(), o.scope.Names()) }

type searchPath struct {
	folders module.SearchPath
	vault   *vault.Keyring
	turn    *module.Turn
}

func (s searchPath) Read(folder, name string) (*source.File, error) {
	if err := s.turn.Alone(); err != nil {
		return nil, err
	}
	paths, err := s.folders.Find(module.Input{Path: name, Folder: folder})
	if err != nil {
		return nil, notFound{err}
	}
	if folder != "templates" {
		return s.vault.ReadValue(paths[0])
	}
	file, err := s.vault.ReadTemplate(paths[0])
	if err == nil && file.Secret {
		s.vault.Secrets().AddTemplate(file.Text)
	}
	return file, err
}

func (s searchPath) Folders() ([]string, error) { return s.folders, s.turn.Alone() }

// notFound lets Jinja's "ignore missing" tell a missing file from a forbidden one.
type notFound struct{ error }

func (e notFound) Unwrap() error { return e.error }

func (e notFound) Is(target error) bool {
	return target == fs.ErrNotExist && !errors.Is(e.error, fs.ErrPermission)
}
