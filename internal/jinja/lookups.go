package jinja

import (
	"os"
	"slices"
	"strings"
	"unicode"

	"rdmarun/internal/jinja/builtin"
	"rdmarun/internal/jinja/python"
)

func isLookup(function string) bool {
	return function == "lookup" || function == "query" || function == "q"
}

var lookups = builtin.NewTable("lookup", map[string]*builtin.Function{
	"env":      defineLookup(lookUpEnv, "default="),
	"vars":     defineLookup(lookUpVariable, "default="),
	"file":     defineLookup(lookUpFile, "lstrip= rstrip="),
	"template": defineLookup(lookUpTemplate, "template_vars= trim_blocks= lstrip_blocks="),
}, `config csvfile dict fileglob first_found indexed_items ini inventory_hostnames items lines list nested
	password pipe random_choice sequence subelements together unvault url varnames`)

// defineLookup defines a function of terms whose input is the calling evaluator.
func defineLookup(lookUp func(e *evaluator, term string, c *builtin.Call) any, options string) *builtin.Function {
	return builtin.Define("* wantlist= errors=strict|ignore "+options, func(c *builtin.Call) any {
		var results []any
		failure := python.Catch(func() {
			for _, term := range c.Rest() {
				results = append(results, python.Defined(lookUp(c.Input.(*evaluator), python.String(term), c)))
			}
		})
		switch {
		case failure == nil:
			return python.NewList(results)
		case c.Choice("errors") == "ignore" && !failure.Undefined:
			return nil
		}
		panic(failure)
	}).TakingUndefined()
}

// lookup is the function lookup, query or q.
func (e *evaluator) lookup(function string, arguments python.Arguments) any {
	if len(arguments.Positional) == 0 {
		panic(python.Failf("%s needs the name of a lookup", function))
	}
	name := python.String(arguments.Positional[0])
	arguments.Positional = arguments.Positional[1:]
	result := library.Invoke(e.lookups.Get(name), "the lookup "+name, e, arguments)
	wantList, _ := arguments.Keywords.Get("wantlist")
	list, isList := result.(*python.List)
	switch asList := function != "lookup" || python.Truth(wantList); {
	case asList && result == nil:
		return python.NewList(nil)
	case asList || !isList || list.Len() == 0:
		return result
	case list.Len() == 1:
		return list.At(0)
	}
	var texts []string
	for _, item := range list.Items() {
		text, ok := item.(string)
		if !ok {
			return list
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, ",")
}

func lookUpEnv(_ *evaluator, name string, c *builtin.Call) any {
	if text, ok := os.LookupEnv(name); ok {
		return text
	}
	return c.Or("default", "")
}

func lookUpVariable(e *evaluator, name string, c *builtin.Call) any {
	if found, ok := e.fromScope(name); ok {
		return found
	}
	return c.Or("default", e.undefined(name, nil))
}

func lookUpFile(e *evaluator, name string, c *builtin.Call) any {
	file, err := e.read("files", name)
	if err != nil {
		panic(python.Failf("%v", err))
	}
	text := file.Text
	if c.Flag("lstrip", false) {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	if c.Flag("rstrip", true) {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	}
	return text
}

func lookUpTemplate(e *evaluator, name string, c *builtin.Call) any {
	file, err := e.read("templates", name)
	if err != nil {
		panic(python.Failf("%v", err))
	}
	scope := overlay{python.Mapping(c.Or("template_vars", python.NewMap())), e.scope}
	options := Options{TrimBlocks: c.Flag("trim_blocks", true), LstripBlocks: c.Flag("lstrip_blocks", false)}
	return e.within(scope).run(wholeFile(file), reading{options: options})
}

// overlay is a scope with more variables, which are already evaluated.
type overlay struct {
	variables *python.Map
	under     Scope
}

func (o overlay) Lookup(name string) (any, bool) {
	if found, ok := o.variables.Get(name); ok || o.under == nil {
		return found, ok
	}
	return o.under.Lookup(name)
}

func (o overlay) Names() []string {
	var names []string
	if all, ok := o.under.(Namespace); ok {
		names = slices.Clone(all.Names())
	}
	for _, key := range o.variables.Keys() {
		if name := python.Text(key); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
