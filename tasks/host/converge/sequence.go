package converge

import (
	"context"
	"slices"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
)

// Stage plans one part of a task.
type Stage func(ctx context.Context) (module.Plan, error)

// Looking returns the stage that is Plan of look.
func Looking(host *module.Host, look func(ctx context.Context, work *Work) error) Stage {
	return func(ctx context.Context) (module.Plan, error) { return Plan(ctx, host, look) }
}

// Sequence plans stages that build on each other: each is planned once those
// before it have been applied. In check mode all see the host as it is.
func Sequence(ctx context.Context, host *module.Host, stages ...Stage) (module.Plan, error) {
	var whole module.Plan
	for i, stage := range stages {
		plan, err := stage(ctx)
		if err == nil && plan.Apply != nil && !host.CheckMode {
			whole.Apply = func(ctx context.Context, result *module.Result) error {
				result.Changed = false
				return applyFrom(ctx, plan, stages[i+1:], result)
			}
			return whole, nil
		}
		merge(&whole.Result, plan.Result)
		if err != nil {
			return whole, err
		}
		if plan.Apply != nil && (whole.Apply == nil || whole.Unpredictable) {
			whole.Apply, whole.Unpredictable = plan.Apply, plan.Unpredictable
		}
	}
	return whole, nil
}

func applyFrom(ctx context.Context, plan module.Plan, rest []Stage, result *module.Result) (err error) {
	for {
		if err == nil && plan.Apply != nil {
			plan.Result.Changed = true
			err = plan.Apply(ctx, &plan.Result)
		}
		if merge(result, plan.Result); err != nil || len(rest) == 0 {
			return err
		}
		plan, err = rest[0](ctx)
		rest = rest[1:]
	}
}

func merge(whole *module.Result, part module.Result) {
	whole.Changed = whole.Changed || part.Changed
	whole.Diffs = append(whole.Diffs, part.Diffs...)
	for _, warning := range part.Warnings {
		if !slices.Contains(whole.Warnings, warning) {
			whole.Warnings = append(whole.Warnings, warning)
		}
	}
	if part.Message != "" {
		whole.Message = part.Message
	}
	for name, v := range part.Values.All() {
		whole.Set(value.Text(name), v)
	}
}
