package port

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/tasks/host/standin"
)

// runner runs rdma_port on one host.
type runner struct {
	t *testing.T
	*module.Host
}

func (r runner) run(arguments string, changed bool, warnings ...string) {
	r.t.Helper()
	result, err := moduletest.Run(r.t, Module(), r.Host, arguments)
	if err != nil || result.Changed != changed || !slices.EqualFunc(result.Warnings, warnings, strings.Contains) {
		r.t.Errorf("%s: %s: changed %v, warnings %q, error %v; want %v and %q", r.Name, arguments, result.Changed, result.Warnings, err, changed, warnings)
	}
}

func (r runner) fails(arguments, want string) {
	r.t.Helper()
	if _, err := moduletest.Run(r.t, Module(), r.Host, arguments); err == nil || !strings.Contains(err.Error(), want) {
		r.t.Errorf("%s: %s: error %v, want %q", r.Name, arguments, err, want)
	}
}

// newPortHost has a host whose ibportstate and ip change nothing.
func newPortHost(t *testing.T) (runner, standin.Machine) {
	t.Helper()
	root := t.TempDir()
	files := map[string]string{
		"proc/77/comm": "slurmstepd", "proc/77/cmdline": "slurmstepd: [4242.0]",
		"sys/class/infiniband_mad/abi_version": "5",
		"sys/class/net/eth1/flags":             "0x1003", "sys/class/infiniband/nocarrier/device/net/eth1/dev_port": "0",
		"sys/class/net/eth2/flags": "0x1002", "sys/class/infiniband/shut/parent": "eth2",
		"sys/class/infiniband/vf/device/physfn": "",
	}
	for device, states := range map[string][3]string{
		"up": {"InfiniBand", "4: ACTIVE", "5: LinkUp"}, "alone": {"InfiniBand", "2: INIT", "5: LinkUp"},
		"bare": {"InfiniBand", "1: DOWN", "2: Polling"}, "off": {"InfiniBand", "1: DOWN", "3: Disabled"},
		"training": {"InfiniBand", "1: DOWN", "4: PortConfigurationTraining"}, "vf": {"InfiniBand", "1: DOWN", "2: Polling"},
		"nocarrier": {"Ethernet", "1: DOWN", "3: Disabled"}, "shut": {"Ethernet", "1: DOWN", "3: Disabled"}, "mute": {},
	} {
		for i, name := range []string{"link_layer", "state", "phys_state"} {
			files["sys/class/infiniband/"+device+"/ports/1/"+name] = states[i]
		}
	}
	for name, text := range files {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	machine := standin.New(t, map[string]string{"ibportstate": "", "ip": ""})
	machine.Variables = moduletest.Variables(value.NewDict("rdma_sysroot", root))
	machine.Environment = append(machine.Environment, "SSH_CONNECTION=")
	return runner{t, machine.Host}, machine
}

func TestATimeoutSaysWhy(t *testing.T) {
	t.Parallel()
	r, _ := newPortHost(t)
	r.run("{devices: up}", false)
	r.fails("{timeout: 1, devices: [up, alone, bare/1]}",
		"after 1 s, alone/1 has a link but no subnet manager (INIT); bare/1 has no link (Polling): no cable")
	r.CheckMode = true
	r.run("{}", false, "no subnet manager", "no cable", "mute/1 cannot be read", "no carrier on eth1",
		"off/1 is disabled", "shut/1 is disabled", "does not finish training")
}

func TestPortsAreSwitchedOnlyIfSafeAndReadBack(t *testing.T) {
	t.Parallel()
	r, machine := newPortHost(t)
	r.fails("{state: disabled}", "needs devices")
	r.fails("{devices: up/2}", `no "up/2"`)
	r.fails("{devices: mute, state: enabled}", "cannot be switched")
	r.fails("{devices: [up, bare], state: reset}", "refusing to reset up/1: Slurm jobs are running (4242)")
	r.run("{devices: [off/1, shut], state: disabled}", false, "next reboot")
	r.run("{devices: [bare, nocarrier], state: enabled, wait: false}", false)
	r.CheckMode = true
	r.run("{devices: up, state: disabled, force: true}", true, "next reboot")
	r.CheckMode = false
	r.fails("{devices: bare, state: disabled, timeout: 1}", "bare/1 is still not disabled")
	r.fails("{devices: [off/1, shut], state: enabled, wait: false, timeout: 1}", "off/1 is still disabled; shut/1 is still disabled")
	want := []string{"ibportstate -C bare -P 1 -D 0 1 disable", "ibportstate -C off -P 1 -D 0 1 enable", "ip link set dev eth2 up"}
	if diff := cmp.Diff(want, machine.Calls("ibportstate", "set")); diff != "" {
		t.Errorf("calls (-want +got):\n%s", diff)
	}
}
