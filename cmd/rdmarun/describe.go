package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/cli/manual"
	"rdmarun/internal/text/source"
	"rdmarun/report/export"
	"rdmarun/tasks"
)

func docCommand(c *cli.Context) error {
	modules := tasks.Modules()
	if err := atMostOperands(c, 1); err != nil {
		return err
	}
	if c.NArg() == 0 {
		return show(c, manual.Index(modules))
	}
	name := c.Args().First()
	mod := modules.Find(name[strings.LastIndex(name, ".")+1:])
	if mod == nil {
		return source.Problem{
			Message: fmt.Sprintf("there is no module %q", name),
			Hint:    cmp.Or(source.Suggest(name, modules.Names()), "rdmarun doc lists them"),
		}
	}
	return show(c, manual.Page(mod))
}

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print the completion script for a shell", UsageText: "rdmarun completion bash|zsh|fish",
		Action: func(c *cli.Context) error {
			script, err := manual.Completion(c.Args().First(), describe(c.App))
			if err := cmp.Or(err, atMostOperands(c, 1)); err != nil {
				return err
			}
			return show(c, script)
		},
	}
}

func manCommand() *cli.Command {
	return &cli.Command{
		Name: "man", Usage: "print the man page", UsageText: "rdmarun man | man -l -",
		Action: func(c *cli.Context) error {
			if err := atMostOperands(c, 0); err != nil {
				return err
			}
			return show(c, manual.ManPage(describe(c.App), version))
		},
	}
}

func describe(app *cli.App) []manual.Command {
	operands := map[string][]string{"doc": tasks.Modules().Names(), "completion": {"bash", "zsh", "fish"}}
	commands := []manual.Command{{Name: app.Name, Summary: app.Usage, Usage: app.UsageText, Details: app.Description, Flags: describeFlags(app.Flags), Examples: examples[app.Name]}}
	for _, command := range app.Commands {
		if command.Name != "help" {
			commands = append(commands, manual.Command{
				Name: command.Name, Summary: command.Usage, Usage: command.UsageText, Details: command.Description,
				Flags: describeFlags(command.Flags), Operands: operands[command.Name], Examples: examples[command.Name],
			})
		}
	}
	return commands
}

func describeFlags(flags []cli.Flag) []manual.Flag {
	choices := map[string]string{
		"format": strings.ReplaceAll(export.Formats(), ",", ""), "host-key-checking": "strict accept-new off", "connection": "ssh local",
		"webhook-format": "json slack", "webhook-on": "failure change always",
	}
	var described []manual.Flag
	for _, flag := range flags {
		documented, ok := flag.(cli.DocGenerationFlag)
		if !ok || flag == cli.HelpFlag {
			continue
		}
		names := flag.Names()
		f := manual.Flag{Long: names[0], Usage: strings.ReplaceAll(documented.GetUsage(), "`", ""), Choices: strings.Fields(choices[names[0]])}
		if i := slices.IndexFunc(names, func(name string) bool { return len(name) == 1 }); i >= 0 {
			f.Short = names[i]
		}
		if documented.TakesValue() {
			_, marked, _ := strings.Cut(documented.GetUsage(), "`")
			marked, _, _ = strings.Cut(marked, "`")
			f.Value, f.Default = cmp.Or(marked, "VALUE"), strings.Trim(documented.GetDefaultText(), `"`)
		}
		described = append(described, f)
	}
	return described
}
