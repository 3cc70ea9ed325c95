package yamlfile

import (
	"fmt"
	"regexp"
	"sort"
	"strconv"
	"strings"

	"rdmarun/internal/text/source"
)

const (
	unclosedQuote   = "found unexpected end of stream"
	missingComma    = "did not find expected ',' or"
	missingFlowItem = "did not find expected node content"
)

// parserError is an error of the parser. Its line is where the enclosing
// construct began, which may be far above the mistake.
type parserError struct {
	line int
	text string
}

var parserErrorForm = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)

// parserErrorIn parses lines. The blank line it puts first makes the parser name a
// line even for what begins on the first.
func parserErrorIn(lines []string, suffix string) parserError {
	_, err := decode("\n" + strings.Join(lines, "\n") + "\n" + suffix)
	if err == nil {
		return parserError{}
	}
	parts := parserErrorForm.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // 0 when no line is named
	return parserError{line, parts[2]}
}

// syntaxProblem finds the mistake in a text that does not parse: it is on the
// last line of the shortest beginning that draws the same message.
func syntaxProblem(file *source.File, text string) source.Problem {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	whole := parserErrorIn(lines, "")
	inBrackets, suffix := strings.HasPrefix(whole.text, missingComma), ""
	if inBrackets {
		suffix = "," // so that merely stopping inside the brackets draws another message
	}
	index := sort.Search(len(lines), func(i int) bool { return parserErrorIn(lines[:i+1], suffix) == whole })
	at := source.Position{File: file, Line: min(index+1, len(lines))}
	if inBrackets && index == len(lines) {
		at.Line = max(min(whole.line, len(lines)), 1)
		return source.Problem{At: at, Message: "a bracket opened on this line is never closed"}
	}
	if before := parserErrorIn(lines[:at.Line-1], ""); before.text == unclosedQuote && whole.text != unclosedQuote && !strings.Contains(whole.text, "escape") {
		return source.Problem{At: source.Position{File: file, Line: before.line - 1},
			Message: fmt.Sprintf("a quote opened on this line runs on to line %d", at.Line), Hint: "is its closing quote missing?"}
	}
	if problem, found := visibleCause(at, lines[at.Line-1]); found {
		return problem
	}
	// A colon without a real space after it starts text, which fails only on a later line.
	for above := at.Line - 1; above > 0; above-- {
		if key, _, found := strings.Cut(lines[above-1], ":\u00a0"); found && !strings.ContainsAny(key, `:#"'`) {
			return source.Problem{At: source.Position{File: file, Line: above, Column: columnOf(key, len(key)) + 1}, Message: noBreakSpace}
		}
	}
	message, hint := explain(whole, lines[at.Line-1])
	return source.Problem{At: at, Message: message, Hint: hint}
}

var textAfterQuote = regexp.MustCompile(`(?:^\s*-|:)\s+(?:"[^"]*"|'[^']*')\s*[^\s#:,\]}]`)

// explain puts the parser's message in the user's terms.
func explain(c parserError, line string) (message, hint string) {
	has := func(part string) bool { return strings.Contains(c.text, part) }
	switch {
	case has(unclosedQuote):
		return "a quote opened on this line is never closed", ""
	case has(missingComma):
		return "a comma or a closing bracket is missing on this line or before it", fmt.Sprintf("the bracket was opened on line %d", c.line)
	case has("escape") || has("hexdecimal"):
		return "a backslash in double quotes starts an escape that YAML does not know", `use single quotes, or write \\`
	case has("mapping values are not allowed"):
		return `YAML does not allow ": " here`, "put a value that holds a colon and a space in quotes; otherwise check this line's indentation and the colon on the line above"
	case has("could not find expected ':'"):
		return `this line should be "key: value"`, "a space must follow the colon"
	case has("unknown anchor") || has("alphabetic or numeric character"):
		return "YAML reads * and & as an alias and an anchor: " + c.text, "if this is text, put it in quotes"
	case has("cannot start any token"):
		return "a value cannot start with @, % or ` unless it is in quotes", ""
	case textAfterQuote.MatchString(line):
		return "text follows a closing quote", "put the whole value in quotes of the other kind"
	case has("did not find expected key") || has("did not find expected '-'") || has("document start"):
		return "this line does not fit the list or mapping above it", "check its indentation, and whether it needs a leading dash"
	case has(missingFlowItem):
		return "a value or a closing bracket is missing", ""
	}
	return "invalid YAML: " + c.text, ""
}
