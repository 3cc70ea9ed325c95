package recheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma/history"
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
	for i, was := range history.Predecessors(earlier, now) {
		if was >= 0 {
			successors[earlier[was].ID] = now[i].ID
		}
	}
	return successors
}

// judgement compares a recheck's own record with the earlier one.
type judge struct {
	*Plan
	now      *view
	targets  map[string]bool
	suspects map[string]bool
	// doubts says, by place, why a pass would prove nothing.
	doubts map[place]string
	// reached tells the ports that reached their baselines from those that did not.
	reached map[string]bool
}

// Judge returns the recheck that now holds, with each port's outcome. now has
// the result of Begin, and all that was learnt of the targets since.
func (p *Plan) Judge(now *record.Record, targets []string) *record.Recheck {
	j := judge{Plan: p, now: newView(now), targets: lists.Set(targets), doubts: map[place]string{}}
	suspects, _ := j.now.unexplained()
	j.suspects = lists.Set(suspects)
	j.reached = history.ReachedBaselines(now, p.followed(now, targets))
	for _, path := range j.now.unsolved() {
		for i, port := range path {
			j.doubts[placeOf(port)] = "it failed with " + path[1-i] + ", and neither was proved at fault"
		}
	}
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

// followed returns a recheck's baselines, each under the name that its port has now.
func (p *Plan) followed(now *record.Record, targets []string) record.Baselines {
	var moved []record.BaselineSet
	for _, host := range now.Hosts {
		if !slices.Contains(targets, host.Name) {
			continue
		}
		for was, is := range p.Successors(now.Recheck, host.Name, host.Ports) {
			if was != is {
				moved = append(moved, now.Baselines.Moved(was, is)...)
			}
		}
	}
	return now.Baselines.With(moved)
}

// host judges a host's open ports, and of the others those that are not well.
func (j judge) host(name string) (judged []record.RecheckedPort) {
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
		port := j.port(name, was, is, before)
		unchanged := port.Outcome == record.OutcomeWell || port.Outcome == record.OutcomeWarned && slices.Equal(before.Codes, port.After.Codes)
		if isOpen || allOpen || j.Limited || !unchanged {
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
func (j judge) port(host, was, is string, before record.Condition) record.RecheckedPort {
	port := record.RecheckedPort{Host: host, Port: cmp.Or(is, was), Before: before, After: j.after(host, was, is, before)}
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
	case len(port.After.Codes) > 0 && !before.Failing:
		port.Outcome = record.OutcomeWarned
	case before.Failing || len(before.Codes) > 0:
		port.Outcome = record.OutcomeMended
	default:
		port.Outcome = record.OutcomeWell
	}
	if port.Outcome.Passed() {
		port.Notes = append(port.Notes, warningNotes(before, port.After)...)
	}
	return port
}

func (j judge) after(host, was, is string, before record.Condition) record.Condition {
	after := j.now.condition(place{host, is})
	for _, finding := range j.now.Findings {
		if len(culprits(finding)) == 0 && j.concerns(finding, is, before) {
			note(&after, finding)
		}
	}
	// A port that is gone has no name now, and one that is down on all hosts looks uncabled.
	if is == "" && slices.ContainsFunc(j.now.named[place{host, was}], func(f record.Finding) bool { return f.Code == "device_missing" }) {
		note(&after, record.Finding{Severity: record.SeverityFail, Code: "device_missing"})
	}
	if j.now.ports[is].State == "DOWN" && slices.Contains(before.Codes, "port_down") {
		note(&after, record.Finding{Severity: record.SeverityFail, Code: "port_down"})
	}
	return after
}

// concerns reports whether a finding without a culprit counts against a port.
func (j judge) concerns(finding record.Finding, port string, before record.Condition) bool {
	if reached, held := j.reached[port]; finding.Code == regression && held {
		return !reached
	}
	return fails(finding) && j.suspects[port] && ofTests(finding) || slices.Contains(before.Codes, finding.Code)
}

func warningNotes(before, after record.Condition) (notes []string) {
	for _, code := range after.Codes {
		switch {
		case !slices.Contains(before.Codes, code):
			notes = append(notes, "the warning "+code+" is new")
		case before.Failing:
			notes = append(notes, code+" lasts, as a warning")
		default:
			notes = append(notes, "the warning "+code+" lasts")
		}
	}
	return notes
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
func (j judge) doubt(port record.RecheckedPort, is string) string {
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
	if was := port.Before.MinGbps; was != nil && j.now.floorPassed(is) < sameFloor**was && !j.floorGiven() {
		return fmt.Sprintf("no test held it to its earlier floor of %.1f Gb/s: it or its partners have slower links now", *was)
	}
	return j.unproved(port, is)
}

// floorGiven reports whether the user gave a setting by which floors differ.
func (j judge) floorGiven() bool {
	return slices.ContainsFunc([]string{"min_gbps", "tool", "size", "sizes", "bidirectional", "pattern", "variants", "connection", "mtu", "extra_args"},
		func(argument string) bool { return slices.Contains(j.Given, Perftest+"_"+argument) }) || slices.Contains(j.Given, Check+"_expect")
}

// unproved says which of a port's earlier findings could not have shown again, or "".
func (j judge) unproved(port record.RecheckedPort, is string) string {
	if slices.Contains(port.Before.Codes, regression) && !slices.Contains(port.After.Codes, regression) {
		switch reached, held := j.reached[is]; {
		case !held:
			return "it has no baseline under these settings, so its regression could not be judged"
		case !reached && len(port.After.Codes) == 0:
			return "it reached its baseline with none of its partners"
		}
	}
	for _, code := range port.Before.Codes {
		if byPeers(code) && !slices.Contains(port.After.Codes, code) && j.outnumbered(code, port.Host) {
			return "too few sound hosts of its build took part to judge " + code
		}
	}
	for _, path := range j.now.Recheck.Paths {
		if slices.Contains(port.Before.Codes, path.Code) && (placeOf(path.Client).host == port.Host || placeOf(path.Server).host == port.Host) {
			return fmt.Sprintf("the path from %s to %s was not tested: a recheck takes %d, and needs both their hosts", path.Client, path.Server, MostPaths)
		}
	}
	if code := j.unseenCode(port); code != "" {
		return "the switches could not be asked, so " + code + " was not looked for"
	}
	return ""
}

// outnumbered reports whether the hosts that had a fault could now pass for the usual ones.
func (j judge) outnumbered(code, host string) bool {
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

// unseenCode returns a port's earlier code that only the switches show, if they were not seen now.
func (j judge) unseenCode(port record.RecheckedPort) string {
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
func JudgePath(path record.Path, learnt record.Update) (kept record.Update, passed bool) {
	kept.Tests = learnt.Tests
	for _, finding := range learnt.Findings {
		if fails(finding) && len(culprits(finding)) == 0 {
			evidence := slices.DeleteFunc(slices.Clone(finding.Evidence), func(line string) bool { return strings.HasPrefix(line, "suspects: ") })
			kept.Findings = append(kept.Findings, record.Finding{Severity: record.SeverityFail, Code: path.Code, Summary: path.Summary, Evidence: evidence, Fix: path.Fix})
		}
	}
	return kept, len(kept.Tests) > 0 && !slices.ContainsFunc(kept.Tests, func(test record.Test) bool { return test.Status != record.TestPass })
}
