package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"rdmarun/internal/cli/manual"
)

var examples = map[string][]string{
	"rdmarun":  {"rdmarun init", "rdmarun -i hosts.yaml -b site.yaml --check --diff", "rdmarun validate -i hosts.yaml -b"},
	"validate": {"rdmarun validate -i hosts.yaml -b", "rdmarun validate -i hosts.yaml --devices mlx5_0,mlx5_1 --duration 30s", "rdmarun validate -i slurm: --slurm-allocate --pattern soak --duration 8h"},
	"accept":   {"rdmarun accept -i hosts.yaml -b --plan cables.csv --duration 8h"},
	"recheck":  {"rdmarun recheck -i hosts.yaml", "rdmarun recheck -i hosts.yaml -l node07 --strict", "rdmarun recheck -i slurm: --slurm-resume"},
	"watch":    {"rdmarun watch --job 4242 -b", "rdmarun watch -i hosts.yaml -l 'node[01-16]' --duration 5m"},
	"status":   {"rdmarun status", "rdmarun status --report-dir /var/lib/rdmarun-reports --json"},
	"acknowledge": {
		"rdmarun acknowledge node07 --until 14d --reason 'away for repair'",
		"rdmarun acknowledge 'node[01-05]/mlx5_[0-7]' --code firmware_mismatch --until 30d --reason canaries",
		"rdmarun acknowledge 'leaf1 port 33' --until 7d --reason 'cable on order'",
	},
	"upgrade":   {"rdmarun upgrade -i slurm: -b -e rdma_upgrade_firmware=images/ --slurm-drain-batches"},
	"inventory": {"rdmarun inventory -i hosts.yaml --graph", "rdmarun inventory -i slurm: --host node07"},
	"report":    {"rdmarun report reports/latest --format csv"},
	"diff":      {"rdmarun diff reports/2030-01-30T020000Z reports/latest"},
	"exec":      {"rdmarun exec -i hosts.yaml all -- uname -r", "rdmarun exec --job 4242 all -- 'dmesg | tail -3'"},
	"doc":       {"rdmarun doc rdma_perftest"},
}

// flagGroups are the headings of the flags that commands share.
func flagGroups() []manual.Group {
	group := func(title string, flags ...[]cli.Flag) manual.Group {
		return manual.Group{Title: title, Flags: describeFlags(slices.Concat(flags...))}
	}
	return []manual.Group{
		group("Hosts and variables", inventoryFlags(), choiceFlags()),
		group("Reports and baselines", reportFlags()),
		group("Login", loginFlags()),
		group("Tasks", taskFlags()),
		group("Unattended runs", unattendedFlags()),
		group("Slurm", slurmFlags()),
		group("Vault", vaultFlags()),
	}
}

// helpTopic returns the command whose help the words ask for, as flagsFirst has ordered them. The program's own is "".
func helpTopic(args []string) (name string, asked bool) {
	end := slices.Index(args, "--")
	flags, operands := args[:end], args[end+1:]
	switch {
	case slices.Contains(flags, "--help") && !strings.HasPrefix(flags[0], "-"):
		return flags[0], true
	case slices.Contains(flags, "--help"):
		return "", true
	case end == 0 && len(operands) > 0 && (operands[0] == "help" || operands[0] == "h"):
		return strings.Join(operands[1:], " "), true
	}
	return "", false
}

func showHelp(app *cli.App, name string) error {
	commands := describe(app)
	i := slices.IndexFunc(commands, func(command manual.Command) bool { return command.Name == cmp.Or(name, app.Name) })
	if i < 0 {
		return fmt.Errorf("there is no command %q; see rdmarun --help", name)
	}
	_, err := io.WriteString(app.Writer, manual.Help(commands, i, flagGroups()))
	return err
}
