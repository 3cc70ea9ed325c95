// Package duration reads a length of time as users write it.
package duration

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Seconds reads a time such as 30s, 1h30m or 7d. A bare number counts in unit.
func Seconds(text string, unit time.Duration) (float64, error) {
	const day = 24 * time.Hour
	trimmed := strings.TrimSpace(text)
	number, inDays := strings.CutSuffix(trimmed, "d")
	if inDays {
		unit = day
	}
	if n, err := strconv.ParseFloat(number, 64); err == nil && !math.IsNaN(n) && !math.IsInf(n*unit.Seconds(), 0) {
		return n * unit.Seconds(), nil
	}
	span, err := time.ParseDuration(trimmed)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number of seconds, or a time such as 30s or 8h", text)
	}
	return span.Seconds(), nil
}
