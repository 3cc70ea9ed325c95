// Package port is rdma_port, which switches ports and waits for them.
package port

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/rdma"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/disruption"
	"rdmarun/tasks/host/network"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/sysfs"
	"rdmarun/tasks/host/sysroot"
	"rdmarun/transport"
)

//go:embed control.sh
var controlScript script.File

const (
	stateActive   = "active"
	stateEnabled  = "enabled"
	stateDisabled = "disabled"
	stateReset    = "reset"
)

type portArgs struct {
	Devices []string `arg:"devices" doc:"The ports, as mlx5_0 or mlx5_0/1. Needed to disable or reset; otherwise every port but those of virtual functions."`
	State   string   `arg:"state" default:"active" choices:"active,enabled,disabled,reset" doc:"active only waits. enabled and disabled act if need be. reset takes the link down and up every time."`
	Wait    bool     `arg:"wait" default:"true" doc:"After enabled or reset, wait until the ports are active."`
	Timeout int      `arg:"timeout,seconds" default:"120" min:"1" doc:"Seconds to wait."`
	disruption.Consent
}

func (a portArgs) Validate() error {
	switch {
	case len(a.Devices) == 0 && a.disrupts():
		return fmt.Errorf("state: %s needs devices", a.State)
	case a.State == stateActive && !a.Wait:
		return errors.New("state: active only waits, so with wait: false it would do nothing")
	}
	return nil
}

func (a portArgs) disrupts() bool { return a.State == stateDisabled || a.State == stateReset }

// Module returns rdma_port.
func Module() *module.Module {
	return module.New(module.Info{
		Name:    "rdma_port",
		Summary: "Enable, disable or reset RDMA ports, and wait until they are active.",
		Details: `An InfiniBand port is switched with ibportstate, from infiniband-diags, and a RoCE port through its network interface. Both need root; waiting does not. A port that does not become active fails the task, which tells a missing cable from a missing subnet manager.

Disabling or resetting a port that is up is refused without force on a host with jobs, other RDMA users or the only subnet manager, or if the SSH session runs over it.

A disabled port comes back at the next reboot or driver restart.

The result has ports, a list with name, link_layer, state and physical_state.`,
		Example: `- name: Wait for the fabric
  rdma_port:
    devices: [mlx5_0, mlx5_1]
    state: active`,
	}, planPort)
}

// portTask is rdma_port on one host.
type portTask struct {
	portArgs
	host  *module.Host
	ports []sysfs.Port
}

func planPort(ctx context.Context, host *module.Host, args portArgs) (plan module.Plan, err error) {
	all, err := sysfs.Ports(ctx, host)
	if err != nil {
		return plan, err
	}
	if len(all) == 0 {
		return converge.FailUnlessChecking(host, errNoPorts)
	}
	t := &portTask{portArgs: args, host: host}
	if t.ports, err = t.choose(all); err != nil {
		return plan, err
	}
	t.describe(&plan.Result)
	if t.State == stateDisabled {
		plan.Result.Warnings = []string{"a disabled port comes back at the next reboot or driver restart"}
		plan.Result.Update.Disabled = lists.Map(t.ports, func(p sysfs.Port) string { return host.Name + "/" + p.Device + "/" + p.Number })
	}
	changing := lists.Filter(t.ports, t.changes)
	if len(changing) == 0 {
		err = converge.Verify(ctx, host, t.Timeout, &plan.Result, func() ([]string, error) { return t.look(ctx, &plan.Result) })
		return plan, err
	}
	for _, p := range changing {
		before := strings.ToLower(p.State)
		if p.Disabled() {
			before = stateDisabled
		}
		plan.Result.Diffs = append(plan.Result.Diffs, module.Diff{Name: "port " + p.String(), Before: before + "\n", After: t.State + "\n"})
	}
	step := t.step(changing)
	plan.Apply = func(ctx context.Context, result *module.Result) error {
		return step.Do(ctx, host, func() error { return t.apply(ctx, changing, result) })
	}
	return plan, step.Check(ctx, host)
}

