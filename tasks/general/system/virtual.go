package system

import (
	"cmp"
	_ "embed"
	"strings"

	"rdmarun/internal/ansible/value"
	"rdmarun/tasks/host/script"
)

const (
	containerFile = "/run/systemd/container"
	xenFile       = "/proc/xen/capabilities"
	vendorFile    = "/sys/class/dmi/id/sys_vendor"
	productFile   = "/sys/class/dmi/id/product_name"
	clocksFile    = "/sys/devices/system/clocksource/clocksource0/available_clocksource"
	virtualFiles  = containerFile + " " + xenFile + " " + vendorFile + " " + productFile + " " + clocksFile
)

//go:embed virtual.sh
var virtualScript script.File

// hypervisors gives Ansible's name for what a machine's vendor or product starts with.
var hypervisors = []struct{ maker, name string }{
	{"OpenStack", "openstack"}, {"VMware", "VMware"}, {"innotek", "virtualbox"}, {"Microsoft", "VirtualPC"}, {"Parallels", "parallels"},
	{"Xen", "xen"}, {"KVM", "kvm"}, {"QEMU", "kvm"}, {"Bochs", "kvm"}, {"Amazon EC2", "kvm"}, {"Google", "kvm"}, {"Nutanix", "kvm"},
}

func virtualFacts(found gathered) *value.Dict {
	kind, role := virtualization(found)
	return value.NewDict("virtualization_type", kind, "virtualization_role", role)
}

func virtualization(found gathered) (kind, role string) {
	if container := cmp.Or(found.Line("container"), found.file(containerFile)); container != "" {
		return container, "guest"
	}
	if strings.Contains(found.files[xenFile], "control_d") {
		return "xen", "host"
	}
	for _, hypervisor := range hypervisors {
		if strings.HasPrefix(found.file(productFile), hypervisor.maker) || strings.HasPrefix(found.file(vendorFile), hypervisor.maker) {
			return hypervisor.name, "guest"
		}
	}
	_, xen := found.files[xenFile]
	switch {
	case xen:
		return "xen", "guest"
	case strings.Contains(found.files[clocksFile], "kvm-clock"):
		return "kvm", "guest"
	case found.Has("kvm"):
		return "kvm", "host"
	}
	return "NA", "NA"
}
