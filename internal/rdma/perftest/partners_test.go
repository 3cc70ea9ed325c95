package perftest

import (
	"maps"
	"strings"
	"testing"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
)

// leafBatch has 15 members and one partner on a leaf, and 16 partners on another.
func leafBatch(uplinks int) *model {
	m := routedModel(32, 1, tree{perLeaf: 16, spines: uplinks, parallel: 1})
	m.known.partners = lists.Set(lists.Map(m.rails[0].Ports[15:], func(port *rdma.Port) string { return port.Host }))
	return m
}

func TestABatchDoesNotQueueForTheOnePartnerOnItsLeaf(t *testing.T) {
	for uplinks, most := range map[int]int{16: 2, 2: 14} {
		m := leafBatch(uplinks)
		if expect(t, m.run(t), ""); m.rounds > most || m.fabric.fullest > 1 {
			t.Errorf("%d uplinks: %d rounds, and %d tests on one link", uplinks, m.rounds, m.fabric.fullest)
		}
	}
}

func TestJobsOnTheUplinksLowerNoMembersBestFigure(t *testing.T) {
	for _, taken := range []float64{0.07, 0.1, 0.5} {
		m, baselines := leafBatch(16), map[record.Participant]record.Baseline{}
		for _, port := range m.rails[0].Ports[:15] {
			for _, measure := range m.rules.Settings.Metric().Measures {
				baselines[record.Participant{Port: port.ID(), Measure: measure}] = record.Baseline{Figure: 0.99 * port.Ceiling().Gbps, MinShare: 0.95}
			}
		}
		m.known.Baselines, m.fabric.jobs = record.Baselines{m.rules.Key(): baselines}, map[topology.End]float64{}
		for _, end := range m.fabric.links() {
			m.fabric.jobs[end] = taken * m.fabric.gbps(end)
		}
		c := m.run(t)
		series := record.SeriesOf(c.Tests)[0]
		for member, before := range baselines {
			if best := *series.Figure(member); best < before.MinShare*before.Figure || len(failures(c)) > 0 {
				t.Fatalf("jobs take %g: %v has %g; %s", taken, member, best, digest(c.Findings, c.Untested))
			}
		}
	}
}

// That is how a rollout with -l sees them.
func TestAMemberIsNamedThoughOnlyItsOwnSwitchIsKnown(t *testing.T) {
	m := leafBatch(16)
	m.known.Routes, m.flaws["n1/d0/1"] = nil, slow
	maps.DeleteFunc(m.known.Attachments, func(port string, _ record.Attachment) bool { return port != "n1/d0/1" })
	c := m.run(t)
	if expect(t, c, "fail low_bandwidth n1/d0/1"); !strings.Contains(c.Findings[0].Summary, "the port or its path") {
		t.Error(c.Findings[0].Summary)
	}
}
