package report

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// series is the tests of one tool at one message size, whose figures compare.
type series struct {
	Tool      string
	SizeBytes int
	// Manner is what sets the tests apart from plain ones, such as a variant.
	Manner    string
	IsLatency bool
	Tests     []record.Test
	// figures is sorted, and has none for a test that ended in an error.
	figures []float64
}

// seriesOf puts bandwidth before latency, and first for each tool the size that
// says most: the largest for bandwidth, the smallest for latency.
func seriesOf(tests []record.Test) []series {
	var bandwidth, latency []series
	for _, ofTool := range lists.GroupBy(tests, func(t record.Test) [2]string { return [2]string{t.Tool, manner(t)} }) {
		isLatency := strings.HasSuffix(ofTool[0].Tool, "_lat") ||
			slices.ContainsFunc(ofTool, func(t record.Test) bool { return t.Gbps == nil && t.LatencyUs != nil })
		sizes := lists.Map(lists.GroupBy(ofTool, func(t record.Test) int { return t.SizeBytes }), func(alike []record.Test) series {
			return newSeries(alike, isLatency)
		})
		slices.SortFunc(sizes, func(a, b series) int { return cmp.Compare(a.SizeBytes, b.SizeBytes) })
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

func newSeries(tests []record.Test, isLatency bool) series {
	s := series{Tool: tests[0].Tool, SizeBytes: tests[0].SizeBytes, Manner: manner(tests[0]), IsLatency: isLatency, Tests: tests}
	for _, test := range tests {
		if number := s.figureOf(test); number != nil {
			s.figures = append(s.figures, *number)
		}
	}
	slices.Sort(s.figures)
	return s
}

func (s series) figureOf(test record.Test) *float64 {
	if s.IsLatency {
		return test.LatencyUs
	}
	return test.Gbps
}

// leadingSeries returns the first series of each tool and manner that has a figure, or failing that its first.
func leadingSeries(all []series) []series {
	return lists.Map(lists.GroupBy(all, func(s series) [2]string { return [2]string{s.Tool, s.Manner} }), func(ofTool []series) series {
		return ofTool[max(slices.IndexFunc(ofTool, series.Measured), 0)]
	})
}

func (s series) Title() string {
	title := s.Tool
	if s.SizeBytes > 0 {
		title += ", " + byteSize(int64(s.SizeBytes))
	}
	if s.Manner != "" {
		title += ", " + s.Manner
	}
	return title
}

func (s series) Unit() string {
	if s.IsLatency {
		return "µs"
	}
	return "Gb/s"
}

func (s series) Measured() bool   { return len(s.figures) > 0 }
func (s series) Lowest() float64  { return s.figures[0] }
func (s series) Highest() float64 { return s.figures[len(s.figures)-1] }

func (s series) Median() float64 {
	return (s.figures[(len(s.figures)-1)/2] + s.figures[len(s.figures)/2]) / 2
}

func (s series) NotPassed() int { return len(notPassed(s.Tests)) }

// span writes "49.2 to 197.1 Gb/s, median 196.8".
func (s series) span() string {
	switch {
	case !s.Measured():
		return "no figure"
	case figure(s.Lowest()) == figure(s.Highest()):
		return figure(s.Lowest()) + " " + s.Unit()
	case len(s.figures) == 2:
		return figure(s.Lowest()) + " and " + figure(s.Highest()) + " " + s.Unit()
	}
	return figure(s.Lowest()) + " to " + figure(s.Highest()) + " " + s.Unit() + ", median " + figure(s.Median())
}

func notPassed(tests []record.Test) []record.Test {
	return lists.Filter(tests, func(t record.Test) bool { return t.Status != record.TestPass })
}

// direction returns the ends of a test as the data flows. A reading client receives.
func direction(test record.Test) (sender, receiver string) {
	if strings.Contains(test.Tool, "_read_") {
		return test.Server, test.Client
	}
	return test.Client, test.Server
}
