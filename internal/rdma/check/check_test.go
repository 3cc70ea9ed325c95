package check

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/finding"
	"rdmarun/internal/rdma"
	"rdmarun/internal/rdma/linkhealth"
	"rdmarun/internal/record"
)

// cluster is hosts n1, n2 and so on, of which everything is known and healthy.
type cluster []*Host

func newCluster(hosts, ports int, layer string) cluster {
	c := make(cluster, hosts)
	link := rdma.PCILink{Speed: 16, Width: 16}
	for h := range c {
		host := &Host{System: System{
			root: true, locksFreely: true, memlockKiB: new(8192.0), governors: []string{"performance"},
			modules: []string{"ib_uverbs"}, devices: map[string]device{},
		}}
		host.Host = &rdma.Host{Name: fmt.Sprint("n", h+1), Tools: []string{"ib_write_bw"}, PerftestVersion: "6.20"}
		for p := range ports {
			address := netip.AddrFrom4([4]byte{10, byte(p), byte(h >> 8), byte(h)})
			port := &rdma.Port{
				Host: host.Name, Device: fmt.Sprint("d", p), Number: 1, State: "ACTIVE", LinkLayer: layer, MTU: 9000,
				Rate: rdma.Rate{Gbps: 100, Lanes: 4, Name: "EDR"}, PSID: "MT_1", Firmware: "20.1.1",
				PCI:       rdma.PCI{Address: fmt.Sprintf("0000:0%d:00.0", p), Trained: link, Card: link, Slot: link},
				GIDs:      []rdma.GID{{Index: 3, Address: address, Type: "RoCE v2"}},
				Addresses: []netip.Prefix{netip.PrefixFrom(address, 16)},
				QoS:       rdma.QoS{ToS: new(106), Mode: "RoCE v2", Trust: "dscp", PFC: new(rdma.Priorities(8)), ECN: new(rdma.Priorities(255))},
			}
			host.Ports = append(host.Ports, port)
			host.System.devices[port.Device] = device{
				module: "mlx5_core", driverVersion: "24.10-1.1.4", activeMTU: map[int]int{1: 4096}, stored: "20.1.1", link: &linkhealth.Account{LinkHealth: record.LinkHealth{EffectiveBER: 15e-255}},
			}
		}
		c[h] = host
	}
	return c
}

func (c cluster) each(change func(*Host)) {
	for _, host := range c {
		change(host)
	}
}

func (c cluster) ports(change func(*rdma.Port)) {
	for _, host := range c {
		for _, port := range host.Ports {
			change(port)
		}
	}
}

func (c cluster) devices(change func(*device)) {
	for _, host := range c {
		for name, d := range host.System.devices {
			change(&d)
			host.System.devices[name] = d
		}
	}
}

func (c cluster) expect(e Expect) { c.each(func(h *Host) { h.Expect = e }) }

func (c cluster) mtu(mtu int) { c.ports(func(p *rdma.Port) { p.MTU = mtu }) }

func (c cluster) firmware(running, stored string) {
	c.ports(func(p *rdma.Port) { p.Firmware = running })
	c.devices(func(d *device) { d.stored = stored })
}

func (c cluster) digest(t *testing.T) string {
	t.Helper()
	verdict := Judge(c)
	var parts []string
	for _, f := range verdict.Findings {
		if !f.Code.IsFrom(finding.Check | finding.Run) {
			t.Errorf("%s cannot be ignored", f.Code)
		}
		parts = append(parts, strings.Join(slices.Concat([]string{string(f.Severity), string(f.Code)}, f.Hosts), " "))
		t.Log(f.Summary[:min(len(f.Summary), 200)])
	}
	for _, u := range verdict.Unchecked {
		parts = append(parts, "unchecked "+u.Host)
	}
	return strings.Join(parts, "; ")
}

type scenarios map[string]struct {
	change func(cluster)
	want   string
}

const everyone = " n1 n2 n3 n4"

