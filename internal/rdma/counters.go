package rdma

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Counters holds a port's counters, or their rises, by name. One that is absent is unknown.
type Counters map[string]uint64

// CounterKind says what a counter's rise proves.
type CounterKind int

// The kinds of counter.
const (
	// Incidental counters are recorded, and prove nothing alone.
	Incidental CounterKind = iota
	// LinkFaults are failures of the port's own link, of which one is too many.
	LinkFaults
	// BitErrors are damage on the port's own link, of which a few are allowed.
	BitErrors
	// Losses are packets sent again or missed, for a fault anywhere between two ports.
	Losses
	// Pauses are requests from the switch to hold back, and PausesSent the port's own to the switch.
	Pauses
	PausesSent
	// Waits are ticks in which the port had data, and no leave to send it.
	Waits
)

// The counters of data, in words of 4 bytes.
const (
	SentWords     = "port_xmit_data"
	ReceivedWords = "port_rcv_data"
)

// loadCounters rise under any traffic, so a test does not read them.
var loadCounters = map[string]counter{SentWords: {limit: math.MaxUint32}, ReceivedWords: {limit: math.MaxUint32}, "port_xmit_wait": {Waits, math.MaxUint32}}

// LoadCounters names the counters of data and waits.
func LoadCounters() []string { return slices.Sorted(maps.Keys(loadCounters)) }

type counter struct {
	kind CounterKind
	// limit is where a narrow counter sticks.
	limit uint64
}

// counters has the names of InfiniBand's port counters, of the drivers' own, and of ethtool's.
var counters = map[string]counter{
	"link_downed": {LinkFaults, math.MaxUint8}, "link_error_recovery": {LinkFaults, math.MaxUint8},
	"local_link_integrity_errors": {LinkFaults, 15}, "excessive_buffer_overrun_errors": {LinkFaults, 15},
	"symbol_error": {BitErrors, math.MaxUint16}, "port_rcv_errors": {BitErrors, math.MaxUint16},
	"port_rcv_remote_physical_errors": {}, "port_xmit_discards": {},

	// Any Ethernet netdev's own, for the makes that are not listed and the hosts without ethtool.
	"rx_crc_errors": {kind: BitErrors},

	// NVIDIA (mlx5). Later Broadcom drivers use some of these too.
	"rx_crc_errors_phy": {kind: BitErrors}, "rx_symbol_err_phy": {kind: BitErrors},
	"packet_seq_err": {kind: Losses}, "local_ack_timeout_err": {kind: Losses}, "out_of_sequence": {kind: Losses},
	"roce_adp_retrans": {kind: Losses}, "implied_nak_seq_err": {kind: Losses},
	"out_of_buffer": {}, "rx_icrc_encapsulated": {}, "np_cnp_sent": {}, "np_ecn_marked_roce_packets": {}, "rp_cnp_handled": {}, "rx_discards_phy": {},

	// Broadcom (bnxt_re, bnxt_en)
	"link_down_events": {kind: LinkFaults}, "rx_fcs_err_frames": {kind: BitErrors}, "rx_pfc_frames": {kind: Pauses},
	"to_retransmits": {kind: Losses}, "seq_err_naks_rcvd": {kind: Losses}, "max_retry_exceeded": {kind: Losses},
	"missing_resp": {kind: Losses}, "dup_req": {kind: Losses}, "oos_drop_count": {kind: Losses},
	"rx_roce_errors": {}, "rx_roce_discards": {}, "rx_out_of_buffer": {}, "res_tx_pci_err": {}, "res_rx_pci_err": {},

	// AMD Pensando (ionic), whose driver misspells one.
	"frames_rx_bad_fcs": {kind: BitErrors},
	"tx_rdma_retx_pkts": {kind: Losses}, "tx_rdma_ack_timeout": {kind: Losses}, "req_tx_retry_excd_err": {kind: Losses},
	"req_rx_pkt_seq_err": {kind: Losses}, "req_rx_impl_nak_seq_err": {kind: Losses}, "resp_rx_outouf_seq": {kind: Losses},
	"resp_rx_outof_buf": {}, "rx_rdma_mtu_discard_pkts": {}, "rx_rdma_ecn_pkts": {}, "rx_rdma_cnp_pkts": {}, "tx_rdma_cnp_pkts": {},

	// Intel (irdma, ice, i40e)
	"rx_crc_errors.nic": {kind: BitErrors}, "port.rx_crc_errors": {kind: BitErrors},
	"RetransSegs": {kind: Losses}, "tcpRetransSegs": {kind: Losses}, "RTO": {kind: Losses},
	"Nak Sequence Error": {kind: Losses}, "Nak Sequence Error Implied": {kind: Losses},
	"ip4InDiscards": {}, "ip6InDiscards": {}, "CRC errors": {}, "RxECNMrkd": {},

	// Soft-RoCE (rxe)
	"completer_retry_err": {kind: Losses}, "rcvd_seq_err": {kind: Losses}, "out_of_seq_request": {kind: Losses},
}

