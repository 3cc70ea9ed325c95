package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/record"
	"rdmarun/internal/runspec"
	"rdmarun/internal/source"
	"rdmarun/inventory"
	"rdmarun/playbooks"
	"rdmarun/report"
	"rdmarun/tasks"
	"rdmarun/transport"
)

func playbookCommand(c *cli.Context) error {
	switch {
	case c.Bool("version"):
		return show(c, "rdmarun "+version+"\n")
	case c.NArg() == 0:
		return source.Problem{Message: "name a playbook or a command", Hint: "rdmarun init writes a first playbook; rdmarun --help lists the rest"}
	}
	var commands []string
	for _, command := range c.App.Commands {
		commands = append(commands, command.Name)
	}
	first := c.Args().First()
	if _, err := os.Stat(first); err != nil && source.Suggest(first, commands) != "" {
		return source.Problem{Message: fmt.Sprintf("%q is neither a playbook nor a command", first), Hint: source.Suggest(first, commands)}
	}
	return loadAndRun(c, record.KindPlaybook)
}

// builtinCommand runs the built-in playbook that has the command's name.
func builtinCommand(kind record.Kind) cli.ActionFunc {
	return func(c *cli.Context) error {
		if err := cmp.Or(needInventory(c), atMostOperands(c, 0)); err != nil {
			return err
		}
		return loadAndRun(c, kind)
	}
}

func loadAndRun(c *cli.Context, kind record.Kind) error {
	return runLoaded(c, kind, nil, func(hosts *inventory.Inventory, dialer *transport.Dialer, options runspec.Options) (*playbooks.Plan, source.Problems) {
		if c.NArg() > 0 {
			return playbooks.Load(c.Args().Slice(), hosts, tasks.Modules(), dialer, options)
		}
		return playbooks.LoadBuiltin(c.Command.Name, hosts, tasks.Modules(), dialer, options)
	})
}

type loader func(*inventory.Inventory, *transport.Dialer, runspec.Options) (*playbooks.Plan, source.Problems)

// runLoaded takes for a recheck the report that it is of.
func runLoaded(c *cli.Context, kind record.Kind, rechecked *record.Record, load loader) (err error) {
	alone, err := readUnattended(c)
	if err != nil {
		return err
	}
	if !onlyLists(c) {
		defer func() { alone.notifyOfRefusal(c.App.ErrWriter, record.Run{Kind: kind, Version: version}, err) }()
	}
	options, err := runOptions(c)
	if err != nil {
		return err
	}
	dialer, err := transport.NewDialer(transport.Settings{HostKeyChecking: c.String("host-key-checking"), Passphrase: askPassphrase})
	if err != nil {
		return err
	}
	defer dialer.Close()

	hosts, problems, err := loadInventory(c)
	if err != nil {
		return err
	}
	options.Ask = asker(c)
	plan, more := load(hosts, dialer, options)
	if err := checked(c.App.ErrWriter, append(problems, more...)); err != nil {
		return err
	}
	if listing := listings(c, plan); listing != "" {
		return show(c, report.Printable(listing))
	}
	run := record.Run{Kind: kind, Version: version, CheckMode: options.Check}
	if kind == record.KindPlaybook {
		run.Playbooks = c.Args().Slice()
	}
	return execute(c, plan, alone, run, rechecked)
}

func onlyLists(c *cli.Context) bool {
	return c.Bool("syntax-check") || c.Bool("list-hosts") || c.Bool("list-tasks") || c.Bool("list-tags")
}

func listings(c *cli.Context, plan *playbooks.Plan) (text string) {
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

func execute(c *cli.Context, plan *playbooks.Plan, alone unattended, run record.Run, rechecked *record.Record) error {
	scheduler, err := openSlurm(c, run.Kind)
	if err != nil {
		return err
	}
	folder, err := report.OpenFolder(c.String("report-dir"))
	if err != nil {
		return err
	}
	past, err := readPast(c, folder, &run)
	if err != nil {
		return err
	}
	past.rechecked, run.Started = rechecked, time.Now()
	if run.ID, err = folder.Begin(run.Started); err != nil {
		return err
	}
	terminal := report.NewTerminal(c.App.Writer, c.Count("verbose"))
	ctx, stop := interruptible(c.Context, func() { terminal.Warn("interrupted: cleaning up on the hosts") })
	defer stop()

	rec := &record.Record{Run: run}
	past.prime(rec)
	limited, release := limitTime(ctx, alone.deadline, func() { terminal.Warn("the time limit is reached: cleaning up on the hosts") })
	plan.Run(scheduler.Start(limited, terminal.Warn), rec, terminal)
	rec.Run.TimedOut = release()
	interruption := context.Cause(ctx)
	rec.Conclude(time.Now(), interruption != nil)
	past.compare(rec)
	scheduler.Settle(ctx, rec)
	page, err := folder.Save(rec)
	terminal.Conclude(rec, page)
	if err != nil {
		showProblems(c.App.ErrWriter, source.Problems{{Message: err.Error()}})
	}
	stop() // a signal may now end the wait for a webhook
	alone.finish(c.App.ErrWriter, folder, rec, page)
	if interruption != nil {
		return interruption
	}
	return outcome(rec, err == nil)
}

func show(c *cli.Context, text string) error {
	_, err := io.WriteString(c.App.Writer, text)
	return err
}
