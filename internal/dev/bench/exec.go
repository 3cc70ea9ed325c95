package main

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
)

func (b *bench) exec(ctx context.Context) ([]row, error) {
	c, err := b.openCluster(ctx, b.scaled(32))
	if err != nil {
		return nil, err
	}
	defer c.Close()
	const command = "uname -n >" + resultPath
	pdsh := func(config string) func() *exec.Cmd {
		return func() *exec.Cmd {
			cmd := c.InnerCommand("pdsh", "-S", "-R", "ssh", "-f", strconv.Itoa(len(c.Hosts)), "-w", c.addresses(), command)
			cmd.Env = append(cmd.Env, "PDSH_SSH_ARGS=-F "+config+" %h")
			return cmd
		}
	}
	clush := func(config string) func() *exec.Cmd {
		return func() *exec.Cmd { return c.clush(config, "-b", command) }
	}
	wanted := target{must: 3, aim: 6}
	return c.race(ctx, fmt.Sprintf("One command on %d hosts", len(c.Hosts)),
		&contender{name: "rdmarun", command: func() *exec.Cmd {
			return c.InnerCommand(b.rdmarun, "exec", "-i", inventoryFile, "all", "--", command)
		}},
		&contender{name: "pdsh", command: pdsh(tunedSSH), wanted: wanted},
		&contender{name: "clush", command: clush(tunedSSH), wanted: wanted},
		&contender{name: "pdsh with ssh's defaults", command: pdsh(plainSSH)},
		&contender{name: "clush with ssh's defaults", command: clush(plainSSH)},
	)
}

func (c *cluster) clush(config string, args ...string) *exec.Cmd {
	common := []string{"-S", "--nostdin", "-f", strconv.Itoa(len(c.Hosts)), "-o", "-F " + config, "-w", c.addresses()}
	return c.InnerCommand("clush", append(common, args...)...)
}