func (s scenarios) run(t *testing.T, layer string) {
	t.Helper()
	for name, scenario := range s {
		t.Run(name, func(t *testing.T) {
			c := newCluster(4, 2, layer)
			scenario.change(c)
			if got := c.digest(t); got != scenario.want {
				t.Errorf("got  %q\nwant %q", got, scenario.want)
			}
		})
	}
}

func TestRoCE(t *testing.T) {
	unset := func(p *rdma.Port) { p.QoS.PFC, p.QoS.Trust, p.QoS.ToS = new(rdma.Priorities), "pcp", new(0) }
	scenarios{
		"sound":                   {func(cluster) {}, ""},
		"all at 1500":             {func(c cluster) { c.mtu(1500) }, "warn mtu_low" + everyone},
		"all at 4092":             {func(c cluster) { c.mtu(4092) }, "warn mtu_low" + everyone},
		"all at 4200":             {func(c cluster) { c.mtu(4200) }, ""},
		"one at 4200":             {func(c cluster) { c[:1].mtu(4200) }, "warn mtu_mismatch n1"},
		"all but one at 1500":     {func(c cluster) { c[1:].mtu(1500) }, "warn mtu_low n2 n3 n4"},
		"half at 1500":            {func(c cluster) { c[2:].mtu(1500) }, "warn mtu_low n3 n4"},
		"half at 4200":            {func(c cluster) { c[2:].mtu(4200) }, "warn mtu_mismatch"},
		"1500 as expected":        {func(c cluster) { c.mtu(1500); c.expect(Expect{MTU: 1500}) }, ""},
		"most below the expected": {func(c cluster) { c[1:].mtu(1500); c.expect(Expect{MTU: 9000}) }, "fail mtu_mismatch n2 n3 n4"},
		"an unreadable MTU":       {func(c cluster) { c[:1].mtu(0) }, "info not_checked"},
		"one host never set up":   {func(c cluster) { c[:1].ports(unset) }, "fail pfc_mismatch n1"},
		"half never set up":       {func(c cluster) { c[:2].ports(unset) }, "fail pfc_mismatch"},
		"most never set up":       {func(c cluster) { c[1:].ports(unset) }, "fail pfc_mismatch"},
		"a rail without addresses": {func(c cluster) {
			c.each(func(h *Host) { h.Ports[1].GIDs[0].Address, h.Ports[1].Addresses = netip.MustParseAddr("fe80::1"), nil })
		}, "warn gid_missing" + everyone},
		"lossy everywhere":          {func(c cluster) { c.ports(unset) }, ""},
		"lossy against expectation": {func(c cluster) { c.ports(unset); c.expect(Expect{PFC: &[]int{3}}) }, "fail pfc_mismatch" + everyone},
		"expect outranks the majority": {
			func(c cluster) { c[1:].ports(unset); c.expect(Expect{PFC: &[]int{3}, Trust: "dscp", ToS: new(106)}) },
			"fail pfc_mismatch n2 n3 n4",
		},
		"ignoring PFC leaves trust": {
			func(c cluster) { c[:1].ports(unset); c[0].Ignore = Ignore{"pfc_mismatch"} },
			"fail trust_mismatch n1; info ignored",
		},
		"each subnet has its own ways": {func(c cluster) { c.each(func(h *Host) { unset(h.Ports[1]) }) }, ""},
		"routed subnets are compared": {func(c cluster) {
			c.ports(func(p *rdma.Port) { p.Addresses[0] = netip.PrefixFrom(p.Addresses[0].Addr(), 32) })
			c[:1].ports(unset)
		}, "fail pfc_mismatch n1"},
		"a ToS beside the lossless priority": {func(c cluster) { c.ports(func(p *rdma.Port) { p.QoS.ToS = new(26) }) }, "warn tos_lossy" + everyone},
		"RoCE v1 by default":                 {func(c cluster) { c[0].Ports[0].QoS.Mode = "IB/RoCE v1" }, "warn roce_mode_mismatch n1"},
		"no RoCE v2 GID":                     {func(c cluster) { c[0].Ports[0].GIDs[0].Type = "IB/RoCE v1" }, "fail gid_missing n1"},
		"another GID index":                  {func(c cluster) { c[0].Ports[0].GIDs[0].Index = 5 }, "info gid_mismatch n1"},
		"the port that SSH came by": {func(c cluster) {
			c.each(func(h *Host) {
				h.Ports[0].Rate.Gbps, h.Ports[1].PSID, h.Ports[1].MTU, h.SSHAddress = 200, "MT_2", 1500, h.Ports[1].Addresses[0].Addr()
			})
		}, ""},
		"Soft-RoCE": {func(c cluster) {
			c.ports(func(p *rdma.Port) {
				p.Soft, p.MTU, p.PSID, p.Firmware, p.PCI, p.QoS = true, 1500, "", "", rdma.PCI{}, rdma.QoS{}
			})
			c.each(func(h *Host) { h.System.devices, h.System.governors = nil, nil })
		}, ""},
	}.run(t, rdma.Ethernet)
}

