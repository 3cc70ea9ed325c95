package network_test

import (
	_ "embed"
	"testing"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
	"rdmarun/transport"
)

//go:embed testdata/standins.sh
var standIns string

// The sysroot has the host's own sys, and a proc that tests can write.
const furnish = `mkdir -p /srv/state /srv/root/proc /run/systemd/system /etc/systemd/network /sys/kernel/config/rdma_cm
rm -rf /sys/class/net/*/ecn /sys/kernel/config/rdma_cm/*
ln -s /sys /srv/root/
chmod +x /srv/standins
for name in ip systemctl networkctl nmcli mlnx_qos dcb cma_roce_tos cma_roce_mode; do ln -s /srv/standins /usr/local/sbin/$name; done
for link in /sys/class/net/*; do echo 0x1002 >$link/flags; done
cd /srv/state
: >addresses; echo 2044 >group_mtu; echo 0,0,0,0,0,0,0,0 >pfc; echo pcp >trust; echo 0 >tos; echo IB/RoCE v1 >version`

// rig is a simulated host whose network is run by a stand-in for networkd.
type rig struct {
	t    *testing.T
	sim  *sim.Host
	host *module.Host
	// net is the interface of mlx5_0.
	net string
}

func newRig(t *testing.T, layer hardware.LinkLayer) rig {
	t.Helper()
	t.Parallel()
	card := hardware.HDR()
	card.LinkLayer, card.MTU = layer, 1500
	cluster := simtest.Start(t, sim.Options{Hosts: hardware.Alike(1, card, card)})
	r := rig{t: t, sim: cluster.Hosts()[0]}
	r.net = r.sim.Machine().Ports[0].Netdev
	r.sh("set -e; printf %s " + transport.Quote(standIns) + " >/srv/standins\n" + furnish)

	r.host = moduletest.HostAt(t, "gpu017", cluster.Target(r.sim))
	r.host.Variables, r.host.DiffMode = moduletest.Variables(value.NewDict("rdma_sysroot", "/srv/root")), true
	return r
}

func (r rig) sh(script string) string {
	r.t.Helper()
	return simtest.Run(r.t, r.sim, script)
}

func (r rig) run(name, arguments string) outcome {
	r.t.Helper()
	return run(r.t, r.host, name, arguments)
}

// state is all that a task could change.
func (r rig) state() string {
	r.t.Helper()
	return r.sh(`cd /srv/state; grep -rs . addresses pfc trust tos version *.service /etc/systemd /etc/rdmarun \
		/sys/class/net/*/mtu /sys/class/net/*/mode /sys/class/net/*/flags | sort`)
}

// unharmed expects what do does to leave the host as it was.
func (r rig) unharmed(do func()) {
	r.t.Helper()
	before := r.state()
	do()
	same(r.t, r.state(), before)
}

func (r rig) runsJob() {
	r.t.Helper()
	r.sh(`mkdir /srv/root/proc/77 && cd /srv/root/proc/77 && echo slurmstepd >comm && printf 'slurmstepd: [4242.0]\0' >cmdline`)
}
