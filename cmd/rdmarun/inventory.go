package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/ansible/ansiblecfg"
	"rdmarun/internal/ansible/value"
	"rdmarun/internal/slurm"
	"rdmarun/internal/text/printable"
	"rdmarun/internal/text/source"
	"rdmarun/inventory"
)

// inventoryFlags are the flags that loadInventory reads.
func inventoryFlags() []cli.Flag {
	return append([]cli.Flag{
		newListFlag("inventory", "inventory `SOURCE`: a file, folder or script, slurm:[PARTITION], or hosts with commas; may be repeated", "i"),
		textFlag("slurm-login", "run Slurm's commands on `[USER@]HOST[:PORT]`, not on this machine"),
		&cli.StringFlag{Name: "inventory-timeout", Value: "5m", Usage: "give up on an inventory script after `TIME`"},
	}, vaultFlags()...)
}

func inventorySources(c *cli.Context, config *ansiblecfg.Config) []string {
	const systemInventory = "/etc/ansible/hosts"
	if c.IsSet("inventory") {
		return c.StringSlice("inventory")
	}
	if c.IsSet("job") && config.Inventory == nil {
		return []string{slurm.Source}
	}
	if _, err := os.Stat(systemInventory); err == nil && config.Inventory == nil {
		return []string{systemInventory}
	}
	return config.Inventory
}

func needInventory(c *cli.Context) error {
	if c.IsSet("inventory") {
		return nil
	}
	config, err := configuration(c)
	if err != nil || len(inventorySources(c, config)) > 0 {
		return err
	}
	return source.Problem{Message: c.Command.Name + " needs an inventory: -i hosts.yaml", Hint: "rdmarun init writes one"}
}

// loadInventory reads the inventory with the vault passwords. After an error there is none.
func loadInventory(c *cli.Context) (*inventory.Inventory, source.Problems, error) {
	config, err := configuration(c)
	if err != nil {
		return nil, nil, err
	}
	timeout, err := readTime(c, "inventory-timeout")
	if err != nil {
		return nil, nil, err
	}
	keys, err := keyring(c, config)
	if err != nil {
		return nil, nil, err
	}
	scheduler, err := slurmClient(c)
	if err != nil {
		return nil, nil, err
	}
	hosts, problems := inventory.Read(inventory.Origin{
		Sources: inventorySources(c, config), Vault: keys, Slurm: scheduler, ScriptTimeout: timeout,
		IgnoredEndings: config.IgnoredEndings, IgnoredNames: config.IgnoredNames,
	})
	return hosts, keys.Secrets().HideInProblems(problems), nil
}

func inventoryCommand() *cli.Command {
	return &cli.Command{
		Name: "inventory", Usage: "show the hosts, groups and variables that were read",
		UsageText: "rdmarun inventory -i hosts.yaml --list | --host HOST | --graph [--vars] [GROUP]", Action: showInventory,
		Flags: append([]cli.Flag{
			switchFlag("list", "print all groups and hosts as JSON, as ansible-inventory does"),
			textFlag("host", "print the variables of `HOST` as JSON"),
			switchFlag("graph", "draw the groups, or one group, as a tree"),
			switchFlag("vars", "add the variables to --graph"),
		}, inventoryFlags()...),
	}
}

func showInventory(c *cli.Context) error {
	operands := min(c.Count("graph"), 1)
	if err := cmp.Or(needInventory(c), atMostOperands(c, operands)); err != nil {
		return err
	}
	if forms := operands + min(c.Count("list"), 1); c.IsSet("host") && forms != 0 || !c.IsSet("host") && forms != 1 {
		return errors.New("say what to print: one of --list, --host and --graph")
	}
	hosts, problems, err := loadInventory(c)
	if err == nil {
		err = checked(c.App.ErrWriter, problems)
	}
	if err != nil {
		return err
	}
	if c.Bool("graph") {
		graph, err := hosts.Graph(c.Args().First(), c.Bool("vars"))
		if err != nil {
			return err
		}
		return show(c, printable.Text(graph))
	}
	var shown *value.Dict
	if c.Bool("list") {
		shown = hosts.List()
	} else if shown, err = hosts.ShowHost(c.String("host")); err != nil {
		return err
	}
	return show(c, value.JSON(shown, "    ")+"\n")
}
