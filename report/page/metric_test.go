package page

import (
	"fmt"
	"slices"
	"testing"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
	"rdmarun/report"
	"rdmarun/report/reporttest"
)

// A row of the table and tests with participants are all that a new kind of measurement takes.
func TestANewMetricHasSeriesBaselinesTrendsAndCharts(t *testing.T) {
	const metric, measure = record.Metric("allreduce"), record.Measure("busbw")
	defer func(known []*record.MetricKind) { record.Metrics = known }(record.Metrics)
	record.Metrics = append(slices.Clip(record.Metrics), &record.MetricKind{Name: metric, Title: "All-reduce", Unit: "GB/s", Measures: []record.Measure{measure}})

	past := history.Past{History: &history.History{}}
	var rec *record.Record
	for night, figure := range []float64{480, 300} {
		c := reporttest.NewCluster(3, 1)
		members := lists.Map(c.Hosts, func(h record.Host) record.Participant { return record.Participant{Port: h.Name, Measure: measure} })
		c.Tests = append(c.Tests, record.Test{Tool: "all_reduce_perf", Settings: "all_reduce_perf", Metric: metric, Members: members, Value: &figure, Status: record.TestPass})
		rec, c.Run.ID = &c.Record, fmt.Sprint("night", night)
		past.Conclude(rec, rec.Run.Started, false)
		past.History.Enter(rec)
	}
	if got := past.Baselines()["all_reduce_perf"][record.Participant{Port: "node02", Measure: measure}]; got.Figure != 480 {
		t.Errorf("the baseline is %+v", got)
	}
	if got := rec.Comparison.Figures; len(got) != 3 || !got[0].Worse || got[0].Measure != measure {
		t.Errorf("the changes are %+v", got)
	}
	data, _ := newFabricData(rec, report.SeriesOf(rec.Tests))
	series, trend := data.Series[len(data.Series)-1], data.Trends[len(data.Trends)-1]
	if series.Metric.Unit != "GB/s" || series.Spread.Median != 300 || len(trend.Rows) != 3 || *trend.Rows[0].Figures[0] != 480 || len(data.Ports) != 3 {
		t.Errorf("got %+v and %+v", series, trend)
	}
	reporttest.WantAll(t, reporttest.Must(Render(rec)), `<a href="#allreduce"`, "GB/s")
}
