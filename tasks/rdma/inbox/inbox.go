// Package inbox is rdma_inbox, which sets up the distribution's own RDMA stack.
package inbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/general/kernel"
	"rdmarun/tasks/general/packages"
	"rdmarun/tasks/general/repository"
	"rdmarun/tasks/host/converge"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/sysroot"
)

type inboxArgs struct {
	Packages []string `arg:"packages" doc:"The packages, in place of the usual ones: rdma-core, the verbs providers and utilities, perftest and, for InfiniBand cards, infiniband-diags."`
	Modules  []string `arg:"modules" doc:"The drivers, in place of those for the cards that are present. ib_uverbs and rdma_ucm are added, with ib_umad and ib_ipoib for InfiniBand cards. An empty list loads nothing."`
	Source   string   `arg:"tools_repository" doc:"The deb line of another release of Debian or Ubuntu. It is pinned so low that only tools, and what they need, come from it."`
	Tools    []string `arg:"tools" doc:"The packages to take from that release, if not perftest alone."`
	Perftest
	Timeout int `arg:"timeout,seconds" default:"60" min:"0" doc:"Seconds to wait for the cards' devices to appear."`
}

func (a inboxArgs) Validate() error {
	problems := []error{kernel.RefuseInvented(a.Packages...), packages.CheckNames(slices.Concat(a.Packages, a.Tools)), a.check()}
	for _, name := range a.Modules {
		problems = append(problems, kernel.CheckModuleName(name))
	}
	switch release, err := repository.Release(a.Source); {
	case a.Source == "" && len(a.Tools) > 0:
		problems = append(problems, errors.New("tools needs tools_repository"))
	case a.Source == "":
	case err != nil:
		problems = append(problems, fmt.Errorf("tools_repository: %w", err))
	case strings.HasSuffix(release, "/"):
		problems = append(problems, errors.New("tools_repository must name a release, which is what the pin holds down"))
	}
	return errors.Join(problems...)
}

// Module returns rdma_inbox.
func Module() *module.Module {
	return module.New(module.Info{
		Name:    "rdma_inbox",
		Summary: "Set up the distribution's own RDMA stack.",
		Details: "On Debian, Ubuntu and the RHEL family it installs the packages, and loads the drivers for the cards that are present (mlx5, mlx4, ib_qib, hfi1, bnxt_re, irdma), " +
			"now and at boot. It then confirms that each card has a device and that perftest runs. It refuses a host with OFED. It returns cards, devices, modules, packages and perftest_version.",
		Example: `- rdma_inbox:
- rdma_inbox:
    modules: [ib_qib]
    perftest_source: perftest-24.01.0.tar.gz`,
	}, planInbox)
}

// inbox is one task on one host.
type inbox struct {
	inboxArgs
	host *module.Host
	// distributions are the host's own and those it is like.
	distributions    []string
	codename, kernel string
	cards            []card
}

func planInbox(ctx context.Context, host *module.Host, args inboxArgs) (module.Plan, error) {
	seen, err := converge.Read(ctx, host, sysroot.Release.Text()+listFunctions.Text())
	if err != nil {
		return module.Plan{}, err
	}
	box := inbox{
		inboxArgs: args, host: host, distributions: strings.Fields(seen.Line("id") + " " + seen.Line("like")),
		codename: seen.Line("codename"), kernel: seen.Line("kernel"), cards: parseCards(seen.Text("functions")),
	}
	switch {
	case seen.Line("ofed") != "":
		return module.Plan{}, fmt.Errorf("the host has %s, whose packages and drivers replace the distribution's: remove it first, with rdma_ofed and state: absent", strings.TrimSuffix(seen.Line("ofed"), ":"))
	case seen.Has("vendor_loaded"):
		return module.Plan{}, errors.New("OFED's drivers are still loaded (mlx_compat): reboot first")
	case !box.usesApt() && !box.is("rhel", "fedora", "centos"):
		return module.Plan{}, fmt.Errorf("rdma_inbox supports Debian, Ubuntu and the RHEL family, not %q", strings.Join(box.distributions, " "))
	}
	tools, err := box.toolStages()
	if err != nil {
		return module.Plan{}, err
	}
	perftest, err := box.perftestStages()
	if err != nil {
		return module.Plan{}, err
	}
	pending := false
	stages := slices.Concat([]converge.Stage{silent(box.planPackages)}, tools, []converge.Stage{converge.Looking(host, box.loadModules)}, perftest)
	for i, stage := range stages {
		stages[i] = func(ctx context.Context) (module.Plan, error) {
			plan, err := stage(ctx)
			pending = pending || host.CheckMode && plan.Apply != nil
			return plan, err
		}
	}
	return converge.Sequence(ctx, host, append(stages, func(ctx context.Context) (module.Plan, error) { return box.confirm(ctx, pending) })...)
}

