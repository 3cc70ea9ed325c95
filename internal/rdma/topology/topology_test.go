package topology

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/rdma"
	"rdmarun/internal/record"
)

const (
	spine1, spine2 = "0x0000000000000800", "0x0000000000000900"
	narrowHost     = "fail link_degraded [node3] node3/mlx5_0/1: the link trained at 1X HDR, a width that no such link is built for"
	slowUplink     = "fail switch_link [] the link from " + spine2 + " port 1 to leaf1 port 8 trained at 4X EDR where similar links have 4X HDR"
)

func TestPortsAreMatchedByGUID(t *testing.T) {
	got := mapOf(recordedFabric(t)).Record()
	want := "node1/mlx5_0/1 leaf1 port 1, node2/mlx5_0/1 leaf1 port 2, node3/mlx5_0/1 leaf2 port 1, node4/mlx5_0/1 leaf2 port 2"
	if places(got) != want || len(got.Switches) != 4 || len(got.Links) != 4 {
		t.Errorf("got %+v", got)
	}
	subnets := record.List[record.Subnet]{{
		ID: "0x0000000000000101", Ports: []string{"node1/mlx5_0/1", "node2/mlx5_0/1", "node3/mlx5_0/1", "node4/mlx5_0/1"},
		Managers: []record.SubnetManager{
			{GUID: "0x0000000000000101", LID: 1, Node: "node1/mlx5_0/1", State: "master", Priority: 5},
			{GUID: "0x0000000000000401", LID: 8, Node: "node4/mlx5_0/1", State: "standby"},
		},
	}}
	if diff := cmp.Diff(subnets, got.Subnets); diff != "" {
		t.Error(diff)
	}
	if lids := ParseManagerLIDs(recorded(t, "saquery.txt")); !slices.Equal(lids, []int{1, 8}) {
		t.Errorf("managers at %v", lids)
	}
}

func TestAGUIDThatTwoPortsClaimPlacesNeither(t *testing.T) {
	hosts, subnet := recordedFabric(t)
	m := mapOf(append(hosts, hostWith(infiniBandPort("clone", "mlx5_0", 0x301))), subnet)
	if got := rdma.Describe(m.Unplaced()); got != "clone/mlx5_0/1, node3/mlx5_0/1" {
		t.Errorf("unplaced: %s", got)
	}
	expect(t, m.Findings(Plan{}), slowUplink)
}

func TestDescriptionsCannotForgeLinks(t *testing.T) {
	const forged = `x" lid 1 1xSDR "S-0000000000000600"[3] # "y" (Could be 4X)`
	hosts, _ := recordedFabric(t)
	subnet, err := ParseDiscovery(strings.ReplaceAll(recorded(t, "ibnetdiscover.txt"), "node2 mlx5_0", forged))
	if err != nil {
		t.Fatal(err)
	}
	subnet.States = ParseStates(strings.ReplaceAll(recorded(t, "iblinkinfo.txt"), "node2 mlx5_0", forged))
	if got := subnet.Nodes[0x201].Description; got != forged {
		t.Errorf("the description is %q", got)
	}
	expect(t, mapOf(hosts, subnet).Findings(Plan{}), narrowHost, slowUplink)
}

func TestADiscoveryThatIsCutShortIsAnError(t *testing.T) {
	whole := recorded(t, "ibnetdiscover.txt")
	lastMissing, _, _ := strings.Cut(whole, "caguid=0x200")
	for _, text := range []string{"", "no such tool", whole[:len(whole)/2], lastMissing} {
		if _, err := ParseDiscovery(text); err == nil {
			t.Errorf("no error for %q", text)
		}
	}
}

func TestHostsCabledToEachOtherHaveNoSwitch(t *testing.T) {
	subnet, err := ParseDiscovery(`Ca	1 "H-0000000000000100"		# "a"
[1](101) 	"H-0000000000000200"[1] (201) 		# lid 1 lmc 0 "b" lid 2 4xQDR
Ca	1 "H-0000000000000200"		# "b"
[1](201) 	"H-0000000000000100"[1] (101) 		# lid 2 lmc 0 "a" lid 1 4xQDR`)
	if err != nil {
		t.Fatal(err)
	}
	m := mapOf([]Host{hostWith(infiniBandPort("a", "ibp24s0", 0x101)), hostWith(infiniBandPort("b", "ibp11s0", 0x201))}, subnet)
	if got := m.Record(); len(got.Attachments)+len(m.Unplaced())+len(m.Findings(Plan{})) > 0 || len(got.Subnets[0].Ports) != 2 {
		t.Errorf("got %+v", got)
	}
}

