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

type seriesData struct {
	Title string `json:"title"`
	// Family is the title without the size, which the series of a sweep share.
	Family    string `json:"family"`
	SizeBytes int    `json:"size"`
	IsLatency bool   `json:"isLatency"`
	Unit      string `json:"unit"`
	Tests     int    `json:"tests"`
	NotPassed int    `json:"notPassed"`
	// Spread is nil if no test gave a figure.
	Spread *spread `json:"spread"`
	// Cells has one for each port, but only in the leading series of a family.
	Cells record.List[cell] `json:"cells"`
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

// cell holds a port's best figures. Its worst may be a partner's fault, and
// would make every partner of a slow port look slow.
type cell struct {
	Mark mark `json:"mark"`
	// Shade grows from 1 to 3 as a passing port falls behind the median.
	Shade    int      `json:"shade"`
	Sent     *float64 `json:"sent"`
	Received *float64 `json:"received"`
}

// addSeries also settles each port's mark, which so far is that of its findings.
func (d *fabricData) addSeries(all []report.Series) {
	leading, _ := report.Head(report.LeadingSeries(all), max(mostCells/max(len(d.Ports), 1), 1))
	proof := make([]mark, len(d.Ports))
	for _, s := range all {
		family := s
		family.SizeBytes = 0
		data := seriesData{Title: s.Title(), Family: family.Title(), SizeBytes: s.SizeBytes, IsLatency: s.IsLatency, Unit: s.Unit(),
			Tests: len(s.Tests), NotPassed: s.NotPassed(), Spread: d.spreadOf(s)}
		cells := d.cellsOf(s)
		for i, c := range cells {
			if c.Mark != markUntested {
				proof[i] = graver(proof[i], c.Mark)
			}
		}
		if slices.ContainsFunc(leading, func(l report.Series) bool { return l.Title() == data.Title }) {
			data.Cells = cells
		}
		d.Series = append(d.Series, data)
	}
	for i := range d.Ports {
		// A pass in one kind of test does not make up for another that was left out.
		if proof[i] == "" || len(d.Ports[i].Untested) > 0 {
			proof[i] = graver(proof[i], markUntested)
		}
		d.Ports[i].Mark = graver(d.Ports[i].Mark, proof[i])
	}
}

func (d *fabricData) spreadOf(s report.Series) *spread {
	if !s.Measured() {
		return nil
	}
	sp := &spread{Lowest: s.Lowest(), Median: s.Median(), Highest: s.Highest(), From: s.Lowest(), To: s.Highest()}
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
		if number := s.FigureOf(test); number != nil {
			bins := &sp.Passed
			if test.Status != record.TestPass {
				bins = &sp.Failed
			} else if *number < sp.Floor && len(d.Ports[d.portIndex[test.Client]].Findings)+len(d.Ports[d.portIndex[test.Server]].Findings) > 0 {
				bins = &sp.Lowered
			}
			bins[min(max(int((*number-sp.From)/(sp.To-sp.From)*histogramBins), 0), histogramBins-1)]++
		}
	}
	return sp
}

// bestFigure is a port's best figure in one direction.
type bestFigure struct {
	figure        *float64
	tried, passed bool
}

func (b bestFigure) with(test record.Test, s report.Series) bestFigure {
	if number := s.FigureOf(test); number != nil && (b.figure == nil || s.Lag(*number) < s.Lag(*b.figure)) {
		b.figure = number
	}
	return bestFigure{b.figure, true, b.passed || test.Status == record.TestPass}
}

func (d *fabricData) cellsOf(s report.Series) []cell {
	ends := make([][2]bestFigure, len(d.Ports))
	for _, test := range s.Tests {
		sender, receiver := report.Direction(test)
		sent, received := &ends[d.portIndex[sender]][0], &ends[d.portIndex[receiver]][1]
		*sent, *received = sent.with(test, s), received.with(test, s)
	}
	cells := make([]cell, len(d.Ports))
	for i := range cells {
		cells[i] = newCell(ends[i][0], ends[i][1], s)
		cells[i].Mark = graver(cells[i].Mark, d.Ports[i].Mark)
	}
	return cells
}

func newCell(sent, received bestFigure, s report.Series) cell {
	c := cell{Mark: markUntested, Sent: rounded(sent.figure), Received: rounded(received.figure)}
	for _, way := range []bestFigure{sent, received} {
		if way.figure != nil {
			c.Mark, c.Shade = markPass, max(c.Shade, shade(*way.figure, s))
		}
	}
	failedOneWay := sent.tried && !sent.passed || received.tried && !received.passed
	// Latency is a round trip, so one pass at either end clears a port.
	if failedOneWay && (!s.IsLatency || !sent.passed && !received.passed) {
		c.Mark = markUnproven
	}
	return c
}

// shade has wider steps for latency, which scatters more and grows with each switch on the way.
func shade(number float64, s report.Series) int {
	near, far := 0.02, 0.1
	if s.IsLatency {
		near, far = 0.1, 0.5
	}
	switch lag := s.Lag(number); {
	case lag <= near:
		return 1
	case lag <= far:
		return 2
	}
	return 3
}
