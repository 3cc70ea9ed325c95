package packages

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/general/download"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
)

type aptArgs struct {
	Names   []string `arg:"name" aliases:"package,pkg" doc:"The packages. A name may have wildcards, and a version as NAME=1.2*. \"*\" with state: latest upgrades all."`
	State   string   `arg:"state" default:"present" choices:"present,absent,latest,build-dep,fixed,installed,removed" doc:"build-dep installs what building the packages needs, and fixed fixes broken dependencies."`
	Deb     string   `arg:"deb" doc:"A .deb file on the host or at a URL, to install with what it needs."`
	Upgrade string   `arg:"upgrade" default:"no" choices:"no,yes,safe,full,dist" doc:"Upgrade all packages. yes and safe remove none; full and dist may."`
	Refreshing
	ValidTime       int      `arg:"cache_valid_time,seconds" min:"0" doc:"Refresh the lists of packages if they are older than this many seconds."`
	UpdateCache     *bool    `arg:"update_cache" aliases:"update-cache" doc:"Refresh the lists first. By itself, that is a change if they differ afterwards. Check mode does not do it."`
	Purge           bool     `arg:"purge" doc:"Remove configuration files with their packages."`
	Autoremove      bool     `arg:"autoremove" doc:"Remove the dependencies that nothing needs any more."`
	Autoclean       bool     `arg:"autoclean" doc:"Delete the downloaded packages that are no longer offered."`
	Clean           bool     `arg:"clean" doc:"Delete all downloaded packages."`
	Release         string   `arg:"default_release" aliases:"default-release" doc:"The release to prefer, as with -t."`
	Recommends      *bool    `arg:"install_recommends" aliases:"install-recommends" doc:"Whether to install recommended packages, if not as the host is set."`
	OnlyUpgrade     bool     `arg:"only_upgrade" doc:"Leave out the packages that are not installed."`
	AllowDowngrade  bool     `arg:"allow_downgrade" aliases:"allow-downgrade,allow_downgrades,allow-downgrades" doc:"Let a version in name, or deb, replace a later one."`
	Unauthenticated bool     `arg:"allow_unauthenticated" aliases:"allow-unauthenticated" doc:"Install packages that cannot be authenticated."`
	ChangeHeld      bool     `arg:"allow_change_held_packages" doc:"Change packages that are on hold."`
	NoRemove        bool     `arg:"fail_on_autoremove" doc:"Fail rather than remove a package to make way for another."`
	DpkgOptions     []string `arg:"dpkg_options" default:"force-confdef,force-confold" doc:"Options for dpkg, without their dashes."`
	Force           bool     `arg:"force" doc:"The same as allow_downgrade, allow_unauthenticated and allow_change_held_packages together."`
	ModuleDeps      bool     `arg:"auto_install_module_deps" doc:"It has no effect, since no Python is needed."`
	ForceAptGet     bool     `arg:"force_apt_get" doc:"Either way, apt-get is used."`
	LockTimeout     int      `arg:"lock_timeout,seconds" default:"60" min:"0" doc:"How many seconds to wait for another apt to end."`
}

var plainWord = regexp.MustCompile(`^\w[\w.+=/~-]*$`)

func (a aptArgs) upgradesAll() bool {
	return a.State == "latest" && slices.Equal(a.Names, []string{"*"})
}

func (a aptArgs) Validate() error {
	switch hasNames, hasDeb, upgrades := len(a.Names) > 0, a.Deb != "", a.Upgrade != "no"; {
	case hasNames && hasDeb || upgrades && (hasNames || hasDeb):
		return errors.New("give only one of name, deb and upgrade")
	case hasDeb && a.State != "present" && a.State != "installed":
		return errors.New("deb needs state: present")
	case download.IsURL(a.Deb):
		return download.Source{URL: a.Deb}.Check()
	case hasDeb && !strings.HasSuffix(a.Deb, ".deb"):
		return errors.New("apt takes a file only if its name ends in .deb")
	case a.Release != "" && !plainWord.MatchString(a.Release):
		return fmt.Errorf("%q is not the name of a release", a.Release)
	case a.upgradesAll():
		return nil
	}
	return checkNames(a.Names, a.State)
}

