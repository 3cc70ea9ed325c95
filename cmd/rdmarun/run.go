package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"time"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/printable"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/run"
	"rdmarun/report/runs"
	"rdmarun/report/terminal"
	"rdmarun/report/webhook"
)

func playbookCommand(c *cli.Context) error {
	switch {
	case c.Bool("version"):
		return show(c, "rdmarun "+version+"\n")
	case c.NArg() == 0:
		return source.Problem{Message: "name a playbook or a command", Hint: "rdmarun init writes a first playbook; rdmarun --help lists the rest"}
	}
	commands := lists.Map(c.App.Commands, func(command *cli.Command) string { return command.Name })
	first := c.Args().First()
	if _, err := os.Stat(first); err != nil && source.Suggest(first, commands) != "" {
		return source.Problem{Message: fmt.Sprintf("%q is neither a playbook nor a command", first), Hint: source.Suggest(first, commands)}
	}
	return runLoaded(c, record.KindPlaybook, nil, func(s load.Settings) (*load.Plan, source.Problems) { return load.Files(c.Args().Slice(), s) })
}

// builtinCommand runs the built-in playbook that has the command's name.
func builtinCommand(kind record.Kind) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := cmp.Or(needInventory(c), atMostOperands(c, 0)); err != nil {
			return err
		}
		// These runs hold every host's connection and mostly wait, so memory is dearer than collections.
		debug.SetGCPercent(30)
		return runLoaded(c, kind, nil, func(s load.Settings) (*load.Plan, source.Problems) { return load.Builtin(c.Command.Name, s) })
	}
}

// runLoaded takes for a recheck the report that it is of.
func runLoaded(c *cli.Context, kind record.Kind, rechecked *record.Record, loadPlan loader) (err error) {
	alone, err := readUnattended(c)
	if err != nil {
		return err
	}
	if !onlyLists(c) {
		defer func() { alone.notifyOfRefusal(c.App.ErrWriter, record.Run{Kind: kind, Version: version}, err) }()
	}
	return withPlan(c, loadPlan, func(plan *load.Plan) error {
		if listing := listings(c, plan); listing != "" {
			return show(c, printable.Text(listing))
		}
		return execute(c, plan, alone, newRun(c, kind), rechecked)
	})
}

func onlyLists(c *cli.Context) bool {
	return c.Bool("syntax-check") || c.Bool("list-hosts") || c.Bool("list-tasks") || c.Bool("list-tags")
}

func listings(c *cli.Context, plan *load.Plan) (text string) {
	if c.Bool("list-hosts") {
		text += plan.HostListing()
	}
	if c.Bool("list-tasks") {
		text += plan.TaskListing()
	}
	if c.Bool("list-tags") {
		text += plan.TagListing()
	}
	if c.Bool("syntax-check") {
		text += "No mistakes found.\n"
	}
	return text
}

func newRun(c *cli.Context, kind record.Kind) record.Run {
	run := record.Run{Kind: kind, Version: version, CheckMode: c.Bool("check"), Limit: c.String("limit"), NewBaseline: c.Bool("accept-baseline")}
	run.Accepts, run.RecheckCommand = c.Command.Name == "accept", recheckLine(c)
	run.Strict, run.Job = run.Accepts || c.Bool("strict"), c.String("job")
	if kind == record.KindPlaybook {
		run.Playbooks = c.Args().Slice()
	}
	return run
}

func execute(c *cli.Context, plan *load.Plan, alone unattended, about record.Run, rechecked *record.Record) error {
	if err := checkBaselineFlags(c, about); err != nil {
		return err
	}
	var progress *terminal.Terminal
	scheduler, err := openSlurm(c, about.Kind, func(message string) { progress.Warn(message) })
	if err != nil {
		return err
	}
	folder, err := runs.Open(c.String("report-dir"))
	if err != nil {
		return err
	}
	past, err := readPast(c, folder, &about, rechecked)
	if err != nil {
		return err
	}
	about.Started = time.Now()
	if about.ID, err = folder.Begin(about.Started); err != nil {
		return err
	}
	rec := &record.Record{Run: about}
	progress = terminal.New(c.App.Writer, c.Count("verbose"))
	ctx, stop := interruptible(c.Context, func() { progress.Warn("interrupted: cleaning up on the hosts") })
	defer stop()

	limited, release := limitTime(ctx, alone.deadline, func() { progress.Warn("the time limit is reached: cleaning up on the hosts") })
	run.Run(limited, plan, rec, run.Options{Progress: progress, Past: past, Slurm: scheduler})
	rec.Run.TimedOut = release()
	interruption := context.Cause(ctx)
	past.Conclude(rec, time.Now(), interruption != nil)
	scheduler.Settle(ctx, rec)
	page, err := folder.Save(rec)
	progress.Conclude(rec, page)
	if err != nil {
		showProblems(c.App.ErrWriter, source.Problems{{Message: err.Error()}})
	}
	status := remindOfOthers(c, folder, rec)
	stop() // a signal may now end the wait for a webhook
	alone.finish(c.App.ErrWriter, folder, webhook.Outcome{Record: rec, Status: status, HTMLPath: page})
	if interruption != nil {
		return interruption
	}
	return outcome(rec, err == nil)
}

func show(c *cli.Context, text string) error {
	_, err := io.WriteString(c.App.Writer, text)
	return err
}
