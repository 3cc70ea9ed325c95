package report

import (
	"testing"

	"rdmarun/internal/record"
	"rdmarun/report/reporttest"
)

func TestVerdictTellsOfTheLinks(t *testing.T) {
	tree := func() *reporttest.Cluster {
		return reporttest.FatTree(reporttest.Tree{Pods: 1, Leaves: 3, Spines: 2, Parallel: 1})
	}
	idle, mixed := tree(), tree()
	idle.Tests = nil
	mixed.Measure(4, "other/mlx5_0/1", mixed.Port(0, 0), 190)
	mixed.Tests[len(mixed.Tests)-1].Sample = true
	for want, c := range map[string]*reporttest.Cluster{
		"PASS: no fault found on the 3 ports measured; 6 of 6 links between switches proved":                                            tree(),
		"PASS: no fault found on the 3 ports measured; 4 of 6 links between switches proved; 2 links not proved: " + reporttest.NoRoute: tree().Unrouted(1, 3),
		"PASS: no fault found on the 4 ports measured; 6 of 6 links between switches proved, others are unknown, and 1 sample ran":      mixed,
		"PASS: no fault found on the 4 ports measured; links between switches are unknown, and 8 samples ran":                           reporttest.Sampled(),
		"PASS: no fault found on the 2 ports measured; links between switches are unknown, and no sample ran":                           reporttest.NewCluster(2, 1),
		"PASS: no fault found on the 2 ports measured":                                                                                  reporttest.NewCluster(2, 1).OnOneSwitch(),
		"PASS: the tasks passed on 3 hosts; the fabric was not measured":                                                                idle,
		"FAIL: 1 fault found: bad link between switches (spine2 port 1 → leaf1 port 3); 5 of 6 links between switches proved":           tree().SlowLinks(1, 1),
		"FAIL: 1 fault found: bad link between switches (switch spine2, on 3 links); 3 of 6 links between switches proved":              tree().SlowSwitch("spine2"),
	} {
		if got := VerdictLine(c.Concluded()); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAFindingOnLinksNamesBothEnds(t *testing.T) {
	ends := []record.Attachment{{Switch: "a", SwitchPort: "1"}, {Switch: "s", SwitchPort: "2"}, {Switch: "s", SwitchPort: "3"}, {Switch: "b", SwitchPort: "4"}}
	for want, f := range map[string]record.Finding{
		"a port 1 ↔ s port 2": {SwitchPorts: ends[:2]},
		"a port 1 → s port 2": {SwitchPorts: ends[:2], Directions: []string{"a port 1"}},
		"s port 2 → a port 1": {SwitchPorts: ends[:2], Directions: []string{"s port 2"}},
		"s port 3 ↔ b port 4": {SwitchPorts: ends[2:], Directions: []string{"s port 3", "b port 4"}},
		"one of these links: a port 1 → s port 2, s port 3 → b port 4": {SwitchPorts: ends, Directions: []string{"a port 1", "s port 3"}, Undecided: true},
		"switch s, on 2 links":      {SwitchPorts: ends, Switches: []string{"s"}},
		"switch a or s, on 2 links": {SwitchPorts: ends, Switches: []string{"a", "s"}, Undecided: true},
		"a path between a and b":    {Switches: []string{"a", "b"}},
		"a path to or from a":       {Switches: []string{"a"}},
		"a port 1":                  {SwitchPorts: ends[:1]},
		"no culprit named":          {},
	} {
		if got := CulpritText(f); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
