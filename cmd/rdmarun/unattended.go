package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/record"
	"rdmarun/internal/text/source"
	"rdmarun/report/runs"
	"rdmarun/report/webhook"
)

// webhookVariable keeps the URL, which is a secret, off the command line.
const webhookVariable = "RDMARUN_WEBHOOK"

func unattendedFlags() []cli.Flag {
	return []cli.Flag{
		textFlag("time-limit", "stop with a partial report after `TIME`: seconds, or as in 45m or 2h"),
		&cli.IntFlag{Name: "keep-runs", Usage: "remove all but the newest `N` runs, the baselines and those of open faults", DefaultText: "all"},
		&cli.IntFlag{Name: "keep-days", Usage: "remove the runs older than `N` days, but not the baselines or those of open faults", DefaultText: "all"},
		textFlag("webhook", "post the outcome to `URL`; "+webhookVariable+" keeps it off the command line"),
		&cli.StringFlag{Name: "webhook-format", Value: "json", Usage: "the `FORM` of the post: json or slack"},
		&cli.StringFlag{Name: "webhook-on", Value: "failure,change", Usage: "`WHEN` to post: failure, change or always"},
		textFlag("report-url", "link to the report in the post, where `URL` serves the report folder"),
	}
}

// unattended is what a run that nobody watches does besides running.
type unattended struct {
	// deadline is zero without a time limit.
	deadline time.Time
	keep     runs.Retention
	webhook  *webhook.Webhook
}

func readUnattended(c *cli.Context) (u unattended, err error) {
	address := os.Getenv(webhookVariable)
	if c.IsSet("webhook") {
		address = c.String("webhook")
	}
	if address != "" || c.IsSet("webhook") || c.IsSet("webhook-format") || c.IsSet("webhook-on") || c.IsSet("report-url") {
		if u.webhook, err = webhook.New(address, c.String("webhook-format"), c.String("webhook-on")); err != nil {
			return u, source.Problem{Message: err.Error(), Hint: "--webhook or " + webhookVariable + " gives the URL"}
		}
		if c.IsSet("report-url") {
			if err := u.webhook.LinkTo(c.String("report-url")); err != nil {
				return u, fmt.Errorf("--report-url %w", err)
			}
		}
	}
	const mostDays = 100 * 365
	if err := atLeastOne(c, "keep-runs", "keep-days"); err != nil {
		return u, err
	}
	u.keep = runs.Retention{Runs: c.Int("keep-runs"), Age: time.Duration(min(c.Int("keep-days"), mostDays)) * 24 * time.Hour}
	u.deadline, err = readDeadline(c)
	return u, err
}

func readDeadline(c *cli.Context) (time.Time, error) {
	limit, err := readTime(c, "time-limit")
	if limit == 0 {
		return time.Time{}, err
	}
	return time.Now().Add(limit), nil
}

// finish tells of the run and removes old ones. Neither changes its exit status.
func (u unattended) finish(stderr io.Writer, folder *runs.Folder, outcome webhook.Outcome) {
	u.notify(stderr, outcome)
	_, err := folder.Prune(u.keep, time.Now())
	warn(stderr, err)
}

// notifyOfRefusal posts a run that an outage kept from starting, as silence would pass for good news.
// A mistake in what the user wrote is nothing to wake anyone for.
func (u unattended) notifyOfRefusal(stderr io.Writer, run record.Run, cause error) {
	var problems source.Problems
	problems.Add(source.Position{}, cause)
	outage := slices.IndexFunc(problems, func(p source.Problem) bool { return p.Outage })
	if outage < 0 {
		return
	}
	firstLine, _, _ := strings.Cut(problems[outage].Error(), "\n")
	run.Started, run.Error = time.Now(), "the run did not start: "+firstLine
	rec := &record.Record{Run: run}
	rec.Conclude(run.Started, false)
	u.notify(stderr, webhook.Outcome{Record: rec})
}

func (u unattended) notify(stderr io.Writer, outcome webhook.Outcome) {
	if u.webhook != nil {
		warn(stderr, u.webhook.Notify(context.Background(), outcome))
	}
}
