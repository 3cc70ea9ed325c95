package syntax

import "strings"

// context reads "with context" or "without context", if either follows.
func (p *parser) context(absent bool) bool {
	if !p.atContext() {
		return absent
	}
	with := p.next().is("with")
	p.next()
	return with
}

func (p *parser) atContext() bool { return p.peek().is("with", "without") && p.second().is("context") }

func (p *parser) includeTag() Statement {
	include := &Include{At: p.at(), Name: p.fileName()}
	if include.IgnoreMissing = p.accept("ignore"); include.IgnoreMissing {
		p.expect("missing")
	}
	include.WithoutContext = !p.context(true)
	return include
}

func (p *parser) importTag() Statement {
	statement := &Import{At: p.at(), Name: p.fileName()}
	p.expect("as")
	statement.As = p.boundName()
	statement.WithContext = p.context(false)
	return statement
}

func (p *parser) fromTag() Statement {
	statement := &Import{At: p.at(), Name: p.fileName()}
	p.expect("import")
	for more := true; more && !p.atContext(); more = p.accept(",") {
		member := Member{At: p.at(), Name: p.boundName()}
		if strings.HasPrefix(member.Name, "_") {
			failf(member.Offset(), "a name that starts with _ cannot be imported")
		}
		if member.As = member.Name; p.accept("as") {
			member.As = p.boundName()
		}
		statement.Members = append(statement.Members, member)
	}
	statement.WithContext = p.context(false)
	return statement
}

func (p *parser) blockTag(tag token) Statement {
	block := &Block{At: p.at(), Name: p.name().text}
	block.Scoped, block.Required = p.accept("scoped"), p.accept("required")
	if p.template.Blocks[block.Name] != nil {
		failf(block.Offset(), "the block %q is defined twice", block.Name)
	}
	if p.template.Blocks == nil {
		p.template.Blocks = map[string]*Block{}
	}
	p.template.Blocks[block.Name] = block
	p.template.Bound = append(p.template.Bound, "self", "super")
	block.Body, _ = p.block(tag)
	p.accept(block.Name)
	return block
}

// callTag reads a call block as the output of a call with the argument caller.
func (p *parser) callTag(tag token) Statement {
	caller := &Macro{At: At(tag.offset), Name: "caller"}
	if p.peek().is("(") {
		p.parameters(caller)
	}
	call, ok := p.expression().(*Call)
	if !ok {
		failf(tag.offset, "a call block needs a macro to call, such as {%% call name() %%}")
	}
	p.macroBody(tag, caller)
	call.Keywords = append(call.Keywords, Keyword{At: caller.At, Name: "caller", Value: caller})
	return &Output{caller.At, call}
}

func (p *parser) printTag(tag token) Statement {
	group := &With{At: At(tag.offset)}
	for more := true; more; more = p.accept(",") {
		group.Body = append(group.Body, &Output{p.at(), p.expression()})
	}
	return group
}

// autoescapeTag takes only false, which changes nothing.
func (p *parser) autoescapeTag(tag token) Statement {
	if !p.accept("false") && !p.accept("False") {
		failHint(tag.offset, "use the filter escape", "autoescape is supported only as false")
	}
	group := &With{At: At(tag.offset)}
	group.Body, _ = p.block(tag)
	return group
}

func (p *parser) fileName() Expr {
	name := p.expression()
	p.template.Files = append(p.template.Files, name)
	return name
}
