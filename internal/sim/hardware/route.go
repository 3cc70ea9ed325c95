package hardware

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
)

// A Trunk is the uplinks of one leaf, which count from 0. The leaf's ports have the same one.
type Trunk struct {
	Leaf int
	Switches
	Rate   Link
	Faulty map[int]Cable
}

// Cable is what is wrong with an uplink.
type Cable struct {
	// UpLoss and DownLoss are the parts of its rate that it lacks, to the spine and from it.
	UpLoss, DownLoss float64
	Gone             bool
}

// Spine returns the far end of an uplink. Both numbers count from 1.
func (t *Trunk) Spine(uplink int) (spine, port int) {
	parallel := (t.Uplinks + t.Spines - 1) / t.Spines
	return uplink%t.Spines + 1, (t.Leaf-1)*parallel + uplink/t.Spines + 1
}

// To lists the uplinks that join the leaf to a spine.
func (t *Trunk) To(spine int) (uplinks []int) {
	for uplink := spine - 1; uplink < t.Uplinks; uplink += t.Spines {
		if !t.Faulty[uplink].Gone {
			uplinks = append(uplinks, uplink)
		}
	}
	return uplinks
}

// towards lists the uplinks whose spine leads on to another leaf.
func (t *Trunk) towards(far *Trunk) (uplinks []int) {
	for spine := 1; spine <= t.Spines; spine++ {
		if len(far.To(spine)) > 0 {
			uplinks = append(uplinks, t.To(spine)...)
		}
	}
	return uplinks
}

// Up is the leaf's forwarding table: the uplink to a seat of another leaf, if there is one.
// As under OpenSM, a leaf's seats are dealt to the cables in turn, and all leaves send to a seat by one spine.
func (t *Trunk) Up(far *Trunk, seat int) (uplink int, routed bool) {
	if uplink = seat % t.Uplinks; !t.Faulty[uplink].Gone && !far.Faulty[uplink].Gone {
		return uplink, true
	}
	return pick(t.towards(far), seat+far.Leaf)
}

// Down is a spine's forwarding table: the uplink by which it sends to a seat of the leaf, if there is one.
func (t *Trunk) Down(spine, seat int) (uplink int, routed bool) {
	if uplink = seat % t.Uplinks; uplink%t.Spines+1 == spine && !t.Faulty[uplink].Gone {
		return uplink, true
	}
	return pick(t.To(spine), seat/t.Spines)
}

func pick(uplinks []int, number int) (int, bool) {
	if len(uplinks) == 0 {
		return 0, false
	}
	return uplinks[number%len(uplinks)], true
}

// SwitchPort names a port of a switch as a fault's place does, as in "leaf1/33".
func SwitchPort(name string, port int) string { return name + "/" + strconv.Itoa(port) }

// UplinkEnds names the switch ports of one of the leaf's uplinks.
func (p *Port) UplinkEnds(uplink int) (atLeaf, atSpine string) {
	spine, port := p.Trunk.Spine(uplink)
	return SwitchPort(p.SwitchName("leaf", p.Leaf), p.FirstUplink+uplink), SwitchPort(p.SwitchName("spine", spine), port)
}

// A Hop is one direction of a cable between switches.
type Hop struct {
	From, To string
	// Gbps is what it carries, which is its Share of what a healthy one does.
	Gbps, Share float64
	// Part is how much of its strand's traffic takes it.
	Part float64
}

// A Strand is traffic that keeps together between two leaves: all of a test's or, under ECMP, a queue pair's.
type Strand struct {
	Hops []Hop
	// Gbps is set by Share.
	Gbps float64
}

func (p *Port) hop(uplink, mtu int, up bool) Hop {
	cable, hop := p.Trunk.Faulty[uplink], Hop{Part: 1}
	hop.From, hop.To = p.UplinkEnds(uplink)
	if hop.Share = 1 - cable.UpLoss; !up {
		hop.From, hop.To, hop.Share = hop.To, hop.From, 1-cable.DownLoss
	}
	hop.Gbps = hop.Share * wireGbps(p.Card.LinkLayer, p.Trunk.Rate, mtu)
	return hop
}

