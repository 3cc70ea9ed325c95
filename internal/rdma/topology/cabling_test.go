package topology

import (
	"fmt"
	"strings"
	"testing"

	"rdmarun/internal/rdma"
	"rdmarun/internal/text/source"
)

func TestCablesAreHeldToThePlan(t *testing.T) {
	m := mapOf(recordedFabric(t))
	check := func(plan string, want ...string) {
		t.Helper()
		findings, _ := m.planFindings(planOf(t, plan))
		expect(t, findings, want...)
	}
	check("\ufeffHost,Device,Switch,Port\r\n# rack 1\nnode[1-2], mlx5_0, leaf1, [01-02]\r\n\nnode[3:4],mlx5_0/1,\"MF0;leaf2:MQM8700/U1\",\nleaf[1-2],7,0x800,[1-2]\n")
	for _, heading := range []string{`"host","device","switch","port"`, "from , port , to , port"} {
		if plan := planOf(t, heading+"\nnode1,mlx5_0,leaf1,1"); len(plan) != 1 {
			t.Errorf("%s was read as a cable", heading)
		}
	}
	check("node1,mlx5_0,leaf1,2\nnode3,mlx5_0,leaf1",
		"fail miscabled [node1] node1/mlx5_0/1: the port is on leaf1 port 1, where the plan has leaf1 port 2",
		"fail miscabled [node3] node3/mlx5_0/1: the port is on leaf2 port 1, where the plan has leaf1")
	check("leaf1,7,0x900,1\n0x900,1,leaf1,7\nleaf1,6,0x800,3\nleaf2,2,0x800,4",
		"fail miscabled [] leaf1 port 7 leads to "+spine1+" port 1, where the plan has "+spine2+" port 1",
		"fail switch_link [] leaf1 port 6 is down, where the plan has a link to "+spine1+" port 3",
		"fail miscabled [] leaf2 port 2 leads to node4/mlx5_0/1, where the plan has "+spine1+" port 4")
}

func TestAPlanThatCannotBeCheckedAccusesNobody(t *testing.T) {
	findings, _ := mapOf(recordedFabric(t)).planFindings(planOf(t,
		"node1,mlx5_0,laef1,1\nnode2,mlx5_7,leaf1,2\nnode9,mlx5_0,leaf1,3\nleaf1,7,Quantum Mellanox Technologies,1\nleaf1,99,leaf2,99"))
	expect(t, findings, "warn plan_unchecked [] 5 cables of the plan could not be checked")
	expectEvidence(t, findings, "plan.csv:1: node1/mlx5_0/1 is on leaf1 port 1, and nothing called laef1 was seen",
		"plan.csv:2: mlx5_7 names 0 ports of node2", "plan.csv:3: nothing called node9", "plan.csv:4: several switches", "plan.csv:5: nothing is known of leaf1 port 99")
}

func TestBadPlansGetPlaceAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"# none":                            "plan.csv: the plan lists no cable",
		"\nnode1 mlx5_0 leaf1 1":            "plan.csv:2: found 1 column:",
		"node1,mlx5_0,caf\xe9,1":            "plan.csv:1:17: the byte 0xe9 is not UTF-8",
		"node1,,leaf1,1":                    "plan.csv:1: column 2 is empty",
		"node[1-4],mlx5_0,leaf1,[1-3]":      "plan.csv:1: the range in column 4 has 3 entries, and another has 4",
		"node[1-4],mlx5_0,leaf1,1":          "plan.csv:1: port 1 of leaf1 already has a cable, on line 1",
		"n,mlx5_0,leaf1,1\nn,mlx5_0,leaf2,": "plan.csv:2: port mlx5_0 of n already has a cable, on line 1",
		"node[1-,mlx5_0,leaf1":              "plan.csv:1: ",
		`node1,"mlx5_0,leaf1`:               "plan.csv:1: extraneous or missing",
	} {
		if _, err := ParsePlan(&source.File{Path: "plan.csv", Text: text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// cabled returns hosts n0, n1 and so on, whose ports hear the switches that leafOf names.
func cabled(hosts, rails int, leafOf func(host, rail int) int) *Map {
	var all []Host
	for h := range hosts {
		var ports []*rdma.Port
		for rail := range rails {
			ports = append(ports, &rdma.Port{Host: fmt.Sprint("n", h), Device: fmt.Sprint("mlx5_", rail), Number: 1})
		}
		host := hostWith(ports...)
		for rail, port := range ports {
			leaf := fmt.Sprint("leaf", leafOf(h, rail))
			host.Neighbours[port] = []Neighbour{{ChassisID: "id of " + leaf, Name: leaf, Port: fmt.Sprint(h)}}
		}
		all = append(all, host)
	}
	return mapOf(all)
}

func TestSwappedRailsAreSuspected(t *testing.T) {
	m := cabled(16, 4, func(host, rail int) int {
		if host == 3 && rail < 2 {
			rail = 1 - rail
		}
		return host/8*4 + rail
	})
	second := "warn miscabled [n3] n3/mlx5_1/1: the port is on leaf0, a switch of the rail mlx5_0/1; a misplaced cable is suspected"
	expect(t, m.Findings(nil), second, "warn miscabled [n3] n3/mlx5_0/1: the port is on leaf1, a switch of the rail mlx5_1/1; a misplaced cable is suspected")
	expect(t, m.Findings(planOf(t, "n3,mlx5_0,leaf1")), second)
}

func TestSoundDesignsAreNeverAccused(t *testing.T) {
	for hosts := 1; hosts <= 40; hosts++ {
		for rails := 1; rails <= 8; rails++ {
			for name, leafOf := range map[string]func(host, rail int) int{
				"a leaf a rack":           func(host, _ int) int { return host / 6 },
				"a leaf a rail":           func(host, rail int) int { return host/16*rails + rail },
				"two rails a leaf":        func(_, rail int) int { return rail / 2 },
				"rails in turn":           func(host, rail int) int { return (host + rail) % rails },
				"leaves filled in order":  func(host, rail int) int { return (host*rails + rail) / 18 },
				"a rack beside the rails": func(host, rail int) int { return map[bool]int{true: rail, false: 99}[host < 32] },
			} {
				if findings := cabled(hosts, rails, leafOf).Findings(nil); len(findings) > 0 {
					t.Errorf("%s, %d hosts of %d ports: %s", name, hosts, rails, findings[0].Summary)
				}
			}
		}
	}
}
