package history

import (
	"maps"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

const trendRuns = 30

// trend returns the participants' figures over the recent runs and rec, or nil if it is the first with its settings.
func (h *History) trend(rec *record.Record, all []*record.Series) *record.Trend {
	leading := lists.Filter(lists.Map(record.Metrics, func(m *record.MetricKind) *record.Series { return record.Leading(all, m.Name) }),
		func(s *record.Series) bool { return s != nil })
	// The series with the longest past gives the runs: a run of collectives may have a few other tests, to find a cause.
	var earlier []record.RunRef
	for _, s := range leading {
		if c := h.Courses[s.Settings]; c != nil && len(c.Runs) > len(earlier) {
			earlier = c.Runs
		}
	}
	if earlier == nil {
		return nil
	}
	trend := &record.Trend{Runs: append(slices.Clone(last(earlier, trendRuns-1)), rec.Run.Ref())}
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
	take := func(names []string) {
		for _, name := range names {
			if row := rows[name]; row != nil {
				trend.Ports = append(trend.Ports, *row)
				delete(rows, name)
			}
		}
	}
	take(names)
	// A port that is missing, or whose host was not reached, keeps its past.
	hosts := lists.Set(roster(rec))
	take(lists.Filter(slices.SortedFunc(maps.Keys(rows), hostlist.Compare), func(name string) bool { return hosts[record.HostOf(name)] }))
	return trend
}

// worstFigures returns the worst of each participant's measures in each of the runs, the last of which measured s.
func (h *History) worstFigures(s *record.Series, runs []record.RunRef) map[string][]*float64 {
	rows := map[string][]*float64{}
	put := func(port string, column int, figure float64) {
		row := rows[port]
		if row == nil {
			row = make([]*float64, len(runs))
			rows[port] = row
		}
		if row[column] == nil || s.Metric.Score(figure) < s.Metric.Score(*row[column]) {
			row[column] = new(figure)
		}
	}
	if c := h.Courses[s.Settings]; c != nil {
		columns := lists.Map(c.Runs, func(run record.RunRef) int {
			return slices.IndexFunc(runs, func(ref record.RunRef) bool { return ref.ID == run.ID })
		})
		for g, t := range c.Tracks {
			for i, column := range columns {
				if column >= 0 && t.Recent[i] > 0 {
					put(g.Port, column, t.Recent[i])
				}
			}
		}
	}
	for g, best := range s.Bests() {
		put(g.Port, len(runs)-1, *best.Figure())
	}
	return rows
}