func TestSlowLinks(t *testing.T) {
	uplink := []End{{0x900, 1}, {0x600, 8}}
	for name, c := range map[string]struct {
		change func(*Subnet)
		want   []string
	}{
		"as recorded": {func(*Subnet) {}, []string{narrowHost, slowUplink}},
		"ends that can do no better": {func(s *Subnet) {
			for _, end := range uplink {
				s.States[end] = PortState{State: "Active"}
			}
		}, []string{narrowHost}},
		"without iblinkinfo": {func(s *Subnet) { s.States = nil }, []string{narrowHost, "warn" + slowUplink[4:] + "; a bad cable is suspected"}},
		"a speed that is not known": {func(s *Subnet) {
			for i := range s.Links {
				s.Links[i].Speed = "???"
			}
		}, nil},
		"all alike below their ends": {func(s *Subnet) {
			for i, link := range s.Links {
				s.Links[i].Lanes, s.Links[i].Speed, s.States[link.Ends[0]] = 4, "EDR", PortState{"Active", "53.125 Gbps"}
			}
		}, []string{"info link_limited [] the subnet 0x0000000000000101 has 4 links below what both ends support, as are most of their peers",
			"warn link_degraded [node1 node2 node3 node4] node[1-4]/mlx5_0/1: the link trained at 4X EDR, though card and switch can both do better"}},
		"all at half the lanes": {func(s *Subnet) {
			for i, link := range s.Links {
				s.Links[i].Lanes, s.Links[i].Speed, s.States[link.Ends[0]] = 2, "HDR", PortState{"Active", "4X"}
			}
		}, []string{"info link_limited [] the subnet 0x0000000000000101 has 4 links below what both ends support, as are most of their peers",
			"fail link_degraded [node1 node2 node3 node4] node[1-4]/mlx5_0/1: the link trained at 2X HDR, though card and switch can both do better"}},
		"not activated": {func(s *Subnet) {
			for _, end := range uplink {
				s.States[end] = PortState{State: "Initialize"}
			}
		}, []string{narrowHost, "warn switch_link [] the link from " + spine2 + " port 1 to leaf1 port 8 is up but carries no traffic"}},
	} {
		t.Run(name, func(t *testing.T) {
			hosts, subnet := recordedFabric(t)
			c.change(subnet)
			expect(t, mapOf(hosts, subnet).Findings(Plan{}), c.want...)
		})
	}
}

func TestAPortThatIsNotSelectedIsNotAccused(t *testing.T) {
	hosts, subnet := recordedFabric(t)
	expect(t, NewMap(hosts, hosts[0].Ports, []*Subnet{subnet}).Findings(Plan{}), slowUplink)
}

func TestTwoMastersAreAFault(t *testing.T) {
	hosts, subnet := recordedFabric(t)
	subnet.Managers = ParseManagers(strings.Repeat(strings.Replace(recorded(t, "sminfo.txt"), "state 2", "state 3", 1), 2))
	expect(t, mapOf(hosts, subnet).managerFindings(subnet),
		"fail subnet_manager_conflict [] one subnet has 2 master subnet managers: node1/mlx5_0/1 and node4/mlx5_0/1")
}

