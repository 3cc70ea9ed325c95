package export

import (
	"cmp"
	"maps"
	"slices"

	"rdmarun/internal/record"
)

func portLabelsOf(id string, more ...string) []string {
	return append(portLabels(record.SplitPort(id)), more...)
}

func (m *metrics) counters(rec *record.Record, rows []portRow) {
	each := func(port string, counts map[string]uint64) {
		for _, name := range slices.Sorted(maps.Keys(counts)) {
			m.sample(float64(counts[name]), portLabelsOf(port, "counter", name)...)
		}
	}
	m.counter("port_errors_total", "The port's error counters, as the run read them.")
	for _, row := range rows {
		each(row.ID, row.Counters)
	}
	m.gauge("port_new_errors", "How far an error counter rose since the previous run, at the least. Absent if it did not.")
	for _, rise := range cmp.Or(rec.Comparison, &record.Comparison{}).Counters {
		m.sample(float64(rise.Rise), portLabelsOf(rise.Port, "counter", rise.Counter)...)
	}
	m.gauge("port_test_events", "How far a counter of errors, retransmissions or pauses rose during the port's tests. Absent if it did not.")
	rises := risesInTests(rec.Tests)
	for _, row := range rows {
		each(row.ID, rises[row.ID])
	}
}

// risesInTests sums them by port. The tests of one round that share a port have each seen its whole rise.
func risesInTests(tests []record.Test) map[string]map[string]uint64 {
	type reading struct {
		round         int
		port, counter string
	}
	inRound := map[reading]uint64{}
	note := func(round int, port string, rises map[string]uint64) {
		for counter, rise := range rises {
			inRound[reading{round, port, counter}] = max(inRound[reading{round, port, counter}], rise)
		}
	}
	for _, test := range tests {
		note(test.Round, test.Client, test.ClientCounters)
		note(test.Round, test.Server, test.ServerCounters)
	}
	sums := map[string]map[string]uint64{}
	for r, rise := range inRound {
		if sums[r.port] == nil {
			sums[r.port] = map[string]uint64{}
		}
		sums[r.port][r.counter] += rise
	}
	return sums
}

// readEnd is a host's or a switch's port whose link health was read.
type readEnd struct {
	labels []string
	health *record.LinkHealth
}

func (m *metrics) health(rec *record.Record, rows []portRow) {
	var ports, switchPorts []readEnd
	for _, row := range rows {
		if row.Health != nil {
			ports = append(ports, readEnd{portLabelsOf(row.ID), row.Health})
		}
	}
	for _, end := range cmp.Or(rec.Topology, &record.Topology{}).SwitchEnds {
		switchPorts = append(switchPorts, readEnd{[]string{"switch", end.At.Switch, "switch_port", end.At.SwitchPort}, &end.Health})
	}
	m.readEnds("port", ports)
	m.readEnds("switch_port", switchPorts)
}

func (m *metrics) readEnds(kind string, ends []readEnd) {
	m.gauge(kind+"_bit_error_ratio", "Bit errors for each bit since the counters were cleared: raw before correction, effective after it, and symbol after retransmission.")
	for _, end := range ends {
		m.errorRatio(end, "raw", end.health.RawBER)
		m.errorRatio(end, "effective", end.health.EffectiveBER)
		m.errorRatio(end, "symbol", end.health.SymbolBER)
	}
	m.gauge(kind+"_module_temperature_celsius", "The temperature of the module in the port.")
	for _, end := range ends {
		if values := end.health.Plugged().Temperature.Values; len(values) > 0 {
			m.sample(slices.Max(values), end.labels...)
		}
	}
	m.gauge(kind+"_module_receive_power_dbm", "The light that the module's weakest lit lane receives.")
	for _, end := range ends {
		if lit := end.health.Plugged().RxPower.Lit(); len(lit) > 0 {
			m.sample(slices.Min(lit), end.labels...)
		}
	}
}

// errorRatio leaves out the 0 of a ratio that is unknown, and writes 0 for mlxlink's 15e-255, which means no error.
func (m *metrics) errorRatio(end readEnd, stage string, ratio float64) {
	const noError = 1e-200
	if ratio > 0 {
		m.sample(ratio*oneIf(ratio > noError), slices.Concat(end.labels, []string{"stage", stage})...)
	}
}
