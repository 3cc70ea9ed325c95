package hardware

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
)

// The faults that show without traffic, on a port.
const (
	NoSubnetManager FaultKind = "no-subnet-manager"
	SlowLink        FaultKind = "slow-link"
	BitErrors       FaultKind = "bit-errors"
	CardGone        FaultKind = "card-gone"
	CardUnbound     FaultKind = "card-unbound"
	OtherNUMANode   FaultKind = "other-numa-node"
	MTU1500         FaultKind = "mtu-1500"
	NoAddress       FaultKind = "no-address"
	PFCOff          FaultKind = "pfc-off"
	TrustPCP        FaultKind = "trust-pcp"
	ECNOff          FaultKind = "ecn-off"
	OtherToS        FaultKind = "other-tos"
	OldFirmware     FaultKind = "old-firmware"
	PendingFirmware FaultKind = "pending-firmware"
)

// The faults that show without traffic, on a host. The last three give it GPUs.
const (
	NoDriver     FaultKind = "no-driver"
	NoUverbs     FaultKind = "no-uverbs"
	NoPerftest   FaultKind = "no-perftest"
	OldDriver    FaultKind = "old-driver"
	OldPerftest  FaultKind = "old-perftest"
	Powersave    FaultKind = "powersave"
	LowMemlock   FaultKind = "low-memlock"
	ACSOn        FaultKind = "acs-on"
	IOMMUOn      FaultKind = "iommu-on"
	NoPeerMemory FaultKind = "no-peer-memory"
)

// Condition is what a port shows beyond its card's description. The zero value is
// sound, and on RoCE lossless on priority 3.
type Condition struct {
	Unmanaged, BitErrors, NoAddress bool
	PFCOff, TrustPCP, ECNOff        bool
	OtherToS                        bool
	// Flash is the firmware that awaits a reset.
	Flash string
	// A port that is Gone is not on the bus. An Unbound one is, without a driver.
	Gone, Unbound bool
}

// System is what a host shows beyond its cards. The zero value is sound.
type System struct {
	NoUverbs, NoPerftest, Powersave, LowMemlock bool
	// OFED and PerftestVersion replace those of the cluster.
	OFED, PerftestVersion string
	// GPUs puts a GPU beside each card, behind a PCIe switch.
	GPUs, ACS, IOMMU, NoPeerMemory bool
}

func withConditions(effects map[FaultKind]effect) map[FaultKind]effect {
	maps.Copy(effects, map[FaultKind]effect{
		NoSubnetManager: portEffect(func(p *Port) { p.Unmanaged = true }).on(InfiniBand),
		SlowLink:        portEffect(slowLink),
		BitErrors:       portEffect(func(p *Port) { p.BitErrors = true }),
		CardGone:        cardEffect(func(p *Port) { p.Gone = true }),
		CardUnbound:     cardEffect(func(p *Port) { p.Unbound = true }),
		OtherNUMANode:   cardEffect(func(p *Port) { p.NUMANode = 1 - p.homeNode }),
		MTU1500:         portEffect(func(p *Port) { p.Card.MTU = 1500 }).on(RoCE),
		NoAddress:       portEffect(func(p *Port) { p.NoAddress = true }).on(RoCE),
		PFCOff:          portEffect(func(p *Port) { p.PFCOff = true }).on(RoCE),
		TrustPCP:        portEffect(func(p *Port) { p.TrustPCP = true }).on(RoCE),
		ECNOff:          portEffect(func(p *Port) { p.ECNOff = true }).on(RoCE),
		OtherToS:        portEffect(func(p *Port) { p.OtherToS = true }).on(RoCE),
		OldFirmware:     cardEffect(func(p *Port) { p.Card.Firmware = p.firmwareRelease("31.1014") }),
		PendingFirmware: cardEffect(func(p *Port) { p.Flash = p.firmwareRelease("43.2026") }),

		NoDriver: {onHost: func(m *Machine) {
			for _, port := range m.Ports {
				port.Unbound = true
			}
		}},
		NoUverbs:     {onHost: func(m *Machine) { m.NoUverbs = true }},
		NoPerftest:   {onHost: func(m *Machine) { m.NoPerftest = true }},
		OldDriver:    {onHost: func(m *Machine) { m.OFED = "5.4-3.7.5.0" }},
		OldPerftest:  {onHost: func(m *Machine) { m.PerftestVersion = "6.06" }},
		Powersave:    {onHost: func(m *Machine) { m.Powersave = true }},
		LowMemlock:   {onHost: func(m *Machine) { m.LowMemlock = true }},
		ACSOn:        {onHost: func(m *Machine) { m.GPUs, m.ACS = true, true }},
		IOMMUOn:      {onHost: func(m *Machine) { m.GPUs, m.IOMMU = true, true }},
		NoPeerMemory: {onHost: func(m *Machine) { m.GPUs, m.NoPeerMemory = true, true }},
	})
	return effects
}

