package main

import (
	"cmp"
	"strings"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/text/source"
	"rdmarun/report/export"
	"rdmarun/report/runs"
	"rdmarun/transport"
)

func reportCommand() *cli.Command {
	const usage = "rdmarun report REPORT.json --format FORMAT"
	return &cli.Command{
		Name: "report", Usage: "write a saved report in another form", UsageText: usage,
		Description: "Writes to standard output, and exits 0 whatever the run's verdict was.\nThe metrics of a folder's latest run also have the faults that other runs left open.",
		Flags:       []cli.Flag{textFlag("format", "the `FORMAT`: "+export.Formats())},
		Action: func(c *cli.Context) error {
			var missing error
			if c.NArg() == 0 || !c.IsSet("format") {
				missing = source.Problem{Message: "name a report and a format: " + export.Formats(), Hint: "usage: " + usage}
			}
			if err := cmp.Or(missing, atMostOperands(c, 1)); err != nil {
				return err
			}
			saved, err := runs.Read(c.Args().First())
			if err != nil {
				return err
			}
			if folder, latest := runs.Holding(c.Args().First()); latest && c.String("format") == "prom" {
				status, err := readStatus(c.App.ErrWriter, folder)
				if err != nil {
					return err
				}
				return show(c, export.Metrics(saved, status))
			}
			return export.Write(c.App.Writer, saved, c.String("format"))
		},
	}
}

func monitoringCommand() *cli.Command {
	const usage = "rdmarun monitoring dashboard | alerts"
	return &cli.Command{
		Name: "monitoring", Usage: "print a Grafana dashboard or Prometheus alert rules", UsageText: usage,
		Description: "Both use the metrics of rdmarun report --format prom.",
		Action: func(c *cli.Context) error {
			if err := atMostOperands(c, 1); err != nil {
				return err
			}
			switch c.Args().First() {
			case "alerts":
				return show(c, export.AlertRules)
			case "dashboard":
				text, err := export.Dashboard()
				if err != nil {
					return err
				}
				return show(c, text)
			}
			return source.Problem{Message: "name what to print: dashboard or alerts", Hint: "usage: " + usage}
		},
	}
}

// recheckLine returns the command that tests a run's faults again, from the folder that it was started in.
func recheckLine(c *cli.Context) string {
	words := []string{"rdmarun", "recheck"}
	for _, inventory := range c.StringSlice("inventory") {
		words = append(words, "-i", transport.Quote(inventory))
	}
	for _, flag := range []string{"report-dir", "user", "private-key", "connection", "acknowledged", "slurm-login"} {
		if c.IsSet(flag) {
			words = append(words, "--"+flag, transport.Quote(c.String(flag)))
		}
	}
	for _, flag := range []string{"become", "slurm-allocate"} {
		if c.Bool(flag) {
			words = append(words, "--"+flag)
		}
	}
	return strings.Join(words, " ")
}
