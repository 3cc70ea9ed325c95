package record

import (
	"cmp"
	"iter"
	"slices"
)

// Series is a run's tests under one set of settings, whose figures compare.
type Series struct {
	Settings string
	Metric   *MetricKind
	// Judged is false where the figures say too little of a participant to hold it to them.
	Judged bool
	// Tests is never empty, and its first tells the tool, size, pattern and variant of all.
	Tests []*Test
	// TestsOf has each participant's tests, and Best its best of those that gave a figure:
	// its worst may be a partner's fault.
	TestsOf map[Participant][]*Test
	Best    map[Participant]*Test
	// bests has what Best has, in the order of the tests.
	bests []best
}

type best struct {
	Participant
	test *Test
}

// SeriesOf returns the series in the order that they ran.
func SeriesOf(tests []Test) (all []*Series) {
	type key struct {
		settings, tool, laterVariant string
		size                         int
	}
	byKey, firstVariant := map[key]*Series{}, map[string]string{}
	for i := range tests {
		test := &tests[i]
		k := key{test.Settings, test.Tool, "", test.SizeBytes}
		if firstVariant[test.Tool] = cmp.Or(firstVariant[test.Tool], test.Variant); test.Variant != firstVariant[test.Tool] {
			k.laterVariant = test.Variant
		}
		if byKey[k] == nil {
			metric := test.Metric.Kind()
			// A later variant has one test to a port, so a slow partner would count against it.
			judged := k.laterVariant == "" && (test.SizeBytes == 0 || test.SizeBytes >= metric.SmallestJudged)
			byKey[k] = &Series{Settings: test.Settings, Metric: metric, Judged: judged}
			all = append(all, byKey[k])
		}
		s := byKey[k]
		s.Tests, s.Judged = append(s.Tests, test), s.Judged && test.Incast == nil
	}
	for _, s := range all {
		s.index()
	}
	return all
}

// index takes no best from a sample, which is of a path and runs under another load.
func (s *Series) index() {
	// A port is in few tests under most patterns, and under the others the maps are small beside the tests.
	s.TestsOf = make(map[Participant][]*Test, len(s.Tests))
	all := make([]best, 0, len(s.Tests))
	for _, test := range s.Tests {
		for _, p := range test.Participants() {
			earlier := s.TestsOf[p]
			if s.TestsOf[p] = append(earlier, test); earlier == nil {
				all = append(all, best{Participant: p})
			}
		}
	}
	s.Best, s.bests = make(map[Participant]*Test, len(all)), all[:0]
	for _, b := range all {
		for _, test := range s.TestsOf[b.Participant] {
			if figure := test.Figure(); figure != nil && *figure > 0 && !test.Sample && (b.test == nil || s.Metric.Score(*figure) > s.Metric.Score(*b.test.Figure())) {
				b.test = test
			}
		}
		if b.test != nil {
			s.Best[b.Participant], s.bests = b.test, append(s.bests, b)
		}
	}
}

// Bests goes through Best in the order of the tests. In a large run the map's own order misses the processor's cache at every step.
func (s *Series) Bests() iter.Seq2[Participant, *Test] {
	return func(yield func(Participant, *Test) bool) {
		for _, b := range s.bests {
			if !yield(b.Participant, b.test) {
				return
			}
		}
	}
}

// Figure returns a participant's best, or nil.
func (s *Series) Figure(p Participant) *float64 {
	if s == nil {
		return nil
	}
	if best := s.Best[p]; best != nil {
		return best.Figure()
	}
	return nil
}

// Passed reports whether the participant passed with anyone.
func (s *Series) Passed(p Participant) bool { return slices.ContainsFunc(s.TestsOf[p], (*Test).Passed) }

// Leading returns the series whose figures stand for a metric: the first that has any, a judged one if there is one. It may be nil.
func Leading(all []*Series, metric Metric) (first *Series) {
	for _, s := range all {
		if s.Metric.Name == metric && len(s.Best) > 0 && (first == nil || s.Judged && !first.Judged) {
			first = s
		}
	}
	return first
}
