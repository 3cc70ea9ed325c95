package rdma

import (
	"fmt"
	"math"
	"net/netip"
	"strings"
	"testing"

	"rdmarun/internal/text/answer"
)

func TestCeilingsAndFloors(t *testing.T) {
	for _, c := range []struct {
		linkLayer, rate string
		mtu             int
		speed           string
		width           int
		ceiling, floor  float64
	}{
		{InfiniBand, "200 Gb/sec (4X HDR)", 0, "16.0 GT/s PCIe", 16, 198.7, 178.9},
		{InfiniBand, "200 Gb/sec (4X HDR)", 0, "16.0 GT/s PCIe", 8, 100.8, 85.7},
		{InfiniBand, "40 Gb/sec (4X QDR)", 0, "5 GT/s", 8, 25.6, 21.8},
		{InfiniBand, "40 Gb/sec (4X QDR)", 0, "Unknown", 8, 31.8, 28.6},
		{InfiniBand, "40 Gb/sec (4X FDR10)", 0, "8.0 GT/s", 255, 39.7, 35.8},
		{InfiniBand, "56 Gb/sec (4X FDR)", 0, "", 0, 54.2, 48.8},
		{InfiniBand, "10 Gb/sec (4X)", 0, "", 0, 7.9, 7.2},
		{InfiniBand, "Invalid", 0, "8.0 GT/s", 16, 0, 0},
		{Ethernet, "40 Gb/sec (4X QDR)", 9000, "", 0, 39.2, 35.3},
		{Ethernet, "100 Gb/sec (4X EDR)", 1500, "", 0, 92.6, 83.3},
		{Ethernet, "100 Gb/sec (4X EDR)", 4092, "", 0, 96.2, 86.5},
		{Ethernet, "100 Gb/sec (4X EDR)", 4192, "", 0, 98.0, 88.2},
	} {
		host, err := ParseHost("n1", answerOf(fmt.Sprintf("device\td\nib/d/ports\t1\nib/d/ports/1/state\t4: ACTIVE\n"+
			"ib/d/ports/1/link_layer\t%s\nib/d/ports/1/rate\t%s\nib/d/device/net\teth0\nnet/eth0/mtu\t%d\n"+
			"ib/d/device/current_link_speed\t%s\nib/d/device/current_link_width\t%d\nend\t\n", c.linkLayer, c.rate, c.mtu, c.speed, c.width)))
		if err != nil {
			t.Fatal(err)
		}
		if got := host.Ports[0].Ceiling(); math.Abs(got.Gbps-c.ceiling) > 0.06 || math.Abs(got.Floor()-c.floor) > 0.06 {
			t.Errorf("%+v: ceiling %.2f, threshold %.2f", c, got.Gbps, got.Floor())
		}
	}
}

func TestAListCutShortIsNoHostWithFewerPorts(t *testing.T) {
	if _, err := ParseHost("n1", answerOf("device\td\nib/d/ports\t1\n")); err == nil {
		t.Error("no error")
	}
}

func TestChooseGIDs(t *testing.T) {
	// Each entry is an address with its subnet, and the RoCE version.
	port := func(table string) *Port {
		p := &Port{}
		for i, entry := range strings.Fields(table) {
			address, version, _ := strings.Cut(entry, "@")
			prefix := netip.MustParsePrefix(address)
			kind := map[string]string{"1": "IB/RoCE v1", "2": "RoCE v2"}[version]
			p.GIDs = append(p.GIDs, GID{Index: i, Address: prefix.Addr(), Subnet: prefix.Masked(), Type: kind})
		}
		return p
	}
	for _, c := range [][3]string{
		{"fe80::1/64@1 fe80::1/64@2 10.0.0.1/24@1 10.0.0.1/24@2", "fe80::2/64@2 10.0.0.2/24@2", "3 1 true"},
		{"10.9.0.1/24@2 10.0.0.1/24@2", "10.0.0.2/24@2 10.8.0.2/24@2", "1 0 true"},
		{"fe80::1/64@2 10.0.1.1/31@2", "fe80::2/64@2 10.0.2.1/31@2", "1 1 true"},
		{"fd00::1/64@2 10.0.0.1/24@2", "fd00::2/64@2 10.0.0.2/24@2", "1 1 true"},
		{"10.0.0.1/24@2 fd00::1/64@2", "10.0.9.2/24@2 fd00::2/64@2", "1 1 true"},
		{"10.0.0.1/24@2", "fd00::2/64@2 10.0.0.2/24@1", "0 0 false"},
	} {
		a, b, ok := ChooseGIDs(port(c[0]), port(c[1]))
		if got := fmt.Sprint(a.Index, b.Index, ok); got != c[2] {
			t.Errorf("%q: got %s", c, got)
		}
	}
}

func FuzzParseHost(f *testing.F) {
	f.Add("device\td\nib/d/ports\t1\nib/d/ports/1/state\t4: ACTIVE\nib/d/ports/1/link_layer\tEthernet\nib/d/ports/1/rate\t25 Gb/sec (1X EDR)\n" +
		"ib/d/ports/1/gids\t1\nib/d/ports/1/gids/1\t::ffff:a00:1\nroute\te 0000000A 00000000 1 0 0 0 00FFFFFF\ntool\tt\nend\t\n")
	f.Fuzz(func(t *testing.T, text string) {
		a, err := ParseHost("a", answerOf(text))
		if err != nil {
			return
		}
		b, _ := ParseHost("b", answerOf(text))
		for _, port := range Select([]Candidate{{Host: a}, {Host: b}}, "t").Selected {
			if gbps := port.Ceiling().Gbps; !(gbps >= 0) {
				t.Errorf("ceiling %v", gbps)
			}
		}
	})
}

// answerOf reads a fixture's lines of a key, a tab and a value.
func answerOf(text string) answer.Answer {
	said := answer.Answer{}
	for line := range strings.Lines(text) {
		if key, value, ok := strings.Cut(line, "\t"); ok {
			said[key] = append(said[key], strings.TrimSpace(value))
		}
	}
	return said
}
