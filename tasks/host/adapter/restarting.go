package adapter

import (
	"context"
	_ "embed"
	"fmt"
	"strings"
	"time"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/disruption"
	"rdmarun/tasks/host/job"
	"rdmarun/tasks/host/reboot"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/sysfs"
)

const (
	// outage is how long a driver restart may keep a host out of reach.
	outage = 5 * time.Minute
	// linkTraining allows for optics, and for the subnet manager's next sweep.
	linkTraining = 2 * time.Minute
)

//go:embed restart.sh
var restartScript script.File

// RestartJob returns the job for a script that restarts the driver. What
// rdma_opensm and rdma_tune have set up is put back afterwards, even if it fails.
func RestartJob(title, text string) job.Job {
	return job.Job{Title: title, Script: script.SystemPath + restartScript.Text() + text, Outage: outage}
}

// Restarting is the arguments of a module that may restart a driver or a host.
type Restarting struct {
	RebootTimeout int `arg:"reboot_timeout,seconds" default:"1200" min:"1" doc:"Seconds to wait for the host to come back from a reboot."`
	disruption.Consent
}

func (r Restarting) timeout() time.Duration { return clock.Seconds(r.RebootTimeout) }

// Step returns a disruptive step that has the task's consent.
func (r Restarting) Step(action string, links ...string) disruption.Step {
	return disruption.Step{Action: action, Links: links, Consent: r.Consent}
}

// RestartStep returns the step for a RestartJob.
func (r Restarting) RestartStep(action string, links ...string) disruption.Step {
	step := r.Step(action, links...)
	step.StopsManagers = true
	return step
}

// CheckReboot refuses a reboot that would do harm, or could not be waited for.
func (r Restarting) CheckReboot(ctx context.Context, host *module.Host) error {
	if err := reboot.Check(ctx, host); err != nil {
		return err
	}
	return r.Step("reboot").Check(ctx, host)
}

// Reboot reboots the host, and waits for it and its ports.
func (r Restarting) Reboot(ctx context.Context, host *module.Host, result *module.Result) error {
	return r.Disrupt(ctx, host, r.Step("reboot"), result, func() error {
		return reboot.Run(ctx, host, reboot.Options{Timeout: r.timeout()})
	})
}

// Disrupt takes a step that brings ports down, and waits for them to be active
// again, so that the next task does not find fault with links that are training.
func (r Restarting) Disrupt(ctx context.Context, host *module.Host, step disruption.Step, result *module.Result, take func() error) error {
	return step.Do(ctx, host, func() error {
		before, err := countActivePorts(ctx, host)
		if err != nil {
			return err
		}
		if err := take(); err != nil {
			return err
		}
		limit := min(linkTraining, r.timeout())
		var now int
		err = clock.Poll(ctx, limit, time.Second/2, time.Second/2, func() (done bool, err error) {
			now, err = countActivePorts(ctx, host)
			return now >= before, err
		})
		if err == nil && now < before {
			result.Warnings = append(result.Warnings, fmt.Sprintf("only %d of the %d ports that were active are so again after %g s", now, before, limit.Seconds()))
		}
		return err
	})
}

// countActivePorts does not name them, since a new driver may rename its devices.
func countActivePorts(ctx context.Context, host *module.Host) (int, error) {
	ports, err := sysfs.Ports(ctx, host)
	return lists.Count(ports, func(p sysfs.Port) bool { return strings.HasPrefix(p.State, "ACTIVE") }), err
}

// ToolPath also finds openibd, which is an init script.
const ToolPath = script.SystemPath + "PATH=$PATH:/etc/init.d\n"
