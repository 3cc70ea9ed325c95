package export

import (
	"cmp"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// collectives labels a test by its tool and pattern, and not by its hosts, whose pairs differ from run to run.
func (m *metrics) collectives(all []record.Test) {
	tests := lists.Filter(all, func(t record.Test) bool { return t.Metric == record.BusBandwidth })
	kind := func(t record.Test) [2]string { return [2]string{t.Tool, t.Pattern} }
	labels := func(t record.Test, more ...string) []string {
		return append(more, "tool", t.Tool, "pattern", t.Pattern)
	}
	m.gauge("collective_tests", "Collectives by their result: pass, fail or error.")
	for _, alike := range lists.GroupBy(tests, kind) {
		for _, status := range []record.TestStatus{record.TestPass, record.TestFail, record.TestError} {
			m.sample(float64(lists.Count(alike, func(t record.Test) bool { return t.Status == status })), labels(alike[0], "result", string(status))...)
		}
	}
	// Of equal labels the first sample counts.
	slowestFirst := lists.Filter(tests, func(t record.Test) bool { return t.Value != nil })
	slices.SortStableFunc(slowestFirst, func(a, b record.Test) int { return cmp.Compare(*a.Value, *b.Value) })
	m.gauge("collective_bus_bandwidth_bytes_per_second", "The bus bandwidth of the slowest collective of its kind.")
	for _, test := range slowestFirst {
		m.sample(*test.Value*bytesPerGigabit, labels(test)...)
	}
	m.gauge("collective_threshold_bytes_per_second", "The bus bandwidth that was required of that collective.")
	for _, alike := range lists.GroupBy(slowestFirst, kind) {
		if threshold := alike[0].MinGbps; threshold != nil {
			m.sample(*threshold*bytesPerGigabit, labels(alike[0])...)
		}
	}
	m.gauge("host_bus_bandwidth_bytes_per_second", "The host's best bus bandwidth in collectives of one kind.")
	for _, test := range slices.Backward(slowestFirst) {
		for _, host := range test.Hosts() {
			m.sample(*test.Value*bytesPerGigabit, labels(test, "host", host)...)
		}
	}
}
