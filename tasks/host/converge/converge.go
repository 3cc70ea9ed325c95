// Package converge builds plans from small steps, and confirms them by looking again.
package converge

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/hostfile"
	"rdmarun/tasks/host/script"
)

// Work gathers what a host lacks.
type Work struct {
	Host   *module.Host
	Result module.Result
	// Confirming is set for the look that follows the change, when a step that
	// is always taken must be left out.
	Confirming bool
	// Outcome holds values that only the change can settle. Those of the confirming look join the result.
	Outcome *value.Dict

	steps []step
}

type step struct {
	lack string
	take func(ctx context.Context) error
}

// Step adds a step. lack says what is wrong without it, as in "ib_umad is not loaded".
func (w *Work) Step(lack string, take func(ctx context.Context) error) {
	w.steps = append(w.steps, step{lack, take})
}

// Command adds a step that runs commands until one fails.
func (w *Work) Command(lack, doing string, commands ...string) {
	w.Step(lack, func(ctx context.Context) error {
		_, err := w.Host.Output(ctx, doing, script.SystemPath+script.Steps(commands...))
		return err
	})
}

// LogInAgain adds, after any change so far, the step that makes the next command reconnect.
func (w *Work) LogInAgain() {
	if w.Pending() && !w.Confirming && !w.Host.Conn.Target().Local {
		w.Step("", func(context.Context) error {
			w.Host.Conn.Close()
			return nil
		})
	}
}

// Pending reports whether there is a step so far.
func (w *Work) Pending() bool { return len(w.steps) > 0 }

// Diff shows a change of one line.
func (w *Work) Diff(name, before, after string) {
	w.Result.Diffs = append(w.Result.Diffs, module.Diff{Name: name, Before: before + "\n", After: after + "\n"})
}

// Warn adds a warning.
func (w *Work) Warn(format string, values ...any) {
	w.Result.Warnings = append(w.Result.Warnings, fmt.Sprintf(format, values...))
}

// Missing returns err, except in check mode, where an earlier task may have been
// about to fix it.
func (w *Work) Missing(err error) error {
	if !w.Host.CheckMode {
		return err
	}
	w.Warn("%v; a real run fails unless something before this fixes it", err)
	return nil
}

// Plan returns the plan for the steps that look adds. After taking them it looks
// again, and fails if anything is left to do.
func Plan(ctx context.Context, host *module.Host, look func(ctx context.Context, work *Work) error) (module.Plan, error) {
	work := &Work{Host: host}
	if err := look(ctx, work); err != nil || !work.Pending() {
		return module.Plan{Result: work.Result}, err
	}
	return module.Plan{Result: work.Result, Apply: func(ctx context.Context, result *module.Result) error {
		err := hostfile.Retry(work.take(ctx), func() error {
			again := &Work{Host: host}
			if err := look(ctx, again); err != nil {
				return err
			}
			return again.take(ctx)
		})
		if err != nil {
			return err
		}
		left := &Work{Host: host, Confirming: true}
		if err := look(ctx, left); err != nil || !left.Pending() {
			merge(result, module.Result{Values: left.Outcome})
			return err
		}
		lacks := lists.Map(left.steps, func(s step) string { return s.lack })
		return fmt.Errorf("the change did not hold: %s", strings.Join(lacks, "; "))
	}}, nil
}

// Planner makes a module's plan function of its arguments' look.
func Planner[A any](look func(A, context.Context, *Work) error) func(context.Context, *module.Host, A) (module.Plan, error) {
	return func(ctx context.Context, host *module.Host, args A) (module.Plan, error) {
		return Plan(ctx, host, func(ctx context.Context, work *Work) error { return look(args, ctx, work) })
	}
}

func (w *Work) take(ctx context.Context) error {
	for _, step := range w.steps {
		if err := step.take(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Await calls look until it names no obstacle, and otherwise returns the last ones.
func Await(ctx context.Context, seconds int, look func() (obstacles []string, err error)) error {
	var obstacles []string
	err := clock.Poll(ctx, clock.Seconds(seconds), 100*time.Millisecond, time.Second, func() (done bool, err error) {
		obstacles, err = look()
		return len(obstacles) == 0, err
	})
	switch {
	case len(obstacles) == 0:
		return err
	case err != nil:
		return errors.Join(err, errors.New(strings.Join(obstacles, "; ")))
	}
	return fmt.Errorf("after %d s, %s", seconds, strings.Join(obstacles, "; "))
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
