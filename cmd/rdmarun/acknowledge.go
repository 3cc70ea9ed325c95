package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/finding"
	"rdmarun/internal/finding/acknowledged"
	"rdmarun/internal/lists"
	"rdmarun/internal/record"
	"rdmarun/internal/text/printable"
	"rdmarun/internal/text/source"
	"rdmarun/report"
	"rdmarun/report/runs"
)

// acknowledgedFile is read from the report folder, unless --acknowledged names another.
const acknowledgedFile = "acknowledged.yaml"

func acknowledgedPath(c *cli.Context) string {
	return cmp.Or(c.String("acknowledged"), filepath.Join(c.String("report-dir"), acknowledgedFile))
}

func acknowledgeCommand() *cli.Command {
	return &cli.Command{
		Name: "acknowledge", Usage: "let a host that is away, or a known fault, not fail the runs until a date",
		UsageText: "rdmarun acknowledge --until DATE --reason TEXT [flags] HOST|PORT|LINK...", Action: acknowledge,
		Description: "A host is acknowledged as unreachable, and a port or a link for what is open on it, unless --code says otherwise.\n" +
			"Name them as the findings do. The same command with another date renews the entry. No host is contacted.",
		Flags: []cli.Flag{
			textFlag("until", "the last `DAY` that it holds: 2030-01-31, or a time from now such as 14d"),
			textFlag("reason", "`TEXT` that says why, such as a ticket"),
			textFlag("code", "acknowledge the finding with this `CODE`"),
			textFlag("acknowledged", "write to `FILE` (default: "+acknowledgedFile+" in the report folder)"),
			&cli.StringFlag{Name: "report-dir", Value: defaultReportDir, Usage: "the reports are below `DIR`"},
		},
	}
}

func acknowledge(c *cli.Context) error {
	if c.NArg() == 0 || !c.IsSet("until") || strings.TrimSpace(c.String("reason")) == "" {
		return source.Problem{Message: "name a host, port or link, with --until and --reason", Hint: "usage: " + c.Command.UsageText}
	}
	until, err := acknowledged.LastDay(c.String("until"), time.Now())
	if err != nil {
		return fmt.Errorf("--until: %w", err)
	}
	if err := notEmpty(c, "code", "acknowledged", "report-dir"); err != nil {
		return err
	}
	// A file that is named serves without a folder.
	status := &record.Status{}
	if folder, err := runs.Existing(c.String("report-dir")); err == nil {
		if status, err = readStatus(c.App.ErrWriter, folder); err != nil {
			return err
		}
	} else if !c.IsSet("acknowledged") {
		return source.Problem{Message: err.Error(), Hint: "give the runs' --report-dir, or their --acknowledged file"}
	}
	named, err := acknowledged.Naming(c.Args().Slice(), report.Findings(status.Open()))
	if err != nil {
		return err
	}
	var entries []acknowledged.Entry
	var text strings.Builder
	for i, name := range c.Args().Slice() {
		entry, open := named[i].Entry, named[i].Open
		codes, err := codesToAcknowledge(c, entry, open)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		for _, code := range codes {
			entry.Code, entry.Reason, entry.Until = code, c.String("reason"), until
			entries = append(entries, entry)
		}
		fmt.Fprintf(&text, "%s: %s acknowledged until %s\n", name, finding.Join(codes, ", "), until)
		if left := lists.Filter(open, func(code finding.Code) bool { return !slices.Contains(codes, code) }); len(left) > 0 {
			fmt.Fprintf(&text, "  also open there: %s; --code acknowledges one\n", finding.Join(left, ", "))
		}
	}
	if err := acknowledged.Write(acknowledgedPath(c), entries); err != nil {
		return err
	}
	return show(c, printable.Text(text.String()+"Written to "+acknowledgedPath(c)+". It counts from the next run.\n"))
}

func codesToAcknowledge(c *cli.Context, entry acknowledged.Entry, open []finding.Code) ([]finding.Code, error) {
	switch {
	case c.IsSet("code"):
		code, err := finding.Parse(c.String("code"), finding.AnySource)
		if err != nil {
			return nil, fmt.Errorf("--code: no finding has the code %q; %w", c.String("code"), err)
		}
		return []finding.Code{code}, nil
	case len(entry.Hosts) > 0:
		return []finding.Code{finding.Unreachable}, nil
	case len(open) == 0:
		return nil, errors.New("no open finding names it; rdmarun status lists them, and --code acknowledges one that is yet to be found")
	}
	return open, nil
}
