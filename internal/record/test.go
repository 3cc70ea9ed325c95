package record

// Port is one port of an RDMA device.
type Port struct {
	// ID is "host/device/port".
	ID       string   `json:"id"`
	State    string   `json:"state"`
	RateGbps *float64 `json:"rate_gbps"`
	Firmware string   `json:"firmware"`
	// LinkLayer is "InfiniBand" or "Ethernet".
	LinkLayer  string `json:"link_layer,omitempty"`
	PSID       string `json:"psid,omitempty"`
	PCIAddress string `json:"pci_address,omitempty"`
	Netdev     string `json:"netdev,omitempty"`
	Model      string `json:"model,omitempty"`
	// GUID is the card's node GUID, which tells one card from another.
	GUID string `json:"guid,omitempty"`
	// PCIe is the link as it trained, as in "16 GT/s x16".
	PCIe      string       `json:"pcie,omitempty"`
	NUMANode  *int         `json:"numa_node,omitempty"`
	MTU       int          `json:"mtu,omitempty"`
	Addresses List[string] `json:"addresses,omitempty"`
	// Soft marks rxe and siw, and Virtual an SR-IOV virtual function.
	Soft    bool `json:"soft,omitempty"`
	Virtual bool `json:"virtual,omitempty"`
	// Counters holds the error counters that could be read.
	Counters map[string]uint64 `json:"counters,omitempty"`
}

// TestStatus is how one test ended.
type TestStatus string

// The statuses of a test. One that fails has a figure; an error has none.
const (
	TestPass  TestStatus = "pass"
	TestFail  TestStatus = "fail"
	TestError TestStatus = "error"
)

// Test is one run of a perftest tool between two ports.
type Test struct {
	Tool   string     `json:"tool"`
	Round  int        `json:"round"`
	Client string     `json:"client"`
	Server string     `json:"server"`
	Status TestStatus `json:"status"`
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
	// Bidirectional marks Gbps and MinGbps as sums of both directions.
	Bidirectional bool `json:"bidirectional,omitempty"`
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
	// The commands are exact. Output is kept only for a test that did not pass.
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

// Untested is a port that was selected and not measured. Port is "" for a host
// whose ports are unknown.
type Untested struct {
	Host   string `json:"host"`
	Port   string `json:"port"`
	Reason string `json:"reason"`
}

// Update is what one task learnt of the fabric.
type Update struct {
	// Ports replaces the known ports of each host that it names.
	Ports map[string][]Port
	// Systems describes the same hosts.
	Systems  map[string]*System
	Tests    []Test
	Findings []Finding
	Untested []Untested
	// Topology, if set, replaces the known one.
	Topology *Topology
	Settings []TaskSettings
	// Recheck, if set, replaces the known one.
	Recheck *Recheck
	// Diagnostics are the paths of new archives.
	Diagnostics []string
	// CoverageShort is set when too few of the selected ports were measured.
	CoverageShort bool
}
