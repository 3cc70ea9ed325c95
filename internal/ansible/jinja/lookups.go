package jinja

import (
	"os"
	"slices"
	"strings"
	"unicode"

	"rdmarun/internal/ansible/jinja/builtin"
	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
)

func isLookup(function string) bool {
	return function == "lookup" || function == "query" || function == "q"
}

var lookups = builtin.NewTable("lookup", map[string]*builtin.Function{
	"env":      defineLookup(byTerm(lookUpEnv), "default="),
	"vars":     defineLookup(byTerm(lookUpVariable), "default="),
	"varnames": defineLookup(lookUpNames, ""),
	"file":     defineLookup(byTerm(lookUpFile), "lstrip= rstrip="),
	"unvault":  defineLookup(byTerm(func(e *evaluator, name string, _ *builtin.Call) any { return python.Must(e.read("files", name)).Text }), ""),
	"template": defineLookup(byTerm(lookUpTemplate), `template_vars= trim_blocks= lstrip_blocks= convert_data= jinja2_native=
		variable_start_string= variable_end_string= comment_start_string= comment_end_string=`),
	"fileglob":            defineLookup(lookUpGlob, ""),
	"first_found":         defineLookup(lookUpFirstFound, "files= paths= skip="),
	"pipe":                defineLookup(byTerm(lookUpPipe), ""),
	"lines":               defineLookup(lookUpLines, ""),
	"ini":                 defineLookup(lookUpINI, "type=ini|properties file= section= re= default= case_sensitive= interpolation= allow_no_value= allow_none= encoding="),
	"csvfile":             defineLookup(lookUpCSV, "file= col= keycol= delimiter= default= encoding="),
	"password":            defineLookup(byTerm(lookUpPassword), "length= chars= seed= encrypt="+builtin.PasswordSchemes),
	"list":                defineLookup(lookUpList, ""),
	"items":               defineLookup(lookUpItems, ""),
	"indexed_items":       defineLookup(lookUpIndexed, ""),
	"flattened":           defineLookup(lookUpFlattened, ""),
	"dict":                defineLookup(lookUpDict, ""),
	"nested":              defineLookup(combining("product"), ""),
	"cartesian":           defineLookup(combining("product"), ""),
	"together":            defineLookup(combining("zip_longest"), ""),
	"subelements":         defineLookup(lookUpSubelements, ""),
	"sequence":            defineLookup(lookUpSequence, "start= end= count= stride= format="),
	"random_choice":       defineLookup(lookUpRandomChoice, ""),
	"inventory_hostnames": defineLookup(lookUpHosts, ""),
	"url":                 defineLookup(lookUpURL, "split_lines= validate_certs= use_proxy= username= password= headers= timeout="),
}, "config")

// defineLookup defines a function of terms whose input is the calling evaluator.
func defineLookup(lookUp func(*evaluator, *builtin.Call) []any, options string) *builtin.Function {
	return builtin.Define("* wantlist= errors=strict|ignore|warn "+options, func(c *builtin.Call) any {
		var results []any
		failure := python.Catch(func() { results = lookUp(c.Input.(*evaluator), c) })
		switch {
		case failure == nil:
			return python.NewList(results)
		case c.Choice("errors") != "strict" && !failure.Undefined:
			if warn := c.Input.(*evaluator).warn; warn != nil && c.Choice("errors") == "warn" {
				warn("a lookup failed: " + failure.Message)
			}
			return nil
		}
		panic(failure)
	}).TakingUndefined()
}

// byTerm makes a lookup of one that gives one result for each term.
func byTerm(lookUp func(e *evaluator, term string, c *builtin.Call) any) func(*evaluator, *builtin.Call) []any {
	return func(e *evaluator, c *builtin.Call) (results []any) {
		for _, term := range c.Rest() {
			results = append(results, python.Defined(lookUp(e, python.String(term), c)))
		}
		return results
	}
}

// Loop returns the items of a with_ keyword, given the lookup's name and the
// keyword's unevaluated value. first_found tries folder first, such as "vars".
func (e Environment) Loop(name string, terms any, folder string, at source.Position) ([]any, error) {
	return attempt(e, value.Template{At: at}, func(o *origin) []any {
		o.loopFolder = folder
		given := []any{o.Load(terms)}
		if list, ok := given[0].(*python.List); ok {
			given = list.Items()
		} else if name != "first_found" {
			python.Defined(given[0])
		}
		given = slices.DeleteFunc(slices.Clone(given), func(term any) bool { return term == value.Omitted{} })
		items := library.Invoke(o.lookups.Get(name), "with_"+name, &evaluator{origin: o}, python.Arguments{Positional: given})
		return python.Export(items).([]any)
	})
}

// lookup is the function lookup, query or q.
func (e *evaluator) lookup(function string, arguments python.Arguments) any {
	if len(arguments.Positional) == 0 {
		panic(python.Failf("%s needs the name of a lookup", function))
	}
	e.unrepeatable++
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
	text := python.Must(e.read("files", name)).Text
	if c.Flag("lstrip", false) {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	if c.Flag("rstrip", true) {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	}
	return text
}

func lookUpTemplate(e *evaluator, name string, c *builtin.Call) any {
	file := python.Must(e.read("templates", name))
	added := python.NewMap("template_path", name)
	for key, item := range python.Must(FileVariables(file.Path, python.Must(os.Stat(file.Path)))).All() {
		added.Set(key, e.Load(item))
	}
	for key, item := range python.Mapping(c.Or("template_vars", python.NewMap())).All() {
		added.Set(key, item)
	}
	given := settings{call: c}
	return e.within(overlay{added, e.scope}).run(wholeFile(file), reading{options: Options{
		TrimBlocks: c.Flag("trim_blocks", true), LstripBlocks: c.Flag("lstrip_blocks", false),
		VariableStart: given.text("variable_start_string", ""), VariableEnd: given.text("variable_end_string", ""),
		CommentStart: given.text("comment_start_string", ""), CommentEnd: given.text("comment_end_string", ""),
	}})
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
