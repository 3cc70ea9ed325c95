package record

import (
	"time"

	"rdmarun/internal/lists"
)

// RunRef names another run.
type RunRef struct {
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	Status  Verdict   `json:"status"`
}

// Comparison is what changed since earlier runs.
type Comparison struct {
	// Previous is the run whose findings, hardware and counters are compared.
	Previous RunRef `json:"previous"`
	// Pinned is set when the user named Previous as the baseline.
	Pinned bool `json:"pinned"`
	// Compared counts the ports that had an earlier figure under the same settings.
	Compared int `json:"compared"`
	// ComparedLinks counts likewise the directions of links between switches.
	ComparedLinks int `json:"compared_links,omitempty"`
	// Figures are the measurements that moved by more than noise. One that stays low is listed once.
	Figures List[FigureChange] `json:"figures"`
	// Mended are the earlier findings whose culprits were examined again and are healthy.
	Mended List[Finding] `json:"mended"`
	// Unconfirmed are the earlier findings whose culprits were not examined again.
	Unconfirmed List[Finding] `json:"unconfirmed"`
	// Changes are the versions, cards, cables and hosts that differ.
	Changes  List[Change]      `json:"changes"`
	Counters List[CounterRise] `json:"counters"`
	// Notes say what could not be compared, and why.
	Notes List[string] `json:"notes"`
}

// SetComparison gives a concluded record its comparison, if any, and counts the findings that came and went.
func (r *Record) SetComparison(c *Comparison) {
	counted := func(f Finding) bool { return f.Severity != SeverityInfo }
	if r.Comparison = c; c != nil {
		r.Counts.New = lists.Count(r.Findings, func(f Finding) bool { return f.New && counted(f) })
		r.Counts.Mended = lists.Count(c.Mended, counted)
	}
}

// FigureChange is one figure of a port, or of one direction of a link, against its baseline or, once it is below that, its previous figure.
type FigureChange struct {
	Port string `json:"port"`
	// To is set for a link. It is the switch port that the traffic goes to, and Port the one that it comes from.
	To      string  `json:"to,omitempty"`
	Tool    string  `json:"tool"`
	Measure Measure `json:"measure"`
	Before  float64 `json:"before"`
	After   float64 `json:"after"`
	// Worse tells a regression from a gain.
	Worse bool `json:"worse"`
	// Baseline is the id of the run that measured Before.
	Baseline string `json:"baseline"`
}

// Name is the port's id, or both ends of the link.
func (c FigureChange) Name() string {
	if c.To == "" {
		return c.Port
	}
	return c.Port + " to " + c.To
}

// Change is one thing that differs between two runs. Before is "" for what came,
// and After for what went.
type Change struct {
	// What is "host", "port", "card", "cable", "firmware", "driver", "kernel" and so on.
	// A change of a link or a switch has no Host, and its name as the Port.
	What   string `json:"what"`
	Host   string `json:"host"`
	Port   string `json:"port,omitempty"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// CounterRise is an error counter that rose between two runs.
type CounterRise struct {
	Port    string `json:"port"`
	Counter string `json:"counter"`
	Rise    uint64 `json:"rise"`
	// Reset marks a host that rebooted or a counter that was cleared, so that Rise is a lower bound.
	Reset bool `json:"reset,omitempty"`
}

// Trend is each port's figures over recent runs with the same settings.
type Trend struct {
	// Runs are oldest first, and end with this one.
	Runs  List[RunRef]    `json:"runs"`
	Ports List[PortTrend] `json:"ports"`
}

// PortTrend has an entry for each run, which is null where the participant was not measured.
type PortTrend struct {
	Port string `json:"port"`
	// Gbps is the lower of the port's two directions.
	Gbps      List[*float64] `json:"gbps"`
	LatencyUs List[*float64] `json:"latency_us,omitempty"`
	// Others has the metrics that have no field of their own.
	Others map[Metric]List[*float64] `json:"others,omitempty"`
}

// Of returns the figures of one metric, or nil.
func (t *PortTrend) Of(metric Metric) []*float64 {
	switch metric {
	case Bandwidth:
		return t.Gbps
	case Latency:
		return t.LatencyUs
	default:
		return t.Others[metric]
	}
}

// Set gives the figures of one metric.
func (t *PortTrend) Set(metric Metric, figures []*float64) {
	switch {
	case metric == Bandwidth:
		t.Gbps = figures
	case metric == Latency:
		t.LatencyUs = figures
	case t.Others == nil:
		t.Others = map[Metric]List[*float64]{metric: figures}
	default:
		t.Others[metric] = figures
	}
}

// Ref names the run.
func (r Run) Ref() RunRef { return RunRef{ID: r.ID, Started: r.Started, Status: r.Status} }
