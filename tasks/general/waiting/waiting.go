// Package waiting holds the modules that wait for a host, or for something on it.
package waiting

import (
	"context"
	"errors"
	"fmt"
	"time"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/clock"
	"rdmarun/transport"
)

// Modules returns the family's modules.
func Modules() module.Table {
	return module.Table{rebootModule(), waitForModule(), connectionModule(), pauseModule()}
}

// Polling is the arguments that the modules which poll share.
type Polling struct {
	Delay          int `arg:"delay,seconds" min:"0" doc:"Seconds to wait before the first look."`
	Sleep          int `arg:"sleep,seconds" default:"1" min:"0" doc:"Seconds between looks."`
	ConnectTimeout int `arg:"connect_timeout,seconds" default:"5" min:"1" doc:"Seconds that one attempt to connect may take."`
}

var errTimeout = errors.New("timed out")

// poll looks at least once, and for the last time at the deadline.
func (p Polling) poll(ctx context.Context, deadline time.Time, look func(ctx context.Context) (bool, error)) error {
	for wait := clock.Seconds(p.Delay); ; wait = min(max(clock.Seconds(p.Sleep), 50*time.Millisecond), time.Until(deadline)) {
		if err := clock.Sleep(ctx, wait); err != nil {
			return err
		}
		if done, err := look(ctx); done || err != nil {
			return err
		}
		if !time.Now().Before(deadline) {
			return errTimeout
		}
	}
}

// waitPlan changes nothing, and is skipped in check mode, where what it waits for would not come.
func waitPlan(wait func(ctx context.Context, result *module.Result) error) module.Plan {
	return module.Plan{Unpredictable: true, Apply: func(ctx context.Context, result *module.Result) error {
		start := time.Now()
		result.Changed = false
		err := wait(ctx, result)
		result.Set("elapsed", int64(time.Since(start).Seconds()))
		return err
	}}
}

type connectionArgs struct {
	Timeout int `arg:"timeout,seconds" default:"600" min:"0" doc:"Seconds to wait, after delay."`
	Polling
}

func connectionModule() *module.Module {
	return module.New(module.Info{
		Name:    "wait_for_connection",
		Summary: "Wait until the host can be logged in to.",
		Details: "It makes a new connection and runs a command. A host that does not come fails the task. It is skipped in check mode, and returns elapsed.",
		Example: `- wait_for_connection:
    timeout: 900`,
	}, func(_ context.Context, host *module.Host, args connectionArgs) (module.Plan, error) {
		return waitPlan(func(ctx context.Context, _ *module.Result) error { return args.wait(ctx, host) }), nil
	})
}

func (a connectionArgs) wait(ctx context.Context, host *module.Host) error {
	cause := ""
	err := a.poll(ctx, time.Now().Add(clock.Seconds(a.Delay+a.Timeout)), func(ctx context.Context) (bool, error) {
		// A connection from before may be to a host that is on its way down.
		if !host.Conn.Target().Local {
			host.Conn.Close()
		}
		// The login and sudo each get as long again as the connection.
		attempt, cancel := context.WithTimeout(ctx, 3*clock.Seconds(a.ConnectTimeout))
		defer cancel()
		_, err := host.Run(attempt, transport.Command{Script: ":"})
		if cause = fmt.Sprint(err); attempt.Err() != nil {
			cause = "no answer"
		}
		return err == nil, ctx.Err()
	})
	if errors.Is(err, errTimeout) {
		return fmt.Errorf("timed out after %d s waiting for the host: %s", a.Timeout, cause)
	}
	return err
}
