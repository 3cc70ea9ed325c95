package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// figure writes a measurement with at least three significant digits.
func figure(number float64) string {
	decimals := 1
	if number > 0 && number < 10 {
		decimals = 2 - int(math.Floor(math.Log10(number)))
	}
	return strconv.FormatFloat(number, 'f', decimals, 64)
}

// count writes "1 host" or "1,024 hosts".
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return thousands(n) + " " + noun
}

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

// byteSize writes "2 B", "64 KiB" or "1.5 GiB".
func byteSize(size int64) string {
	amount, units := float64(size), []string{"B", "KiB", "MiB", "GiB", "TiB"}
	for amount >= 1024 && len(units) > 1 {
		amount, units = amount/1024, units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(amount, 'f', 1, 64), ".0") + " " + units[0]
}

// duration writes "0.04 s", "3.2 s", "42 s", "3 min 05 s" or "2 h 10 min".
func duration(seconds float64) string {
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

// clock writes a running time as "0:07" or "12:30".
func clock(elapsed time.Duration) string {
	seconds := int(elapsed.Seconds())
	return fmt.Sprintf("%d:%02d", seconds/60, seconds%60)
}

// splitPort cuts "host/device/port" into "host" and "device/port".
func splitPort(id string) (host, device string) {
	host, device, _ = strings.Cut(id, "/")
	return host, device
}

// head returns the first limit items, and how many are left out.
func head[T any](items []T, limit int) ([]T, int) {
	kept := min(len(items), limit)
	return items[:kept], len(items) - kept
}