func TestVersions(t *testing.T) {
	target := FirmwareByPSID{"MT_1": {"20.2.2"}}
	scenarios{
		"a minority":  {func(c cluster) { c[:1].firmware("20.2.2", "20.2.2") }, "warn firmware_mismatch n1"},
		"no majority": {func(c cluster) { c[:2].firmware("20.2.2", "20.2.2") }, "warn firmware_mismatch"},
		"another PSID": {func(c cluster) {
			c[:1].firmware("28.1.1", "28.1.1")
			c[:1].ports(func(p *rdma.Port) { p.PSID = "MT_2" })
		}, ""},
		"the expected is few":   {func(c cluster) { c[:1].firmware("20.2.2", "20.2.2"); c.expect(Expect{Firmware: target}) }, "warn firmware_mismatch n2 n3 n4"},
		"a rollout has begun":   {func(c cluster) { c[:1].firmware("20.2.2", "20.2.2"); c.expect(Expect{Firmware: target, Rolling: true}) }, ""},
		"a rollout nearly ends": {func(c cluster) { c[1:].firmware("20.2.2", "20.2.2"); c.expect(Expect{Firmware: target, Rolling: true}) }, ""},
		"a stray in a rollout": {func(c cluster) {
			c[:1].firmware("20.2.2", "20.2.2")
			c[3:].firmware("20.0.9", "20.0.9")
			c.expect(Expect{Firmware: target, Rolling: true})
		}, "warn firmware_mismatch n4"},
		"two accepted versions": {func(c cluster) {
			c[:2].firmware("20.2.2", "20.2.2")
			c.expect(Expect{Firmware: FirmwareByPSID{"MT_1": {"20.1.1", "20.2.0002"}}})
		}, ""},
		"burned and not reset":   {func(c cluster) { c[:1].firmware("20.0.9", "20.1.1") }, "warn firmware_pending_reset n1"},
		"a PSID that nobody has": {func(c cluster) { c.expect(Expect{Firmware: FirmwareByPSID{"MT_9": {"1.1.1"}}}) }, "info not_checked"},
		"no firmware version":    {func(c cluster) { c[:1].firmware("", "") }, "info not_checked"},
		"the bundle's version":   {func(c cluster) { c.expect(Expect{Driver: Versions{"24.10-1.1.4.0"}}) }, ""},
		"another driver":         {func(c cluster) { c.expect(Expect{Driver: Versions{"24.10-1.1.5.0"}}) }, "warn driver_mismatch" + everyone},
		"a driver's rollout": {func(c cluster) {
			c[:2].devices(func(d *device) { d.driverVersion = rdma.Inbox })
			c.expect(Expect{Driver: Versions{"24.10-1.1.4.0"}, Rolling: true})
		}, ""},
		"another perftest": {func(c cluster) { c.expect(Expect{Perftest: Versions{"6.2"}}) }, "warn perftest_mismatch" + everyone},
	}.run(t, rdma.InfiniBand)
}

