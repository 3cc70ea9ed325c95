package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"rdmarun/transport"
)

// upWords start the first thing that up says of running hosts.
const upWords = " hosts are up. Their hardware is simulated."

// detach starts this command again in the background, and returns once its hosts are up.
func detach(c *cli.Context) error {
	const lifetime = "1h"
	if c.Path("inventory") == "" {
		return errors.New("--detach needs --inventory, by which to reach and end the hosts")
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, append(c.Lineage()[1].Args().Slice(), "--detach=false", "--lifetime", lifetime)...)
	cmd.Args[0], cmd.SysProcAttr = os.Args[0], &syscall.SysProcAttr{Setsid: true}
	output, err := cmd.StdoutPipe()
	if cmd.Stderr = cmd.Stdout; err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return err
	}
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if count, _, up := strings.Cut(lines.Text(), upWords); up {
			fmt.Fprintf(c.App.Writer, "%s%s They end after %s, or with: %s\n", count, upWords, lifetime, transport.Quote(os.Args[0], "down", "-i", c.Path("inventory")))
			return cmd.Process.Release()
		}
		fmt.Fprintln(c.App.Writer, lines.Text())
	}
	return errors.Join(errors.New("the hosts did not start"), cmd.Wait())
}
