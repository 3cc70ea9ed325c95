package jinja

import (
	"slices"
	"strings"

	"rdmarun/internal/ansible/jinja/builtin"
	"rdmarun/internal/ansible/jinja/python"
	"rdmarun/internal/ansible/jinja/syntax"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/text/source"
)

// Check returns the mistakes in the Templates within v that show without their
// variables: bad syntax, and names and arguments that are not supported.
func Check(v any) source.Problems {
	var problems source.Problems
	switch v := v.(type) {
	case value.Template:
		return check(v, inPlaybook())
	case []any:
		for _, item := range v {
			problems = append(problems, Check(item)...)
		}
	case *value.Dict:
		for key, item := range v.All() {
			problems = append(append(problems, Check(key)...), Check(item)...)
		}
	}
	return problems
}

// CheckFile is Check for a template file that is read with options, and for the
// files that it names outright. One that is missing may yet be written.
func CheckFile(root *source.File, options Options, files Files) (problems source.Problems) {
	seen := map[string]bool{}
	var visit func(*source.File, Options)
	visit = func(file *source.File, options Options) {
		if seen[file.Path] {
			return
		}
		seen[file.Path] = true
		template, how := wholeFile(file), reading{options: options}
		if found := check(template, how); found != nil {
			problems = append(problems, found...)
			return
		}
		tree := parse(&template, how)
		for _, named := range tree.Files {
			if name, ok := constant(named).(string); ok {
				if next, err := (&evaluation{files: files}).readTemplate(name, root); err == nil {
					visit(next, tree.Options)
				}
			}
		}
	}
	visit(root, options)
	return problems
}

// CheckExpression is Check for a condition or an expression without braces.
func CheckExpression(expression value.Template) source.Problems {
	how := conditionReading(expression.Text)
	if problems := check(expression, how); problems != nil || how.bare {
		return problems
	}
	for _, statement := range parse(&expression, how).Body {
		if text, ok := statement.(*syntax.Text); ok && strings.TrimSpace(python.Text(text.Value)) != "" {
			return source.Problems{{At: expression.At, Message: "{{ }} cannot be used inside an expression", Hint: withoutBraces}}
		}
	}
	return nil
}

func check(template value.Template, how reading) source.Problems {
	var tree *syntax.Template
	if failure := python.Catch(func() { tree = parse(&template, how) }); failure != nil {
		return source.Problems{problem(failure)}
	}
	var problems source.Problems
	for _, node := range tree.Calls {
		var failure *python.Failure
		switch n := node.(type) {
		case *syntax.Apply:
			failure = checkApply(n)
		case *syntax.Call:
			failure = checkCall(n, tree.Bound)
		}
		if failure != nil {
			problems = append(problems, problem(locate(failure, &template, node.Offset())))
		}
	}
	return problems
}

func checkApply(n *syntax.Apply) *python.Failure {
	if failure := checkFunction(tableOf(n), n.Name, n.Arguments); failure != nil || n.Test || spreads(n.Arguments) {
		return failure
	}
	return library.CheckDelegation(n.Name, constants(n.Arguments))
}

func checkCall(n *syntax.Call, bound []string) *python.Failure {
	switch callee := n.Callee.(type) {
	case *syntax.Name:
		if slices.Contains(bound, callee.Name) || callee.Name == "loop" {
			return nil
		}
		if isLookup(callee.Name) {
			return checkLookup(n.Arguments)
		}
		failure := checkFunction(library.Globals, callee.Name, n.Arguments)
		if hint := source.Suggest(callee.Name, append([]string{"lookup", "query"}, bound...)); failure != nil && hint != "" && !library.Globals.Has(callee.Name) {
			failure.Hinting(hint)
		}
		return failure
	case *syntax.Attribute:
		if slices.Contains([]string{"cycle", "changed", "next", "reset"}, callee.Name) { // of loop and cycler
			return nil
		}
		if owner, ok := callee.Of.(*syntax.Name); ok && slices.Contains(bound, owner.Name) { // perhaps an imported file
			return nil
		}
		_, failure := library.Methods.Find(callee.Name)
		return failure
	}
	return nil
}

func checkLookup(arguments syntax.Arguments) *python.Failure {
	if len(arguments.Positional) == 0 {
		return nil
	}
	name, known := constant(arguments.Positional[0]).(string)
	if !known {
		return nil
	}
	arguments.Positional = arguments.Positional[1:]
	return checkFunction(lookups, name, arguments)
}

func checkFunction(table builtin.Table, name string, arguments syntax.Arguments) *python.Failure {
	function, failure := table.Find(name)
	if failure != nil || spreads(arguments) {
		return failure
	}
	return function.CheckConstants(name, constants(arguments))
}

func spreads(arguments syntax.Arguments) bool {
	return arguments.Spread != nil || arguments.SpreadKeywords != nil
}

// constants returns the values of the arguments that are literals, and nil for the rest.
func constants(arguments syntax.Arguments) python.Arguments {
	known := python.Arguments{Keywords: &value.Dict{}}
	for _, argument := range arguments.Positional {
		known.Positional = append(known.Positional, constant(argument))
	}
	for _, keyword := range arguments.Keywords {
		known.Keywords.Set(keyword.Name, constant(keyword.Value))
	}
	return known
}

// constant leaves out a string with markup, which a condition or lookup would evaluate.
func constant(node syntax.Expr) any {
	if literal, ok := node.(*syntax.Literal); ok && !value.HasTemplate(value.Authored(value.Text(literal.Value), source.Position{})) {
		return literal.Value
	}
	return nil
}
