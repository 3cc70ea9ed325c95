package hardware

import (
	"fmt"
	"maps"
	"slices"
)

// The faults that show without traffic, on a port.
const (
	NoSubnetManager  FaultKind = "no-subnet-manager"
	SlowLink         FaultKind = "slow-link"
	BitErrors        FaultKind = "bit-errors"
	DimModule        FaultKind = "dim-module"
	HotModule        FaultKind = "hot-module"
	Flapping         FaultKind = "flapping"
	CardGone         FaultKind = "card-gone"
	CardUnbound      FaultKind = "card-unbound"
	OtherNUMANode    FaultKind = "other-numa-node"
	MTU1500          FaultKind = "mtu-1500"
	NoAddress        FaultKind = "no-address"
	PFCOff           FaultKind = "pfc-off"
	TrustPCP         FaultKind = "trust-pcp"
	ECNOff           FaultKind = "ecn-off"
	OtherToS         FaultKind = "other-tos"
	OldFirmware      FaultKind = "old-firmware"
	PendingFirmware  FaultKind = "pending-firmware"
	Unplugged        FaultKind = "unplugged"
	DeadLeaf         FaultKind = "dead-leaf"
	PCIeUplink       FaultKind = "pcie-uplink"
	BondMemberDown   FaultKind = "bond-member-down"
	HalfWidth        FaultKind = "half-width"
	LowRate          FaultKind = "low-rate"
	SlowSwitch       FaultKind = "slow-switch"
	RoCE25           FaultKind = "roce-25"
	NoContext        FaultKind = "no-context"
	LimitedPKey      FaultKind = "limited-pkey"
	ForeignProgram   FaultKind = "foreign-program"
	OwnSubnetManager FaultKind = "own-subnet-manager"
)

// The faults that show without traffic, on a host. The last five give it GPUs, and the last two show only in collectives.
const (
	NoDriver        FaultKind = "no-driver"
	NoUverbs        FaultKind = "no-uverbs"
	NoPerftest      FaultKind = "no-perftest"
	OldDriver       FaultKind = "old-driver"
	OldPerftest     FaultKind = "old-perftest"
	Powersave       FaultKind = "powersave"
	LowMemlock      FaultKind = "low-memlock"
	OrdinaryMemlock FaultKind = "ordinary-memlock"
	VerbsRefused    FaultKind = "verbs-refused"
	ACSOn           FaultKind = "acs-on"
	IOMMUOn         FaultKind = "iommu-on"
	NoPeerMemory    FaultKind = "no-peer-memory"
	SlowGPU         FaultKind = "slow-gpu"
	NCCLOverTCP     FaultKind = "nccl-over-tcp"
)

// OrdinaryMemlockBytes is what most distributions let a user lock.
const OrdinaryMemlockBytes = 8 << 20

// Condition is what a port shows beyond its card's description. The zero value is
// sound, and on RoCE lossless on priority 3.
type Condition struct {
	Unmanaged, BitErrors, NoAddress bool
	PFCOff, TrustPCP, ECNOff        bool
	OtherToS, Dim, Hot              bool
	// Downs counts the times that the link has gone down.
	Downs int
	// Flash is the firmware that awaits a reset.
	Flash string
	// A port that is Gone is not on the bus. An Unbound one is, without a driver.
	Gone, Unbound bool
	// A port that is down has its module, unless it is Unplugged.
	Unplugged, LeafDead, MemberDown bool
	// The ports of an Island have switches and a subnet manager of their own.
	Island bool
	// Limited makes the port a limited member of the default partition.
	Limited bool
	// Held is set while another program has the device open.
	Held, NoContext bool
	// These follow from the host. The verbs library does not list an Unlisted device, and zero LockableBytes is no limit.
	Unlisted, Firewalled bool
	LockableBytes        int
}

