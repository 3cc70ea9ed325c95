package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"rdmarun/internal/text/printable"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"
)

// askPassword reads a password from the terminal, or a line of standard input
// where that is not one.
func askPassword(prompt string) (string, error) {
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return readSecret(prompt)
	}
	return readLine(prompt)
}

// asker returns what answers vars_prompt, or nil where nobody is there to.
func asker(c *cli.Context) func(string, bool) (string, error) {
	if onlyLists(c) || !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil
	}
	return func(prompt string, private bool) (string, error) {
		if prompt = printable.Text(prompt); private {
			return readSecret(prompt)
		}
		fmt.Fprint(os.Stderr, prompt)
		return readLine(prompt)
	}
}

func readLine(prompt string) (string, error) {
	// One byte at a time, since a second password may follow.
	var line []byte
	for next := make([]byte, 1); ; line = append(line, next[0]) {
		n, _ := io.ReadFull(os.Stdin, next)
		if n == 0 && len(line) == 0 {
			return "", fmt.Errorf("standard input holds no %s", strings.TrimSuffix(prompt, ": "))
		}
		if n == 0 || next[0] == '\n' {
			return strings.TrimSuffix(string(line), "\r"), nil
		}
	}
}

func askPassphrase(keyFile string) (string, error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return "", errors.New("there is no terminal")
	}
	return readSecret("Passphrase for " + printable.Text(keyFile) + ": ")
}

func readSecret(prompt string) (string, error) {
	terminal := int(os.Stdin.Fd())
	state, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	// Ctrl-C must not leave the terminal without its echo.
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	defer context.AfterFunc(interrupted, func() {
		_ = term.Restore(terminal, state)
		stop()
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
	})()
	fmt.Fprint(os.Stderr, prompt)
	defer fmt.Fprintln(os.Stderr)
	secret, err := term.ReadPassword(terminal)
	return string(secret), err
}
