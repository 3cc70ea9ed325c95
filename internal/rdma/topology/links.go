package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
)

// mostListed bounds the evidence of a finding that sums up many links.
const mostListed = 20

// linkKind is equal for links that should run alike, and "" for one that is not
// judged: it leads to a node outside the run, or to a port that is not selected.
func (m *Map) linkKind(subnet *Subnet, link Link) string {
	near, far := subnet.Nodes[link.Ends[0].GUID], subnet.Nodes[link.Ends[1].GUID]
	switch port := m.ports[far.GUID]; {
	case !near.IsSwitch:
		return ""
	case far.IsSwitch:
		return min(near.Model, far.Model) + " to " + max(near.Model, far.Model)
	case m.selected[port]:
		return strings.Join([]string{near.Model, far.Model, port.PSID, port.Name()}, " ")
	}
	return ""
}

// accuse starts a finding on a judged link, of which it says something. One between switches has no host.
func (m *Map) accuse(link Link, severity record.Severity, hostCode finding.Code, says string, evidence ...string) record.Finding {
	if port := m.ports[link.Ends[1].GUID]; port != nil {
		return record.Accuse(severity, hostCode, []string{port.ID()}, "the link "+says, evidence...)
	}
	ends := m.places(link)
	f := record.NewFinding(severity, finding.SwitchLink, "the link from "+ends[0].Place()+" to "+ends[1].Place()+" "+says, evidence...)
	f.SwitchPorts = ends[:]
	return f
}

func (m *Map) linkFindings(subnet *Subnet) []record.Finding {
	var findings []record.Finding
	managed := slices.ContainsFunc(subnet.Links, func(link Link) bool { return subnet.States[link.Ends[0]].State == "Active" })
	var rated []Link
	for _, link := range subnet.Links {
		state := subnet.States[link.Ends[0]].State
		if managed && subnet.joinsSwitches(link) && (state == "Initialize" || state == "Armed") {
			f := m.accuse(link, record.SeverityWarn, "", "is up but carries no traffic", "iblinkinfo gives the state "+state)
			f.Fix = "Read the subnet manager's log: it has not activated the link, which may be flapping."
			findings = append(findings, f)
		} else if link.gbps() > 0 && m.linkKind(subnet, link) != "" {
			rated = append(rated, link)
		}
	}
	var held []Link
	for _, alike := range lists.GroupBy(rated, func(link Link) string { return m.linkKind(subnet, link) }) {
		slow, below := m.slowLinks(subnet, alike)
		findings, held = append(findings, slow...), append(held, below...)
	}
	return append(findings, m.heldBack(subnet, held)...)
}

// slowLinks accuses a link only if its ends can do better and its peers do. The
// first alone is no proof, since iblinkinfo knows nothing of the cable; such links are held.
func (m *Map) slowLinks(subnet *Subnet, alike []Link) (findings []record.Finding, held []Link) {
	sorted := slices.SortedFunc(slices.Values(alike), func(a, b Link) int { return cmp.Compare(a.gbps(), b.gbps()) })
	usual := lists.Median(sorted, Link.gbps)
	fastestBeside := map[[2]GUID]Link{}
	// The user's word excuses a link, unless it is the same for faster ones.
	expectedAlike := map[float64]bool{}
	for _, link := range sorted {
		fastestBeside[link.nodes()] = link
		if port := m.ports[link.Ends[1].GUID]; port != nil && link.gbps() == usual.gbps() {
			expectedAlike[port.ExpectedGbps] = true
		}
	}
	for _, link := range alike {
		state, asked := subnet.States[link.Ends[0]]
		if asked && state.CouldBe == "" {
			continue
		}
		if port := m.ports[link.Ends[1].GUID]; port != nil && port.Declared() && !expectedAlike[port.ExpectedGbps] {
			continue
		}
		f := m.accuse(link, record.SeverityFail, finding.LinkDegraded, "trained at "+link.rate(), "ibnetdiscover gives the rate "+link.rate())
		f.Fix = "Reseat or replace the cable, and check the speed and width that the ports allow."
		if asked {
			f.Evidence = append(f.Evidence, "iblinkinfo says that it could be "+state.CouldBe)
		}
		switch beside := fastestBeside[link.nodes()]; {
		case link.gbps() < beside.gbps():
			f.Extend(" where a link beside it has " + beside.rate())
		case link.Lanes == 1 && laneGbps[link.Speed] < laneGbps["NDR"]:
			f.Extend(", a width that no such link is built for")
		case link.gbps() < usual.gbps() && asked:
			f.Extend(" where similar links have " + usual.rate())
		case link.gbps() < usual.gbps() && subnet.joinsSwitches(link):
			f.Severity = record.SeverityWarn
			f.Extend(" where similar links have " + usual.rate() + "; a bad cable is suspected")
		default:
			if asked {
				held = append(held, link)
			}
			continue
		}
		findings = append(findings, f)
	}
	return findings, held
}

