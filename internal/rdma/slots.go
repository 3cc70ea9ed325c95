package rdma

import (
	"fmt"
	"slices"

	"rdmarun/internal/finding"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// slotFindings names the PCIe links that trained low, and the cards that healthy ones hold back.
func slotFindings(active []*Port) []record.Finding {
	cards := lists.Filter(active, func(port *Port) bool { return port.PCI.Trained.Width > 0 && !port.Virtual })
	findings := faultFindings(finding.PCIeDegraded, slices.Concat(slotFaults(cards), uplinkFaults(active)))
	degraded, halves := FaultyPorts(findings), map[string]int{}
	for _, port := range cards {
		halves[port.Host+port.Wire]++
	}
	limited := lists.Filter(cards, func(port *Port) bool { return !degraded[port.ID()] && port.Ceiling().BySlot })
	for _, alike := range lists.GroupBy(limited, (*Port).SlotEvidence) {
		findings = append(findings, limitedFinding(alike, alike[0].Wire != "" && halves[alike[0].Host+alike[0].Wire] > 1))
	}
	return findings
}

// slotFaults judges the cards' own links.
func slotFaults(ports []*Port) (faults []fault) {
	trained := func(card []*Port) PCILink { return card[0].PCI.Trained }
	for _, alike := range lists.GroupBy(ports, (*Port).kind) {
		usual := lists.Median(alike, func(port *Port) float64 { return port.PCI.Trained.gbps() }).PCI.Trained
		// Hosts that are built alike have the same slot at the same address.
		for _, place := range lists.GroupBy(lists.GroupBy(alike, (*Port).Slot), func(card []*Port) string { return card[0].PCI.Address }) {
			var low []fault
			inPlace := usualLink(lists.Map(place, trained))
			for _, card := range place {
				pci := card[0].PCI
				shortfall := pci.shortfall(usual)
				if shortfall == "" && pci.Address != "" && card[0].heldBackBy(pci.Trained, inPlace) {
					shortfall = "where the same slot of most hosts has " + inPlace.String()
				}
				if shortfall != "" {
					low = append(low, fault{ports: card, problem: "PCIe " + trainedAt(pci.Trained, pci.Card.with(pci.Slot), shortfall), evidence: card[0].SlotEvidence()})
				}
			}
			faults = append(faults, markWidespread(low, len(place))...)
		}
	}
	return faults
}

// uplinkFaults judges the links of the PCIe switches above the cards. Each is one fault of all the ports below it.
func uplinkFaults(ports []*Port) (faults []fault) {
	type below struct {
		Uplink
		port *Port
	}
	var all []below
	for _, port := range ports {
		all = append(all, lists.Map(port.PCI.Uplinks, func(uplink Uplink) below { return below{uplink, port} })...)
	}
	for _, inPlace := range lists.GroupBy(all, func(b below) string { return b.Bridge + b.Switch }) {
		links := lists.GroupBy(inPlace, func(b below) string { return b.port.Host })
		usual := usualLink(lists.Map(links, func(link []below) PCILink { return link[0].Trained }))
		var low []fault
		for _, link := range links {
			uplink := link[0]
			var shortfall string
			switch {
			case uplink.Trained.gbps() < uplink.Best.gbps():
				shortfall = "where both ends can do " + uplink.Best.String()
			case uplink.port.heldBackBy(uplink.Trained, usual):
				shortfall = "where that of most hosts has " + usual.String()
			default:
				continue
			}
			low = append(low, fault{
				ports: lists.Map(link, func(b below) *Port { return b.port }), evidence: uplink.port.SlotEvidence(),
				problem: fmt.Sprintf("the link from the PCIe switch %s up to %s %s", uplink.Switch, uplink.Bridge, trainedAt(uplink.Trained, uplink.Best, shortfall)),
				fix:     "Reseat the PCIe switch's board and its cables to the processor, and check that port's speed and bifurcation in the BIOS. The cards are not at fault.",
			})
		}
		faults = append(faults, markWidespread(low, len(links))...)
	}
	return faults
}

// heldBackBy reports whether a PCIe link is slower than the usual one, and too slow for the port.
func (p *Port) heldBackBy(link, usual PCILink) bool {
	return link.gbps() < usual.gbps() && link.gbps()*slotPayload < p.LinkGbps()
}

func trainedAt(trained, best PCILink, shortfall string) string {
	if trained.Width < best.Width && trained.Speed >= best.Speed {
		return fmt.Sprintf("trained at x%d of x%d", trained.Width, best.Width)
	}
	return fmt.Sprintf("trained at %s %s", trained, shortfall)
}

// usualLink returns the link that more than half have, or the zero value.
func usualLink(links []PCILink) PCILink {
	for _, alike := range lists.GroupBy(links, lists.Self) {
		if 2*len(alike) > len(links) {
			return alike[0]
		}
	}
	return PCILink{}
}

// shortfall says what the link should have reached, or "" if it is as designed.
func (p PCI) shortfall(usual PCILink) string {
	switch {
	case p.Card.Width > 0 && p.Slot.Width > 0:
		if possible := p.Card.with(p.Slot); p.Trained.gbps() < possible.gbps() {
			return "where card and slot can do " + possible.String()
		}
	case p.Trained.gbps() < usual.gbps() && p.Trained != p.Card:
		return "where similar ports have " + usual.String()
	case p.Trained.Width < p.Card.Width:
		// A lower speed alone is what a card shows in a healthy but older machine.
		return "where the card can do " + p.Card.String()
	}
	return ""
}

// SlotEvidence sets what the PCIe link of a port carries against its network link.
func (p *Port) SlotEvidence() string {
	best := func(link PCILink) string {
		if link.Width == 0 {
			return "unknown"
		}
		return link.String()
	}
	above := ""
	if link, uplink := p.PCI.narrowest(); uplink != nil {
		above = " and above its switch at " + link.String()
	}
	return fmt.Sprintf("PCIe at %s (card: %s, slot: %s)%s carries about %.0f Gb/s, and the link %.0f",
		p.PCI.Trained, best(p.PCI.Card), best(p.PCI.Slot), above, p.SlotGbps(), p.LinkGbps())
}

// limitedFinding takes ports that are alike. spansSlots is set where each is half of a card.
func limitedFinding(ports []*Port, spansSlots bool) record.Finding {
	first := ports[0]
	link, uplink := first.PCI.narrowest()
	f := Accuse(record.SeverityInfo, finding.PCIeLimited, ports,
		fmt.Sprintf("PCIe at %s caps a %g Gb/s link at about %.0f Gb/s", link, first.Rate.Gbps, first.SlotGbps()), first.SlotEvidence())
	switch own := first.PCI.Trained.gbps(); {
	case own < first.PCI.Card.gbps() && own*slotPayload < first.LinkGbps() || own < first.DataGbps() && !spansSlots:
		f.Severity = record.SeverityWarn
	case uplink != nil:
		f.Extend(" from host memory, which so cannot prove the full rate")
		f.Fix = "None: that is the link of the card's PCIe switch. A GPU on the same switch can reach the full rate; test with memory: cuda."
	case spansSlots:
		f.Fix = "None: the card spans two slots, and each of its devices has one."
	default:
		f.Fix = "None: the card runs at its best, and only PCIe's own overhead holds it back."
	}
	return f
}
