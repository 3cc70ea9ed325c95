package system

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
)

type unitArgs struct {
	Name    string `arg:"name" aliases:"service,unit" doc:"The unit. Without a suffix it is a service."`
	State   string `arg:"state" choices:"started,stopped,restarted,reloaded" doc:"started and stopped act only if need be. restarted and reloaded always act, and start a unit that is not running."`
	Enabled *bool  `arg:"enabled" doc:"Whether it starts at boot."`
	systemdArgs
}

type systemdArgs struct {
	Masked  *bool  `arg:"masked" doc:"Whether it is barred from starting."`
	Reload  bool   `arg:"daemon_reload" aliases:"daemon-reload" doc:"First have systemd read its files again. That alone is no change."`
	Reexec  bool   `arg:"daemon_reexec" aliases:"daemon-reexec" doc:"First have systemd execute itself again. That alone is no change."`
	Scope   string `arg:"scope" default:"system" choices:"system,user,global" doc:"Whose units: the system's, those of the task's user, or, for enabled and masked, all users'."`
	NoBlock bool   `arg:"no_block" doc:"Do not wait for the unit to start or stop, nor confirm that it does."`
	Force   bool   `arg:"force" doc:"Replace links that are in the way of enabling or masking."`
}

func (a unitArgs) service() serviceArgs {
	return serviceArgs{Name: a.Name, State: a.State, Enabled: a.Enabled}
}

func (a unitArgs) Validate() error {
	switch acts := a.State != "" || a.Enabled != nil || a.Masked != nil; {
	case acts && a.Name == "":
		return errors.New("state, enabled and masked need a name")
	case a.Name == "" && !a.Reload && !a.Reexec:
		return errors.New("give name, daemon_reload or daemon_reexec")
	case a.Scope == "global" && (a.State != "" || a.Reload || a.Reexec):
		return errors.New("scope: global has no running units: it takes only enabled and masked")
	case a.Masked != nil && *a.Masked && (a.State != "" && a.State != "stopped" || a.Enabled != nil && *a.Enabled):
		return errors.New("a masked unit can be neither started nor enabled")
	}
	return serviceArgs{Name: a.Name, State: "started"}.Validate()
}

func systemdModule() *module.Module {
	return module.New(module.Info{
		Name:    "systemd",
		Aliases: []string{"systemd_service"},
		Summary: "Start, stop, enable and mask systemd units.",
		Details: "The result is read back, so a service that dies at once fails the task. It returns name, state, enabled, and status as it was before.",
		Example: `- systemd:
    name: opensm
    state: restarted
    daemon_reload: true`,
	}, planUnit)
}

func planUnit(ctx context.Context, host *module.Host, args unitArgs) (module.Plan, error) {
	u := unit{args, host}
	stages := []converge.Stage{u.planReload}
	switch {
	case args.Name == "":
	case args.Masked == nil:
		stages = append(stages, u.planState)
	case *args.Masked:
		// A unit is stopped and disabled while its own file still counts.
		stages = append(stages, u.planState, converge.Looking(host, u.mask))
	default:
		stages = append(stages, converge.Looking(host, u.mask), u.planState)
	}
	return converge.Sequence(ctx, host, stages...)
}

type unit struct {
	unitArgs
	host *module.Host
}

// sudo sets up no session, and so does not say where the user's manager is.
const unitPrelude = script.SystemPath + `[ "$XDG_RUNTIME_DIR" ] || export XDG_RUNTIME_DIR="/run/user/$(id -u)"` + "\n"

func (u unit) manager(options ...string) systemd {
	if u.Scope != "system" {
		options = append(options, "--"+u.Scope)
	}
	return systemd{u.service(), options}
}

func (u unit) command(action string) string {
	// To stop and its peers, --force means something far more drastic.
	switch linking := slices.Contains([]string{"enable", "disable", "mask", "unmask"}, action); {
	case linking && u.Force:
		return u.manager("--force").control(action)
	case !linking && u.NoBlock:
		return u.manager("--no-block").control(action)
	}
	return u.manager().control(action)
}

func (u unit) planReload(context.Context) (module.Plan, error) {
	var commands []string
	if u.Reload {
		commands = append(commands, u.manager().systemctl("daemon-reload"))
	}
	if u.Reexec {
		commands = append(commands, u.manager().systemctl("daemon-reexec"))
	}
	if len(commands) == 0 || u.host.CheckMode {
		return module.Plan{}, nil
	}
	return module.Plan{Apply: func(ctx context.Context, result *module.Result) error {
		result.Changed = false
		_, err := u.host.Output(ctx, "reloading systemd", unitPrelude+script.Steps(commands...))
		return err
	}}, nil
}

// observe runs commands first, if there are any.
func (u unit) observe(ctx context.Context, commands ...string) (serviceStatus, error) {
	manager := u.manager()
	show := script.Section("show") + manager.control("show") + " 2>&1\n"
	if u.Scope == "global" {
		show = script.Section("show") + "echo ActiveState=inactive\n"
	}
	said, err := script.Ask(ctx, u.host, "unit "+u.Name, unitPrelude+script.Steps(commands...)+show+script.Section("boot")+manager.control("is-enabled")+" 2>/dev/null\nexit 0")
	if err != nil {
		return serviceStatus{}, err
	}
	return manager.status(said)
}

func (u unit) mask(ctx context.Context, work *converge.Work) error {
	status, err := u.observe(ctx)
	switch {
	case err != nil:
	case *u.Masked && status.boot != "masked":
		work.Diff("unit "+u.Name, "not masked", "masked")
		work.Command(u.Name+" is not masked", "masking "+u.Name, unitPrelude+u.command("mask"))
	case !*u.Masked && strings.HasPrefix(status.boot, "masked"):
		work.Diff("unit "+u.Name, status.boot, "not masked")
		command := u.command("unmask")
		if status.boot == "masked-runtime" {
			command = u.manager("--runtime").control("unmask")
		}
		work.Command(u.Name+" is still masked", "unmasking "+u.Name, unitPrelude+command)
	}
	return err
}

func (u unit) planState(ctx context.Context) (module.Plan, error) {
	status, err := u.observe(ctx)
	if err != nil {
		return module.Plan{}, err
	}
	wish := u.service()
	mustExist := (u.State != "" || u.Enabled != nil) && (u.Masked == nil || !*u.Masked)
	return wish.plan(u.host, status, mustExist, func(ctx context.Context, actions []string) error {
		after, err := u.observe(ctx, lists.Map(actions, u.command)...)
		if u.NoBlock {
			wish.State = ""
		}
		return cmp.Or(err, wish.confirm(after))
	})
}
