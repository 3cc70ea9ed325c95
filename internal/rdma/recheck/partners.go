package recheck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
)

// Need is a set of hosts that are built and cabled alike, and so can share partners.
type Need struct {
	Hosts  []string
	Wanted int
	// Offers are the hosts to try as partners, best first.
	Offers []string
	// ForLink marks the partners whose tests are to cross a link.
	ForLink bool
}

// Needs says how many partners the hosts take. Only those allowed are offered, unless that is nil.
func (p *Plan) Needs(r *record.Recheck, hosts, allowed []string) []Need {
	unfit := lists.Set(hosts)
	for _, port := range r.Open {
		unfit[port.Host] = true
	}
	candidates := lists.Set(r.Candidates)
	offers := slices.Concat(r.Candidates, slices.DeleteFunc(slices.Clone(p.Inventory), func(host string) bool { return candidates[host] || unfit[host] }))
	if allowed != nil {
		permitted := lists.Set(allowed)
		offers = slices.DeleteFunc(offers, func(host string) bool { return !permitted[host] })
	}
	type kind struct{ build, leaf string }
	kinds := map[string]kind{}
	for _, host := range slices.Concat(hosts, offers) {
		kinds[host] = kind{p.before.build(host), p.before.leaf(host)}
	}
	needs, open := p.linkNeeds(r, hosts, offers), OpenOf(r)
	if KeepsOrder(r) {
		hosts = lists.Filter(hosts, func(host string) bool { return len(open[host]) > 0 })
	}
	nearness := topology.NearnessOf(p.before.attached, p.before.surroundings().neighbours)
	for _, alike := range lists.GroupBy(hosts, func(host string) kind { return kinds[host] }) {
		need, ours := Need{Hosts: alike, Wanted: rdma.FewestPartners}, kinds[alike[0]]
		// The partners must outvote the hosts that shared a fault.
		for code, sharers := range open.sharers(alike) {
			if code.Needs(finding.Peers) {
				need.Wanted = max(need.Wanted, len(sharers)+1)
			}
		}
		met := p.before.met(alike)
		need.Offers = lists.Ranked(nearness.Order(offers, alike), func(host string) int {
			its, wasMet, isCandidate := kinds[host], met[host], candidates[host]
			sameBuild, sameLeaf := its.build == ours.build, its.leaf == ours.leaf && ours.leaf != ""
			return slices.Index([]bool{
				sameBuild && sameLeaf, sameLeaf, sameBuild && wasMet && ours.leaf == "", sameBuild && isCandidate, wasMet, isCandidate, true,
			}, true)
		}, cmp.Compare)
		needs = append(needs, need)
	}
	return needs
}

// Open has a recheck's ports by host.
type Open map[string][]record.RecheckedPort

// OpenOf indexes the ports that a recheck is for.
func OpenOf(r *record.Recheck) Open {
	open := Open{}
	for _, port := range r.Ports {
		open[port.Host] = append(open[port.Host], port)
	}
	return open
}

// sharers returns, by code, those of the hosts that had it.
func (o Open) sharers(hosts []string) map[finding.Code]map[string]bool {
	sharers := map[finding.Code]map[string]bool{}
	for _, host := range hosts {
		for _, port := range o[host] {
			for _, code := range port.Before.Codes {
				if sharers[code] == nil {
					sharers[code] = map[string]bool{}
				}
				sharers[code][host] = true
			}
		}
	}
	return sharers
}

// build is equal for hosts with the same makes of card.
func (v *view) build(host string) string {
	var makes []string
	for _, port := range v.hosts[host].Ports {
		makes = append(makes, port.LinkLayer+" "+cmp.Or(port.PSID, port.Model))
	}
	slices.Sort(makes)
	return strings.Join(slices.Compact(makes), ",")
}

func (v *view) leaf(host string) (name string) {
	for _, port := range v.hosts[host].Ports {
		name = cmp.Or(name, v.attached[port.ID].Switch)
	}
	return name
}

// met returns the hosts that these were tested with, which thus share their fabric.
func (v *view) met(hosts []string) map[string]bool {
	met := map[string]bool{}
	for _, host := range hosts {
		for _, port := range v.hosts[host].Ports {
			for _, partner := range v.partners[port.ID] {
				met[record.HostOf(partner)] = true
			}
		}
	}
	return met
}

