package record

import (
	"cmp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
)

// LinkHealth is what one end of a cable says of its link. A zero field is unknown, or a count of none.
type LinkHealth struct {
	Module *Module `json:"module,omitempty"`
	// The error rates and counts are of the Minutes since the card's counters were cleared.
	Minutes      float64 `json:"minutes,omitempty"`
	RawBER       float64 `json:"raw_ber,omitempty"`
	EffectiveBER float64 `json:"effective_ber,omitempty"`
	SymbolBER    float64 `json:"symbol_ber,omitempty"`
	// Errors are those of BER.
	Errors uint64 `json:"errors,omitempty"`
	// FECHistogram counts the codewords by the number of symbols that had to be corrected in them.
	FECHistogram map[int]uint64 `json:"fec_histogram,omitempty"`
	// Downs counts the times that the link went down, and OldDowns those that say nothing of it any more.
	Downs    uint64 `json:"downs,omitempty"`
	OldDowns uint64 `json:"old_downs,omitempty"`
	// Norms are kept of a link that has a finding.
	Norms Norms `json:"norms,omitzero"`
	// Before is the run's first reading, if this is a later one.
	Before *LinkCounts `json:"before,omitempty"`
}

// LinkCounts is the part of a LinkHealth that a later reading is compared with.
type LinkCounts struct {
	Minutes float64 `json:"minutes,omitempty"`
	RawBER  float64 `json:"raw_ber,omitempty"`
	Errors  uint64  `json:"errors,omitempty"`
	Downs   uint64  `json:"downs,omitempty"`
}

// Counts returns that part, or nil if h is.
func (h *LinkHealth) Counts() *LinkCounts {
	if h == nil {
		return nil
	}
	return &LinkCounts{h.Minutes, h.RawBER, h.Errors, h.Downs}
}

// BER is the rate of the errors that are left after correction and, on InfiniBand, after the link's own retransmission.
func (h *LinkHealth) BER() float64 { return cmp.Or(h.SymbolBER, h.EffectiveBER) }

// Readings returns those that it has. h may be nil.
func (h *LinkHealth) Readings() Readings {
	return Readings{BER: h != nil && h.BER() > 0, Module: h != nil && h.Module != nil}
}

// Readings are those that a finding rests on. Only a run that takes them again can clear it.
type Readings struct {
	BER    bool `json:"ber,omitempty"`
	Module bool `json:"module,omitempty"`
	// At is the place of a switch port that was read.
	At string `json:"at,omitempty"`
	// Collective is the CollectiveKind of the test that showed it, and CollectiveGbps that test's threshold.
	Collective     string  `json:"collective,omitempty"`
	CollectiveGbps float64 `json:"collective_gbps,omitempty"`
	// OtherCollectives are the kinds, between commas, of further tests that showed it.
	OtherCollectives string `json:"other_collectives,omitempty"`
	// CollectiveHosts counts those of a group that failed only as a whole.
	CollectiveHosts int `json:"collective_hosts,omitempty"`
}

// And returns both.
func (r Readings) And(other Readings) Readings {
	if r.Collective == "" || r.Collective == AnyCollective && other.Collective != "" {
		r.Collective, r.CollectiveGbps = other.Collective, other.CollectiveGbps
	}
	r.OtherCollectives = strings.Join(lists.Filter(lists.Distinct(slices.Concat(r.Collectives(), other.Collectives())), func(kind string) bool {
		return kind != r.Collective && kind != AnyCollective
	}), ",")
	r.CollectiveHosts = max(r.CollectiveHosts, other.CollectiveHosts)
	r.BER, r.Module, r.At = r.BER || other.BER, r.Module || other.Module, cmp.Or(r.At, other.At)
	return r
}

// Norm is the median of a reading among some peers.
type Norm struct {
	Value float64 `json:"value"`
	Peers int     `json:"peers"`
}

// Norms are those that a link was held to. A later run with fewer peers goes by them.
type Norms struct {
	RxDBm       Norm `json:"rx_dbm,omitzero"`
	Temperature Norm `json:"temperature,omitzero"`
	RawBER      Norm `json:"raw_ber,omitzero"`
}

// Plugged returns the module, or an empty one. h may be nil.
func (h *LinkHealth) Plugged() Module {
	if h == nil || h.Module == nil {
		return Module{}
	}
	return *h.Module
}

// Module is a transceiver, or the plug of a cable.
type Module struct {
	Vendor     string  `json:"vendor,omitempty"`
	PartNumber string  `json:"part_number,omitempty"`
	Serial     string  `json:"serial,omitempty"`
	Firmware   string  `json:"firmware,omitempty"`
	Type       string  `json:"type,omitempty"`
	LengthM    float64 `json:"length_m,omitempty"`
	// Temperature is in °C, and the light in dBm.
	Temperature Reading `json:"temperature,omitzero"`
	RxPower     Reading `json:"rx_power,omitzero"`
	TxPower     Reading `json:"tx_power,omitzero"`
}

// String is the part and serial number.
func (m Module) String() string { return strings.TrimSpace(m.PartNumber + " " + m.Serial) }

// NoLight is the reading of a dark lane, in dBm.
const NoLight = -40

// Reading is a value for each lane, and the module's own alarm limits. Those are unknown unless Low is below High.
type Reading struct {
	Values List[float64] `json:"values"`
	Low    float64       `json:"low"`
	High   float64       `json:"high"`
}

// Lit leaves out the dark lanes, which a link that is up does not use.
func (r Reading) Lit() []float64 {
	const darkest = -30
	return lists.Filter(r.Values, func(value float64) bool { return value > darkest })
}

// ModuleSample is a module in one run. Each list is empty or has one value, since a zero is one too.
type ModuleSample struct {
	Run  RunRef `json:"run"`
	Port string `json:"port"`
	// RxDBm is of the weakest lane.
	RxDBm       List[float64] `json:"rx_dbm"`
	Temperature List[float64] `json:"temperature"`
	RawBER      float64       `json:"raw_ber,omitempty"`
}

// Sample sums a reading up.
func (h *LinkHealth) Sample(run RunRef, port string) ModuleSample {
	sample := ModuleSample{Run: run, Port: port, Temperature: h.Plugged().Temperature.Values, RawBER: h.RawBER}
	if lit := h.Plugged().RxPower.Lit(); len(lit) > 0 {
		sample.RxDBm = []float64{slices.Min(lit)}
	}
	return sample
}

// ModuleTrend is the recent past of the module in a port that a finding names.
type ModuleTrend struct {
	Port    string             `json:"port"`
	Serial  string             `json:"serial"`
	Samples List[ModuleSample] `json:"samples"`
}

// SwitchEnd is the health of a link as a switch port sees it.
type SwitchEnd struct {
	At     Attachment `json:"at"`
	Health LinkHealth `json:"health"`
}

// Asset says which piece of hardware something is.
type Asset struct {
	Vendor     string `json:"vendor,omitempty"`
	Product    string `json:"product,omitempty"`
	PartNumber string `json:"part_number,omitempty"`
	Serial     string `json:"serial,omitempty"`
	// Firmware is a switch's, or a host's BIOS.
	Firmware string `json:"firmware,omitempty"`
}
