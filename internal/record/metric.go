package record

import (
	"slices"

	"rdmarun/internal/lists"
)

// Metric names what a test measures.
type Metric string

// The metrics that the fields gbps and latency_us hold.
const (
	Bandwidth = Metric("bandwidth")
	Latency   = Metric("latency")
)

// BusBandwidth is that of a collective, for all the GPUs of one host.
const BusBandwidth = Metric("bus_bandwidth")

// Measure is a metric as one participant has it, such as bandwidth when sending.
type Measure string

// The measures of the metrics.
const (
	MeasureSend    = Measure("send")
	MeasureReceive = Measure("receive")
	MeasureLatency = Measure("latency")
	MeasureBus     = Measure("bus_bandwidth")
)

// MetricKind is all that series, baselines, trends and charts know of a metric.
type MetricKind struct {
	Name          Metric
	Title, Unit   string
	LowerIsBetter bool
	// Measures belong to this metric alone. A pair's sender has the first, and its receiver the last.
	Measures []Measure
	// SmallestJudged is the least message size whose figures say enough to be held to a limit or a baseline.
	SmallestJudged int
	// MinShare, if set, is the share of its baseline's performance that a figure must reach. Otherwise that follows the noise.
	MinShare float64
	// A chart shades a figure that lags the median by more than these shares.
	Near, Far float64
}

// Metrics is the one table of metrics, in the order that forms show them.
var Metrics = []*MetricKind{
	{Name: Bandwidth, Title: "Bandwidth", Unit: "Gb/s", Measures: []Measure{MeasureSend, MeasureReceive}, SmallestJudged: 64 << 10, Near: 0.02, Far: 0.1},
	// Latency scatters more, and grows with each switch on the way. It may rise by half.
	{Name: Latency, Title: "Latency", Unit: "µs", LowerIsBetter: true, Measures: []Measure{MeasureLatency}, MinShare: 2.0 / 3, Near: 0.1, Far: 0.5},
	{Name: BusBandwidth, Title: "Bus bandwidth", Unit: "Gb/s", Measures: []Measure{MeasureBus}, Near: 0.03, Far: 0.1},
}

// Kind returns the metric's row. One of a later release has no unit.
func (m Metric) Kind() *MetricKind {
	for _, kind := range Metrics {
		if kind.Name == m {
			return kind
		}
	}
	return &MetricKind{Name: m, Title: string(m), Measures: []Measure{Measure(m)}}
}

// Metric returns the row that has the measure.
func (m Measure) Metric() *MetricKind {
	for _, kind := range Metrics {
		if slices.Contains(kind.Measures, m) {
			return kind
		}
	}
	return Metric(m).Kind()
}

// Measures lists those of all metrics.
func Measures() []Measure {
	return lists.FlatMap(Metrics, func(kind *MetricKind) []Measure { return kind.Measures })
}

// Score turns a figure into one where more is better, and back.
func (k *MetricKind) Score(figure float64) float64 {
	if k.LowerIsBetter {
		return 1 / figure
	}
	return figure
}
