package recheck

import (
	"cmp"
	"fmt"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
)

// sameFloor is how near a floor must come to the earlier one for a pass to prove as much.
const sameFloor = 0.9

const (
	planUnconfirmed = "its cable could not be held against the plan"
	notReread       = "its module or its error rate could not be read again"
)

// Successors maps each earlier port of a host to the port that has its place now:
// the same card, or else the card in its slot. Names shift when a card comes or goes.
func (p *Plan) Successors(open Open, host string, now []record.Port) map[string]string {
	earlier := slices.Clone(p.before.hosts[host].Ports)
	for _, port := range open[host] {
		if port.Port != "" {
			earlier = slices.DeleteFunc(earlier, func(known record.Port) bool { return known.ID == port.Port })
			earlier = slices.Insert(earlier, 0, record.Port{ID: port.Port, GUID: port.Before.GUID, PCIAddress: port.Before.PCIAddress})
		}
	}
	successors := map[string]string{}
	for i, was := range record.Predecessors(earlier, now) {
		if was >= 0 {
			successors[earlier[was].ID] = now[i].ID
		}
	}
	return successors
}

// judge compares a recheck's own record with the earlier one.
type judge struct {
	*Plan
	now     *view
	targets map[string]bool
	begun   Open
	// unnamed are the findings without a culprit.
	unnamed []record.Finding
	// outnumbered has the faults whose hosts could now pass for the usual ones.
	outnumbered map[builtWith]bool
	// doubts says, by port or host, why a pass would prove nothing.
	doubts map[string]string
	// uncollected says why a host ran no collective.
	uncollected map[string]string
	// reached tells the ports that reached their baselines from those that did not.
	reached map[string]bool
}

