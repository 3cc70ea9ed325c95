package syntax

import (
	"slices"
	"strings"
)

// tuple reads one item, or several with commas between and no parentheses.
func (p *parser) tuple(item func() Expr) Expr {
	first := item()
	if !p.peek().is(",") {
		return first
	}
	list := &List{At: At(first.Offset()), Items: []Expr{first}, Tuple: true}
	for p.accept(",") && p.peek().kind != tokenClose && !p.peek().is(")", "in") {
		list.Items = append(list.Items, item())
	}
	return list
}

func (p *parser) expression() Expr {
	defer p.ascend(p.depth)
	p.descend()
	result := p.or()
	for at := p.at(); p.accept("if"); at = p.at() {
		p.descend()
		conditional := &Conditional{At: at, Then: result, Test: p.or()}
		if p.accept("else") {
			conditional.Else = p.expression()
		}
		result = conditional
	}
	return result
}

func (p *parser) binary(operand func() Expr, operators ...string) Expr {
	defer p.ascend(p.depth)
	left := operand()
	for p.peek().is(operators...) {
		p.descend()
		operator := p.next()
		left = &Binary{At(operator.offset), operator.text, left, operand()}
	}
	return left
}

func (p *parser) or() Expr      { return p.binary(p.and, "or") }
func (p *parser) and() Expr     { return p.binary(p.not, "and") }
func (p *parser) sum() Expr     { return p.binary(p.concat, "+", "-") }
func (p *parser) concat() Expr  { return p.binary(p.product, "~") }
func (p *parser) product() Expr { return p.binary(p.power, "*", "/", "//", "%") }

// Unlike Python's, Jinja's ** groups to the left and binds less than a sign.
func (p *parser) power() Expr { return p.binary(p.filtered, "**") }

func (p *parser) filtered() Expr { return p.filters(p.unary()) }

func (p *parser) not() Expr {
	defer p.ascend(p.depth)
	if at := p.at(); p.accept("not") {
		p.descend()
		return &Unary{at, "not", p.not()}
	}
	return p.comparison()
}

func (p *parser) comparison() Expr {
	first := p.sum()
	chain := &Compare{At: p.at(), Operands: []Expr{first}}
	for {
		switch {
		case p.peek().is("==", "!=", "<", "<=", ">", ">=", "in"):
			chain.Operators = append(chain.Operators, p.next().text)
		case p.peek().is("not") && p.second().is("in"):
			p.index += 2
			chain.Operators = append(chain.Operators, "not in")
		case len(chain.Operators) == 0:
			return first
		default:
			return chain
		}
		chain.Operands = append(chain.Operands, p.sum())
	}
}

func (p *parser) unary() Expr {
	defer p.ascend(p.depth)
	if p.peek().is("-", "+") {
		p.descend()
		sign := p.next()
		return &Unary{At(sign.offset), sign.text, p.unary()}
	}
	return p.postfix(p.primary())
}

func (p *parser) primary() Expr {
	at := p.at()
	switch t := p.peek(); {
	case t.kind == tokenNumber:
		return &Literal{at, p.next().value}
	case t.kind == tokenString:
		var text strings.Builder
		for p.peek().kind == tokenString {
			text.WriteString(p.next().value.(string))
		}
		return &Literal{at, text.String()}
	case p.accept("true") || p.accept("True"):
		return &Literal{at, true}
	case p.accept("false") || p.accept("False"):
		return &Literal{at, false}
	case p.accept("none") || p.accept("None"):
		return &Literal{at, nil}
	case t.kind == tokenName:
		return &Name{at, p.next().text}
	case p.accept("("):
		if p.accept(")") {
			return &List{At: at, Tuple: true}
		}
		inner := p.tuple(p.expression)
		p.expect(")")
		return inner
	case p.accept("["):
		list := &List{At: at}
		p.commaSeparated("]", func() { list.Items = append(list.Items, p.expression()) })
		return list
	case p.accept("{"):
		return p.dict(at)
	}
	p.unexpected("an expression")
	return nil
}

