package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path/filepath"

	"github.com/urfave/cli/v2"
)

// controlSocket lies beside the inventory, in a folder that only its user can enter.
const controlSocket = "control"

// An order is one command for a running cluster. The answer is an error's text, or "".
type order struct {
	Verb, Operand, Device string
}

func controlCommands() []*cli.Command {
	command := func(verb, operand, usage string, flags ...cli.Flag) *cli.Command {
		inventory := &cli.PathFlag{Name: "inventory", Aliases: []string{"i"}, Usage: "the running cluster's inventory `FILE`"}
		return &cli.Command{Name: verb, ArgsUsage: operand, Usage: usage, Flags: append(flags, inventory), Action: sendOrder}
	}
	return []*cli.Command{
		command("break", "KIND:PLACE[:SHARE]", "plant a fault in a running cluster"),
		command("repair", "PLACE", "fix the faults of a port, of a host, of a switch, or all"),
		command("swap-card", "PORT", "replace a port's card with one of the same make",
			&cli.StringFlag{Name: "device", Usage: "the new card's device `NAME`", DefaultText: "the old one's"}),
		command("move-cable", "PORT", "take a port's cable to a free port of its switch"),
		command("down", "", "end a running cluster"),
	}
}

func sendOrder(c *cli.Context) error {
	if operand := c.Command.ArgsUsage; c.Path("inventory") == "" || operand != "" && c.NArg() != 1 {
		return fmt.Errorf("usage: rdmasim %s -i INVENTORY %s", c.Command.Name, operand)
	}
	inventory, err := filepath.EvalSymlinks(c.Path("inventory"))
	var conn net.Conn
	if err == nil {
		conn, err = net.Dial("unix", filepath.Join(filepath.Dir(inventory), controlSocket))
	}
	if err != nil {
		return fmt.Errorf("%s is not the inventory of a running rdmasim up: %w", c.Path("inventory"), err)
	}
	defer conn.Close()
	if err := json.NewEncoder(conn).Encode(order{Verb: c.Command.Name, Operand: c.Args().First(), Device: c.String("device")}); err != nil {
		return err
	}
	var refusal string
	if err := json.NewDecoder(conn).Decode(&refusal); err != nil {
		return fmt.Errorf("the cluster did not answer: %w", err)
	}
	if refusal != "" {
		return errors.New(refusal)
	}
	return nil
}

// takeOrders serves one order at a time, until the listener is closed or the cluster is.
func (s *stage) takeOrders(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		var given order
		if err = json.NewDecoder(conn).Decode(&given); err == nil {
			err = s.obey(given)
		}
		refusal := ""
		if err != nil {
			refusal = err.Error()
		}
		_ = json.NewEncoder(conn).Encode(refusal) // The sender may have gone.
		conn.Close()
		if given.Verb == "down" {
			return
		}
	}
}

func (s *stage) obey(given order) error {
	switch given.Verb {
	case "break":
		fault, err := parseFault("break", given.Operand)
		if err != nil {
			return err
		}
		return s.Break(fault)
	case "repair":
		return s.Repair(given.Operand)
	case "swap-card":
		return s.SwapCard(given.Operand, given.Device)
	case "move-cable":
		return s.MoveCable(given.Operand)
	case "down":
		return s.Close()
	}
	return fmt.Errorf("no such command: %q", given.Verb)
}
