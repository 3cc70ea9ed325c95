package inventory

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/dlclark/regexp2/v2"

	"rdmarun/internal/lists"
	"rdmarun/internal/text/hostlist"
)

// selection is what one term of a pattern names. Its hosts may be shared.
type selection struct{ hosts, unmatched []string }

// regexpTimeout ends a match that backtracks without end.
const regexpTimeout = 5 * time.Second

var (
	// subscriptForm matches group[0], group[-1], group[0:3] and group[2:].
	subscriptForm = regexp.MustCompile(`^(.+)\[(?:(-?\d+)|(\d+):(\d*))\]$`)
	foldedForm    = regexp.MustCompile(`\[\d+[-,][-,\d]*\]`)
	paddedSlice   = regexp.MustCompile(`\[0\d+:\d+\]$`)
)

func (inv *Inventory) matchTerm(term string) (selection, error) {
	if _, ok := inv.hosts[term]; ok {
		return selection{hosts: []string{term}}, nil
	}
	if expression, ok := strings.CutPrefix(term, "~"); ok {
		return inv.matchRegexp(term, expression)
	}
	// A folded range comes before Ansible's readings: gpu[1-4], pasted from a
	// report, must mean those hosts even where gpu is also a group.
	asRange, rangeErr := inv.matchRange(term)
	if len(asRange.hosts) > 0 && foldedForm.MatchString(term) {
		return asRange, nil
	}
	found, err := inv.matchSubscripted(term)
	switch {
	case len(found.unmatched) > 0 && len(asRange.hosts) > 0:
		return asRange, nil
	case len(found.unmatched) > 0 && foldedForm.MatchString(term):
		return found, rangeErr
	case len(asRange.hosts) > 0 && paddedSlice.MatchString(term) && !slices.Equal(found.hosts, asRange.hosts):
		return selection{}, fmt.Errorf("this could mean positions in a group or host names; write %s for the names, or drop the leading zeros for positions",
			hostlist.Fold(asRange.hosts))
	case len(asRange.hosts) > 0 && len(found.hosts) == 0: // positions past the group's end, where names may be meant
		found.unmatched = []string{term}
	}
	return found, err
}

func (inv *Inventory) matchRange(term string) (selection, error) {
	names, err := hostlist.Expand(term)
	found := selection{hosts: lists.Filter(names, func(name string) bool { return inv.hosts[name] != nil })}
	if missing := lists.Filter(names, func(name string) bool { return inv.hosts[name] == nil }); len(missing) > 0 {
		found.unmatched = []string{hostlist.Fold(missing)}
	}
	return found, err
}

func (inv *Inventory) matchSubscripted(term string) (selection, error) {
	parts := subscriptForm.FindStringSubmatch(term)
	if parts == nil {
		return inv.matchGlob(term), nil
	}
	found := inv.matchGlob(parts[1])
	if len(found.unmatched) > 0 {
		return selection{unmatched: []string{term}}, nil
	}
	if len(found.hosts) == 0 {
		return found, nil
	}
	hosts := found.hosts // as in Ansible, a host that a glob finds twice counts twice
	position := func(text string) int {
		n, _ := strconv.ParseInt(text, 10, 32) // a huge number is clamped, and so stays out of range
		return int(n)
	}
	if parts[2] != "" {
		index := position(parts[2])
		if index < 0 {
			index += len(hosts)
		}
		if index < 0 || index >= len(hosts) {
			return selection{}, fmt.Errorf("%s has only %d hosts, counted from 0", parts[1], len(hosts))
		}
		return selection{hosts: hosts[index : index+1]}, nil
	}
	first, last := position(parts[3]), len(hosts)-1
	if parts[4] != "" {
		last = min(last, position(parts[4]))
	}
	if first > last {
		return selection{}, nil
	}
	return selection{hosts: hosts[first : last+1]}, nil
}

func (inv *Inventory) matchGlob(term string) selection {
	if g, ok := inv.groups[term]; ok {
		return selection{hosts: g.members()}
	}
	if _, ok := inv.hosts[term]; ok {
		return selection{hosts: []string{term}}
	}
	if IsLocalhost(term) {
		return selection{hosts: []string{inv.localhost(term)}}
	}
	if slices.Contains(inv.vacant, term) {
		return selection{}
	}
	if !strings.ContainsAny(term, "*?[") {
		return selection{unmatched: []string{term}}
	}
	glob := strings.ReplaceAll(term, "[!", "[^")
	start := glob[:strings.IndexAny(glob, `*?[\`)]
	return inv.matchNames(term, start, func(name string) bool {
		matches, _ := path.Match(glob, name) // as in Ansible, a malformed glob matches nothing
		return matches
	})
}

// localhost returns the inventory's own name for the control machine, if it has one.
func (inv *Inventory) localhost(asked string) string {
	if i := slices.IndexFunc(inv.hostOrder, func(h *host) bool { return IsLocalhost(h.name) }); i >= 0 {
		return inv.hostOrder[i].name
	}
	return asked
}

func (inv *Inventory) matchRegexp(term, expression string) (selection, error) {
	compiled, err := regexp2.Compile(expression)
	if err != nil {
		return selection{}, err
	}
	compiled.MatchTimeout = regexpTimeout
	found := inv.matchNames(term, literalStart(expression), func(name string) bool {
		if err != nil {
			return false
		}
		var match *regexp2.Match
		match, err = compiled.FindStringMatch(name)
		return match != nil && match.RuneIndex == 0
	})
	if err != nil {
		return selection{}, errors.New("the regular expression takes too long to match")
	}
	return found, nil
}

// literalStart returns what every name that an expression matches begins with, as far as the simpler syntax of regexp can tell.
func literalStart(expression string) string {
	compiled, err := regexp.Compile(strings.TrimPrefix(expression, "^"))
	if err != nil {
		return ""
	}
	start, _ := compiled.LiteralPrefix()
	// The two syntaxes may read other marks differently, and those may make the character before them optional.
	if mark := strings.IndexFunc(start, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-", r)
	}); mark >= 0 {
		return start[:max(0, mark-1)]
	}
	return start
}

// matchNames selects the groups and then the hosts whose names match, all of which have this start.
func (inv *Inventory) matchNames(term, start string, matches func(name string) bool) selection {
	var found selection
	matchedGroup := slices.ContainsFunc(inv.vacant, matches)
	for _, g := range inv.groupOrder {
		if strings.HasPrefix(g.name, start) && matches(g.name) {
			matchedGroup, found.hosts = true, append(found.hosts, g.members()...)
		}
	}
	for _, h := range inv.startingWith(start) {
		if matches(h.name) {
			found.hosts = append(found.hosts, h.name)
		}
	}
	if !matchedGroup && len(found.hosts) == 0 {
		found.unmatched = []string{term}
	}
	return found
}

func (inv *Inventory) sortByName() []int {
	places := make([]int, len(inv.hostOrder))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(a, b int) int { return strings.Compare(inv.hostOrder[a].name, inv.hostOrder[b].name) })
	return places
}

// startingWith returns hosts in order of first mention. It keeps many globs from each going through all of them.
func (inv *Inventory) startingWith(start string) []*host {
	if start == "" {
		return inv.hostOrder
	}
	places := inv.byName()
	places = places[sort.Search(len(places), func(i int) bool { return inv.hostOrder[places[i]].name >= start }):]
	places = places[:sort.Search(len(places), func(i int) bool { return !strings.HasPrefix(inv.hostOrder[places[i]].name, start) })]
	return lists.Map(slices.Sorted(slices.Values(places)), func(place int) *host { return inv.hostOrder[place] })
}
