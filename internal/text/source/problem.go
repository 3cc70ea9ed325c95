package source

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
)

// Problem is one mistake in the user's input.
type Problem struct {
	At      Position
	Message string
	// Hint says what to do next, as Suggest does.
	Hint string
	// Warning marks a problem that does not stop the run.
	Warning bool
	// Unsupported marks what Ansible has and rdmarun lacks, as against a mistake.
	Unsupported bool
	// Outage marks a failure of something that the run depends on, such as Slurm, as against a mistake.
	Outage bool
}

// Unsupportedf returns a problem with something that Ansible has and rdmarun lacks.
func Unsupportedf(at Position, format string, args ...any) Problem {
	return Problem{At: at, Message: fmt.Sprintf(format, args...), Unsupported: true}
}

// IsUnsupported reports whether all that err tells of is marked Unsupported.
func IsUnsupported(err error) bool {
	switch err := err.(type) { //nolint:errorlint // It unwraps by itself, to see every branch.
	case Problem:
		return err.Unsupported
	case interface{ Unwrap() error }:
		return IsUnsupported(err.Unwrap())
	case interface{ Unwrap() []error }:
		return !slices.ContainsFunc(err.Unwrap(), func(part error) bool { return !IsUnsupported(part) })
	}
	return false
}

// Error returns the problem on one line.
func (p Problem) Error() string {
	text := p.At.masked(p.Message)
	if p.At.File != nil {
		text = p.At.String() + ": " + text
	}
	if p.Hint != "" {
		text += " (" + p.Hint + ")"
	}
	return text
}

// secretValue finds the value in lines such as "ansible_password: hunter2".
var secretValue = regexp.MustCompile(`(?i)((?:pass|password|passphrase|secret|token)["']?\s*[:=]\s*)\S.*`)

// masked masks what a message repeats of the value on a decrypted line. A
// file that does not parse has no values that could be masked later.
func (p Position) masked(message string) string {
	if p.File == nil || !p.File.Secret {
		return message
	}
	line, _ := p.lineText()
	for _, found := range lineWord.FindAllString(line[strings.IndexAny(line, ":=")+1:], -1) {
		if !strings.HasPrefix(found, "{{") {
			message = regexp.MustCompile(`(^|\W)`+regexp.QuoteMeta(strings.ToValidUTF8(found, ""))+`($|\W)`).ReplaceAllString(message, "$1********$2")
		}
	}
	return message
}

var lineWord = regexp.MustCompile(`\{\{.*?\}\}|\w{4,}`)

// Detail returns the problem with its line quoted and its column marked.
func (p Problem) Detail() string {
	var out strings.Builder
	if p.At.File != nil {
		out.WriteString(p.At.String() + ": ")
	}
	out.WriteString(p.At.masked(p.Message))
	if line, ok := p.At.lineText(); ok && !p.At.File.Secret {
		line = secretValue.ReplaceAllString(strings.ReplaceAll(line, "\t", " "), "$1********")
		fmt.Fprintf(&out, "\n%5d | %s", p.At.Line, line)
		if p.At.Column > 0 {
			fmt.Fprintf(&out, "\n      | %*s", p.At.Column, "^")
		}
	}
	if p.Hint != "" {
		out.WriteString("\n      " + p.Hint)
	}
	return out.String()
}

// Problems gathers mistakes so that they are reported together.
type Problems []Problem

// Addf adds a mistake.
func (ps *Problems) Addf(at Position, format string, args ...any) {
	ps.AddWithHint(at, "", format, args...)
}

// Warnf adds a warning.
func (ps *Problems) Warnf(at Position, format string, args ...any) {
	ps.WarnWithHint(at, "", format, args...)
}

// AddWithHint adds a mistake, and what to do about it.
func (ps *Problems) AddWithHint(at Position, hint, format string, args ...any) {
	*ps = append(*ps, Problem{At: at, Message: fmt.Sprintf(format, args...), Hint: hint})
}

// WarnWithHint adds a warning, and what to do about it.
func (ps *Problems) WarnWithHint(at Position, hint, format string, args ...any) {
	*ps = append(*ps, Problem{At: at, Message: fmt.Sprintf(format, args...), Hint: hint, Warning: true})
}

// Add adds err, if there is one. What lacks a place of its own is put at at.
func (ps *Problems) Add(at Position, err error) {
	if err == nil {
		return
	}
	found, ok := errors.AsType[Problems](err)
	if !ok {
		one, ok := errors.AsType[Problem](err)
		if !ok {
			one = Problem{Message: err.Error()}
		}
		found = Problems{one}
	}
	for _, problem := range found {
		if problem.At.File == nil {
			problem.At = at
		}
		*ps = append(*ps, problem)
	}
}

// Err returns the problems as an error, or nil if all are warnings.
func (ps Problems) Err() error {
	if slices.ContainsFunc(ps, func(p Problem) bool { return !p.Warning }) {
		return ps
	}
	return nil
}

// Sorted returns the problems in file order, each once.
func (ps Problems) Sorted() Problems {
	sorted := slices.Clone(ps)
	compare := func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.At.Path(), b.At.Path()), cmp.Compare(a.At.Line, b.At.Line),
			cmp.Compare(a.At.Column, b.At.Column), cmp.Compare(a.Message, b.Message))
	}
	slices.SortStableFunc(sorted, compare)
	return slices.CompactFunc(sorted, func(a, b Problem) bool { return compare(a, b) == 0 })
}

// Error returns the problems on one line.
func (ps Problems) Error() string {
	return strings.Join(lists.Map(ps, Problem.Error), "; ")
}
