package watch

import (
	"fmt"
	"maps"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
)

// A count stands out at this many times its peers', both in all and for the data moved.
const standsOut = 10

// A port is a peer if it moves this share of what the busiest does: an idle one never waits.
const busyShare = 0.05

// symptom is a count that rises on healthy ports too, and so is judged among peers.
type symptom struct {
	code finding.Code
	// problem is said of one that stands out, and common of all together.
	problem, common, unit, fix string
	// least is the count a second that slows a job.
	least float64
	// harmful marks one that load alone does not explain.
	harmful bool
	// read returns nothing where the count is unknown.
	read func(Period, Port) []reading
}

// reading is the count of a port or else a hop, with the traffic that it applies to, if that is known.
type reading struct {
	port     string
	hop      *topology.Hop
	count    uint64
	gbps     *float64
	counters string
}

// The length of a tick depends on the device. At some nanoseconds, leastWait is about a hundredth of the time.
const leastWait, leastPauses, leastRetransmissions = 1e6, 100, 1

const aheadFix = "The cause lies ahead of this port. Look first at any receiver or link that is named too, then for other jobs on its switch."

var portSymptoms = []symptom{
	{
		code: finding.HighWait, unit: "wait ticks", least: leastWait, fix: aheadFix, read: counted(rdma.Waits, rdma.SentWords),
		problem: "waits to send", common: "wait alike to send",
	},
	{
		code: finding.SlowReceiver, unit: "wait ticks", least: leastWait, fix: finding.SlowReceiver.Kind().Fix, read: switchWait,
		problem: "keeps its switch waiting", common: "keep their switches waiting alike",
	},
	{
		code: finding.HighPause, unit: "pause frames", least: leastPauses, fix: aheadFix, read: counted(rdma.Pauses, rdma.SentWords),
		problem: "is paused by its switch", common: "are paused alike",
	},
	{
		code: finding.SlowReceiver, unit: "pause frames", least: leastPauses, fix: finding.SlowReceiver.Kind().Fix, read: counted(rdma.PausesSent, rdma.ReceivedWords),
		problem: "pauses its switch", common: "pause their switches alike",
	},
	{
		code: finding.Retransmissions, unit: "lost or repeated packets", least: leastRetransmissions, harmful: true, read: counted(rdma.Losses, rdma.SentWords, rdma.ReceivedWords),
		fix: finding.Retransmissions.Kind().Fix, problem: "loses packets", common: "lose packets alike",
	},
}

var linkWaits = symptom{
	code: finding.HighWait, unit: "wait ticks", least: leastWait, problem: "waits to send", common: "wait alike to send",
	fix: "Look first at any receiver that is named too. Otherwise routes or other jobs crowd this link, or it is slow: rdmarun validate tests it once the hosts are idle.",
}

// counted takes the highest counter of a kind, since drivers count one event under several names.
func counted(kind rdma.CounterKind, traffic ...string) func(Period, Port) []reading {
	return func(p Period, port Port) []reading {
		rises := port.Rises.Only(kind)
		if len(rises) == 0 {
			return nil
		}
		r := reading{port: port.ID(), count: slices.Max(slices.Collect(maps.Values(rises))), counters: rises.String()}
		for _, counter := range traffic {
			if gbps := p.rate(port, counter); gbps != nil && (r.gbps == nil || *gbps > *r.gbps) {
				r.gbps = gbps
			}
		}
		return []reading{r}
	}
}

func switchWait(p Period, port Port) []reading {
	load, known := p.facing(port)
	if !known {
		return nil
	}
	return []reading{{port: port.ID(), count: load.Wait, gbps: new(p.gbps(load.Sent)), counters: fmt.Sprint("PortXmitWait at its switch port +", load.Wait)}}
}

func (r reading) total() float64 { return float64(r.count) }

// traffic is the same for all whose data counters are unknown.
func (r reading) traffic() float64 {
	if r.gbps == nil {
		return 1
	}
	return max(*r.gbps, idleGbps)
}

func (r reading) forData() float64 { return r.total() / r.traffic() }

func (s symptom) judge(seconds float64, readings []reading) (findings []record.Finding) {
	// Fewer than few prove no rate.
	const few = 10
	matters := func(r reading) bool { return r.total() >= max(few, s.least*seconds) }
	if !slices.ContainsFunc(readings, matters) {
		return nil
	}
	busiest := slices.Max(lists.Map(readings, reading.traffic))
	peers := lists.Filter(readings, func(r reading) bool { return r.traffic() >= busyShare*busiest })
	usual, _ := lists.Middle(peers, reading.total)
	usualForData, _ := lists.Middle(peers, reading.forData)
	for _, r := range lists.Filter(readings, matters) {
		if r.total() >= standsOut*usual.total() && r.forData() >= standsOut*usualForData.forData() {
			findings = append(findings, s.accuse(r, fmt.Sprintf("%s far more than its peers: %s a second, against a median of %s",
				s.problem, brief(r.total()/seconds)+" "+s.unit, brief(usual.total()/seconds)), seconds))
		}
	}
	if matters(usual) {
		findings = append(findings, s.shared(peers, usual.total()/seconds))
	}
	return findings
}

func (s symptom) accuse(r reading, problem string, seconds float64) record.Finding {
	evidence := fmt.Sprintf("in %.0f s: %s", seconds, r.counters)
	if r.gbps != nil {
		evidence += fmt.Sprintf(", at %.1f Gb/s", *r.gbps)
	}
	if r.hop == nil {
		return record.Accuse(record.SeverityWarn, s.code, []string{r.port}, problem, evidence).WithFix(s.fix)
	}
	f := record.NewFinding(record.SeverityWarn, s.code, "the link from "+r.hop.From.Place()+" to "+r.hop.To.Place()+" "+problem, evidence)
	f.SwitchPorts, f.Directions = []record.Attachment{r.hop.From, r.hop.To}, []string{r.hop.From.Place()}
	return f.WithFix(s.fix)
}

// shared tells of a count that is high everywhere, which is no one port's fault.
func (s symptom) shared(peers []reading, rate float64) record.Finding {
	what := "ports"
	if peers[0].hop != nil {
		what = "links between switches"
	}
	summary := fmt.Sprintf("the %d busy %s %s: a median of %s %s a second", len(peers), what, s.common, brief(rate), s.unit)
	if len(peers) == 1 {
		summary = fmt.Sprintf("only one of the %s is busy, so its %s %s a second cannot be compared", what, brief(rate), s.unit)
	}
	if s.harmful {
		return record.NewFinding(record.SeverityWarn, s.code, summary).WithFix("Check PFC and ECN on the switches, and look for discards on their ports.")
	}
	return record.NewFinding(record.SeverityInfo, finding.FabricLoaded, summary)
}

// brief writes a rate as "3.2", "450" or "12 million".
func brief(n float64) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.0f million", n/1e6)
	case n >= 10 || n == 0:
		return fmt.Sprintf("%.0f", n)
	}
	return fmt.Sprintf("%.1f", n)
}
