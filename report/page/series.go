package page

import (
	"cmp"
	"math"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/report"
)

const (
	histogramBins = 48
	// mostCells bounds the cells of all the heat maps.
	mostCells = 100_000
)

type metricData struct {
	Name          record.Metric    `json:"name"`
	Title         string           `json:"title"`
	Unit          string           `json:"unit"`
	LowerIsBetter bool             `json:"lowerIsBetter"`
	Measures      []record.Measure `json:"measures"`
	Near          float64          `json:"near"`
	Far           float64          `json:"far"`
}

func newMetricData(m *record.MetricKind) metricData {
	return metricData{m.Name, m.Title, m.Unit, m.LowerIsBetter, m.Measures, m.Near, m.Far}
}

type seriesData struct {
	Title string `json:"title"`
	// Family is the title without the size, which the series of a sweep share.
	Family string `json:"family"`
	// Manner is what sets it apart from the other series of its tool.
	Manner    string     `json:"manner"`
	SizeBytes int        `json:"size"`
	Metric    metricData `json:"metric"`
	Tests     int        `json:"tests"`
	NotPassed int        `json:"notPassed"`
	// Spread is nil if no test gave a figure.
	Spread *spread `json:"spread"`
	// Cells has one for each port, but only in the leading series of a family.
	Cells record.List[cell] `json:"cells"`
	// Best has the figures of the members of groups, by name.
	Best map[string]*float64 `json:"best"`
}

type spread struct {
	Lowest  float64 `json:"lowest"`
	Median  float64 `json:"median"`
	Highest float64 `json:"highest"`
	// The worst tails of latency, or 0.
	P99  float64 `json:"p99"`
	P999 float64 `json:"p999"`
	// Floor is that of most tests, or 0, and OtherFloors counts the tests that had another.
	Floor       float64 `json:"floor"`
	OtherFloors int     `json:"otherFloors"`
	// The bins span From to To, which take in the floor.
	From   float64            `json:"from"`
	To     float64            `json:"to"`
	Passed [histogramBins]int `json:"passed"`
	Failed [histogramBins]int `json:"failed"`
	// Lowered are the tests below Floor that passed only because a port with a finding had lowered theirs.
	Lowered [histogramBins]int `json:"lowered"`
}

// cell holds a port's mark, and its best figures in one series.
type cell struct {
	Mark mark `json:"mark"`
	// Shade grows from 1 to 3 as a passing port falls behind the median.
	Shade int `json:"shade"`
	// Figures has one for each of the metric's measures.
	Figures []*float64 `json:"figures"`
}

func (d *fabricData) addSeries(all []report.Series) {
	leading, _ := report.Head(report.LeadingSeries(all), max(mostCells/max(len(d.Ports), 1), 1))
	for _, s := range all {
		data := seriesData{Title: s.Title(), Family: s.Family(), Manner: s.Manner, SizeBytes: s.SizeBytes, Metric: newMetricData(s.Metric),
			Tests: len(s.Tests), NotPassed: s.NotPassed(), Spread: d.spreadOf(s), Best: bestOfMembers(s)}
		if slices.ContainsFunc(leading, func(l report.Series) bool { return l.Series == s.Series }) && d.measuresPorts(s) {
			data.Cells = lists.Map(d.Ports, func(port portData) cell { return newCell(port, s) })
		}
		d.Series = append(d.Series, data)
	}
}

func (d *fabricData) measuresPorts(s report.Series) bool {
	_, known := d.portIndex[s.Tests[0].Participants()[0].Port]
	return known
}

func (d *fabricData) spreadOf(s report.Series) *spread {
	if !s.Measured() {
		return nil
	}
	sp := &spread{Lowest: *rounded(&s.Lowest), Median: *rounded(&s.Median), Highest: *rounded(&s.Highest), From: s.Lowest, To: s.Highest}
	var floors []float64
	for _, test := range s.Tests {
		sp.P99, sp.P999 = max(sp.P99, test.LatencyP99Us), max(sp.P999, test.LatencyP999Us)
		if test.MinGbps != nil {
			floors = append(floors, *test.MinGbps)
		}
	}
	if len(floors) > 0 {
		usual := slices.MaxFunc(lists.GroupBy(floors, math.Round), func(a, b []float64) int { return cmp.Or(len(a)-len(b), cmp.Compare(a[0], b[0])) })
		sp.Floor, sp.OtherFloors = slices.Min(usual), len(floors)-len(usual)
		sp.From, sp.To = min(sp.From, sp.Floor), max(sp.To, sp.Floor)
	}
	margin := cmp.Or(max((sp.To-sp.From)/20, sp.To/100), 1)
	sp.From, sp.To = max(sp.From-margin, 0), sp.To+margin
	for _, test := range s.Tests {
		if number := test.Figure(); number != nil {
			bins := &sp.Passed
			if test.Status != record.TestPass {
				bins = &sp.Failed
			} else if *number < sp.Floor && len(test.Members) == 0 && len(d.Ports[d.portIndex[test.Client]].Findings)+len(d.Ports[d.portIndex[test.Server]].Findings) > 0 {
				bins = &sp.Lowered
			}
			bins[min(max(int((*number-sp.From)/(sp.To-sp.From)*histogramBins), 0), histogramBins-1)]++
		}
	}
	return sp
}

func newCell(port portData, s report.Series) cell {
	c := cell{Mark: port.Mark}
	for _, measure := range s.Metric.Measures {
		figure := s.Figure(record.Participant{Port: port.ID, Measure: measure})
		if c.Figures = append(c.Figures, rounded(figure)); figure != nil {
			c.Shade = max(c.Shade, shade(*figure, s))
		}
	}
	if c.Mark == markPass && c.Shade == 0 {
		c.Mark = markUntested
	}
	return c
}

func shade(number float64, s report.Series) int {
	switch lag := s.Lag(number); {
	case lag <= s.Metric.Near:
		return 1
	case lag <= s.Metric.Far:
		return 2
	}
	return 3
}
