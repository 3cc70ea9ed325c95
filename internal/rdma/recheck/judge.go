package recheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/rdma/compare"
	"rdmarun/internal/record"
)

// sameFloor is how near a floor must come to the earlier one for a pass to prove as much.
const sameFloor = 0.9

// Successors maps each earlier port of a host to the port that has its place now:
// the same card, or else the card in its slot. Names shift when a card comes or goes.
func (p *Plan) Successors(r *record.Recheck, host string, now []record.Port) map[string]string {
	earlier := slices.Clone(p.before.hosts[host].Ports)
	for _, port := range r.Ports {
		if port.Host == host && port.Port != "" {
			earlier = slices.DeleteFunc(earlier, func(known record.Port) bool { return known.ID == port.Port })
			earlier = slices.Insert(earlier, 0, record.Port{ID: port.Port, GUID: port.Before.GUID, PCIAddress: port.Before.PCIAddress})
		}
	}
	successors := map[string]string{}
	for i, was := range compare.Predecessors(earlier, now) {
		if was >= 0 {
			successors[earlier[was].ID] = now[i].ID
		}
	}
	return successors
}

// judgement compares a recheck's own record with the earlier one.
type judgement struct {
	*Plan
	now      *view
	targets  map[string]bool
	suspects map[string]bool
	// doubts says, by place, why a pass would prove nothing.
	doubts map[place]string
}

// Judge returns the recheck that now holds, with each port's outcome. now has
// the result of Begin, and all that was learnt of the targets since.
func (p *Plan) Judge(now *record.Record, targets []string) *record.Recheck {
	j := judgement{Plan: p, now: newView(now), targets: setOf(targets), doubts: map[place]string{}}
	suspects, _ := j.now.unexplained()
	j.suspects = setOf(suspects)
	for _, untested := range slices.Backward(now.Untested) {
		j.doubts[place{untested.Host, untested.Port}] = untested.Reason
	}
	r := *now.Recheck
	r.Ports = nil
	for _, host := range targets {
		r.Ports = append(r.Ports, j.host(host)...)
	}
	for _, port := range now.Recheck.Ports {
		if !j.targets[port.Host] {
			r.Ports = append(r.Ports, port)
		}
	}
	return &r
}

// host judges a host's open ports, and of the others those that are not well.
func (j judgement) host(name string) (judged []record.RecheckedPort) {
	open := map[string]record.Condition{}
	var earlier []string
	for _, port := range j.now.Recheck.Ports {
		if port.Host == name {
			open[port.Port], earlier = port.Before, append(earlier, port.Port)
		}
	}
	whole, allOpen := open[""]
	for _, port := range j.before.hosts[name].Ports {
		if len(j.before.tests[port.ID]) > 0 {
			earlier = append(earlier, port.ID)
		}
	}
	ports := j.now.hosts[name].Ports
	successors, listed := j.Successors(j.now.Recheck, name, ports), map[string]bool{}
	judge := func(was, is string) {
		before, isOpen := open[was]
		if !isOpen {
			before = j.before.condition(place{name, was})
		}
		for _, code := range whole.Codes {
			note(&before, record.Finding{Code: code})
		}
		before.Failing, listed[is] = before.Failing || whole.Failing, true
		if port := j.port(name, was, is, before); isOpen || allOpen || j.Limited || port.Outcome != record.OutcomeWell {
			judged = append(judged, port)
		}
	}
	slices.Sort(earlier)
	for _, was := range slices.Compact(earlier) {
		if was != "" {
			judge(was, successors[was])
		}
	}
	for _, port := range ports {
		if at := (place{name, port.ID}); !listed[port.ID] && (len(j.now.tests[port.ID])+len(j.now.named[at]) > 0 || j.doubts[at] != "") {
			judge("", port.ID)
		}
	}
	if len(judged) == 0 && allOpen {
		judge("", "")
	}
	return judged
}

// port judges the port that was called was, and now is. Either may be "".
func (j judgement) port(host, was, is string, before record.Condition) record.RecheckedPort {
	port := record.RecheckedPort{Host: host, Port: cmp.Or(is, was), Before: before, After: j.now.condition(place{host, is})}
	for _, finding := range j.now.Findings {
		if len(culprits(finding)) == 0 && fails(finding) && (j.suspects[is] && ofTests(finding) || slices.Contains(before.Codes, finding.Code)) {
			note(&port.After, finding)
		}
	}
	port.Notes = changes(was, is, before, port.After)
	vanished := was != "" && is == "" && j.doubts[place{host: host}] == ""
	if vanished {
		port.Notes = append(port.Notes, "the port is gone")
	}
	switch doubt := j.doubt(port, is); {
	case port.After.Failing && before.Failing:
		port.Outcome = record.OutcomeStillFailing
	case port.After.Failing:
		port.Outcome = record.OutcomeNewlyFailing
	case vanished:
		port.Outcome = record.OutcomeNotMeasured
	case doubt != "":
		port.Outcome, port.Notes = record.OutcomeNotMeasured, append(port.Notes, doubt)
	case before.Failing || slices.ContainsFunc(before.Codes, func(code string) bool { return !slices.Contains(port.After.Codes, code) }):
		port.Outcome = record.OutcomeMended
	default:
		port.Outcome = record.OutcomeWell
	}
	return port
}

