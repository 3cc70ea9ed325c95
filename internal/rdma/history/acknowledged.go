package history

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// An acknowledged port is much worse below these shares of what it did.
const muchWorse, muchWorseSoft, muchWorseLatency = 0.8, 0.7, 0.5

func acknowledgedKey(fault record.AcknowledgedFault) string {
	return string(fault.Code) + " " + fault.Culprit
}

func (h *History) enterAcknowledged(run *run) {
	h.Acknowledged = orEmpty(h.Acknowledged)
	for _, fault := range run.Acknowledged {
		h.Acknowledged[acknowledgedKey(fault)] = fault
	}
	maps.DeleteFunc(h.Acknowledged, func(_ string, fault record.AcknowledgedFault) bool {
		until, _ := time.Parse(time.DateOnly, fault.Until)
		return run.forgets(until)
	})
}

// Acknowledge lowers those of a task's findings that the acknowledgements cover. known is the run before that task.
func (p Past) Acknowledge(known *record.Record, learnt record.Update, findings []record.Finding) []record.Finding {
	if len(p.Acknowledged) == 0 {
		return findings
	}
	read := &record.Record{Run: known.Run, Topology: cmp.Or(learnt.Topology, known.Topology)}
	read.Learn(record.Update{Ports: learnt.Ports, Systems: learnt.Systems, Tests: learnt.Tests, Findings: findings}, p.Acknowledged)
	_, exceeded := p.weighAcknowledged(read)
	return p.Acknowledged.Placed(read.Topology).Except(exceeded).Apply(findings)
}

// Excuses reports whether a run may do without a host that is unreachable. A recheck and an acceptance answer for each of theirs.
func (p Past) Excuses(run record.Run, host string) bool {
	return run.Kind != record.KindRecheck && !run.Accepts && p.Acknowledged.Away(host)
}

// away returns the finding that the acknowledgements of unreachable hosts cover. A run that reached no host has no excuse.
func (p Past) away(rec *record.Record) []record.Finding {
	var hosts []string
	for _, host := range rec.Hosts {
		if host.Status == record.HostUnreachable && p.Excuses(rec.Run, host.Name) {
			hosts = append(hosts, host.Name)
		}
	}
	if len(hosts) == 0 || len(hosts) == len(rec.Hosts) {
		return nil
	}
	return []record.Finding{record.Accuse(record.SeverityFail, finding.Unreachable, hosts, "is unreachable, and was not tested")}
}

// concludeAcknowledged takes their acknowledgements from the faults that have outgrown them, and notes how all stood.
func (p Past) concludeAcknowledged(rec *record.Record) {
	var exceeded map[record.Accusation]string
	if rec.Acknowledged, exceeded = p.weighAcknowledged(rec); len(exceeded) == 0 {
		return
	}
	rec.Findings = p.Acknowledged.Except(exceeded).Apply(rec.Findings)
	for i := range rec.Findings {
		f := &rec.Findings[i]
		reasons := lists.Filter(lists.Map(f.CulpritsOrNone(), func(culprit string) string {
			return exceeded[accusation(f.Code, culprit)]
		}), func(why string) bool { return why != "" })
		reasons = lists.Distinct(reasons)
		if len(reasons) > 0 && f.Acknowledged == nil {
			f.Extend("; it is worse than what was acknowledged: " + reasons[0])
			f.Fix += " To accept it as it is now, change the acknowledgement's reason or date."
			f.Evidence = slices.Concat(f.Evidence, reasons[1:])
		}
	}
}

// weighAcknowledged returns how each acknowledged fault stood when it was acknowledged, and says how some are worse now.
func (p Past) weighAcknowledged(rec *record.Record) (faults []record.AcknowledgedFault, exceeded map[record.Accusation]string) {
	acknowledged := lists.Filter(rec.Findings, func(f record.Finding) bool { return f.Acknowledged != nil && f.Code != finding.Unreachable })
	if len(acknowledged) == 0 {
		return nil, nil
	}
	run, folder := newRun(rec), cmp.Or(p.History, &History{})
	earlier := folder.openIndex()
	exceeded = map[record.Accusation]string{}
	for _, f := range acknowledged {
		for _, culprit := range f.CulpritsOrNone() {
			parts, standingOf := run.portsOf(culprit), run.standingOf
			if f.BetweenSwitches() && culprit != "" {
				parts, standingOf = []string{culprit}, run.links().standingOf
			}
			if culprit == "" && len(f.Suspects) > 0 {
				parts = append([]string{""}, f.Suspects...)
			}
			// A warning that is not about speed does not cover a slow port, which has a finding of its own.
			if len(parts) == 0 || !failing(&f) && !f.Code.Kind().Slow {
				parts = []string{culprit}
			}
			for _, part := range parts {
				is := standingOf(part).acknowledged(f, part)
				was := folder.asAcknowledged(is, earlier.find(f.Code, part), p.NewBaseline)
				// A run without those tests cannot say that it is better again.
				if was.ExceededUnder == "" || slices.ContainsFunc(is.Figures, func(f record.PortFigure) bool { return f.Settings == was.ExceededUnder }) {
					was.Exceeded, was.ExceededUnder = worsened(was, is, run.ports[part].Soft)
				}
				if was.Exceeded != "" {
					exceeded[accusation(f.Code, culprit)] = was.Exceeded
				}
				was.Figures = filledUp(was.Figures, is.Figures)
				faults = append(faults, was)
			}
		}
		exceedTogether(f, exceeded)
	}
	return faults, exceeded
}

