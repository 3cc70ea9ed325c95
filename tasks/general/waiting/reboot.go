package waiting

import (
	"cmp"
	"context"
	"strings"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/adapter"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/disruption"
	"rdmarun/tasks/host/reboot"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

type rebootArgs struct {
	Timeout        int      `arg:"reboot_timeout,seconds" default:"600" min:"1" doc:"Seconds to wait for the host to come back."`
	Before         int      `arg:"pre_reboot_delay,seconds" doc:"Seconds to wait before the reboot."`
	After          int      `arg:"post_reboot_delay,seconds" doc:"Seconds to wait once the host is back."`
	ConnectTimeout int      `arg:"connect_timeout,seconds" min:"1" doc:"Seconds that one attempt to reach the host may take, if more than 30."`
	Test           string   `arg:"test_command" doc:"A shell command that succeeds once the host is fit for use."`
	Command        string   `arg:"reboot_command" doc:"The shell command that reboots the host, if not reboot."`
	SearchPaths    []string `arg:"search_paths" doc:"Folders in which to look first for that command."`
	Message        string   `arg:"msg" doc:"Text for the users who are logged in."`
	disruption.Consent
}

func rebootModule() *module.Module {
	return module.New(module.Info{
		Name:    "reboot",
		Summary: "Reboot the host and wait for it.",
		Details: "The host is back when it has a new boot id and systemd has finished starting. The RDMA ports that were active then get two minutes to be so again. A reboot is a disruptive step. " +
			"Even with force, it is refused for the control machine and during a burn, a driver install or a package transaction that rdmarun began. It returns rebooted and elapsed.",
		Example: `- reboot:
    reboot_timeout: 1200`,
		Unsupported: []string{"boot_time_command"},
	}, planReboot)
}

func planReboot(ctx context.Context, host *module.Host, args rebootArgs) (module.Plan, error) {
	restarting := adapter.Restarting{RebootTimeout: args.Timeout, Consent: args.Consent}
	var plan module.Plan
	plan.Result.Set("rebooted", host.CheckMode)
	plan.Result.Set("elapsed", int64(0))
	plan.Apply = func(ctx context.Context, result *module.Result) error {
		if err := args.announce(ctx, host, result); err != nil {
			return err
		}
		start := time.Now()
		if err := restarting.Disrupt(ctx, host, restarting.Step("reboot"), result, func() error { return reboot.Run(ctx, host, args.options()) }); err != nil {
			return err
		}
		err := clock.Sleep(ctx, clock.Seconds(args.After))
		result.Set("rebooted", true)
		result.Set("elapsed", int64(time.Since(start).Seconds()))
		return err
	}
	return plan, restarting.CheckReboot(ctx, host)
}

func (a rebootArgs) announce(ctx context.Context, host *module.Host, result *module.Result) error {
	if a.Message != "" {
		ran, err := host.Run(ctx, transport.Command{Script: "wall", Stdin: []byte(a.Message + "\n")})
		if err != nil {
			return err
		}
		if ran.Status != 0 {
			result.Warnings = append(result.Warnings, "msg was not shown: "+module.ErrorOutput(ran))
		}
	}
	return clock.Sleep(ctx, clock.Seconds(a.Before))
}

func (a rebootArgs) options() reboot.Options {
	folders := lists.Map(a.SearchPaths, script.Path)
	command := "PATH=" + strings.Join(append(folders, "$PATH"), ":") + "\n" + cmp.Or(a.Command, "reboot")
	return reboot.Options{Timeout: clock.Seconds(a.Timeout), Attempt: clock.Seconds(a.ConnectTimeout), Command: command, Ready: a.Test}
}
