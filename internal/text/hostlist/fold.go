package hostlist

import (
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
)

// Fold returns a set of names in short, as in "login1,node[01-62]". Where names
// hold several numbers, each may be folded: "rack[1-2]node[1-8]".
func Fold(names []string) string {
	names = slices.Compact(slices.SortedFunc(slices.Values(names), Compare))
	sets, longest := make([][]string, len(names)), 0
	for i, name := range names {
		sets[i] = runsOf(name)
		longest = max(longest, len(sets[i]))
	}
	for position := longest - 1; position >= 0; position-- {
		sets = foldAt(sets, position)
	}
	return strings.Join(lists.Map(sets, func(runs []string) string { return strings.Join(runs, "") }), ",")
}

func runsOf(name string) []string {
	if strings.Contains(name, ":") { // an IPv6 address is easier to read whole
		return []string{name}
	}
	var runs []string
	for name != "" {
		run := leadingRun(name)
		runs, name = append(runs, run), name[len(run):]
	}
	return runs
}

// foldAt joins the sets that differ only in the number at one position.
func foldAt(sets [][]string, position int) [][]string {
	var folded [][]string
	numbers := map[int][]string{}
	index := map[[2]string]int{}
	for _, runs := range sets {
		if position >= len(runs) || !isNumber(runs[position]) {
			folded = append(folded, runs)
			continue
		}
		around := [2]string{strings.Join(runs[:position], ""), strings.Join(runs[position+1:], "")}
		i, seen := index[around]
		if !seen {
			i, index[around] = len(folded), len(folded)
			folded = append(folded, runs)
		}
		numbers[i] = append(numbers[i], runs[position])
	}
	for i, members := range numbers {
		if len(members) > 1 {
			folded[i][position] = "[" + ranges(members) + "]"
		}
	}
	return folded
}

func isNumber(run string) bool {
	_, ok := parseNumber(run)
	return ok
}

// ranges writes numbers as "01-04,07". A range keeps the padding of its first number.
func ranges(numbers []string) string {
	slices.SortFunc(numbers, Compare)
	var parts []string
	for start := 0; start < len(numbers); {
		first, end := numbers[start], start+1
		from, _ := parseNumber(first)
		for end < len(numbers) && numbers[end] == fmt.Sprintf("%0*d", len(first), from+end-start) &&
			(!isPadded(first) || len(numbers[end]) == len(first)) {
			end++
		}
		if end-start > 1 {
			first += "-" + numbers[end-1]
		}
		parts, start = append(parts, first), end
	}
	return strings.Join(parts, ",")
}