// nodes is equal for parallel links.
func (l Link) nodes() [2]GUID {
	return [2]GUID{min(l.Ends[0].GUID, l.Ends[1].GUID), max(l.Ends[0].GUID, l.Ends[1].GUID)}
}

// heldBack judges the links that, like most of their peers, run below what both ends support. Older
// cables cost a generation, but neither lanes nor most of a card's rate.
func (m *Map) heldBack(subnet *Subnet, held []Link) (findings []record.Finding) {
	fastest := m.fastestPorts()
	severity := func(link Link) record.Severity {
		switch port := m.ports[link.Ends[1].GUID]; {
		case port == nil || port.Declared():
			return record.SeverityInfo
		case m.farBelowCard[port] || port.Rate.Gbps < fastest[port.PSID] || strings.Contains(subnet.States[link.Ends[0]].CouldBe, "4X"):
			return record.SeverityFail
		}
		return record.SeverityWarn
	}
	for _, alike := range lists.GroupBy(held, severity) {
		evidence := abridged(lists.Map(alike, func(link Link) string {
			return m.accuse(link, record.SeverityInfo, "", fmt.Sprintf("has %s, and could be %s", link.rate(), subnet.States[link.Ends[0]].CouldBe)).Summary
		}))
		if severity(alike[0]) == record.SeverityInfo {
			findings = append(findings, record.NewFinding(record.SeverityInfo, finding.LinkLimited,
				fmt.Sprintf("the subnet %s has %s below what both ends support, as are most of their peers", subnet.id(), count(len(alike), "link")), evidence...))
			continue
		}
		ports := lists.Map(alike, func(link Link) *rdma.Port { return m.ports[link.Ends[1].GUID] })
		slices.SortFunc(ports, func(a, b *rdma.Port) int { return hostlist.Compare(a.ID(), b.ID()) })
		findings = append(findings, rdma.Accuse(severity(alike[0]), finding.LinkDegraded, ports, "the link trained at "+alike[0].rate()+", though card and switch can both do better", evidence...).
			WithFix("Check the cables' type, and the speeds and widths that the subnet manager and the switch allow."+rdma.DeclareRate))
	}
	return findings
}

// fastestPorts has the best rate of each PSID.
func (m *Map) fastestPorts() map[string]float64 {
	fastest := map[string]float64{}
	for port := range m.selected {
		fastest[port.PSID] = max(fastest[port.PSID], port.Rate.Gbps)
	}
	return fastest
}

// capped returns the ports that would be taken for slow, had their switch not said that it can do no better.
func (m *Map) capped(subnet *Subnet) (ports []string) {
	fastest := m.fastestPorts()
	for _, link := range subnet.Links {
		port := m.ports[link.Ends[1].GUID]
		if state, asked := subnet.States[link.Ends[0]]; m.selected[port] && asked && state.CouldBe == "" && (m.farBelowCard[port] || port.BehindItsCard() || port.Rate.Gbps < fastest[port.PSID]) {
			ports = append(ports, port.ID())
		}
	}
	slices.SortFunc(ports, hostlist.Compare)
	return ports
}

func abridged(lines []string) []string { return rdma.Abridge(lines, mostListed) }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
