package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/rdma/recheck"
	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/internal/text/printable"
	"rdmarun/internal/text/source"
	"rdmarun/playbooks/builtin"
	"rdmarun/playbooks/load"
	"rdmarun/report"
	"rdmarun/report/runs"
	"rdmarun/tasks"
	steps "rdmarun/tasks/rdma/recheck"
)

func recheckCommand() *cli.Command {
	return &cli.Command{
		Name: "recheck", Usage: "test some hosts now, or the open faults again after a repair",
		UsageText: "rdmarun recheck -i hosts.yaml [-l HOSTS] [flags] [REPORT]", Action: runRecheck,
		Flags: validationFlags("send for `TIME` in each bandwidth test or, after accept, burn in for that long: seconds, or as in 10m"),
		Description: "Tests the open culprits and untested ports, or the hosts in -l, with a few healthy partners and the settings of the run that found them.\n" +
			"It exits 0 only if each of them was measured and passed. It is stored in the folder that REPORT is in, unless --report-dir is given.",
	}
}

func runRecheck(c *cli.Context) error {
	if err := cmp.Or(needInventory(c), atMostOperands(c, 1), notEmpty(c, "report-dir")); err != nil {
		return err
	}
	path, find := c.Args().First(), openByReport
	if c.NArg() == 0 {
		path, find = c.String("report-dir"), openByFolder
	}
	open, err := find(c, path)
	if open == nil {
		return err
	}
	return runLoaded(c, record.KindRecheck, open.Earlier, func(settings load.Settings) (*load.Plan, source.Problems) {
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

// openByFolder returns nil if there is nothing to recheck, and has then said so.
func openByFolder(c *cli.Context, dir string) (*recheck.Plan, error) {
	limited := isLimited(c)
	folder, err := runs.Existing(dir)
	switch {
	case limited && errors.Is(err, fs.ErrNotExist):
		return recheck.OfFolder(&record.Status{}, nil, nil, limited), nil
	case err != nil:
		return nil, source.Problem{Message: err.Error(), Hint: "name a report or its --report-dir, or the hosts to test with -l"}
	}
	open, status, err := openIn(folder, nil, limited)
	if err != nil || limited || len(open.Hosts()) > 0 {
		return open, err
	}
	if err := beyondRecheck(folder, status); err != nil {
		return nil, err
	}
	if status.Measured == nil {
		return nil, fmt.Errorf("no run in %s has measured the fabric: validate first, or name the hosts with -l", dir)
	}
	return nil, show(c, printable.Text(fmt.Sprintf("Nothing to recheck: %s has no port at fault or untested. To test hosts anyway, name them with -l.\n", dir)))
}

// openByReport is as openByFolder. The latest report of a folder stands for all that is open there, and so does one with nothing of its own.
func openByReport(c *cli.Context, path string) (*recheck.Plan, error) {
	earlier, err := runs.Read(path)
	if err != nil {
		return nil, err
	}
	open, status := recheck.New(earlier, isLimited(c)), &record.Status{}
	folder, latest := runs.Holding(path)
	if folder != nil && !c.IsSet("report-dir") {
		if err := c.Set("report-dir", folder.Dir()); err != nil {
			return nil, err
		}
	}
	if folder != nil && (latest || len(open.Hosts()) == 0 && !open.Limited) {
		if open, status, err = openIn(folder, earlier, open.Limited); err != nil {
			return nil, err
		}
	}
	if len(open.Hosts()) > 0 || open.Limited {
		return open, nil
	}
	if err := beyondRecheck(folder, status); err != nil {
		return nil, err
	}
	return nil, nothingOpen(c, path, earlier)
}

// openIn leaves it to the run to warn of the reports that cannot be read.
func openIn(folder *runs.Folder, named *record.Record, limited bool) (*recheck.Plan, *record.Status, error) {
	status, _, err := folder.Status()
	if err != nil {
		return nil, nil, err
	}
	if !limited {
		status.Untested = slices.DeleteFunc(status.Untested, record.OpenUntested.Away)
	}
	reports := map[string]*record.Record{}
	for _, id := range recheck.Runs(status) {
		reports[id], _ = folder.Read(id) // A fault whose report is lost is rechecked with the latest settings.
	}
	return recheck.OfFolder(status, reports, named, limited), status, nil
}

// beyondRecheck refuses to call a folder healthy that leaves no port to test, and yet is not.
func beyondRecheck(folder *runs.Folder, status *record.Status) error {
	if len(status.Faults) == 0 && !status.InDoubt() {
		return nil
	}
	return fmt.Errorf("%s names no port to test, but is not known to be healthy (%s): validate again, or name the hosts with -l", folder.Dir(), report.StatusHeadline(status))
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
			return nil, source.Problems{{Message: "the inventory has none of the hosts to recheck: " + hostlist.Fold(open.Hosts()),
				Hint: "if they have left for good, validate once with --accept-baseline"}}
		}
	}
	latencyArguments, err := builtin.LatencyArguments()
	if err != nil {
		return nil, source.Problems{{Message: err.Error()}}
	}
	settings.Modules = append(tasks.Modules(), steps.Module(open, latencyArguments))
	return load.Builtin("recheck", settings)
}
