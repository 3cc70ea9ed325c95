package rdma_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"rdmarun/internal/module"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/mellanox"
)

// canInstallHeaders gives the host an apt-get that knows the build's packages.
func (r *rig) canInstallHeaders() {
	r.t.Helper()
	r.program("apt-get", `echo "$*" >>/srv/apt
case " $* " in *" install "*"linux-headers-$(uname -r) gcc make"*)
	mkdir -p "/usr/src/linux-headers-$(uname -r)" "/srv/root/lib/modules/$(uname -r)/build"
	ln -sf /bin/true /usr/local/sbin/gcc; ln -sf /bin/true /usr/local/sbin/make
esac`)
}

func TestHeadersAreInstalledForDKMS(t *testing.T) {
	t.Parallel()
	r := newRig(t, mellanox.Setup{})
	r.bundle("a.tgz", mellanox.Bundle{Version: release, Distro: sim.Distro, Kernels: []string{}})
	r.program("apt-get", "exit 0")
	r.run(ofed, "src: a.tgz").fails(t, "is still missing")
	r.hasOFED("")
	r.canInstallHeaders()
	r.run(ofed, "src: a.tgz").is(t, changed)
	r.hasOFED(release)
}

func rebuildRigs(t *testing.T, count int) []*rig {
	t.Helper()
	cache := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	rigs := newRigs(t, count, mellanox.Setup{})
	rigs[0].bundle("a.tgz", mellanox.Bundle{Version: release, Distro: sim.Distro, Kernels: []string{}})
	return rigs
}

const rebuilding = "{src: a.tgz, add_kernel_support: true, restart: openibd}"

func TestKernelSupportIsBuiltOnce(t *testing.T) {
	rigs := rebuildRigs(t, 4)
	var runs []func() outcome
	for _, r := range rigs[:3] {
		r.canInstallHeaders()
		runs = append(runs, r.start(t.Context(), r.host(), ofed, rebuilding))
	}
	for _, wait := range runs {
		wait().is(t, changed)
	}
	later := rigs[3]
	later.memo = &module.Memo{}
	later.run(ofed, rebuilding).is(t, changed)

	builds := 0
	for _, r := range rigs {
		builds += len(r.calls("--add-kernel-support-build-only"))
		r.hasOFED(release)
		r.hasNothingStaged()
	}
	if builds != 1 {
		t.Errorf("%d builds", builds)
	}
	later.steady(ofed, rebuilding)

	// A new kernel has the distribution's module.
	later.sh("rm /sys/module/mlx5_core/version")
	must(t, later.vendor.LoseModules())
	later.steady(ofed, "src: a.tgz").warns(t, "no modules for kernel")
	later.refused(ofed, "{src: a.tgz, restart: reboot}", "no restart would load it")
	later.run(ofed, rebuilding).is(t, changed)
	later.called("--force", 2)
}

func TestBuildThatKeepsFailingIsNotTriedEverywhere(t *testing.T) {
	rigs := rebuildRigs(t, 3)
	for _, r := range rigs[:2] {
		r.canInstallHeaders()
		r.program("simulated-mlnxofedinstall", "echo 'error: implicit declaration'; exit 1")
		r.run(ofed, rebuilding).fails(t, "the build failed", "implicit declaration")
	}
	rigs[2].refused(ofed, rebuilding, "failed on matching hosts", "node01")
}

