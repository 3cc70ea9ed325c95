package history

import (
	"maps"
	"math"
	"slices"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

const (
	// Below these shares of its baseline's performance a port has regressed. A soft device shares
	// its host's processors, so it has softShare until its scatter is known.
	usualShare, softShare = 0.95, 0.85
	// A fabric that is noisier is allowed noiseSpan standard deviations, up to the fall that fails.
	noiseSpan, mostNoise = 6, 1 - record.HardwareShare
	// fewestNights are needed to tell noise from a fault.
	fewestNights = 3
)

// seriesHistory is the history of the tests under one set of settings.
type seriesHistory struct {
	Runs   []record.RunRef
	Tracks map[record.Participant]*track
	// Noise is the relative standard deviation of a port's figure, as recent runs gave it.
	Noise []float64
}

// track is the history of one participant.
type track struct {
	// Last is the latest passing figure. Anchor is the first, until the port does
	// clearly better twice in a row: it keeps small steps from adding up unseen.
	Last, Anchor point
	// Recent has a figure for each of the Runs of its series, or 0.
	Recent []float64
	Seen   time.Time
}

// point is a figure that may serve as a baseline, unless it is 0.
type point struct {
	Figure  float64
	Run     string
	Despite []finding.Code
}

func (t *track) reference(g record.Participant) point {
	if t.Last.Figure > 0 && score(g, t.Anchor.Figure) > score(g, t.Last.Figure) {
		return t.Anchor
	}
	return t.Last
}

// latest returns the track's latest figure, passing or not.
func (c *seriesHistory) latest(t *track) point {
	for i, figure := range slices.Backward(t.Recent) {
		if figure > 0 {
			return point{Figure: figure, Run: c.Runs[i].ID}
		}
	}
	return point{}
}

// noiseShare is the share of a figure that noise alone does not take it below, or 0 while that is unknown.
func (c *seriesHistory) noiseShare() float64 {
	if len(c.Noise) < fewestNights {
		return 0
	}
	return 1 - min(mostNoise, noiseSpan*median(c.Noise))
}

func minShare(g record.Participant, soft bool, noiseShare float64) float64 {
	switch {
	case g.Measure.Metric().MinShare > 0:
		return g.Measure.Metric().MinShare
	case soft:
		// The load on its host comes in bursts, which a usual night's scatter understates.
		return min(usualShare, max(softShare, 1-2*(1-noiseShare)))
	case noiseShare > 0:
		return min(usualShare, noiseShare)
	}
	return usualShare
}

// median takes the lower of two middle values, since here a fault raises them.
func median(numbers []float64) float64 {
	lower, _ := lists.Middle(numbers, lists.Self)
	return lower
}

func score(g record.Participant, figure float64) float64 { return g.Measure.Metric().Score(figure) }

// Baselines returns what the next run is to be held to.
func (h *History) Baselines() record.Baselines {
	soft := map[string]bool{}
	for _, known := range h.Hosts {
		for _, port := range known.Host.Ports {
			if port.Soft {
				soft[port.ID] = true
			}
		}
	}
	all := record.Baselines{}
	for settings, c := range h.Courses {
		baselines, noiseShare := make(map[record.Participant]record.Baseline, len(c.Tracks)), c.noiseShare()
		for g, t := range c.Tracks {
			if p := t.reference(g); p.Figure > 0 {
				baselines[g] = record.Baseline{Figure: p.Figure, Run: p.Run, Despite: p.Despite, MinShare: minShare(g, soft[g.Port], noiseShare)}
			}
		}
		all[settings] = baselines
	}
	return all
}

func (h *History) enterFigures(run *run) {
	if run.Run.NewBaseline {
		h.forgetIdlePorts(run)
	}
	untested := map[string]bool{}
	for _, entry := range run.Untested {
		untested[entry.Port] = true
	}
	for _, s := range run.series() {
		if !s.Judged {
			continue
		}
		if h.Courses[s.Settings] == nil {
			h.Courses[s.Settings] = &seriesHistory{}
		}
		c := h.Courses[s.Settings]
		noiseShare := c.noiseShare()
		c.extend(s, run)
		c.enterRaised(s.Settings, run)
		for g, best := range s.Bests() {
			if best.Passed() && (h.pinned || !untested[g.Port]) {
				c.Tracks[g].offer(g, *best.Figure(), minShare(g, run.ports[g.Port].Soft, noiseShare), run, h.pinned || run.Run.NewBaseline)
			}
		}
	}
	maps.DeleteFunc(h.Courses, func(_ string, c *seriesHistory) bool {
		maps.DeleteFunc(c.Tracks, func(_ record.Participant, t *track) bool { return run.forgets(t.Seen) })
		return len(c.Tracks) == 0
	})
}

// forgetIdlePorts drops the ports that the run's hosts lack, or that are down without a finding.
func (h *History) forgetIdlePorts(run *run) {
	for _, c := range h.Courses {
		maps.DeleteFunc(c.Tracks, func(g record.Participant, _ *track) bool {
			return record.IsPort(g.Port) && wasRead(run.hosts[record.HostOf(g.Port)]) && run.ports[g.Port].State != active && len(run.against[g.Port]) == 0
		})
	}
}

// extend adds a run's figures to the trend, and notes how much they scatter.
func (c *seriesHistory) extend(s *record.Series, run *run) {
	if c.Tracks == nil {
		c.Tracks = make(map[record.Participant]*track, len(s.Best))
	}
	for g := range s.Bests() {
		if c.Tracks[g] == nil {
			c.Tracks[g] = &track{Recent: make([]float64, len(c.Runs))}
		}
	}
	var steps []float64
	for g, t := range c.Tracks {
		figure := 0.0
		if best := s.Figure(g); best != nil {
			figure, t.Seen = *best, run.Run.Started
			if before := c.latest(t).Figure; before > 0 {
				steps = append(steps, math.Log(figure/before))
			}
		}
		t.Recent = last(append(t.Recent, figure), trendRuns)
	}
	c.Runs = last(append(c.Runs, run.Run.Ref()), trendRuns)
	if len(steps) > 0 {
		c.Noise = last(append(c.Noise, deviation(steps)), trendRuns)
	}
}

// deviation estimates one figure's standard deviation from the ports' steps between two
// runs. Neither a few faulty ports nor a step that all took together add to it.
func deviation(steps []float64) float64 {
	const perMedianDeviation = 1.4826
	usual := median(steps)
	for i := range steps {
		steps[i] = math.Abs(steps[i] - usual)
	}
	return perMedianDeviation * median(steps) / math.Sqrt2
}

func last[T any](items []T, n int) []T { return items[max(0, len(items)-n):] }

// offer weighs a figure whose test passed. accepted is set on the user's word.
func (t *track) offer(g record.Participant, figure, minShare float64, run *run, accepted bool) {
	now := point{Figure: figure, Run: run.Run.ID}
	for _, f := range run.against.On(g.Port) {
		if failing(f) || !accepted && f.Code.Kind().Slow {
			return
		}
		now.Despite = append(now.Despite, f.Code)
	}
	if accepted || t.Last.Figure == 0 {
		t.Last, t.Anchor = now, now
		return
	}
	sound := len(now.Despite) == 0 && whole(run.Record) && run.Run.Status.Passed()
	if score(g, figure) < minShare*score(g, t.reference(g).Figure) || !sound && score(g, figure) < score(g, t.Last.Figure) {
		return
	}
	lesser := now
	if score(g, t.Last.Figure) < score(g, figure) {
		lesser = t.Last
	}
	if (1+minShare)/2*score(g, lesser.Figure) > score(g, t.Anchor.Figure) {
		t.Anchor = lesser
	}
	t.Last = now
}

// ReachedBaselines tells for each port that has a baseline under the settings of its tests whether it reached them all.
func ReachedBaselines(rec *record.Record, baselines record.Baselines) map[string]bool {
	reached := map[string]bool{}
	for _, s := range record.SeriesOf(rec.Tests) {
		for g := range s.Bests() {
			if baseline := baselines[s.Settings][g]; s.Judged && baseline.Figure > 0 {
				others, seen := reached[g.Port]
				reached[g.Port] = (others || !seen) && score(g, *s.Figure(g)) >= baseline.MinShare*score(g, baseline.Figure)
			}
		}
	}
	return reached
}
