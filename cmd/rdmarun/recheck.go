package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/rdma/recheck"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/internal/text/printable"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/builtin"
	"rdmarun/playbooks/load"
	"rdmarun/report/runs"
	"rdmarun/tasks"
	steps "rdmarun/tasks/rdma/recheck"
)

func recheckCommand() *cli.Command {
	return &cli.Command{
		Name: "recheck", Usage: "test again what a report found wanting, and compare",
		UsageText: "rdmarun recheck -i hosts.yaml [flags] REPORT.json", Flags: runFlags(), Action: runRecheck,
		Description: "Tests the report's culprits and untested ports, or the hosts in -l, with the report's settings and a few healthy partners.\n" +
			"It exits 0 only if each of them was measured and passed.",
	}
}

func runRecheck(c *cli.Context) error {
	if err := cmp.Or(needInventory(c), atMostOperands(c, 1)); err != nil {
		return err
	}
	path := c.Args().First()
	if path == "" {
		return source.Problem{Message: "name the report to recheck", Hint: "the last run's is reports/latest/report.json"}
	}
	earlier, err := runs.Read(path)
	if err != nil {
		return err
	}
	open := recheck.New(earlier, c.IsSet("limit"))
	if len(open.Hosts()) == 0 && !open.Limited {
		return nothingOpen(c, path, earlier)
	}
	return runLoaded(c, record.KindRecheck, earlier, func(settings load.Settings) (*load.Plan, source.Problems) {
		plan, problems := loadRecheck(open, settings)
		if plan != nil {
			open.Given = plan.Globals.Extra.Names()
			if err := steps.Vet(open); err != nil {
				problems.Add(source.Position{}, fmt.Errorf("%s: %w", path, err))
			}
		}
		return plan, problems
	})
}

// nothingOpen claims no more than the report shows.
func nothingOpen(c *cli.Context, path string, earlier *record.Record) error {
	why := "left no port at fault or untested"
	switch status := earlier.Run.Status; {
	case !status.Passed():
		return fmt.Errorf("%s has the verdict %s but names no port to test: validate again, or name the hosts with -l", path, status)
	case earlier.Run.CheckMode:
		return fmt.Errorf("%s is of a run with --check, which measures nothing: name the report of a real run, or the hosts with -l", path)
	case len(earlier.Tests) == 0:
		why = "named no port at fault, and measured none"
	case status == record.VerdictWarn:
		why = "has warnings, but none that singles out a port"
	}
	return show(c, printable.Text(fmt.Sprintf("Nothing to recheck: run %s %s. To test hosts anyway, name them with -l.\n", earlier.Run.ID, why)))
}

func loadRecheck(open *recheck.Plan, settings load.Settings) (*load.Plan, source.Problems) {
	open.Inventory = settings.Inventory.Hosts()
	if !open.Limited {
		// Only the inventory's own names go into the pattern, never a report's text.
		if settings.Limit = strings.Join(open.Reachable(), ","); settings.Limit == "" {
			return nil, source.Problems{{Message: "the inventory has none of the hosts to recheck: " + hostlist.Fold(open.Hosts())}}
		}
	}
	latencyArguments, err := builtin.LatencyArguments()
	if err != nil {
		return nil, source.Problems{{Message: err.Error()}}
	}
	settings.Modules = append(tasks.Modules(), steps.Module(open, latencyArguments))
	return load.Builtin("recheck", settings)
}
