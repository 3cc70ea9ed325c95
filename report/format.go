package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"rdmarun/internal/text/printable"
)

// Figure writes a measurement with at least three significant digits.
func Figure(number float64) string {
	decimals := 1
	if number > 0 && number < 10 {
		decimals = 2 - int(math.Floor(math.Log10(number)))
	}
	return strconv.FormatFloat(number, 'f', decimals, 64)
}

// Count writes "1 host" or "1,024 hosts".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Thousands(n) + " " + noun
}

// Thousands writes "1,024".
func Thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Thousands(n/1000), n%1000)
}

// ByteSize writes "2 B", "64 KiB" or "1.5 GiB".
func ByteSize(size int64) string {
	amount, units := float64(size), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for amount >= 1024 && len(units) > 1 {
		amount, units = amount/1024, units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(amount, 'f', 1, 64), ".0") + " " + units[0]
}

// Duration writes "0.04 s", "3.2 s", "42 s", "3 min 05 s" or "2 h 10 min".
func Duration(seconds float64) string {
	switch whole := int(seconds); {
	case seconds < 1:
		return fmt.Sprintf("%.2f s", seconds)
	case seconds < 10:
		return fmt.Sprintf("%.1f s", seconds)
	case seconds < 60:
		return fmt.Sprintf("%d s", whole)
	case seconds < 3600:
		return fmt.Sprintf("%d min %02d s", whole/60, whole%60)
	default:
		return fmt.Sprintf("%d h %02d min", whole/3600, whole/60%60)
	}
}

// Head returns the first limit items, and how many are left out.
func Head[T any](items []T, limit int) ([]T, int) {
	kept := min(len(items), limit)
	return items[:kept], len(items) - kept
}

// AndMore returns the first limit lines, and then one that counts the rest, as in "and 3 more in the report".
func AndMore(lines []string, limit int, where string) []string {
	if len(lines) <= limit {
		return lines
	}
	return append(lines[:limit:limit], strings.TrimSpace("and "+Thousands(len(lines)-limit)+" more "+where))
}

// PortFigures words those of a port's figures that are known: "sends 197.1 Gb/s".
func PortFigures(sendGbps, receiveGbps, latencyUs *float64) (phrases []string) {
	add := func(format string, number *float64) {
		if number != nil {
			phrases = append(phrases, fmt.Sprintf(format, Figure(*number)))
		}
	}
	add("sends %s Gb/s", sendGbps)
	add("receives %s Gb/s", receiveGbps)
	add("latency %s µs", latencyUs)
	return phrases
}

// DiffLineKind returns "added", "removed" or "hunk" for a line of a unified diff, or "" for context.
func DiffLineKind(line string) string {
	switch {
	case strings.HasPrefix(line, "+"):
		return "added"
	case strings.HasPrefix(line, "-"):
		return "removed"
	case strings.HasPrefix(line, "@@"):
		return "hunk"
	}
	return ""
}

// OneLine is printable.Text for a name or a phrase, which must not start a line of its own.
func OneLine(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(printable.Text(text), "\n", `\n`), "\t", " ")
}

// LinesOf returns the printable lines of a text, without blank ones at its end.
func LinesOf(text string) []string {
	text = strings.TrimRight(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	if text == "" {
		return nil
	}
	return strings.Split(printable.Text(text), "\n")
}
