package source

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Suggest returns a hint that names the known word nearest to a misspelt one,
// or "" if none is near.
func Suggest(name string, known []string) string { return DidYouMean(Nearest(name, known)) }

// DidYouMean returns a hint that names word, or "" for none.
func DidYouMean(word string) string {
	if word == "" {
		return ""
	}
	return fmt.Sprintf("did you mean %q?", word)
}

// Nearest returns the known word nearest to a misspelt one, or "" if none is near.
func Nearest(name string, known []string) string {
	best, bestDistance := "", len(name)/4+2
	lower := strings.ToLower(name)
	length := utf8.RuneCountInString(lower)
	for _, candidate := range known {
		// Each letter more or less is a slip.
		if longer := utf8.RuneCountInString(candidate) - length; max(longer, -longer) > bestDistance {
			continue
		}
		distance := Slips(lower, strings.ToLower(candidate))
		if candidate != name && (distance < bestDistance || distance == bestDistance && candidate < best) {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// Slips is the edit distance, but counts two swapped neighbours as one slip, as a typist would.
func Slips(a, b string) int {
	if len(a) == len(b) {
		for i := 0; i+1 < len(a); i++ {
			if a[i] != b[i] {
				if a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:] {
					return 1
				}
				break
			}
		}
	}
	return levenshtein.ComputeDistance(a, b)
}
