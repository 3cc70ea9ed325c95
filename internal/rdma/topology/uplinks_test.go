package topology

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
)

// withUplinks builds a subnet. Each leaf is written as its number of hosts, and then a letter for each cable to the spine of that name.
func withUplinks(leaves ...string) *Subnet {
	s := &Subnet{Nodes: map[GUID]*Node{}}
	link := func(a, b *Node) {
		s.Nodes[a.GUID], s.Nodes[b.GUID] = a, b
		s.Links = append(s.Links, Link{Ends: [2]End{{a.GUID, len(s.Links)}, {b.GUID, len(s.Links)}}})
	}
	for i, text := range leaves {
		leaf := &Node{GUID: GUID(1000 + i), IsSwitch: true, Description: fmt.Sprint("leaf", i+1)}
		hosts, spines, _ := strings.Cut(text, " ")
		for range number(hosts) {
			link(leaf, &Node{GUID: GUID(10000 + len(s.Links))})
		}
		for _, spine := range spines {
			link(leaf, &Node{GUID: GUID(spine), IsSwitch: true, Description: string(spine)})
		}
	}
	return s
}

func TestUnevenUplinks(t *testing.T) {
	const full, other = "8 AABBCCDD", "8 EEFFGG"
	for name, c := range map[string]struct {
		leaves []string
		want   string
	}{
		"even":                {[]string{full, full, full}, ""},
		"a cable short":       {[]string{full, full, "8 AABBCCD"}, "leaf3 has 7 uplinks where its peers have 8"},
		"one of two leaves":   {[]string{"8 AB", "8 A"}, "leaf2 has 1 uplink where its peers have 2, and no link to B, which its peers reach"},
		"a spine missed":      {[]string{full, full, "8 AABBCCCC"}, "leaf3 has no link to D, which its peers reach"},
		"pods":                {[]string{full, full, full, other, other}, ""},
		"half filled":         {[]string{full, full, "4 ABCD"}, ""},
		"half cabled":         {[]string{full, full, "8 ABCD"}, "leaf3 has 4 uplinks where its peers have 8"},
		"one has more":        {[]string{full, full, full, "8 AAABBBCCCDDD"}, ""},
		"two kinds":           {[]string{full, full, "8 ABCD", "8 ABCD", "8 ABCD"}, ""},
		"on one spine by use": {[]string{full, full, full, "2 A"}, ""},
		"many":                {append(slices.Repeat([]string{full}, 6), slices.Repeat([]string{"8 AABBCCD"}, 4)...), "4 leaves lack uplinks that their peers have"},
	} {
		subnet := withUplinks(c.leaves...)
		got := lists.Map(FoldUplinks(mapOf(nil, subnet).uplinkFindings(subnet)), func(f record.Finding) string { return f.Summary })
		if strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestALinkThatIsActiveIsNotKnownToBeGone(t *testing.T) {
	for state, want := range map[string]record.Severity{"Active": record.SeverityWarn, "Down": record.SeverityFail} {
		subnet := withUplinks("1 A")
		subnet.States = map[End]PortState{{1000, 9}: {State: state}}
		gone := record.Finding{Severity: record.SeverityFail, Missing: true, SwitchPorts: []record.Attachment{{Switch: "leaf1", SwitchPort: "9"}, {Switch: "B", SwitchPort: "1"}}}
		if got := mapOf(nil, subnet).DoubtGone([]record.Finding{gone})[0].Severity; got != want {
			t.Errorf("%s: got %s", state, got)
		}
	}
}

func TestPartnersComeFromEachMembersSwitchFirst(t *testing.T) {
	attached := map[string]record.Attachment{}
	for host := range strings.FieldsSeq("a1 a2 a3 b1 b2 b3 c1 d1") {
		attached[host+"/d/1"] = record.Attachment{Switch: host[:1]}
	}
	hosts := strings.Fields("unknown d1 c1 a2 a3 b2 b3")
	hosts = NearnessOf(attached, Neighbours{"a": {"spine"}, "spine": {"c", "core"}, "core": {"d"}}).Order(hosts, []string{"a1", "b1"})
	if got := strings.Join(hosts, " "); got != "a2 b2 a3 b3 c1 d1 unknown" {
		t.Error(got)
	}
}
