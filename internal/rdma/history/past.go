package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// Past is what a run is judged by besides its own evidence. The zero value is no past.
type Past struct {
	// History is that of the run's folder, and Pinned, if set, of the report that the user named as the baseline.
	History, Pinned *History
	// NewBaseline is set where the user accepts the run as it is.
	NewBaseline bool
	// Rechecked is the Pin of the report that a recheck takes up.
	Rechecked             *History
	Acknowledged, Expired record.Acknowledgements
	// Sheet is the acceptance that the run goes on with, if any.
	Sheet *record.Acceptance
}

func (p Past) reference() *History {
	return cmp.Or(p.Rechecked, p.Pinned, p.History, &History{})
}

// Turn differs from one run of a folder to the next.
func (p Past) Turn() int { return cmp.Or(p.History, &History{}).Runs }

// Baselines returns what the run's tests are held to.
func (p Past) Baselines() record.Baselines {
	if p.NewBaseline {
		return nil
	}
	baselines := cmp.Or(p.Pinned, p.History, &History{}).Baselines()
	if p.Rechecked != nil && p.Pinned == nil {
		return baselines.With(p.Rechecked.heldTo)
	}
	return baselines
}

// Cables returns where earlier runs saw each port cabled.
func (p Past) Cables() map[string]record.Attachment {
	cables := map[string]record.Attachment{}
	for _, known := range p.reference().Hosts {
		maps.Copy(cables, known.Cables)
	}
	return cables
}

// Roles returns those that earlier runs found for a host's active ports, by PCI address, since names shift when a card vanishes.
func (p Past) Roles(host string) map[string]record.Role {
	known, roles := p.reference().Hosts[host], map[string]record.Role{}
	if known == nil || p.NewBaseline {
		return nil
	}
	for _, port := range known.Host.Ports {
		if port.PCIAddress != "" && port.State == "ACTIVE" && !port.Unused {
			roles[port.PCIAddress] = port.Role
		}
	}
	return roles
}

// Faults returns the findings that only the past can show of the hosts that a task has read,
// such as a card that has vanished from all of them. known is the run before that task.
func (p Past) Faults(known *record.Record, learnt record.Update) []record.Finding {
	read := record.Record{Run: known.Run, Topology: known.Topology, Steps: known.Steps.Clone()}
	read.Hosts = lists.Filter(known.Hosts, func(host record.Host) bool {
		_, again := learnt.Ports[host.Name]
		return again
	})
	read.Learn(record.Update{Ports: learnt.Ports, Systems: learnt.Systems}, nil)
	// What one host ignores must not excuse another, so ignoring is left to the task.
	read.Findings = lists.Filter(slices.Concat(known.Findings, learnt.Findings), func(f record.Finding) bool { return f.Code != finding.Ignored })
	return p.faults(&read, true)
}

// faults always has those of the run's own steps, and with recall those that take earlier runs to see.
func (p Past) faults(rec *record.Record, recall bool) []record.Finding {
	if p.NewBaseline {
		return nil
	}
	run := newRun(rec)
	switch own := run.stepFaults(); {
	case !recall:
		return own
	case p.Rechecked != nil:
		// A repair may cause the others.
		return append(own, p.reference().missingPorts(run)...)
	default:
		return append(own, p.reference().faults(run)...)
	}
}

// Conclude ends a run: it adds the past's last findings, concludes the record, and compares it.
// A recheck has a comparison of its own.
func (p Past) Conclude(rec *record.Record, finished time.Time, interrupted bool) {
	validates, reference := Validates(rec) || p.Pinned != nil, p.reference()
	compared := validates && p.Rechecked == nil
	p.Acknowledged = p.Acknowledged.Placed(rec.Topology)
	if validates {
		rec.HeldTo = p.heldTo(rec)
		reference.noteMissing(rec)
	}
	rec.Learn(record.Update{Findings: append(p.faults(rec, compared), p.away(rec)...)}, p.Acknowledged)
	noteLost(rec)
	if compared {
		rec.Findings = append(rec.Findings, p.stale(rec)...)
	}
	p.concludeAcknowledged(rec)
	rec.Conclude(finished, interrupted)
	if validates {
		p.followModules(rec)
		p.drawSheet(rec, interrupted)
	}
	if folder := cmp.Or(p.History, &History{}); compared {
		run := newRun(rec)
		rec.SetComparison(reference.compare(run))
		folder.locate(rec)
		rec.Trend = folder.trend(rec, run.allSeries())
	}
}

// heldTo returns the baselines that a recheck of this run will need.
func (p Past) heldTo(rec *record.Record) []record.BaselineSet {
	used := map[string]bool{}
	for _, test := range rec.Tests {
		used[test.Settings] = true
	}
	if p.Rechecked != nil {
		for _, set := range p.Rechecked.heldTo {
			used[set.Settings] = true
		}
	}
	// Where nothing could be tested, it is not known which those are.
	return p.Baselines().With(rec.Before).Sets(func(settings string) bool { return used[settings] || len(used) == 0 && len(rec.Untested) > 0 })
}
