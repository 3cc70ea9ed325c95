// Package opensm is rdma_opensm, which runs the subnet manager.
package opensm

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/disruption"
	"rdmarun/tasks/host/sysfs"
)

type opensmArgs struct {
	Devices       []string    `arg:"devices" doc:"The ports that each get an instance, as mlx5_0 or mlx5_0/1. By default, every InfiniBand port that has a link or an instance. Other ports' instances are left alone."`
	State         string      `arg:"state" default:"present" choices:"present,absent" doc:"absent stops the instances and removes their files. The package stays."`
	Priority      priority    `arg:"priority" default:"0" doc:"From 0 to 15. The manager with the highest is the master, and the others stand by."`
	RoutingEngine engines     `arg:"routing_engine" doc:"The engines to try in turn, such as ftree and updn. OpenSM's default and last resort is minhop, unless the list has no_fallback."`
	Partitions    []partition `arg:"partitions" doc:"The partitions. The default one, with all ports and IPoIB, is added if it is left out. Without this argument OpenSM reads the distribution's partitions.conf, if there is one."`
	Options       options     `arg:"options" doc:"Other keys of opensm.conf, such as sweep_interval or subnet_prefix."`
	Timeout       int         `arg:"timeout,seconds" default:"120" min:"1" doc:"Seconds to wait for a master and active ports."`
	disruption.Consent
}

func (a opensmArgs) Validate() error {
	switch {
	case a.Devices != nil && len(a.Devices) == 0:
		return errors.New("devices is empty; leave it out to mean every port")
	case a.Partitions != nil && a.Options["partition_config_file"] != "":
		return errors.New("give partitions or the option partition_config_file, not both")
	case a.Options["qos"] != "TRUE" && slices.ContainsFunc(a.Partitions, func(p partition) bool { return p.SL != 0 }):
		return errors.New("OpenSM ignores a partition's sl unless options has qos: true")
	}
	return checkPartitions(a.Partitions)
}

func (a opensmArgs) absent() bool { return a.State == "absent" }

// Module returns rdma_opensm.
func Module() *module.Module {
	return module.New(module.Info{
		Name:    "rdma_opensm",
		Summary: "Run the OpenSM subnet manager on InfiniBand ports, as master or standby.",
		Details: `Each port gets a systemd service of its own, rdmarun-opensm@GUID, which starts at boot. The distribution's or OFED's service is stopped and masked, so that no port has two. opensm and infiniband-diags are installed if the host lacks them. The task needs root.

Options are checked before the run, and again by the host's own OpenSM. An instance is restarted only if its files change. The task then waits until a master is elected and the ports are active, and says why if they are not.

Stopping or restarting a running manager is refused without force on a host with jobs, other RDMA users or the only subnet manager. Hosts with a manager take turns, and so do those that start one.

The result has instances, a list with port, guid, state (master or standby), master_guid, routing_engine (the master's, from its log), service and log.`,
		Example: `- name: Run a primary and a standby subnet manager
  become: true
  rdma_opensm:
    priority: "{{ 15 if inventory_hostname == groups.managers[0] else 1 }}"
    routing_engine: [ftree, updn]
    partitions:
      - {name: Default, pkey: 0x7fff, mtu: 4096}
      - {name: storage, pkey: 0x0010, full: [0x0002c90300a1b2c1], limited: [all]}
    options:
      sweep_interval: 5`,
	}, planOpenSM)
}

// opensmTask is rdma_opensm on one host.
type opensmTask struct {
	opensmArgs
	host *module.Host
	installation
	// chosen are the ports that are to have an instance, or to lose it.
	chosen []sysfs.Port
}

func planOpenSM(ctx context.Context, host *module.Host, args opensmArgs) (plan module.Plan, err error) {
	t := &opensmTask{opensmArgs: args, host: host}
	if t.installation, err = observeInstallation(ctx, host); err != nil {
		return plan, err
	}
	switch {
	case !t.root:
		return plan, errors.New("rdma_opensm needs root: set become: true")
	case !t.systemd && !t.absent():
		return plan, errors.New("rdma_opensm does not support hosts without systemd")
	}
	if err := t.choose(ctx); errors.Is(err, errNotReady) {
		return converge.FailUnlessChecking(host, err)
	} else if err != nil {
		return plan, err
	}
	if err := t.refuseUnmanaged(t.packagedRuns() && t.retiresPackaged()); err != nil {
		return plan, err
	}
	change := t.change()
	plan.Result = module.Result{Diffs: change.diffs, Warnings: t.warnings(change)}
	switch {
	case t.absent():
		plan.Result.Set("instances", []any{})
	case len(change.diffs) == 0:
		err = t.awaitMaster(ctx, &plan.Result, func() {})
	case t.program != "":
		err = vet(ctx, host, args)
	}
	if err != nil || len(change.diffs) == 0 {
		return plan, err
	}
	plan.Apply = t.apply
	return plan, t.step(change).Check(ctx, host)
}

