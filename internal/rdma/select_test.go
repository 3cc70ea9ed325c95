package rdma

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

var (
	gen4x16 = PCILink{Speed: 16, Width: 16}
	gen4x8  = PCILink{Speed: 16, Width: 8}
	gen3x16 = PCILink{Speed: 8, Width: 16}
)

// cluster is hosts n1, n2 and so on, with healthy HDR ports d0, d1 and so on.
type cluster []Candidate

func newCluster(hosts, ports int) cluster {
	c := make(cluster, hosts)
	for h := range c {
		c[h].Host = &Host{Name: fmt.Sprint("n", h+1), Tools: []string{"ib_write_bw"}}
		for p := range ports {
			c[h].Ports = append(c[h].Ports, &Port{
				Host: c[h].Name, Device: fmt.Sprint("d", p), Number: 1, State: "ACTIVE", LinkLayer: InfiniBand, ManagerLID: 1,
				Rate: Rate{200, 4, "HDR"}, PCI: PCI{Address: fmt.Sprintf("0000:0%d:00.0", p), Trained: gen4x16, Card: gen4x16, Slot: gen4x16},
			})
		}
	}
	return c
}

// each changes one port of every host.
func (c cluster) each(port int, change func(host int, p *Port)) {
	for h := range c {
		change(h, c[h].Ports[port])
	}
}

func (c cluster) digest() string {
	s := Select(c, "ib_write_bw")
	var parts []string
	for _, rail := range s.Rails {
		parts = append(parts, Describe(rail.Ports))
	}
	for _, f := range s.Findings {
		culprits := f.Ports
		if len(culprits) == 0 {
			culprits = f.Hosts
		}
		parts = append(parts, strings.Join(slices.Concat([]string{string(f.Severity), string(f.Code)}, culprits), " "))
	}
	for _, u := range s.Untested {
		parts = append(parts, strings.TrimSpace("untested "+u.Host+" "+strings.TrimPrefix(u.Port, u.Host+"/")))
	}
	return strings.Join(parts, "; ")
}

func roce(subnet func(host int) int) func(int, *Port) {
	return func(host int, p *Port) {
		p.LinkLayer, p.Addresses = Ethernet, []netip.Prefix{netip.MustParsePrefix(fmt.Sprintf("10.0.%d.%d/24", subnet(host), host+1))}
	}
}

func down(physical string) func(int, *Port) {
	return func(_ int, p *Port) { p.State, p.PhysicalState, p.Rate = "DOWN", physical, Rate{} }
}