// System is what a host shows beyond its cards. The zero value is healthy.
type System struct {
	NoUverbs, NoPerftest, Powersave, LowMemlock bool
	// OrdinaryMemlock also takes CAP_IPC_LOCK from root, as a container does, so that the limit binds.
	OrdinaryMemlock, VerbsRefused bool
	// OFED and PerftestVersion replace those of the cluster.
	OFED, PerftestVersion string
	// GPUs puts a GPU beside each card, behind a PCIe switch.
	GPUs, ACS, IOMMU, NoPeerMemory bool
	// These show only in collectives.
	SlowGPU, NCCLOverTCP bool
}

func withConditions(effects map[FaultKind]effect) map[FaultKind]effect {
	var (
		qdr       = Link{Gbps: 40, Lanes: 4}
		fast      = need{"InfiniBand above 40 Gb/s", func(p *Port) bool { return infiniBand.met(p) && p.Best.Gbps > qdr.Gbps }}
		wide      = need{"InfiniBand at 4X", func(p *Port) bool { return infiniBand.met(p) && p.Best.Lanes == 4 }}
		fastRoCE  = need{"RoCE above 25 Gb/s", func(p *Port) bool { return ethernet.met(p) && p.Best.Gbps > 25 }}
		bond      = need{"a bond", func(p *Port) bool { return p.Card.Bond }}
		switched  = need{"a card behind a PCIe switch", (*Port).BehindSwitch}
		ownModule = need{"a host that sees its modules", bareMetal.met}
		mlx5Host  = need{"an NVIDIA card", func(p *Port) bool { return !p.Card.Broadcom }}
	)
	maps.Copy(effects, map[FaultKind]effect{
		NoSubnetManager: portEffect(func(p *Port) { p.Unmanaged = true }).needs(infiniBand),
		SlowLink:        portEffect(slowLink),
		BitErrors:       portEffect(func(p *Port) { p.BitErrors = true }).needs(vendorTools),
		DimModule:       portEffect(func(p *Port) { p.Dim = true }).needs(ownModule),
		HotModule:       portEffect(func(p *Port) { p.Hot = true }).needs(ownModule),
		Flapping:        portEffect(func(p *Port) { p.Downs = 137 }),
		CardGone:        cardEffect(func(p *Port) { p.Gone = true }),
		CardUnbound:     cardEffect(func(p *Port) { p.Unbound = true }),
		OtherNUMANode:   cardEffect(func(p *Port) { p.NUMANode = 1 - p.homeNode }),
		MTU1500:         portEffect(func(p *Port) { p.Card.MTU = 1500 }).needs(ethernet),
		NoAddress:       portEffect(func(p *Port) { p.NoAddress = true }).needs(ethernet),
		PFCOff:          portEffect(func(p *Port) { p.PFCOff = true }).needs(ethernet),
		TrustPCP:        portEffect(func(p *Port) { p.TrustPCP = true }).needs(ethernet),
		ECNOff:          portEffect(func(p *Port) { p.ECNOff = true }).needs(mlx5RoCE),
		OtherToS:        portEffect(func(p *Port) { p.OtherToS = true }).needs(ethernet),
		OldFirmware:     cardEffect(func(p *Port) { p.Card.Firmware = p.firmwareRelease("31.1014") }),
		PendingFirmware: cardEffect(func(p *Port) { p.Flash = p.firmwareRelease("43.2026") }).needs(vendorTools),

		Unplugged:        portEffect(func(p *Port) { p.Down, p.Unplugged = true, true }),
		DeadLeaf:         portEffect(func(p *Port) { p.Down, p.LeafDead = true, true }).of((*Port).leaf),
		PCIeUplink:       portEffect(func(p *Port) { p.TrainedUplink.Width = 4 }).of((*Port).pcieSwitch).needs(switched),
		BondMemberDown:   portEffect(func(p *Port) { p.MemberDown = true }).needs(bond),
		HalfWidth:        portEffect(func(p *Port) { p.train(Link{p.Card.Link().fourLanes() / 2, 2}) }).needs(wide),
		LowRate:          portEffect(func(p *Port) { p.train(qdr) }).needs(fast),
		SlowSwitch:       portEffect(func(p *Port) { p.train(qdr); p.Best = qdr }).needs(fast),
		RoCE25:           portEffect(func(p *Port) { p.train(Link{25, 1}) }).needs(fastRoCE),
		NoContext:        portEffect(func(p *Port) { p.NoContext = true }),
		LimitedPKey:      portEffect(func(p *Port) { p.Limited = true }).needs(infiniBand),
		ForeignProgram:   shareEffect(func(p *Port, share float64) { p.Held, p.SendShare, p.ReceiveShare = true, share, share }),
		OwnSubnetManager: portEffect(func(p *Port) { p.Island = true }).needs(infiniBand),

		OrdinaryMemlock: {onHost: func(m *Machine) { m.OrdinaryMemlock = true }},
		VerbsRefused:    {onHost: func(m *Machine) { m.VerbsRefused = true }},
		NoDriver: {onHost: func(m *Machine) {
			for _, port := range m.Ports {
				port.Unbound = true
			}
		}},
		NoUverbs:     {onHost: func(m *Machine) { m.NoUverbs = true }},
		NoPerftest:   {onHost: func(m *Machine) { m.NoPerftest = true }},
		OldDriver:    {onHost: func(m *Machine) { m.OFED = "5.4-3.7.5.0" }, need: mlx5Host},
		OldPerftest:  {onHost: func(m *Machine) { m.PerftestVersion = "6.06" }},
		Powersave:    {onHost: func(m *Machine) { m.Powersave = true }},
		LowMemlock:   {onHost: func(m *Machine) { m.LowMemlock = true }},
		ACSOn:        {onHost: func(m *Machine) { m.GPUs, m.ACS = true, true }, need: bareMetal},
		IOMMUOn:      {onHost: func(m *Machine) { m.GPUs, m.IOMMU = true, true }, need: bareMetal},
		NoPeerMemory: {onHost: func(m *Machine) { m.GPUs, m.NoPeerMemory = true, true }},
		SlowGPU:      {onHost: func(m *Machine) { m.GPUs, m.SlowGPU = true, true }},
		NCCLOverTCP:  {onHost: func(m *Machine) { m.GPUs, m.NCCLOverTCP = true, true }},
	})
	return effects
}