// exceedTogether makes one fault of a finding's links, whichever end the entry names.
func exceedTogether(f record.Finding, exceeded map[record.Accusation]string) {
	places := f.CulpritsOrNone()
	if why := cmp.Or(lists.Map(places, func(place string) string { return exceeded[accusation(f.Code, place)] })...); why != "" && f.BetweenSwitches() {
		for _, place := range places {
			exceeded[accusation(f.Code, place)] = why
		}
	}
}

func (s standing) acknowledged(f record.Finding, culprit string) record.AcknowledgedFault {
	fault := record.AcknowledgedFault{Code: f.Code, Culprit: culprit, Acknowledgement: *f.Acknowledged}
	if f.BetweenSwitches() {
		fault.Links, fault.Missing = len(f.SwitchPorts)/2, f.Missing
	}
	if failing(&f) || f.Code.Kind().Slow {
		fault.RateGbps, fault.PCIe, fault.Figures = gbpsOf(s.Port), s.Port.PCIe, s.Figures
	}
	return fault
}

// asAcknowledged returns a fault as the operator knew it: as the runs had it before the first that was told of
// the acknowledgement. To write the entry anew after the fault outgrew it accepts what is there now.
func (h *History) asAcknowledged(is record.AcknowledgedFault, open *openFinding, accepted bool) record.AcknowledgedFault {
	was, known := h.Acknowledged[acknowledgedKey(is)]
	rewritten := was.Reason != is.Reason || was.Until != is.Until
	switch {
	case accepted || known && rewritten && was.Exceeded != "":
		return is
	case known && (!rewritten || open != nil):
		was.Reason, was.Until = is.Reason, is.Until
		return was
	case open == nil:
		return is
	}
	before := open.Finding
	before.Acknowledged = &record.Acknowledgement{Reason: is.Reason, Until: is.Until, Severity: before.Gravity()}
	was = open.Stood[is.Culprit].acknowledged(before, is.Culprit)
	was.RateGbps, was.PCIe = cmp.Or(was.RateGbps, is.RateGbps), cmp.Or(was.PCIe, is.PCIe)
	return was
}

// worsened says how a fault has become much worse or another, or "", and under which settings a test showed that.
func worsened(was, is record.AcknowledgedFault, soft bool) (how, settings string) {
	switch {
	case is.Severity.Rank() < was.Severity.Rank():
		return "that was only a warning", ""
	case is.Missing && !was.Missing && was.RateGbps > 0:
		return "the link at " + is.Culprit + " was up, and is gone now", ""
	case was.Links > 0 && is.Links > was.Links:
		return fmt.Sprintf("the fault has spread from %d of the links to %d", was.Links, is.Links), ""
	case is.RateGbps > 0 && is.RateGbps < was.RateGbps:
		return fmt.Sprintf("%s ran at %g Gb/s, and runs at %g now", is.Culprit, was.RateGbps, is.RateGbps), ""
	case transfers(is.PCIe) > 0 && transfers(is.PCIe) < transfers(was.PCIe):
		return fmt.Sprintf("%s had PCIe at %s, and has %s now", is.Culprit, was.PCIe, is.PCIe), ""
	}
	for _, before := range was.Figures {
		now, found := counterpart(is.Figures, before)
		metric, share := before.Measure.Metric(), muchWorse
		switch {
		case metric.LowerIsBetter:
			share = muchWorseLatency
		case soft:
			share = muchWorseSoft
		}
		switch {
		case !found || before.Figure == 0:
		case now.Figure == 0:
			return fmt.Sprintf("%s measured %.1f %s (%s), and completes no such test now", is.Culprit, before.Figure, metric.Unit, before.Measure), before.Settings
		case merit(now.Measure, now.Figure) < share*merit(before.Measure, before.Figure) && (!soft || !metric.LowerIsBetter):
			return fmt.Sprintf("%s measured %.1f %s (%s), and %.1f now", is.Culprit, before.Figure, metric.Unit, before.Measure, now.Figure), before.Settings
		}
	}
	return "", ""
}