// CounterNames names the counters that are worth reading around a test.
func CounterNames() []string { return slices.Sorted(maps.Keys(counters)) }

// StandingCounters names the counters that a report keeps, to be compared with
// the next run's. The others rise under any job's traffic.
func StandingCounters() []string {
	return []string{
		"link_downed", "link_error_recovery", "local_link_integrity_errors", "excessive_buffer_overrun_errors",
		"symbol_error", "port_rcv_errors", "port_rcv_remote_physical_errors", "port_xmit_discards",
	}
}

func counterNamed(name string) (counter, bool) {
	// Drivers name the frames in many ways, and also count their duration.
	if (strings.Contains(name, "pause") || strings.Contains(name, "xoff")) && !strings.Contains(name, "duration") && !strings.Contains(name, "transition") {
		if strings.Contains(name, "rx") {
			return counter{kind: Pauses}, true
		}
		if strings.Contains(name, "tx") && !strings.Contains(name, "storm") {
			return counter{kind: PausesSent}, true
		}
		return counter{}, true
	}
	c, known := counters[name]
	if !known {
		c, known = loadCounters[name]
	}
	return c, known
}

// ParseCounters reads lines of the form "name: count", and passes over the rest.
func ParseCounters(lines []string) Counters {
	read := Counters{}
	for _, line := range lines {
		name, text, _ := strings.Cut(line, ":")
		count, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
		if _, known := counterNamed(name); known && err == nil {
			read[name] = count
		}
	}
	return read
}

// Since returns how far each counter rose, and the names of those that are
// stuck at their limit. One that fell was reset, and is unknown too.
func (c Counters) Since(before Counters) (rises Counters, saturated []string) {
	rises = Counters{}
	for name, count := range c {
		switch earlier, known := before[name]; {
		case !known || count < earlier:
		case count == earlier && count > 0 && count == max(counters[name].limit, loadCounters[name].limit):
			saturated = append(saturated, name)
		default:
			rises[name] = count - earlier
		}
	}
	slices.Sort(saturated)
	return rises, saturated
}

// Only returns the counters of the given kinds.
func (c Counters) Only(kinds ...CounterKind) Counters {
	some := Counters{}
	for name, count := range c {
		if counter, _ := counterNamed(name); slices.Contains(kinds, counter.kind) {
			some[name] = count
		}
	}
	return some
}

// Condemn reports whether these rises, over so many hours, are more than a healthy link has.
func (c Counters) Condemn(hours float64) bool {
	// Fewer than fewBitErrors prove no rate.
	const bitErrorsPerHour, fewBitErrors = 120, 10
	return c.Only(LinkFaults).Total() > 0 || float64(c.Only(BitErrors).Total()) >= max(fewBitErrors, bitErrorsPerHour*hours)
}

// Risen returns the counters above zero, or nil.
func (c Counters) Risen() Counters {
	var risen Counters
	for name, count := range c {
		if count > 0 {
			if risen == nil {
				risen = Counters{}
			}
			risen[name] = count
		}
	}
	return risen
}

// Add adds another set of rises.
func (c Counters) Add(other Counters) {
	for name, count := range other {
		c[name] += count
	}
}

// Total is the sum of the counts.
func (c Counters) Total() (total uint64) {
	for _, count := range c {
		total += count
	}
	return total
}

// String writes rises as "link_downed +1, symbol_error +120".
func (c Counters) String() string {
	var parts []string
	for _, name := range slices.Sorted(maps.Keys(c.Risen())) {
		parts = append(parts, fmt.Sprintf("%s +%d", name, c[name]))
	}
	return strings.Join(parts, ", ")
}
