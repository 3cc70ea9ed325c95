package ofed

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"time"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/adapter"
	"rdmarun/tasks/host/job"
	"rdmarun/tasks/host/localfile"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

//go:embed install.sh
var installScript script.File

// installFunctions come before each command of a job.
func installFunctions() string { return adapter.ToolPath + modulesScript.Text() + installScript.Text() }

// The statuses of an install that was refused before it began, and of one that with_module found faulty.
const statusPrerequisite, statusNoModule = 172, 175

// explainInstaller says what an exit status of mlnxofedinstall means.
func explainInstaller(status int) string {
	return map[int]string{
		1:   "the installer failed; if it has no modules for this kernel, see add_kernel_support",
		2:   "the bundle has no firmware for an adapter of this host",
		22:  "the installer does not know an option in extra_args",
		28:  "the host ran out of disk space",
		126: "the installer cannot be run; if the file system is mounted noexec, set rdma_work_dir",
		127: "a program is missing; the installer needs perl, tar and gzip",
		171: "the installer found no NVIDIA (Mellanox) adapter",
		172: "a prerequisite is missing, or the bundle is for another distribution or architecture",
		173: "the installer could not start mst, the firmware tools' driver",
		174: "other packages depend on the RDMA packages that the installer must remove",
	}[status]
}

// bundleJob pushes a bundle, unpacks it if it is an archive, and runs a command there.
func (t *ofedTask) bundleJob(title string, b bundle, command ...string) (job.Job, error) {
	source, err := t.host.Source(b.path)
	text := installFunctions()
	if !b.isDOCA() {
		text += transport.Quote("unpack", string(b.format), b.folder) + "\n"
	}
	return job.Job{Title: title, Script: text + transport.Quote(command...), Files: []job.File{{Name: "bundle." + string(b.format), Source: source}}}, err
}

// runAndObserve is run for a job that changes the stack.
func (t *ofedTask) runAndObserve(ctx context.Context, work job.Job, explain func(int) string, result *module.Result) error {
	if _, err := t.run(ctx, work, explain, result); err != nil {
		return err
	}
	return t.observe(ctx, result)
}

// jobError is the failure of a job that ran, rather than of getting it to run.
type jobError struct{ error }

// run runs a job and, if it fails, fetches its log. explain may be nil.
func (t *ofedTask) run(ctx context.Context, work job.Job, explain func(int) string, result *module.Result) (job.Outcome, error) {
	outcome, err := t.workspace.Run(ctx, work)
	if err != nil || outcome.Status == 0 {
		return outcome, err
	}
	err = outcome.Err()
	if explain != nil && explain(outcome.Status) != "" {
		err = outcome.Explain(fmt.Sprintf("exit status %d: %s", outcome.Status, explain(outcome.Status)))
	}
	name := "rdma_ofed-" + time.Now().UTC().Format("20060102T150405") + ".log"
	local, fetchErr := localfile.Fetch(ctx, t.host, outcome.LogPath, t.LogDir, name)
	if fetchErr != nil {
		return outcome, jobError{fmt.Errorf("%w\nthe log could not be fetched: %w", err, fetchErr)}
	}
	result.Set("log", local)
	return outcome, jobError{fmt.Errorf("%w\nthe whole log is in %s", err, local)}
}

func (t *ofedTask) buildToolsCommand() (string, error) {
	switch kernel := t.stack.kernel; {
	case t.stack.packaging() == "deb":
		return "apt update\n" + transport.Quote("apt", "install", "linux-headers-"+kernel, "gcc", "make", "dkms", "perl"), nil
	case t.stack.is("rhel") || t.stack.is("fedora"):
		return transport.Quote("rpm_tool", "install", "kernel-devel-uname-r = "+kernel, "gcc", "make", "perl", "rpm-build", "elfutils-libelf-devel"), nil
	}
	return "", fmt.Errorf("modules must be built: install gcc, make and the headers of kernel %s, which rdmarun cannot do on %s", t.stack.kernel, t.stack.distro())
}

func (t *ofedTask) installBuildTools(ctx context.Context, result *module.Result) error {
	command, err := t.buildToolsCommand()
	if err != nil {
		return err
	}
	work := job.Job{Title: "installing kernel headers and compilers", Script: installFunctions() + command}
	if err := t.runAndObserve(ctx, work, nil, result); err != nil {
		return err
	}
	if !t.stack.canCompile() {
		return fmt.Errorf("gcc, make or /lib/modules/%s/build is still missing after their packages were installed", t.stack.kernel)
	}
	return nil
}

func (t *ofedTask) installCommand(b bundle) []string {
	command := []string{"guarded", "ofed"}
	if t.hasModules() && !t.ExtraArgs.has("-k") && !t.ExtraArgs.has("--kernel") {
		command = append(command, "with_module", t.stack.module)
	}
	switch {
	case b.docaUsesDKMS():
		return append(command, "install_doca", t.stack.packaging(), b.docaVersion(), "dkms")
	case b.isDOCA():
		return append(command, "install_doca", t.stack.packaging(), b.docaVersion())
	case t.UpdateFirmware:
		return slices.Concat(command, []string{"mlnxofedinstall", "--force"}, t.ExtraArgs)
	}
	return slices.Concat(command, []string{"mlnxofedinstall", "--force"}, t.ExtraArgs, []string{"--without-fw-update"})
}

