package hostlist

import (
	"cmp"
	"strings"
)

// Compare orders names naturally: node2 comes before node10. Only equal names compare equal.
func Compare(a, b string) int {
	restA, restB := a, b
	for restA != "" && restB != "" {
		runA, runB := leadingRun(restA), leadingRun(restB)
		restA, restB = restA[len(runA):], restB[len(runB):]
		order := strings.Compare(runA, runB)
		if isDigit(runA[0]) && isDigit(runB[0]) {
			runA, runB = strings.TrimLeft(runA, "0"), strings.TrimLeft(runB, "0")
			order = cmp.Or(cmp.Compare(len(runA), len(runB)), strings.Compare(runA, runB))
		}
		if order != 0 {
			return order
		}
	}
	return cmp.Or(cmp.Compare(len(restA), len(restB)), strings.Compare(a, b))
}

// leadingRun returns the digits, or the other characters, that text starts with.
func leadingRun(text string) string {
	end := 1
	for end < len(text) && isDigit(text[end]) == isDigit(text[0]) {
		end++
	}
	return text[:end]
}
