// Package history says what changed between runs, and keeps the baselines that
// a run is judged by. It is pure: its callers read and write the records.
package history

import (
	"cmp"
	"fmt"

	"rdmarun/internal/rdma/perftest/tool"
	"rdmarun/internal/record"
)

// Figures are a port's best in one run, so that a slow partner does not count
// against it. Send and Receive are in Gb/s. What was not measured is nil.
type Figures struct {
	Send, Receive, LatencyUs *float64
}

// PortFigures returns, by port id, the figures of a run's first bandwidth test and first latency test.
func PortFigures(rec *record.Record) map[string]Figures {
	figures := map[string]Figures{}
	bandwidth, latency := leading(seriesOf(rec))
	for _, s := range []*series{bandwidth, latency} {
		if s == nil {
			continue
		}
		for at, samples := range s.samples {
			port, figure := figures[at.Port], new(at.best(samples).figure)
			switch at.Measure {
			case record.MeasureSend:
				port.Send = figure
			case record.MeasureReceive:
				port.Receive = figure
			case record.MeasureLatency:
				port.LatencyUs = figure
			}
			figures[at.Port] = port
		}
	}
	return figures
}

// gauge is one measure of one port.
type gauge record.Gauge

// score turns a figure into one where more is better.
func (g gauge) score(figure float64) float64 {
	if g.Measure == record.MeasureLatency {
		return 1 / figure
	}
	return figure
}

// sample is one test, as one of its ends saw it.
type sample struct {
	figure  float64
	partner gauge
	passed  bool
}

func (g gauge) best(samples []sample) sample {
	best := samples[0]
	for _, s := range samples[1:] {
		if g.score(s.figure) > g.score(best.figure) {
			best = s
		}
	}
	return best
}

// series is a run's tests under one set of settings.
type series struct {
	settings, tool string
	latency        bool
	// judged is false where the figures say too little of a port to hold it to them.
	judged  bool
	samples map[gauge][]sample
}

// settingsOf stands in for the settings of a report that does not record them.
func settingsOf(test record.Test) string {
	if test.Settings != "" {
		return test.Settings
	}
	return fmt.Sprintf("%s size=%d pattern=%s variant=%s bidirectional=%t", test.Tool, test.SizeBytes, test.Pattern, test.Variant, test.Bidirectional)
}

// seriesOf returns the series in the order that they ran.
func seriesOf(rec *record.Record) []*series {
	var all []*series
	bySettings, firstVariant := map[string]*series{}, map[string]string{}
	for _, test := range rec.Tests {
		figure := cmp.Or(test.Gbps, test.LatencyUs)
		if figure == nil || *figure <= 0 || test.Status == record.TestError {
			continue
		}
		s := bySettings[settingsOf(test)]
		if s == nil {
			// A later variant has one test to a port, so a slow partner would count against it.
			firstVariant[test.Tool] = cmp.Or(firstVariant[test.Tool], test.Variant)
			s = &series{settings: settingsOf(test), tool: test.Tool, latency: test.Gbps == nil, samples: map[gauge][]sample{}}
			s.judged = test.Incast == nil && (test.Variant == "" || test.Variant == firstVariant[test.Tool]) &&
				(s.latency || test.SizeBytes == 0 || test.SizeBytes >= tool.SmallestJudged)
			all, bySettings[s.settings] = append(all, s), s
		}
		client, server := gauge{test.Client, record.MeasureSend}, gauge{test.Server, record.MeasureReceive}
		switch {
		case s.latency:
			client.Measure, server.Measure = record.MeasureLatency, record.MeasureLatency
		case tool.Settings{Tool: test.Tool}.ServerSends():
			client.Measure, server.Measure = server.Measure, client.Measure
		}
		passed := test.Status == record.TestPass
		s.samples[client] = append(s.samples[client], sample{*figure, server, passed})
		s.samples[server] = append(s.samples[server], sample{*figure, client, passed})
	}
	return all
}

// leading returns the first series of each kind, a judged one if there is any. Either may be nil.
func leading(all []*series) (bandwidth, latency *series) {
	for _, s := range all {
		first := &bandwidth
		if s.latency {
			first = &latency
		}
		if *first == nil || s.judged && !(*first).judged {
			*first = s
		}
	}
	return bandwidth, latency
}

// ReachedBaselines tells for each port that has a baseline under the settings of its tests whether it reached them all.
func ReachedBaselines(rec *record.Record, baselines record.Baselines) map[string]bool {
	reached := map[string]bool{}
	for _, s := range seriesOf(rec) {
		for g, samples := range s.samples {
			if baseline := baselines[s.settings][record.Gauge(g)]; s.judged && baseline.Figure > 0 {
				others, seen := reached[g.Port]
				reached[g.Port] = (others || !seen) && g.score(g.best(samples).figure) >= baseline.MinShare*g.score(baseline.Figure)
			}
		}
	}
	return reached
}
