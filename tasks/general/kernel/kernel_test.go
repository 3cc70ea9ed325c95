package kernel

import (
	"testing"

	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/sim/simhost"
)

func TestModprobe(t *testing.T) {
	h, mod := simhost.New(t, map[string]string{
		"modinfo": `case $* in *absent) exit 1 ;; '-F name an_alias') echo real ;; esac`,
		"modprobe": `case $1 in
absent) echo "modprobe: FATAL: Module absent not found" >&2; exit 1 ;;
barred) exit ;;
-r) rm -r "$root/sys/module/$2"; exit ;;
an_alias) set real ;;
esac
folder=$root/sys/module/$(echo "$1" | tr - _); shift
mkdir -p "$folder/parameters"; : >"$folder/initstate"
for pair; do echo "${pair#*=}" >"$folder/parameters/${pair%%=*}"; done`,
	}), modprobeModule()
	h.Write("/etc/modprobe.d/ib-ipoib.conf", "blacklist other\noptions ib_ipoib size=1")
	h.Converges(mod, "{name: ib-ipoib, params: size=2 on=Y, persistent: present}")
	const files = "cat /etc/modules-load.d/* /etc/modprobe.d/*"
	h.Prints(files, "ib-ipoib\nblacklist other\n#options ib_ipoib size=1\noptions ib-ipoib size=2 on=Y\n")
	if warnings := h.Keeps(mod, "{name: ib_ipoib, params: on=1}") + h.Keeps(mod, "{name: ib_ipoib, persistent: present}"); warnings != "" {
		t.Error(warnings)
	}
	h.Warns(mod, "{name: ib_ipoib, params: size=3}", "already loaded with size=2")

	h.Write(simhost.Root+"/proc/mounts", "s:/a /a nfs rw,proto=rdma 0 0\n")
	h.Fails(mod, "{name: ib_ipoib, state: absent}", "refusing to unload")
	h.Converges(mod, "{name: ib_ipoib, state: absent, persistent: absent, force: true}")
	h.Prints(files, "#ib-ipoib\nblacklist other\n#options ib_ipoib size=1\n#options ib-ipoib size=2 on=Y\n")
	h.Converges(mod, "{name: an_alias}")
	h.Converges(mod, "{name: real, state: absent}")

	h.Sh("mkdir $root/sys/module/inside")
	h.Keeps(mod, "{name: inside}")
	h.Fails(mod, "{name: inside, state: absent}", "built into")
	h.Fails(mod, "{name: barred}", "barred is not loaded")
	h.Fails(mod, "{name: absent, persistent: present}", "not found")
	h.Prints("ls /etc/modules-load.d", "ib-ipoib.conf\n")
}

func TestSysctl(t *testing.T) {
	h, mod := simhost.New(t, map[string]string{"sysctl": ""}), sysctlModule()
	h.Write(simhost.Root+"/proc/sys/net/conf/ib0.8001/sizes", "1\t2\n")
	h.Write(simhost.Root+"/proc/sys/vm/on", "0\n")
	h.Write("/etc/sysctl.conf", "# vm.on=5\nvm.on = 2\nother.key = 1\nvm/on=3")
	h.Converges(mod, "{name: vm.on, value: true}")
	h.Prints("cat /etc/sysctl.conf $root/proc/sys/vm/on /srv/calls", "# vm.on=5\nvm.on=1\nother.key = 1\n1\nsysctl -p /etc/sysctl.conf\n")
	h.Write(simhost.Root+"/proc/sys/vm/on", "0\n")
	h.Keeps(mod, "{name: vm.on, value: 1, reload: false}")
	h.Converges(mod, "{name: vm.on, value: 1}")

	const sizes = "{key: net.conf.ib0/8001.sizes, val: 1 2, sysctl_file: /etc/sysctl.d/50-a.conf}"
	h.Converges(mod, sizes)
	h.Write("/etc/sysctl.d/40-earlier.conf", "net/conf/ib0.8001/sizes = 3 3\n")
	if warnings := h.Keeps(mod, sizes); warnings != "" {
		t.Error(warnings)
	}
	h.Write("/run/sysctl.d/60-later.conf", "net/conf/ib0.8001/sizes = 4 4\n")
	h.Warns(mod, sizes, "60-later.conf comes later")
	h.Sh("mkdir -p /run/systemd/system")
	h.Warns(mod, "{name: vm.on, value: 1}", "does not read /etc/sysctl.conf")
	h.Sh("ln -s ../sysctl.conf /etc/sysctl.d/99-sysctl.conf")
	if warnings := h.Keeps(mod, "{name: vm.on, value: 1}"); warnings != "" {
		t.Error(warnings)
	}

	h.Fails(mod, "{name: vm.typo, value: 1}", "no parameter vm.typo")
	h.Converges(mod, "{name: vm.later, value: 1, ignoreerrors: true}")
	h.Converges(mod, "{name: vm.on, state: absent}")
	h.Prints("cat /etc/sysctl.conf", "# vm.on=5\nother.key = 1\nvm.later=1\n")
}