// firmwareRelease keeps the first number, which names the kind of card.
func (p *Port) firmwareRelease(release string) string {
	var family int
	_, _ = fmt.Sscanf(p.Card.Firmware, "%d.", &family) // A card without a version is of family 0.
	return fmt.Sprintf("%d.%s", family, release)
}

// settle hands the host's faults down to its ports, and takes out the functions that have no RDMA device.
func (m *Machine) settle() {
	m.seatGPUs()
	m.Ports = slices.DeleteFunc(m.Ports, func(port *Port) bool {
		port.Unlisted, port.Firewalled = m.NoUverbs || m.VerbsRefused, m.Firewalled
		if m.OrdinaryMemlock {
			port.LockableBytes = OrdinaryMemlockBytes
		}
		idle := port.Unbound || port.Card.Bond && port.Function > 0
		if idle && !port.Gone {
			m.Idle = append(m.Idle, port)
		}
		if port.Unbound || port.Gone {
			dark := *port
			dark.Down = true
			m.Dark = append(m.Dark, &dark)
		}
		return idle || port.Gone
	})
	for i, port := range m.Ports {
		for number := range port.Card.Planes {
			plane := *port
			plane.Device, plane.Plane, plane.Role, plane.Unlisted, plane.Faults = fmt.Sprint("smi", i), number+1, WithoutVerbs, true, nil
			link := port.Card.Link()
			plane.train(Link{link.Gbps / link.Lanes, 1})
			plane.Down = port.Down || number >= link.Lanes
			m.Planes = append(m.Planes, &plane)
		}
	}
}
