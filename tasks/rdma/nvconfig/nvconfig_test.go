package nvconfig

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/mellanox"
	"rdmarun/internal/sim/simtest"
	"rdmarun/transport"
)

// rig is a simulated host with a dual-port card, and a proc that tests can write.
type rig struct {
	*module.Host
	t   *testing.T
	sim *sim.Host
}

func newRig(t *testing.T, setup mellanox.Setup) rig {
	t.Helper()
	card := hardware.HDR()
	card.DualPort = true
	cluster := simtest.Start(t, sim.Options{Hosts: hardware.Alike(1, card), Vendor: setup})
	r := rig{t: t, sim: cluster.Hosts()[0]}
	r.Host = moduletest.HostAt(t, r.sim.Name(), cluster.Target(r.sim))
	r.Variables = moduletest.Variables(value.NewDict("rdma_sysroot", "/srv/root"))
	r.sh("mkdir -p /srv/root/proc/sys/kernel/random /srv/root/proc/net && echo Iface >/srv/root/proc/net/route")
	r.sh("ln -s /sys /srv/root && echo first >/srv/root/proc/sys/kernel/random/boot_id")
	return r
}

func (r rig) sh(script string) { simtest.Run(r.t, r.sim, script) }

func (r rig) program(name, script string) {
	r.sh("printf '%s\\n' " + transport.Quote("#!/bin/sh\n"+script) + " >/usr/local/sbin/" + name + " && chmod +x /usr/local/sbin/" + name)
}

func (r rig) run(arguments string, changed bool, warnings ...string) module.Result {
	r.t.Helper()
	result, err := moduletest.Run(r.t, Module(), r.Host, arguments)
	if err != nil || result.Changed != changed || !slices.EqualFunc(result.Warnings, warnings, strings.Contains) {
		r.t.Fatalf("%s: changed %v, warnings %q, error %v; want %v and %q", arguments, result.Changed, result.Warnings, err, changed, warnings)
	}
	return result
}

func (r rig) fails(arguments, want string) {
	r.t.Helper()
	if _, err := moduletest.Run(r.t, Module(), r.Host, arguments); err == nil || !strings.Contains(err.Error(), want) {
		r.t.Errorf("%s: error %v, want %q", arguments, err, want)
	}
}

// changes checks the calls that were not queries or rehearsals, without their device.
func (r rig) changes(want ...string) {
	r.t.Helper()
	var got []string
	for _, call := range r.sim.Vendor().Calls() {
		if before, after, ok := strings.Cut(call, " -y "); ok {
			got = append(got, strings.Fields(before)[0]+" "+after)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		r.t.Errorf("changes (-want +got):\n%s", diff)
	}
}

func TestACardIsSetOnceAndActivatedLater(t *testing.T) {
	t.Parallel()
	r := newRig(t, mellanox.Setup{})
	const task, pending = "{link_type: ethernet, sriov_vfs: 8, settings: {LINK_TYPE_P1: ib}", "only after a reset"
	const set = "mstconfig set LINK_TYPE_P2=ETH SRIOV_EN=1 NUM_OF_VFS=8"
	r.CheckMode = true
	diff := r.run(task+"}", true, pending).Diffs[0]
	if want := "LINK_TYPE_P2: current IB(1), next boot ETH\n"; !strings.Contains(diff.After, want) {
		t.Errorf("the diff lacks %q: %+v", want, diff)
	}
	r.changes()

	r.CheckMode = false
	r.run(task+"}", true, pending)
	waiting := value.JSON(r.run(task+"}", false, pending).Values, "")
	r.changes(set)
	r.run(task+", activate: reset}", true)
	active := value.JSON(r.run(task+", activate: reset}", false).Values, "")
	r.changes(set, "mstfwreset -l 3 reset")
	for values, wants := range map[string][]string{
		waiting: {`"NUM_OF_VFS":{"current":"0","next_boot":"8"}`, `"reset_required":true`},
		active:  {`"LINK_TYPE_P2":{"current":"ETH(2)","next_boot":"ETH(2)"}`, `"reset_required":false`},
	} {
		for _, want := range wants {
			if !strings.Contains(strings.ReplaceAll(values, " ", ""), want) {
				t.Errorf("the result lacks %s: %s", want, values)
			}
		}
	}
}

func TestTakingBackAPendingChangeNeedsNoReset(t *testing.T) {
	t.Parallel()
	r := newRig(t, mellanox.Setup{OFED: "24.10-1.1.4.0"})
	r.run("{devices: [mlx5_0, mlx5_1], settings: {SRIOV_EN: true}}", true, "only after a reset")
	r.run("{sriov_vfs: 0, activate: reset}", true)
	r.changes("mlxconfig set SRIOV_EN=1", "mlxconfig set SRIOV_EN=0")
}

func TestActivationByRebootIsReadBack(t *testing.T) {
	t.Parallel()
	r := newRig(t, mellanox.Setup{})
	const newBoot = "echo $$ >/srv/root/proc/sys/kernel/random/boot_id\n"
	r.program("reboot", newBoot)
	r.fails("{sriov_vfs: 2, activate: reboot}", "is still not using SRIOV_EN=1, NUM_OF_VFS=2; it may need a power cycle")
	r.program("reboot", `mstfwreset -d "$(ls /sys/bus/pci/devices | grep '\.1$')" -y reset`+"\n"+newBoot)
	r.run("{sriov_vfs: 2, activate: reboot}", true)
}

func TestASwitchIsSplitByItsPath(t *testing.T) {
	t.Parallel()
	r := newRig(t, mellanox.Setup{Switch: "/dev/mst/SW_MT54000_lid-0x0002"})
	const task = "{devices: /dev/mst/SW_MT54000_lid-0x0002, settings: "
	r.fails(task+"{SPLIT_MODE: SPLIT_4X}}", "Unknown value SPLIT_4X; SPLIT_MODE takes NO_SPLIT_SUPPORT, SPLIT_2X")
	r.fails(task+"{SPLIT_PORT: 1}}", "name its elements")
	r.fails(task+"{'SPLIT_PORT[65]': 1}}", "has no parameter SPLIT_PORT[65]")
	r.run(task+"{SPLIT_MODE: 1, 'SPLIT_PORT[3..4]': split_2x}}", true, "only after a reset")
	r.run(task+"{SPLIT_MODE: SPLIT_2X, 'SPLIT_PORT[4]': 1}}", false, "only after a reset")
	r.changes("mstconfig set SPLIT_MODE=1 SPLIT_PORT[3]=split_2x SPLIT_PORT[4]=split_2x")
}

func TestRefusalsSetNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, mellanox.Setup{})
	for arguments, want := range map[string]string{
		"{}":                                                "give link_type",
		"{settings: {SPLIT_MODE1: 1}}":                      "write SPLIT_MODE: 1, which only a switch has",
		"{settings: {SPLIT_MODE: 1}}":                       "only a switch has it",
		"{settings: {NUM_OF_VF: 1}}":                        `did you mean "NUM_OF_VFS"`,
		"{settings: {LINK_TYPE_P1: 4}}":                     "not one of IB, ETH",
		"{settings: {NUM_OF_VFS: '1 SRIOV_EN=1'}}":          "needs a number",
		"{settings: {'-y': 1}}":                             "is not the name of a parameter",
		"{settings: {DISABLE_SLOT_POWER_LIMITER: true}}":    "voids the warranty",
		"{sriov_vfs: 500}":                                  "does not take",
		"{sriov_vfs: 1, settings: {SRIOV_EN: 0}}":           "settings must not",
		"{sriov_vfs: 1, devices: [mlx5_0, mlx5_7]}":         `no card "mlx5_7"`,
		"{sriov_vfs: 1, devices: [mlx5_0, lid-9]}":          "cannot query device lid-9: Failed to open",
		"{sriov_vfs: 1, devices: [lid-2], activate: reset}": "a switch is never reset",
	} {
		r.fails(arguments, want)
	}

	r.sh(`mkdir /srv/root/proc/77 && cd /srv/root/proc/77 && echo slurmstepd >comm && printf 'slurmstepd: [4242.0]\0' >cmdline`)
	r.fails("{sriov_vfs: 1, activate: reset}", "Slurm jobs are running (4242)")

	r.sh(`mkdir -p /sys/class/net/fabric && ln -s "$(readlink -f /sys/class/infiniband/mlx5_1/device)" /sys/class/net/fabric/device`)
	r.program("ip", `echo "192.0.2.1 dev fabric src 192.0.2.2"`)
	r.Environment = []string{"SSH_CONNECTION=192.0.2.1 4000 192.0.2.2 22"}
	r.fails("{link_type: ethernet}", "it would cut the SSH session")
	r.changes()
	r.run("{link_type: ethernet, force: true}", true, "only after a reset")
}

