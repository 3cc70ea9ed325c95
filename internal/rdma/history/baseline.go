package history

import (
	"maps"
	"math"
	"slices"
	"time"

	"rdmarun/internal/record"
)

const (
	// Below these shares of its baseline's performance a port has regressed. A soft device shares
	// its host's processors, so it has softShare until its scatter is known. A latency may rise by half.
	bandwidthShare, softShare, latencyShare = 0.95, 0.85, 2.0 / 3
	// A fabric that is noisier is allowed noiseSpan standard deviations, up to mostNoise.
	noiseSpan, mostNoise = 6, 0.15
	// fewestNights are needed to tell noise from a fault.
	fewestNights = 3
	trendRuns    = 30
)

// seriesHistory is the history of the tests under one set of settings.
type seriesHistory struct {
	Runs   []record.RunRef
	Tracks map[gauge]*track
	// Noise is the relative standard deviation of a port's figure, as recent runs gave it.
	Noise []float64
}

// track is the history of one gauge.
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
	Despite []string
}

func (t *track) reference(g gauge) point {
	if t.Last.Figure > 0 && g.score(t.Anchor.Figure) > g.score(t.Last.Figure) {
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

func minShare(g gauge, soft bool, noiseShare float64) float64 {
	switch {
	case g.Measure == record.MeasureLatency:
		return latencyShare
	case soft:
		// The load on its host comes in bursts, which a usual night's scatter understates.
		return min(bandwidthShare, max(softShare, 1-2*(1-noiseShare)))
	case noiseShare > 0:
		return min(bandwidthShare, noiseShare)
	}
	return bandwidthShare
}

// median takes the lower of two middle values.
func median(numbers []float64) float64 {
	return slices.Sorted(slices.Values(numbers))[(len(numbers)-1)/2]
}

// Baselines returns what the next run is to be held to.
func (h *History) Baselines() record.Baselines {
	soft := map[string]bool{}
	for _, known := range h.Hosts {
		for _, port := range known.Host.Ports {
			soft[port.ID] = port.Soft
		}
	}
	all := record.Baselines{}
	for settings, c := range h.Courses {
		baselines, noiseShare := make(map[record.Gauge]record.Baseline, len(c.Tracks)), c.noiseShare()
		for g, t := range c.Tracks {
			if p := t.reference(g); p.Figure > 0 {
				baselines[record.Gauge(g)] = record.Baseline{Figure: p.Figure, Run: p.Run, Despite: p.Despite, MinShare: minShare(g, soft[g.Port], noiseShare)}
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
	for _, s := range run.series {
		if !s.judged {
			continue
		}
		if h.Courses[s.settings] == nil {
			h.Courses[s.settings] = &seriesHistory{}
		}
		c := h.Courses[s.settings]
		noiseShare := c.noiseShare()
		c.extend(s, run)
		for g, samples := range s.samples {
			if best := g.best(samples); best.passed && (h.pinned || !untested[g.Port]) {
				c.Tracks[g].offer(g, best.figure, minShare(g, run.ports[g.Port].Soft, noiseShare), run, h.pinned || run.Run.NewBaseline)
			}
		}
	}
	maps.DeleteFunc(h.Courses, func(_ string, c *seriesHistory) bool {
		maps.DeleteFunc(c.Tracks, func(_ gauge, t *track) bool { return run.forgets(t.Seen) })
		return len(c.Tracks) == 0
	})
}

// forgetIdlePorts drops the ports that the run's hosts lack, or that are down without a finding.
func (h *History) forgetIdlePorts(run *run) {
	for _, c := range h.Courses {
		maps.DeleteFunc(c.Tracks, func(g gauge, _ *track) bool {
			return wasRead(run.hosts[record.HostOf(g.Port)]) && run.ports[g.Port].State != active && len(run.against[g.Port]) == 0
		})
	}
}

// extend adds a run's figures to the trend, and notes how much they scatter.
func (c *seriesHistory) extend(s *series, run *run) {
	if c.Tracks == nil {
		c.Tracks = map[gauge]*track{}
	}
	for g := range s.samples {
		if c.Tracks[g] == nil {
			c.Tracks[g] = &track{Recent: make([]float64, len(c.Runs))}
		}
	}
	var steps []float64
	for g, t := range c.Tracks {
		figure := 0.0
		if samples := s.samples[g]; samples != nil {
			figure, t.Seen = g.best(samples).figure, run.Run.Started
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
func (t *track) offer(g gauge, figure, minShare float64, run *run, accepted bool) {
	now := point{Figure: figure, Run: run.Run.ID}
	for _, finding := range run.findingsOn(g.Port) {
		if failing(finding) || !accepted && slices.Contains(slownessCodes, finding.Code) {
			return
		}
		now.Despite = append(now.Despite, finding.Code)
	}
	if accepted || t.Last.Figure == 0 {
		t.Last, t.Anchor = now, now
		return
	}
	sound := len(now.Despite) == 0 && whole(run.Record) && run.Run.Status.Passed()
	if g.score(figure) < minShare*g.score(t.reference(g).Figure) || !sound && g.score(figure) < g.score(t.Last.Figure) {
		return
	}
	lesser := now
	if g.score(t.Last.Figure) < g.score(figure) {
		lesser = t.Last
	}
	if (1+minShare)/2*g.score(lesser.Figure) > g.score(t.Anchor.Figure) {
		t.Anchor = lesser
	}
	t.Last = now
}

// Trend returns the ports' figures over the recent runs and rec, or nil if it is the first with its settings.
func (h *History) Trend(rec *record.Record) *record.Trend {
	bandwidth, latency := leading(seriesOf(rec))
	first := bandwidth
	if first == nil {
		first = latency
	}
	if first == nil || h.Courses[first.settings] == nil {
		return nil
	}
	trend := &record.Trend{Runs: append(slices.Clone(last(h.Courses[first.settings].Runs, trendRuns-1)), rec.Run.Ref())}
	gbps, latencyUs := h.rows(bandwidth, trend.Runs), h.rows(latency, trend.Runs)
	for _, host := range rec.Hosts {
		for _, port := range host.Ports {
			row := record.PortTrend{Port: port.ID, Gbps: gbps[port.ID], LatencyUs: latencyUs[port.ID]}
			if row.Gbps == nil && row.LatencyUs == nil {
				continue
			}
			if row.Gbps == nil {
				row.Gbps = make([]*float64, len(trend.Runs))
			}
			trend.Ports = append(trend.Ports, row)
		}
	}
	return trend
}

// rows returns each port's lowest figure in each of the runs, the last of which measured s.
func (h *History) rows(s *series, runs []record.RunRef) map[string][]*float64 {
	if s == nil {
		return nil
	}
	rows := map[string][]*float64{}
	put := func(port string, column int, figure float64) {
		if rows[port] == nil {
			rows[port] = make([]*float64, len(runs))
		}
		if cell := &rows[port][column]; *cell == nil || figure < **cell {
			*cell = &figure
		}
	}
	if c := h.Courses[s.settings]; c != nil {
		for i, run := range c.Runs {
			column := slices.IndexFunc(runs, func(ref record.RunRef) bool { return ref.ID == run.ID })
			for g, t := range c.Tracks {
				if column >= 0 && t.Recent[i] > 0 {
					put(g.Port, column, t.Recent[i])
				}
			}
		}
	}
	for g, samples := range s.samples {
		put(g.Port, len(runs)-1, g.best(samples).figure)
	}
	return rows
}
