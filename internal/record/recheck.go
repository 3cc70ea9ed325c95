package record

// Recheck is how the ports of an earlier run fared when tested again.
type Recheck struct {
	Of    RunRef              `json:"of"`
	Ports List[RecheckedPort] `json:"ports"`
}

// Outcome is what a recheck found of one port.
type Outcome string

// The outcomes. A port that is well had no fault before either.
const (
	OutcomeMended       Outcome = "mended"
	OutcomeWell         Outcome = "well"
	OutcomeStillFailing Outcome = "still_failing"
	OutcomeNewlyFailing Outcome = "newly_failing"
	OutcomeNotMeasured  Outcome = "not_measured"
)

// RecheckedPort is one port before and after. Port is "" for a host whose ports are unknown.
type RecheckedPort struct {
	Host    string    `json:"host"`
	Port    string    `json:"port"`
	Outcome Outcome   `json:"outcome"`
	Before  Condition `json:"before"`
	After   Condition `json:"after"`
	// Notes tell of a swapped card or a moved cable, or why the port was not measured.
	Notes List[string] `json:"notes"`
}

// Condition is how a port stood in one run.
type Condition struct {
	// Codes are those of the findings that named the port or its host.
	Codes       List[string] `json:"codes"`
	SendGbps    *float64     `json:"send_gbps"`
	ReceiveGbps *float64     `json:"receive_gbps"`
	LatencyUs   *float64     `json:"latency_us"`
}
