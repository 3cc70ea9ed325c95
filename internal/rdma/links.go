package rdma

import (
	"cmp"
	"fmt"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// DeclareRate ends the advice for links that may be slow on purpose.
const DeclareRate = " If the links are built that way, give their hosts that rate in rdma_check_expect."

// linkFindings names the links that trained below what the same make of card has anywhere in the cluster, or far below their own.
func linkFindings(candidates []Candidate, rails []Rail) []record.Finding {
	type like struct{ label, kind string }
	likeOf, far := map[*Port]like{}, map[*Port]bool{}
	for _, c := range candidates {
		for _, port := range c.Ports {
			likeOf[port], far[port] = like{c.label(port), port.kind()}, c.FarBelowCard(port)
		}
	}
	active := lists.FlatMap(rails, func(rail Rail) []*Port { return rail.Ports })
	fastest := map[like]*Port{}
	for _, port := range active {
		if best := fastest[likeOf[port]]; best == nil || port.DataGbps() > best.DataGbps() {
			fastest[likeOf[port]] = port
		}
	}
	faults, doubted := bondFaults(active), []*Port(nil)
	for _, rail := range rails {
		rated := lists.Filter(rail.Ports, func(port *Port) bool { return port.DataGbps() > 0 })
		for _, alike := range lists.GroupBy(rated, func(port *Port) string { return fmt.Sprint(port.kind(), port.ExpectedGbps) }) {
			usual := lists.Median(alike, (*Port).DataGbps)
			var slow []fault
			for _, port := range alike {
				if f, found := slowLink(port, usual, fastest[likeOf[port]]); found {
					slow = append(slow, f)
				} else if !port.Declared() && (far[port] || port.belowCard()) {
					doubted = append(doubted, port)
				}
			}
			faults = append(faults, markWidespread(slow, len(alike))...)
		}
	}
	findings := faultFindings(finding.LinkDegraded, faults)
	for _, alike := range lists.GroupBy(doubted, func(port *Port) string { return fmt.Sprint(port.Rate, port.Capped) }) {
		evidence := "it is not known whether the switch could do better"
		if alike[0].Capped {
			evidence = "iblinkinfo says that the switch can do no better"
		}
		findings = append(findings, Accuse(record.SeverityWarn, finding.LinkDegraded, alike, fmt.Sprintf("the link trained at %s, far below what the card is built for", alike[0].Rate), evidence).
			WithFix("Check the cables, and the speeds that the switch allows."+DeclareRate))
	}
	return findings
}

// Declared reports whether the link has the rate that the user expects of it.
func (p *Port) Declared() bool { return p.ExpectedGbps > 0 && p.Rate.Gbps >= p.ExpectedGbps }

// slowLink compares a port with the usual one of its rail, and with the fastest of its make. A fault does not become the norm by spreading.
func slowLink(port, usual, fastest *Port) (f fault, found bool) {
	f = fault{ports: []*Port{port}, evidence: "sysfs gives the rate " + port.Rate.String()}
	switch {
	case port.Capped:
		return f, false
	case port.DataGbps() < usual.DataGbps():
		f.problem = fmt.Sprintf("the link trained at %s where similar ports have %s", port.Rate, usual.Rate)
	case port.Declared():
		return f, false
	case port.DataGbps() < fastest.DataGbps():
		f.problem = fmt.Sprintf("the link trained at %s where the same make of card has %s", port.Rate, fastest.Rate)
		f.evidence = fastest.ID() + " is the same make of card, at " + fastest.Rate.String()
		f.fix = "Check the cables, and the speed and width that the switch allows." + DeclareRate
	case port.belowCard():
		f.problem = fmt.Sprintf("the link trained at %s, below what the card can do", port.Rate)
	default:
		return f, false
	}
	return f, true
}

// belowCard spots InfiniBand links that no card is built for, since sysfs does
// not give a card's best rate: narrow links came with HDR, and every card for
// PCIe 3 or later does at least QDR.
func (p *Port) belowCard() bool {
	if p.LinkLayer != InfiniBand || p.Rate.Lanes == 0 {
		return false
	}
	perLane := p.Rate.Gbps / float64(p.Rate.Lanes)
	return p.Rate.Lanes == 1 && perLane < 100 || p.Rate.Lanes == 2 && perLane < 50 || perLane < 10 && p.PCI.Card.Speed >= 8
}

// BehindItsCard reports whether an InfiniBand link has slower lanes than its
// card's chip. Where all its peers have the same, only the switch can tell why.
func (p *Port) BehindItsCard() bool {
	const connectX5, connectX5Ex, connectX6, connectX7 = "MT4119", "MT4121", "MT4123", "MT4129"
	laneGbps := map[string]float64{connectX5: 25, connectX5Ex: 25, connectX6: 50, connectX7: 100}[p.Model]
	return p.LinkLayer == InfiniBand && p.Rate.Gbps < laneGbps*float64(p.Rate.Lanes)
}

// FarBelowCard reports whether a link runs at about a quarter of what its card is built for, or less. A
// card of 16 lanes has ports that can fill them, or nearly half of them, whoever made it.
func (h *Host) FarBelowCard(port *Port) bool {
	const far = 3.5
	links := 0
	for _, other := range h.Ports {
		if other.Slot() == port.Slot() && !other.Virtual && !h.managementDevice(other) {
			links += cmp.Or(len(other.Members), 1)
		}
	}
	if port.Bond() {
		links = max(links, 2)
	}
	return port.PCI.Card.Width == 16 && port.DataGbps() > 0 && !port.Virtual && port.PCI.Card.gbps() >= far*float64(links)*port.DataGbps()
}
