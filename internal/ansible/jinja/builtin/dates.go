package builtin

import (
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/itchyny/timefmt-go"

	"rdmarun/internal/ansible/jinja/python"
)

func dateFilters() functions {
	return functions{"to_datetime": Define("format=", toDatetime), "strftime": Define("second= utc=", formatEpoch).varying()}
}

func dateMethods() functions {
	method := func(signature string, body func(python.Time, *Call) any) *Function {
		return Define(signature, func(c *Call) any { return body(c.Input.(python.Time), c) })
	}
	weekday := func(t python.Time) int64 { return int64(t.Weekday()+6) % 7 }
	return functions{
		"strftime":   method("format", func(t python.Time, c *Call) any { return formatTime(t, c.text("format", "")) }),
		"isoformat":  method("sep=", func(t python.Time, c *Call) any { return t.ISO(c.text("sep", "T")) }),
		"weekday":    method("", func(t python.Time, _ *Call) any { return weekday(t) }),
		"isoweekday": method("", func(t python.Time, _ *Call) any { return weekday(t) + 1 }),
		"timestamp":  method("", func(t python.Time, _ *Call) any { return float64(instant(t).UnixMicro()) / 1e6 }),
		"replace":    method("year= month= day= hour= minute= second= microsecond=", replaceInTime),
		"date": method("", func(t python.Time, _ *Call) any {
			return python.Time{Time: time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC), DateOnly: true}
		}),
	}
}

func durationMethods() functions {
	return functions{"total_seconds": unary(func(v any) float64 { return float64(v.(python.Duration)) / 1e6 })}
}

// instant takes a time without a zone as local.
func instant(t python.Time) time.Time {
	if t.Aware {
		return t.Time
	}
	return time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), time.Local)
}

var timeDirective = regexp.MustCompile(`%.`)

func formatTime(t python.Time, format string) string {
	return timefmt.Format(t.Time, timeDirective.ReplaceAllStringFunc(format, func(directive string) string {
		switch {
		case directive == "%s":
			return python.Text(instant(t).Unix())
		case !t.Aware && (directive == "%z" || directive == "%Z"):
			return ""
		}
		return directive
	}))
}

func replaceInTime(t python.Time, c *Call) any {
	part := func(name string) int {
		old, _ := t.Attribute(name)
		return python.Int(c.Or(name, old))
	}
	changed := t
	changed.Time = time.Date(part("year"), time.Month(part("month")), part("day"),
		part("hour"), part("minute"), part("second"), 1000*part("microsecond"), t.Location())
	for _, name := range c.function.parameters {
		if got, _ := changed.Attribute(name); python.Int(got) != part(name) {
			panic(python.Failf("there is no such date or time"))
		}
	}
	return changed
}

func toDatetime(c *Call) any {
	format := c.text("format", "%Y-%m-%d %H:%M:%S")
	parsed := python.Must(timefmt.Parse(c.owner(), format))
	// The library carries a day beyond its month into the next. Read as the second, the day stays as written.
	if strings.Contains(format, "%d") {
		written, err := timefmt.Parse(c.owner(), strings.NewReplacer("%d", "%S", "%S", "%M").Replace(format))
		if err == nil && written.Second() != parsed.Day() {
			panic(python.Failf("the month has no day %d", written.Second()))
		}
	}
	if strings.Contains(format, "%z") {
		return python.Time{Time: parsed, Aware: true}
	}
	return python.Naive(parsed)
}

func formatEpoch(c *Call) any {
	when := time.Now()
	if given := c.Arg("second"); given != nil {
		seconds, ok := toFloat(given)
		if !ok || math.IsNaN(seconds) || math.Abs(seconds) > 1e12 {
			panic(python.Failf("%s is not a time in seconds", python.Repr(given)))
		}
		when = time.UnixMicro(int64(math.Round(seconds * 1e6)))
	}
	if c.Flag("utc", false) {
		when = when.In(time.FixedZone("GMT", 0))
	}
	return timefmt.Format(when, c.owner())
}

func now(c *Call) any {
	clock := time.Now()
	if c.Flag("utc", false) {
		clock = clock.UTC()
	}
	if c.Flag("fmt", false) {
		return formatTime(python.Naive(clock), c.text("fmt", ""))
	}
	return python.Naive(clock)
}
