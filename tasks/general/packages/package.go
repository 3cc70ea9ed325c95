// Package packages holds the modules that install and remove a distribution's packages.
package packages

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/general/download"
)

// Modules returns the family's modules.
func Modules() module.Table {
	return module.Table{packageModule(), aptModule(), dnfModule(), zypperModule(), factsModule(), selectionsModule()}
}

type packageArgs struct {
	Names          []string `arg:"name,required" aliases:"pkg" doc:"The packages. A name may have wildcards, and a version as NAME=1.2* or, except with apt, NAME-1.2."`
	State          string   `arg:"state" default:"present" choices:"present,absent,latest,installed,removed" doc:"present leaves an installed package at its version, unless the name gives one; latest upgrades it."`
	Use            string   `arg:"use" default:"auto" choices:"auto,apt,dnf,yum,zypper" doc:"The package manager."`
	UpdateCache    bool     `arg:"update_cache" aliases:"update-cache,expire-cache" doc:"Refresh the lists of packages first. That alone is no change, and check mode does not do it."`
	AllowDowngrade bool     `arg:"allow_downgrade" doc:"Let a version in name replace a later one."`
	LockTimeout    int      `arg:"lock_timeout,seconds" default:"300" min:"0" doc:"How many seconds to wait for another apt or zypper to end. dnf and yum wait without limit."`
	forwarded
}

// packageName admits rpm's capabilities, such as perl(strict), and nothing that
// a manager takes for an option or, by a closing -, for a removal.
var packageName = regexp.MustCompile(`^[\w/*][\w.+*?:~^=/()\[\]-]*$`)

func (a packageArgs) Validate() error {
	if slices.Contains(a.Names, "*") && (a.State != "latest" || len(a.Names) > 1) {
		return errors.New("* for all packages goes alone, with state: latest")
	}
	return checkNames(slices.DeleteFunc(slices.Clone(a.Names), needsDryRun), a.State)
}

func checkNames(names []string, state string) error {
	for _, name := range names {
		switch {
		case strings.ContainsAny(name, "<>"):
			return module.Unsupportedf("%q: rdmarun does not support ranges of versions", name)
		case strings.HasPrefix(name, "@"):
			return fmt.Errorf("%q: only dnf takes groups of packages", name)
		case strings.HasSuffix(name, ".rpm") || strings.HasSuffix(name, ".deb") || download.IsURL(name):
			return fmt.Errorf("%q: a file or URL must be an .rpm for dnf or zypper, or apt's deb", name)
		case !packageName.MatchString(name) || strings.HasSuffix(name, "-") || strings.HasSuffix(name, "="):
			return fmt.Errorf("%q is not the name of a package", name)
		case strings.Trim(name, "*?") == "":
			return module.Unsupportedf("rdmarun does not support * for all packages")
		case state == "latest" && strings.Contains(name, "="):
			return fmt.Errorf("%q has a version, which does not go with state: latest", name)
		}
	}
	return nil
}

func packageModule() *module.Module {
	return module.New(module.Info{
		Name:    "package",
		Summary: "Install, upgrade or remove packages with apt, dnf, yum or zypper.",
		Details: "All the names go into one transaction, which asks no questions and keeps edited configuration files. The result is read back. " +
			"With a group, a file, \"*\" or an argument that only some managers have, the task goes to that manager's own module. " +
			"It returns rc, stdout and stderr when it acts." + neverCutShort,
		Example: `- package:
    name: [rdma-core, perftest]
    state: present`,
		Unsupported: []string{"conf_file", "deb", "installroot", "policy_rc_d", "releasever", "upgrade"},
	}, func(ctx context.Context, host *module.Host, args packageArgs) (module.Plan, error) {
		if args.needsOwnModule() {
			return args.forward(ctx, host)
		}
		wish := request{
			names: slices.Compact(slices.Clone(args.Names)), remove: args.State == "absent" || args.State == "removed", latest: args.State == "latest",
			refresh: args.UpdateCache, allowDowngrade: args.AllowDowngrade, lockSeconds: args.LockTimeout, checkMode: host.CheckMode,
		}
		return task{request: wish, host: host, use: args.Use}.plan(ctx)
	})
}
