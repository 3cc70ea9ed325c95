// Package watch judges what the counters of ports and links show under traffic that is not rdmarun's.
package watch

import (
	"fmt"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/topology"
	"rdmarun/internal/record"
)

// Port is a host's port, and how far its counters rose.
type Port struct {
	*rdma.Port
	Rises     rdma.Counters
	Saturated []string
}

// Period is all that was read, as rises over so many Seconds. Routes may be nil.
type Period struct {
	Seconds  float64
	Ports    []Port
	Routes   *topology.Routes
	Switches map[topology.End]topology.Load
}

// A port that moves less than idleGbps carries only management traffic.
const idleGbps = 0.001

// gbps turns a data counter's words of 4 bytes into a rate.
func (p Period) gbps(words uint64) float64 { return float64(words) * 32 / 1e9 / p.Seconds }

func (p Period) rate(port Port, counter string) *float64 {
	if words, known := port.Rises[counter]; known {
		return new(p.gbps(words))
	}
	return nil
}

// facing returns what the switch port at the far end of a port's cable did.
func (p Period) facing(port Port) (load topology.Load, known bool) {
	if p.Routes != nil {
		if station, placed := p.Routes.Stations[port.ID()]; placed {
			load, known = p.Switches[p.Routes.Facing(station)]
		}
	}
	return load, known
}

// Judge returns the figures, and the findings on the ports and links that stand out.
func (p Period) Judge() (*record.Watch, []record.Finding) {
	links := p.links()
	seen := &record.Watch{Seconds: p.Seconds, Links: len(links)}
	var findings []record.Finding
	var unseen []string
	fed := map[string]bool{}
	for _, port := range p.Ports {
		watched := record.WatchedPort{Port: port.ID(), SendGbps: p.rate(port, rdma.SentWords), ReceiveGbps: p.rate(port, rdma.ReceivedWords), Rises: port.Rises.Risen()}
		if load, known := p.facing(port); known {
			watched.SwitchWait, fed[port.ID()] = &load.Wait, p.gbps(load.Sent) >= idleGbps
		} else {
			unseen = append(unseen, port.ID())
		}
		seen.Ports, findings = append(seen.Ports, watched), append(findings, p.errorFindings(port)...)
	}
	if len(unseen) > 0 {
		findings = append(findings, record.NewFinding(record.SeverityInfo, finding.WatchLimited, "no switch's waits were read for "+record.FoldPorts(unseen)))
	}
	for _, peers := range lists.GroupBy(p.Ports, func(port Port) string { return fmt.Sprint(port.LinkLayer, port.Subnet, port.PSID) }) {
		for _, s := range portSymptoms {
			findings = append(findings, s.judge(p.Seconds, lists.FlatMap(peers, func(port Port) []reading { return s.read(p, port) }))...)
		}
	}
	return seen, slices.Concat(findings, linkWaits.judge(p.Seconds, links), idleFindings(seen, fed))
}

func (p Period) errorFindings(port Port) (findings []record.Finding) {
	if rises := port.Rises.Only(rdma.LinkFaults, rdma.BitErrors); rises.Total() > 0 {
		severity := record.SeverityWarn
		if rises.Condemn(p.Seconds / 3600) {
			severity = record.SeverityFail
		}
		findings = append(findings, record.Accuse(severity, finding.LinkErrors, []string{port.ID()}, "the link is counting errors", fmt.Sprintf("in %.0f s: %s", p.Seconds, rises)))
	}
	for _, name := range port.Saturated {
		findings = append(findings, record.Accuse(record.SeverityInfo, finding.WatchLimited, []string{port.ID()}, name+" is saturated, and shows nothing new").
			WithFix(finding.CounterSaturated.Kind().Fix))
	}
	return findings
}

// links returns the readings of the links between switches that the routes between the ports take.
func (p Period) links() (readings []reading) {
	if p.Routes == nil {
		return nil
	}
	ids := lists.Map(p.Ports, func(port Port) string { return port.ID() })
	for _, hop := range p.Routes.Between(ids) {
		if load, known := p.Switches[hop.Out]; known {
			readings = append(readings, reading{hop: &hop, count: load.Wait, gbps: new(p.gbps(load.Sent)), counters: fmt.Sprint("PortXmitWait +", load.Wait)})
		}
	}
	return readings
}

// idleFindings takes the ports that their switches have fed.
func idleFindings(seen *record.Watch, fed map[string]bool) []record.Finding {
	idle := lists.Filter(seen.Ports, func(port record.WatchedPort) bool {
		return !fed[port.Port] && port.SendGbps != nil && port.ReceiveGbps != nil && max(*port.SendGbps, *port.ReceiveGbps) < idleGbps
	})
	names := lists.Map(idle, func(port record.WatchedPort) string { return port.Port })
	switch len(idle) {
	case 0:
		return nil
	case len(seen.Ports):
		return []record.Finding{record.NewFinding(record.SeverityWarn, finding.NoTraffic, fmt.Sprintf("no port carried RDMA traffic in %.0f s", seen.Seconds))}
	}
	return []record.Finding{record.NewFinding(record.SeverityInfo, finding.NoTraffic, "some ports carried no RDMA traffic: "+record.FoldPorts(names))}
}