func slowLink(p *Port) {
	p.Card.Gbps /= 2
	if _, exists := linkRates[p.Card.Gbps]; !exists {
		p.Card.Gbps = 10
	}
}

// firmwareRelease keeps the first number, which names the kind of card.
func (p *Port) firmwareRelease(release string) string {
	var family int
	_, _ = fmt.Sscanf(p.Card.Firmware, "%d.", &family) // A card without a version is of family 0.
	return fmt.Sprintf("%d.%s", family, release)
}

// settle takes the functions that have no RDMA device out of the machine's ports.
func (m *Machine) settle() {
	m.Ports = slices.DeleteFunc(m.Ports, func(port *Port) bool {
		port.BehindSwitch = m.GPUs
		idle := port.Unbound || port.Card.Bond && port.Function > 0
		if idle && !port.Gone {
			m.Idle = append(m.Idle, port)
		}
		return idle || port.Gone
	})
}

// writeConditions draws what lies beyond the ports' own folders.
func (m *Machine) writeConditions(t *tree) {
	for _, port := range m.Idle {
		port.writePCI(t)
	}
	if m.GPUs {
		t.attributes("module/nvidia", map[string]string{"initstate": "live"})
		t.folder("class/iommu/dmar0")
		if !m.NoPeerMemory {
			t.attributes("module/nvidia_peermem", map[string]string{"initstate": "live"})
		}
	}
	for _, port := range m.Ports {
		function := port.bridge() + "/" + port.PCIAddress()
		if m.GPUs {
			port.writeGPU(t, function, m.IOMMU)
		}
		if port.Card.LinkLayer == RoCE {
			port.writeQoS(t, function)
		}
		for i := range port.Card.VirtualFunctions {
			virtual := *port
			virtual.Function, virtual.Device = 2+2*i+port.Function, fmt.Sprintf("%s_vf%d", port.Device, i)
			virtual.Netdev, virtual.Card.MTU, virtual.Down = fmt.Sprintf("%sv%d", port.Netdev, i), 1500, i%2 == 1
			folder := virtual.writePCI(t)
			t.attributes(folder, map[string]string{"current_link_speed": "Unknown", "current_link_width": "0"})
			t.link(folder+"/physfn", function)
			virtual.writeDevice(t, folder)
			virtual.writeNetdev(t, folder)
		}
	}
}

// SwitchPorts are the bridges above the card and its GPU, on a host with GPUs.
func (p *Port) SwitchPorts() (card, gpu string) {
	return fmt.Sprintf("0000:%02x:00.0", p.Bus-1), fmt.Sprintf("0000:%02x:04.0", p.Bus-1)
}

// bridge returns the folder of the bridge that the card sits below.
func (p *Port) bridge() string {
	if !p.BehindSwitch {
		return fmt.Sprintf("devices/pci0000:%02x/0000:%02[1]x:02.0", p.Bus-1)
	}
	card, _ := p.SwitchPorts()
	return fmt.Sprintf("devices/pci0000:%02x/0000:%02[1]x:02.0/0000:%02x:00.0/%s", p.Bus-3, p.Bus-2, card)
}

func (p *Port) writeGPU(t *tree, function string, translated bool) {
	group := map[string]string{"type": "identity"}
	if translated {
		group["type"] = "DMA-FQ"
	}
	t.attributes(function+"/iommu_group", group)
	if p.Function == 0 {
		_, bridge := p.SwitchPorts()
		gpu := path.Join(path.Dir(p.bridge()), bridge, fmt.Sprintf("0000:%02x:00.0", p.Bus+1))
		t.attributes(gpu, map[string]string{"vendor": "0x10de", "device": "0x2330", "class": "0x030200", "uevent": "DRIVER=nvidia"})
		t.link("bus/pci/devices/"+path.Base(gpu), gpu)
	}
}

func (p *Port) writeQoS(t *tree, function string) {
	tos, ecn := "106", "1"
	if p.OtherToS {
		tos = "162"
	}
	if p.ECNOff {
		ecn = "0"
	}
	t.attributes("kernel/config/rdma_cm/"+p.Device+"/ports/1", map[string]string{"default_roce_tos": tos, "default_roce_mode": "RoCE v2"})
	enabled := map[string]string{}
	for priority := range 8 {
		enabled[strconv.Itoa(priority)] = ecn
	}
	t.attributes(function+"/net/"+p.Netdev+"/ecn/roce_np/enable", enabled)
	t.attributes(function+"/net/"+p.Netdev+"/ecn/roce_rp/enable", enabled)
}