func TestOnlyARiseInACounterIsEvidence(t *testing.T) {
	hosts, subnet := recordedFabric(t)
	m := mapOf(hosts, subnet)
	read := func(text, complaints string) *Reading {
		reading, err := ParseReading(text, complaints)
		if err != nil {
			t.Fatal(err)
		}
		return reading
	}
	const unknown = "info switch_counters_unknown [] some switch counters in the subnet 0x0000000000000101 cannot show new errors"
	before, after := read(recorded(t, "errors-before.txt"), ""), read(recorded(t, "errors-after.txt"), "")
	findings := m.ErrorFindings(subnet, before, after)
	expect(t, findings, unknown,
		"fail switch_link [] the link from "+spine1+" port 1 to leaf1 port 7 is counting errors",
		"warn link_errors [node4] node4/mlx5_0/1: the link is counting errors")
	expectEvidence(t, findings, "leaf1 port 7: SymbolErrorCounter rose from 12 to 512", "leaf2 port 8: LinkDownedCounter is saturated at 255")

	expect(t, m.ErrorFindings(subnet, after, after), unknown)
	expect(t, m.ErrorFindings(subnet, after, before), unknown)

	// Old counts must not seem new for having gone unread at first.
	missed := read("## Summary: 2 nodes checked", "")
	unanswered := read("## Summary: 4 nodes checked", "query failed on leaf1, Lid 2 port 255\nquery failed on leaf2, Lid 3 port 255")
	for _, partial := range []*Reading{missed, unanswered} {
		findings = m.ErrorFindings(subnet, partial, after)
		expect(t, findings, unknown)
		expectEvidence(t, findings, "leaf1 may not have answered")
	}
	for _, text := range []string{"", "## Summary: 4 nodes checked\n##          1 PMA query failures"} {
		if _, err := ParseReading(text, ""); err == nil {
			t.Errorf("no error for %q", text)
		}
	}
}

func TestLabelsWin(t *testing.T) {
	hosts, subnet := recordedFabric(t)
	hosts = append(hosts[:2], hostWith(infiniBandPort("far", "mlx5_0", 0xbad)))
	for i, label := range []record.Attachment{{Switch: "leaf1"}, {Switch: "rack9", SwitchPort: "3"}, {Switch: "rack9"}} {
		hosts[i].Labels[hosts[i].Ports[0]] = label
	}
	m := mapOf(hosts, subnet)
	if got := places(m.Record()); got != "node1/mlx5_0/1 leaf1 port 1, node2/mlx5_0/1 rack9 port 3, far/mlx5_0/1 rack9" || m.Unplaced() != nil {
		t.Errorf("got %s, and unplaced %v", got, m.Unplaced())
	}
}

func TestLLDP(t *testing.T) {
	leaf := Neighbour{ChassisID: "32:51:8b:16:9c:d9", Name: "leaf1.example.net", Port: "swp7"}
	if got := ParseLLDPD(recorded(t, "lldpctl.json"))["ens1f0np0"]; !slices.Equal(got, []Neighbour{leaf}) {
		t.Errorf("lldpctl: %+v", got)
	}
	byMAC := strings.Replace(recorded(t, "lldptool.txt"), "Ifname: swp8", "MAC: 00:00:5e:00:53:01", 1)
	for _, text := range []string{recorded(t, "lldptool.txt"), byMAC} {
		if got := ParseLLDPTool(text); !slices.Equal(got, []Neighbour{{ChassisID: leaf.ChassisID, Name: leaf.Name, Port: "swp8"}}) {
			t.Errorf("lldptool: %+v", got)
		}
	}
	bridge, otherBridge := Neighbour{"a", "leaf2", "Ethernet1/3", true}, Neighbour{"b", "leaf3", "1", true}
	for want, heard := range map[string][][]Neighbour{
		"n1/mlx5_0/1 leaf1.example.net port swp7": {{leaf}},
		"n1/mlx5_0/1 leaf2 port Ethernet1/3":      {{leaf, bridge}, {bridge, bridge}},
		"":                                        {nil, {bridge, otherBridge}, {{"c", "n1.example.net", "ens2", true}}},
	} {
		for _, neighbours := range heard {
			host := hostWith(&rdma.Port{Host: "n1", Device: "mlx5_0", Number: 1})
			host.Neighbours[host.Ports[0]] = neighbours
			if got := places(mapOf([]Host{host}).Record()); got != want {
				t.Errorf("%v gives %q, not %q", neighbours, got, want)
			}
			if direct := mapOf([]Host{host}).Record().BackToBack; (len(direct) > 0) != (want == "" && len(neighbours) == 1) {
				t.Errorf("%v puts %v back to back", neighbours, direct)
			}
		}
	}
}

func TestABatchKeepsWhatEarlierOnesFound(t *testing.T) {
	hosts, subnet := recordedFabric(t)
	earlier, later := mapOf(hosts[2:], subnet).Record(), mapOf(hosts[:2], subnet).Record()
	Merge(later, earlier)
	if diff := cmp.Diff(mapOf(hosts, subnet).Record(), later); diff != "" {
		t.Error(diff)
	}
}
