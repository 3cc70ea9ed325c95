package history

import (
	"fmt"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// standing is how a port stood when a finding named it.
type standing struct {
	// Port tells the card under another name, too.
	Port    record.Port
	Figures []record.PortFigure
}

// standingOf also knows the ports that a host lacks.
func (r *run) standingOf(id string) standing {
	port, present := r.ports[id]
	missing := r.hosts[record.HostOf(id)].Missing
	if i := slices.IndexFunc(missing, func(p record.Port) bool { return p.ID == id }); !present && i >= 0 {
		port = missing[i]
	}
	port.ID, port.Counters = id, nil
	return standing{port, r.figuresOf(id)}
}

// figuresOf returns a port's best in each series and measure. A test with a faulty partner says nothing of it.
func (r *run) figuresOf(port string) (figures []record.PortFigure) {
	fair := func(test *record.Test) bool {
		return test.Passed() || !slices.ContainsFunc(test.Participants(), func(p record.Participant) bool {
			return p.Port != port && slices.ContainsFunc(r.against.On(p.Port), failing)
		})
	}
	for _, s := range r.allSeries() {
		for _, measure := range s.Metric.Measures {
			p := record.Participant{Port: port, Measure: measure}
			tests := lists.Filter(s.TestsOf[p], fair)
			if len(tests) == 0 {
				continue
			}
			best := record.PortFigure{Settings: s.Settings, Measure: measure, Failed: !s.Passed(p)}
			for _, test := range tests {
				if figure := test.Figure(); figure != nil && merit(measure, *figure) > merit(measure, best.Figure) {
					best.Figure = *figure
				}
				if test.MinGbps != nil {
					best.MinGbps = max(best.MinGbps, *test.MinGbps)
				}
			}
			figures = append(figures, best)
		}
	}
	return figures
}

// merit is higher for a better figure, and 0 for none.
func merit(measure record.Measure, figure float64) float64 {
	if figure <= 0 {
		return 0
	}
	return measure.Metric().Score(figure)
}

// counterpart returns the figure that compares with another.
func counterpart(figures []record.PortFigure, of record.PortFigure) (record.PortFigure, bool) {
	i := slices.IndexFunc(figures, func(f record.PortFigure) bool { return f.Settings == of.Settings && f.Measure == of.Measure })
	if i < 0 {
		return record.PortFigure{}, false
	}
	return figures[i], true
}

// filledUp adds to figures those of the others that have no counterpart among them.
func filledUp(figures, others []record.PortFigure) []record.PortFigure {
	return slices.Concat(figures, lists.Filter(others, func(other record.PortFigure) bool {
		_, found := counterpart(figures, other)
		return !found
	}))
}

func gbpsOf(port record.Port) float64 {
	if port.RateGbps == nil || port.State != active {
		return 0
	}
	return *port.RateGbps
}

// transfers is what a PCIe link carries on all its lanes, or 0 if that is unknown.
func transfers(pcie string) float64 {
	var perLane, lanes float64
	if _, err := fmt.Sscanf(pcie, "%g GT/s x%g", &perLane, &lanes); err != nil {
		return 0
	}
	return perLane * lanes
}
