//go:build lab

package e2e_test

import (
	"testing"

	"rdmarun/internal/dev/lab"
)

// setupPlaybook ends by looking at the login that follows rdma_tune.
const setupPlaybook = `
- hosts: node1
  become: true
  tasks:
    - {name: source, apt_repository: {repo: "deb [trusted=yes] file:/srv/site ./", filename: site}}
    - {name: package, apt: {name: site-probe, cache_valid_time: 3600}}
    - {name: inbox, rdma_inbox: {modules: [ib_ipoib]}}
    - {name: module, modprobe: {name: loop, params: max_part=7, persistent: present}}
    - {name: sysctl, sysctl: {name: vm.swappiness, value: 13, sysctl_file: /etc/sysctl.d/50-site.conf}}
    - {name: limit, pam_limits: {domain: root, limit_type: "-", limit_item: nofile, value: 4321}}
    - {name: mount, mount: {path: /srv/a b, src: tmpfs, fstype: tmpfs, opts: size=3m, state: mounted}}
    - {name: unit, systemd: {name: site, state: started, enabled: true, daemon_reload: true}}
    - {name: mask, systemd_service: {name: fstrim.service, masked: true}}
    - {name: tune, rdma_tune: {memlock: 123456}}
    - wait_for: {port: 22, timeout: 0}
    - {shell: 'test "$(ulimit -l)" = 123456', changed_when: false}
    - {name: reboot, reboot: {test_command: systemctl is-active site}, when: again is undefined}
`

const setupBefore = `
printf '%s\n' [Service] 'ExecStart=sleep infinity' [Install] WantedBy=multi-user.target >/etc/systemd/system/site.service
mkdir -p /srv/site /tmp/probe/DEBIAN && cd /srv/site
printf 'Package: site-probe\nVersion: 1\nArchitecture: all\nMaintainer: test\nDescription: test\n' | tee Packages >/tmp/probe/DEBIAN/control
dpkg-deb -b /tmp/probe probe.deb
printf 'Filename: ./probe.deb\nSize: %s\nSHA256: %s\n' $(wc -c <probe.deb) $(sha256sum <probe.deb | cut -c-64) >>Packages
`

// setupState asks a new login and a service for their limits.
const setupState = `set +e
dpkg-query -W -f '${Version}\n' site-probe
cat /sys/module/ib_ipoib/initstate /sys/module/loop/parameters/max_part /proc/sys/vm/swappiness /proc/sys/net/core/rmem_max
su root -c 'ulimit -n; ulimit -l'
findmnt -no SIZE '/srv/a b' | tr -d ' '
systemctl is-enabled fstrim.service
awk '/locked memory/ { print $5 }' /proc/$(systemctl show -P MainPID site)/limits
true`

// setupUndo takes back what could disturb the tests that share the guest.
const setupUndo = `rm -f /etc/security/limits.d/zz-* /etc/systemd/system.conf.d/zz-* /etc/apt/sources.list.d/site.list /etc/modules-load.d/rdmarun-*
sed -i /4321/d /etc/security/limits.conf
systemctl disable --now site
systemctl daemon-reexec`

func TestGuestsKeepTheirSetupThroughAReboot(t *testing.T) {
	fabric := guests(t)
	guest, site := fabric.Guests[0], playbook(t, setupPlaybook)
	guest.MustRun(t, setupBefore)
	t.Cleanup(func() { guest.MustRun(t, setupUndo) })
	apply := func(flags ...string) []string {
		return changedTasks(start(t, fabric.Cluster, append([]string{site, "-u", lab.SudoUser}, flags...)...).finish(t, 0), guest.Name)
	}
	all := []string{"source", "package", "inbox", "module", "sysctl", "limit", "mount", "unit", "mask", "tune", "reboot"}

	wantEqual(t, "changes foreseen", all, apply("--check", "--diff"))
	wantEqual(t, "changed by the first run", all, apply())
	wantEqual(t, "the state after the reboot", "1\nlive\n7\n13\n16777216\n4321\n123456\n3M\nmasked\n126418944\n", guest.MustRun(t, setupState))
	wantEqual(t, "changed by the second run", nil, apply("-e", "again=true"))
}
