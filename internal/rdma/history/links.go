package history

import (
	"maps"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
)

// linkFigure is the baseline of one direction of a link.
type linkFigure struct {
	Gbps float32
	Run  string
	// Faulty marks the figure of a link that has never been measured without a finding. It gives way to the next.
	Faulty bool
	// Fallen is its latest figure while that is below the baseline on its own account, or 0. FallenIn is that run.
	Fallen   float32
	FallenIn string
}

// previous returns what the next figure is compared with, so that a link which stays slow is news only once.
func (f linkFigure) previous() linkFigure {
	if f.Fallen > 0 {
		return linkFigure{Gbps: f.Fallen, Run: f.FallenIn, Faulty: true}
	}
	return f
}

// Links is a record's links, indexed by the places that their traffic comes from.
type Links struct {
	Results map[string]record.LinkResult
	// Tests has those that crossed each.
	Tests map[string][]*record.Test
	rates map[string]string
	// against has the warnings and failures that name either end.
	against map[string][]*record.Finding
}

// LinksOf indexes a record, which need not be concluded.
func LinksOf(rec *record.Record) *Links {
	l := &Links{Results: map[string]record.LinkResult{}, Tests: map[string][]*record.Test{}, rates: map[string]string{}, against: map[string][]*record.Finding{}}
	results := rec.Links
	if results == nil {
		results = rec.JudgeLinks()
	}
	for i, test := range rec.Tests {
		for _, place := range test.Path {
			l.Tests[place] = append(l.Tests[place], &rec.Tests[i])
		}
	}
	for _, result := range results {
		l.Results[result.Name()] = result
	}
	if rec.Topology != nil {
		for _, link := range rec.Topology.Links {
			l.rates[link.Ends[0].Place()], l.rates[link.Ends[1].Place()] = link.Rate, link.Rate
		}
	}
	for i, f := range rec.Findings {
		for _, place := range f.LinkPlaces() {
			if f.Gravity() != record.SeverityInfo {
				l.against[place] = append(l.against[place], &rec.Findings[i])
			}
		}
	}
	return l
}

// Suffering returns the directions of a finding's links in which traffic showed the fault. With none, only the switches told of it.
func (l *Links) Suffering(f record.Finding) []string {
	if len(f.Directions) > 0 {
		return f.Directions
	}
	return lists.Filter(f.LinkPlaces(), func(place string) bool { return l.Results[place].Suspect })
}

// Floor is the highest that a test failed to reach on its way through a link, or 0.
func (l *Links) Floor(place string) (gbps float64) {
	for _, test := range l.Tests[place] {
		if !test.Passed() && test.MinGbps != nil && !test.Bidirectional && test.Settings == l.Results[place].Settings {
			gbps = max(gbps, *test.MinGbps)
		}
	}
	return gbps
}

// standingOf gives a direction of a link the shape of a port.
func (l *Links) standingOf(place string) standing {
	result := l.Results[place]
	s := standing{Port: record.Port{State: active, RateGbps: new(topology.RateGbps(l.rates[place]))}}
	if result.Gbps != nil || result.Suspect {
		s.Figures = []record.PortFigure{{Settings: result.Settings, Measure: record.MeasureSend, MinGbps: l.Floor(place), Failed: !result.Proved}}
	}
	if result.Gbps != nil {
		s.Figures[0].Figure = *result.Gbps
	}
	return s
}

func (r *run) links() *Links {
	if r.linkIndex == nil {
		r.linkIndex = LinksOf(r.Record)
	}
	return r.linkIndex
}

