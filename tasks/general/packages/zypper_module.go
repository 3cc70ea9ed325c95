package packages

import (
	"context"
	"errors"
	"slices"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
)

type zypperArgs struct {
	Names        []string `arg:"name,required" aliases:"pkg" doc:"Packages, with a version as NAME=1.2 or NAME>=1.2, or .rpm files or URLs. \"*\" stands for all, with state latest or dist-upgrade."`
	State        string   `arg:"state" default:"present" choices:"present,installed,latest,absent,removed,dist-upgrade" doc:"present leaves an installed package at its version, unless the name gives one."`
	Type         string   `arg:"type" default:"package" choices:"package,patch,pattern,product,srcpackage,application" doc:"What the names name."`
	UpdateCache  bool     `arg:"update_cache" aliases:"refresh" doc:"Refresh the repositories first. That alone is no change, and check mode does not do it."`
	NoGPGCheck   bool     `arg:"disable_gpg_check" doc:"Do not check signatures."`
	ImportKeys   bool     `arg:"auto_import_keys" doc:"Trust the repositories' new keys."`
	NoRecommends bool     `arg:"disable_recommends" default:"true" doc:"Leave out recommended packages."`
	Force        bool     `arg:"force" doc:"Allow a downgrade, or a change of vendor or architecture."`
	Resolve      bool     `arg:"force_resolution" doc:"Let the solver remove what is in the way."`
	OldPackage   bool     `arg:"oldpackage" doc:"Allow a downgrade. A version in name does too."`
	VendorChange bool     `arg:"allow_vendor_change" doc:"Allow a change of vendor in a dist-upgrade."`
	ReplaceFiles bool     `arg:"replacefiles" doc:"Replace other packages' files."`
	CleanDeps    bool     `arg:"clean_deps" doc:"Also remove the dependencies that nothing needs any more."`
	Extra        string   `arg:"extra_args" doc:"More options for zypper's command."`
	ExtraGlobal  string   `arg:"extra_args_precommand" doc:"More options for zypper itself."`
}

func (a zypperArgs) removes() bool { return a.State == "absent" || a.State == "removed" }

func (a zypperArgs) all() bool { return slices.Equal(a.Names, []string{"*"}) }

func (a zypperArgs) Validate() error {
	switch upgrades := a.State == "latest" || a.State == "dist-upgrade"; {
	case slices.Contains(a.Names, "*") && (!a.all() || !upgrades), a.State == "dist-upgrade" && !a.all():
		return errors.New("* for all packages goes alone, with state latest or dist-upgrade")
	case slices.ContainsFunc(a.Names, func(name string) bool { return name == "" || strings.ContainsAny(name[:1], "-+~!") }):
		return errors.New("a name cannot be empty or start with a sign: use one task for each state")
	}
	_, extraErr := script.Split(a.Extra)
	_, globalErr := script.Split(a.ExtraGlobal)
	return errors.Join(extraErr, globalErr)
}

func zypperModule() *module.Module {
	return module.New(module.Info{
		Name:    "zypper",
		Summary: "Install, upgrade or remove packages on SUSE.",
		Details: "The result is read back. All but plain names are first tried with --dry-run, which needs root even in check mode. It returns rc, stdout and stderr when it acts." + neverCutShort,
		Example: `- zypper:
    name: [rdma-core, perftest]`,
		Unsupported: []string{"quiet", "simple_errors", "skip_post_errors"},
	}, planZypper)
}

func (a zypperArgs) request() request {
	global, _ := script.Split(a.ExtraGlobal) // Validate has refused what cannot be split.
	extra, _ := script.Split(a.Extra)
	installs := !a.removes() && !a.all()
	return request{
		remove: a.removes(), latest: a.State == "latest", lockSeconds: defaultLockSeconds,
		options: append(global, chosen(map[string]bool{"--no-gpg-checks": a.NoGPGCheck, "--gpg-auto-import-keys": a.ImportKeys})...),
		commandOptions: append(extra, chosen(map[string]bool{
			"--no-recommends": a.NoRecommends && !a.removes(), "--force-resolution": a.Resolve, "--replacefiles": a.ReplaceFiles && !a.removes(),
			"--allow-vendor-change": a.VendorChange && a.State == "dist-upgrade" || a.Force && installs, "--allow-arch-change": a.Force && installs,
			"--clean-deps": a.CleanDeps && a.removes(),
			"--oldpackage": installs && (a.OldPackage || a.Force || strings.ContainsAny(strings.Join(a.Names, ""), "<=")),
		})...),
	}
}

func planZypper(ctx context.Context, host *module.Host, args zypperArgs) (module.Plan, error) {
	named := task{host: host, use: "zypper", request: args.request()}
	named.checkMode = host.CheckMode
	others := named
	named.refresh = args.UpdateCache
	var rest []string
	for _, name := range args.Names {
		// Under another root, or for a range, rpm's own records cannot tell.
		if args.Type == "package" && args.ExtraGlobal == "" && CheckNames([]string{name}) == nil {
			named.names = append(named.names, name)
		} else {
			rest = append(rest, name)
		}
	}
	switch {
	case len(rest) == 0:
		return named.plan(ctx)
	case args.State == "dist-upgrade":
		others.subcommand = []string{"dist-upgrade"}
	case args.all() && args.Type == "patch":
		others.subcommand = []string{"patch"}
	case args.all():
		others.subcommand = []string{"update", "--type", args.Type}
	case args.removes():
		others.subcommand = append([]string{"remove", "--type", args.Type, "--"}, rest...)
	default:
		others.subcommand = append([]string{"install", "--type", args.Type, "--"}, rest...)
	}
	return converge.Sequence(ctx, host, named.plan, others.plan)
}
