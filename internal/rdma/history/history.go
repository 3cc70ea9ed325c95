// Package history keeps the baselines and open findings that a run is judged by, and
// says what changed between runs. It is pure: its callers read and write the records.
package history

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// memory is how long a host or a baseline is kept after a run last saw it.
const memory = 180 * 24 * time.Hour

// History is all that the runs so far have to say to the next. It follows from
// their records alone, and does not grow with their number. Its fields are
// exported only so that it can be stored. The zero value is empty and ready.
type History struct {
	// Previous is the latest run that validated anything.
	Previous record.RunRef
	// Courses has each series by its settings. Stored histories know the field by this name.
	Courses map[string]*seriesHistory
	Hosts   map[string]*knownHost
	// Runs counts the runs that validated anything.
	Runs int
	// Rosters has, by scope, the hosts of the latest run without a limit.
	Rosters map[string][]string
	Open    []openFinding
	// Closed has, for each run that closed a fault, the first run that had one of those.
	Closed map[string]string
	// Repairs are the latest, oldest first.
	Repairs []Repair
	// Untested has the ports and hosts that await a test, by name.
	Untested map[string]record.OpenUntested
	// Acknowledged has the acknowledged faults as they stood, by code and culprit.
	Acknowledged map[string]record.AcknowledgedFault
	// Measured is the latest run that measured a port, and Surveyed the latest that set out to measure all.
	Measured, Surveyed record.RunRef
	// Reached says of each host whether the latest run that tried it got through.
	Reached map[string]bool
	// Shared has, by host, the ports that are known to share something.
	Shared  map[string][]record.SharedPorts
	Fabric  fabric
	Modules map[socket]*stay
	// Sheet is the latest acceptance.
	Sheet *record.Acceptance

	// pinned marks a history of one run, which the user named.
	pinned bool
	// heldTo are the baselines that a pinned run was judged by.
	heldTo []record.BaselineSet
}

// knownHost is a host as it was last read.
type knownHost struct {
	Host record.Host
	Seen time.Time
	// Missing are the ports that it had earlier still.
	Missing []record.Port
	Cables  map[string]record.Attachment
	// Addressed has the ports that have had an IP address.
	Addressed map[string]bool
}

func (k *knownHost) hadAddress(id string) bool {
	return k != nil && (k.Addressed[id] || slices.ContainsFunc(k.Host.Ports, func(port record.Port) bool { return port.ID == id && len(port.Addresses) > 0 }))
}

// Pin returns the history of one run, which counts however it ended.
func Pin(rec *record.Record) *History { return pin(newRun(rec)) }

func pin(run *run) *History {
	h := &History{pinned: true, heldTo: run.HeldTo}
	h.enterOpen(run)
	h.enter(run)
	return h
}

// Validates reports whether the run set out to examine the fabric. A watch proves nothing of it.
func Validates(rec *record.Record) bool {
	if rec.Run.Kind == record.KindWatch {
		return false
	}
	return rec.Run.Kind != record.KindPlaybook || len(rec.Tests) > 0 ||
		slices.ContainsFunc(rec.Tasks, func(task record.Task) bool {
			return task.Module == checkModule || task.Module == testModule || task.Module == collectiveModule
		})
}

// Bears reports whether the run has anything to say to later ones.
func Bears(rec *record.Record) bool {
	return Validates(rec) || len(rec.Findings) > 0 || rec.Topology != nil
}

// Enter adds a concluded run, which must be the latest.
func (h *History) Enter(rec *record.Record) {
	if !Bears(rec) {
		return
	}
	run := newRun(rec)
	if h.enterOpen(run); isCompared(run) {
		h.enter(run)
	}
}

// EnterMisdated adds a run that claims a time still to come, as of a time by which it must have ended.
// What it found is open, and it counts for nothing else.
func (h *History) EnterMisdated(rec *record.Record, ended time.Time) {
	redated := *rec
	redated.Run.Started, redated.Run.Finished = ended, ended
	run := newRun(&redated)
	run.misdated = true
	h.enterOpen(run)
}

func cutShort(rec *record.Record) bool {
	return rec.Run.Status == record.VerdictInterrupted || rec.Run.TimedOut
}

func (h *History) enter(run *run) {
	h.Courses, h.Hosts, h.Rosters, h.Reached = orEmpty(h.Courses), orEmpty(h.Hosts), orEmpty(h.Rosters), orEmpty(h.Reached)
	h.enterFigures(run)
	h.enterHosts(run)
	h.enterShared(run)
	h.enterFabric(run)
	h.Previous, h.Runs = run.Run.Ref(), h.Runs+1
}

func orEmpty[K comparable, V any](m map[K]V) map[K]V {
	if m == nil {
		return map[K]V{}
	}
	return m
}