var errNotReady = errors.New("no port can run a subnet manager")

func (t *opensmTask) choose(ctx context.Context) (err error) {
	capable := func(p sysfs.Port) bool { return p.InfiniBand() && !p.Virtual && p.GUID != "" }
	switch {
	case t.absent() && t.Devices == nil:
		t.chosen = lists.Filter(t.ports, capable)
		return nil
	case !slices.ContainsFunc(t.ports, capable) && !t.absent():
		return fmt.Errorf("%w: the host has no physical InfiniBand port. Load the driver, or set the link type with rdma_nvconfig; RoCE needs no manager", errNotReady)
	case t.Devices != nil:
		if t.chosen, err = sysfs.Select(t.ports, t.Devices); err != nil {
			return err
		}
		if unfit := lists.Filter(t.chosen, func(p sysfs.Port) bool { return !capable(p) }); len(unfit) > 0 && !t.absent() {
			return fmt.Errorf("devices: OpenSM needs a physical InfiniBand port, which %s is not", sysfs.Names(unfit))
		}
		return nil
	}
	// Links may still be training after the driver was loaded.
	look := func() (obstacles []string, err error) {
		if t.ports, err = sysfs.Ports(ctx, t.host); err != nil {
			return nil, err
		}
		candidates := lists.Filter(t.ports, capable)
		t.chosen = lists.Filter(candidates, func(p sysfs.Port) bool { return p.Linked() || slices.Contains(t.instances(), p.GUID) })
		if len(t.chosen) > 0 {
			return nil, nil
		}
		return lists.Map(candidates, sysfs.Port.Obstacle), nil
	}
	if err := converge.Verify(ctx, t.host, t.Timeout, &module.Result{}, look); err != nil || len(t.chosen) > 0 {
		return err
	}
	return fmt.Errorf("%w: no InfiniBand port has a link", errNotReady)
}

// retiresPackaged is false where only some ports are to lose their manager,
// since the distribution's service cannot be told which.
func (t *opensmTask) retiresPackaged() bool { return !t.absent() || t.Devices == nil }

// refuseUnmanaged lets them be if they may end with a service that is about to be stopped.
func (t *opensmTask) refuseUnmanaged(mayEnd bool) error {
	for _, other := range t.unmanaged {
		switch {
		case mayEnd || !other.mayBind(t.chosen):
		case t.packagedRuns():
			return fmt.Errorf("the distribution's service runs OpenSM, as pid %s: leave devices out to stop it on every port", other.pid)
		default:
			return other.inTheWay()
		}
	}
	return nil
}

func (t *opensmTask) warnings(c change) []string {
	if t.absent() {
		return nil
	}
	var warnings []string
	for _, file := range t.siteFiles {
		unread := t.Partitions != nil || !isPartitionsFile(file)
		if unread && len(t.instances()) == 0 && c.stopsPackaged {
			warnings = append(warnings, file+" will no longer be read: put its settings in the task")
		}
	}
	for _, guid := range t.instances() {
		if !slices.ContainsFunc(t.ports, func(p sysfs.Port) bool { return p.GUID == guid }) {
			warnings = append(warnings, fmt.Sprintf("%s is for a port that the host no longer has; state: absent removes it", unitName(guid)))
		}
	}
	return warnings
}

// step is disruptive if a manager that may be serving a fabric is stopped.
func (t *opensmTask) step(c change) disruption.Step {
	step := disruption.Step{Action: "restart OpenSM", Consent: t.Consent}
	if t.absent() {
		step.Action = "stop OpenSM"
	}
	serving := slices.ContainsFunc(t.chosen, func(p sysfs.Port) bool {
		return p.Active() && t.units[unitName(p.GUID)].running() && slices.Contains(slices.Concat(c.restart, c.remove), p.GUID)
	})
	active := lists.Filter(t.ports, func(p sysfs.Port) bool { return p.InfiniBand() && p.Active() && !p.Virtual })
	replacing := c.stopsPackaged && len(t.unmanaged) > 0 && len(active) > 0
	// Debian starts a manager as soon as the package is installed. To put one in
	// its place on every port, before anybody has configured it, is a first bring-up.
	step.SparesManager = !serving && !t.absent() && len(t.siteFiles) == 0 &&
		!slices.ContainsFunc(active, func(p sysfs.Port) bool { return !slices.Contains(t.chosen, p) })
	step.Harmless = !serving && !replacing
	return step
}
