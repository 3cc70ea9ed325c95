package converge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/clock"
)

// Await calls look until it names no obstacle, and otherwise returns the last ones.
func Await(ctx context.Context, seconds int, look func() (obstacles []string, err error)) error {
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

// Verify is Await for a host that needs no change. Check mode does not wait,
// and only warns, since it has left out the tasks that would bring the fabric up.
func Verify(ctx context.Context, host *module.Host, seconds int, result *module.Result, look func() ([]string, error)) error {
	if !host.CheckMode {
		return Await(ctx, seconds, look)
	}
	obstacles, err := look()
	for _, obstacle := range obstacles {
		result.Warnings = append(result.Warnings, "a real run would wait, and fail unless this changes: "+obstacle)
	}
	return err
}

// FailUnlessChecking spares check mode an error that an earlier task of the
// same run may be about to cure, such as a driver that is not installed yet.
func FailUnlessChecking(host *module.Host, err error) (module.Plan, error) {
	if !host.CheckMode {
		return module.Plan{}, err
	}
	warning := err.Error() + "; a real run fails unless an earlier task changes that"
	return module.Plan{Result: module.Result{Skipped: true, Warnings: []string{warning}}}, nil
}
