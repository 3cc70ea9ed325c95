package main

import (
	"github.com/urfave/cli/v2"

	"rdmarun/internal/runspec"
	"rdmarun/internal/text/source"
	"rdmarun/inventory"
	"rdmarun/playbooks"
	"rdmarun/transport"
)

type loader func(*inventory.Inventory, *transport.Dialer, runspec.Options) (*playbooks.Plan, source.Problems)

// withPlan loads a plan for the hosts that the flags name. It calls use only if
// neither has a mistake, and closes the dialer afterwards.
func withPlan(c *cli.Context, load loader, use func(*playbooks.Plan) error) error {
	options, err := runOptions(c)
	if err != nil {
		return err
	}
	dialer, err := newDialer(c)
	if err != nil {
		return err
	}
	defer dialer.Close()
	hosts, problems, err := loadInventory(c)
	if err != nil {
		return err
	}
	options.Ask = asker(c)
	plan, more := load(hosts, dialer, options)
	if err := checked(c.App.ErrWriter, append(problems, more...)); err != nil {
		return err
	}
	return use(plan)
}

func newDialer(c *cli.Context) (*transport.Dialer, error) {
	return transport.NewDialer(transport.Settings{HostKeyChecking: c.String("host-key-checking"), Passphrase: askPassphrase})
}
