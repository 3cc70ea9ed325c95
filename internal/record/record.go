// Package record holds everything that a run learns. Its JSON form is
// report.json, whose fields are promised to every later release.
//
// Any string in a record may have come from a host: whoever shows it escapes it.
package record

import "time"

// Schema is the version of the format that this release writes.
const Schema = 1

// Record is one run.
type Record struct {
	Schema   int            `json:"schema"`
	Run      Run            `json:"run"`
	Counts   Counts         `json:"counts"`
	Hosts    List[Host]     `json:"hosts"`
	Tasks    List[Task]     `json:"tasks"`
	Tests    List[Test]     `json:"tests"`
	Findings List[Finding]  `json:"findings"`
	Untested List[Untested] `json:"untested"`
	// Results has an entry for each port, and for each host whose ports are unknown.
	Results  List[PortResult] `json:"results,omitempty"`
	Topology *Topology        `json:"topology,omitempty"`
	// Links has both directions of each link of the Topology.
	Links     List[LinkResult] `json:"links,omitempty"`
	Bisection List[Bisection]  `json:"bisection,omitempty"`
	// Shared lists the ports that tests found to share something that their host does not show.
	Shared List[SharedPorts] `json:"shared,omitempty"`
	Watch  *Watch            `json:"watch,omitempty"`
	// Diagnostics are the paths of the archives that rdma_diagnostics wrote on the control machine.
	Diagnostics List[string] `json:"diagnostics,omitempty"`

	Comparison *Comparison       `json:"comparison,omitempty"`
	Trend      *Trend            `json:"trend,omitempty"`
	Modules    List[ModuleTrend] `json:"module_trends,omitempty"`
	Acceptance *Acceptance       `json:"acceptance,omitempty"`

	// Settings are those of the tasks that judged the fabric, in their order.
	Settings List[TaskSettings] `json:"settings,omitempty"`
	Recheck  *Recheck           `json:"recheck,omitempty"`

	Slurm List[NodeAction] `json:"slurm,omitempty"`

	// HeldTo are the baselines that the tests were judged by, so that a recheck anywhere can apply them.
	HeldTo List[BaselineSet] `json:"baselines,omitempty"`

	// Acknowledged says how each acknowledged fault stood when it was acknowledged.
	Acknowledged List[AcknowledgedFault] `json:"acknowledged,omitempty"`

	Steps Steps `json:"-"`
	// Traffic is what the tasks so far have shown of the links, by their names.
	Traffic map[string]LinkTraffic `json:"-"`
	// Before are the baselines that the run itself has measured, before it changed their ports.
	Before []BaselineSet `json:"-"`
	// LastRound is the number of the latest round, so that rounds count on through the run.
	LastRound int `json:"-"`
}

// Kind is the command that made a record.
type Kind string

// The kinds of run.
const (
	KindPlaybook Kind = "playbook"
	KindValidate Kind = "validate"
	KindRecheck  Kind = "recheck"
	KindWatch    Kind = "watch"
)

// Verdict is the outcome of a whole run.
type Verdict string

// The verdicts. The zero value means that the run has not been concluded.
const (
	VerdictPass        Verdict = "pass"
	VerdictWarn        Verdict = "warn"
	VerdictIncomplete  Verdict = "incomplete"
	VerdictFail        Verdict = "fail"
	VerdictInterrupted Verdict = "interrupted"
)

// Passed is true of exactly the runs that exit 0.
func (v Verdict) Passed() bool { return v == VerdictPass || v == VerdictWarn }

