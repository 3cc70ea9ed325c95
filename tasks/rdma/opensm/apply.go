package opensm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/general/packages"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/sysfs"
	"rdmarun/tasks/host/sysroot"
	"rdmarun/transport"
)

func (t *opensmTask) apply(ctx context.Context, result *module.Result) error {
	c := t.change()
	if len(c.packages) > 0 {
		if err := t.install(ctx, c); err != nil {
			return err
		}
		c = t.change()
	}
	// The wait is part of the step, so that a standby's turn comes only once its master is back.
	return t.step(c).Do(ctx, t.host, func() error {
		if err := t.carryOut(ctx, c, result); err != nil {
			return err
		}
		return t.confirm(ctx)
	})
}

func (t *opensmTask) do(ctx context.Context, doing string, commands ...string) error {
	if len(commands) == 0 {
		return nil
	}
	_, err := sysroot.Output(ctx, t.host, doing, script.Steps(commands...))
	return err
}

func (t *opensmTask) install(ctx context.Context, c change) (err error) {
	if t.program == "" {
		// Debian's package would start a manager on every port.
		if err := t.do(ctx, "masking the packaged service", c.bar...); err != nil {
			return err
		}
	}
	call, err := packages.Modules().Find("package").Bind(t.host, value.NewDict("name", value.Strings(c.packages), "update_cache", true))
	if err == nil {
		_, err = call.Run(ctx)
	}
	if err != nil {
		return fmt.Errorf("installing OpenSM: %w", err)
	}
	if t.installation, err = observeInstallation(ctx, t.host); err != nil {
		return err
	}
	if missing := t.missingPackages(); len(missing) > 0 {
		return fmt.Errorf("the package %s is installed, but its programs are not on the PATH", missing[0])
	}
	for i, p := range t.chosen {
		t.chosen[i] = sysfs.Refresh(p, t.ports)
	}
	return vet(ctx, t.host, t.opensmArgs)
}

func (t *opensmTask) configure(ctx context.Context, c change) (err error) {
	var before []string
	for _, guid := range c.remove {
		before = append(before, systemctl("disable", unitName(guid)), systemctl("stop", unitName(guid)), transport.Quote("rm", "-f", staleMark(guid)))
	}
	if !t.absent() {
		before = append(before, sysfs.LoadUMAD, transport.Quote("mkdir", "-p", "-m", "755", configFolder, cacheFolder))
	}
	for _, guid := range c.restart {
		before = append(before, transport.Quote("touch", staleMark(guid)))
	}
	if err := t.do(ctx, "preparing OpenSM's services", before...); err != nil {
		return err
	}
	if err := t.writeFiles(ctx, c.files); err != nil {
		return err
	}
	if err := t.do(ctx, "retiring the packaged service", slices.Concat([]string{systemctl("daemon-reload")}, c.stop, c.bar)...); err != nil {
		return err
	}
	if c.stopsPackaged {
		if t.installation, err = observeInstallation(ctx, t.host); err != nil {
			return err
		}
		return t.refuseUnmanaged(false)
	}
	return nil
}

// carryOut lets one host at a time join the election. Two managers that start together can miss each other, and each is then
// master, and sees only itself, until a later sweep. The turn comes first, so that no host waits for it with its manager stopped.
func (t *opensmTask) carryOut(ctx context.Context, c change, result *module.Result) error {
	release, err := t.host.Memo.Lock(ctx, "subnet manager election")
	if err != nil {
		return err
	}
	joined := sync.OnceFunc(release)
	defer joined()
	if err := t.configure(ctx, c); err != nil || t.absent() {
		return err
	}
	var commands []string
	for _, guid := range c.enable {
		commands = append(commands, systemctl("enable", unitName(guid)))
	}
	for _, guid := range c.restart {
		commands = append(commands, systemctl("restart", unitName(guid)), transport.Quote("rm", "-f", staleMark(guid)))
	}
	if err := t.do(ctx, "starting OpenSM", commands...); err != nil {
		return err
	}
	return t.awaitMaster(ctx, result, joined)
}

func (t *opensmTask) writeFiles(ctx context.Context, files map[string]string) error {
	// In reverse order, the partitions are there before the file that names them.
	for _, file := range slices.Backward(slices.Sorted(maps.Keys(files))) {
		push := transport.Push{Source: transport.BytesSource([]byte(files[file])), Path: file, Differs: true}
		// The others stay private, since options may hold keys.
		if file == unitTemplate {
			push.Prepare = `chmod 644 "$staged"`
		}
		var err error
		if files[file] == "" {
			err = t.do(ctx, "removing "+file, transport.Quote("rm", "-f", file))
		} else {
			_, err = t.host.Push(ctx, push)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// confirm plans again, and expects nothing to be left.
func (t *opensmTask) confirm(ctx context.Context) (err error) {
	if t.installation, err = observeInstallation(ctx, t.host); err != nil {
		return err
	}
	if left := t.change().diffs; len(left) > 0 {
		return fmt.Errorf("%s did not stay as it was set", left[0].Name)
	}
	return t.refuseUnmanaged(false)
}
