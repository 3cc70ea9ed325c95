package inventory

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/hostlist"
	"rdmarun/internal/text/source"
)

// term is one part of a pattern. It has a place if it comes from an @FILE.
type term struct {
	text string
	at   source.Position
}

func (t term) isFilter() bool { return t.text[0] == '&' || t.text[0] == '!' }

// Match returns the hosts that a play's pattern or a limit selects, and the
// parts of it that name no host or group.
func (inv *Inventory) Match(pattern string) (hosts []string, unmatched []Unmatched, err error) {
	terms, err := termsOf(pattern)
	if err != nil {
		return nil, nil, err
	}
	inv.growth.hold()
	defer inv.growth.release()
	// Whatever their order, unions come first, then intersections and exclusions.
	unions := slices.DeleteFunc(slices.Clone(terms), term.isFilter)
	if len(unions) == 0 {
		hosts = slices.Clone(inv.groups[allGroup].members())
	}
	var excluded []string
	for _, t := range append(unions, lists.Filter(terms, term.isFilter)...) {
		body := t.text
		if t.isFilter() {
			body = body[1:]
		}
		if body == "" {
			return nil, nil, fmt.Errorf("in the host pattern %q, a name must follow %s without a space", pattern, t.text)
		}
		found, err := inv.matchTerm(body)
		if err != nil {
			return nil, nil, fmt.Errorf("host pattern %q: %w", body, err)
		}
		for _, name := range found.unmatched {
			unmatched = append(unmatched, Unmatched{Name: name, At: t.at, Excluded: t.text[0] == '!' || falseExclusion.MatchString(t.text)})
		}
		switch t.text[0] {
		case '!':
			excluded = append(excluded, found.hosts...)
		case '&':
			selected := lists.Set(found.hosts)
			hosts = slices.DeleteFunc(hosts, func(name string) bool { return !selected[name] })
		default:
			hosts = append(hosts, found.hosts...)
		}
	}
	isExcluded := lists.Set(excluded)
	return lists.Distinct(slices.DeleteFunc(hosts, func(name string) bool { return isExcluded[name] })), unmatched, nil
}

// termsOf splits a pattern, and puts the lines of FILE in the place of @FILE or !@FILE.
func termsOf(pattern string) ([]term, error) {
	var terms []term
	for _, text := range splitPattern(pattern) {
		sign, path, isFile := strings.Cut(text, "@")
		if !isFile || sign != "" && sign != "!" {
			terms = append(terms, term{text: text})
			continue
		}
		file, err := source.ReadText(path)
		if err != nil {
			return nil, err
		}
		if problem, found := source.NotText(file); found {
			return nil, problem
		}
		before, at := len(terms), source.Position{File: file}
		for line := range strings.Lines(file.Text) {
			at.Line++
			line, _, _ = strings.Cut(line, "#")
			for _, text := range splitPattern(line) {
				terms = append(terms, term{sign + text, at})
			}
			if len(terms) > mostMentions {
				return nil, fmt.Errorf("%s has more than %d names, which is the limit", path, mostMentions)
			}
		}
		if len(terms) == before {
			return nil, fmt.Errorf("%s names no hosts", path)
		}
	}
	if len(terms) == 0 {
		return nil, errors.New("the host pattern is empty")
	}
	return terms, nil
}

// splitPattern cuts at commas, colons and spaces, but not inside brackets, an
// IPv6 address or the path of an @FILE.
func splitPattern(pattern string) []string {
	const opening, closing = "[({", "])}"
	var terms []string
	for _, part := range hostlist.SplitFunc(pattern, opening, closing, func(r rune) bool { return r == ',' }) {
		if strings.HasPrefix(strings.TrimPrefix(part, "!"), "@") || isIPv6(strings.TrimLeft(part, "&!")) {
			terms = append(terms, part)
		} else {
			terms = append(terms, hostlist.SplitFunc(part, opening, closing, func(r rune) bool { return r == ':' || unicode.IsSpace(r) })...)
		}
	}
	return terms
}
