package subnet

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
	"rdmarun/tasks/host/disruption"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/sysroot"
	"rdmarun/transport"
)

//go:embed scripts/control.sh
var controlScript string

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
	Timeout int      `arg:"timeout" default:"120" min:"1" doc:"Seconds to wait."`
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

func portModule() *module.Module {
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
	ports []port
}

func planPort(ctx context.Context, host *module.Host, args portArgs) (plan module.Plan, err error) {
	all, err := observePorts(ctx, host)
	if err != nil {
		return plan, err
	}
	if len(all) == 0 {
		return failUnlessChecking(host, errNoPorts)
	}
	t := &portTask{portArgs: args, host: host}
	if t.ports, err = t.choose(all); err != nil {
		return plan, err
	}
	t.describe(&plan.Result)
	if t.State == stateDisabled {
		plan.Result.Warnings = []string{"a disabled port comes back at the next reboot or driver restart"}
	}
	changing := lists.Filter(t.ports, t.changes)
	if len(changing) == 0 {
		err = verify(ctx, host, t.Timeout, &plan.Result, func() ([]string, error) { return t.look(ctx, &plan.Result) })
		return plan, err
	}
	for _, p := range changing {
		before := strings.ToLower(p.state)
		if p.disabled() {
			before = stateDisabled
		}
		plan.Result.Diffs = append(plan.Result.Diffs, module.Diff{Name: "port " + p.String(), Before: before + "\n", After: t.State + "\n"})
	}
	step, disruptive := t.step(changing)
	if disruptive {
		if err := step.Check(ctx, host); err != nil {
			return plan, err
		}
	}
	plan.Apply = func(ctx context.Context, result *module.Result) error {
		if disruptive {
			return step.Do(ctx, host, func() error { return t.apply(ctx, changing, result) })
		}
		return t.apply(ctx, changing, result)
	}
	return plan, nil
}

func (t *portTask) choose(all []port) (chosen []port, err error) {
	if len(t.Devices) > 0 {
		chosen, err = named(all, t.Devices)
	} else if chosen = lists.Filter(all, func(p port) bool { return !p.virtual }); len(chosen) == 0 {
		// A guest has nothing else.
		chosen = all
	}
	for _, p := range chosen {
		if t.State != stateActive && !p.infiniBand() && (p.linkLayer != rdma.Ethernet || p.netdev == "") {
			return nil, fmt.Errorf("%s cannot be switched: it is not InfiniBand, and has no Ethernet interface", p)
		}
	}
	return chosen, err
}

func (t *portTask) changes(p port) bool {
	return t.State == stateReset || t.State == stateEnabled && p.disabled() || t.State == stateDisabled && !p.disabled()
}

// step leaves out ports that carry nothing.
func (t *portTask) step(changing []port) (step disruption.Step, disruptive bool) {
	live := lists.Filter(changing, func(p port) bool { return !p.disabled() && (p.state != "DOWN" || !p.infiniBand()) })
	step = disruption.Step{Action: t.verb() + " " + list(live), SparesManager: !slices.ContainsFunc(live, port.infiniBand), Consent: t.Consent}
	for _, p := range live {
		if p.infiniBand() {
			step.Links = append(step.Links, p.device)
		} else {
			step.Links = append(step.Links, p.netdev)
		}
	}
	return step, t.disrupts() && len(live) > 0
}

func (t *portTask) verb() string { return strings.TrimSuffix(t.State, "d") }

func (t *portTask) commands(p port) []string {
	if p.infiniBand() {
		commands := []string{transport.Quote(p.diagnostic("ibportstate", "-D", "0", p.number, t.verb())...) + " >/dev/null"}
		if t.State == stateReset {
			// sysfs may show the old link for a moment.
			commands = append(commands, "sleep 1")
		}
		return commands
	}
	if t.State == stateReset {
		return []string{transport.Quote("bounce", p.netdev)}
	}
	direction := map[string]string{stateEnabled: "up", stateDisabled: "down"}[t.State]
	return []string{transport.Quote("ip", "link", "set", "dev", p.netdev, direction)}
}

func (t *portTask) apply(ctx context.Context, changing []port, result *module.Result) error {
	var commands []string
	if slices.ContainsFunc(changing, port.infiniBand) {
		commands = []string{`{ command -v ibportstate >/dev/null || ! echo 'the host has no ibportstate: install infiniband-diags' >&2; }`, loadUMAD}
	}
	for _, p := range changing {
		commands = append(commands, t.commands(p)...)
	}
	if _, err := sysroot.Output(ctx, t.host, "cannot "+t.verb()+" "+list(changing), controlScript+script.Steps(commands...)); err != nil {
		return err
	}
	return await(ctx, t.Timeout, func() ([]string, error) { return t.look(ctx, result) })
}

// look reads the ports again, and says which are not as they should be.
func (t *portTask) look(ctx context.Context, result *module.Result) (obstacles []string, err error) {
	now, err := observePorts(ctx, t.host)
	if err != nil {
		return nil, err
	}
	for i, p := range t.ports {
		p = refresh(p, now)
		t.ports[i] = p
		switch {
		case t.State == stateDisabled:
			if !p.disabled() {
				obstacles = append(obstacles, fmt.Sprintf("%s is still not disabled", p))
			}
		case p.disabled() && t.State != stateActive:
			obstacles = append(obstacles, fmt.Sprintf("%s is still disabled", p))
		case !p.active() && (t.Wait || p.state == ""):
			obstacles = append(obstacles, p.obstacle())
		}
	}
	t.describe(result)
	return obstacles, nil
}

func (t *portTask) describe(result *module.Result) {
	ports := make([]any, len(t.ports))
	for i, p := range t.ports {
		ports[i] = value.NewDict("name", p.String(), "link_layer", p.linkLayer, "state", p.state, "physical_state", p.physical)
	}
	result.Set("ports", ports)
}
