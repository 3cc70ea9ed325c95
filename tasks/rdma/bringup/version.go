package bringup

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// version is the numbers of a version, such as 20.39.1002 or 24.10-1.1.4.0.
type version []int

func parseVersion(text string) version {
	var numbers version
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return r == '.' || r == '-' }) {
		n, err := strconv.Atoi(word)
		if err != nil {
			return nil
		}
		numbers = append(numbers, n)
	}
	return numbers
}

func (v version) compare(other version) int { return slices.Compare(v, other) }

func (v version) hasPrefix(prefix version) bool {
	return len(prefix) > 0 && len(v) >= len(prefix) && slices.Equal(v[:len(prefix)], prefix)
}

// firmwareVersion is zero if it is unknown.
type firmwareVersion [3]int

func parseFirmwareVersion(text string) firmwareVersion {
	if numbers := parseVersion(text); len(numbers) == len(firmwareVersion{}) {
		return firmwareVersion(numbers)
	}
	return firmwareVersion{}
}

func (v firmwareVersion) known() bool { return v != firmwareVersion{} }

func (v firmwareVersion) before(other firmwareVersion) bool {
	return version(v[:]).compare(other[:]) < 0
}

func (v firmwareVersion) String() string {
	if !v.known() {
		return "unknown"
	}
	return fmt.Sprintf("%d.%d.%04d", v[0], v[1], v[2])
}