// Run says what was run, and how it ended.
type Run struct {
	ID        string       `json:"id"`
	Kind      Kind         `json:"kind"`
	Version   string       `json:"version"`
	Started   time.Time    `json:"started"`
	Finished  time.Time    `json:"finished"`
	Status    Verdict      `json:"status"`
	Playbooks List[string] `json:"playbooks"`
	CheckMode bool         `json:"check_mode"`
	// Limit is the pattern of --limit.
	Limit string `json:"limit,omitempty"`
	// Job is the Slurm job whose nodes those are.
	Job string `json:"job,omitempty"`
	// NewBaseline is set when the user accepted this run's figures and hardware as the baseline.
	NewBaseline bool `json:"new_baseline,omitempty"`
	// Accepts is set for a run of accept, and Strict where warnings fail the run.
	Accepts bool `json:"accepts,omitempty"`
	Strict  bool `json:"strict,omitempty"`
	// CoverageShort is set when a test measured fewer ports than min_coverage.
	CoverageShort bool `json:"coverage_short"`
	// TimedOut is set when the time limit stopped the run.
	TimedOut bool `json:"timed_out,omitempty"`
	// Baseline is the id of the run that was pinned as the baseline.
	Baseline string `json:"baseline,omitempty"`
	// RecheckCommand tests again what is open, with this run's inventory, login and report folder.
	RecheckCommand string `json:"recheck_command,omitempty"`
	// Error is what stopped the run early, if no host is to blame.
	Error string `json:"error,omitempty"`
}

// Counts sums up a record. Fail and Warn count findings.
type Counts struct {
	Hosts    int `json:"hosts"`
	Ports    int `json:"ports"`
	Measured int `json:"measured"`
	Fail     int `json:"fail"`
	Warn     int `json:"warn"`
	// LeftOut is the part of Ports that is no part of the fabric.
	LeftOut int `json:"left_out,omitempty"`
	// Links counts the known cables between switches, and LinksProved those that were proved in both directions.
	Links       int `json:"links,omitempty"`
	LinksProved int `json:"links_proved,omitempty"`
	// LinksUnknown is set if bandwidth was measured between ports that unknown links may join. Samples counts the tests meant for those.
	LinksUnknown bool `json:"links_unknown,omitempty"`
	Samples      int  `json:"samples,omitempty"`
	// New and Mended count the warnings and failures that came and went since the previous run.
	New    int `json:"new,omitempty"`
	Mended int `json:"mended,omitempty"`
}

// FabricPorts counts the ports that were not left out.
func (c Counts) FabricPorts() int { return c.Ports - c.LeftOut }

// HostStatus is how a host came out of a run.
type HostStatus string

// The statuses of a host. A skipped host ran no task.
const (
	HostOK          HostStatus = "ok"
	HostFailed      HostStatus = "failed"
	HostUnreachable HostStatus = "unreachable"
	HostSkipped     HostStatus = "skipped"
)

// Host is one host of the run.
type Host struct {
	Name   string     `json:"name"`
	Status HostStatus `json:"status"`
	// Changed counts the tasks that changed the host.
	Changed int `json:"changed"`
	// Error says why the host failed or was unreachable.
	Error string     `json:"error,omitempty"`
	Ports List[Port] `json:"ports"`
	// Missing are the ports that the host had in earlier runs, and lacked when it was last read.
	Missing List[Port] `json:"missing_ports,omitempty"`
	// System is known for a host whose ports were read.
	System *System `json:"system,omitempty"`
}

// System is the software of a host. An empty field is unknown.
type System struct {
	Distribution string `json:"distribution,omitempty"`
	Kernel       string `json:"kernel,omitempty"`
	Driver       string `json:"driver,omitempty"`
	Perftest     string `json:"perftest,omitempty"`
	// BootID differs after each boot.
	BootID string `json:"boot_id,omitempty"`
	// Machine is known once the checks have run.
	Machine *Machine `json:"machine,omitempty"`
}

// Machine is the hardware of a host.
type Machine struct {
	Asset
	// GPUMemory is "cuda" or "rocm" if it has GPUs.
	GPUMemory string `json:"gpu_memory,omitempty"`
	// GPUPorts are the ids of the ports that serve them.
	GPUPorts List[string] `json:"gpu_ports,omitempty"`
	// GPUs counts them, GPUDevice is their PCI device id, and GPUsApart is set if none shares a PCIe switch with a card.
	GPUs      int    `json:"gpus,omitempty"`
	GPUDevice string `json:"gpu_device,omitempty"`
	GPUsApart bool   `json:"gpus_apart,omitempty"`
}
