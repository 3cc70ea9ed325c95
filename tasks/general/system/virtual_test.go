package system

import (
	"testing"

	"rdmarun/internal/text/answer"
)

func TestVirtualization(t *testing.T) {
	type texts = map[string]string
	for want, found := range map[string]gathered{
		"NA NA":           {files: texts{vendorFile: "Supermicro\n", clocksFile: "tsc hpet\n"}},
		"kvm host":        {files: texts{vendorFile: "NVIDIA\n"}, Answer: answer.Answer{"kvm": {""}}},
		"kvm guest":       {files: texts{clocksFile: "tsc kvm-clock\n"}, Answer: answer.Answer{"kvm": {""}}},
		"openstack guest": {files: texts{vendorFile: "QEMU\n", productFile: "OpenStack Nova\n"}},
		"VirtualPC guest": {files: texts{vendorFile: "Microsoft Corporation\n"}},
		"docker guest":    {files: texts{vendorFile: "QEMU\n"}, Answer: answer.Answer{"container": {"docker\n"}}},
		"lxc guest":       {files: texts{containerFile: "lxc\n"}},
		"xen host":        {files: texts{xenFile: "control_d\n"}},
		"xen guest":       {files: texts{xenFile: ""}},
	} {
		if kind, role := virtualization(found); kind+" "+role != want {
			t.Errorf("got %s %s, want %s", kind, role, want)
		}
	}
}
