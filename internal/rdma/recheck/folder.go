package recheck

import (
	"cmp"
	"maps"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// source is a run that left something open, and the hosts that are rechecked on its account.
type source struct {
	*record.Record
	open  []record.RecheckedPort
	paths []record.Path
	links []openLink
	hosts map[string]bool
}

// Runs returns the ids of the runs whose reports OfFolder can use.
func Runs(status *record.Status) []string {
	ids := lists.Map(status.Open(), func(f record.OpenFinding) string { return f.Run })
	ids = append(ids, lists.Map(status.Untested, func(u record.OpenUntested) string { return u.Run })...)
	return lists.Distinct(append(ids, background(status)))
}

// background is the run that tells of the hosts with nothing open, or "".
func background(status *record.Status) string {
	return cmp.Or(status.Surveyed, status.Measured, &record.RunRef{}).ID
}

// OfFolder finds what a folder leaves open, each fault with the settings and baselines of the run that found it.
// reports has those of Runs that can still be read. named may be nil, or a report whose own open ports are added.
func OfFolder(status *record.Status, reports map[string]*record.Record, named *record.Record, limited bool) *Plan {
	findings, untested := map[string][]record.Finding{}, map[string][]record.Untested{}
	var of record.RunRef
	for _, f := range status.Open() {
		if findings[f.Run] = append(findings[f.Run], f.Finding); f.Seen.Started.After(of.Started) {
			of = f.Seen
		}
	}
	for _, u := range status.Untested {
		untested[u.Run] = append(untested[u.Run], u.Untested)
	}
	sources := []source{{Record: cmp.Or(reports[background(status)], &record.Record{})}}
	// Hosts with nothing open are tested as the report says that the user named.
	if named != nil && len(named.Settings) > 0 && (limited && len(named.Tests) > 0 || len(sources[0].Settings) == 0) {
		sources = slices.Insert(sources, 0, source{Record: named})
	}
	for _, id := range slices.Sorted(slices.Values(Runs(status))) {
		if len(findings[id])+len(untested[id]) > 0 {
			sources = append(sources, stillOpen(cmp.Or(reports[id], &record.Record{}), findings[id], untested[id]))
		}
	}
	if named != nil {
		sources = append(sources, ownOpen(named, sources))
	}
	earlier := merge(sources)
	for i, s := range sources {
		if (i == 0 && len(findings) == 0 || len(s.hosts) > 0) && s.Run.Started.After(of.Started) {
			of = s.Run.Ref()
		}
	}
	earlier.Run = record.Run{ID: of.ID, Started: of.Started, Status: of.Status}
	p := &Plan{Earlier: earlier, Limited: limited, before: newView(earlier, earlier.Results)}
	all := openPorts{index: map[string]int{}}
	for _, s := range slices.Backward(sources) {
		for _, port := range s.open {
			all.join(port)
		}
		p.paths = append(p.paths, s.paths...)
	}
	p.open, p.paths = all.ports, lists.Distinct(p.paths)
	for _, link := range lists.FlatMap(sources, func(s source) []openLink { return s.links }) {
		if !slices.ContainsFunc(p.links, func(open openLink) bool { return sameFault(open.RecheckedLink, link.Finding) }) {
			p.links = append(p.links, link)
		}
	}
	return p
}

// join adds a port that another run may have left open too.
func (w *openPorts) join(port record.RecheckedPort) {
	before := w.add(port.Name(), port.Before)
	for _, code := range port.Before.Codes {
		before.Note(record.Finding{Code: code})
	}
	before.Readings = before.Readings.And(port.Before.Readings)
	before.Failing, before.MinGbps = before.Failing || port.Before.Failing, cmp.Or(before.MinGbps, port.Before.MinGbps)
}

// stillOpen takes of a run only what no later one has cleared.
func stillOpen(rec *record.Record, findings []record.Finding, untested []record.Untested) source {
	w := openPorts{view: newView(rec, rec.Results), index: map[string]int{}}
	if last := rec.Recheck; last != nil {
		// It knows which ports and paths are left to try for a fault without a culprit.
		codes := lists.Set(lists.Map(lists.Filter(findings, func(f record.Finding) bool { return !f.NamesHosts() }), func(f record.Finding) finding.Code { return f.Code }))
		w.inherit(&record.Recheck{
			Ports: lists.Filter(slices.Concat(last.Ports, last.Open), func(port record.RecheckedPort) bool {
				return slices.ContainsFunc(slices.Concat(port.Before.Codes, port.After.Codes), func(code finding.Code) bool { return codes[code] })
			}),
			Paths: lists.Filter(last.Paths, func(path record.Path) bool { return codes[path.Code] }),
		})
	}
	w.addCulprits(findings, true)
	for _, u := range untested {
		w.add(u.Name(), w.condition(u.Name()))
	}
	return newSource(rec, w.ports, w.paths, w.links)
}

// ownOpen returns what a report has open on the hosts that the folder knows nothing against.
func ownOpen(rec *record.Record, others []source) source {
	p := New(rec, false)
	return newSource(rec, lists.Filter(p.open, func(port record.RecheckedPort) bool {
		return !slices.ContainsFunc(others, func(s source) bool { return s.hosts[port.Host] })
	}), p.paths, lists.Filter(p.links, func(link openLink) bool {
		return !slices.ContainsFunc(others, func(s source) bool {
			return slices.ContainsFunc(s.links, func(open openLink) bool { return open.Finding.Overlaps(link.Finding) })
		})
	}))
}

func newSource(rec *record.Record, open []record.RecheckedPort, paths []record.Path, links []openLink) source {
	hosts := lists.Map(open, func(port record.RecheckedPort) string { return port.Host })
	return source{rec, open, paths, links, lists.Set(append(hosts, hostsOfLinks(links)...))}
}

// merge returns one record with each host as its latest source had it. The first source is the background.
func merge(sources []source) *record.Record {
	owner, open := map[string]int{}, map[string]bool{}
	var names []string
	for i, s := range sources {
		for _, host := range s.Hosts {
			names = append(names, host.Name)
			if _, known := owner[host.Name]; (len(host.Ports) > 0 || len(host.Missing) > 0) && (!known || s.hosts[host.Name]) {
				owner[host.Name] = i
			}
		}
		maps.Copy(open, s.hosts)
	}
	merged := &record.Record{Topology: &record.Topology{}, Settings: mergeSettings(sources, lists.Distinct(names), open)}
	for i, s := range sources {
		owns := func(name string) bool {
			index, known := owner[record.HostOf(name)]
			return known && index == i
		}
		merged.Hosts = append(merged.Hosts, lists.Filter(s.Hosts, func(host record.Host) bool { return owns(host.Name) })...)
		merged.Results = append(merged.Results, lists.Filter(s.Results, func(r record.PortResult) bool { return owns(r.Host) })...)
		if i == 0 || s.Record != sources[0].Record {
			merged.Tests = append(merged.Tests, s.Tests...)
		}
		if s.Topology != nil {
			if len(s.Topology.Links) > len(merged.Topology.Links) {
				merged.Topology.Links = s.Topology.Links
			}
			merged.Topology.Attachments = append(merged.Topology.Attachments, lists.Filter(s.Topology.Attachments, func(a record.Attachment) bool { return owns(a.Port) })...)
		}
		for _, set := range s.HeldTo {
			set.Ports = lists.Filter(set.Ports, func(p record.PortBaseline) bool { return i == 0 || s.hosts[record.HostOf(p.Port)] })
			merged.HeldTo = append(merged.HeldTo, set)
		}
		if s.Recheck != nil && merged.Recheck == nil {
			merged.Recheck = &record.Recheck{Candidates: s.Recheck.Candidates}
		}
	}
	return merged
}

// mergeSettings gives an open host only the tasks of its own sources, or for a module that those lack, the background's.
// The other hosts can be partners in any task.
func mergeSettings(sources []source, hosts []string, open map[string]bool) (merged []record.TaskSettings) {
	type moduleOn struct{ module, host string }
	settled := map[moduleOn]bool{}
	for i, s := range slices.Backward(sources) {
		ran := map[moduleOn]bool{}
		for _, task := range s.Settings {
			for _, host := range task.Hosts() {
				ran[moduleOn{task.Module, host}] = true
			}
		}
		var tasks []record.TaskSettings
		for _, task := range s.Settings {
			takesPart := func(host string) bool {
				return !open[host] || s.hosts[host] || i == 0 && !settled[moduleOn{task.Module, host}]
			}
			task = task.Narrowed(takesPart)
			task.Absent = append(task.Absent, lists.Filter(hosts, func(host string) bool { return takesPart(host) && !ran[moduleOn{task.Module, host}] })...)
			if len(task.Groups) > 0 && (i == 0 || slices.ContainsFunc(task.Hosts(), func(host string) bool { return s.hosts[host] })) {
				tasks = append(tasks, task)
			}
		}
		for _, task := range tasks {
			for _, host := range task.Hosts() {
				settled[moduleOn{task.Module, host}] = true
			}
		}
		merged = append(tasks, merged...)
	}
	return merged
}