func aptModule() *module.Module {
	return module.New(module.Info{
		Name:    "apt",
		Summary: "Install, upgrade or remove Debian packages.",
		Details: "All the names go into one transaction, whose result is read back. It returns cache_updated and cache_update_time, and rc, stdout and stderr when it acts." + neverCutShort,
		Example: `- apt:
    name: [rdma-core, perftest]
    cache_valid_time: 3600`,
		Unsupported: []string{"policy_rc_d"},
	}, planApt)
}

func (a aptArgs) options() []string {
	var words script.Argv
	for _, option := range a.DpkgOptions {
		words.Add("-o", dpkgOption+option)
	}
	words.AddIf(a.Release != "", "-t", a.Release)
	if a.Recommends != nil {
		words.Add("-o", fmt.Sprint("APT::Install-Recommends=", *a.Recommends))
	}
	return append(words, chosen(map[string]bool{
		"--purge": a.Purge, "--auto-remove": a.Autoremove, "--only-upgrade": a.OnlyUpgrade && len(a.Names) > 0 && !a.upgradesAll() && a.State != "absent",
		"--no-remove": a.NoRemove && a.State != "absent", "--allow-unauthenticated": a.Unauthenticated, "--allow-change-held-packages": a.ChangeHeld,
	})...)
}

// chosen returns the flags that are on, in order.
func chosen(flags map[string]bool) []string {
	return lists.Filter(slices.Sorted(maps.Keys(flags)), func(flag string) bool { return flags[flag] })
}

func (a aptArgs) subcommand() []string {
	switch {
	case a.Upgrade == "full" || a.Upgrade == "dist":
		return []string{"dist-upgrade"}
	case a.Upgrade != "no" || a.upgradesAll():
		return []string{"upgrade", "--with-new-pkgs"}
	case a.Deb != "":
		return []string{"install", "--", script.Operand(a.Deb)}
	case a.State == "fixed":
		return append([]string{"install", "--fix-broken", "--"}, a.Names...)
	case len(a.Names) == 0 && a.Autoremove:
		return []string{"autoremove"}
	case len(a.Names) == 0:
		return nil
	case a.State == "build-dep":
		return append([]string{"build-dep", "--"}, a.Names...)
	case a.OnlyUpgrade && a.State != "absent":
		return append([]string{"install", "--"}, a.Names...)
	}
	return nil
}

func planApt(ctx context.Context, host *module.Host, args aptArgs) (module.Plan, error) {
	if download.IsURL(args.Deb) {
		return download.Source{URL: args.Deb, ValidateCerts: true}.Plan(ctx, host, ".deb", func(path string) (module.Plan, error) {
			args.Deb = path
			return planApt(ctx, host, args)
		})
	}
	if args.State == "removed" {
		args.State = "absent"
	}
	if args.Force {
		args.AllowDowngrade, args.Unauthenticated, args.ChangeHeld = true, true, true
	}
	if err := host.Expand(ctx, &args.Deb); err != nil {
		return module.Plan{}, err
	}
	wish := request{
		remove: args.State == "absent", latest: args.State == "latest", purge: args.Purge, subcommand: args.subcommand(), options: args.options(),
		allowDowngrade: args.AllowDowngrade, lockSeconds: args.LockTimeout, checkMode: host.CheckMode,
	}
	if wish.subcommand == nil {
		wish.names = slices.Compact(slices.Clone(args.Names))
	}
	update := refresh{
		Refreshing: args.Refreshing, host: host, lockSeconds: args.LockTimeout, validSeconds: args.ValidTime,
		wanted: args.UpdateCache == nil && args.ValidTime > 0 || args.UpdateCache != nil && *args.UpdateCache,
		alone:  wish.subcommand == nil && len(wish.names) == 0,
	}
	return converge.Sequence(ctx, host, update.plan, task{request: wish, host: host, use: "apt"}.plan, converge.Looking(host, args.clean))
}

func (a aptArgs) clean(ctx context.Context, work *converge.Work) error {
	if !a.Clean && !a.Autoclean {
		return nil
	}
	verb, listing := "autoclean", "apt-get --simulate autoclean | sed -n 's/^Del //p'"
	if a.Clean {
		verb, listing = "clean", `eval "$(apt-config shell archives Dir::Cache::Archives/d)" && ls "$archives" | sed -n '/\.deb$/p'`
	}
	files, err := work.Host.Output(ctx, "listing downloaded packages", listing)
	if files != "" {
		work.Diff("downloaded packages", strings.TrimSpace(files), "")
		work.Command("downloaded packages are left", "deleting downloaded packages", "apt-get -q "+verb)
	}
	return err
}
