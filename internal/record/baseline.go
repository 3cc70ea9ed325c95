package record

import (
	"cmp"
	"maps"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
)

// Baseline is what a port has shown that it can do.
type Baseline struct {
	Figure float64
	// Run is the id of the run that measured it.
	Run string
	// MinShare is the share of that performance below which noise is ruled out.
	MinShare float64
	// Despite lists the codes of the warnings that the port had then.
	Despite []finding.Code
}

// HardwareShare is the share of its baseline's bandwidth below which a card fails, however noisy its fabric.
const HardwareShare = 0.9

// FailShare is the share of the baseline's bandwidth below which a port fails. A soft device,
// whose speed follows its host's load, is allowed twice its noise.
func (b Baseline) FailShare(soft bool) float64 {
	if soft {
		return min(HardwareShare, 1-2*(1-b.MinShare))
	}
	return HardwareShare
}

// Baselines are by the settings of a test, and then by participant.
type Baselines map[string]map[Participant]Baseline

// BaselineSet is the baselines of the tests that have one set of settings.
type BaselineSet struct {
	Settings string             `json:"settings"`
	Ports    List[PortBaseline] `json:"ports"`
}

// PortBaseline is what one measure of a port is held to.
type PortBaseline struct {
	Port    string  `json:"port"`
	Measure Measure `json:"measure"`
	Figure  float64 `json:"figure"`
	// Run is the id of the run that measured it.
	Run string `json:"run"`
	// MinShare is the share of that performance below which noise is ruled out.
	MinShare float64 `json:"par"`
	// Despite lists the codes of the warnings that the port had then.
	Despite List[finding.Code] `json:"despite,omitempty"`
}

// With returns the baselines, with those of the sets in place of their own.
func (b Baselines) With(sets []BaselineSet) Baselines {
	all := Baselines{}
	maps.Copy(all, b)
	for _, alike := range lists.GroupBy(sets, func(set BaselineSet) string { return set.Settings }) {
		participants := map[Participant]Baseline{}
		maps.Copy(participants, b[alike[0].Settings])
		for _, set := range alike {
			for _, p := range set.Ports {
				participants[Participant{p.Port, p.Measure}] = Baseline{p.Figure, p.Run, p.MinShare, p.Despite}
			}
		}
		all[alike[0].Settings] = participants
	}
	return all
}

// Sets returns the baselines of the wanted settings, as a report holds them.
func (b Baselines) Sets(wanted func(settings string) bool) (sets []BaselineSet) {
	for _, settings := range slices.Sorted(maps.Keys(b)) {
		if !wanted(settings) || len(b[settings]) == 0 {
			continue
		}
		set := BaselineSet{Settings: settings, Ports: make([]PortBaseline, 0, len(b[settings]))}
		for g, baseline := range b[settings] {
			set.Ports = append(set.Ports, baseline.of(g))
		}
		slices.SortFunc(set.Ports, func(x, y PortBaseline) int {
			return cmp.Or(cmp.Compare(x.Port, y.Port), cmp.Compare(x.Measure, y.Measure))
		})
		sets = append(sets, set)
	}
	return sets
}

// Moved returns one port's baselines under another name.
func (b Baselines) Moved(from, to string) (sets []BaselineSet) {
	for settings, participants := range b {
		set := BaselineSet{Settings: settings}
		for _, measure := range Measures() {
			if baseline, found := participants[Participant{from, measure}]; found {
				set.Ports = append(set.Ports, baseline.of(Participant{to, measure}))
			}
		}
		sets = append(sets, set)
	}
	return sets
}

func (b Baseline) of(g Participant) PortBaseline {
	return PortBaseline{g.Port, g.Measure, b.Figure, b.Run, b.MinShare, b.Despite}
}
