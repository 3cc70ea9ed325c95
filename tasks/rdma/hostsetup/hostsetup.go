// Package hostsetup holds the modules that ready a host's own operating system
// for RDMA: the distribution's stack, and its tuning.
package hostsetup

import (
	"context"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
)

// Modules returns the family's modules.
func Modules() module.Table { return module.Table{inboxModule(), tuneModule()} }

const banner = "# Written by rdmarun, which replaces any edits.\n"

// silent keeps the values of a borrowed stage out of the task's own.
func silent(stage converge.Stage) converge.Stage {
	return func(ctx context.Context) (module.Plan, error) {
		plan, err := stage(ctx)
		if plan.Result.Values = nil; plan.Apply != nil {
			apply := plan.Apply
			plan.Apply = func(ctx context.Context, result *module.Result) error {
				err := apply(ctx, result)
				if err == nil {
					result.Values = nil
				}
				return err
			}
		}
		return plan, err
	}
}
