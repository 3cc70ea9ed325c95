// Package reboot restarts a host and waits until it is back.
package reboot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"rdmarun/internal/module"
	"rdmarun/tasks/general/packages"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/job"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

const (
	bootIDPath = "/proc/sys/kernel/random/boot_id"
	// attempt bounds one try, since a host that goes down may not hang up.
	attempt = 30 * time.Second
)

// Options are the settings of one reboot.
type Options struct {
	// Timeout is how long the host may take to come back.
	Timeout time.Duration
	// Attempt lengthens the time that one try to reach the host may take.
	Attempt time.Duration
	// Command is the script that reboots the host, if not `reboot`.
	Command string
	// Ready is a script that succeeds once the host is fit for use.
	Ready string
}

// Check refuses a host whose reboot could not be waited for. It changes nothing.
func Check(ctx context.Context, host *module.Host) error {
	_, err := checkedBootID(ctx, host)
	return err
}

// Run reboots the host, and returns once it has a new boot id and has finished
// starting. It refuses while a burn, an install or a package transaction is running.
func Run(ctx context.Context, host *module.Host, options Options) error {
	before, err := checkedBootID(ctx, host)
	if err != nil {
		return err
	}
	if title, err := job.Running(ctx, host); err != nil || title != "" {
		return cmp.Or(err, fmt.Errorf("refusing to reboot: another run is %s", title))
	}
	if pid, err := packages.RunningTransaction(ctx, host); err != nil || pid != "" {
		return cmp.Or(err, fmt.Errorf("refusing to reboot: a package transaction is still running, as process %s; wait for it to end", pid))
	}
	result, err := host.Run(ctx, transport.Command{Script: script.SystemPath + cmp.Or(options.Command, "reboot"), Timeout: attempt})
	// A reboot may take its command with it.
	const signalled = 128
	switch {
	case errors.Is(err, transport.ErrUnreachable) || errors.Is(err, transport.ErrTimeout):
	case err != nil:
		return fmt.Errorf("rebooting: %w", err)
	case result.Status > 0 && result.Status < signalled:
		return fmt.Errorf("rebooting: %s", module.ErrorOutput(result))
	}
	return wait(ctx, host, before, options)
}

func wait(ctx context.Context, host *module.Host, before string, options Options) error {
	deadline := time.Now().Add(options.Timeout)
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 3*time.Second) {
		host.Conn.Close()
		if err := clock.Sleep(ctx, pause); err != nil {
			return fmt.Errorf("waiting for the host to reboot: %w", err)
		}
		err := isBack(ctx, host, before, options)
		if err == nil {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%g s after the reboot was ordered: %w", options.Timeout.Seconds(), err)
		}
	}
}

// Drivers load and units start long after sshd does.
const started = `case $(systemctl is-system-running 2>/dev/null) in
initializing | starting) echo "systemd is still starting" >&2; exit 1 ;;
esac
`

func isBack(ctx context.Context, host *module.Host, before string, options Options) error {
	ctx, cancel := context.WithTimeout(ctx, max(attempt, options.Attempt))
	defer cancel()
	now, err := bootID(ctx, host)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return module.UnreachableError("the host does not answer")
	case err != nil:
		return err
	case now == before:
		return errors.New("the host has not gone down")
	}
	_, err = host.Output(ctx, "the host is up but not ready", started+options.Ready)
	return err
}

func checkedBootID(ctx context.Context, host *module.Host) (string, error) {
	if host.Conn.Target().Local {
		return "", errors.New("refusing to reboot over a local connection: that is the control machine")
	}
	id, err := bootID(ctx, host)
	if own, _ := os.ReadFile(bootIDPath); err == nil && strings.TrimSpace(string(own)) == id {
		return "", errors.New("refusing to reboot: the host runs on the control machine's own kernel")
	}
	return id, err
}

func bootID(ctx context.Context, host *module.Host) (string, error) {
	sysroot, err := host.Sysroot()
	if err != nil {
		return "", err
	}
	output, err := host.Output(ctx, "reading the boot id", "cat "+script.Path(sysroot+bootIDPath))
	id := strings.TrimSpace(output)
	if err == nil && id == "" {
		err = errors.New("the host's boot id is empty")
	}
	return id, err
}
