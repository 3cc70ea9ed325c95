// Command rdmasim runs a simulated RDMA cluster for rdmarun to work on.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/sim"
)

func main() {
	status, acted := sim.Dispatch()
	if !acted {
		status = run(os.Args, os.Stdout, os.Stderr)
	}
	os.Exit(status)
}

func run(args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	app := &cli.App{
		Name: "rdmasim", Usage: "a simulated RDMA cluster for rdmarun",
		Writer: stdout, ErrWriter: stderr,
		Commands:       append([]*cli.Command{demoCommand(), upCommand()}, controlCommands()...),
		ExitErrHandler: func(*cli.Context, error) {},
	}
	for _, command := range app.Commands {
		command.Before = refuseOperands
		command.OnUsageError = func(_ *cli.Context, err error, _ bool) error { return err }
	}
	if err := app.RunContext(ctx, args); err != nil {
		fmt.Fprintln(stderr, "rdmasim:", err)
		return 1
	}
	return 0
}

func refuseOperands(c *cli.Context) error {
	if c.Args().Present() && c.Command.ArgsUsage == "" {
		return fmt.Errorf("%s takes only flags, not %q", c.Command.Name, c.Args().First())
	}
	return nil
}