func TestHardwareAndHosts(t *testing.T) {
	x8 := rdma.PCILink{Speed: 16, Width: 8}
	governor := func(name, driver string) func(*Host) {
		return func(h *Host) { h.System.governors, h.System.scalingDriver = []string{name}, driver }
	}
	memlock := func(kib float64, free bool) func(*Host) {
		return func(h *Host) { h.System.memlockKiB, h.System.locksFreely = &kib, free }
	}
	scenarios{
		"two slots trained low":  {func(c cluster) { c[0].Ports[0].PCI.Trained, c[1].Ports[0].PCI.Trained = x8, x8 }, "fail pcie_degraded n1; fail pcie_degraded n2"},
		"every slot trained low": {func(c cluster) { c.ports(func(p *rdma.Port) { p.PCI.Trained = x8 }) }, "fail pcie_degraded" + everyone},
		"one slot split in the BIOS": {func(c cluster) {
			c.ports(func(p *rdma.Port) { p.Rate.Gbps = 200 })
			c[0].Ports[0].PCI.Trained, c[0].Ports[0].PCI.Slot = x8, x8
		}, "fail pcie_degraded n1"},
		"low and also below expect":   {func(c cluster) { c[0].Ports[0].PCI.Trained = x8; c.expect(Expect{PCIeWidth: 16}) }, "fail pcie_degraded n1"},
		"an older PCIe than expected": {func(c cluster) { c.expect(Expect{PCIeSpeed: 32}) }, "fail pcie_degraded" + everyone},
		"slower links than expected":  {func(c cluster) { c.expect(Expect{Rate: 200}) }, "fail link_degraded" + everyone},
		"fewer ports than expected":   {func(c cluster) { c.expect(Expect{Ports: 3}) }, "fail device_missing" + everyone},
		"most ports down":             {func(c cluster) { c[1:].ports(func(p *rdma.Port) { p.State = "DOWN" }) }, "fail port_down n2 n3 n4"},
		"every port down":             {func(c cluster) { c.ports(func(p *rdma.Port) { p.State = "DOWN" }) }, "unchecked n1; unchecked n1; unchecked n2; unchecked n2; unchecked n3; unchecked n3; unchecked n4; unchecked n4"},
		"a rail in which mlxlink sees no cable": {func(c cluster) {
			c.each(func(h *Host) {
				h.Ports[1].State, h.Ports[1].Addresses, h.System.devices["d1"].link.Cabled = "DOWN", nil, new(false)
			})
		}, ""},
		"a library that sees one device": {func(c cluster) { c[0].System.verbs = map[string]bool{"d0": true} }, "fail device_missing n1"},
		"a card without a driver on every host": {func(c cluster) {
			c.each(func(h *Host) {
				card := function{address: "0000:00:00.0", vendor: "0x15b3", device: "0x1021", class: "0x020000"}
				h.System.functions = []function{card, card}
				h.System.functions[1].address = "0000:5e:00.0"
			})
		}, "fail device_missing" + everyone},
		"an unreadable port":        {func(c cluster) { c[0].Ports[0].State = "" }, "unchecked n1"},
		"an ignored port":           {func(c cluster) { c[0].Ports[0].State, c[0].Ignore = "DOWN", Ignore{"n1/d0"} }, "info ignored"},
		"a port with a longer name": {func(c cluster) { c[0].Ports[0].State, c[0].Ignore = "DOWN", Ignore{"n1/d"} }, "fail port_down n1"},
		"one host ignores what all have": {func(c cluster) {
			c.ports(func(p *rdma.Port) { p.State = "INIT" })
			c[0].Ignore = Ignore{"no_subnet_manager"}
		}, "fail no_subnet_manager n2 n3 n4; info ignored"},
		"a low active MTU":       {func(c cluster) { c[:1].devices(func(d *device) { d.activeMTU[1] = 2048 }) }, "warn mtu_mismatch n1"},
		"cards without a node":   {func(c cluster) { c[0].System.numaNodes = 2 }, "info numa_unknown n1"},
		"ondemand everywhere":    {func(c cluster) { c.each(governor("ondemand", "acpi-cpufreq")) }, "info cpu_governor" + everyone},
		"ondemand on one":        {func(c cluster) { c[:1].each(governor("ondemand", "acpi-cpufreq")) }, "warn cpu_governor n1"},
		"powersave that follows": {func(c cluster) { c.each(governor("powersave", "intel_pstate")) }, "info cpu_governor" + everyone},
		"64 KiB for a user":      {func(c cluster) { c[:1].each(memlock(64, false)) }, "fail memlock_low n1"},
		"64 KiB for root":        {func(c cluster) { c[:1].each(memlock(64, true)) }, "warn memlock_low n1"},
		"8 MiB at 400 Gb/s": {func(c cluster) {
			c.ports(func(p *rdma.Port) { p.Rate.Gbps, p.PCI = 400, rdma.PCI{} })
			c[:1].each(memlock(8192, false))
		}, "fail memlock_low n1; info not_checked"},
		"the kernel's default limit": {func(c cluster) { c.each(memlock(8192, false)) }, "info memlock_low" + everyone},
		"plain Ethernet where peers have a card": {func(c cluster) {
			c[1:].each(func(h *Host) {
				h.System.functions = []function{{address: "0000:00:00.0", vendor: "0x15b3", hasRDMA: true}}
			})
			c[0].Ports[0].PCI.Address = "0000:5e:00.0"
			c[0].System.functions = []function{{address: "0000:00:00.0", vendor: "0x8086", class: "0x020000", driver: "igb"}}
		}, ""},
		"a card given to a guest": {func(c cluster) {
			c[0].System.functions = []function{{address: "0000:5e:00.0", vendor: "0x15b3", class: "0x020700", driver: "vfio-pci"}}
		}, ""},
	}.run(t, rdma.InfiniBand)
}

