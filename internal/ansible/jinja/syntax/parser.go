package syntax

import (
	"fmt"
	"slices"
	"strings"
)

// maxDepth bounds the height of a tree, and so the stack that evaluating it takes.
const maxDepth = 1000

// Parse reads a template. An error is an *Error.
func Parse(text string, options Options) (_ *Template, err error) {
	defer recoverError(&err)
	options, start := readHeader(text, options)
	// Jinja drops the last newline; Ansible puts it back if the result is text.
	body := text[start:]
	if trimmed, found := strings.CutSuffix(body, "\n"); found && !options.keepNewline {
		body = strings.TrimSuffix(trimmed, "\r")
	}
	l := &lexer{dialect: options.dialect(), text: text[:start+len(body)], start: start, offset: start}
	l.template()
	p := newParser(l)
	p.template.Options = options
	p.template.Body, _ = p.body(token{})
	p.template.TrailingNewlines = len(text[start:]) - len(strings.TrimRight(text[start:], "\n"))
	return p.template, nil
}

// ParseExpression reads a bare expression, as the template that outputs it.
func ParseExpression(text string) (_ *Template, err error) {
	defer recoverError(&err)
	l := &lexer{text: text}
	l.inside(0, nil)
	p := newParser(l)
	p.template.Body = []Statement{&Output{Value: p.expression()}}
	if p.peek().kind != tokenEOF {
		p.unexpected("the end of the expression")
	}
	return p.template, nil
}

// The lexer and parser unwind by panicking with an *Error, which goes no
// further than Parse and ParseExpression.
func failHint(offset int, hint, format string, args ...any) {
	panic(&Error{Offset: offset, Message: fmt.Sprintf(format, args...), Hint: hint})
}

func failf(offset int, format string, args ...any) { failHint(offset, "", format, args...) }

func recoverError(err *error) {
	switch caught := recover().(type) {
	case nil:
	case *Error:
		*err = caught
	default:
		panic(caught)
	}
}

type parser struct {
	tokens   []token
	index    int
	depth    int
	template *Template
}

func newParser(l *lexer) *parser {
	l.emit(tokenEOF, 0, nil)
	return &parser{tokens: l.tokens, template: &Template{}}
}

func (p *parser) peek() token { return p.tokens[p.index] }

func (p *parser) at() At { return At(p.peek().offset) }

func (p *parser) next() token {
	t := p.peek()
	p.index = min(p.index+1, len(p.tokens)-1)
	return t
}

func (t token) is(words ...string) bool {
	return (t.kind == tokenName || t.kind == tokenOperator) && slices.Contains(words, t.text)
}

func (p *parser) second() token { return p.tokens[min(p.index+1, len(p.tokens)-1)] }

func (p *parser) accept(word string) bool {
	found := p.peek().is(word)
	if found {
		p.next()
	}
	return found
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.unexpected(fmt.Sprintf("%q", word))
	}
}

func (p *parser) name() token {
	if p.peek().kind != tokenName {
		p.unexpected("a name")
	}
	return p.next()
}

func (p *parser) closeTag() {
	if p.peek().kind != tokenClose {
		p.unexpected("the end of the tag")
	}
	p.next()
}

func (p *parser) unexpected(wanted string) {
	t := p.peek()
	found, hint := fmt.Sprintf("%q", t.text), ""
	switch {
	case t.kind == tokenEOF:
		found = "the end"
	case t.kind == tokenString:
		found = "a string" // which might be a secret
	case t.is("="):
		hint = "compare with =="
	}
	failHint(t.offset, hint, "expected %s, found %s", wanted, found)
}

// descend counts one more level of the tree.
func (p *parser) descend() {
	if p.depth++; p.depth > maxDepth {
		failf(p.peek().offset, "this is nested too deeply")
	}
}

func (p *parser) ascend(depth int) { p.depth = depth }
