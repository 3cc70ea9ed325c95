//go:build lab

package rdma_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/tasks/host/disruption"
	"rdmarun/tasks/host/reboot"
	"rdmarun/transport"
)

// guestInstaller notes its control group, and lasts until /root/go exists.
const guestInstaller = `cat >/usr/local/bin/simulated-mlnxofedinstall <<'END'
#!/bin/sh
cat /proc/self/cgroup >>/root/cgroup
until [ -e /root/go ]; do sleep 1; done
printf '#!/bin/sh\necho MLNX_OFED_LINUX-%s:\n' "$(cat "$1/.mlnx")" >/usr/local/bin/ofed_info
chmod +x /usr/local/bin/ofed_info
END
chmod +x /usr/local/bin/simulated-mlnxofedinstall`

func TestOnAGuestWithSystemd(t *testing.T) {
	const patience = 10 * time.Minute
	fabric, err := lab.Boot(t.Context(), lab.SoftRoCE(), 1, io.Discard)
	lab.Require(t, err)
	t.Cleanup(fabric.Close)
	guest := fabric.Guests[0]
	r := &rig{t: t, files: t.TempDir()}
	connect := func() *module.Host {
		host := moduletest.HostAt(t, guest.Name, transport.Target{
			Address: guest.Address, Port: guest.Port, User: lab.SudoUser, KeyFile: fabric.KeyFile, Timeout: time.Minute,
			Options: transport.Quote("-F", "/dev/null", "-o", "UserKnownHostsFile="+fabric.KnownHosts),
		})
		host.Become, host.Files = transport.Become{User: "root"}, module.SearchPath{r.files}
		return host
	}
	holds := func(condition string) func() bool {
		return func() bool { _, err := guest.Run(t.Context(), condition); return err == nil }
	}

	t.Run("an install from a disc runs in a unit of its own", func(t *testing.T) {
		const arguments = "{src: a.iso, extra_args: --skip-distro-check --user-space-only}"
		r.write("a.iso", sampleISO(t))
		guest.MustRun(t, guestInstaller)
		unprivileged := connect()
		unprivileged.Become = transport.Become{}
		r.start(t.Context(), unprivileged, ofed, arguments)().fails(t, "become: true")

		ctx, interrupt := context.WithCancel(t.Context())
		host := connect()
		group, err := host.Output(t.Context(), "finding the session's control group", "sed -n 's/^0:://p' /proc/self/cgroup")
		must(t, err)
		first := r.start(ctx, host, ofed, arguments)
		lab.Eventually(t, patience, "the installer", holds("[ -s /root/cgroup ]"))
		interrupt()
		first().fails(t, "goes on")
		// Slurm ends a job in the same way: by killing its whole control group.
		_, _ = guest.Run(t.Context(), "echo 1 >"+transport.Quote("/sys/fs/cgroup"+strings.TrimSpace(group)+"/cgroup.kill"))
		lab.Eventually(t, patience, "sshd", holds(": >/root/go; systemctl is-active ssh.service"))

		r.start(t.Context(), connect(), ofed, arguments)().is(t, changed).warns(t, "another run's job finished")
		r.start(t.Context(), connect(), ofed, arguments)().is(t, unchanged)
		if groups := guest.MustRun(t, "cat /root/cgroup"); strings.Count(groups, "0::") != 1 || !strings.Contains(groups, "/system.slice/rdmarun-") {
			t.Errorf("the installer ran in:\n%s", groups)
		}
		left := "grep iso9660 /proc/mounts || :; find " + workFolder + " -name files; systemctl list-units --all --no-legend 'rdmarun-*'"
		if left := strings.TrimSpace(guest.MustRun(t, left)); left != "" {
			t.Errorf("left on the guest:\n%s", left)
		}
	})

	t.Run("users of RDMA and the session's interface are seen", func(t *testing.T) {
		host := connect()
		must(t, disruption.Step{Links: []string{lab.FabricNIC}}.Check(t.Context(), host))
		outcome{err: disruption.Step{Links: []string{"virtio_net"}}.Check(t.Context(), host)}.fails(t, "runs over eth0")
		guest.MustRun(t, "systemd-run --quiet --unit=server ib_write_bw -d rxe0")
		lab.Eventually(t, patience, "the server to be seen", func() bool {
			err := disruption.Step{}.Check(t.Context(), host)
			return err != nil && strings.Contains(err.Error(), "in use by ib_write_bw")
		})
	})

	t.Run("a reboot is waited for", func(t *testing.T) {
		guest.MustRun(t, ": >/run/before")
		host := connect()
		must(t, reboot.Run(t.Context(), host, reboot.Options{Timeout: patience}))
		_, err := host.Output(t.Context(), "looking for the old boot", "[ ! -e /run/before ]")
		must(t, err)
	})
}
