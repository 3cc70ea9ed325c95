//go:build lab

package e2e_test

import (
	"testing"

	"rdmarun/internal/dev/lab"
)

const systemPlaybook = `
- hosts: node1
  become: true
  tasks:
    - assert:
        that:
          - ansible_os_family == "Debian"
          - ansible_pkg_mgr == "apt"
          - ansible_service_mgr == "systemd"
          - ansible_hostname == "node1"
          - ansible_kernel == kernel
    - name: package
      package: {name: hello, state: "{{ 'present' if wanted else 'absent' }}"}
    - name: service
      service: {name: idle, state: "{{ 'started' if wanted else 'stopped' }}", enabled: "{{ wanted }}"}
`

func TestGuestsPackagesAndServices(t *testing.T) {
	fabric := guests(t)
	guest := fabric.Guests[0]
	kernel := guest.MustRun(t, `
		printf '%s\n' [Service] 'ExecStart=sleep infinity' [Install] WantedBy=multi-user.target >/etc/systemd/system/idle.service
		apt-get -qq update >&2
		printf %s "$(uname -r)"`)
	site := playbook(t, systemPlaybook)
	apply := func(wanted string, flags ...string) []string {
		args := append([]string{site, "-u", lab.SudoUser, "-e", "kernel=" + kernel, "-e", `{"wanted": ` + wanted + `}`}, flags...)
		return changedTasks(start(t, fabric.Cluster, args...).finish(t, 0), guest.Name)
	}
	state := func() string {
		return guest.MustRun(t, "set +e; command -v hello; systemctl is-active idle; systemctl is-enabled idle; true")
	}
	const absent, present = "inactive\ndisabled\n", "/usr/bin/hello\nactive\nenabled\n"
	both := []string{"package", "service"}

	wantEqual(t, "changes foreseen", both, apply("true", "--check"))
	wantEqual(t, "the state after --check", absent, state())
	wantEqual(t, "changed by the first run", both, apply("true"))
	wantEqual(t, "the state after it", present, state())

	lab.Require(t, guest.Reboot(t.Context()))
	wantEqual(t, "the state after a reboot", present, state())
	wantEqual(t, "changed by the second run", nil, apply("true"))

	wantEqual(t, "changed by the removal", both, apply("false"))
	wantEqual(t, "the state after it", absent, state())
}
