package record

// SharedPorts is what the ports of one host reach when they run at once.
type SharedPorts struct {
	Ports List[string] `json:"ports"`
	// Settings are those of the tests, and Gbps is the sum of their figures.
	Settings string  `json:"settings"`
	Gbps     float64 `json:"gbps"`
	// ExpectedGbps, if set, is the sum of an earlier run or of peer hosts, which later runs are held to.
	ExpectedGbps float64 `json:"expected_gbps,omitempty"`
	// Turns is how many rounds the ports need in order not to slow each other down.
	Turns int `json:"turns"`
}

// Host is the ports' host, or "".
func (s SharedPorts) Host() string {
	if len(s.Ports) == 0 {
		return ""
	}
	return HostOf(s.Ports[0])
}
