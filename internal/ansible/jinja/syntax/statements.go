package syntax

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/text/source"
)

// body reads statements up to one of the tags in ends, and returns that tag's
// name with the rest of the tag unread.
func (p *parser) body(opener token, ends ...string) ([]Statement, string) {
	defer p.ascend(p.depth)
	p.descend()
	var body []Statement
	for {
		switch t := p.next(); t.kind {
		case tokenText:
			body = append(body, &Text{At(t.offset), t.text})
		case tokenOutput:
			body = append(body, &Output{p.at(), p.tuple(p.expression)})
			p.closeTag()
		case tokenBlock:
			tag := p.name()
			if tag.is(ends...) {
				return body, tag.text
			}
			body = append(body, p.statement(tag, ends))
			p.closeTag()
		default:
			if len(ends) > 0 {
				failf(opener.offset, "this %s is never closed with %s", opener.text, ends[len(ends)-1])
			}
			return body, ""
		}
	}
}

// block reads the end of an opening tag and the body that follows.
func (p *parser) block(opener token, ends ...string) ([]Statement, string) {
	p.accept(":")
	p.closeTag()
	return p.body(opener, append(ends, "end"+opener.text)...)
}

func (p *parser) statement(tag token, ends []string) Statement {
	switch tag.text {
	case "if":
		return p.ifTag(tag)
	case "for":
		return p.forTag(tag)
	case "set":
		return p.setTag(tag)
	case "with":
		return p.withTag(tag)
	case "macro":
		return p.macroTag(tag)
	case "include":
		return p.includeTag()
	case "import":
		return p.importTag()
	case "from":
		return p.fromTag()
	case "extends":
		p.template.Extends = true
		return &Extends{p.at(), p.fileName()}
	case "block":
		return p.blockTag(tag)
	case "call":
		return p.callTag(tag)
	case "print":
		return p.printTag(tag)
	case "autoescape":
		return p.autoescapeTag(tag)
	case "filter":
		capture := &Capture{At: At(tag.offset)}
		output := &Output{capture.At, p.filters(p.apply(capture, false))}
		capture.Body, _ = p.block(tag)
		return output
	}
	refuseTag(tag, ends)
	return nil
}

func refuseTag(tag token, ends []string) {
	switch {
	case tag.is("do"):
		failHint(tag.offset, "write {% set _ = … %}", `the tag "do" is not supported`)
	case tag.is("break", "continue"):
		failHint(tag.offset, "filter the loop: {% for x in items if … %}", "the tag %q is not supported", tag.text)
	case tag.is("trans", "debug"):
		failf(tag.offset, "the tag %q is not supported", tag.text)
	case tag.is("else", "elif", "endif", "endfor", "endset", "endwith", "endmacro", "endfilter", "endraw", "endblock", "endcall"):
		hint := "no block is open"
		if len(ends) > 0 {
			hint = "expected " + strings.Join(ends, " or ")
		}
		failHint(tag.offset, hint, "unexpected %s", tag.text)
	}
	known := append([]string{"if", "for", "set", "with", "macro", "include", "filter", "raw", "import", "from", "extends", "block", "call"}, ends...)
	failHint(tag.offset, source.Suggest(tag.text, known), "unknown tag %q", tag.text)
}

func (p *parser) ifTag(tag token) Statement {
	defer p.ascend(p.depth)
	p.descend()
	statement := &If{At: p.at(), Test: p.tuple(p.or)}
	var end string
	switch statement.Then, end = p.block(tag, "elif", "else"); end {
	case "elif":
		statement.Else = []Statement{p.ifTag(tag)}
	case "else":
		statement.Else, _ = p.block(tag)
	}
	return statement
}

func (p *parser) forTag(tag token) Statement {
	loop := &For{At: At(tag.offset), Target: p.tuple(p.target)}
	p.expect("in")
	loop.Items = p.tuple(p.or)
	if p.accept("if") {
		loop.Filter = p.expression()
	}
	loop.Recursive = p.accept("recursive")
	var end string
	first := p.index
	loop.Body, end = p.block(tag, "else")
	loop.HasState = loop.Recursive || slices.ContainsFunc(p.tokens[first:p.index], func(t token) bool { return t.text == "loop" || t.text == "scoped" })
	if end == "else" {
		loop.Else, _ = p.block(tag)
	}
	return loop
}

func (p *parser) target() Expr {
	defer p.ascend(p.depth)
	p.descend()
	if p.accept("(") {
		inner := p.tuple(p.target)
		p.expect(")")
		return inner
	}
	return &Name{p.at(), p.boundName()}
}

func (p *parser) boundName() string {
	name := p.name()
	if name.is("true", "True", "false", "False", "none", "None") {
		failf(name.offset, "cannot assign to %s", name.text)
	}
	p.template.Bound = append(p.template.Bound, name.text)
	return name.text
}

func (p *parser) setTag(tag token) Statement {
	set := &Set{At: p.at()}
	if p.second().is(".") {
		owner := &Name{set.At, p.name().text}
		p.next()
		set.Target = newAttribute(p.at(), owner, p.name().text)
	} else {
		set.Target = p.tuple(p.target)
	}
	if p.accept("=") {
		set.Value = p.tuple(p.expression)
		return set
	}
	if p.peek().kind != tokenClose && !p.peek().is("|") {
		p.unexpected(fmt.Sprintf("%q", "="))
	}
	capture := &Capture{At: set.At}
	set.Value = p.filters(capture)
	capture.Body, _ = p.block(tag)
	return set
}

func (p *parser) withTag(tag token) Statement {
	with := &With{At: At(tag.offset)}
	for p.peek().kind != tokenClose {
		if len(with.Assignments) > 0 {
			p.expect(",")
		}
		set := &Set{At: p.at(), Target: p.tuple(p.target)}
		p.expect("=")
		set.Value = p.expression()
		with.Assignments = append(with.Assignments, set)
	}
	with.Body, _ = p.block(tag)
	return with
}

func (p *parser) macroTag(tag token) Statement {
	macro := &Macro{At: p.at(), Name: p.boundName()}
	p.parameters(macro)
	p.macroBody(tag, macro)
	return macro
}

func (p *parser) parameters(macro *Macro) {
	p.expect("(")
	p.commaSeparated(")", func() {
		parameter := Keyword{At: p.at(), Name: p.boundName()}
		if p.accept("=") {
			parameter.Value = p.expression()
		}
		macro.Parameters = append(macro.Parameters, parameter)
	})
}

func (p *parser) macroBody(tag token, macro *Macro) {
	start := p.index
	macro.Body, _ = p.block(tag)
	uses := func(name string) bool {
		return slices.ContainsFunc(p.tokens[start:p.index], func(t token) bool { return t.is(name) }) &&
			!slices.ContainsFunc(macro.Parameters, func(parameter Keyword) bool { return parameter.Name == name })
	}
	macro.Varargs, macro.Kwargs, macro.Caller = uses("varargs"), uses("kwargs"), uses("caller")
	if macro.Caller {
		p.template.Bound = append(p.template.Bound, "caller")
	}
}
