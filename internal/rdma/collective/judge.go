package collective

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

// Outcome is all that the hosts told of one test.
type Outcome struct {
	Group
	Output  *Output
	Command string
	Started time.Time
	Status  int
	// TimedOut is the deadline that ended it, or 0.
	TimedOut time.Duration
	// Void says why the test shows nothing of its hosts, as when one was lost.
	Void string
	// Moved has the bytes that each port's counters rose by. One that is absent could not be read.
	Moved map[*rdma.Port]uint64
}

// trouble is what went wrong in a test, or on one of its hosts. The zero value is nothing.
type trouble struct {
	// code is "" for a test that could not be run.
	code         finding.Code
	problem, fix string
	// evidence is a line of the output, or "".
	evidence string
	// mild marks what only warns.
	mild bool
}

// trial is a judged test.
type trial struct {
	Outcome
	trouble
	nodes []*node
	round int
	rings int
	key   string
	// gbps is 0 without a figure.
	gbps, floor float64
	baseline    record.Baseline
	// own has the troubles that a host's own log shows, and idle the ports that carried nothing.
	own  map[*node]trouble
	idle []*rdma.Port
}

func (t *trial) passed() bool { return t.problem == "" }

// examine finds all that is wrong with a test but a low figure, which takes its peers to judge.
func (t *trial) examine() {
	o := t.Output
	t.own, t.rings = map[*node]trouble{}, o.rings(t.Hosts[0].Environment(t.Scope)["NCCL_TESTS_SPLIT_MASK"], len(t.Hosts)*t.Hosts[0].Ranks)
	ranks := 0
	for count := range maps.Values(o.Ranks) {
		ranks += count
	}
	switch {
	case t.Void != "":
		t.problem = t.Void
	case o.Jobs > 1 || o.Jobs == 1 && ranks == 1 && len(t.Hosts)*t.Hosts[0].Ranks > 1:
		t.problem = "the program ran as separate jobs: it was built without MPI (make MPI=1), or for another MPI than the launcher's"
	case o.Wrong:
		t.trouble = trouble{code: finding.NCCLWrongData, problem: "the collective returned wrong data"}
	case t.TimedOut > 0 || t.Status != 0 || o.Largest.Bytes == 0:
		t.explainFailure()
	case len(o.Ranks) != len(t.Hosts) || ranks != len(t.Hosts)*t.Hosts[0].Ranks:
		t.problem = fmt.Sprintf("the program listed %d ranks on %d hosts, not the %d on %d that were started", ranks, len(o.Ranks), len(t.Hosts)*t.Hosts[0].Ranks, len(t.Hosts))
	case o.Largest.Bytes < SmallestSize*9/10: // The size is rounded down to fit the ranks.
		t.problem = fmt.Sprintf("the largest message had %d bytes, too few to judge the network by", o.Largest.Bytes)
	default:
		t.gbps = 8 * o.Largest.BusGBps * float64(t.rings)
	}
	if t.Void == "" && o.Jobs <= 1 && t.Scope != Alone {
		t.examineTransport()
	}
}

func (t *trial) explainFailure() {
	o := t.Output
	said := o.telling(func(m Message) bool { return m.blames != nobody })
	as := func(m Message) trouble {
		if m.blames == theSetup {
			return trouble{problem: m.problem + " (" + m.Text + ")"}
		}
		return trouble{code: cmp.Or(m.code, finding.NCCLError), problem: m.problem, fix: m.fix, evidence: m.Text}
	}
	switch {
	case said.meaning != nil:
		t.trouble = as(said)
	case o.Jobs == 0 && t.TimedOut > 0:
		t.problem = fmt.Sprintf("the job did not start within %v: MPI needs TCP between the hosts (%s)", t.TimedOut, o.LastWords())
	case o.Jobs == 0:
		t.problem = "the job did not start: " + o.LastWords()
	case t.TimedOut > 0:
		t.trouble = trouble{code: finding.NCCLError, problem: fmt.Sprintf("the collective hung, and was ended after %v", t.TimedOut)}
	case t.Status == 0:
		t.problem = "the program printed no table that can be read"
	default:
		t.trouble = trouble{code: finding.NCCLError, problem: fmt.Sprintf("the program exited with status %d", t.Status), evidence: o.LastWords()}
	}
	for _, n := range t.nodes {
		if own := o.telling(func(m Message) bool { return m.Node == n.Node && (m.blames == itsNode || m.blames == theSetup) }); own.meaning != nil && (own.blames == said.blames || own.blames == theSetup) {
			t.own[n] = as(own)
		}
	}
}

