package syntax

import (
	"regexp"
	"strings"
	"unicode"
)

type tokenKind int

const (
	tokenEOF tokenKind = iota
	tokenText
	tokenOutput // {{
	tokenBlock  // {%
	tokenClose  // }} or %}
	tokenName
	tokenOperator
	tokenNumber
	tokenString
)

type token struct {
	kind   tokenKind
	offset int
	text   string
	value  any // of a number or string
}

type lexer struct {
	dialect
	text   string
	start  int // of the body, after any header
	offset int
	tokens []token
}

func (l *lexer) rest() string { return l.text[l.offset:] }

func (l *lexer) skip(prefix string) bool {
	found := strings.HasPrefix(l.rest(), prefix)
	if found {
		l.offset += len(prefix)
	}
	return found
}

func (l *lexer) skipSpace() {
	l.offset = len(l.text) - len(strings.TrimLeftFunc(l.rest(), unicode.IsSpace))
}

// emit makes a token of the next size bytes.
func (l *lexer) emit(kind tokenKind, size int, value any) {
	l.tokens = append(l.tokens, token{kind, l.offset, l.rest()[:size], value})
	l.offset += size
}

func (l *lexer) template() {
	for l.offset < len(l.text) {
		at, tag := l.nextTag()
		if tag == nil {
			l.textUpTo(at, "+")
			return
		}
		sign := signAt(l.text[at+len(tag.open):])
		if tag == &l.output && sign == "" {
			l.textUpTo(at, "+")
		} else {
			l.textUpTo(at, sign)
		}
		switch tag {
		case &l.comment:
			l.commentTag(len(tag.open) + len(sign))
		case &l.output:
			l.emit(tokenOutput, len(tag.open)+len(sign), nil)
			l.inside(at, tag)
		default:
			if !l.rawBlock(len(tag.open) + len(sign)) {
				l.emit(tokenBlock, len(tag.open)+len(sign), nil)
				l.inside(at, tag)
			}
		}
	}
}

func signAt(text string) string {
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		return text[:1]
	}
	return ""
}

// nextTag finds the first opening delimiter, the longest if several start there.
func (l *lexer) nextTag() (int, *delimiters) {
	for at := l.offset; at < len(l.text); at++ {
		var found *delimiters
		for _, tag := range [...]*delimiters{&l.output, &l.block, &l.comment} {
			if strings.HasPrefix(l.text[at:], tag.open) && (found == nil || len(tag.open) > len(found.open)) {
				found = tag
			}
		}
		if found != nil {
			return at, found
		}
	}
	return len(l.text), nil
}

// textUpTo emits the text before a tag, less the space that the tag's sign removes.
func (l *lexer) textUpTo(end int, sign string) {
	text := l.text[l.offset:end]
	if sign == "-" {
		text = strings.TrimRightFunc(text, unicode.IsSpace)
	} else if sign == "" && l.LstripBlocks {
		line := strings.LastIndexByte(text, '\n') + 1
		startsLine := line > 0 || l.offset == l.start || l.text[l.offset-1] == '\n'
		if startsLine && strings.TrimSpace(text[line:]) == "" {
			text = text[:line]
		}
	}
	if text = unixNewlines(text); l.Newline != "" {
		text = strings.ReplaceAll(text, "\n", l.Newline)
	}
	if text != "" {
		l.tokens = append(l.tokens, token{kind: tokenText, offset: l.offset, text: text})
	}
	l.offset = end
}

func unixNewlines(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// trimAfter drops the space after a block or comment that closed with sign.
func (l *lexer) trimAfter(sign string) {
	if sign == "-" {
		l.skipSpace()
	} else if sign == "" && l.TrimBlocks && !l.skip("\r\n") {
		l.skip("\n")
	}
}

func (l *lexer) commentTag(openSize int) {
	body, _, found := strings.Cut(l.rest()[openSize:], l.comment.close)
	if !found {
		failHint(l.offset, "for a literal "+l.comment.open+", wrap it in {% raw %} and {% endraw %}",
			"this comment is never closed with %s", l.comment.close)
	}
	l.offset += openSize + len(body) + len(l.comment.close)
	l.trimAfter(signAt(body[max(len(body)-1, 0):]))
}

// rawBlock reads {% raw %}…{% endraw %} if that is what comes next.
func (l *lexer) rawBlock(openSize int) bool {
	at := l.offset
	l.offset += openSize
	l.skipSpace()
	isRaw := l.skip("raw")
	l.skipSpace()
	switch {
	case isRaw && l.skip("-"+l.block.close):
		l.skipSpace()
	case isRaw && l.skip(l.block.close):
	default:
		l.offset = at
		return false
	}
	endTag, err := regexp.Compile(regexp.QuoteMeta(l.block.open) + `([-+]?)\s*endraw\s*([-+]?)` + regexp.QuoteMeta(l.block.close))
	if err != nil {
		failf(at, "the block delimiters are not valid UTF-8")
	}
	rest, base := l.rest(), l.offset
	found := endTag.FindStringSubmatchIndex(rest)
	if found == nil {
		failf(at, "this raw block is never closed with endraw")
	}
	l.textUpTo(base+found[0], rest[found[2]:found[3]])
	l.offset = base + found[1]
	l.trimAfter(rest[found[4]:found[5]])
	return true
}

// inside reads the tokens of the tag that opened at at, or of a bare
// expression if tag is nil.
func (l *lexer) inside(at int, tag *delimiters) {
	brackets := 0
	for {
		l.skipSpace()
		switch {
		case l.offset == len(l.text) && tag == nil:
			return
		case l.offset == len(l.text):
			failf(at, "this %s is never closed with %s", tag.open, tag.close)
		case brackets <= 0 && tag != nil && l.closeTag(tag):
			return
		}
		l.word(l.RawStrings && tag == &l.output)
		if last := l.tokens[len(l.tokens)-1]; last.kind == tokenOperator {
			switch last.text {
			case "{":
				brackets++
			case "}":
				brackets--
			}
		}
	}
}

func (l *lexer) closeTag(tag *delimiters) bool {
	sign := ""
	if !strings.HasPrefix(l.rest(), tag.close) {
		sign = signAt(l.rest())
	}
	if !strings.HasPrefix(l.rest()[len(sign):], tag.close) || sign == "+" && tag == &l.output {
		return false
	}
	l.emit(tokenClose, len(sign)+len(tag.close), nil)
	if tag == &l.block || sign == "-" {
		l.trimAfter(sign)
	}
	return true
}
