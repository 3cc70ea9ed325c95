package ofed

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/adapter"
	"rdmarun/tasks/host/script"
)

type ofedArgs struct {
	Src              string    `arg:"src" doc:"On the control machine: an MLNX_OFED .tgz or .iso, a doca-host .deb or .rpm, or a folder or glob of them, from which each host gets the newest for its distribution and architecture."`
	Checksum         []string  `arg:"checksum" doc:"The SHA-256 that src must have, as sha256:HEX. For a folder, a list that has each bundle's."`
	State            string    `arg:"state" default:"present" choices:"present,absent" doc:"Whether the vendor's driver is to be installed or removed."`
	AddKernelSupport bool      `arg:"add_kernel_support" doc:"Rebuild MLNX_OFED for the running kernel. One host builds, and matching hosts get its result."`
	ExtraArgs        arguments `arg:"extra_args" doc:"More options for mlnxofedinstall, as a list or a line. Changing them does not cause a new install."`
	UpdateFirmware   bool      `arg:"update_firmware" doc:"Let mlnxofedinstall burn the firmware in its bundle. rdma_firmware is safer: the installer hides a failed burn."`
	Restart          restart   `arg:"restart" default:"none" doc:"How an installed driver is loaded: none, openibd (or true) to restart the driver, or reboot."`
	MFT              string    `arg:"mft" doc:"A bundle of the firmware tools to install (mft-VERSION-ARCH-deb.tgz or -rpm.tgz), or a folder or glob of them. It may be given without src."`
	AllowSecureBoot  bool      `arg:"allow_secure_boot" doc:"Build modules on a host with Secure Boot, which will load them only if it signs them with an enrolled key."`
	LogDir           string    `arg:"log_dir" default:"rdmarun-logs" doc:"The folder on the control machine that gets the log of an installer that failed."`
	StageOnly        bool      `arg:"stage_only" doc:"Only check the host and send it the bundles that it needs, so that a later task installs them without a transfer."`
	adapter.Restarting
}

func (a ofedArgs) Inputs() []module.Input {
	if a.State == "absent" {
		return nil
	}
	return []module.Input{bundleInput("src", a.Src), bundleInput("mft", a.MFT)}
}

func bundleInput(argument, path string) module.Input {
	return module.Input{Argument: argument, Path: path, Folder: "files", Glob: true}
}

var sha256Text = regexp.MustCompile(`^(sha256:)?[0-9a-f]{64}$`)

func (a ofedArgs) Validate() error {
	switch {
	case a.State == "absent" && a.Restart == restartDriver:
		return errors.New("openibd is removed with the driver, so state: absent takes only restart: reboot")
	case a.State == "absent" && a.MFT != "":
		return errors.New("state: absent removes the driver, and cannot install mft")
	case a.State == "absent" && a.StageOnly:
		return errors.New("state: absent sends nothing, so stage_only does not apply")
	case a.State == "absent":
		return nil
	case a.Src == "" && a.MFT == "":
		return errors.New("src or mft is needed, unless state is absent")
	case a.Src == "" && (len(a.Checksum)+len(a.ExtraArgs) > 0 || a.AddKernelSupport || a.UpdateFirmware || a.Restart != restartNone):
		return errors.New("checksum, add_kernel_support, extra_args, update_firmware and restart apply to src, which is not given")
	}
	for _, checksum := range a.Checksum {
		if !sha256Text.MatchString(strings.ToLower(checksum)) {
			return fmt.Errorf("checksum %q is not sha256: and 64 hexadecimal digits", checksum)
		}
	}
	for _, option := range a.ExtraArgs {
		if objection := a.objection(option); objection != "" {
			return fmt.Errorf("extra_args: %s %s", option, objection)
		}
	}
	return nil
}

func (a ofedArgs) objection(option string) string {
	switch option {
	case "--without-kernel-modules":
		return "is no option of the installer, which would warn and install the modules: use --user-space-only"
	case "--add-kernel-support", "--add-kernel-support-build-only", "--auto-add-kernel-support":
		return "would build on every host: use add_kernel_support: true"
	case "--fw-update-only":
		return "installs no driver: use rdma_firmware"
	case "--force-fw-update":
		if !a.UpdateFirmware {
			return "needs update_firmware: true"
		}
	case "--without-fw-update":
		if a.UpdateFirmware {
			return "contradicts update_firmware: true"
		}
	case "--tmpdir":
		return "is set by rdmarun: use the variable rdma_work_dir"
	case "-h", "--help", "-p", "--print-available", "--check-deps-only":
		return "makes the installer stop without installing"
	}
	return ""
}

// arguments are the words of a command line.
type arguments []string

func (*arguments) TypeName() string { return "list" }

func (a *arguments) Decode(v any) error {
	items, isList := v.([]any)
	if !isList {
		items = []any{v}
	}
	for _, item := range items {
		switch item.(type) {
		case value.Omitted:
			continue
		case nil, []any, *value.Dict:
			return fmt.Errorf("needs words, not %s", value.Kind(item))
		}
		words := []string{value.Text(item)}
		if !isList {
			var err error
			if words, err = script.Split(words[0]); err != nil {
				return err
			}
		}
		*a = append(*a, words...)
	}
	return nil
}

func (a arguments) has(option string) bool { return slices.Contains(a, option) }

// restart is how a driver is loaded.
type restart string

const (
	restartNone   restart = "none"
	restartDriver restart = "openibd"
	restartHost   restart = "reboot"
)

func (*restart) TypeName() string { return "string" }

func (r *restart) Decode(v any) error {
	*r = restart(value.Text(v))
	switch truth, err := value.Bool(v); {
	case err == nil && truth:
		*r = restartDriver
	case err == nil:
		*r = restartNone
	case *r != restartNone && *r != restartDriver && *r != restartHost:
		return fmt.Errorf("%s is not one of none, openibd, reboot", value.Repr(v))
	}
	return nil
}