func TestDiscIsMountedCopiedAndReleased(t *testing.T) {
	t.Parallel()
	r := newRig(t, mellanox.Setup{})
	if r.sh("uname -m") != "x86_64" {
		r.program("uname", `[ "$1" = -m ] && echo x86_64 || /bin/uname "$@"`)
	}
	r.write("a.iso", sampleISO(t))
	r.canInstallHeaders()
	// A simulated host cannot mount, so the disc's contents come from an archive.
	r.bundle("a.tgz", mellanox.Bundle{Version: release, Distro: sim.Distro})
	contents, err := os.ReadFile(r.path("a.tgz"))
	must(t, err)
	must(t, os.WriteFile(filepath.Join(r.sim.Root(), "srv/disc.tgz"), contents, 0o644))
	r.program("mount", `[ "$1 $2" = "-o ro,loop" ] && [ -s "$3" ] && tar -xzf /srv/disc.tgz --strip-components 2 -C "$4" && : >/srv/mounted`)
	r.program("umount", `rm -r /srv/mounted "$1"`)

	r.run(ofed, "src: a.iso").is(t, changed)
	r.hasOFED(release)
	r.sh("[ ! -e /srv/mounted ]")
	r.steady(ofed, "src: a.iso")
}

// The package tools of these hosts keep each package's version in /srv/packages.
const (
	packageTool = `echo "${0##*/} $*" >>/srv/commands; mkdir -p /srv/packages; cd /srv/packages; for last; do :; done
case "${0##*/} $*" in
"dpkg "*" -i bundle.deb" | "rpm -U "*" bundle.rpm") echo 2.9.1-018000_24.10 >doca-host ;;
*" install --download"*) ;;
*" install "*doca-ofed[=-]2.9.1*) [ -e doca-host ] && echo 2.9.1-0.1.9 >doca-ofed && echo 24.10-1.1.4 >/var/lib/rdmasim/ofed ;;
*" purge "* | *" remove "*) rm "$last" ;;
"dpkg -s "* | "rpm -q doca"*) [ -e "$last" ] ;;
dpkg-query*) [ -e "$last" ] && echo "install ok installed $(cat "$last")" ;;
"rpm -q "*) [ -e "$last" ] && echo "installed $(cat "$last")" ;;
esac`
	debMagic, rpmMagic = "!<arch>\ndebian-binary", "\xed\xab\xee\xdb\x03"
)

func TestDOCA(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ system, tools, want string }{
		{"ID=ubuntu\nVERSION_ID=22.04", "dpkg dpkg-query apt-get", "-i bundle.deb"},
		{"ID=rocky\nID_LIKE='rhel fedora'\nVERSION_ID=9.4", "rpm dnf", "dnf -y install --allowerasing doca-ofed-2.9.1"},
	} {
		r := newRig(t, mellanox.Setup{OFED: "23.10-2.1.3.1"})
		must(t, os.WriteFile(filepath.Join(r.sim.Root(), "etc/os-release"), []byte(c.system), 0o644))
		r.sh(`mkdir -p "/srv/root/lib/modules/$(uname -r)/build" && cd /usr/local/sbin && ln -s /bin/true gcc && ln -s /bin/true make`)
		for tool := range strings.FieldsSeq(c.tools) {
			r.program(tool, packageTool)
		}
		arch := r.sh("uname -m")
		r.write("doca/doca-host_2.9.1-018000-24.10-ubuntu2204_"+strings.Replace(arch, "x86_64", "amd64", 1)+".deb", []byte(debMagic))
		r.write("doca/doca-host-2.9.1-018000_24.10_rhel94."+arch+".rpm", []byte(rpmMagic))

		r.refused(ofed, "{src: doca, extra_args: --hpc}", "not supported")
		r.run(ofed, "{src: doca}").is(t, changed).warns(t, "installed but not loaded")
		r.called("ofed_uninstall.sh", 1)
		mentions(t, r.sh("cat /srv/commands"), c.want)
		r.steady(ofed, "src: doca")
		r.run(ofed, "state: absent").is(t, changed)
		if left := r.sh("ls /srv/packages"); left != "" {
			t.Errorf("still installed: %s", left)
		}
	}
}

func sampleISO(t *testing.T) []byte {
	t.Helper()
	data, err := exec.CommandContext(t.Context(), "gzip", "-dc", "ofed/testdata/bundle.iso.gz").Output()
	must(t, err)
	return data
}