// WhyUnfit says what keeps a host from being the targets' partner, or "".
// A partner that has lost speed would lower the floor of its tests.
func (p *Plan) WhyUnfit(partner rdma.Candidate, targets []rdma.Candidate) string {
	const tool = "ib_write_bw"
	if !slices.Contains(partner.Tools, tool) {
		return "perftest is not installed"
	}
	for _, f := range rdma.Select([]rdma.Candidate{partner}, tool).Findings {
		if f.Fails() && !p.toleratedBefore(partner.Name) {
			return f.Summary
		}
	}
	active := false
	for _, now := range partner.Records() {
		active = active || now.State == "ACTIVE"
		switch was := p.before.ports[now.ID]; {
		case !p.before.tested(now.ID):
		case now.State != "ACTIVE":
			return now.ID + " is no longer active"
		case was.RateGbps != nil && now.RateGbps != nil && *now.RateGbps < *was.RateGbps:
			return fmt.Sprintf("%s has fallen from %g to %g Gb/s", now.ID, *was.RateGbps, *now.RateGbps)
		}
	}
	if !active {
		return "it has no active RDMA port"
	}
	var ours, theirs []*rdma.Port
	for _, target := range targets {
		ours = append(ours, target.Ports...)
	}
	ours = slices.DeleteFunc(ours, func(port *rdma.Port) bool { return !port.Active() })
	for _, rail := range rdma.Select(append(slices.Clip(targets), partner), tool).Rails {
		if slices.ContainsFunc(rail.Ports, func(port *rdma.Port) bool { return port.Host == partner.Name }) {
			theirs = append(theirs, rail.Ports...)
		}
	}
	// A host that cannot be tested still needs peers to be checked against.
	testable := len(ours) > 0 && slices.ContainsFunc(targets, func(c rdma.Candidate) bool { return slices.Contains(c.Tools, tool) })
	// Only the hosts of the other part can show that a fabric is still split.
	split := func(port record.RecheckedPort) bool { return slices.Contains(port.Before.Codes, finding.FabricSplit) }
	if testable && len(theirs) == 0 && !slices.ContainsFunc(ours, unaddressed) && !slices.ContainsFunc(p.open, split) {
		return "it is in another fabric"
	}
	return ""
}

func unaddressed(port *rdma.Port) bool {
	return port.LinkLayer == rdma.Ethernet && len(port.Addresses) == 0
}

// toleratedBefore reports whether the earlier run was told to ignore some of a host's faults.
func (p *Plan) toleratedBefore(host string) bool {
	return slices.ContainsFunc(p.Earlier.Settings, func(task record.TaskSettings) bool {
		group := task.GroupOf(host)
		return group != nil && group.Ignores()
	})
}

// Doubted reports whether other partners might settle what a task left open of the targets.
func Doubted(learnt record.Update, targets []string) bool {
	ours := lists.Set(targets)
	return suspectsAny(learnt, ours) || slices.ContainsFunc(learnt.Untested, func(u record.Untested) bool { return ours[u.Host] && u.NoPartner })
}

// suspectsAny reports whether one of the hosts took part in a failed test that nothing accounts for.
func suspectsAny(learnt record.Update, hosts map[string]bool) bool {
	rec := &record.Record{Tests: learnt.Tests, Findings: learnt.Findings}
	suspects := record.Suspects(rec.JudgePorts())
	for _, path := range unsolved(rec) {
		suspects = append(suspects, path[:]...)
	}
	return slices.ContainsFunc(suspects, func(port string) bool { return hosts[record.HostOf(port)] })
}

// Proved returns what must outlast a test that is run again: a fault that comes and goes may not show twice.
func Proved(learnt record.Update, r *record.Recheck, targets []string) record.Update {
	isTarget := lists.Set(targets)
	return record.Update{LastRound: learnt.LastRound, Findings: slices.DeleteFunc(slices.Clone(learnt.Findings), func(f record.Finding) bool {
		ours := slices.ContainsFunc(f.Hosts, func(host string) bool { return isTarget[host] })
		return !f.Fails() || !ours && (!takesUp(r, f) || f.Undecided)
	})}
}

// Excuse keeps a task's failures to those of the targets: what is wrong with a
// partner, or elsewhere in the fabric, stays as a warning.
func Excuse(learnt *record.Update, r *record.Recheck, targets []string) {
	ours := lists.Set(targets)
	suspected, sharers := suspectsAny(*learnt, ours), OpenOf(r).sharers(targets)
	excuse := func(f *record.Finding, why string) {
		if !f.Excused {
			f.Extend(why)
		}
		f.Severity, f.Excused, f.Acknowledged = record.SeverityWarn, true, nil
	}
	for i := range learnt.Findings {
		f := &learnt.Findings[i]
		named := f.Named()
		switch {
		case !f.Fails() || takesUp(r, *f) || slices.ContainsFunc(named, func(name string) bool { return ours[record.HostOf(name)] }):
		case len(named) > 0:
			excuse(f, " (only a partner in this recheck, so recheck it next)")
		case slices.ContainsFunc(f.Suspects, func(port string) bool { return f.Readings.Collective != "" && ours[record.HostOf(port)] }):
		case suspected && f.Code.Kind().HasSuspects, len(sharers[f.Code]) > 0:
		default:
			excuse(f, " (not a fault of the rechecked ports)")
		}
	}
	learnt.Untested = slices.DeleteFunc(learnt.Untested, func(u record.Untested) bool { return !ours[u.Host] })
	learnt.CoverageShort = false
}
