package record

// Watch is what the counters showed while others' traffic ran.
type Watch struct {
	Seconds float64           `json:"seconds"`
	Ports   List[WatchedPort] `json:"ports"`
	// Links counts the directions of links between switches that were watched.
	Links int `json:"links"`
}

// WatchedPort is one port's part of a Watch. A null figure is unknown.
type WatchedPort struct {
	Port        string   `json:"port"`
	SendGbps    *float64 `json:"send_gbps"`
	ReceiveGbps *float64 `json:"receive_gbps"`
	// Rises has the counters that rose, and SwitchWait the rise of PortXmitWait at its switch port.
	Rises      map[string]uint64 `json:"rises,omitempty"`
	SwitchWait *uint64           `json:"switch_wait"`
}