func changes(was, is string, before, after record.Condition) (notes []string) {
	differ := func(format, was, is string) {
		if was != "" && is != "" && was != is {
			notes = append(notes, fmt.Sprintf(format, was, is))
		}
	}
	differ("the card was swapped: GUID %s is now %s", before.GUID, after.GUID)
	differ("the port was renamed: %s is now %s", was, is)
	differ("the card moved from PCI address %s to %s", before.PCIAddress, after.PCIAddress)
	differ("the cable moved from %s to %s", before.SwitchPort, after.SwitchPort)
	return notes
}

// doubt says why a port without a failure has not been proved well, or "".
func (j judgement) doubt(port record.RecheckedPort, is string) string {
	if reason := cmp.Or(j.doubts[place{port.Host, is}], j.doubts[place{host: port.Host}]); reason != "" {
		return reason
	}
	if !slices.ContainsFunc(j.now.tests[is], func(test record.Test) bool { return test.Status == record.TestPass }) {
		if state := j.now.ports[is].State; state != "" && state != "ACTIVE" {
			return "the port is " + state
		}
		if j.now.Run.CheckMode {
			return "check mode sends no traffic"
		}
		return "it passed no test"
	}
	if j.suspects[is] {
		return "it never passed one of the tests"
	}
	if was, is := port.Before.MinGbps, port.After.MinGbps; was != nil && (is == nil || *is < sameFloor**was) && len(j.now.Recheck.Overrides) == 0 {
		return fmt.Sprintf("no test held it to its earlier floor of %.1f Gb/s: it or its partners have slower links now", *was)
	}
	for _, code := range port.Before.Codes {
		if byPeers(code) && !slices.Contains(port.After.Codes, code) && j.outnumbered(code, port.Host) {
			return "too few sound hosts of its build took part to judge " + code
		}
	}
	for _, path := range j.now.Recheck.Paths {
		if slices.Contains(port.Before.Codes, path.Code) && (placeOf(path.Client).host == port.Host || placeOf(path.Server).host == port.Host) {
			return "the path from " + path.Client + " to " + path.Server + " was not tested"
		}
	}
	if code := j.unseen(port); code != "" {
		return "the switches could not be asked, so " + code + " was not looked for"
	}
	return ""
}

// outnumbered reports whether the hosts that had a fault could now pass for the usual ones.
func (j judgement) outnumbered(code, host string) bool {
	sharers, build := sharersOf(j.now.Recheck, j.targets)[code], j.now.build(host)
	faulty, sound := 0, 0
	for _, other := range j.now.Hosts {
		switch {
		case j.now.build(other.Name) != build:
		case sharers[other.Name]:
			faulty++
		default:
			sound++
		}
	}
	// Where all had it, it was found without peers.
	were := 0
	for _, other := range j.now.Recheck.Candidates {
		if known := j.before.build(other); known == "" || known == build {
			were++
		}
	}
	return sound < min(faulty+1, were)
}

// unseen returns a port's earlier code that only the switches show, if they were not seen now.
func (j judgement) unseen(port record.RecheckedPort) string {
	if port.Before.SwitchPort == "" || port.After.SwitchPort != "" {
		return ""
	}
	for _, code := range port.Before.Codes {
		if slices.Contains([]string{"switch_link", "miscabled", "subnet_manager_conflict", "link_errors"}, code) {
			return code
		}
	}
	return ""
}

// JudgePath keeps the tests of a path that was tested alone, and if one failed, its earlier finding.
func JudgePath(path record.Path, learnt record.Fabric) (kept record.Fabric, passed bool) {
	kept.Tests = learnt.Tests
	for _, finding := range learnt.Findings {
		if fails(finding) && len(culprits(finding)) == 0 {
			evidence := slices.DeleteFunc(slices.Clone(finding.Evidence), func(line string) bool { return strings.HasPrefix(line, "suspects: ") })
			kept.Findings = append(kept.Findings, record.Finding{Severity: record.SeverityFail, Code: path.Code, Summary: path.Summary, Evidence: evidence, Fix: path.Fix})
		}
	}
	return kept, len(kept.Tests) > 0 && !slices.ContainsFunc(kept.Tests, func(test record.Test) bool { return test.Status != record.TestPass })
}