// Judge returns the recheck that now holds, with each port's and link's outcome. now has
// the result of Begin, and all that was learnt of the targets since.
func (p *Plan) Judge(now *record.Record, targets []string, baselines record.Baselines) *record.Recheck {
	j := judge{Plan: p, now: newView(now, now.JudgePorts()), targets: lists.Set(targets), doubts: map[string]string{}, uncollected: map[string]string{}}
	j.begun, j.unnamed = OpenOf(now.Recheck), lists.Filter(now.Findings, func(f record.Finding) bool { return !f.NamesHosts() })
	j.reached, j.outnumbered = history.ReachedBaselines(now, j.followed(baselines)), j.withoutPeers(j.begun.sharers(targets))
	for _, path := range unsolved(now) {
		for i, port := range path {
			j.doubts[port] = "it failed with " + path[1-i] + ", and neither was proved at fault"
		}
	}
	for _, untested := range slices.Backward(now.Untested) {
		if untested.Collective {
			j.uncollected[untested.Host] = untested.Reason
		} else {
			j.doubts[untested.Name()] = untested.Reason
		}
	}
	r := *now.Recheck
	r.Ports, r.Links = nil, j.links()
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
func (j judge) followed(baselines record.Baselines) record.Baselines {
	var moved []record.BaselineSet
	for _, host := range j.now.Hosts {
		if !j.targets[host.Name] {
			continue
		}
		for was, is := range j.Successors(j.begun, host.Name, host.Ports) {
			if was != is {
				moved = append(moved, baselines.Moved(was, is)...)
			}
		}
	}
	return baselines.With(moved)
}

// host judges a host's open ports, and of the others those that are not well.
func (j judge) host(name string) (judged []record.RecheckedPort) {
	open := map[string]record.Condition{}
	var earlier []string
	for _, port := range j.begun[name] {
		open[port.Port], earlier = port.Before, append(earlier, port.Port)
	}
	whole, allOpen := open[""]
	for _, port := range j.before.hosts[name].Ports {
		if j.before.tested(port.ID) {
			earlier = append(earlier, port.ID)
		}
	}
	ports := j.now.hosts[name].Ports
	successors, listed := j.Successors(j.begun, name, ports), map[string]bool{}
	judge := func(was, is string) {
		before, isOpen := open[was]
		if !isOpen {
			before = j.before.condition(cmp.Or(was, name))
		}
		for _, code := range whole.Codes {
			before.Note(record.Finding{Code: code})
		}
		before.Failing, before.Readings, listed[is] = before.Failing || whole.Failing, before.Readings.And(whole.Readings), true
		port := j.port(name, was, is, before)
		unchanged := port.Outcome == record.OutcomeHealthy || port.Outcome == record.OutcomeWarned && slices.Equal(before.Codes, port.After.Codes)
		// A host that is there for a link is of no concern unless it has a fault.
		unchanged = unchanged || len(open) == 0 && port.Outcome == record.OutcomeNotMeasured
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
		if !listed[port.ID] && (j.now.tested(port.ID) || len(j.now.findings[port.ID]) > 0 || j.doubts[port.ID] != "") {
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
	vanished := was != "" && is == "" && j.doubts[host] == ""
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
		port.Outcome = record.OutcomeFixed
	default:
		port.Outcome = record.OutcomeHealthy
	}
	if port.Outcome.Passed() {
		port.Notes = append(port.Notes, warningNotes(before, port.After)...)
	}
	return port
}

func (j judge) after(host, was, is string, before record.Condition) record.Condition {
	after := j.now.condition(cmp.Or(is, host))
	for _, f := range j.unnamed {
		if j.concerns(f, is, before) {
			after.Note(f)
		}
	}
	// A port that is gone has no name now, and one that is down on all hosts looks uncabled.
	if is == "" && slices.ContainsFunc(j.now.findings[cmp.Or(was, host)], func(f *record.Finding) bool { return f.Code == finding.DeviceMissing }) {
		after.Note(record.Finding{Severity: record.SeverityFail, Code: finding.DeviceMissing})
	}
	if j.now.ports[is].State == "DOWN" && slices.Contains(before.Codes, finding.PortDown) {
		after.Note(record.Finding{Severity: record.SeverityFail, Code: finding.PortDown})
	}
	if port := j.now.ports[is]; port.State == "ACTIVE" && len(port.Addresses) == 0 && before.Failing && slices.Contains(before.Codes, finding.GIDMissing) {
		after.Note(record.Finding{Severity: record.SeverityFail, Code: finding.GIDMissing})
	}
	return after
}

// concerns reports whether a finding without a culprit counts against a port.
func (j judge) concerns(f record.Finding, port string, before record.Condition) bool {
	if f.Readings.Collective != "" {
		return slices.Contains(f.Suspects, port)
	}
	if reached, held := j.reached[port]; f.Code == finding.Regression && held {
		return !reached
	}
	return f.Fails() && j.now.results[port].Result == record.ResultSuspect && f.Code.Kind().HasSuspects && !f.BetweenSwitches() || slices.Contains(before.Codes, f.Code)
}

func warningNotes(before, after record.Condition) (notes []string) {
	for _, code := range after.Codes {
		switch {
		case !slices.Contains(before.Codes, code):
			notes = append(notes, "the warning "+string(code)+" is new")
		case before.Failing:
			notes = append(notes, string(code)+" lasts, as a warning")
		default:
			notes = append(notes, "the warning "+string(code)+" lasts")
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
	differ("the module or cable was swapped: serial number %s is now %s", before.Module, after.Module)
	if before.Module != "" && before.Module == after.Module && slices.ContainsFunc(after.Codes, func(code finding.Code) bool {
		return slices.Contains(before.Codes, code) && slices.Contains(history.OfTheCable, code)
	}) {
		notes = append(notes, "it still has the same module or cable, "+after.Module)
	}
	return notes
}

// doubt says why a port without a failure has not been proved healthy, or "".
func (j judge) doubt(port record.RecheckedPort, is string) string {
	if reason := cmp.Or(j.doubts[is], j.doubts[port.Host]); reason != "" {
		return reason
	}
	if len(j.now.results[is].Passed) == 0 {
		if state := j.now.ports[is].State; state != "" && state != "ACTIVE" {
			return "the port is " + state
		}
		if j.now.Run.CheckMode {
			return "check mode sends no traffic"
		}
		return "it passed no test"
	}
	if j.now.results[is].Result == record.ResultSuspect {
		return "it never passed one of the tests"
	}
	if was := port.Before.MinGbps; was != nil && j.now.results[is].PassedGbps < sameFloor**was && !j.floorGiven() {
		return fmt.Sprintf("no test held it to its earlier threshold of %.1f Gb/s: it or its partners have slower links now", *was)
	}
	// A repair that its own tests prove does not wait for a program that the host lacks.
	if reason := j.uncollected[port.Host]; reason != "" && len(port.Before.Codes) == 0 || !j.now.checked.RepeatedCollective(port.Before.Readings, port.Host) {
		return cmp.Or(reason, "it did not pass the collective at its earlier threshold and scale")
	}
	return j.unproved(port, is)
}

// floorGiven reports whether the user gave a setting by which floors differ.
func (j judge) floorGiven() bool {
	return slices.ContainsFunc([]string{"min_gbps", "tool", "size", "sizes", "bidirectional", "pattern", "variants", "connection", "mtu", "extra_args"},
		func(argument string) bool { return slices.Contains(j.Given, "rdma_perftest_"+argument) }) || slices.Contains(j.Given, "rdma_check_expect")
}

// unproved says which of a port's earlier findings could not have shown again, or "".
func (j judge) unproved(port record.RecheckedPort, is string) string {
	if port.Before.Readings.Collective == "" && slices.Contains(port.Before.Codes, finding.Regression) && !slices.Contains(port.After.Codes, finding.Regression) {
		switch reached, held := j.reached[is]; {
		case !held:
			return "it has no baseline under these settings, so its regression could not be judged"
		case !reached && len(port.After.Codes) == 0:
			return "it reached its baseline with none of its partners"
		}
	}
	for _, code := range port.Before.Codes {
		if code.Needs(finding.Peers) && !slices.Contains(port.After.Codes, code) && j.outnumbered[builtWith{j.now.build(port.Host), code}] {
			return "too few healthy hosts of its build took part to judge " + string(code)
		}
	}
	for _, path := range j.now.Recheck.Paths {
		if slices.Contains(port.Before.Codes, path.Code) && (record.HostOf(path.Client) == port.Host || record.HostOf(path.Server) == port.Host) {
			return fmt.Sprintf("the path from %s to %s was not tested: a recheck takes %d, and needs both their hosts", path.Client, path.Server, MostPaths)
		}
	}
	if code := j.unseenCode(port); code != "" {
		return "the switches could not be asked, so " + string(code) + " was not looked for"
	}
	if t := j.now.Topology; slices.Contains(port.Before.Codes, finding.Miscabled) && port.Before.Failing && t != nil && len(t.Plan) > 0 && !j.now.checked.Confirms(is) {
		return planUnconfirmed
	}
	if !j.now.checked.Reread(port.Before.Readings, j.now.ports[is]) {
		return notReread
	}
	return ""
}

// builtWith is a fault among the hosts of one build.
type builtWith struct {
	build string
	code  finding.Code
}

// withoutPeers returns the faults that too few hosts without them can show.
func (j judge) withoutPeers(sharers map[finding.Code]map[string]bool) map[builtWith]bool {
	// Where all had a fault, it was found without peers. A host of unknown build may be of any.
	candidates := map[string]int{}
	for _, host := range j.now.Recheck.Candidates {
		candidates[j.before.build(host)]++
	}
	outnumbered := map[builtWith]bool{}
	for _, alike := range lists.GroupBy(j.now.Hosts, func(host record.Host) string { return j.now.build(host.Name) }) {
		build, were := j.now.build(alike[0].Name), candidates[""]
		if build != "" {
			were += candidates[build]
		}
		for code, had := range sharers {
			faulty := lists.Count(alike, func(host record.Host) bool { return had[host.Name] })
			outnumbered[builtWith{build, code}] = len(alike)-faulty < min(faulty+1, were)
		}
	}
	return outnumbered
}

// unseenCode returns a port's earlier code that only the switches show, if they were not seen now.
func (j judge) unseenCode(port record.RecheckedPort) finding.Code {
	if port.Before.SwitchPort == "" || port.After.SwitchPort != "" {
		return ""
	}
	for _, code := range port.Before.Codes {
		if code.Needs(finding.Switches) {
			return code
		}
	}
	return ""
}

// JudgePath keeps the tests of a path that was tested alone, and if one failed, its earlier finding.
func JudgePath(path record.Path, learnt record.Update) (kept record.Update, passed bool) {
	kept.Tests, kept.LastRound = learnt.Tests, learnt.LastRound
	for _, f := range learnt.Findings {
		if f.Fails() && !f.NamesHosts() {
			kept.Findings = append(kept.Findings, record.NewFinding(record.SeverityFail, path.Code, path.Summary, f.WithoutSuspects().Evidence...).WithFix(path.Fix))
		}
	}
	return kept, len(kept.Tests) > 0 && !slices.ContainsFunc(kept.Tests, func(test record.Test) bool { return test.Status != record.TestPass })
}
