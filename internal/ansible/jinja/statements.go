package jinja

import (
	"strings"

	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/jinja/syntax"
	"rdmarun/internal/ansible/value"
)

// output gathers what a body emits. A lone value keeps its type; several become text.
type output struct {
	muted bool // by extends, for the rest of the file
	count int
	first any
	text  strings.Builder
}

func (o *output) emit(v any) {
	if o.muted || python.Defined(v) == nil {
		return
	}
	if o.count++; o.count == 1 {
		o.first = python.Snapshot(v)
		return
	}
	if o.count == 2 {
		o.text.WriteString(outputText(o.first))
	}
	o.text.WriteString(outputText(v))
	python.LimitText(o.text.Len())
}

func (o *output) result() any {
	if o.count > 1 {
		python.LimitMemory(o.text.String())
		return o.text.String()
	}
	return o.first
}

// outputText differs from str: None and omit are nothing, and a tuple is a list.
func outputText(v any) string {
	switch v := v.(type) {
	case string:
		return v
	case nil, value.Omitted, python.Blank:
		return ""
	case int64, python.Time, python.Duration:
		return python.Text(v)
	}
	return python.Text(python.Data(python.Export(v)))
}

func (e *evaluator) capture(body []syntax.Statement, f *frame) any {
	var out output
	e.execute(body, f, &out)
	return out.result()
}

func (e *evaluator) execute(body []syntax.Statement, f *frame, out *output) {
	for _, statement := range body {
		switch s := statement.(type) {
		case *syntax.Text:
			out.emit(s.Value)
		case *syntax.Output:
			if !out.muted {
				out.emit(e.eval(s.Value, f))
			}
		case *syntax.If:
			if python.Truth(e.eval(s.Test, f)) {
				e.execute(s.Then, f, out)
			} else {
				e.execute(s.Else, f, out)
			}
		case *syntax.For:
			if e.standsAlone(f) {
				out.emit(e.sharedLoop(s, f))
			} else {
				e.loop(s, e.eval(s.Items, f), 1, f, out)
			}
		case *syntax.Set:
			e.assign(s.Target, e.eval(s.Value, f), f)
		case *syntax.With:
			inner := f.child()
			for _, set := range s.Assignments {
				e.assign(set.Target, e.eval(set.Value, f), inner)
			}
			e.execute(s.Body, inner, out)
		case *syntax.Macro:
			f.assigned.Set(s.Name, e.macro(s, f))
		case *syntax.Include:
			e.include(s, f, out)
		case *syntax.Import:
			e.importFile(s, f)
		case *syntax.Extends:
			e.extend(s, f, out)
		case *syntax.Block:
			f.page.place(s, f, out)
		}
	}
}

// inFile runs a macro or an included file, with failures placed in its text.
func (e *evaluator) inFile(file *value.Template, action func() any) any {
	e.enter()
	defer func(outer *value.Template, offset int) {
		e.source, e.offset = outer, offset
		e.leave()
	}(e.source, e.offset)
	e.source, e.offset = file, 0
	return e.located(action)
}

func (e *evaluator) macro(m *syntax.Macro, defined *frame) python.Function {
	file := e.source
	defined.hold()
	return func(arguments python.Arguments) any {
		f := defined.child()
		absent := bindArguments(m, arguments, f)
		return e.inFile(file, func() any {
			for _, parameter := range absent {
				if parameter.Value == nil {
					f.assigned.Set(parameter.Name, python.Undefinedf("%s was not given the argument %q", m.Name, parameter.Name))
				} else {
					f.assigned.Set(parameter.Name, e.eval(parameter.Value, f))
				}
			}
			return e.capture(m.Body, f)
		})
	}
}

// bindArguments assigns a macro's arguments, and returns the parameters left without one.
func bindArguments(m *syntax.Macro, arguments python.Arguments, f *frame) (absent []syntax.Keyword) {
	keywords := arguments.Keywords.Clone()
	for i, parameter := range m.Parameters {
		if i < len(arguments.Positional) {
			f.assigned.Set(parameter.Name, arguments.Positional[i])
		} else if given, ok := keywords.Get(parameter.Name); ok {
			f.assigned.Set(parameter.Name, given)
			keywords.Delete(parameter.Name)
		} else {
			absent = append(absent, parameter)
		}
	}
	if m.Caller {
		caller, ok := keywords.Get("caller")
		if !ok {
			caller = python.Undefinedf("the macro %s was not called from a call block", m.Name)
		}
		f.assigned.Set("caller", caller)
		keywords.Delete("caller")
	}
	surplus := arguments.Positional[min(len(m.Parameters), len(arguments.Positional)):]
	if m.Varargs {
		f.assigned.Set("varargs", python.NewTuple(surplus...))
	} else if len(surplus) > 0 {
		panic(python.Failf("the macro %s takes at most %d arguments", m.Name, len(m.Parameters)))
	}
	kwargs := python.NewMap()
	for keyword, given := range keywords.All() {
		if !m.Kwargs {
			panic(python.Failf("the macro %s does not take the argument %q, or has it already", m.Name, keyword))
		}
		kwargs.Set(keyword, given)
	}
	if m.Kwargs {
		f.assigned.Set("kwargs", kwargs)
	}
	return absent
}
