package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/record"
	"rdmarun/internal/slurm"
	"rdmarun/internal/text/hostlist"
	"rdmarun/transport"
)

func slurmFlags() []cli.Flag {
	return []cli.Flag{
		switchFlag("slurm-allocate", "hold idle nodes in Slurm while they are measured, and leave the others untested"),
		&cli.IntFlag{Name: "slurm-drain", Usage: "drain proven culprits, if that leaves at most `N` nodes drained by rdmarun", DefaultText: "none"},
		switchFlag("slurm-resume", "in a recheck, allocate partners and resume the fixed nodes that rdmarun drained"),
		switchFlag("slurm-drain-batches", "in an upgrade, drain each batch, wait for its jobs, and resume the nodes that pass"),
		textFlag("slurm-drain-wait", "pass over a drained node whose jobs still run after `TIME`: seconds, or as in 45m (default: 4h)"),
		switchFlag("slurm-sbcast", "send large files by sbcast to the nodes that can be allocated"),
		textFlag("slurm-partition", "allocate only in these `PARTITIONS`"),
		textFlag("slurm-account", "allocate under `ACCOUNT`"),
		textFlag("slurm-qos", "allocate with `QOS`"),
		textFlag("slurm-reservation", "allocate within `RESERVATION`"),
		&cli.StringFlag{Name: "slurm-time", Value: "1h", Usage: "end an allocation after `TIME`: minutes, or as in 8h"},
		&cli.StringFlag{Name: "slurm-wait", Value: "30s", Usage: "give up on an allocation after `TIME`"},
	}
}

// slurmClient touches nothing until it is used. Its dialer lasts as long as the process.
func slurmClient(c *cli.Context) (*slurm.Client, error) {
	target := transport.Target{Local: true}
	if c.IsSet("slurm-login") {
		login, err := url.Parse("ssh://" + c.String("slurm-login"))
		if err != nil || login.Hostname() == "" || login.Path != "" || strings.Contains(login.User.String(), ":") {
			return nil, errors.New("--slurm-login must be [USER@]HOST[:PORT]")
		}
		timeout, err := readTime(c, "timeout")
		if err != nil {
			return nil, err
		}
		target = transport.Target{
			Address: login.Hostname(), User: login.User.Username(), KeyFile: c.String("private-key"),
			Options: c.String("ssh-common-args"), Timeout: timeout,
		}
		target.Port, _ = strconv.Atoi(login.Port()) // none means the usual one
	}
	dialer, err := newDialer(c)
	return slurm.NewClient(dialer, target), err
}

// openSlurm returns nil for a run that has nothing to do with Slurm.
func openSlurm(c *cli.Context, kind record.Kind, warn func(string)) (*slurm.Session, error) {
	settings, err := slurmSettings(c, kind)
	if err != nil {
		return nil, err
	}
	config, err := configuration(c)
	asked := settings.Allocate || settings.Broadcast || settings.MostDrained > 0 || settings.DrainWait > 0 || c.IsSet("slurm-login")
	if err != nil || !asked && !slices.ContainsFunc(inventorySources(c, config), slurm.IsSource) {
		return nil, err
	}
	client, err := slurmClient(c)
	if err != nil {
		return nil, err
	}
	return slurm.Open(c.Context, client, settings, warn)
}

func slurmSettings(c *cli.Context, kind record.Kind) (slurm.Settings, error) {
	limit, badLimit := readTimeIn(c, "slurm-time", time.Minute, "minutes")
	wait, badWait := readTime(c, "slurm-wait")
	settings := slurm.Settings{
		Request: slurm.Request{
			Partitions: hostlist.Split(c.String("slurm-partition"), ','),
			Account:    c.String("slurm-account"), QOS: c.String("slurm-qos"), Reservation: c.String("slurm-reservation"),
			Minutes: int(math.Ceil(limit.Minutes())), Wait: max(wait, time.Second),
		},
		Allocate: c.Bool("slurm-allocate") || c.Bool("slurm-resume"),
		// A playbook may go on to reboot what it has measured.
		Keep: kind != record.KindPlaybook, Direct: kind != record.KindValidate,
		MostDrained: c.Int("slurm-drain"), Resume: c.Bool("slurm-resume"), Broadcast: c.Bool("slurm-sbcast"),
	}
	if err := cmp.Or(badLimit, badWait, atLeastOne(c, "slurm-drain")); err != nil {
		return settings, err
	}
	for _, name := range []string{"slurm-partition", "slurm-account", "slurm-qos", "slurm-reservation", "slurm-time", "slurm-wait"} {
		if c.IsSet(name) && !settings.Allocate && !settings.Broadcast {
			return settings, fmt.Errorf("--%s needs --slurm-allocate, --slurm-resume or --slurm-sbcast", name)
		}
	}
	if settings.Resume && kind != record.KindRecheck {
		return settings, errors.New("only rdmarun recheck takes --slurm-resume")
	}
	var err error
	settings.DrainWait, err = drainWait(c, kind)
	return settings, err
}

// drainWait returns 0 unless a rollout is to drain its batches.
func drainWait(c *cli.Context, kind record.Kind) (time.Duration, error) {
	const usual = 4 * time.Hour
	switch drains := c.Bool("slurm-drain-batches"); {
	case drains && kind != record.KindPlaybook:
		return 0, errors.New("only rdmarun upgrade, or a playbook that imports it, takes --slurm-drain-batches")
	case drains:
		wait, err := readTime(c, "slurm-drain-wait")
		return cmp.Or(wait, usual), err
	case c.IsSet("slurm-drain-wait"):
		return 0, errors.New("--slurm-drain-wait needs --slurm-drain-batches")
	}
	return 0, nil
}
