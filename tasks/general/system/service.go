package system

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/internal/text/answer"
	"rdmarun/tasks/host/script"
)

type serviceArgs struct {
	Name      string `arg:"name,required" doc:"The service."`
	State     string `arg:"state" choices:"started,stopped,restarted,reloaded" doc:"started and stopped act only if need be. restarted and reloaded always act, and start a service that is not running."`
	Enabled   *bool  `arg:"enabled" doc:"Whether it starts at boot."`
	Use       string `arg:"use" default:"auto" choices:"auto,systemd,sysvinit,service" doc:"The service manager. auto takes systemd on a host that was booted by it."`
	Arguments string `arg:"arguments" aliases:"args" doc:"More words for an init script. Not for systemd."`
	Pattern   string `arg:"pattern" doc:"For an init script without status: the service runs if the process list has this text. Not for systemd."`
	Sleep     int    `arg:"sleep,seconds" min:"0" doc:"Seconds between stop and start, when an init script is restarted. Not for systemd."`
}

func (a serviceArgs) Validate() error {
	switch {
	case a.State == "" && a.Enabled == nil:
		return errors.New("give state or enabled")
	case strings.HasPrefix(a.Name, "-") || strings.ContainsAny(a.Name, "/*?[\x00"):
		return fmt.Errorf("%q is not the name of one service", a.Name)
	}
	_, err := script.Split(a.Arguments)
	return err
}

func serviceModule() *module.Module {
	return module.New(module.Info{
		Name:    "service",
		Summary: "Start, stop and enable services.",
		Details: "It works with systemd and with init scripts; masked and the arguments after it need systemd. The result is read back, so a service that dies at once fails the task. " +
			"It returns name, state, enabled and, from systemd, status as it was before.",
		Example: `- service:
    name: opensm
    state: started
    enabled: true`,
		Unsupported: []string{"runlevel"},
	}, func(ctx context.Context, host *module.Host, args serviceTaskArgs) (module.Plan, error) {
		if unit, needed := args.unit(); needed {
			return planUnit(ctx, host, unit)
		}
		return planService(ctx, host, args.serviceArgs)
	})
}

// serviceTaskArgs adds what Ansible's service passes on to its systemd module.
type serviceTaskArgs struct {
	serviceArgs
	systemdArgs
}

func (a serviceTaskArgs) unit() (_ unitArgs, needed bool) {
	return unitArgs{Name: a.Name, State: a.State, Enabled: a.Enabled, systemdArgs: a.systemdArgs}, a.systemdArgs != systemdArgs{Scope: "system"}
}

func (a serviceTaskArgs) Validate() error {
	if unit, needed := a.unit(); needed {
		return unit.Validate()
	}
	return a.serviceArgs.Validate()
}

// serviceManager is systemd, or a host's init scripts.
type serviceManager interface {
	// observation is sh that writes the answer which status reads.
	observation() string
	status(said answer.Answer) (serviceStatus, error)
	// control returns the command for start, stop, restart, reload, enable or disable.
	control(action string) string
}

type serviceStatus struct {
	exists bool
	// A service that is starting over, or stopping, is neither running nor stopped.
	running, stopped bool
	// ranOnce marks a job that ends by design, and ended well.
	ranOnce bool
	// A service that only others start at boot is both enabled and disabled.
	enabled, disabled bool
	// indirect marks a service whose enabling does not show in its own status.
	indirect bool
	// activity and boot are the manager's own words.
	activity, boot string
	properties     *value.Dict
	warnings       []string
}

// observeService runs commands first, if there are any.
func observeService(ctx context.Context, host *module.Host, args serviceArgs, commands ...string) (serviceManager, serviceStatus, error) {
	var unit, scripts serviceManager = systemd{serviceArgs: args}, sysv{args}
	isSystemd := map[string]string{"auto": script.RunsSystemd, "systemd": "true", "sysvinit": "false", "service": "false"}[args.Use]
	said, err := script.Ask(ctx, host, "service "+args.Name, script.SystemPath+initScript.Text()+script.Steps(commands...)+
		"if "+isSystemd+"; then\n"+script.Section("systemd")+unit.observation()+"else\n"+scripts.observation()+"fi\nexit 0")
	if err != nil {
		return nil, serviceStatus{}, err
	}
	manager := scripts
	if said.Has("systemd") {
		manager = unit
	}
	status, err := manager.status(said)
	return manager, status, err
}

