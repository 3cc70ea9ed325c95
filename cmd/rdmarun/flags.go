package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/text/source"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/scope"
	"rdmarun/transport"
)

func switchFlag(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Aliases: aliases, Usage: usage, DisableDefaultText: true}
}

func textFlag(name, usage string, aliases ...string) cli.Flag {
	return &cli.StringFlag{Name: name, Aliases: aliases, Usage: usage}
}

// newListFlag returns one that may be given several times.
func newListFlag(name, usage string, aliases ...string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Aliases: aliases, Usage: usage, KeepSpace: true}
}

// lastValue is a flag's value, of which the last one given counts.
type lastValue struct {
	text     string
	replaced []string
}

func (v *lastValue) String() string { return v.text }

func (v *lastValue) Set(text string) error {
	if v.text != "" && v.text != text {
		v.replaced = append(v.replaced, v.text)
	}
	v.text = text
	return nil
}

// warnOfLimits speaks up because two limits look as if they added up.
func warnOfLimits(c *cli.Context) {
	if limit, ok := c.Generic("limit").(*lastValue); ok && len(limit.replaced) > 0 {
		var problems source.Problems
		problems.WarnWithHint(source.Position{}, fmt.Sprintf("to combine them, write -l %s", transport.Quote(strings.Join(append(limit.replaced, limit.text), ","))),
			"--limit is given more than once, and only the last counts: %q", limit.text)
		showProblems(c.App.ErrWriter, problems)
	}
}

// hostFlags choose the hosts, and say how to reach them.
func hostFlags() []cli.Flag {
	return slices.Concat(inventoryFlags(), choiceFlags(), loginFlags())
}

func choiceFlags() []cli.Flag {
	return []cli.Flag{
		&cli.GenericFlag{Name: "limit", Aliases: []string{"l"}, Usage: "run only on the hosts that match `PATTERN`", Value: &lastValue{}},
		textFlag("job", "run only on the nodes of the Slurm job `ID`; the inventory is slurm: unless one is given"),
		newListFlag("extra-vars", "set `VARS`: name=value, YAML, JSON or @FILE; may be repeated", "e"),
	}
}

func loginFlags() []cli.Flag {
	return []cli.Flag{
		&cli.IntFlag{Name: "forks", Aliases: []string{"f"}, Usage: "work on at most `N` hosts at once", DefaultText: "512"},
		textFlag("user", "log in as `USER`", "u"),
		textFlag("private-key", "log in with the key in `FILE`", "key-file"),
		switchFlag("ask-pass", "ask for the login password", "k"),
		textFlag("connection-password-file", "read the login password from `FILE`, or run it if it is a script", "conn-pass-file"),
		&cli.StringFlag{Name: "host-key-checking", Usage: "`POLICY` for unknown host keys: strict, accept-new or off", DefaultText: "strict"},
		textFlag("ssh-common-args", "`ARGS` as for ssh, such as \"-J bastion\""),
		&cli.StringFlag{Name: "connection", Aliases: []string{"c"}, Value: "ssh", Usage: "`KIND` of connection: ssh or local"},
		&cli.StringFlag{Name: "timeout", Aliases: []string{"T"}, Usage: "give up connecting after `TIME`", DefaultText: "10s"},
		switchFlag("become", "run tasks through sudo", "b"),
		&cli.StringFlag{Name: "become-user", Usage: "the `USER` to become", DefaultText: "root"},
		switchFlag("ask-become-pass", "ask for the sudo password", "K"),
		textFlag("become-password-file", "read the sudo password from `FILE`, or run it if it is a script", "become-pass-file"),
		&cli.StringFlag{Name: "become-method", Value: "sudo", Usage: "the `METHOD` of becoming, which can only be sudo"},
	}
}

func runFlags() []cli.Flag {
	return slices.Concat(hostFlags(), taskFlags(), reportFlags(), unattendedFlags(), slurmFlags())
}

func taskFlags() []cli.Flag {
	return []cli.Flag{
		newListFlag("tags", "run only the tasks with these `TAGS`", "t"),
		newListFlag("skip-tags", "skip the tasks with these `TAGS`"),
		switchFlag("check", "change nothing, and say what would change", "C"),
		switchFlag("diff", "show the changes to files", "D"),
		switchFlag("verbose", "show each task's whole result", "v"),
		switchFlag("syntax-check", "check the inventory and playbooks, and stop"),
		switchFlag("list-hosts", "list each play's hosts, and stop"),
		switchFlag("list-tasks", "list the selected tasks, and stop"),
		switchFlag("list-tags", "list the tags of the selected tasks, and stop"),
		textFlag("start-at-task", "skip the tasks before the one with this `NAME`"),
		switchFlag("force-handlers", "run notified handlers even on a host that failed"),
	}
}

func reportFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "report-dir", Value: defaultReportDir, Usage: "write the report below `DIR`"},
		textFlag("baseline", "compare with `REPORT` rather than with the earlier runs in the report folder"),
		switchFlag("accept-baseline", "take this run's figures and cards as the baseline, even if they are lower or fewer, and close the faults of what is gone"),
		textFlag("acknowledged", "let the known findings listed in `FILE` not fail the run (default: "+acknowledgedFile+" in the report folder)"),
	}
}

func runOptions(c *cli.Context) (load.Options, error) {
	timeout, badTimeout := readTime(c, "timeout")
	options := load.Options{
		Limit: c.String("limit"), ExtraVars: c.StringSlice("extra-vars"),
		Tags: c.StringSlice("tags"), SkipTags: c.StringSlice("skip-tags"), Forks: c.Int("forks"),
		LoginDefaults: scope.LoginDefaults{
			User: c.String("user"), KeyFile: c.String("private-key"), SSHOptions: c.String("ssh-common-args"),
			Local: c.String("connection") == "local", Timeout: timeout,
			Become: c.Bool("become"), BecomeUser: c.String("become-user"),
		},
		Check: c.Bool("check"), Diff: c.Bool("diff"), Verbosity: c.Count("verbose"),
		StartAtTask: c.String("start-at-task"), ForceHandlers: c.Bool("force-handlers"),
	}
	tuning, err := tuningVariables(c)
	options.ExtraVars = append(options.ExtraVars, tuning...)
	err = cmp.Or(err, badTimeout, notEmpty(c, "start-at-task", "report-dir"), atLeastOne(c, "forks"))
	switch {
	case c.IsSet("limit") && options.Limit == "":
		// As from -l "$NODES" with nothing in it.
		err = errors.New("--limit is empty; leave it out to run on all hosts")
	case c.IsSet("tags") && strings.Trim(strings.Join(options.Tags, ""), ", \t") == "":
		err = errors.New("--tags is empty; leave it out to run all tasks")
	case !options.Local && c.String("connection") != "ssh":
		err = errors.New("--connection is ssh or local")
	case strings.TrimPrefix(c.String("become-method"), "ansible.builtin.") != "sudo":
		err = fmt.Errorf("--become-method: rdmarun does not support the method %q, only sudo", c.String("become-method"))
	}
	if err == nil {
		warnOfLimits(c)
		err = configure(c, &options)
	}
	return options, err
}
