package opensm

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"rdmarun/internal/lists"
	"rdmarun/internal/module"
	"rdmarun/tasks/host/script"
	"rdmarun/tasks/host/sysfs"
	"rdmarun/tasks/host/sysroot"
)

//go:embed installation.sh
var installationScript script.File

// installation is all that a host has of OpenSM.
type installation struct {
	ports []sysfs.Port
	// program is OpenSM's path, or "".
	program               string
	root, systemd, sminfo bool
	// siteFiles configure the distribution's own service.
	siteFiles []string
	files     map[string]string
	units     map[string]unit
	// unmanaged are the OpenSM processes that are not rdma_opensm's.
	unmanaged []process
}

// unit holds systemd's properties.
type unit map[string]string

func (u unit) running() bool { return u["ActiveState"] == "active" }

// stopped is false of a unit that is waiting to be started over.
func (u unit) stopped() bool {
	return slices.Contains([]string{"", "inactive", "failed"}, u["ActiveState"])
}

func (u unit) enabled() bool { return u["UnitFileState"] == "enabled" }

type process struct{ pid, command string }

var (
	guidFlag  = regexp.MustCompile(` (?:-g ?|--guid[ =])(?:0x)?([0-9a-fA-F]+)\b`)
	debugFlag = regexp.MustCompile(` -(dd+|d ?0)\b`)
	ownConfig = regexp.MustCompile(`^0x[0-9a-f]{16}\.conf$`)
)

// mayBind is true unless the command line names some other port.
func (p process) mayBind(ports []sysfs.Port) bool {
	guid, _ := number("0x" + script.Capture(guidFlag, p.command)) // 0 without the flag
	return guid == 0 || slices.ContainsFunc(ports, func(own sysfs.Port) bool { return own.GUID == fmt.Sprintf("0x%016x", guid) })
}

func (p process) inTheWay() error {
	note := ""
	if debugFlag.MatchString(p.command) {
		note = " (its -d flag is read as debug option 0: it ignores every other subnet manager)"
	}
	return fmt.Errorf("an OpenSM that no known service started is running, as pid %s: %s%s. End it first", p.pid, p.command, note)
}

func observeInstallation(ctx context.Context, host *module.Host) (installation, error) {
	said, err := sysroot.Ask(ctx, host, "looking at OpenSM", sysfs.Functions.Text()+installationScript.With("folder", configFolder, "template", unitTemplate))
	found := installation{
		ports: sysfs.ParsePorts(said), program: said.Text("opensm"), siteFiles: said["site"],
		root: said.Text("uid") == "0", systemd: said.Has("systemd"), sminfo: said.Has("sminfo"),
		files: said.Under("file ").Texts(), units: map[string]unit{},
	}
	for name, text := range said.Under("unit ").Texts() {
		found.units[name] = script.Pairs(text, "=")
	}
	for _, pid := range slices.Sorted(maps.Keys(said.Under("process "))) {
		// A process that has ended has no command line.
		command := said.Line("process " + pid)
		if command != "" && !strings.Contains(command, " --config "+configFolder+"/") && !strings.Contains(command, " /dev/stdin ") {
			found.unmanaged = append(found.unmanaged, process{pid, command})
		}
	}
	return found, err
}

// instances returns the GUIDs that have been configured.
func (i installation) instances() []string {
	configs := lists.Filter(lists.Map(slices.Sorted(maps.Keys(i.files)), path.Base), ownConfig.MatchString)
	return lists.Map(configs, func(name string) string { return strings.TrimSuffix(name, ".conf") })
}

// packagedUnits names the services of Debian, RHEL and OFED.
func (i installation) packagedUnits() []string {
	return lists.Filter(slices.Sorted(maps.Keys(i.units)), func(name string) bool { return strings.HasPrefix(name, "opensm") })
}

func (i installation) packagedRuns() bool {
	return slices.ContainsFunc(i.packagedUnits(), func(name string) bool { return !i.units[name].stopped() })
}

func (i installation) missingPackages() []string {
	var names []string
	if i.program == "" {
		names = append(names, "opensm")
	}
	if !i.sminfo {
		names = append(names, "infiniband-diags")
	}
	return names
}
