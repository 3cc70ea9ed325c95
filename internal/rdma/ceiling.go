package rdma

const (
	// slotPayload is the share of a PCIe link that is left for payload.
	slotPayload = 0.80
	// A pair must reach this share of its ceiling: less for a slot, whose figure is rough.
	linkFloor, slotFloor = 0.90, 0.85
	// Bytes added to each packet, and those that the kernel reserves of an Ethernet MTU.
	infiniBandOverhead, roceOverhead, roceReserved = 26, 82, 96
)

// LargestPathMTU is the most payload that a packet can have.
const LargestPathMTU = 4096

// Ceiling is the most payload that a port can move in one direction. The zero
// value is no ceiling, which soft devices and links of unknown rate have.
type Ceiling struct {
	Gbps   float64
	BySlot bool
}

// Floor is the least that a healthy pair with this ceiling delivers.
func (c Ceiling) Floor() float64 {
	if c.BySlot {
		return c.Gbps * slotFloor
	}
	return c.Gbps * linkFloor
}

// Lower returns the ceiling of a pair.
func (c Ceiling) Lower(other Ceiling) Ceiling {
	if other.Gbps < c.Gbps {
		return other
	}
	return c
}

// Ceiling returns the lower of what the port's link and its PCIe path allow.
func (p *Port) Ceiling() Ceiling { return p.CeilingAt(p.PathMTU()) }

// CeilingAt is Ceiling for packets with at most mtu bytes of payload.
func (p *Port) CeilingAt(mtu int) Ceiling { return p.CeilingOver(1, mtu) }

// CeilingOver is CeilingAt for traffic that is spread over so many members of a bond.
func (p *Port) CeilingOver(members, mtu int) Ceiling {
	link := float64(members) * p.linkGbpsAt(min(mtu, p.PathMTU()))
	if slot := p.SlotGbps(); slot > 0 && slot < link {
		return Ceiling{Gbps: slot, BySlot: true}
	}
	return Ceiling{Gbps: link}
}

// DataGbps is the link's rate after line coding, or 0 if it is unknown or meaningless.
func (p *Port) DataGbps() float64 {
	switch rate := p.Rate; {
	case p.Soft:
		return 0
	case p.LinkLayer != InfiniBand:
		// Ethernet borrows InfiniBand's names, but its figure is the data rate.
		return rate.Gbps
	case rate.Name == "SDR" || rate.Name == "DDR" || rate.Name == "QDR" || rate.Name == "" && rate.Gbps <= 10*float64(rate.Lanes):
		return rate.Gbps * 8 / 10
	case rate.Name == "FDR":
		return float64(rate.Lanes) * 14.0625 * 64 / 66
	default:
		return rate.Gbps
	}
}

// LinkGbps is the payload that the link alone allows.
func (p *Port) LinkGbps() float64 { return p.linkGbpsAt(p.PathMTU()) }

func (p *Port) linkGbpsAt(payload int) float64 {
	if p.LinkLayer == InfiniBand {
		return InfiniBandPayload(p.DataGbps(), payload)
	}
	return p.DataGbps() * float64(payload) / float64(payload+roceOverhead)
}

// InfiniBandPayload is the payload that an InfiniBand link of this data rate carries.
func InfiniBandPayload(dataGbps float64, mtu int) float64 {
	return dataGbps * float64(mtu) / float64(mtu+infiniBandOverhead)
}

// SlotGbps is the payload that the narrowest PCIe link between the card and host memory allows, or 0 if unknown.
func (p *Port) SlotGbps() float64 {
	link, _ := p.PCI.narrowest()
	return link.gbps() * slotPayload
}

// PathMTU is the payload of one packet. Where sysfs does not tell, it is the
// largest, so that doubt never lowers a floor.
func (p *Port) PathMTU() int {
	mtu := LargestPathMTU
	for p.LinkLayer == Ethernet && p.MTU > 0 && mtu > 256 && mtu > p.MTU-roceReserved {
		mtu /= 2
	}
	return mtu
}

// LineGbps is the figure that no true measurement exceeds, or 0 if there is none.
func (p *Port) LineGbps() float64 {
	// A bond's rate is that of one member, which is all that one connection is sure to get.
	if p.Bond() {
		return float64(len(p.Members)) * p.DataGbps()
	}
	return p.DataGbps()
}

// Part is a piece of the way from host memory to the switch, which ports may share.
type Part struct {
	// Name is unique in the cluster.
	Name string
	// Gbps is the payload that it carries, or 0 if unknown.
	Gbps float64
}

// Parts returns the port's PCIe links up to the root port, and its cable if another function may have it too.
func (p *Port) Parts() []Part {
	parts := []Part{{p.Slot(), p.PCI.Trained.gbps() * slotPayload}}
	if p.PCI.Bridge != "" {
		// A card's virtual functions may have other slot numbers than the card.
		parts[0].Name = p.Host + "/below " + p.PCI.Bridge
	}
	for _, uplink := range p.PCI.Uplinks {
		parts = append(parts, Part{p.Host + "/below " + uplink.Bridge, uplink.Trained.gbps() * slotPayload})
	}
	if p.Wire != "" {
		parts = append(parts, Part{p.Host + "/wire " + p.Wire, p.LinkGbps()})
	}
	return parts
}