func TestAValueThatDoesNotStayFails(t *testing.T) {
	t.Parallel()
	r := newRig(t, mellanox.Setup{})
	r.program("mstconfig", `[ "$3" = -y ] || exec /usr/local/bin/mstconfig "$@"`)
	r.fails("{sriov_vfs: 1}", "did not keep SRIOV_EN=1")
}

func TestACardWithOneLinkType(t *testing.T) {
	t.Parallel()
	r := newRig(t, mellanox.Setup{FixedLinkType: true})
	r.run("{link_type: infiniband}", false)
	r.run("{link_type: ethernet}", false, "cannot be set to ethernet")
	r.fails("{link_type: ethernet, devices: mlx5_0}", "cannot be set to ethernet")
}

func TestAHostWithoutTheTool(t *testing.T) {
	t.Parallel()
	r := newRig(t, mellanox.Setup{NoMstflint: true})
	r.fails("{sriov_vfs: 1}", "neither mlxconfig nor mstconfig")
	r.CheckMode = true
	r.run("{sriov_vfs: 1}", false, "neither mlxconfig nor mstconfig")
}

func TestTablesOfEachRelease(t *testing.T) {
	const long = "PCI_SWITCH0_UPSTREAM_PORT_BUS_NUMBER_X"
	for output, want := range map[string]map[string]parameter{
		"Device type:    ConnectX6\nConfigurations:          Default   Current   Next Boot\n" +
			"*RO     NUM_PF_MSIX      63        63        31\n" +
			"        ROCE_CONTROL     DEVICE_DEFAULT(0)DEVICE_DEFAULT(0) ROCE_ENABLE(2)\n" +
			"        " + long + "False(0)  False(0)  True(1)\n" +
			"        SRIOV_EN         N/A       N/A       True(1)\n" +
			"The '*' shows parameters with next value different from default/current value.\n": {
			"NUM_PF_MSIX":  {current: "63", next: "31", readOnly: true},
			"ROCE_CONTROL": {current: "DEVICE_DEFAULT(0)", next: "ROCE_ENABLE(2)"},
			long:           {current: "False(0)", next: "True(1)"},
			"SRIOV_EN":     {next: "True(1)"},
		},
		"Configurations:     Default   Next Boot\n*        LINK_TYPE_P1     VPI(3)    IB(1)\n" +
			"Device Firmware does not support reading current configurations\n": {"LINK_TYPE_P1": {next: "IB(1)"}},
	} {
		got := parseTable(output, settings{{name: long}}).parameters
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(parameter{})); diff != "" {
			t.Errorf("%s\n(-want +got):\n%s", output, diff)
		}
	}
}
