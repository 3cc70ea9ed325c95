// Barelogin logs in to hosts as root and runs a command, and does nothing else. No tool that logs in can be much quicker.
package main

import (
	"errors"
	"fmt"
	"net"
	"os"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
	"golang.org/x/sync/errgroup"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "barelogin:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 4 {
		return errors.New("usage: barelogin KEY KNOWN_HOSTS COMMAND HOST [HOST...]")
	}
	key, err := os.ReadFile(args[0]) //nolint:gosec // The caller names its own key.
	if err != nil {
		return err
	}
	signer, err := ssh.ParsePrivateKey(key)
	if err != nil {
		return err
	}
	known, err := knownhosts.New(args[1])
	if err != nil {
		return err
	}
	config := &ssh.ClientConfig{User: "root", Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyCallback: known}
	var hosts errgroup.Group
	for _, host := range args[3:] {
		hosts.Go(func() error { return runOn(host, config, args[2]) })
	}
	return hosts.Wait()
}

func runOn(host string, config *ssh.ClientConfig, command string) error {
	client, err := ssh.Dial("tcp", net.JoinHostPort(host, "22"), config)
	if err != nil {
		return err
	}
	defer client.Close()
	session, err := client.NewSession()
	if err != nil {
		return err
	}
	return session.Run(command)
}
