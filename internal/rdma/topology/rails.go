package topology

import (
	"fmt"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

// leastOfRail is the fewest ports that make a switch a rail's own.
const leastOfRail = 3

func plainlyMost(part, whole int) bool { return 4*part >= 3*whole }

// railFindings compares hosts that are built alike and have several ports cabled.
func (m *Map) railFindings(planned map[*rdma.Port]bool) []record.Finding {
	layout := func(host Host) string {
		physical := lists.Filter(host.Ports, func(port *rdma.Port) bool { return !port.Virtual })
		return strings.Join(lists.Map(physical, func(port *rdma.Port) string { return port.Name() + " " + port.PCI.Address }), "\n")
	}
	var findings []record.Finding
	for _, alike := range lists.GroupBy(m.hosts, layout) {
		var ports []*rdma.Port
		for _, host := range alike {
			cabled := lists.Filter(host.Ports, func(port *rdma.Port) bool { return m.selected[port] && m.seen[port].Switch != "" })
			if len(cabled) > 1 {
				ports = append(ports, cabled...)
			}
		}
		findings = append(findings, m.strays(ports, planned)...)
	}
	return findings
}

// strays finds ports on the switch of another rail. Both rails must keep to
// switches of their own, which no rail does where a leaf serves a whole rack.
func (m *Map) strays(ports []*rdma.Port, planned map[*rdma.Port]bool) []record.Finding {
	switchOf := func(port *rdma.Port) string { return m.seen[port].Switch }
	owner, share := map[string]string{}, map[string]string{}
	atHome, total := map[string]int{}, map[string]int{}
	for _, onSwitch := range lists.GroupBy(ports, switchOf) {
		for _, ofRail := range lists.GroupBy(onSwitch, (*rdma.Port).Name) {
			rail, name := ofRail[0].Name(), switchOf(ofRail[0])
			total[rail] += len(ofRail)
			if len(ofRail) >= leastOfRail && plainlyMost(len(ofRail), len(onSwitch)) {
				owner[name], share[name] = rail, fmt.Sprintf("%d of the %d", len(ofRail), len(onSwitch))
				atHome[rail] += len(ofRail)
			}
		}
	}
	aligned := func(rail string) bool { return plainlyMost(atHome[rail], total[rail]) }
	var findings []record.Finding
	for _, port := range ports {
		rail, name := port.Name(), switchOf(port)
		if owner[name] == "" || owner[name] == rail || planned[port] || !aligned(rail) || !aligned(owner[name]) {
			continue
		}
		problem := fmt.Sprintf("the port is on %s, a switch of the rail %s; a misplaced cable is suspected", name, owner[name])
		f := record.Accuse(record.SeverityWarn, finding.Miscabled, []string{port.ID()}, problem)
		f.Evidence = []string{
			fmt.Sprintf("%s ports that such hosts have on %s are %s", share[name], name, owner[name]),
			fmt.Sprintf("%d of the %d ports %s are on switches of their own rail", atHome[rail], total[rail], rail),
		}
		f.Fix = "Move the cable to a switch of its own rail. If it is meant to be there, list it in a plan."
		findings = append(findings, f)
	}
	return findings
}
