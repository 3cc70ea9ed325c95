package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/cli/exec"
	"rdmarun/internal/record"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/run"
)

const execUsage = "rdmarun exec -i hosts.yaml [flags] PATTERN -- COMMAND"

func execCommand() *cli.Command {
	return &cli.Command{
		Name: "exec", Usage: "run one command on many hosts, and fold equal outputs", UsageText: execUsage,
		Description: "A COMMAND of one word is run by sh, so quote it to use pipes, patterns or variables.\nSeveral words are a program and its arguments, taken as they are.",
		Flags: slices.Concat(hostFlags(), []cli.Flag{
			switchFlag("lines", "show each line as it comes, behind its host's name"),
			textFlag("time-limit", "end the command after `TIME`: seconds, or as in 45m or 2h"),
		}),
		Action: runExec,
	}
}

var errNoSeparator = source.Problem{Message: "name the hosts, then --, then the command", Hint: "usage: " + execUsage}

func runExec(c *cli.Context) error {
	args := c.Args().Slice()
	if len(args) < 3 || args[1] != "--" || strings.TrimSpace(strings.Join(args[2:], "")) == "" {
		return errNoSeparator
	}
	pattern, words := args[0], args[2:]
	if err := needInventory(c); err != nil {
		return err
	}
	deadline, err := readDeadline(c)
	if err != nil {
		return err
	}
	ctx, abort := context.WithCancel(c.Context)
	defer abort()
	command := exec.New(words, c.Bool("lines"), c.App.Writer, c.App.ErrWriter, abort)
	loadPlan := func(settings load.Settings) (*load.Plan, source.Problems) {
		return load.Single(pattern, command.Module(), settings)
	}
	return withPlan(c, loadPlan, func(plan *load.Plan) error { return runCommand(ctx, plan, command, deadline, c.App.ErrWriter) })
}

func runCommand(ctx context.Context, plan *load.Plan, command *exec.Command, deadline time.Time, stderr io.Writer) error {
	ctx, stop := interruptible(ctx, func() {})
	defer stop()
	limited, release := limitTime(ctx, deadline, func() {})
	rec := &record.Record{}
	run.Run(limited, plan, rec, run.Options{Progress: command})
	rec.Run.TimedOut = release()
	interruption, interrupted := errors.AsType[exitStatus](context.Cause(ctx))
	rec.Conclude(time.Now(), interrupted)
	stop() // a signal may now end the wait for a reader

	switch err := command.Conclude(rec); {
	case interrupted:
		return interruption
	case errors.Is(err, syscall.EPIPE):
		return exitSignal + exitStatus(syscall.SIGPIPE)
	case err != nil:
		fmt.Fprintf(stderr, "rdmarun: cannot write the output: %v\n", err)
		return exitTaskFailed
	}
	return outcome(rec, true)
}
