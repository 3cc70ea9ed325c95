package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/rdma/history"
	"rdmarun/internal/text/source"
	"rdmarun/report"
	"rdmarun/report/runs"
	"rdmarun/report/terminal"
)

func diffCommand() *cli.Command {
	return &cli.Command{
		Name: "diff", Usage: "say what changed between two runs",
		UsageText:   "rdmarun diff [--json] OLD.json NEW.json",
		Description: "Exits 3 on a regression: a worse figure, a new failure or a missing port.\nExits 5 if nothing is worse, but the runs cannot be compared in full.",
		Flags:       []cli.Flag{switchFlag("json", "print the difference as JSON")},
		Action:      diffReports,
	}
}

func diffReports(c *cli.Context) error {
	if err := atMostOperands(c, 2); err != nil {
		return err
	}
	if c.NArg() < 2 {
		return source.Problem{Message: "diff needs two reports", Hint: "usage: " + c.Command.UsageText}
	}
	before, err := runs.Read(c.Args().Get(0))
	if err != nil {
		return err
	}
	after, err := runs.Read(c.Args().Get(1))
	if err != nil {
		return err
	}
	if after.Run.Started.Before(before.Run.Started) {
		warn(c.App.ErrWriter, fmt.Errorf("%s is the later run, and was given as the old one", c.Args().First()))
	}
	difference := history.Diff(before, after)
	var text string
	if c.Bool("json") {
		text, err = report.JSON(difference)
	} else {
		text = terminal.DiffText(difference)
	}
	if err == nil {
		err = show(c, text)
	}
	switch {
	case err != nil:
		return err
	case difference.Result == history.Regressed:
		return exitFault
	case difference.Result == history.Incomplete:
		return exitIncomplete
	}
	return nil
}