func (t *portTask) choose(all []sysfs.Port) (chosen []sysfs.Port, err error) {
	if len(t.Devices) > 0 {
		chosen, err = sysfs.Select(all, t.Devices)
	} else if chosen = lists.Filter(all, func(p sysfs.Port) bool { return !p.Virtual }); len(chosen) == 0 {
		// A guest has nothing else.
		chosen = all
	}
	for _, p := range chosen {
		if t.State != stateActive && !p.InfiniBand() && (p.LinkLayer != rdma.Ethernet || p.Netdev == "") {
			return nil, fmt.Errorf("%s cannot be switched: it is not InfiniBand, and has no Ethernet interface", p)
		}
	}
	return chosen, err
}

func (t *portTask) changes(p sysfs.Port) bool {
	return t.State == stateReset || t.State == stateEnabled && p.Disabled() || t.State == stateDisabled && !p.Disabled()
}

// step leaves out ports that carry nothing.
func (t *portTask) step(changing []sysfs.Port) disruption.Step {
	live := lists.Filter(changing, func(p sysfs.Port) bool { return !p.Disabled() && (p.State != "DOWN" || !p.InfiniBand()) })
	step := disruption.Step{Action: t.verb() + " " + sysfs.Names(live), SparesManager: !slices.ContainsFunc(live, sysfs.Port.InfiniBand), Consent: t.Consent}
	for _, p := range live {
		if p.InfiniBand() {
			step.Links = append(step.Links, p.Device)
		} else {
			step.Links = append(step.Links, p.Netdev)
		}
	}
	step.Harmless = !t.disrupts() || len(live) == 0
	return step
}

func (t *portTask) verb() string { return strings.TrimSuffix(t.State, "d") }

func (t *portTask) commands(p sysfs.Port) []string {
	if p.InfiniBand() {
		commands := []string{transport.Quote("ibportstate", "-C", p.Device, "-P", p.Number, "-D", "0", p.Number, t.verb()) + " >/dev/null"}
		if t.State == stateReset {
			// sysfs may show the old link for a moment.
			commands = append(commands, "sleep 1")
		}
		return commands
	}
	if t.State == stateReset {
		return []string{transport.Quote("bounce", p.Netdev)}
	}
	direction := map[string]string{stateEnabled: "up", stateDisabled: "down"}[t.State]
	return []string{transport.Quote("ip", "link", "set", "dev", p.Netdev, direction)}
}

func (t *portTask) apply(ctx context.Context, changing []sysfs.Port, result *module.Result) error {
	var commands []string
	if slices.ContainsFunc(changing, sysfs.Port.InfiniBand) {
		commands = []string{`{ command -v ibportstate >/dev/null || ! echo 'the host has no ibportstate: install infiniband-diags' >&2; }`, sysfs.LoadUMAD}
	}
	for _, p := range changing {
		commands = append(commands, t.commands(p)...)
	}
	if _, err := sysroot.Output(ctx, t.host, "cannot "+t.verb()+" "+sysfs.Names(changing), network.Live.Text()+controlScript.Text()+script.Steps(commands...)); err != nil {
		return err
	}
	return converge.Await(ctx, t.Timeout, func() ([]string, error) { return t.look(ctx, result) })
}

// look reads the ports again, and says which are not as they should be.
func (t *portTask) look(ctx context.Context, result *module.Result) (obstacles []string, err error) {
	now, err := sysfs.Ports(ctx, t.host)
	if err != nil {
		return nil, err
	}
	for i, p := range t.ports {
		p = sysfs.Refresh(p, now)
		t.ports[i] = p
		switch {
		case t.State == stateDisabled:
			if !p.Disabled() {
				obstacles = append(obstacles, fmt.Sprintf("%s is still not disabled", p))
			}
		case p.Disabled() && t.State != stateActive:
			obstacles = append(obstacles, fmt.Sprintf("%s is still disabled", p))
		case !p.Active() && (t.Wait || p.State == ""):
			obstacles = append(obstacles, p.Obstacle())
		}
	}
	t.describe(result)
	return obstacles, nil
}

func (t *portTask) describe(result *module.Result) {
	result.Set("ports", lists.Map(t.ports, func(p sysfs.Port) any {
		return value.NewDict("name", p.String(), "link_layer", p.LinkLayer, "state", p.State, "physical_state", p.PhysicalState)
	}))
}

var errNoPorts = errors.New("the host has no RDMA port: load the driver first")
