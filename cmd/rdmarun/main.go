// Command rdmarun runs Ansible-style playbooks over SSH, and validates the
// InfiniBand or RoCE fabric between the hosts.
package main

import (
	"fmt"
	"io"
	"os"
	"runtime"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/record"
)

// version is set by the Makefile.
var version = "devel"

func main() {
	// The collector counts this untouched memory as in use, and so does not run for every few megabytes that SSH receives.
	ballast := make([]byte, 12<<20)
	status := runApp(os.Args[1:], os.Stdout, os.Stderr)
	runtime.KeepAlive(ballast)
	os.Exit(status)
}

func runApp(args []string, stdout, stderr io.Writer) int {
	app := newApp(stdout, stderr)
	args, err := flagsFirst(app, args)
	if err != nil {
		return exitCode(err, stderr)
	}
	if name, asked := helpTopic(args); asked {
		return exitCode(showHelp(app, name), stderr)
	}
	return exitCode(app.Run(append([]string{app.Name}, args...)), stderr)
}

const description = `Runs playbooks that have Ansible's syntax on all hosts at once, and writes
report.json and report.html. Flags may stand before or after the playbook.

Exit codes: 0 success, 1 bad usage or input, 2 a task failed, 3 validation found
a fault, 4 a host was unreachable, 5 something was not tested.`

func newApp(stdout, stderr io.Writer) *cli.App {
	app := &cli.App{
		Name:        "rdmarun",
		Usage:       "set up and validate InfiniBand and RoCE clusters over SSH",
		UsageText:   "rdmarun -i hosts.yaml [flags] PLAYBOOK...",
		Description: description,
		Flags:       append(runFlags(), switchFlag("version", "print the version")),
		Action:      playbookCommand,
		Commands: []*cli.Command{
			{
				Name: "validate", Usage: "measure the fabric and name its bad ports, changing nothing",
				UsageText: "rdmarun validate -i hosts.yaml [flags]", Action: builtinCommand(record.KindValidate),
				Flags:       validationFlags("send for `TIME` in each bandwidth test, or in all of a soak: seconds, or as in 10m (default: 5)"),
				Description: "Variables set the rest, as in -e rdma_perftest_qps=4; see rdmarun doc rdma_perftest.",
			},
			{
				Name: "accept", Usage: "test a new cluster in full, burn it in, and write a sheet to sign",
				UsageText: "rdmarun accept -i hosts.yaml -b --plan FILE [flags]", Action: builtinCommand(record.KindValidate),
				Flags:       validationFlags("burn in for `TIME`: seconds, or as in 8h (default: 30m)"),
				Description: "Warnings count against it. After repairs, rdmarun recheck brings the sheet up to date, and so does accept with --tags or -l.",
			},
			recheckCommand(),
			watchCommand(),
			statusCommand(),
			acknowledgeCommand(),
			{
				Name: "upgrade", Usage: "roll out a driver and firmware: canaries first, and a stop when a batch gets worse",
				UsageText: "rdmarun upgrade -i hosts.yaml -e rdma_upgrade_ofed=BUNDLE -e rdma_upgrade_firmware=IMAGES [flags]",
				Flags:     runFlags(), Action: builtinCommand(record.KindPlaybook),
				Description: "Either variable may be left out. docs/setup.md lists the others.\nBusy hosts are passed over (exit 5), unless --slurm-drain-batches drains them.",
			},
			inventoryCommand(),
			reportCommand(),
			monitoringCommand(),
			diffCommand(),
			replayCommand(),
			execCommand(),
			{Name: "init", Usage: "write a commented hosts.yaml and site.yaml", UsageText: "rdmarun init [DIR]", Action: initCommand},
			{Name: "doc", Usage: "list the modules, or describe one", UsageText: "rdmarun doc [MODULE]", Action: docCommand},
			completionCommand(),
			manCommand(),
		},
		Writer: stdout, ErrWriter: stderr,
		HideVersion:               true, // its -v is Ansible's --verbose
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {},
		OnUsageError:              usageError,
	}
	for _, command := range app.Commands {
		command.HideHelpCommand, command.OnUsageError = true, usageError
	}
	return app
}

func usageError(c *cli.Context, err error, _ bool) error {
	return fmt.Errorf("%w; see %s --help", err, c.Command.HelpName)
}