func TestTwoOldHosts(t *testing.T) {
	c := newCluster(2, 1, rdma.InfiniBand)
	gen2x8 := rdma.PCILink{Speed: 5, Width: 8}
	for i, name := range []string{"ibp24s0", "ibp11s0"} {
		p := c[i].Ports[0]
		p.Device, p.Firmware, p.Rate = name, "", rdma.Rate{Gbps: 40, Lanes: 4, Name: "QDR"}
		p.PCI.Trained, p.PCI.Card = gen2x8, gen2x8
		c[i].System.devices = map[string]device{name: {module: "mlx4_core", driverVersion: rdma.Inbox, activeMTU: map[int]int{1: 2048}}}
		c[i].System.governors = []string{"ondemand"}
	}
	if got := c.digest(t); got != "info pcie_limited n1 n2; info cpu_governor n1 n2; info not_checked" {
		t.Error(got)
	}
}

func largeCluster() cluster {
	c := newCluster(1024, 8, rdma.Ethernet)
	c.mtu(1500)
	c[:300].ports(func(p *rdma.Port) { p.QoS.ToS = new(0) })
	c.devices(func(d *device) { d.link, d.stored = nil, "" })
	c[700].Ports[5].PCI.Trained.Width = 8
	return c
}

func TestALargeClusterHasFewFindings(t *testing.T) {
	var got []string
	for _, f := range Judge(largeCluster()).Findings {
		got = append(got, fmt.Sprint(f.Code, " ", len(f.Ports)))
		if text := f.Summary + strings.Join(f.Evidence, ""); len(text) > 1000 {
			t.Errorf("%s takes %d bytes", f.Code, len(text))
		}
	}
	if want := []string{"pcie_degraded 1", "mtu_low 8192", "tos_mismatch 2400", "not_checked 0"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func BenchmarkJudge(b *testing.B) {
	c := largeCluster()
	for b.Loop() {
		Judge(c)
	}
}

func TestLinksThatAreAllBehindTheirCardsAreNotPassedInSilence(t *testing.T) {
	for _, c := range []struct {
		model    string
		expected float64
		want     string
	}{{"MT4123", 0, "info not_checked"}, {"MT4123", 100, ""}, {"MT4119", 0, ""}} {
		hosts := newCluster(4, 1, rdma.InfiniBand)
		hosts.ports(func(p *rdma.Port) { p.Model = c.model })
		hosts.expect(Expect{Rate: c.expected})
		if got := hosts.digest(t); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
