package report

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// Series is the tests of one tool at one message size, whose figures compare.
type Series struct {
	Tool      string
	SizeBytes int
	// Manner is what sets the tests apart from plain ones, such as a variant.
	Manner    string
	IsLatency bool
	Tests     []record.Test
	// figures is sorted, and has none for a test that ended in an error.
	figures []float64
}

// SeriesOf puts bandwidth before latency, and first for each tool the size that
// says most: the largest for bandwidth, the smallest for latency.
func SeriesOf(tests []record.Test) []Series {
	var bandwidth, latency []Series
	for _, ofTool := range lists.GroupBy(tests, func(t record.Test) [2]string { return [2]string{t.Tool, manner(t)} }) {
		isLatency := strings.HasSuffix(ofTool[0].Tool, "_lat") ||
			slices.ContainsFunc(ofTool, func(t record.Test) bool { return t.Gbps == nil && t.LatencyUs != nil })
		sizes := lists.Map(lists.GroupBy(ofTool, func(t record.Test) int { return t.SizeBytes }), func(alike []record.Test) Series {
			return newSeries(alike, isLatency)
		})
		slices.SortFunc(sizes, func(a, b Series) int { return cmp.Compare(a.SizeBytes, b.SizeBytes) })
		if isLatency {
			latency = append(latency, sizes...)
		} else {
			slices.Reverse(sizes)
			bandwidth = append(bandwidth, sizes...)
		}
	}
	return append(bandwidth, latency...)
}

func manner(test record.Test) string {
	var words []string
	if test.Pattern == "incast" || test.Pattern == "loopback" {
		words = append(words, test.Pattern)
	}
	if test.Bidirectional {
		words = append(words, "both ways")
	}
	if test.Variant != "" {
		words = append(words, test.Variant)
	}
	return strings.Join(words, ", ")
}

func newSeries(tests []record.Test, isLatency bool) Series {
	s := Series{Tool: tests[0].Tool, SizeBytes: tests[0].SizeBytes, Manner: manner(tests[0]), IsLatency: isLatency, Tests: tests}
	for _, test := range tests {
		if number := s.FigureOf(test); number != nil {
			s.figures = append(s.figures, *number)
		}
	}
	slices.Sort(s.figures)
	return s
}

// FigureOf is nil for a test that gave none.
func (s Series) FigureOf(test record.Test) *float64 {
	if s.IsLatency {
		return test.LatencyUs
	}
	return test.Gbps
}

// LeadingSeries returns the first series of each tool and manner that has a figure, or failing that its first.
func LeadingSeries(all []Series) []Series {
	return lists.Map(lists.GroupBy(all, func(s Series) [2]string { return [2]string{s.Tool, s.Manner} }), func(ofTool []Series) Series {
		return ofTool[max(slices.IndexFunc(ofTool, Series.Measured), 0)]
	})
}

// Title writes "ib_write_bw, 1 MiB, both ways".
func (s Series) Title() string {
	title := s.Tool
	if s.SizeBytes > 0 {
		title += ", " + ByteSize(int64(s.SizeBytes))
	}
	if s.Manner != "" {
		title += ", " + s.Manner
	}
	return title
}

// Unit is that of the figures.
func (s Series) Unit() string {
	if s.IsLatency {
		return "µs"
	}
	return "Gb/s"
}

// Measured must hold before Lowest, Highest or Median is called.
func (s Series) Measured() bool { return len(s.figures) > 0 }

// Lowest is the smallest figure.
func (s Series) Lowest() float64 { return s.figures[0] }

// Highest is the largest figure.
func (s Series) Highest() float64 { return s.figures[len(s.figures)-1] }

// Median lies between the middle two of an even number of figures.
func (s Series) Median() float64 {
	return (s.figures[(len(s.figures)-1)/2] + s.figures[len(s.figures)/2]) / 2
}

// NotPassed takes in the tests that ended in an error.
func (s Series) NotPassed() int { return len(NotPassed(s.Tests)) }

// Span writes "49.2 to 197.1 Gb/s, median 196.8".
func (s Series) Span() string {
	switch {
	case !s.Measured():
		return "no figure"
	case Figure(s.Lowest()) == Figure(s.Highest()):
		return Figure(s.Lowest()) + " " + s.Unit()
	case len(s.figures) == 2:
		return Figure(s.Lowest()) + " and " + Figure(s.Highest()) + " " + s.Unit()
	}
	return Figure(s.Lowest()) + " to " + Figure(s.Highest()) + " " + s.Unit() + ", median " + Figure(s.Median())
}

// NotPassed takes in the tests that ended in an error.
func NotPassed(tests []record.Test) []record.Test {
	return lists.Filter(tests, func(t record.Test) bool { return t.Status != record.TestPass })
}

// Direction returns the ends of a test as the data flows. A reading client receives.
func Direction(test record.Test) (sender, receiver string) {
	if strings.Contains(test.Tool, "_read_") {
		return test.Server, test.Client
	}
	return test.Client, test.Server
}

// Lag is the share by which a figure is worse than the median.
func (s Series) Lag(number float64) float64 {
	if s.IsLatency {
		return (number - s.Median()) / cmp.Or(s.Median(), 1)
	}
	return (s.Median() - number) / cmp.Or(s.Median(), 1)
}
