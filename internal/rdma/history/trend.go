package history

import (
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const trendRuns = 30

// Trend returns the participants' figures over the recent runs and rec, or nil if it is the first with its settings.
func (h *History) Trend(rec *record.Record) *record.Trend {
	all := record.SeriesOf(rec.Tests)
	leading := lists.Filter(lists.Map(record.Metrics, func(m *record.MetricKind) *record.Series { return record.Leading(all, m.Name) }),
		func(s *record.Series) bool { return s != nil })
	if len(leading) == 0 || h.Courses[leading[0].Settings] == nil {
		return nil
	}
	trend := &record.Trend{Runs: append(slices.Clone(last(h.Courses[leading[0].Settings].Runs, trendRuns-1)), rec.Run.Ref())}
	var names []string
	for _, host := range rec.Hosts {
		names = append(names, lists.Map(host.Ports, func(port record.Port) string { return port.ID })...)
	}
	rows := map[string]*record.PortTrend{}
	for _, s := range leading {
		for name, figures := range h.worstFigures(s, trend.Runs) {
			if rows[name] == nil {
				rows[name] = &record.PortTrend{Port: name, Gbps: make([]*float64, len(trend.Runs))}
			}
			rows[name].Set(s.Metric.Name, figures)
		}
		for _, test := range s.Tests {
			names = append(names, lists.Map(test.Members, func(p record.Participant) string { return p.Port })...)
		}
	}
	for _, name := range lists.Distinct(names) {
		if rows[name] != nil {
			trend.Ports = append(trend.Ports, *rows[name])
		}
	}
	return trend
}

// worstFigures returns the worst of each participant's measures in each of the runs, the last of which measured s.
func (h *History) worstFigures(s *record.Series, runs []record.RunRef) map[string][]*float64 {
	rows := map[string][]*float64{}
	put := func(port string, column int, figure float64) {
		if rows[port] == nil {
			rows[port] = make([]*float64, len(runs))
		}
		if cell := &rows[port][column]; *cell == nil || s.Metric.Score(figure) < s.Metric.Score(**cell) {
			*cell = &figure
		}
	}
	if c := h.Courses[s.Settings]; c != nil {
		for i, run := range c.Runs {
			column := slices.IndexFunc(runs, func(ref record.RunRef) bool { return ref.ID == run.ID })
			for g, t := range c.Tracks {
				if column >= 0 && t.Recent[i] > 0 {
					put(g.Port, column, t.Recent[i])
				}
			}
		}
	}
	for g := range s.Best {
		put(g.Port, len(runs)-1, *s.Figure(g))
	}
	return rows
}