func (p *parser) dict(at At) Expr {
	if p.peek().is("{") {
		failHint(at.Offset(), "name the variable without braces", "{{ }} cannot be used inside an expression")
	}
	dict := &Dict{At: at}
	p.commaSeparated("}", func() {
		dict.Keys = append(dict.Keys, p.expression())
		p.expect(":")
		dict.Values = append(dict.Values, p.expression())
	})
	return dict
}

func (p *parser) commaSeparated(closer string, item func()) {
	for !p.accept(closer) {
		item()
		if !p.accept(",") {
			p.expect(closer)
			return
		}
	}
}

func (p *parser) postfix(of Expr) Expr {
	defer p.ascend(p.depth)
	for {
		p.descend()
		switch at := p.at(); {
		case p.accept("."):
			if p.peek().kind == tokenNumber {
				of = &Index{at, of, p.primary()}
			} else {
				of = newAttribute(at+1, of, p.name().text)
			}
		case p.accept("["):
			of = p.subscript(at, of)
			p.expect("]")
		case p.peek().is("("):
			call := &Call{At(of.Offset()), of, p.arguments()}
			p.template.Calls = append(p.template.Calls, call)
			of = call
		default:
			return of
		}
	}
}

func (p *parser) subscript(at At, of Expr) Expr {
	bound := func() Expr {
		if p.peek().is(":", "]") {
			return nil
		}
		return p.expression()
	}
	slice := &Slice{At: at, Of: of}
	if !p.peek().is(":") {
		slice.Start = p.expression()
	}
	if !p.accept(":") {
		return &Index{at, of, slice.Start}
	}
	slice.Stop = bound()
	if p.accept(":") {
		slice.Step = bound()
	}
	return slice
}

func (p *parser) arguments() Arguments {
	var a Arguments
	if !p.accept("(") {
		return a
	}
	p.commaSeparated(")", func() {
		switch at := p.at(); {
		case a.SpreadKeywords != nil:
			failf(at.Offset(), "no argument may follow a ** argument")
		case p.accept("**"):
			a.SpreadKeywords = p.expression()
		case a.Spread == nil && p.accept("*"):
			a.Spread = p.expression()
		case p.peek().kind == tokenName && p.second().is("="):
			name := p.next().text
			p.next()
			if slices.ContainsFunc(a.Keywords, func(k Keyword) bool { return k.Name == name }) {
				failf(at.Offset(), "the argument %q is given twice", name)
			}
			a.Keywords = append(a.Keywords, Keyword{at, name, p.expression()})
		case a.Spread != nil || a.Keywords != nil:
			failf(at.Offset(), "an argument without a name cannot follow a named or * argument")
		default:
			a.Positional = append(a.Positional, p.expression())
		}
	})
	return a
}

func (p *parser) filters(input Expr) Expr {
	defer p.ascend(p.depth)
	for {
		p.descend()
		switch {
		case p.accept("|"):
			input = p.apply(input, false)
		case p.accept("is"):
			input = p.test(input)
		default:
			return input
		}
	}
}

func (p *parser) apply(input Expr, test bool) *Apply {
	apply := &Apply{At: p.at(), Input: input, Test: test, Name: p.name().text}
	for p.accept(".") {
		apply.Name += "." + p.name().text
	}
	t := p.peek()
	bare := t.kind == tokenNumber || t.kind == tokenString || t.is("[", "{") ||
		t.kind == tokenName && !t.is("else", "or", "and")
	if test && bare {
		apply.Positional = []Expr{p.postfix(p.primary())}
	} else {
		apply.Arguments = p.arguments()
	}
	p.template.Calls = append(p.template.Calls, apply)
	return apply
}

func (p *parser) test(input Expr) Expr {
	if at := p.at(); p.accept("not") {
		return &Unary{at, "not", p.apply(input, true)}
	}
	return p.apply(input, true)
}
