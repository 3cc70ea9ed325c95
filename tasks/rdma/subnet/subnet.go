// Package subnet holds the modules that bring a fabric's ports up: the subnet
// manager, and the state of each port.
package subnet

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/clock"
)

// Modules returns the modules of this family.
func Modules() module.Table { return module.Table{opensmModule(), portModule()} }

// loadUMAD loads what OpenSM and the diagnostics reach a port through. If that
// fails, they say so themselves.
const loadUMAD = `{ [ -d "$root/sys/class/infiniband_mad" ] || modprobe ib_umad 2>/dev/null || :; }`

// await calls look until it names no obstacle, and otherwise returns the last ones.
func await(ctx context.Context, seconds int, look func() (obstacles []string, err error)) error {
	deadline := time.Now().Add(clock.Seconds(seconds))
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		obstacles, err := look()
		if err != nil || len(obstacles) == 0 {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("after %d s, %s", seconds, strings.Join(obstacles, "; "))
		}
		if err := clock.Sleep(ctx, pause); err != nil {
			return errors.Join(err, errors.New(strings.Join(obstacles, "; ")))
		}
	}
}

// verify is await for a host that needs no change. Check mode does not wait,
// and only warns, since it has left out the tasks that would bring the fabric up.
func verify(ctx context.Context, host *module.Host, seconds int, result *module.Result, look func() ([]string, error)) error {
	if !host.CheckMode {
		return await(ctx, seconds, look)
	}
	obstacles, err := look()
	for _, obstacle := range obstacles {
		result.Warnings = append(result.Warnings, "a real run would wait, and fail unless this changes: "+obstacle)
	}
	return err
}

// failUnlessChecking spares check mode an error that an earlier task of the
// same run may be about to cure, such as a driver that is not installed yet.
func failUnlessChecking(host *module.Host, err error) (module.Plan, error) {
	if !host.CheckMode {
		return module.Plan{}, err
	}
	warning := err.Error() + "; a real run fails unless an earlier task changes that"
	return module.Plan{Result: module.Result{Skipped: true, Warnings: []string{warning}}}, nil
}

// properties reads lines of "name=text".
func properties(text string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		if name, text, ok := strings.Cut(line, "="); ok {
			found[name] = strings.TrimSpace(text)
		}
	}
	return found
}
