package history

import (
	"cmp"
	"maps"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// FirstMinShare is the share of a figure below which noise is ruled out, while the fabric's own scatter is unknown.
func FirstMinShare(g record.Participant, soft bool) float64 { return minShare(g, soft, 0) }

// Raised returns the baselines that a run's measurement of some hosts before a change sets or raises.
func (p Past) Raised(run string, hosts []string, before record.Update) (sets []record.BaselineSet) {
	known, soft := p.Baselines(), map[string]bool{}
	for _, port := range lists.FlatMap(hosts, func(host string) []record.Port { return before.Ports[host] }) {
		soft[port.ID] = port.Soft
	}
	for _, s := range record.SeriesOf(before.Tests) {
		set := record.BaselineSet{Settings: s.Settings}
		for g, best := range s.Bests() {
			isSoft, own := soft[g.Port]
			if old := known[s.Settings][g].Figure; own && s.Judged && best.Passed() && (old == 0 || score(g, *best.Figure()) > score(g, old)) {
				set.Ports = append(set.Ports, record.PortBaseline{Port: g.Port, Measure: g.Measure, Figure: *best.Figure(), Run: run, MinShare: FirstMinShare(g, isSoft)})
			}
		}
		sets = append(sets, set)
	}
	return sets
}

// enterRaised gives a port without a baseline its figure from before the run changed it, so that a loss does not become the norm.
func (c *seriesHistory) enterRaised(settings string, run *run) {
	own := lists.Map(run.HeldTo, func(set record.BaselineSet) record.BaselineSet {
		set.Ports = lists.Filter(set.Ports, func(p record.PortBaseline) bool { return p.Run == run.Run.ID })
		return set
	})
	for g, baseline := range (record.Baselines{}).With(own)[settings] {
		if t := c.Tracks[g]; t != nil && t.Last.Figure == 0 {
			t.Last = point{Figure: baseline.Figure, Run: baseline.Run}
			t.Anchor = t.Last
		}
	}
}

// OpenFaults returns the failures that earlier runs left open, and that nobody has acknowledged.
func (p Past) OpenFaults() (faults []record.Finding) {
	if p.History == nil {
		return nil
	}
	for _, open := range p.History.Open {
		if culprits := open.unproved(); len(culprits) > 0 && isFault(&open.Finding) {
			f := open.about(culprits)
			f.Severity, f.Acknowledged = record.SeverityFail, nil
			faults = append(faults, f)
		}
	}
	return lists.Filter(p.Acknowledged.Apply(faults), func(f record.Finding) bool { return f.Acknowledged == nil })
}

// Sustain keeps a port failing for as long as it is slow after an upgrade that made it so,
// even by a margin that would otherwise earn a warning.
func (p Past) Sustain(findings []record.Finding) []record.Finding {
	harmed := map[string]bool{}
	for _, h := range []*History{p.History, p.Rechecked} {
		for _, open := range cmp.Or(h, &History{}).Open {
			if open.Finding.ByUpgrade {
				maps.Copy(harmed, lists.Set(open.unproved()))
			}
		}
	}
	return lists.Map(findings, func(f record.Finding) record.Finding {
		isSlow := f.Code == finding.Regression || f.Code.Kind().Slow && f.Severity == record.SeverityFail
		if isSlow && !p.NewBaseline && len(f.Ports) > 0 && !slices.ContainsFunc(f.Ports, func(port string) bool { return !harmed[port] }) {
			f.Severity, f.ByUpgrade = record.SeverityFail, true
		}
		return f
	})
}
