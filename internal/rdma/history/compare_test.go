package history

import (
	"fmt"
	"testing"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

func moves(rec *record.Record) string {
	return fmt.Sprint(lists.Distinct(lists.Map(rec.Comparison.Figures, func(c record.FigureChange) string {
		return fmt.Sprintf("%s %.0f>%.0f since %s", c.Port, c.Before, c.After, c.Baseline)
	})))
}

func TestAPortThatStaysSlowIsNewsOnce(t *testing.T) {
	s := newSite(5)
	healthy := s.run()
	s.share["n2"] = 0.5
	want(t, moves(s.run()), "[n2/d/1 197>98 since night1]")
	still := s.run()
	want(t, moves(still)+brief(still.Findings), "[]fail low_bandwidth n2/d/1")
	want(t, worsePorts(Diff(healthy, still).Comparison), "n2/d/1")
	s.share["n2"] = 0.25
	want(t, moves(s.run()), "[n2/d/1 98>49 since night3]")
	delete(s.share, "n2")
	want(t, moves(s.run()), "[n2/d/1 49>197 since night4]")
}

func TestALinkThatStaysSlowIsNewsOnce(t *testing.T) {
	p := newPlant(2, 2)
	p.run()
	for _, night := range []struct {
		gbps    float64
		changes string
	}{{80, "[196>80]"}, {80, "[]"}, {40, "[80>40]"}, {0, "[40>196]"}, {0, "[]"}, {80, "[196>80]"}} {
		var faults []func(*record.Record)
		if night.gbps > 0 {
			faults = append(faults, p.slow(night.gbps, "l1:1 s1:1"))
		}
		want(t, fmt.Sprint(lists.Map(p.run(faults...).Comparison.Figures, func(c record.FigureChange) string { return fmt.Sprint(c.Before, ">", c.After) })), night.changes)
	}
}

func TestTheTrendKeepsAPortThatIsMissing(t *testing.T) {
	s := newSite(5)
	s.run()
	s.hosts = 4
	rec := s.run(func(rec *record.Record) {
		rec.Hosts = append(rec.Hosts, record.Host{Name: "n5", Status: record.HostUnreachable})
	})
	row := rec.Trend.Ports[len(rec.Trend.Ports)-1]
	want(t, row.Port == "n5/d/1" && row.Gbps[0] != nil && row.Gbps[1] == nil, true)
	want(t, len(s.run().Trend.Ports), 4)
}

func TestARepairIsCreditedOnceAndOnlyWhileItLasts(t *testing.T) {
	s := newSite(5)
	credits := func() string {
		return fmt.Sprint(lists.Map(s.LastingRepairs(), func(r Repair) string { return fmt.Sprint(r.Ports, " ", r.Since.ID, " ", r.By.ID) }))
	}
	s.share["n5"] = 0.4
	s.recheck(s.run(), record.OutcomeFixed)
	delete(s.share, "n5")
	s.run()
	want(t, credits(), "[[n5/d/1] night1 recheck]")
	s.share["n5"] = 0.4
	s.run()
	want(t, credits(), "[]")
}