func (b inbox) is(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(b.distributions, name) })
}

func (b inbox) usesApt() bool { return b.is("debian", "ubuntu") }

func (b inbox) hasInfiniBand() bool {
	return slices.ContainsFunc(b.cards, func(c card) bool { return c.infiniBand })
}

func (b inbox) tools() []string {
	if b.Source != "" && len(b.Tools) == 0 {
		return []string{"perftest"}
	}
	return b.Tools
}

// packages are those that come from the host's own release.
func (b inbox) packages() []string {
	names := slices.Clone(b.Packages)
	if b.Packages == nil {
		names = []string{"rdma-core", "libibverbs", "libibverbs-utils"}
		if b.usesApt() {
			names = []string{"rdma-core", "ibverbs-providers", "ibverbs-utils"}
		}
		if b.hasInfiniBand() {
			names = append(names, "infiniband-diags")
		}
		if !b.pushed() {
			names = append(names, "perftest")
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(b.tools(), name) })
}

func (b inbox) planPackages(ctx context.Context) (module.Plan, error) {
	names := b.packages()
	states, err := b.moduleStates(ctx)
	if err != nil {
		return module.Plan{}, err
	}
	// These distributions keep the RDMA drivers out of their smallest kernels.
	if slices.ContainsFunc(b.modules(), func(name string) bool { return states.Line(name) == "missing" && b.needs(name) }) {
		if b.is("ubuntu") {
			names = append(names, "linux-modules-extra-"+b.kernel)
		} else if !b.usesApt() && !strings.Contains(b.kernel, ".el7") && !strings.Contains(b.kernel, "uek") {
			names = append(names, "kernel-modules-"+b.kernel)
		}
	}
	return packages.Install(b.host, names...)(ctx)
}

const pinFile = "/etc/apt/preferences.d/rdmarun-tools"

// toolStages pin the release before apt learns of it.
func (b inbox) toolStages() ([]converge.Stage, error) {
	if b.Source == "" {
		return nil, nil
	}
	release, _ := repository.Release(b.Source)
	switch {
	case !b.usesApt():
		return nil, errors.New("tools_repository is for Debian and Ubuntu")
	case slices.Contains([]string{b.codename, b.codename + "-security", b.codename + "-updates"}, release):
		return nil, fmt.Errorf("tools_repository names %s, the host's own release, whose updates a low pin would stop", release)
	case slices.Contains([]string{"stable", "oldstable", "oldoldstable", "testing"}, release):
		return nil, fmt.Errorf("tools_repository must name its release by codename: %s may be, or come to be, the host's own", release)
	}
	// At 100 a tool that is installed still gets that release's updates.
	pin := fmt.Sprintf("%s\nPackage: *\nPin: release n=%[2]s\nPin-Priority: 100\n\nPackage: *\nPin: release a=%[2]s\nPin-Priority: 100\n", converge.Banner, release)
	return []converge.Stage{
		converge.Looking(b.host, func(ctx context.Context, work *converge.Work) error {
			// A pin for each release, so that none that apt still knows loses its own.
			path := pinFile + "-" + strings.NewReplacer("/", "-", ".", "-").Replace(release)
			seen, err := converge.Read(ctx, b.host, "", script.Path(path))
			if err != nil {
				return err
			}
			return work.Write(ctx, seen, converge.File{Path: path, Text: pin})
		}),
		silent(repository.AddSource(b.host, b.Source, "rdmarun-tools")),
		silent(packages.InstallFrom(b.host, release, b.tools()...)),
	}, nil
}

// silent keeps the values of a borrowed stage out of the task's own.
func silent(stage converge.Stage) converge.Stage {
	return func(ctx context.Context) (module.Plan, error) {
		plan, err := stage(ctx)
		if plan.Result.Values = nil; plan.Apply != nil {
			apply := plan.Apply
			plan.Apply = func(ctx context.Context, result *module.Result) error {
				err := apply(ctx, result)
				if err == nil {
					result.Values = nil
				}
				return err
			}
		}
		return plan, err
	}
}