func (h *History) enterLinkFigures(run *run) {
	f, ids := &h.Fabric, fabricOf(run.Topology).ids()
	f.Figures = orEmpty(f.Figures)
	for _, link := range run.Links {
		id, faulty := ids[link.From.Switch], len(run.links().against[link.Name()]) > 0
		if link.Gbps == nil || id == "" {
			continue
		}
		figure, known := f.Figures[link.Settings][id][link.From.SwitchPort]
		s, share := h.seriesOf(run, link)
		switch raised := !faulty && (run.Run.NewBaseline && whole(run.Record) || usualShare**link.Gbps > float64(figure.Gbps)); {
		case (link.Proved || faulty) && (!known || figure.Faulty || raised):
			figure = linkFigure{Gbps: float32(*link.Gbps), Run: run.Run.ID, Faulty: faulty}
		case !known || s == nil:
			continue
		case *link.Gbps >= share*float64(figure.Gbps):
			figure.Fallen, figure.FallenIn = 0, ""
		case run.setsThePace(link, s, share):
			figure.Fallen, figure.FallenIn = float32(*link.Gbps), run.Run.ID
		}
		f.Figures[link.Settings] = orEmpty(f.Figures[link.Settings])
		f.Figures[link.Settings][id] = orEmpty(f.Figures[link.Settings][id])
		f.Figures[link.Settings][id][link.From.SwitchPort] = figure
	}
	// They are forgotten with their switch, or with the ports' baselines of the same settings.
	maps.DeleteFunc(f.Figures, func(settings string, switches map[string]map[string]linkFigure) bool {
		maps.DeleteFunc(switches, func(id string, _ map[string]linkFigure) bool { return f.Names[id] == "" })
		return h.Courses[settings] == nil
	})
}

// linkChanges returns the figures that moved on a link's own account, and counts the directions that were compared.
// A figure is that of the tests that crossed the link, and other ports may cross it each night.
func (h *History) linkChanges(run *run) (changes []record.FigureChange, compared int) {
	if len(h.Fabric.Figures) == 0 {
		return nil, 0
	}
	ids := fabricOf(run.Topology).ids()
	for _, link := range run.Links {
		was, known := h.Fabric.Figures[link.Settings][ids[link.From.Switch]][link.From.SwitchPort]
		s, share := h.seriesOf(run, link)
		if !known || link.Gbps == nil || s == nil {
			continue
		}
		compared++
		was = was.previous()
		before, after := float64(was.Gbps), *link.Gbps
		if after < share*before && run.setsThePace(link, s, share) || share*after > before && was.Faulty {
			changes = append(changes, record.FigureChange{
				Port: link.Name(), To: link.To.Place(), Tool: s.Tests[0].Tool, Measure: record.MeasureSend,
				Before: roundedGbps(was.Gbps), After: after, Worse: after < before, Baseline: was.Run,
			})
		}
	}
	return changes, compared
}

// seriesOf returns the series that gave a link its figure, or nil, and the share of a figure that is within noise.
func (h *History) seriesOf(run *run, link record.LinkResult) (_ *record.Series, share float64) {
	i := slices.IndexFunc(run.series(), func(s *record.Series) bool { return s.Settings == link.Settings })
	if i < 0 || h.Courses[link.Settings] == nil {
		return nil, 0
	}
	return run.series()[i], minShare(record.Participant{Measure: record.MeasureSend}, false, h.Courses[link.Settings].noiseShare())
}

// roundedGbps undoes what storing did to a figure that perftest gave to two decimals.
func roundedGbps(gbps float32) float64 { return float64(int64(float64(gbps)*100+0.5)) / 100 }

// setsThePace reports whether a link is proved slow, or held a test below what both its ports did in others,
// with no faulty link on the way.
func (r *run) setsThePace(link record.LinkResult, s *record.Series, share float64) bool {
	links := r.links()
	if against := links.against[link.Name()]; len(against) > 0 && !link.Proved {
		return slices.ContainsFunc(against, func(f *record.Finding) bool { return !f.Undecided })
	}
	return slices.ContainsFunc(links.Tests[link.Name()], func(test *record.Test) bool {
		return test.Settings == s.Settings && test.Gbps != nil && !test.SideBySide &&
			!slices.ContainsFunc(test.Path, func(place string) bool { return place != link.Name() && len(links.against[place]) > 0 }) &&
			!slices.ContainsFunc(test.Participants(), func(p record.Participant) bool {
				best := s.Figure(p)
				return best == nil || *link.Gbps >= share**best || len(r.slowingFaults(p.Port)) > 0
			})
	})
}