func TestSelect(t *testing.T) {
	const rail0, rail1 = "n[1-4]/d0/1", "n[1-4]/d1/1"
	const both = rail0 + "; " + rail1
	half := func(_ int, p *Port) { p.Rate = Rate{100, 2, "HDR"} }
	for name, c := range map[string]struct {
		change func(cluster)
		want   string
	}{
		"sound": {func(cluster) {}, both},
		"names differ": {
			func(c cluster) { c[3].Ports[0].Device, c[3].Ports[1].Device = "z", "a" },
			"n[1-3]/d0/1, n4/z/1; n[1-3]/d1/1, n4/a/1",
		},
		"down among peers that are up": {func(c cluster) { c[0].Ports[0].State = "DOWN" }, "n[2-4]/d0/1; " + rail1 + "; fail port_down n1/d0/1"},
		"down under another name": {
			func(c cluster) { c[3].Ports[0].Device, c[3].Ports[1].Device, c[3].Ports[0].State = "z", "a", "DOWN" },
			"n[1-3]/d0/1; n[1-3]/d1/1, n4/a/1; fail port_down n4/z/1",
		},
		"uncabled everywhere": {func(c cluster) { c.each(1, down("Disabled")) }, rail0},
		"a dead leaf":         {func(c cluster) { c.each(1, down("Polling")) }, rail0 + "; untested n1 d1/1; untested n2 d1/1; untested n3 d1/1; untested n4 d1/1"},
		"all uncabled": {func(c cluster) {
			c.each(0, down("Disabled"))
			c.each(1, down("Disabled"))
		}, "untested n1; untested n2; untested n3; untested n4"},
		"no subnet manager": {
			func(c cluster) { c.each(1, func(_ int, p *Port) { p.State = "INIT" }) },
			rail0 + "; fail no_subnet_manager n1/d1/1 n2/d1/1 n3/d1/1 n4/d1/1",
		},
		"virtual functions": {func(c cluster) {
			c.each(1, func(_ int, p *Port) { p.Virtual = true })
			c[0].Ports[1].State = "DOWN"
		}, rail0},
		"unreadable":   {func(c cluster) { c[1].Ports[1].State = "" }, rail0 + "; n[1,3-4]/d1/1; untested n2 d1/1"},
		"no perftest":  {func(c cluster) { c[3].Tools = nil }, "n[1-3]/d0/1; n[1-3]/d1/1; untested n4 d0/1; untested n4 d1/1"},
		"no device":    {func(c cluster) { c[3].Ports = nil }, "n[1-3]/d0/1; n[1-3]/d1/1; untested n4"},
		"a card short": {func(c cluster) { c[3].Ports = c[3].Ports[1:] }, "n[1-3]/d0/1; " + rail1 + "; fail device_missing n4"},
		"a host built otherwise": {
			func(c cluster) { c[3].Ports, c[3].Ports[0].PCI.Address = c[3].Ports[:1], "0000:5e:00.0" },
			rail0 + "; n[1-3]/d1/1; warn device_missing n4",
		},
		"a card more": {func(c cluster) {
			for h := 1; h < 4; h++ {
				c[h].Ports = c[h].Ports[:1]
			}
		}, rail0 + ", n1/d1/1"},
		"named devices": {func(c cluster) {
			for h := range c {
				c[h].Devices = []string{[]string{"d1", "d1/1", "d1:1", "d1"}[h]}
			}
			c[3].Ports = c[3].Ports[:1]
		}, "n[1-3]/d1/1; fail device_missing n4"},
		"two subnet managers":            {func(c cluster) { c.each(1, func(h int, p *Port) { p.ManagerLID = 2 + h/2 }) }, rail0 + "; n[1-2]/d1/1; n[3-4]/d1/1; fail fabric_split"},
		"one port under its own manager": {func(c cluster) { c[3].Ports[1].ManagerLID = 9 }, rail0 + "; n[1-3]/d1/1; fail fabric_split n4/d1/1; untested n4 d1/1"},
		"a subnet for each rail, cabled in any order": {func(c cluster) {
			c.each(1, func(_ int, p *Port) { p.ManagerLID = 2 })
			c[3].Ports[0].ManagerLID, c[3].Ports[1].ManagerLID = 2, 1
		}, "n[1-3]/d0/1, n4/d1/1; n[1-3]/d1/1, n4/d0/1"},
		"two labels": {
			func(c cluster) {
				c[0].Labels, c[1].Labels = map[string]string{"": "a"}, map[string]string{"d0": "a", "d1/1": "a"}
			},
			"n[1-2]/d0/1; n[1-2]/d1/1; n[3-4]/d0/1; n[3-4]/d1/1",
		},
		"alone in a subnet": {func(c cluster) { c.each(1, roce(func(h int) int { return h / 3 })) }, rail0 + "; n[1-3]/d1/1; untested n4 d1/1"},
		"routed under one label": {func(c cluster) {
			c.each(1, roce(func(h int) int { return h }))
			for h := range c {
				c[h].Labels = map[string]string{"": "a"}
			}
		}, both},
		"link below its peers":             {func(c cluster) { c[1].Ports[0].Rate = Rate{100, 2, "HDR"} }, both + "; fail link_degraded n2/d0/1"},
		"most links slow":                  {func(c cluster) { c[1:].each(0, func(_ int, p *Port) { p.Rate = Rate{100, 4, "EDR"} }) }, both + "; fail link_degraded n2/d0/1 n3/d0/1 n4/d0/1"},
		"a rail at half":                   {func(c cluster) { c.each(1, half) }, both + "; fail link_degraded n1/d1/1 n2/d1/1 n3/d1/1 n4/d1/1"},
		"split cables, by the user's word": {func(c cluster) { c[:1].each(1, half); c[0].ExpectedGbps = 100 }, both},
		"split cables, by the switch's":    {func(c cluster) { c[:1].each(1, half); c[0].Ports[1].Capped = true }, both},
		"a least rate for all excuses a rail, but no one link": {func(c cluster) {
			c.each(1, half)
			c[:1].each(0, half)
			for h := range c {
				c[h].ExpectedGbps = 100
			}
		}, both + "; fail link_degraded n1/d0/1"},
		"every link far below its card": {func(c cluster) {
			for rail := range 2 {
				c.each(rail, func(_ int, p *Port) { p.Rate = Rate{40, 4, "QDR"} })
			}
		}, both + "; warn link_degraded n1/d0/1 n1/d1/1 n2/d0/1 n2/d1/1 n3/d0/1 n3/d1/1 n4/d0/1 n4/d1/1"},
		"another make of card": {func(c cluster) { c[1].Ports[0].Rate, c[1].Ports[0].PSID = Rate{100, 4, "EDR"}, "other" }, both},
		"every link at one lane": {
			func(c cluster) { c.each(0, func(_ int, p *Port) { p.Rate = Rate{50, 1, "HDR"} }) },
			both + "; fail link_degraded n1/d0/1 n2/d0/1 n3/d0/1 n4/d0/1",
		},
		"slot trained low": {func(c cluster) { c[2].Ports[1].PCI.Trained = gen4x8 }, both + "; fail pcie_degraded n3/d1/1"},
		"slot of unknown ability below its peers": {
			func(c cluster) { c[2].Ports[1].PCI.Trained, c[2].Ports[1].PCI.Slot = gen3x16, PCILink{} },
			both + "; fail pcie_degraded n3/d1/1",
		},
		"older slots": {
			func(c cluster) { c[:2].each(0, func(_ int, p *Port) { p.PCI.Trained, p.PCI.Slot = gen3x16, gen3x16 }) },
			both + "; warn pcie_limited n1/d0/1 n2/d0/1",
		},
		"QDR on PCIe 2": {func(c cluster) {
			gen2x8, p := PCILink{Speed: 5, Width: 8}, c[0].Ports[0]
			p.PSID, p.Rate, p.PCI = "old", Rate{40, 4, "QDR"}, PCI{Trained: gen2x8, Card: gen2x8}
		}, both + "; info pcie_limited n1/d0/1"},
	} {
		t.Run(name, func(t *testing.T) {
			hosts := newCluster(4, 2)
			c.change(hosts)
			if got := hosts.digest(); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestAMisspeltDevice(t *testing.T) {
	c := newCluster(2, 2)
	c[0].Ports[0].Device, c[0].Devices = "mlx5_0", []string{"mxl5_0"}
	got := fmt.Sprint(Select(c, "ib_write_bw").Mistakes["n1"])
	if !strings.Contains(got, `no RDMA device "mxl5_0": it has mlx5_0/1, d1/1; did you mean`) {
		t.Error(got)
	}
}

func TestAPortWithoutAnAddressIsToldSo(t *testing.T) {
	c := newCluster(3, 1)
	c.each(0, func(host int, p *Port) {
		if p.LinkLayer = Ethernet; host > 0 {
			p.Addresses = []netip.Prefix{netip.MustParsePrefix(fmt.Sprintf("192.0.2.%d/24", host))}
		}
	})
	if untested := Select(c, "ib_write_bw").Untested; len(untested) != 1 || !strings.Contains(untested[0].Reason, "it has no IP address") {
		t.Errorf("%+v", untested)
	}
}
