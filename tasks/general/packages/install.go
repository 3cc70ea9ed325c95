package packages

import (
	"context"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
)

const defaultLockSeconds = 300

// CheckNames refuses what cannot be the name of a package.
func CheckNames(names []string) error { return checkNames(names, "present") }

// Install returns the stage that installs packages, with any manager. It uses the
// network only if one is missing, and then refreshes the lists first.
func Install(host *module.Host, names ...string) converge.Stage {
	return func(ctx context.Context) (module.Plan, error) {
		wish := task{host: host, use: "auto", request: request{names: names, lockSeconds: defaultLockSeconds, checkMode: true}}
		plan, err := wish.plan(ctx)
		if err != nil || plan.Apply == nil || host.CheckMode {
			return plan, err
		}
		wish.checkMode, wish.refresh = false, true
		return wish.plan(ctx)
	}
}

// InstallFrom returns the stage that installs packages from another of apt's
// releases. It removes nothing, and leaves the C library and systemd alone.
func InstallFrom(host *module.Host, release string, names ...string) converge.Stage {
	subcommand := append([]string{"install", "--"}, lists.Map(names, func(name string) string { return name + "/" + release })...)
	return task{host: host, use: "apt", request: request{
		subcommand: subcommand, options: []string{"--no-remove"}, untouchable: []string{"libc6", "systemd"},
		lockSeconds: defaultLockSeconds, checkMode: host.CheckMode,
	}}.plan
}
