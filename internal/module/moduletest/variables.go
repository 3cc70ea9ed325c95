package moduletest

import (
	"rdmarun/internal/ansible/jinja"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
)

// Variables returns a host's variables, evaluated by the real engine.
func Variables(variables *value.Dict) module.Variables {
	return evaluator{jinja.Environment{Scope: scope{variables}}, variables}
}

type scope struct{ *value.Dict }

func (s scope) Lookup(name string) (any, bool) { return s.Get(name) }

type evaluator struct {
	jinja.Environment
	variables *value.Dict
}

func (e evaluator) Lookup(name string) (any, bool, error) {
	raw, defined := e.variables.Get(name)
	v, err := e.Resolve(raw)
	return v, defined, err
}

func (e evaluator) Evaluate(expression value.Template) (any, bool, error) {
	v, err := e.Environment.Evaluate(expression)
	if jinja.IsUndefined(err) {
		return nil, false, nil
	}
	return v, err == nil, err
}

func (e evaluator) Render(file value.Template, options module.RenderOptions) (string, error) {
	variables := e.variables.Clone()
	variables.Update(options.Extra)
	return jinja.Environment{Scope: scope{variables}}.Render(file, options.Options)
}
