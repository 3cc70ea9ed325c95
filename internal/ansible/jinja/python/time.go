package python

import (
	"fmt"
	"strings"
	"time"
)

// Time is a datetime or a date. One that is not Aware has no zone, and is held as UTC.
type Time struct {
	time.Time
	Aware, DateOnly bool
}

// Naive returns what the clock shows at t, without the zone.
func Naive(t time.Time) Time {
	_, offset := t.Zone()
	return Time{Time: t.UTC().Add(time.Duration(offset) * time.Second).Truncate(time.Microsecond)}
}

// Kind implements Object.
func (Time) Kind() string { return "a date" }

// Attribute implements Object.
func (t Time) Attribute(name string) (any, bool) {
	n, ok := map[string]int{
		"year": t.Year(), "month": int(t.Month()), "day": t.Day(),
		"hour": t.Hour(), "minute": t.Minute(), "second": t.Second(), "microsecond": t.Nanosecond() / 1000,
	}[name]
	return int64(n), ok
}

// ISO is isoformat, with sep between the date and the time.
func (t Time) ISO(sep string) string {
	if t.DateOnly {
		return t.Format(time.DateOnly)
	}
	layout := time.TimeOnly
	if t.Nanosecond() != 0 {
		layout += ".000000"
	}
	if t.Aware {
		layout += "-07:00"
	}
	return t.Format(time.DateOnly) + sep + t.Format(layout)
}

func (t Time) String() string { return t.ISO(" ") }

func (t Time) since(other Time) Duration {
	if t.Aware != other.Aware {
		panic(Failf("one date has a time zone and the other has none"))
	}
	return Duration(t.UnixMicro() - other.UnixMicro())
}

// Duration is a timedelta, in microseconds.
type Duration int64

const microsecondsPerDay = 86400 * 1_000_000

// split returns whole days, which may be negative, and the rest, which is not.
func (d Duration) split() (days, seconds, microseconds int64) {
	rest := (int64(d)%microsecondsPerDay + microsecondsPerDay) % microsecondsPerDay
	return (int64(d) - rest) / microsecondsPerDay, rest / 1e6, rest % 1e6
}

// Kind implements Object.
func (Duration) Kind() string { return "a difference of dates" }

// Attribute implements Object.
func (d Duration) Attribute(name string) (any, bool) {
	days, seconds, microseconds := d.split()
	n, ok := map[string]int64{"days": days, "seconds": seconds, "microseconds": microseconds}[name]
	return n, ok
}

func (d Duration) String() string {
	days, seconds, microseconds := d.split()
	text := strings.TrimSuffix(fmt.Sprintf("%d:%02d:%02d.%06d", seconds/3600, seconds/60%60, seconds%60, microseconds), ".000000")
	switch days {
	case 0:
		return text
	case 1, -1:
		return fmt.Sprintf("%d day, %s", days, text)
	}
	return fmt.Sprintf("%d days, %s", days, text)
}

// timeArithmetic is a + b or a - b, and reports whether those are times that allow it.
func timeArithmetic(operator string, a, b any) (any, bool) {
	start, isTime := a.(Time)
	if other, ok := b.(Time); ok && isTime && operator == "-" {
		return start.since(other), true
	}
	step, ok := b.(Duration)
	if !ok || operator != "+" && operator != "-" {
		return nil, false
	}
	if operator == "-" {
		step = -step
	}
	if isTime {
		start.Time = time.UnixMicro(start.UnixMicro() + int64(step)).In(start.Location())
		return start, true
	}
	length, ok := a.(Duration)
	return length + step, ok
}
