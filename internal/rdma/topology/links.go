package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

const (
	codeSwitchLink = "switch_link"
	cableFix       = "Reseat or replace the cable, and check the speed and width that the ports allow."
	// mostListed bounds the evidence of a finding that sums up many links.
	mostListed = 20
)

// kind is equal for links that should run alike, and "" for one that is not
// judged: it leads to a node outside the run, or to a port that is not selected.
func (m *Map) kind(subnet *Subnet, link Link) string {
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

// accuse starts a finding on a judged link, and names the link. One between switches has no host.
func (m *Map) accuse(link Link, severity record.Severity, hostCode string) (finding record.Finding, subject string) {
	if port := m.ports[link.Ends[1].GUID]; port != nil {
		return rdma.Accuse(severity, hostCode, port), port.ID() + ": the link"
	}
	ends := m.places(link)
	return record.Finding{Severity: severity, Code: codeSwitchLink, SwitchPorts: ends[:]}, "the link from " + ends[0].Place() + " to " + ends[1].Place()
}

func (m *Map) linkFindings(subnet *Subnet) []record.Finding {
	var findings []record.Finding
	managed := slices.ContainsFunc(subnet.Links, func(link Link) bool { return subnet.States[link.Ends[0]].State == "Active" })
	var rated []Link
	for _, link := range subnet.Links {
		state := subnet.States[link.Ends[0]].State
		if managed && subnet.joinsSwitches(link) && (state == "Initialize" || state == "Armed") {
			finding, subject := m.accuse(link, record.SeverityWarn, "")
			finding.Summary = subject + " is up but carries no traffic"
			finding.Evidence = []string{"iblinkinfo gives the state " + state}
			finding.Fix = "Read the subnet manager's log: it has not activated the link, which may be flapping."
			findings = append(findings, finding)
		} else if link.gbps() > 0 && m.kind(subnet, link) != "" {
			rated = append(rated, link)
		}
	}
	var held []Link
	for _, alike := range lists.GroupBy(rated, func(link Link) string { return m.kind(subnet, link) }) {
		slow, below := m.slowLinks(subnet, alike)
		findings, held = append(findings, slow...), append(held, below...)
	}
	return append(findings, m.heldBack(subnet, held)...)
}

// slowLinks accuses a link only if its ends can do better and its like do. The
// first alone is no proof, since iblinkinfo knows nothing of the cable; such links are held.
func (m *Map) slowLinks(subnet *Subnet, alike []Link) (findings []record.Finding, held []Link) {
	sorted := slices.SortedFunc(slices.Values(alike), func(a, b Link) int { return cmp.Compare(a.gbps(), b.gbps()) })
	usual := sorted[len(sorted)/2]
	fastestBeside := map[[2]GUID]Link{}
	for _, link := range sorted {
		fastestBeside[link.nodes()] = link
	}
	for _, link := range alike {
		state, asked := subnet.States[link.Ends[0]]
		if asked && state.CouldBe == "" {
			continue
		}
		finding, subject := m.accuse(link, record.SeverityFail, "link_degraded")
		finding.Summary, finding.Fix = subject+" trained at "+link.rate(), cableFix
		finding.Evidence = []string{"ibnetdiscover gives the rate " + link.rate()}
		if asked {
			finding.Evidence = append(finding.Evidence, "iblinkinfo says that it could be "+state.CouldBe)
		}
		switch beside := fastestBeside[link.nodes()]; {
		case link.gbps() < beside.gbps():
			finding.Summary += " where a link beside it has " + beside.rate()
		case link.Lanes == 1 && laneGbps[link.Speed] < laneGbps["NDR"]:
			finding.Summary += ", a width that no such link is built for"
		case link.gbps() < usual.gbps() && asked:
			finding.Summary += " where similar links have " + usual.rate()
		case link.gbps() < usual.gbps() && subnet.joinsSwitches(link):
			finding.Severity = record.SeverityWarn
			finding.Summary += " where similar links have " + usual.rate() + "; a bad cable is suspected"
		default:
			if asked {
				held = append(held, link)
			}
			continue
		}
		findings = append(findings, finding)
	}
	return findings, held
}

// nodes is equal for parallel links.
func (l Link) nodes() [2]GUID {
	return [2]GUID{min(l.Ends[0].GUID, l.Ends[1].GUID), max(l.Ends[0].GUID, l.Ends[1].GUID)}
}

func (m *Map) heldBack(subnet *Subnet, held []Link) []record.Finding {
	if len(held) == 0 {
		return nil
	}
	var evidence []string
	for _, link := range held {
		_, subject := m.accuse(link, record.SeverityInfo, "")
		evidence = append(evidence, fmt.Sprintf("%s has %s, and could be %s", subject, link.rate(), subnet.States[link.Ends[0]].CouldBe))
	}
	return []record.Finding{{
		Severity: record.SeverityInfo, Code: "link_limited", Evidence: abridged(evidence),
		Summary: fmt.Sprintf("the subnet %s has %s below what both ends support, as are most of their like", subnet.id(), count(len(held), "link")),
		Fix:     "None, if the cables or the switches' settings limit them on purpose.",
	}}
}

func abridged(lines []string) []string {
	if len(lines) <= mostListed {
		return lines
	}
	return append(lines[:mostListed:mostListed], fmt.Sprintf("and %d more", len(lines)-mostListed))
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