// examineTransport refuses a figure that did not come by RDMA, from GPU memory, over every rail.
func (t *trial) examineTransport() {
	var first trouble
	for name, log := range t.Output.Nodes {
		i := slices.IndexFunc(t.nodes, func(n *node) bool { return n.Node == name })
		found := t.transportTrouble(name, log, t.nodes[max(i, 0)].Host)
		if found.problem != "" && i >= 0 {
			t.own[t.nodes[i]] = found
		}
		if found.code == finding.NCCLNoRDMA || first.problem == "" {
			first = found
		}
	}
	if first.problem != "" && t.code != finding.NCCLWrongData && (t.passed() || first.code == finding.NCCLNoRDMA) {
		t.trouble = first
	}
	if !t.passed() || !t.Scope.network() {
		return
	}
	for _, n := range t.nodes {
		idle, counted := t.idlePorts(n.Host)
		if log := t.Output.Nodes[n.Node]; !counted && t.Scope == Pair && (log == nil || !log.RDMA) {
			t.problem, t.gbps = "neither NCCL's log nor the ports' counters show that RDMA was used: leave NCCL_DEBUG and NCCL_DEBUG_FILE to rdmarun", 0
			return
		}
		t.idle = append(t.idle, idle...)
	}
	if len(t.idle) > 0 {
		t.trouble = trouble{code: finding.NCCLIdleRail, problem: "the collective left a rail unused", evidence: "the counters did not move on " + rdma.Describe(t.idle)}
	}
}

func (t *trial) transportTrouble(name string, log *Log, h *Host) trouble {
	switch {
	case log.Sockets:
		found := trouble{code: finding.NCCLNoRDMA, problem: "NCCL fell back to TCP", evidence: "NCCL INFO Using network Socket"}
		if why := t.Output.telling(func(m Message) bool { return m.Node == name && m.blames == nobody }); why.meaning != nil {
			found.problem, found.fix, found.evidence = found.problem+", since "+why.problem, why.fix, why.Text
		}
		return found
	// NCCL sends from host memory on some healthy machines, and never uses GPUDirect across the processor.
	case !h.Apart && (log.Staged && !log.Direct || log.StagedIn && len(h.Ports) >= h.Ranks):
		return trouble{code: finding.NCCLNoGPUDirect, problem: "NCCL copies its data through host memory, without GPUDirect RDMA", evidence: "channels via NET lack /GDRDMA"}
	}
	return trouble{}
}

// idlePorts returns those that NCCL should have used, and did not. It takes no more ports than ranks.
func (t *trial) idlePorts(h *Host) (idle []*rdma.Port, counted bool) {
	const background, unevenness = 1 << 20, 20
	var busiest uint64
	for _, port := range h.Ports {
		moved, read := t.Moved[port]
		busiest, counted = max(busiest, moved), counted || read
	}
	idle = lists.Filter(h.Ports, func(port *rdma.Port) bool {
		moved, read := t.Moved[port]
		return read && moved < max(background, busiest/unevenness)
	})
	if len(h.Ports)-len(idle) >= h.Ranks {
		return nil, counted
	}
	return idle, counted
}

// judgeFigure holds the figure to the ports' floor, to its peers' and to its baseline. Any may be 0.
func (t *trial) judgeFigure(byPorts, byPeers float64) {
	byPast := record.HardwareShare * t.baseline.Figure
	t.floor = max(byPorts, byPeers, byPast)
	switch {
	case !t.passed():
	case t.gbps <= 0 || t.gbps < max(byPorts, byPeers):
		t.trouble = trouble{code: finding.NCCLSlow, problem: "the collective is slow"}
	case t.gbps < max(byPast, t.baseline.MinShare*t.baseline.Figure):
		t.trouble = trouble{code: finding.Regression, problem: "the collective is slower than its baseline", mild: t.gbps >= byPast}
	}
}

func (t *trial) test(tool string) record.Test {
	test := record.Test{
		Tool: tool, Round: t.round, Metric: record.BusBandwidth, Status: record.TestPass, SizeBytes: t.Size,
		Pattern: string(t.Scope), Settings: t.key, Started: t.Started, ClientCommand: t.Command,
		Members: lists.Map(t.Hosts, func(h *Host) record.Participant { return record.Participant{Port: h.Name, Measure: record.MeasureBus} }),
	}
	if t.gbps > 0 {
		test.Value = new(t.gbps)
	}
	if t.floor > 0 {
		test.MinGbps = new(t.floor)
	}
	if t.passed() || t.mild {
		return test
	}
	if test.Status, test.ClientOutput = record.TestFail, t.Output.Text(); t.gbps == 0 {
		test.Status = record.TestError
	}
	if t.gbps == 0 || t.code != finding.NCCLSlow && t.code != finding.Regression {
		test.Error = t.problem
	}
	return test
}
