// Package recheck turns a record into the ports to test again and the hosts to
// test them with, and judges how each port came out. It talks to no host.
package recheck

import (
	"cmp"
	"maps"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma/history"
	"rdmarun/internal/record"
)

// Plan is what an earlier run left open.
type Plan struct {
	Earlier *record.Record
	// Inventory lists every host that can be reached.
	Inventory []string
	// Limited is set where the user names the hosts, and Given lists the variables that they set.
	Limited bool
	Given   []string

	before *view
	// open has the ports that are open, each with only its Before. A Port of "" stands for all of the host's.
	open  []record.RecheckedPort
	paths []record.Path
	links []openLink
}

// New finds what a record leaves open.
func New(earlier *record.Record, limited bool) *Plan {
	p := &Plan{Earlier: earlier, Limited: limited, before: newView(earlier, earlier.Results)}
	w := openPorts{view: p.before, index: map[string]int{}}
	if last := earlier.Recheck; last != nil {
		w.inherit(last)
	}
	w.addCulprits(earlier.Findings, earlier.Recheck == nil)
	w.addUntested()
	p.open, p.paths, p.links = w.ports, w.paths, w.links
	return p
}

// Hosts returns the hosts that have something open, and those that an open link is tested from.
func (p *Plan) Hosts() (hosts []string) {
	for _, port := range p.open {
		hosts = append(hosts, port.Host)
	}
	hosts = append(hosts, hostsOfLinks(p.links)...)
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

func hostsOfLinks(links []openLink) []string {
	return lists.FlatMap(links, func(link openLink) []string { return link.Hosts })
}

// Reachable returns those of Hosts that the inventory has.
func (p *Plan) Reachable() []string {
	open := lists.Set(p.Hosts())
	return slices.DeleteFunc(slices.Clone(p.Inventory), func(host string) bool { return !open[host] })
}

// Begin returns the recheck of these hosts as it stands before any test.
func (p *Plan) Begin(hosts []string) *record.Recheck {
	r := &record.Recheck{Of: p.Earlier.Run.Ref(), Paths: p.paths}
	const unjudged = "the recheck ended before it was judged"
	chosen, known, open := lists.Set(hosts), lists.Set(p.Inventory), map[string]bool{}
	for _, port := range p.open {
		open[port.Host] = true
		port.Outcome, port.Notes = record.OutcomeNotMeasured, []string{unjudged}
		switch {
		case chosen[port.Host]:
			r.Ports = append(r.Ports, port)
		case !p.Limited && !known[port.Host]:
			port.Notes = []string{"the host is not in the inventory; if it has left for good, validate once with --accept-baseline"}
			r.Ports = append(r.Ports, port)
		default:
			port.Notes = []string{"--limit left it out"}
			r.Open = append(r.Open, port)
		}
	}
	r.Links = p.beginLinks(chosen, unjudged)
	for _, host := range hosts {
		// Without a limit, a host that has nothing open is there for a link.
		if !open[host] && p.Limited {
			r.Ports = append(r.Ports, record.RecheckedPort{Host: host, Outcome: record.OutcomeNotMeasured, Notes: []string{unjudged}})
		}
	}
	var sound []string
	for _, host := range p.Earlier.Hosts {
		if len(host.Ports) > 0 {
			sound = append(sound, host.Name)
		}
	}
	if p.Earlier.Recheck != nil {
		sound = append(sound, p.Earlier.Recheck.Candidates...)
	}
	for _, host := range sound {
		if known[host] && !chosen[host] && !open[host] {
			r.Candidates, chosen[host] = append(r.Candidates, host), true
		}
	}
	return r
}

// openPorts gathers the open ports, each once.
type openPorts struct {
	*view
	ports []record.RecheckedPort
	index map[string]int
	paths []record.Path
	links []openLink
}

func (w *openPorts) add(at string, before record.Condition) *record.Condition {
	if _, listed := w.index[at]; !listed {
		w.index[at] = len(w.ports)
		w.ports = append(w.ports, entry(at, before))
	}
	return &w.ports[w.index[at]].Before
}

// inherit keeps what a recheck did not close.
func (w *openPorts) inherit(last *record.Recheck) {
	w.paths = slices.Clone(last.Paths)
	for _, link := range last.Links {
		if link.Outcome != record.OutcomeFixed {
			link.Finding = link.Located()
			w.addLink(link)
		}
	}
	for _, port := range slices.Concat(last.Ports, last.Open) {
		at := port.Name()
		switch port.Outcome {
		case record.OutcomeFixed, record.OutcomeHealthy:
		case record.OutcomeStillFailing, record.OutcomeNewlyFailing, record.OutcomeWarned:
			now := port.After
			// A port that is down or gone shows neither its card nor what it should reach.
			now.GUID, now.PCIAddress = cmp.Or(now.GUID, port.Before.GUID), cmp.Or(now.PCIAddress, port.Before.PCIAddress)
			now.SwitchPort, now.MinGbps = cmp.Or(now.SwitchPort, port.Before.SwitchPort), cmp.Or(now.MinGbps, port.Before.MinGbps)
			now.Module = cmp.Or(now.Module, port.Before.Module)
			w.add(at, now)
		default:
			w.add(at, port.Before)
		}
	}
}

// addCulprits takes witnesses for the findings without a culprit, if that is asked and they have none.
func (w *openPorts) addCulprits(findings []record.Finding, witnesses bool) {
	witnessed := lists.Set(lists.FlatMap(w.ports, func(port record.RecheckedPort) []finding.Code { return port.Before.Codes }))
	warned := map[finding.Code]map[string]bool{}
	for _, f := range findings {
		for _, at := range f.Named() {
			if warned[f.Code] == nil {
				warned[f.Code] = map[string]bool{}
			}
			warned[f.Code][record.HostOf(at)] = true
		}
	}
	for _, f := range findings {
		if f.BetweenSwitches() && f.Gravity() != record.SeverityInfo && !witnessed[f.Code] {
			// A path of which no test is known any more has only ports to show for it.
			if link := w.rowOf(f); len(link.Hosts) > 0 {
				w.addLink(link)
				continue
			}
		}
		switch named := f.Named(); {
		case len(named) == 0 && (f.Fails() || f.Code == finding.Regression) && witnesses && !witnessed[f.Code]:
			w.addWitnesses(f)
		// A warning about most hosts' settings is about how the cluster is built, and no repair ends it.
		case f.Fails(), f.Gravity() == record.SeverityWarn && (f.Code.Kind().Damage || 2*len(warned[f.Code]) <= len(w.Hosts)):
			for _, at := range named {
				w.add(at, w.condition(at)).Note(f)
			}
		}
	}
}

// addWitnesses takes the ports that can show whether a failure without a culprit is gone.
func (w *openPorts) addWitnesses(f record.Finding) {
	var ports []string
	switch {
	case f.Readings.Collective != "":
		ports = f.Suspects
	case f.Code.Kind().HasSuspects:
		ports = slices.Clone(w.suspects)
		for _, ends := range w.FailedPaths() {
			path := record.Path{Client: ends[0], Server: ends[1], Code: f.Code, Summary: f.Summary, Fix: f.Fix}
			if !slices.ContainsFunc(w.paths, func(p record.Path) bool { return p.Client == path.Client && p.Server == path.Server }) {
				w.paths, ports = append(w.paths, path), append(ports, ends[:]...)
			}
		}
	}
	if f.Code == finding.Regression && f.Readings.Collective == "" {
		reached := history.ReachedBaselines(w.Record, record.Baselines{}.With(w.HeldTo))
		for _, port := range slices.Sorted(maps.Keys(reached)) {
			if !reached[port] {
				ports = append(ports, port)
			}
		}
	}
	if len(ports) == 0 {
		ports = w.portsBeside(f)
	}
	for _, port := range ports {
		w.add(port, w.condition(port)).Note(f)
	}
}

// MostPaths bounds a recheck's time, since each path is tested alone. The others stay open.
const MostPaths = 8

// portsBeside returns a port on each switch that a finding names, or else any one port.
func (v *view) portsBeside(f record.Finding) (ports []string) {
	attachments := cmp.Or(v.Topology, &record.Topology{}).Attachments
	for _, end := range f.SwitchPorts {
		if i := slices.IndexFunc(attachments, func(a record.Attachment) bool { return a.Switch == end.Switch && a.Port != "" }); i >= 0 {
			ports = append(ports, attachments[i].Port)
		}
	}
	if len(ports) > 0 {
		return ports
	}
	if len(attachments) > 0 {
		return []string{attachments[0].Port}
	}
	for _, host := range v.Hosts {
		if len(host.Ports) > 0 {
			return []string{host.Ports[0].ID}
		}
	}
	return nil
}

func (w *openPorts) addUntested() {
	for _, untested := range w.Untested {
		at := untested.Name()
		w.add(at, w.condition(at))
	}
	cutShort := w.Run.Status == record.VerdictInterrupted || w.Run.TimedOut || w.Run.Error != ""
	for _, host := range w.Hosts {
		measured := slices.ContainsFunc(host.Ports, func(port record.Port) bool { return w.tested(port.ID) })
		lost := host.Status == record.HostUnreachable || host.Status == record.HostFailed || host.Error != "" || cutShort
		if lost && !measured {
			w.add(host.Name, w.condition(host.Name))
		}
	}
}
