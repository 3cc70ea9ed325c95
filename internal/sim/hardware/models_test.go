package hardware

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func buildModel(t *testing.T, name string, hosts int, faults ...Fault) []*Machine {
	t.Helper()
	model, err := FindModel(name)
	if err != nil {
		t.Fatal(err)
	}
	return build(t, model.Hosts(hosts), faults...)
}

// byRail tests every fabric port of the first host against its peers on the second.
func byRail(machines []*Machine, queuePairs int) []Test {
	var tests []Test
	for i, port := range machines[0].Ports {
		if port.Role == Fabric {
			tests = append(tests, Test{Sender: port, Receiver: machines[1].Ports[i], QueuePairs: queuePairs})
		}
	}
	return tests
}

func TestMachinesHaveTheirRolesAndRates(t *testing.T) {
	for name, want := range map[string]struct {
		roles           string
		alone, together float64
	}{
		"dgx-h100":    {"map[fabric:10 management:1 spare:1]", 394, 394},
		"hgx-a100":    {"map[fabric:8 management:1 spare:1]", 197, 108},
		"hgx-b200":    {"map[fabric:8 internal:4 management:1 spare:1]", 394, 394},
		"connectx8":   {"map[fabric:4 without verbs:16]", 432, 432},
		"cloud-guest": {"map[fabric:8 management:1]", 197, 108},
		"routed-roce": {"map[fabric:8 management:1 spare:1]", 388, 388},
		"broadcom":    {"map[fabric:8]", 388, 388},
		"bond":        {"map[fabric:4]", 388, 388},
	} {
		machines, roles := buildModel(t, name, 2), map[Role]int{}
		for _, port := range slices.Concat(machines[0].Ports, machines[0].Planes) {
			roles[port.Role]++
		}
		tests := byRail(machines, 2)
		results := new(Network).Round(tests)
		alone, together := math.Round(tests[0].Path().Gbps), math.Round(results[0].Gbps)
		if fmt.Sprint(roles) != want.roles || alone != want.alone || together != want.together ||
			slices.ContainsFunc(results, func(r Result) bool { return r.Failure != "" }) {
			t.Errorf("%s: roles %v, %g Gb/s alone and %g together: %+v", name, roles, alone, together, results)
		}
	}
}

func TestMachinesShowWhatTheKernelWould(t *testing.T) {
	const ib, absent = "class/infiniband/", "absent"
	for _, c := range []struct {
		model string
		fault FaultKind
		want  map[string]string
	}{
		{"dgx-h100", DeadLeaf, map[string]string{
			ib + "mlx5_0/ports/1/phys_state": "2: Polling", ib + "mlx5_8/ports/1/phys_state": "3: Disabled",
			ib + "mlx5_2/ports/1/link_layer": "Ethernet", "class/net/ibp220s0/device/infiniband/mlx5_11/hca_type": "MT4129",
		}},
		{"hgx-a100", PCIeUplink, map[string]string{
			ib + "mlx5_1/device/current_link_width": "16", ib + "mlx5_1/device/../current_link_width": "16",
			ib + "mlx5_1/device/../../current_link_width": "4", ib + "mlx5_0/device/../../../current_link_width": "4",
			ib + "mlx5_0/device/../../0000:0b:08.0/0000:0e:00.0/class": "0x020700",
		}},
		{"hgx-b200", HalfWidth, map[string]string{
			ib + "mlx5_3/board_id": "NVD0000000079", ib + "mlx5_3/ports/1/rate": "100 Gb/sec (2X HDR)", ib + "mlx5_4/ports/1/rate": "200 Gb/sec (2X NDR)",
		}},
		{"connectx8", LimitedPKey, map[string]string{
			ib + "mlx5_0/device/current_link_speed": "64.0 GT/s PCIe", ib + "mlx5_0/device/../../current_link_speed": "32.0 GT/s PCIe",
			ib + "smi0/ports/4/rate": "200 Gb/sec (1X XDR)", "class/infiniband_verbs/uverbs4/ibdev": absent,
			ib + "mlx5_0/ports/1/pkeys/0": "0x7fff", ib + "mlx5_0/ports/1/pkeys/1": "0x8001",
		}},
		{"cloud-guest", PCIeUplink, map[string]string{
			ib + "mlx5_ib0/device/current_link_width": "0", ib + "mlx5_ib0/device/../max_link_width": absent, "bus/pci/devices/0108:00:00.0/device": "0x101c",
		}},
		{"broadcom", Lossy, map[string]string{
			ib + "bnxt_re0/ports/1/rate": "100 Gb/sec (4X EDR)", "class/net/enp24s0np0/speed": "400000", ib + "bnxt_re0/board_id": absent,
			ib + "bnxt_re0/ports/1/hw_counters/oos_drop_count": "0",
		}},
		{"bond", BondMemberDown, map[string]string{
			ib + "rocep24s0f0/ports/1/state": "4: ACTIVE", ib + "rocep24s0f0/ports/1/gid_attrs/ndevs/3": "bond0", "class/net/bond0/speed": "200000",
			"class/net/enp24s0f1np1/master/bonding/slaves": "enp24s0f0np0 enp24s0f1np1", "class/net/enp24s0f1np1/operstate": "down",
		}},
	} {
		sys := t.TempDir()
		if err := buildModel(t, c.model, 1, Fault{Kind: c.fault, At: Everywhere})[0].WriteSysfs(sys); err != nil {
			t.Fatal(err)
		}
		for path, want := range c.want {
			text, err := os.ReadFile(sys + "/" + path)
			if err != nil {
				text = []byte(absent + "\n")
			}
			if string(text) != want+"\n" {
				t.Errorf("%s: %s: got %q, want %q", c.model, path, text, want)
			}
		}
	}
}

