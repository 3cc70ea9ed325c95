package opensm

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"rdmarun/internal/module"
	"rdmarun/tasks/host/sysfs"
	"rdmarun/transport"
)

// change is what it takes to bring a host's OpenSM in line with a task.
type change struct {
	// diffs is empty if there is nothing to do.
	diffs    []module.Diff
	packages []string
	// bar holds the commands that keep packaged services from starting, and
	// stop those that end them.
	bar, stop     []string
	stopsPackaged bool
	// files holds new content by path; an empty one is removed.
	files map[string]string
	// These hold GUIDs.
	restart, enable, remove []string
}

func systemctl(verb string, units ...string) string {
	return transport.Quote(append([]string{"systemctl", "--no-ask-password", "--quiet", verb, "--"}, units...)...)
}

func isPartitionsFile(file string) bool { return path.Base(file) == "partitions.conf" }

func (c *change) note(name, before, after string) {
	c.diffs = append(c.diffs, module.Diff{Name: name, Before: before, After: after})
}

func (t *opensmTask) change() change {
	c := change{files: map[string]string{}}
	if t.retiresPackaged() {
		t.retirePackaged(&c)
	}
	if t.absent() {
		t.removeInstances(&c)
	} else {
		t.addInstances(&c)
	}
	return c
}

// retirePackaged masks even a service that is not installed, since installing
// or upgrading its package would start it.
func (t *opensmTask) retirePackaged(c *change) {
	for _, name := range t.packagedUnits() {
		u := t.units[name]
		// A unit of the administrator's own stands where its mask would.
		maskable := !strings.Contains(name, "@") && !strings.HasPrefix(u["FragmentPath"], "/etc/")
		switch {
		case u["LoadState"] == "masked" || u["LoadState"] == "not-found" && t.absent():
		case maskable:
			c.bar = append(c.bar, systemctl("mask", name))
			c.note("service "+name, cmp.Or(u["UnitFileState"], "not installed")+"\n", "masked\n")
		case u.enabled():
			c.bar = append(c.bar, systemctl("disable", name))
			c.note("service "+name, "enabled\n", "disabled\n")
		}
		if !u.stopped() {
			c.stop, c.stopsPackaged = append(c.stop, systemctl("stop", name)), true
			c.note("service "+name, "running\n", "stopped\n")
		}
	}
}

// write notes the files that differ, and reports whether any does.
func (t *opensmTask) write(c *change, files map[string]string) (differs bool) {
	for _, file := range slices.Sorted(maps.Keys(files)) {
		if old := t.installation.files[file]; old != files[file] {
			c.files[file], differs = files[file], true
			c.note(file, old, files[file])
		}
	}
	return differs
}

func (t *opensmTask) addInstances(c *change) {
	if c.packages = t.missingPackages(); len(c.packages) > 0 {
		c.note("packages", "", strings.Join(c.packages, "\n")+"\n")
	}
	// A new unit file takes effect at the next start, and is not worth an outage.
	t.write(c, map[string]string{unitTemplate: unitFile(cmp.Or(t.program, "/usr/sbin/opensm"))})
	for _, p := range t.chosen {
		name := unitName(p.GUID)
		u := t.units[name]
		_, stale := t.installation.files[staleMark(p.GUID)]
		if differs := t.write(c, t.opensmArgs.files(p.GUID)); !u.running() {
			c.restart = append(c.restart, p.GUID)
			c.note("service "+name, "stopped\n", "started\n")
		} else if differs || stale {
			c.restart = append(c.restart, p.GUID)
			c.note("service "+name, "running\n", "restarted\n")
		}
		if !u.enabled() {
			c.enable = append(c.enable, p.GUID)
			c.note("service "+name, "disabled\n", "enabled\n")
		}
	}
}

func (t *opensmTask) removeInstances(c *change) {
	for _, guid := range t.instances() {
		if t.Devices == nil || slices.ContainsFunc(t.chosen, func(p sysfs.Port) bool { return p.GUID == guid }) {
			c.remove = append(c.remove, guid)
			c.note("service "+unitName(guid), t.units[unitName(guid)]["ActiveState"]+"\n", "removed\n")
			t.write(c, map[string]string{configPath(guid): "", partitionsPath(guid): ""})
		}
	}
	if len(c.remove) == len(t.instances()) {
		t.write(c, map[string]string{unitTemplate: ""})
	}
}
