package packages

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
)

// forwarded are the arguments of package that only some managers' modules have.
type forwarded struct {
	Autoremove      any `arg:"autoremove" doc:"For apt and dnf."`
	Unauthenticated any `arg:"allow_unauthenticated" doc:"For apt."`
	ChangeHeld      any `arg:"allow_change_held_packages" doc:"For apt."`
	ValidTime       any `arg:"cache_valid_time" doc:"For apt."`
	Release         any `arg:"default_release" doc:"For apt."`
	DpkgOptions     any `arg:"dpkg_options" doc:"For apt."`
	ForceAptGet     any `arg:"force_apt_get" doc:"For apt."`
	Recommends      any `arg:"install_recommends" doc:"For apt."`
	OnlyUpgrade     any `arg:"only_upgrade" doc:"For apt."`
	Purge           any `arg:"purge" doc:"For apt."`
	Force           any `arg:"force" doc:"For apt and zypper."`
	NoGPGCheck      any `arg:"disable_gpg_check" doc:"For dnf and zypper."`
	AllowErasing    any `arg:"allowerasing" doc:"For dnf."`
	NoExcludes      any `arg:"disable_excludes" doc:"For dnf."`
	DisableRepo     any `arg:"disablerepo" doc:"For dnf."`
	EnableRepo      any `arg:"enablerepo" doc:"For dnf."`
	Exclude         any `arg:"exclude" doc:"For dnf."`
	WeakDeps        any `arg:"install_weak_deps" doc:"For dnf."`
	NoBest          any `arg:"nobest" doc:"For dnf."`
	Security        any `arg:"security" doc:"For dnf."`
	SkipBroken      any `arg:"skip_broken" doc:"For dnf."`
	UpdateOnly      any `arg:"update_only" doc:"For dnf."`
}

func (f forwarded) given() *value.Dict {
	arguments := value.NewDict()
	for field, v := range reflect.ValueOf(f).Fields() {
		if !v.IsNil() {
			arguments.Set(field.Tag.Get("arg"), v.Interface())
		}
	}
	return arguments
}

func (a packageArgs) needsOwnModule() bool {
	return a.given().Len() > 0 || slices.ContainsFunc(a.Names, needsDryRun)
}

// forward hands the task to the module of the host's manager.
func (a packageArgs) forward(ctx context.Context, host *module.Host) (plan module.Plan, err error) {
	if a.Use == "auto" {
		if a.Use, err = host.Output(ctx, "finding the package manager", script.SystemPath+script.FindPackageManager.Text()+"printf %s $manager"); err != nil {
			return plan, err
		}
	}
	own := module.Table{aptModule(), dnfModule(), zypperModule()}.Find(strings.TrimSpace(a.Use))
	if own == nil {
		return plan, errNoManager
	}
	arguments := a.given()
	arguments.Update(value.NewDict("name", a.Names, "state", a.State))
	if a.UpdateCache {
		arguments.Set("update_cache", true)
	}
	if own.Name == "zypper" {
		arguments.Set("oldpackage", a.AllowDowngrade)
	} else {
		arguments.Update(value.NewDict("allow_downgrade", a.AllowDowngrade, "lock_timeout", a.LockTimeout))
	}
	call, err := own.Bind(host, arguments)
	switch {
	case err != nil:
		return plan, fmt.Errorf("this host has %s: %w", a.Use, err)
	case host.CheckMode:
		plan.Result, err = call.Run(ctx)
		return plan, err
	}
	return module.Plan{Apply: func(ctx context.Context, result *module.Result) (err error) {
		*result, err = call.Run(ctx)
		return err
	}}, nil
}
