package record

import (
	"cmp"
	"time"
)

// TestStatus is how one test ended.
type TestStatus string

// The statuses of a test. One that fails has a figure; an error has none.
const (
	TestPass  TestStatus = "pass"
	TestFail  TestStatus = "fail"
	TestError TestStatus = "error"
)

// Participant is a port, a host or a link as one test measures it. It is what has a baseline.
type Participant struct {
	// Port is a port's id, or else the name of a host or a link.
	Port    string  `json:"id"`
	Measure Measure `json:"measure"`
}

// Test is one measurement: of a pair of ports, which are Client and Server, or else of its Members.
type Test struct {
	Tool   string     `json:"tool"`
	Round  int        `json:"round"`
	Client string     `json:"client"`
	Server string     `json:"server"`
	Status TestStatus `json:"status"`
	Metric Metric     `json:"metric,omitempty"`
	// ServerSends marks a pair whose payload goes to the client.
	ServerSends bool              `json:"server_sends,omitempty"`
	Members     List[Participant] `json:"participants,omitempty"`
	// Value is the figure of a metric that has no field of its own.
	Value *float64 `json:"value,omitempty"`
	// Gbps is in 10^9 bit/s, and MinGbps is the floor it was judged against.
	Gbps      *float64 `json:"gbps"`
	MinGbps   *float64 `json:"min_gbps"`
	LatencyUs *float64 `json:"latency_us"`
	SizeBytes int      `json:"size_bytes,omitempty"`
	// Pattern is how the ports were paired, and Variant names the test's settings among several.
	Pattern string `json:"pattern,omitempty"`
	Variant string `json:"variant,omitempty"`
	// Settings is equal for tests whose figures can be compared.
	Settings string `json:"settings,omitempty"`
	// Memory is "cuda" or "rocm" if the buffers were on GPUs.
	Memory string `json:"memory,omitempty"`
	// Bidirectional marks Gbps and MinGbps as sums of both directions.
	Bidirectional bool `json:"bidirectional,omitempty"`
	// SideBySide marks a figure that other ports of its hosts held down. Its ports passed alone.
	SideBySide bool `json:"side_by_side,omitempty"`
	// Path has the links between switches that the payload crossed, each by the place that it came from, where the routes are known.
	Path List[string] `json:"path,omitempty"`
	// Sample marks a test of the way between two ports whose links are unknown. FlowLabel, if set, pinned it to one path of several.
	Sample    bool `json:"sample,omitempty"`
	FlowLabel int  `json:"flow_label,omitempty"`
	// Started is when its programs were started, by the control machine's clock.
	Started time.Time `json:"started,omitzero"`
	// The tail of the latencies, whose median is LatencyUs.
	LatencyP99Us  float64 `json:"latency_p99_us,omitempty"`
	LatencyP999Us float64 `json:"latency_p999_us,omitempty"`
	LatencyMaxUs  float64 `json:"latency_max_us,omitempty"`
	Incast        *Incast `json:"incast,omitempty"`
	// The counters that rose at either end during the test, and by how much.
	ClientCounters map[string]uint64 `json:"client_counter_rises,omitempty"`
	ServerCounters map[string]uint64 `json:"server_counter_rises,omitempty"`
	// Error says why there is no figure.
	Error string `json:"error,omitempty"`
	// The commands are exact. Output is kept only for a test that did not pass. A collective has only the client's.
	ClientCommand string `json:"client_command,omitempty"`
	ServerCommand string `json:"server_command,omitempty"`
	ClientOutput  string `json:"client_output,omitempty"`
	ServerOutput  string `json:"server_output,omitempty"`
}

// Incast sums up the tests that sent to one port at once. Each of them has a copy.
type Incast struct {
	Senders   int     `json:"senders"`
	TotalGbps float64 `json:"total_gbps"`
	// MinGbps is the floor for the total, or 0.
	MinGbps float64 `json:"min_gbps,omitempty"`
	// Fairness is Jain's index: 1 for equal shares, 1/Senders if one takes all.
	Fairness float64 `json:"fairness"`
}

// Figure returns what the test measured, in its metric's unit, or nil.
func (t *Test) Figure() *float64 { return cmp.Or(t.Value, t.Gbps, t.LatencyUs) }

// Participants returns those whom the figure speaks of. Of a pair, the sender comes first.
func (t *Test) Participants() []Participant {
	if len(t.Members) > 0 {
		return t.Members
	}
	sender, receiver, measures := t.Client, t.Server, t.Metric.Kind().Measures
	if t.ServerSends {
		sender, receiver = receiver, sender
	}
	return []Participant{{sender, measures[0]}, {receiver, measures[len(measures)-1]}}
}

// Passed reports whether the test passed.
func (t *Test) Passed() bool { return t.Status == TestPass }
