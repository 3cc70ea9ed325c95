package waiting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/clock"
)

type pauseArgs struct {
	Seconds *float64 `arg:"seconds,seconds" max:"1000000000" doc:"How long to wait: whole seconds, and at least one."`
	Minutes *float64 `arg:"minutes" max:"10000000" doc:"The same in whole minutes."`
	Prompt  string   `arg:"prompt" doc:"Text to show. Without a time, the task waits for a line from the terminal."`
	Echo    bool     `arg:"echo" default:"true" doc:"Show what is typed."`
}

func (a pauseArgs) Validate() error {
	if a.Seconds != nil && a.Minutes != nil {
		return errors.New("give seconds or minutes, not both")
	}
	return nil
}

func pauseModule() *module.Module {
	return module.NewFleet(module.Info{
		Name:    "pause",
		Summary: "Wait for a time, or for the operator.",
		Details: "It waits once for all hosts, with the first one's arguments, and in check mode too. Ctrl-C ends the run. " +
			"Without a terminal, a prompt is passed with a warning. It returns user_input, start, stop, delta and stdout.",
		Example: `- pause:
    seconds: 30`,
	}, func(ctx context.Context, fleet module.Fleet, members []module.Member[pauseArgs]) (module.FleetResult, error) {
		if len(members) == 0 {
			return module.FleetResult{}, nil
		}
		result, err := members[0].Args.wait(ctx, os.Stdin, fleet.Progress.Warn)
		outcomes := make([]module.HostOutcome, len(members))
		for i := range outcomes {
			outcomes[i].Result.Values = result.Clone()
		}
		return module.FleetResult{Hosts: outcomes}, err
	})
}

func (a pauseArgs) wait(ctx context.Context, terminal *os.File, tell func(string)) (_ *value.Dict, err error) {
	start, answer, unit, name := time.Now(), "", time.Minute, "minutes"
	if a.Seconds != nil {
		unit, name = time.Second, "seconds"
	}
	switch length := cmp.Or(a.Seconds, a.Minutes); {
	case length != nil:
		if a.Prompt != "" {
			tell(a.Prompt)
		}
		err = clock.Sleep(ctx, max(time.Duration(*length)*unit, time.Second))
	case term.IsTerminal(int(terminal.Fd())):
		tell(cmp.Or(a.Prompt, "Paused") + " (Enter goes on, Ctrl-C ends the run)")
		answer, err = a.readLine(ctx, terminal)
	default:
		tell("pause: there is no terminal, so the run goes on without an answer")
	}
	const layout = "2006-01-02 15:04:05.000000"
	took := time.Since(start)
	return value.NewDict("user_input", answer, "echo", a.Echo, "rc", 0, "stderr", "", "stdout", fmt.Sprintf("Paused for %.2f %s", float64(took)/float64(unit), name),
		"start", start.Format(layout), "stop", start.Add(took).Format(layout), "delta", int(took.Seconds())), err
}

func (a pauseArgs) readLine(ctx context.Context, terminal *os.File) (string, error) {
	descriptor := int(terminal.Fd())
	state, err := term.GetState(descriptor)
	if err != nil {
		return "", err
	}
	// An interruption must not leave the terminal without its echo.
	defer term.Restore(descriptor, state) //nolint:errcheck // nothing more can be done
	line, ended := make([]byte, 4096), make(chan error, 1)
	go func() {
		var err error
		if a.Echo {
			var n int
			n, err = terminal.Read(line)
			line = line[:n]
		} else {
			line, err = term.ReadPassword(descriptor)
		}
		ended <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-ended:
		if err != nil {
			return "", fmt.Errorf("reading the answer: %w", err)
		}
		return strings.TrimRight(string(line), "\r\n"), nil
	}
}
