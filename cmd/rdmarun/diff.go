package main

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/rdma/compare"
	"rdmarun/internal/text/source"
	"rdmarun/report"
)

func diffCommand() *cli.Command {
	return &cli.Command{
		Name: "diff", Usage: "say what changed between two runs",
		UsageText:   "rdmarun diff [--json] OLD.json NEW.json",
		Description: "Exits 3 on a regression: a worse figure, a new failure or a port that went.\nExits 5 if nothing is worse, but the runs cannot be compared in full.",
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
	before, err := report.Read(c.Args().Get(0))
	if err != nil {
		return err
	}
	after, err := report.Read(c.Args().Get(1))
	if err != nil {
		return err
	}
	if recordOf(after).Run.Started.Before(recordOf(before).Run.Started) {
		warn(c.App.ErrWriter, fmt.Errorf("%s is the later run, and was given as the old one", c.Args().First()))
	}
	format := "text"
	if c.Bool("json") {
		format = "json"
	}
	switch result, err := report.Diff(c.App.Writer, before, after, format); {
	case err != nil:
		return err
	case compare.Result(result) == compare.Regressed:
		return exitFault
	case compare.Result(result) == compare.Incomplete:
		return exitIncomplete
	}
	return nil
}
