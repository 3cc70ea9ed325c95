package record

import (
	"cmp"
	"maps"
	"slices"
)

// Gauge is one measure of one port.
type Gauge struct {
	Port    string
	Measure Measure
}

// Baseline is what a port has shown that it can do.
type Baseline struct {
	Figure float64
	// Run is the id of the run that measured it.
	Run string
	// MinShare is the share of that performance below which noise is ruled out.
	MinShare float64
	// Despite lists the codes of the warnings that the port had then.
	Despite []string
}

// Baselines are by the settings of a test, and then by gauge.
type Baselines map[string]map[Gauge]Baseline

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
	Despite List[string] `json:"despite,omitempty"`
}

// With returns the baselines, with those of the sets in place of their own.
func (b Baselines) With(sets []BaselineSet) Baselines {
	all := Baselines{}
	maps.Copy(all, b)
	for _, set := range sets {
		gauges := map[Gauge]Baseline{}
		maps.Copy(gauges, all[set.Settings])
		for _, p := range set.Ports {
			gauges[Gauge{p.Port, p.Measure}] = Baseline{p.Figure, p.Run, p.MinShare, p.Despite}
		}
		all[set.Settings] = gauges
	}
	return all
}

// Sets returns the baselines of the wanted settings, as a report holds them.
func (b Baselines) Sets(wanted func(settings string) bool) (sets []BaselineSet) {
	for _, settings := range slices.Sorted(maps.Keys(b)) {
		if !wanted(settings) || len(b[settings]) == 0 {
			continue
		}
		set := BaselineSet{Settings: settings}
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
	for settings, gauges := range b {
		set := BaselineSet{Settings: settings}
		for _, measure := range []Measure{MeasureSend, MeasureReceive, MeasureLatency} {
			if baseline, found := gauges[Gauge{from, measure}]; found {
				set.Ports = append(set.Ports, baseline.of(Gauge{to, measure}))
			}
		}
		sets = append(sets, set)
	}
	return sets
}

func (b Baseline) of(g Gauge) PortBaseline {
	return PortBaseline{g.Port, g.Measure, b.Figure, b.Run, b.MinShare, b.Despite}
}