func (h *History) enterHosts(run *run) {
	cables, gone := run.Topology.ByPort(), h.openPorts(finding.DeviceMissing)
	for _, host := range run.Hosts {
		earlier := h.Hosts[host.Name]
		if reached, tried := wasReached(host); tried {
			h.Reached[host.Name] = reached
		}
		if !wasRead(host) && (earlier != nil || len(host.Missing) == 0) {
			continue
		}
		// The report's own list outlasts the runs that saw those ports.
		known := &knownHost{Host: host, Seen: run.Run.Started, Missing: host.Missing, Cables: map[string]record.Attachment{}, Addressed: map[string]bool{}}
		if earlier != nil && !run.Run.NewBaseline {
			known.Missing = h.missing(host, gone)
			known.Missing = append(known.Missing, vanished(host.Missing, known.Missing)...)
		}
		for _, port := range host.Ports {
			if len(port.Addresses) > 0 || !run.Run.NewBaseline && earlier.hadAddress(port.ID) {
				known.Addressed[port.ID] = true
			}
			cable, seen := cables[port.ID]
			if !seen && earlier != nil {
				cable, seen = earlier.Cables[port.ID]
			}
			if seen {
				known.Cables[port.ID] = cable
			}
		}
		h.Hosts[host.Name] = known
	}
	maps.DeleteFunc(h.Hosts, func(_ string, known *knownHost) bool { return run.forgets(known.Seen) })
	if whole(run.Record) {
		h.Rosters[scope(run.Record)] = roster(run.Record)
	}
}

// missing returns the ports that a host has had, and lacks. Virtual functions come and go, and a bond takes the place of two.
// gone are the openPorts that are missing.
func (h *History) missing(host record.Host, gone portsByHost) []record.Port {
	if !wasRead(host) {
		return nil
	}
	known := cmp.Or(h.Hosts[host.Name], &knownHost{})
	had := slices.Concat(known.Host.Ports, known.Missing)
	had = append(had, vanished(gone[host.Name], had)...)
	return slices.DeleteFunc(vanished(had, host.Ports), func(port record.Port) bool {
		return port.Virtual || port.Unused || port.Role == record.RoleNoVerbs || joinedBond(port, host.Ports)
	})
}

// portsByHost holds ports under the names of their hosts.
type portsByHost map[string][]record.Port

// openPorts returns the ports that an open failure names, as they last were. A run that is not compared with may have found it.
func (h *History) openPorts(code finding.Code) portsByHost {
	ports := portsByHost{}
	for _, open := range h.Open {
		if open.Finding.Code != code || !failing(&open.Finding) {
			continue
		}
		for _, id := range open.Finding.Ports {
			if port, host := open.Stood[id].Port, record.HostOf(id); port.State != "" && !open.Proved[id] {
				ports[host] = append(ports[host], port)
			}
		}
	}
	return ports
}

// noteMissing writes into the record the ports that its hosts lack.
func (h *History) noteMissing(rec *record.Record) {
	gone := h.openPorts(finding.DeviceMissing)
	for i, host := range rec.Hosts {
		switch known := h.Hosts[host.Name]; {
		case rec.Run.NewBaseline:
		case wasRead(host):
			rec.Hosts[i].Missing = h.missing(host, gone)
		case known != nil:
			rec.Hosts[i].Missing = known.Missing
		}
	}
}

// Upgrade does for a stored history what Record.Upgrade does for a report.
func (h *History) Upgrade() {
	for i := range h.Open {
		h.Open[i].Finding.Upgrade()
	}
}

// InUse returns the ids of the runs without which the history could not be built again.
func (h *History) InUse() map[string]bool {
	ids := map[string]bool{h.Previous.ID: true, h.Surveyed.ID: true}
	for _, open := range h.Open {
		if failing(&open.Finding) {
			ids[open.Run], ids[open.SeenBy.ID] = true, true
		}
	}
	for _, c := range h.Courses {
		for _, t := range c.Tracks {
			ids[t.Anchor.Run], ids[t.Last.Run] = true, true
		}
	}
	delete(ids, "")
	return ids
}

// run is a record with the indexes that comparing needs.
type run struct {
	*record.Record
	// series are those of allSeries that gave a figure. Like loopsBack, they are made when first asked for.
	series, allSeries   func() []*record.Series
	loopsBack           func() bool
	validates, misdated bool
	// ignored has the codes that the run found something with, and was told to ignore.
	ignored map[finding.Code]bool
	// untested has the names of the ports and hosts that were left out.
	untested map[string]bool
	hosts    map[string]record.Host
	ports    map[string]record.Port
	// against has the warnings and failures by culprit, acknowledged or not.
	against record.ByCulprit
	// linkIndex is made when links first asks for it.
	linkIndex *Links
}

func newRun(rec *record.Record) *run {
	r := &run{Record: rec, hosts: make(map[string]record.Host, len(rec.Hosts)), ports: make(map[string]record.Port, rec.Counts.Ports), against: rec.FindingsByCulprit()}
	r.validates, r.untested = Validates(rec), lists.Set(lists.Map(rec.Untested, record.Untested.Name))
	r.ignored = lists.Set(lists.FlatMap(rec.Findings, func(f record.Finding) []finding.Code { return f.IgnoredCodes }))
	r.loopsBack = sync.OnceValue(func() bool { return loopsBack(rec.Tests) })
	r.allSeries = sync.OnceValue(func() []*record.Series { return record.SeriesOf(rec.Tests) })
	r.series = sync.OnceValue(func() []*record.Series {
		return lists.Filter(r.allSeries(), func(s *record.Series) bool { return len(s.Best) > 0 })
	})
	for _, host := range rec.Hosts {
		r.hosts[host.Name] = host
		for _, port := range host.Ports {
			r.ports[port.ID] = port
		}
	}
	for name, findings := range r.against {
		r.against[name] = lists.Filter(findings, func(f *record.Finding) bool { return f.Gravity() != record.SeverityInfo })
	}
	return r
}

func failing(f *record.Finding) bool { return f.Gravity() == record.SeverityFail }

func (r *run) forgets(seen time.Time) bool { return r.Run.Started.Sub(seen) > memory }
