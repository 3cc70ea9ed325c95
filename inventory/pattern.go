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

// Match returns the hosts that a play's pattern or a limit selects, and the
// terms of it that name no host or group.
func (inv *Inventory) Match(pattern string) (hosts, unmatched []string, err error) {
	terms, err := termsOf(pattern)
	if err != nil {
		return nil, nil, err
	}
	// Whatever their order, unions come first, then intersections and exclusions.
	isFilter := func(term string) bool { return term[0] == '&' || term[0] == '!' }
	unions := slices.DeleteFunc(slices.Clone(terms), isFilter)
	filters := lists.Filter(terms, isFilter)
	if len(unions) == 0 {
		hosts = inv.Hosts()
	}
	for _, term := range append(unions, filters...) {
		body := term
		if isFilter(term) {
			body = term[1:]
		}
		if body == "" {
			return nil, nil, fmt.Errorf("in the host pattern %q, a name must follow %s without a space", pattern, term)
		}
		found, err := inv.matchTerm(body)
		if err != nil {
			return nil, nil, fmt.Errorf("host pattern %q: %w", body, err)
		}
		unmatched = append(unmatched, found.unmatched...)
		if !isFilter(term) {
			hosts = append(hosts, found.hosts...)
			continue
		}
		selected := lists.Set(found.hosts)
		hosts = slices.DeleteFunc(hosts, func(name string) bool { return selected[name] == (term[0] == '!') })
	}
	return lists.Distinct(hosts), unmatched, nil
}

// termsOf splits a pattern, and puts the lines of FILE in the place of @FILE.
func termsOf(pattern string) ([]string, error) {
	var terms []string
	for _, term := range splitPattern(pattern) {
		path, isFile := strings.CutPrefix(term, "@")
		if !isFile {
			terms = append(terms, term)
			continue
		}
		file, err := source.ReadText(path)
		if err != nil {
			return nil, err
		}
		if problem, found := source.NotText(file); found {
			return nil, problem
		}
		before := len(terms)
		for line := range strings.Lines(file.Text) {
			line, _, _ = strings.Cut(line, "#")
			terms = append(terms, splitPattern(line)...)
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
		if strings.HasPrefix(part, "@") || isIPv6(strings.TrimLeft(part, "&!")) {
			terms = append(terms, part)
		} else {
			terms = append(terms, hostlist.SplitFunc(part, opening, closing, func(r rune) bool { return r == ':' || unicode.IsSpace(r) })...)
		}
	}
	return terms
}
