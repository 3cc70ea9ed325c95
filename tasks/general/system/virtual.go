package system

import (
	"cmp"
	"strings"

	"rdmarun/internal/ansible/value"
)

const (
	containerFile = "/run/systemd/container"
	xenFile       = "/proc/xen/capabilities"
	vendorFile    = "/sys/class/dmi/id/sys_vendor"
	productFile   = "/sys/class/dmi/id/product_name"
	clocksFile    = "/sys/devices/system/clocksource/clocksource0/available_clocksource"
	virtualFiles  = containerFile + " " + xenFile + " " + vendorFile + " " + productFile + " " + clocksFile
)

const virtualScript = `section container
[ -e /.dockerenv ] && echo docker || { [ -e /run/.containerenv ] && echo podman; }
[ -e /sys/module/kvm/initstate ] && section kvm
`

// hypervisors gives Ansible's name for what a machine's vendor or product starts with.
var hypervisors = []struct{ maker, name string }{
	{"OpenStack", "openstack"}, {"VMware", "VMware"}, {"innotek", "virtualbox"}, {"Microsoft", "VirtualPC"}, {"Parallels", "parallels"},
	{"Xen", "xen"}, {"KVM", "kvm"}, {"QEMU", "kvm"}, {"Bochs", "kvm"}, {"Amazon EC2", "kvm"}, {"Google", "kvm"}, {"Nutanix", "kvm"},
}

func virtualFacts(found answers) *value.Dict {
	kind, role := virtualization(found)
	return value.NewDict("virtualization_type", kind, "virtualization_role", role)
}

func virtualization(found answers) (kind, role string) {
	if container := cmp.Or(strings.TrimSpace(found.sections["container"]), found.line(containerFile)); container != "" {
		return container, "guest"
	}
	if strings.Contains(found.files[xenFile], "control_d") {
		return "xen", "host"
	}
	for _, hypervisor := range hypervisors {
		if strings.HasPrefix(found.line(productFile), hypervisor.maker) || strings.HasPrefix(found.line(vendorFile), hypervisor.maker) {
			return hypervisor.name, "guest"
		}
	}
	_, xen := found.files[xenFile]
	_, hostsKVM := found.sections["kvm"]
	switch {
	case xen:
		return "xen", "guest"
	case strings.Contains(found.files[clocksFile], "kvm-clock"):
		return "kvm", "guest"
	case hostsKVM:
		return "kvm", "host"
	}
	return "NA", "NA"
}