func TestEveryFaultStrikesEachMachineOrHasNoMeaning(t *testing.T) {
	for _, kind := range Kinds() {
		planted, hosts := 0, 2
		if kind.OnCable() || kind == TablesTruncated || kind == RoutesChange {
			hosts += HostsPerRack
		}
		for _, model := range Models() {
			machines, err := Description{Hosts: model.Hosts(hosts), Faults: []Fault{{Kind: kind, At: "node02"}}}.Build()
			if errors.Is(err, ErrNoMeaning) {
				continue
			} else if err != nil {
				t.Fatalf("%s: %v", model.Name, err)
			}
			planted++
			struck := machines[1]
			for _, port := range slices.Concat(struck.Ports, struck.Idle) {
				if port.Role == Fabric && !kind.OnHost() && !slices.Equal(port.Faults, []FaultKind{kind}) && kind != PCIeUplink {
					t.Errorf("%s: %s has the faults %v, want %s", model.Name, port.ID(), port.Faults, kind)
				}
			}
			for _, port := range struck.Ports {
				if err := port.Card.check(); err != nil {
					t.Errorf("%s with %s: %v", model.Name, kind, err)
				}
			}
		}
		if planted == 0 {
			t.Errorf("%s has a meaning on no machine", kind)
		}
	}
}

func TestFaultsReachAsFarAsThePartThatBroke(t *testing.T) {
	for fault, want := range map[Fault]string{
		{Kind: Slow, At: "all/mlx5_3/1"}:          "node01/mlx5_3/1 node02/mlx5_3/1",
		{Kind: DeadLeaf, At: "node01/mlx5_3/1"}:   "node01/mlx5_3/1 node02/mlx5_3/1",
		{Kind: PCIeUplink, At: "node02/mlx5_3/1"}: "node02/mlx5_2/1 node02/mlx5_3/1",
		{Kind: PCIeX8, At: "node02/mlx5_8/1"}:     "node02/mlx5_8/1 node02/mlx5_9/1",
	} {
		var struck []string
		for port := range portsOf(buildModel(t, "hgx-a100", 2, fault)) {
			if len(port.Faults) > 0 {
				struck = append(struck, port.ID())
			}
		}
		if got := strings.Join(struck, " "); got != want {
			t.Errorf("%+v struck %s", fault, got)
		}
	}
}

