package main

import (
	"github.com/urfave/cli/v2"

	"rdmarun/internal/text/source"
	"rdmarun/playbooks/load"
	"rdmarun/tasks"
	"rdmarun/transport"
)

type loader func(load.Settings) (*load.Plan, source.Problems)

// withPlan loads a plan for the hosts that the flags name. It calls use only if
// neither has a mistake, and closes the dialer afterwards.
func withPlan(c *cli.Context, loadPlan loader, use func(*load.Plan) error) error {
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
	if c.IsSet("job") && problems.Err() == nil {
		if err := limitToJob(c, hosts); err != nil {
			return err
		}
		options.Limit = c.String("limit")
	}
	options.Ask = asker(c)
	plan, more := loadPlan(load.Settings{Options: options, Inventory: hosts, Modules: tasks.Modules(), Variables: tasks.Variables(), Dialer: dialer})
	if err := checked(c.App.ErrWriter, append(problems, more...)); err != nil {
		return err
	}
	return use(plan)
}

func newDialer(c *cli.Context) (*transport.Dialer, error) {
	return transport.NewDialer(transport.Settings{HostKeyChecking: c.String("host-key-checking"), Passphrase: askPassphrase})
}
