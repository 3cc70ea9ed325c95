package perftest

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"rdmarun/internal/module"
	"rdmarun/internal/sim/hardware"
)

func TestPartners(t *testing.T) {
	t.Parallel()
	fault := func(kind hardware.FaultKind, at string) []hardware.Fault {
		return []hardware.Fault{{Kind: kind, At: at}}
	}
	const all = "[node01, node02, node03, node04, node05, node06, node07]"
	for name, c := range map[string]struct {
		faults                       []hardware.Fault
		partners, want, took, failed string
	}{
		"sound":       {nil, all, "", "node03 node04 node05", ""},
		"unreachable": {fault(hardware.Unreachable, "node03"), all, "", "node04 node05 node06", ""},
		"port down":   {fault(hardware.PortDown, "node04/mlx5_0/1"), all, "", "node03 node05 node06", ""},
		"bad partner": {fault(hardware.SlowReceive, "node03/mlx5_0/1"), all, "fail low_bandwidth node03/mlx5_0/1", "node03 node04 node05", ""},
		"bad member":  {fault(hardware.SlowReceive, "node02/mlx5_0/1"), all, "fail low_bandwidth node02/mlx5_0/1", "node03 node04 node05", "node02"},
		"none":        {nil, "[node01, nowhere]", "untested node01; untested node02; short", "", "node01 node02"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hosts := simulate(t, hardware.Alike(7, hardware.HDR()), c.faults...)
			reach := func(name string) (*module.Host, error) {
				if i := slices.IndexFunc(hosts, func(h *module.Host) bool { return h.Name == name }); i >= 0 {
					return hosts[i], nil
				}
				return nil, errors.New("not in the inventory")
			}
			result := task{arguments: "{duration: 1, fatal: true, partners: " + c.partners + "}", fleet: module.Fleet{Reach: reach}}.run(t.Context(), t, hosts[:2])
			expect(t, result.Update, c.want)
			var failed []string
			for i, outcome := range result.Hosts {
				if outcome.Err != nil {
					failed = append(failed, hosts[i].Name)
				}
			}
			took := slices.Sorted(maps.Keys(result.Update.Ports))[2:]
			if strings.Join(took, " ") != c.took || strings.Join(failed, " ") != c.failed {
				t.Errorf("took %v, and %v failed", took, failed)
			}
		})
	}
}

func TestABusyPartnerIsLeftAlone(t *testing.T) {
	t.Parallel()
	fixtures := roceHosts(t, 2)
	fixtures[1].write("proc/77", "comm", "slurmstepd", "cmdline", "slurmstepd: [12.0]")
	reach := func(string) (*module.Host, error) { return fixtures[1].Host, nil }
	result := task{arguments: "partners: [n2]", fleet: module.Fleet{Reach: reach}}.run(t.Context(), t, hostsOf(fixtures[:1]))
	expect(t, result.Update, "untested n1; short")
}
