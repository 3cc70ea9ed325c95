package adapter

import (
	"slices"
	"strconv"
	"strings"
)

// Version is the numbers of a version, such as 20.39.1002 or 24.10-1.1.4.0.
type Version []int

func ParseVersion(text string) Version {
	var numbers Version
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return r == '.' || r == '-' }) {
		n, err := strconv.Atoi(word)
		if err != nil {
			return nil
		}
		numbers = append(numbers, n)
	}
	return numbers
}

func (v Version) Compare(other Version) int { return slices.Compare(v, other) }

func (v Version) HasPrefix(prefix Version) bool {
	return len(prefix) > 0 && len(v) >= len(prefix) && slices.Equal(v[:len(prefix)], prefix)
}
