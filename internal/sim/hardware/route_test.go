package hardware

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"
	"time"
)

// racks returns the ports of two leaves that have four hosts and four uplinks each.
func racks(t *testing.T, card Card, adaptive bool, faults ...Fault) (ports []*Port) {
	t.Helper()
	machines, err := Description{Hosts: Alike(8, card), Layout: Layout{4, 4, adaptive}, Faults: faults}.Build()
	if err != nil {
		t.Fatal(err)
	}
	return slices.Collect(portsOf(machines))
}

// across has each port of one leaf and its peers on the other send to each other: first those of leaf1.
func across(ports []*Port) (tests []Test) {
	for i, port := range ports {
		tests = append(tests, Test{Sender: port, Receiver: ports[(i+4)%8]})
	}
	return tests
}

func TestFaultsBetweenSwitches(t *testing.T) {
	for _, c := range []struct {
		fault    Fault
		adaptive bool
		want     string
	}{
		{Fault{Kind: SlowUplink, At: "node05"}, false, "[79 197 197 197 79 197 197 197]"},
		{Fault{Kind: SlowUplinkSend, At: "leaf2/34", Share: 0.5}, false, "[197 197 197 197 98 197 197 197]"},
		{Fault{Kind: SlowUplinkSend, At: "spine2/3", Share: 0.5}, false, "[98 197 197 197 197 197 197 197]"},
		{Fault{Kind: SlowUplinkReceive, At: "leaf2/34", Share: 0.5}, false, "[98 197 197 197 197 197 197 197]"},
		{Fault{Kind: DeadUplink, At: "leaf1/34"}, false, "[0 197 197 197 0 197 197 197]"},
		{Fault{Kind: UplinkDown, At: "leaf1/34"}, false, "[98 197 197 98 98 197 98 197]"},
		{Fault{Kind: SlowSpine, At: "leaf1/34"}, false, "[79 197 79 197 79 197 79 197]"},
		{Fault{Kind: SlowUplink, At: "spine2"}, false, "[79 197 79 197 79 197 79 197]"},
		{Fault{Kind: LeafCutOff, At: "leaf2"}, false, "[0 0 0 0 0 0 0 0]"},
		{Fault{Kind: SlowUplinkSend, At: "leaf1/34"}, true, "[167 167 167 167 197 197 197 197]"},
		{Fault{Kind: DeadUplink, At: "leaf1/34"}, true, "[148 148 148 148 148 148 148 148]"},
	} {
		var got []float64
		for _, result := range new(Network).Round(across(racks(t, HDR(), c.adaptive, c.fault))) {
			got = append(got, math.Round(result.Gbps))
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%+v, adaptive %v: got %v, want %s", c.fault, c.adaptive, got, c.want)
		}
	}
}

func TestAcknowledgementsNeedAWayBack(t *testing.T) {
	ports := racks(t, HDR(), false, Fault{Kind: DeadUplink, At: "node01"})
	if !(Test{Sender: ports[0], Receiver: ports[5]}).Path().Broken || (Test{Sender: ports[1], Receiver: ports[5]}).Path().Broken {
		t.Error("only the port behind the dead cable should fail to send")
	}
}

func TestOnlyAFlowLabelKeepsToAPath(t *testing.T) {
	ports, network := racks(t, RoCE100(), false, Fault{Kind: SlowUplink, At: "roce-leaf1/33"}), new(Network)
	seen := func(pairs int, label func(int) int) string {
		rates := map[float64]bool{}
		for i := range 32 {
			test := Test{Sender: ports[0], Receiver: ports[4], QueuePairs: pairs, FlowLabel: label(i)}
			rates[math.Round(network.Round([]Test{test})[0].Gbps)] = true
		}
		return fmt.Sprint(slices.Sorted(maps.Keys(rates)))
	}
	none, each, one := func(int) int { return 0 }, func(i int) int { return i + 1 }, func(int) int { return 7 }
	if got := []string{seen(1, none), seen(8, none), seen(8, each)}; !slices.Equal(got, []string{"[39 97]", "[97]", "[39 97]"}) {
		t.Errorf("one queue pair, eight, and eight with labels got %v", got)
	}
	if got := seen(1, one); got != "[39]" && got != "[97]" {
		t.Errorf("one label got %s", got)
	}
}

func TestCountersShowWhereTrafficWent(t *testing.T) {
	for adaptive, want := range map[bool]string{false: "[0 157 0 0]", true: "[116 46 116 116]"} {
		ports, network := racks(t, HDR(), adaptive, Fault{Kind: SlowUplink, At: "leaf1/34"}), new(Network)
		network.Carry(network.Round(across(ports)[:1])[0].Flow, 2*time.Second)
		var gigabits []float64
		for port := 33; port <= 36; port++ {
			c := network.Counters()[SwitchPort("leaf1", port)]
			if gigabits = append(gigabits, math.Round(float64(c.Sent)*32/1e9)); c.Wait > c.Sent != (port == 34) {
				t.Errorf("adaptive %v: port %d has %+v", adaptive, port, c)
			}
		}
		if fmt.Sprint(gigabits) != want {
			t.Errorf("adaptive %v: got %v, want %s", adaptive, gigabits, want)
		}
	}
}

func TestRoutesChangeOnceTheyAreRead(t *testing.T) {
	ports, network := racks(t, HDR(), false, Fault{Kind: RoutesChange, At: "node01"}), new(Network)
	for turn, want := range []string{"leaf1/34", "leaf1/35"} {
		got := network.Round(across(ports)[:1])[0].Flow.Route[0].Hops[0].From
		if read := network.ReadTables(ports[7]); got != want || read != turn {
			t.Errorf("traffic took %s, not %s, and the tables were of turn %d", got, want, read)
		}
	}
}
