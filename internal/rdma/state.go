package rdma

import (
	"fmt"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// peers knows which ports are up across the hosts.
type peers struct {
	// places gives each port two keys that its counterparts share: by name, and by position.
	places map[*Port][2]string
	up     map[string]int
	// names holds every "device" and "device/port" that some host has.
	names map[string]bool
	// named counts the hosts that have a port with a given key by name.
	named map[string]int
	// management holds the keys by name of the ports that manage some host.
	management map[string]bool
}

func surveyPeers(candidates []Candidate) peers {
	p := peers{places: map[*Port][2]string{}, up: map[string]int{}, names: map[string]bool{}, named: map[string]int{}, management: map[string]bool{}}
	for _, candidate := range candidates {
		for _, port := range candidate.Ports {
			p.names[port.Device], p.names[port.Name()] = true, true
		}
		for _, alike := range lists.GroupBy(candidate.ownPorts(), (*Port).kind) {
			for i, port := range alike {
				kind := candidate.label(port) + " " + port.kind()
				place := [2]string{kind + " " + port.Name(), fmt.Sprintf("%s %d of %d", kind, i, len(alike))}
				p.places[port] = place
				p.named[place[0]]++
				p.management[place[0]] = p.management[place[0]] || candidate.manages(port)
				if port.Active() {
					p.up[place[0]]++
					p.up[place[1]]++
				}
			}
		}
	}
	return p
}

// upElsewhere counts the hosts on which the counterpart of an inactive port is active.
func (p peers) upElsewhere(port *Port) int {
	place := p.places[port]
	if p.named[place[0]] > 1 {
		return p.up[place[0]]
	}
	return p.up[place[1]]
}

// manages reports whether the port, or its counterpart on another host, is a management port.
func (p peers) manages(port *Port) bool { return p.management[p.places[port][0]] }

// stateFindings explains the selected ports that are not active.
func stateFindings(inactive []*Port, peers peers) []record.Finding {
	var down []fault
	var unmanaged []*Port
	for _, port := range inactive {
		if port.LinkLayer == InfiniBand && (port.State == "INIT" || port.State == "ARMED") {
			unmanaged = append(unmanaged, port)
			continue
		}
		down = append(down, downFault(port, peers))
	}
	findings := faultFindings(finding.PortDown, down)
	if len(unmanaged) > 0 {
		f := Accuse(record.SeverityFail, finding.NoSubnetManager, unmanaged, "the link is up, but no subnet manager has activated it")
		for _, alike := range lists.GroupBy(unmanaged, func(port *Port) string { return port.State }) {
			f.Evidence = append(f.Evidence, Describe(alike)+": state "+alike[0].State)
		}
		findings = append(findings, f)
	}
	return findings
}

func downFault(port *Port, peers peers) fault {
	up, all := peers.upElsewhere(port), peers.named[peers.places[port][0]]
	f := fault{
		ports: []*Port{port}, problem: "the port is down", widespread: 2*up < all,
		evidence: fmt.Sprintf("state %s, physical state %s; other hosts on which the same port is active: %d", port.State, port.PhysicalState, up),
		fix:      "Check the cable and the switch port. If the port is unused on purpose, leave it out of rdma_perftest_devices.",
	}
	switch {
	case port.PhysicalState == "Polling":
		f.problem += ": no cable, or nothing answers at its other end"
	case port.PhysicalState == "Disabled" && port.LinkLayer == InfiniBand:
		f.problem += ": it is disabled, or has no cable"
		f.fix = "Enable the port with rdma_port or ibportstate. " + f.fix
	case port.PhysicalState == "Disabled":
		f.problem += ": no cable, or its netdev is not up"
		f.fix = "See that the netdev is up (ip link). " + f.fix
	}
	return f
}