func (a serviceArgs) actions(status serviceStatus) []string {
	var actions []string
	switch {
	case a.Enabled == nil:
	case *a.Enabled && !status.enabled:
		actions = append(actions, "enable")
	case !*a.Enabled && !status.disabled:
		actions = append(actions, "disable")
	}
	switch {
	case a.State == "" || a.State == "stopped" && status.stopped || a.State == "started" && status.running:
	case a.State == "stopped":
		actions = append(actions, "stop")
	case a.State == "started" || status.stopped:
		actions = append(actions, "start")
	default:
		actions = append(actions, strings.TrimSuffix(a.State, "ed"))
	}
	return actions
}

func (a serviceArgs) confirm(status serviceStatus) error {
	switch {
	case a.State == "stopped" && !status.stopped:
		return fmt.Errorf("%s did not stop: it is %s", a.Name, status.activity)
	case a.State != "" && a.State != "stopped" && !status.running && !status.ranOnce:
		return fmt.Errorf("%s is not running after it was %s: it is %s", a.Name, a.State, status.activity)
	case a.Enabled != nil && !status.indirect && (*a.Enabled && !status.enabled || !*a.Enabled && !status.disabled):
		return fmt.Errorf("%s is still %s at boot", a.Name, status.boot)
	}
	return nil
}

func planService(ctx context.Context, host *module.Host, args serviceArgs) (module.Plan, error) {
	manager, status, err := observeService(ctx, host, args)
	if err != nil {
		return module.Plan{}, err
	}
	return args.plan(host, status, true, func(ctx context.Context, actions []string) error {
		_, after, err := observeService(ctx, host, args, lists.Map(actions, manager.control)...)
		return cmp.Or(err, args.confirm(after))
	})
}

// plan has take carry out the actions that the status calls for.
func (a serviceArgs) plan(host *module.Host, status serviceStatus, mustExist bool, take func(ctx context.Context, actions []string) error) (module.Plan, error) {
	plan := module.Plan{Result: a.result(status)}
	if mustExist && !status.exists {
		missing := "Could not find the requested service " + a.Name
		if !host.CheckMode {
			return plan, errors.New(missing)
		}
		plan.Result.Warnings = append(plan.Result.Warnings, missing+"; a real run fails unless an earlier task installs it")
	}
	if actions := a.actions(status); len(actions) > 0 {
		plan.Result.Diffs = []module.Diff{a.diff(status)}
		plan.Apply = func(ctx context.Context, _ *module.Result) error { return take(ctx, actions) }
	}
	return plan, nil
}

func (a serviceArgs) result(status serviceStatus) module.Result {
	result := module.Result{Warnings: status.warnings}
	result.Set("name", a.Name)
	if a.State == "stopped" {
		result.Set("state", "stopped")
	} else if a.State != "" {
		result.Set("state", "started")
	}
	if a.Enabled != nil {
		result.Set("enabled", *a.Enabled)
	}
	if status.properties != nil {
		result.Set("status", status.properties)
	}
	return result
}

func (a serviceArgs) diff(status serviceStatus) module.Diff {
	diff := module.Diff{Name: "service " + a.Name}
	for _, action := range a.actions(status) {
		if action == "enable" || action == "disable" {
			diff.Before, diff.After = diff.Before+"boot: "+status.boot+"\n", diff.After+"boot: "+action+"d\n"
		} else {
			diff.Before, diff.After = diff.Before+"state: "+status.activity+"\n", diff.After+"state: "+a.State+"\n"
		}
	}
	return diff
}