// route returns the test's way between the leaves, and whether all of it passes traffic.
func (t Test) route(mtu int) (strands []Strand, passes bool) {
	from, to := t.Sender, t.Receiver
	switch {
	case from.Subnet() != to.Subnet():
		return nil, false
	case from.Leaf == to.Leaf:
		return nil, true
	case from.Adaptive:
		hops := t.spread(mtu)
		return []Strand{{Hops: hops}}, len(hops) > 0
	}
	ways := from.Trunk.towards(to.Trunk)
	if len(ways) == 0 {
		return nil, false
	}
	add := func(up, down int) {
		strands = append(strands, Strand{Hops: []Hop{from.hop(up, mtu, true), to.hop(down, mtu, false)}})
	}
	if from.Card.LinkLayer == InfiniBand {
		up, _ := from.Trunk.Up(to.Trunk, to.Seat+t.Turn)
		spine, _ := from.Trunk.Spine(up)
		down, _ := to.Trunk.Down(spine, to.Seat+t.Turn)
		add(up, down)
	} else {
		for pair := range max(t.QueuePairs, 1) {
			atLeaf, atSpine := t.hashes(pair)
			up, _ := pick(ways, atLeaf)
			spine, _ := from.Trunk.Spine(up)
			down, _ := pick(to.Trunk.To(spine), atSpine)
			add(up, down)
		}
	}
	return strands, !slices.ContainsFunc(strands, func(s Strand) bool { return s.Hops[0].Share*s.Hops[1].Share == 0 })
}

// hashes returns what two switches make of a queue pair's addresses and UDP source port. That
// follows from the flow label or, without one, from queue pair numbers that are new in each test.
func (t Test) hashes(pair int) (atLeaf, atSpine int) {
	source := fmt.Sprint(t.FlowLabel&0x3fff ^ t.FlowLabel>>14)
	if t.FlowLabel == 0 {
		source = fmt.Sprint(t.Meeting, pair)
	}
	sum := sha256.Sum256(fmt.Append(nil, t.Sender.Serial, t.Receiver.Serial, " ", source))
	return int(binary.BigEndian.Uint16(sum[:])), int(binary.BigEndian.Uint16(sum[2:]))
}

// spread is adaptive routing: each spine, and each cable to it, takes traffic in proportion to what it can carry.
func (t Test) spread(mtu int) (all []Hop) {
	side := func(p *Port, spine int, up bool) (hops []Hop, gbps float64) {
		for _, uplink := range p.Trunk.To(spine) {
			if hop := p.hop(uplink, mtu, up); hop.Gbps > 0 {
				hops, gbps = append(hops, hop), gbps+hop.Gbps
			}
		}
		for i := range hops {
			hops[i].Part = hops[i].Gbps / gbps
		}
		return hops, gbps
	}
	total := 0.0
	for spine := 1; spine <= t.Sender.Spines; spine++ {
		ups, upGbps := side(t.Sender, spine, true)
		downs, downGbps := side(t.Receiver, spine, false)
		if through := min(upGbps, downGbps); through > 0 {
			for _, hop := range slices.Concat(ups, downs) {
				hop.Part *= through
				all = append(all, hop)
			}
			total += through
		}
	}
	for i := range all {
		all[i].Part /= total
	}
	return all
}

// rateTrunks makes a leaf's uplinks as fast as the fastest cable that it has to a host could be.
func rateTrunks(machines []*Machine) {
	for port := range portsOf(machines) {
		port.Trunk.Rate = slices.MaxFunc([]Link{port.Trunk.Rate, port.Best}, func(a, b Link) int { return cmp.Compare(a.Gbps, b.Gbps) })
	}
}