func TestLimits(t *testing.T) {
	h, mod := simhost.New(t, nil), limitsModule()
	h.Write("/etc/security/limits.conf", "#* soft nofile 1\n*  soft  nofile  100 # why\n* hard nofile unlimited")
	const soft = `{domain: "*", limit_type: soft, limit_item: nofile, `
	h.Keeps(mod, soft+"value: 100}")
	h.Keeps(mod, soft+"value: 50, use_max: true}")
	h.Keeps(mod, soft+"value: unlimited, use_min: true}")
	h.Keeps(mod, `{domain: "*", limit_type: hard, limit_item: nofile, value: 9999, use_max: true}`)
	backup, _ := h.Converges(mod, soft+"value: 200, use_max: true, backup: true}").Values.Get("backup_file")
	h.Prints("grep -c 100 '"+backup.(string)+"'", "1\n")
	h.Converges(mod, `{domain: "@hpc", limit_type: "-", limit_item: memlock, value: unlimited, comment: verbs}`)
	h.Prints("cat /etc/security/limits.conf", "#* soft nofile 1\n*\tsoft\tnofile\t200\t# why\n* hard nofile unlimited\n@hpc\t-\tmemlock\tunlimited\t#verbs\n")
}

func TestMount(t *testing.T) {
	h, mod := simhost.New(t, map[string]string{
		"mount": `case $* in
*remount*) [ ! -e /srv/rigid ] ;;
*bad*) echo "mount: no such export" >&2; exit 32 ;;
-t*) [ -d "$6" ] && printf '%s %s %s %s 0 0\n' "$5" "$(echo "$6" | sed 's/ /\\040/')" "$2" "$4" >$root/proc/mounts ;;
*) tail -n 1 /etc/fstab >$root/proc/mounts ;;
esac`,
		"umount": `: >$root/proc/mounts`,
	}), mountModule()
	const others = "# table\n/dev/a / ext4 defaults 0 1\n/dev/b none swap sw\n"
	h.Write("/etc/fstab", others)
	h.Write(simhost.Root+"/proc/mounts", "")
	const nfs, state = "{path: /srv/a b/, fstype: nfs, state: mounted, ", "cat /etc/fstab $root/proc/mounts"
	h.Fails(mod, nfs+"src: 's:/bad'}", "no such export")
	h.Prints(state, others)
	h.Converges(mod, nfs+"src: 's:/a'}")
	h.Converges(mod, nfs+"src: 's:/a', opts: ro, boot: false}")
	h.Prints("tail -n 1 /srv/calls", "mount -o remount,ro,noauto s:/a /srv/a b\n")

	h.Write("/srv/rigid", "")
	h.Converges(mod, nfs+"src: 's:/a', opts: proto=rdma}")
	h.Converges(mod, nfs+"src: 's:/b'}")
	const second = `s:/b /srv/a\040b nfs defaults 0 0` + "\n"
	h.Fails(mod, nfs+"src: 's:/bad'}", "no such export")
	h.Prints(state, others+second+second)

	h.Converges(mod, "{path: /srv/a b, state: absent_from_fstab}")
	h.Fails(mod, nfs+"src: 's:/c'}", "holds s:/b")
	h.Write("/srv/a b/data", "")
	h.Converges(mod, "{path: /srv/a b, state: absent}")
	h.Prints(state+"; ls '/srv/a b'", others+"data\n")
	h.Keeps(mod, "{path: none, src: /dev/b, fstype: swap, opts: sw, state: present}")
	h.Converges(mod, "{path: none, src: /dev/c, fstype: swap, state: present}")
	h.Prints(state, others+"/dev/c none swap defaults 0 0\n")
}

func TestBadArguments(t *testing.T) {
	for name, all := range map[string][]string{
		"modprobe": {"name: -r", "name: a/b", "name: a, params: --force", `name: a, params: "b=1\ninstall=x"`, "name: mlx5_core, params: mr_cache_size=1"},
		"sysctl":   {"name: a.b", "name: ../a, value: 1", "name: a/../b, value: 1", `name: a.b, value: "1\nc.d=2"`, "name: rdma.mr_cache_size, value: 1"},
		"pam_limits": {
			"domain: a b, limit_type: soft, limit_item: core, value: 1", "domain: a, limit_type: soft, limit_item: nice, value: 20",
			"domain: a, limit_type: soft, limit_item: memlock, value: 1G",
		},
		"mount": {"path: /, state: absent", "path: a, state: unmounted", "path: /a, state: mounted", "path: /a, src: --all, fstype: x, state: mounted"},
	} {
		for _, arguments := range all {
			if mistakes, _ := Modules().Find(name).Check(moduletest.YAML(t, "{"+arguments+"}")); len(mistakes) == 0 {
				t.Errorf("%s took %s", name, arguments)
			}
		}
	}
}