func (t *ofedTask) explainInstall(status int) string {
	const unresolved = "its packages cannot all be had, so the host keeps the driver that it has"
	switch {
	case status == statusNoModule:
		return fmt.Sprintf("the packages are installed, but no %s was built for kernel %s, which may be newer than this release supports. "+
			"Nothing was restarted: install a release that fits before the host reboots", t.stack.module, t.stack.kernel)
	case !t.driver.isDOCA():
		return explainInstaller(status)
	case status != statusPrerequisite:
		return ""
	case t.driver.docaUsesDKMS() && t.stack.packaging() == "rpm":
		return unresolved + ". It needs dkms, which the RHEL family has only in EPEL"
	}
	return unresolved
}

func (t *ofedTask) installDriver(ctx context.Context, result *module.Result) (err error) {
	b := *t.driver
	if t.rebuilds() {
		if b, err = t.rebuilt(ctx, result); err != nil {
			return err
		}
	}
	work, err := t.bundleJob("installing "+b.String(), b, t.installCommand(b)...)
	if err != nil {
		return err
	}
	if err := t.replacePackages(ctx, work, t.explainInstall, result); err != nil {
		return err
	}
	if t.stack.has(b) {
		return nil
	}
	found := "ofed_info reports " + cmp.Or(t.stack.ofed, "no version")
	if b.isDOCA() {
		found += fmt.Sprintf(", doca-host is %q and doca-ofed %q", t.stack.docaHost, t.stack.docaOFED)
	}
	return fmt.Errorf("the install of %s succeeded, yet %s", b, found)
}

func (t *ofedTask) removeDriver(ctx context.Context, result *module.Result) error {
	command := transport.Quote("guarded", "ofed", "remove", t.stack.packaging(), "doca-ofed", "doca-host")
	if err := t.replacePackages(ctx, job.Job{Title: "removing the driver", Script: installFunctions() + command}, nil, result); err != nil {
		return err
	}
	if left := cmp.Or(t.stack.ofed, t.stack.docaOFED, t.stack.docaHost); left != "" {
		return fmt.Errorf("the removal succeeded, yet version %s is still installed", left)
	}
	return nil
}

func (t *ofedTask) replacePackages(ctx context.Context, work job.Job, explain func(int) string, result *module.Result) error {
	return t.replaceStep().Do(ctx, t.host, func() error { return t.runAndObserve(ctx, work, explain, result) })
}

func (t *ofedTask) installTools(ctx context.Context, result *module.Result) error {
	if t.stack.has(*t.tools) {
		return nil
	}
	work, err := t.bundleJob("installing "+t.tools.String(), *t.tools, "guarded", "mft", "./install.sh")
	if err != nil {
		return err
	}
	if err := t.runAndObserve(ctx, work, nil, result); err != nil {
		return err
	}
	if !t.stack.has(*t.tools) {
		return fmt.Errorf("the install of %s succeeded, yet flint reports %s", t.tools, cmp.Or(t.stack.mft, "no version"))
	}
	return nil
}

func (t *ofedTask) loadDriver(ctx context.Context, result *module.Result) error {
	if t.State != "absent" && t.stack.lacksModules {
		return t.stack.unloadable()
	}
	var err error
	if t.Restart == restartHost {
		err = t.Reboot(ctx, t.host, result)
	} else {
		err = t.Disrupt(ctx, t.host, t.restartStep(), result, func() error {
			// A restart that stops halfway would leave the host without its network.
			const restart = "openibd restart || { status=$?; openibd start >/dev/null 2>&1; exit $status; }"
			_, err := t.run(ctx, adapter.RestartJob("restarting the driver", adapter.ToolPath+restart), explainOpenibd, result)
			return err
		})
	}
	if err == nil {
		err = t.observe(ctx, result)
	}
	switch {
	case t.State == "absent" && err == nil && t.needsRestart():
		return errors.New("the driver is removed, yet its modules were loaded again at boot: rebuild the initramfs")
	case t.State == "absent":
		return err
	case err != nil:
		return fmt.Errorf("OFED %s is installed but not loaded: %w", t.stack.ofed, err)
	case t.needsRestart():
		return fmt.Errorf("OFED %s is installed but not loaded: after the restart, kernel %s runs %s", t.stack.ofed, t.stack.kernel, t.stack.running())
	}
	return nil
}

func explainOpenibd(status int) string {
	if status == job.Lost {
		return ""
	}
	return "openibd refuses while OpenSM, ibacm, Lustre, virtual functions or storage modules hold the driver; stop them, or use restart: reboot"
}
