package report

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// Series is a record's series as the forms show it.
type Series struct {
	*record.Series
	Tool      string
	SizeBytes int
	// Manner is what sets the tests apart from plain ones, such as a variant.
	Manner string
	// figures has none for a test that ended in an error.
	figures                 []float64
	Lowest, Median, Highest float64
}

// SeriesOf orders the series by metric, and puts first in each family, which differs only in
// size, the one that says most: the smallest where lower is better, and else the largest.
func SeriesOf(tests []record.Test) (all []Series) {
	families := lists.GroupBy(lists.Map(record.SeriesOf(tests), newSeries), func(s Series) [2]string {
		return [2]string{s.Family(), strings.Join(s.settings(), " ")}
	})
	plain := map[string]Series{}
	for _, family := range families {
		slices.SortStableFunc(family, func(a, b Series) int {
			return cmp.Compare(b.Metric.Score(float64(b.SizeBytes)), a.Metric.Score(float64(a.SizeBytes)))
		})
		if first, taken := plain[family[0].Family()]; taken {
			for i := range family {
				family[i].Manner = strings.TrimPrefix(family[i].Manner+", "+family[i].differenceFrom(first), ", ")
			}
		} else {
			plain[family[0].Family()] = family[0]
		}
		all = append(all, family...)
	}
	slices.SortStableFunc(all, func(a, b Series) int {
		return slices.Index(record.Metrics, a.Metric) - slices.Index(record.Metrics, b.Metric)
	})
	return all
}

var scopeWords = map[string]string{"pair": "pairs of hosts", "switch": "each switch", "cluster": "all hosts", record.ScopeHost: "each host alone", record.ScopeJob: "as one job"}

func newSeries(of *record.Series) Series {
	first := of.Tests[0]
	var words []string
	if first.Pattern == "incast" || first.Pattern == "loopback" {
		words = append(words, first.Pattern)
	}
	if first.Metric == record.BusBandwidth {
		words = append(words, scopeWords[first.Pattern])
	}
	if first.Bidirectional {
		words = append(words, "bidirectional")
	}
	if first.Variant != "" {
		words = append(words, first.Variant)
	}
	s := Series{Series: of, Tool: first.Tool, SizeBytes: first.SizeBytes, Manner: strings.Join(words, ", ")}
	// What healthy ports get side by side is no port's own figure, and is shown only where there is no other.
	own := func(test *record.Test) bool { return !test.SideBySide || !test.Passed() }
	anyOwn := slices.ContainsFunc(of.Tests, own)
	for _, test := range of.Tests {
		if number := test.Figure(); number != nil && (own(test) || !anyOwn) {
			s.figures = append(s.figures, *number)
		}
	}
	if s.Measured() {
		lower, upper := lists.Middle(s.figures, lists.Self)
		s.Lowest, s.Median, s.Highest = slices.Min(s.figures), (lower+upper)/2, slices.Max(s.figures)
	}
	return s
}

// settings returns those of the series but its size.
func (s Series) settings() []string {
	return lists.Filter(strings.Fields(s.Settings), func(setting string) bool { return !strings.HasPrefix(setting, "size=") })
}

// differenceFrom tells apart two series that would have one title.
func (s Series) differenceFrom(other Series) string {
	only := func(ours, theirs Series) string {
		return strings.Join(lists.Filter(ours.settings(), func(setting string) bool { return !slices.Contains(theirs.settings(), setting) }), " ")
	}
	return cmp.Or(only(s, other), "without "+only(other, s))
}

// LeadingSeries returns the first series of each family that has a figure, or failing that its first.
func LeadingSeries(all []Series) []Series {
	return lists.Map(lists.GroupBy(all, Series.Family), func(family []Series) Series {
		return family[max(slices.IndexFunc(family, Series.Measured), 0)]
	})
}

// Family is the title without the size, which the series of a sweep share.
func (s Series) Family() string {
	s.SizeBytes = 0
	return s.Title()
}

// Title writes "ib_write_bw, 1 MiB, bidirectional".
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

// Measured must hold before Lowest, Highest or Median is called.
func (s Series) Measured() bool { return len(s.figures) > 0 }

// NotPassed takes in the tests that ended in an error.
func (s Series) NotPassed() int {
	return len(s.Tests) - lists.Count(s.Tests, (*record.Test).Passed)
}

// Span writes "49.2 to 197.1 Gb/s, median 196.8".
func (s Series) Span() string {
	// nccl-tests and its users count in bytes.
	if s.Metric.Name == record.BusBandwidth && s.Measured() {
		return s.span() + " (" + Figure(s.Median/8) + " GB/s)"
	}
	return s.span()
}

func (s Series) span() string {
	switch {
	case !s.Measured():
		return "no figure"
	case Figure(s.Lowest) == Figure(s.Highest):
		return Figure(s.Lowest) + " " + s.Metric.Unit
	case len(s.figures) == 2:
		return Figure(s.Lowest) + " and " + Figure(s.Highest) + " " + s.Metric.Unit
	}
	return Figure(s.Lowest) + " to " + Figure(s.Highest) + " " + s.Metric.Unit + ", median " + Figure(s.Median)
}

// NotPassed takes in the tests that ended in an error.
func NotPassed(tests []record.Test) []record.Test {
	return lists.Filter(tests, func(t record.Test) bool { return t.Status != record.TestPass })
}

// Lag is the share by which a figure is worse than the median.
func (s Series) Lag(number float64) float64 {
	if s.Metric.LowerIsBetter {
		return (number - s.Median) / cmp.Or(s.Median, 1)
	}
	return (s.Median - number) / cmp.Or(s.Median, 1)
}
