package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/record"
	"rdmarun/internal/text/hostlist"
	"rdmarun/inventory"
)

func watchCommand() *cli.Command {
	return &cli.Command{
		Name: "watch", Usage: "find the ports and links that slow a running job, sending no traffic",
		UsageText: "rdmarun watch --job ID [flags]", Action: builtinCommand(record.KindWatch),
		Flags: slices.Concat([]cli.Flag{
			textFlag("duration", "watch for `TIME`: seconds, or as in 5m (default: 30s)"),
			textFlag("devices", "watch only these `DEVICES`, as in mlx5_0,mlx5_1"),
			strictFlag(),
		}, runFlags()),
		Description: "Checks the hosts, and compares the waits, pauses, retransmissions and errors of their ports and links.\n" +
			"With -b it reads the InfiniBand switches too. It clears no open fault and moves no baseline.",
	}
}

// isLimited reports whether the user chose some of the inventory's hosts.
func isLimited(c *cli.Context) bool { return c.IsSet("limit") || c.IsSet("job") }

// limitToJob turns --job into the --limit of its nodes.
func limitToJob(c *cli.Context, hosts *inventory.Inventory) error {
	if c.IsSet("limit") {
		return errors.New("--job and --limit both choose the hosts; give one of them")
	}
	client, err := slurmClient(c)
	if err != nil {
		return err
	}
	names, running, err := client.JobHosts(c.Context, c.String("job"), hosts.Hosts())
	if err != nil {
		return err
	}
	if !running && c.Command.Name == "watch" {
		warn(c.App.ErrWriter, fmt.Errorf("job %s is not running, so any traffic on its nodes is another's", c.String("job")))
	}
	return c.Set("limit", hostlist.Fold(names))
}