func TestWhatATestGets(t *testing.T) {
	on := func(kind FaultKind, at string) []Fault { return []Fault{{Kind: kind, At: at}} }
	for _, c := range []struct {
		model  string
		faults []Fault
		to     int
		test   Test
		want   string
	}{
		{model: "hgx-b200", want: "retries exceeded"},
		{model: "routed-roce", to: 3, want: "retries exceeded"},
		{model: "dgx-h100", to: 1, want: "retries exceeded"},
		{model: "dgx-h100", to: 3, want: "394"},
		{model: "bond", want: "194"},
		{model: "bond", faults: on(BondMemberDown, "node02"), test: Test{QueuePairs: 8}, want: "194"},
		{model: "broadcom", faults: on(RoCE25, "node01"), want: "24"},
		{model: "hgx-a100", faults: on(LowRate, Everywhere), want: "31"},
		{model: "cloud-guest", faults: on(PCIeUplink, "node01"), want: "54"},
		{model: "dgx-h100", faults: on(OwnSubnetManager, "node01"), want: "retries exceeded"},
		{model: "dgx-h100", faults: on(LimitedPKey, "node01"), want: "394"},
		{model: "dgx-h100", faults: on(LimitedPKey, Everywhere), want: "retries exceeded"},
		{model: "dgx-h100", faults: on(LimitedPKey, Everywhere), test: Test{SenderKey: 1, ReceiverKey: 1}, want: "394"},
		{model: "dgx-h100", faults: on(OrdinaryMemlock, "node01"), test: Test{SizeBytes: 1 << 20, QueuePairs: 2}, want: "394"},
		{model: "dgx-h100", faults: on(OrdinaryMemlock, "node01"), test: Test{SizeBytes: 1 << 20, QueuePairs: 4}, want: "no memory region"},
		{model: "dgx-h100", faults: on(VerbsRefused, "node02"), want: "no device"},
		{model: "dgx-h100", faults: on(NoQueuePair, "node02"), want: "no queue pair"},
	} {
		machines := buildModel(t, c.model, 2, c.faults...)
		c.test.Sender, c.test.Receiver = machines[0].Ports[0], machines[1].Ports[c.to]
		result := new(Network).Round([]Test{c.test})[0]
		if got := string(result.Failure); got != c.want && fmt.Sprint(math.Round(result.Gbps)) != c.want {
			t.Errorf("%s with %v, to port %d: got %+v, want %s", c.model, c.faults, c.to, result, c.want)
		}
	}
}

func TestAnIntermittentPortFailsWithTwoPartnersAndThenPasses(t *testing.T) {
	machines := build(t, Alike(3, HDR()), Fault{Kind: Intermittent, At: "node01"})
	var network Network
	var failed []bool
	for _, partner := range []int{1, 1, 2, 2, 1} {
		failed = append(failed, network.Meet(machines[0].Ports[0], machines[partner].Ports[0]).Stumbles)
	}
	if !slices.Equal(failed, []bool{true, true, true, false, false}) {
		t.Errorf("failed: %v", failed)
	}
}

func TestBurntFirmwareOutlivesFaults(t *testing.T) {
	for _, kind := range []FaultKind{ACSOn, CardGone, NoDriver, OldFirmware} {
		sound, broken := build(t, Alike(1, HDR()))[0], build(t, Alike(1, HDR()), Fault{Kind: kind, At: "node01"})[0]
		sys, written := t.TempDir(), Written{}
		firmware := filepath.Join(sys, "class/infiniband/mlx5_0/fw_ver")
		err := errors.Join(sound.WriteSysfs(sys), os.WriteFile(firmware, []byte("20.43.1014\n"), 0o644), broken.RedrawSysfs(sys, sound, written))
		during, _ := os.ReadFile(firmware)
		err = errors.Join(err, sound.RedrawSysfs(sys, broken, written))
		if after, _ := os.ReadFile(firmware); err != nil || string(after) != "20.43.1014\n" || (kind == ACSOn) != (string(during) == string(after)) {
			t.Errorf("%s: firmware %q and then %q, error %v", kind, during, after, err)
		}
	}
}
