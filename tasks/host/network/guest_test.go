//go:build lab

package network_test

import (
	"testing"
	"time"

	"rdmarun/internal/dev/lab"
	"rdmarun/internal/module/moduletest"
	"rdmarun/transport"
)

func TestGuestKeepsNetplanAndSoftRoCEThroughAReboot(t *testing.T) {
	recipe := lab.SoftRoCE()
	recipe.Installed = append(recipe.Installed, "netplan.io")
	recipe.FirstBoot = "mkdir -p /etc/netplan\n(umask 077 && echo 'network: {version: 2}' >/etc/netplan/50-site.yaml)\n"
	fabric, err := lab.Boot(t.Context(), recipe, 1, t.Output())
	lab.Require(t, err)
	t.Cleanup(fabric.Close)
	guest := fabric.Guests[0]
	host := moduletest.HostAt(t, guest.Name, transport.Target{
		Address: guest.Address, Port: guest.Port, User: lab.SudoUser, KeyFile: fabric.KeyFile, Timeout: time.Minute,
		Options: transport.Quote("-F", "/dev/null", "-o", "UserKnownHostsFile="+fabric.KnownHosts),
	})
	host.Become = transport.Become{User: "root"}

	const task = "{interface: eth1, subnet: 198.19.0.0/24, mtu: 4200, soft_device: rxe0, tos: 106, roce_version: 2}"
	run(t, host, roce, task).changes(true)
	contains(t, guest.MustRun(t, "ls /etc/netplan"), "90-rdmarun-eth1.yaml")

	host.Conn.Close()
	if err := guest.Reboot(t.Context()); err != nil {
		t.Fatal(err)
	}
	lab.Eventually(t, 3*time.Minute, "the address and the unit", func() bool {
		_, err := guest.Run(t.Context(), "ip -4 address show dev eth1 | grep 198.19.0.1/24; systemctl is-active rdmarun-network-eth1.service")
		return err == nil
	})
	const state = `ibv_devinfo -d rxe0; echo mtu $(cat /sys/class/net/eth1/mtu)
		cd /sys/kernel/config/rdma_cm; mkdir rxe0; echo tos $(cat rxe0/ports/1/default_roce_tos); rmdir rxe0`
	contains(t, guest.MustRun(t, state), "PORT_ACTIVE", "active_mtu:\t\t4096", "mtu 4200", "tos 106")
	run(t, host, roce, task).changes(false)
}
