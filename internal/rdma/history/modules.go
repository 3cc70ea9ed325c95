package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma/linkhealth"
	"rdmarun/internal/record"
)

const moduleSamples = 14

// socket is a module in a port, or in a switch port by its place. Both are needed, as the plugs of one cable share a serial number, and some have none.
type socket struct{ Port, Serial string }

// stay is what runs read of a module while it was in one port.
type stay struct {
	Last record.LinkHealth
	// Seen is the latest run that read it, and Steady the first of those with Last's count of downs.
	Seen, Steady time.Time
	First        record.ModuleSample
	Samples      []record.ModuleSample
	// Codes are those of the findings on its link in the latest run.
	Codes []finding.Code
}

// OfTheCable are the faults that a module can take with it.
var OfTheCable = []finding.Code{finding.LinkErrors, finding.LinkMarginal, finding.ModuleHot, finding.LinkFlapping, finding.LinkDegraded, finding.LowBandwidth, finding.Intermittent}

func (h *History) enterModules(run *run) {
	h.Modules = orEmpty(h.Modules)
	var ends []record.Port
	for _, port := range run.ports {
		if port.Health != nil {
			ends = append(ends, port)
		}
	}
	for _, end := range cmp.Or(run.Topology, &record.Topology{}).SwitchEnds {
		ends = append(ends, record.Port{ID: end.At.Place(), Health: &end.Health})
	}
	for _, port := range ends {
		at, now := socket{port.ID, port.Health.Plugged().Serial}, run.Run.Started
		sample, known := port.Health.Sample(run.Run.Ref(), port.ID), h.Modules[at]
		if known == nil || run.Run.NewBaseline {
			known = &stay{First: sample, Steady: now, Samples: cmp.Or(known, &stay{}).Samples}
		}
		if known.Last.Downs != port.Health.Downs {
			known.Steady = now
		}
		// A port that was down told nothing.
		if len(known.First.RxDBm) == 0 && known.First.RawBER == 0 {
			known.First = sample
		}
		known.Last, known.Seen, known.Samples = *port.Health, now, append(last(known.Samples, moduleSamples-1), sample)
		known.Codes = lists.Filter(lists.Map(run.against[port.ID], func(f *record.Finding) finding.Code { return f.Code }),
			func(code finding.Code) bool { return slices.Contains(OfTheCable, code) })
		h.Modules[at] = known
	}
	maps.DeleteFunc(h.Modules, func(_ socket, known *stay) bool { return run.forgets(known.Seen) })
}

// moduleHistory prefers the folder's, which reaches further back than one report.
func (p Past) moduleHistory() map[socket]*stay {
	for _, h := range []*History{p.Pinned, p.History, p.Rechecked} {
		if h != nil && len(h.Modules) > 0 {
			return h.Modules
		}
	}
	return nil
}

// Modules returns what earlier runs read of each port with the module that it has now.
func (p Past) Modules(now time.Time) func(port, serial string) linkhealth.Past {
	stays, latest := p.moduleHistory(), map[string]socket{}
	for at, known := range stays {
		if other, found := latest[at.Port]; at.Serial != "" && (!found || known.Seen.After(stays[other].Seen)) {
			latest[at.Port] = at
		}
	}
	return func(port, serial string) linkhealth.Past {
		past := linkhealth.Past{Swapped: serial != "" && latest[port].Serial != "" && latest[port].Serial != serial}
		if known := stays[latest[port]]; known != nil && !p.NewBaseline {
			past.Norms = known.Last.Norms
		}
		if known := stays[socket{port, serial}]; known != nil && !past.Swapped {
			past.Last, past.Steady = &known.Last, now.Sub(known.Steady)
			if !p.NewBaseline {
				past.First = known.First
			}
		}
		return past
	}
}

// Suspected returns the ports, and the places of the switch ports, that an open finding on a link names. recheck may be nil.
func (p Past) Suspected(recheck *record.Recheck) map[string]bool {
	findings := lists.Map(cmp.Or(recheck, &record.Recheck{}).Links, record.RecheckedLink.Located)
	for _, h := range []*History{p.History, p.Pinned, p.Rechecked} {
		findings = append(findings, lists.Map(cmp.Or(h, &History{}).Open, func(open openFinding) record.Finding { return open.Finding })...)
	}
	return lists.Set(lists.FlatMap(lists.Filter(findings, func(f record.Finding) bool {
		return slices.Contains([]finding.Code{finding.LinkMarginal, finding.ModuleHot, finding.LinkErrors, finding.SwitchLink}, f.Code)
	}), record.Finding.Culprits))
}

// followModules gives the record the trends of the modules that findings name, and says where a fault came with its module.
func (p Past) followModules(rec *record.Record) {
	rec.Modules = nil
	if p.moduleHistory() == nil || !slices.ContainsFunc(rec.Findings, func(f record.Finding) bool { return len(f.Ports) > 0 }) {
		return
	}
	run, stays, bySerial := newRun(rec), p.moduleHistory(), map[string][]socket{}
	for at := range stays {
		bySerial[at.Serial] = append(bySerial[at.Serial], at)
	}
	for _, id := range slices.Sorted(maps.Keys(run.against)) {
		health := run.ports[id].Health
		trend := record.ModuleTrend{Port: id, Serial: health.Plugged().Serial}
		if trend.Serial == "" {
			continue
		}
		for _, at := range bySerial[trend.Serial] {
			if at.Port != id && run.isOtherPlug(stays, at, id) {
				continue
			}
			trend.Samples = append(trend.Samples, stays[at].Samples...)
			for _, f := range run.against[id] {
				if at.Port != id && slices.Contains(stays[at].Codes, f.Code) {
					f.Evidence = append(f.Evidence, fmt.Sprintf("%s: the fault moved here with the module %s, from %s", id, at.Serial, at.Port))
					if len(f.Ports) == 1 {
						f.Fix = "Replace the module or cable " + at.Serial + ": the fault moved with it from " + at.Port + "."
					}
				}
			}
		}
		slices.SortStableFunc(trend.Samples, func(a, b record.ModuleSample) int { return a.Run.Started.Compare(b.Run.Started) })
		if len(trend.Samples) > 0 {
			trend.Samples = append(last(trend.Samples, moduleSamples-1), health.Sample(rec.Run.Ref(), id))
			rec.Modules = append(rec.Modules, trend)
		}
	}
}

// isOtherPlug tells the far end of a port's cable, which has the same serial number, from a place where its module was before.
func (r *run) isOtherPlug(stays map[socket]*stay, at socket, port string) bool {
	there, here := stays[at], stays[socket{port, at.Serial}]
	stillThere := r.ports[at.Port].Health.Plugged().Serial == at.Serial
	inBothAtOnce := here != nil && !there.Seen.Before(here.First.Run.Started)
	soundAndOutOfSight := r.hosts[record.HostOf(at.Port)].Name == "" && len(there.Codes) == 0
	return stillThere || inBothAtOnce || soundAndOutOfSight
}
