package record

import (
	"cmp"
	"maps"
	"slices"
)

// Untested is a port that was selected and not measured. Port is "" for a host
// whose ports are unknown.
type Untested struct {
	Host   string `json:"host"`
	Port   string `json:"port"`
	Reason string `json:"reason"`
	// NoPartner is set where other partners might let it be measured.
	NoPartner bool `json:"no_partner,omitempty"`
	// Busy is set where the host's own work was in the way.
	Busy bool `json:"busy,omitempty"`
	// Collective marks a host of which only the collectives are untested.
	Collective bool `json:"collective,omitempty"`
	// PassedOver marks a host that a rollout has left to upgrade.
	PassedOver bool `json:"passed_over,omitempty"`
}

// Name is the port's id, or else the host's name.
func (u Untested) Name() string { return cmp.Or(u.Port, u.Host) }

// Update is what one task learnt of the fabric.
type Update struct {
	// Ports replaces the known ports of each host that it names.
	Ports map[string][]Port
	// Systems describes the same hosts.
	Systems  map[string]*System
	Tests    []Test
	Findings []Finding
	Untested []Untested
	Shared   []SharedPorts
	// Traffic is what the tests showed of links between switches, by the places that it came from.
	Traffic   map[string]LinkTraffic
	Bisection []Bisection
	// Disabled are the ports that the task took down on purpose.
	Disabled []string
	// Topology, if set, replaces the known one.
	Topology *Topology
	Settings []TaskSettings
	// ReferenceGbps is what each soft port was judged by, for its Settings.
	ReferenceGbps map[string]float64
	// Before are baselines from before the run changed their ports.
	Before []BaselineSet
	// LastRound is the number of the task's last round of tests, or 0.
	LastRound int
	// Recheck, if set, replaces the known one.
	Recheck *Recheck
	// Watch, if set, replaces the known one.
	Watch *Watch
	// Diagnostics are the paths of new archives.
	Diagnostics []string
	// CoverageShort is set when too few of the selected ports were measured.
	CoverageShort bool
}

// Learn adds what a task learnt of the fabric.
func (r *Record) Learn(learnt Update, acknowledged Acknowledgements) {
	r.learnPorts(learnt.Ports, learnt.Systems)
	r.Steps.disable(learnt.Disabled)
	r.Topology = cmp.Or(learnt.Topology, r.Topology)
	r.learnFindings(learnt.Findings, acknowledged.Placed(r.Topology))
	r.Tests = append(r.Tests, learnt.Tests...)
	r.Untested = append(r.Untested, learnt.Untested...)
	r.Shared = append(r.Shared, learnt.Shared...)
	r.learnLinks(learnt.Traffic)
	r.Bisection = append(r.Bisection, learnt.Bisection...)
	r.Diagnostics = append(r.Diagnostics, learnt.Diagnostics...)
	r.Settings = append(r.Settings, learnt.Settings...)
	r.Before = append(r.Before, learnt.Before...)
	r.LastRound = max(r.LastRound, learnt.LastRound)
	r.Watch = cmp.Or(learnt.Watch, r.Watch)
	r.Recheck = cmp.Or(learnt.Recheck, r.Recheck)
	r.Run.CoverageShort = r.Run.CoverageShort || learnt.CoverageShort
}

// learnPorts adds any host that is in the run only as a test's partner.
func (r *Record) learnPorts(ports map[string][]Port, systems map[string]*System) {
	if len(ports) == 0 {
		return
	}
	unplaced := maps.Clone(ports)
	for i := range r.Hosts {
		if found, ok := ports[r.Hosts[i].Name]; ok {
			found = withKnown(found, r.Hosts[i].Ports)
			r.Steps.reread(r.Hosts[i], found)
			system := systems[r.Hosts[i].Name]
			if known := r.Hosts[i].System; known != nil && system != nil && system.Machine == nil {
				system = new(*system)
				system.Machine = known.Machine
			}
			r.Hosts[i].Ports, r.Hosts[i].System = found, system
			delete(unplaced, r.Hosts[i].Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(unplaced)) {
		r.Hosts = append(r.Hosts, Host{Name: name, Status: HostOK, Ports: ports[name], System: systems[name]})
	}
}

// withKnown gives the ports that a task has only read what an earlier one decided of them, and what the checks found.
func withKnown(now, before []Port) []Port {
	now = slices.Clone(now)
	for i, was := range Predecessors(before, now) {
		if was >= 0 && now[i].Use == (Use{}) {
			now[i].Use = before[was].Use
		}
		if was >= 0 && now[i].Health == nil && now[i].GUID == before[was].GUID {
			now[i].Card, now[i].Health = before[was].Card, before[was].Health
		}
	}
	return now
}

func (r *Record) learnFindings(findings []Finding, acknowledged Acknowledgements) {
	if len(findings) > 0 {
		// Splitting off what is acknowledged gives a finding the culprits of its earlier self.
		all := NewFindingSet(unacknowledged(r.Findings))
		all.Add(unacknowledged(acknowledged.Apply(findings))...)
		r.Findings = acknowledged.Apply(r.withoutExplainedSplits(all.List))
	}
}
