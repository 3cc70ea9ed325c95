package system

import "testing"

func TestVirtualization(t *testing.T) {
	type texts = map[string]string
	for want, found := range map[string]answers{
		"NA NA":           {files: texts{vendorFile: "Supermicro\n", clocksFile: "tsc hpet\n"}},
		"kvm host":        {files: texts{vendorFile: "NVIDIA\n"}, sections: texts{"kvm": ""}},
		"kvm guest":       {files: texts{clocksFile: "tsc kvm-clock\n"}, sections: texts{"kvm": ""}},
		"openstack guest": {files: texts{vendorFile: "QEMU\n", productFile: "OpenStack Nova\n"}},
		"VirtualPC guest": {files: texts{vendorFile: "Microsoft Corporation\n"}},
		"docker guest":    {files: texts{vendorFile: "QEMU\n"}, sections: texts{"container": "docker\n"}},
		"lxc guest":       {files: texts{containerFile: "lxc\n"}},
		"xen host":        {files: texts{xenFile: "control_d\n"}},
		"xen guest":       {files: texts{xenFile: ""}},
	} {
		if kind, role := virtualization(found); kind+" "+role != want {
			t.Errorf("got %s %s, want %s", kind, role, want)
		}
	}
}
