package hardware

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// The faults that show only under traffic. Firewalled strikes a host, and the others a port.
const (
	SymbolErrors FaultKind = "symbol-errors"
	Lossy        FaultKind = "lossy"
	Congested    FaultKind = "congested"
	HighLatency  FaultKind = "high-latency"
	HugeLatency  FaultKind = "huge-latency"
	Intermittent FaultKind = "intermittent"
	NoQueuePair  FaultKind = "no-queue-pair"
	Firewalled   FaultKind = "firewalled"
)

// Traffic is what a port's packets meet.
type Traffic struct {
	Trunk *Trunk
	// These are the same for all ports of a subnet.
	TablesTruncated, RoutesChange bool

	SymbolErrors, Lossy, Congested, HighLatency, HugeLatency, Intermittent, NoQueuePair bool
}

func withTraffic(effects map[FaultKind]effect) map[FaultKind]effect {
	maps.Copy(effects, map[FaultKind]effect{
		SymbolErrors: shareEffect(func(p *Port, share float64) { p.SymbolErrors, p.ReceiveShare = true, share }),
		Lossy:        shareEffect(func(p *Port, share float64) { p.Lossy, p.ReceiveShare = true, share }),
		Congested:    portEffect(func(p *Port) { p.Congested = true }).needs(ethernet),
		HighLatency:  portEffect(func(p *Port) { p.HighLatency = true }),
		HugeLatency:  portEffect(func(p *Port) { p.HugeLatency = true }),
		Intermittent: portEffect(func(p *Port) { p.Intermittent = true }),
		NoQueuePair:  portEffect(func(p *Port) { p.NoQueuePair = true }),
		Firewalled:   {onHost: func(m *Machine) { m.Firewalled = true }},
	})
	return effects
}

// A Rise is what traffic adds to a counter, such as "counters/symbol_error".
type Rise struct {
	Port    *Port
	Counter string
	By      uint64
}

// Rises returns the errors that the flow leaves on counters.
func (f Flow) Rises() []Rise {
	var rises []Rise
	if f.Receiver.SymbolErrors {
		rises = append(rises, Rise{f.Receiver, f.Receiver.Card.counters().damaged, 412})
		if f.Receiver.Card.LinkLayer == RoCE {
			rises = append(rises, Rise{f.Receiver, "../../device/net/" + f.Receiver.Netdev + "/statistics/rx_crc_errors", 412})
		}
	}
	if f.Receiver.SymbolErrors || f.Receiver.Lossy || f.Receiver.Congested {
		rises = append(rises, Rise{f.Sender, f.Sender.Card.counters().resent, 1873}, Rise{f.Receiver, f.Receiver.Card.counters().missed, 1873})
	}
	return rises
}

// Count raises the counters that a flow raises. sys returns the folder of a host's /sys.
func (f Flow) Count(sys func(host string) string) {
	Raise(f.Rises(), sys)
}

// Moved returns what so many bytes add to the counters of a port that both sends and receives them.
func (p *Port) Moved(bytes uint64) []Rise {
	return []Rise{{p, "counters/port_xmit_data", bytes / 4}, {p, "counters/port_rcv_data", bytes / 4}, {p, "hw_counters/tx_bytes", bytes}, {p, "hw_counters/rx_bytes", bytes}}
}

// Raise is Count for any rises.
func Raise(rises []Rise, sys func(host string) string) {
	for _, rise := range rises {
		path := filepath.Join(sys(rise.Port.Host), "class/infiniband", rise.Port.Device, "ports/1", rise.Counter)
		text, _ := os.ReadFile(path) // A counter that was removed stays so.
		if count, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
			if count += rise.By; rise.Counter == "counters/symbol_error" {
				count = min(count, math.MaxUint16)
			}
			_ = os.WriteFile(path, fmt.Appendln(nil, count), 0o644) // It fails only when the cluster is going down.
		}
	}
}
