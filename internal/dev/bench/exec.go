package main

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
)

func (b *bench) exec(ctx context.Context) ([]row, error) {
	c, err := b.openCluster(ctx, b.scaled(32))
	if err != nil {
		return nil, err
	}
	defer c.Close()
	const command = "uname -n >" + resultPath
	ours := &contender{name: "rdmarun", command: func() *exec.Cmd {
		return c.InnerCommand(b.rdmarun, "exec", "-i", inventoryFile, "all", "--", command)
	}}
	bare := &contender{name: "a bare login", command: func() *exec.Cmd {
		return c.InnerCommand(b.bareLogin, append([]string{c.KeyFile, c.KnownHosts, command}, strings.Split(c.addresses(), ",")...)...)
	}}
	rows, err := c.race(ctx, fmt.Sprintf("One command on %d hosts", len(c.Hosts)), ours, bare,
		&contender{name: "pdsh", command: func() *exec.Cmd {
			cmd := c.InnerCommand("pdsh", "-S", "-R", "ssh", "-f", strconv.Itoa(len(c.Hosts)), "-w", c.addresses(), command)
			cmd.Env = append(cmd.Env, "PDSH_SSH_ARGS=-F "+tunedSSH+" %h")
			return cmd
		}},
		&contender{name: "clush", command: func() *exec.Cmd { return c.clush("-b", command) }},
	)
	if err == nil {
		// That is the floor, so the ratio is the other way round.
		rows[0].work += ": times as long"
		rows[0].result, rows[0].target = ours.costs.seconds.over(bare.costs.seconds), target{must: 1.25, aim: 1.1, atMost: true}
	}
	return rows, err
}

func (c *cluster) clush(args ...string) *exec.Cmd {
	common := []string{"-S", "--nostdin", "-f", strconv.Itoa(len(c.Hosts)), "-o", "-F " + tunedSSH, "-w", c.addresses()}
	return c.InnerCommand("clush", append(common, args...)...)
}
