//go:build lab

package opensm

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/dev/lab"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/tasks/rdma/port"
	"rdmarun/transport"
)

// node is a host of a simulated fabric.
type node struct {
	runner
	lab  *lab.Host
	guid string
}

func startNodes(t *testing.T, topology lab.Topology) (*lab.Subnet, []node) {
	t.Helper()
	subnet, memo := lab.StartSubnet(t, topology), &module.Memo{}
	var nodes []node
	for _, h := range subnet.Hosts {
		host := moduletest.HostAt(t, h.Name, transport.Target{
			Address: h.Address, Port: h.Port, User: lab.SudoUser, KeyFile: subnet.KeyFile, Options: "-o UserKnownHostsFile=" + subnet.KnownHosts,
		})
		host.Become, host.Memo = transport.Become{User: "root"}, memo
		nodes = append(nodes, node{runner{t, host}, h, subnet.PortGUID(h.Name)})
	}
	return subnet, nodes
}

func (n node) sh(script string) string { return strings.TrimSpace(n.lab.MustRun(n.t, script)) }

func (n node) prints(script, pattern string) {
	n.t.Helper()
	if output := n.sh(script); !regexp.MustCompile(pattern).MatchString(output) {
		n.t.Errorf("%s: %s prints no %s:\n%s", n.Name, script, pattern, output)
	}
}

func (n node) managers() string { return n.sh("pgrep -x -r R,S,D opensm || :") }

func (n node) awaitState(state string) {
	n.t.Helper()
	lab.Eventually(n.t, time.Minute, state, func() bool { return strings.Contains(n.sh("cat /sys/class/infiniband/*/ports/1/state"), state) })
}

func TestAPrimaryAndAStandby(t *testing.T) {
	_, nodes := startNodes(t, lab.FatTree(2, 2, 2))
	primary, plain, standby := nodes[2], nodes[1], nodes[0]
	task := func(priority, more string) string {
		return "{priority: " + priority + `, routing_engine: [ftree, updn],
			partitions: [{name: storage, pkey: 0x8010, mtu: 4096, sl: 1, limited: [all], full: [0x11, 0x12, 0x13, 0x14, ` + plain.guid + `]}],
			options: {sminfo_polling_timeout: 1000, console: off, qos: true, reassign_lids: false, m_key: 0x12` + more + "}}"
	}
	primary.CheckMode = true
	primary.run("rdma_opensm", task("15", ""), true)
	primary.prints("ls /etc/opensm /etc/systemd/system | grep -c -e rdmarun -e opensm.service || :", "^0$")
	primary.CheckMode = false

	standby.run("rdma_opensm", task("1", ""), true)
	shows(t, primary.run("rdma_opensm", task("15", ""), true), `"state":"master"`, `"routing_engine":"ftree"`)
	plain.run("rdma_port", "{}", false)
	plain.prints("smpquery pkeys -D 0", "0xffff 0x8010")
	nodes[3].prints("smpquery pkeys -D 0", "0xffff 0x0010")
	plain.prints("saquery -g", `Mtu\.+0x85\s+pkey\.+0x8010\s+Rate\S+\s+SL\.+0x1`)
	primary.prints("cat /run/systemd/*.log "+logPath(primary.guid)+" | grep -ciE 'unrecognized|invalid|parse error' || :", "^0$")
	primary.prints("systemd-analyze verify --man=no /etc/systemd/system/multi-user.target.wants/"+unitName(primary.guid)+" 2>&1 | grep -c rdmarun || :", "^0$")

	before := primary.managers() + standby.managers()
	primary.run("rdma_opensm", task("15", ""), false)
	shows(t, standby.run("rdma_opensm", task("1", ""), false), `"state":"standby"`, `"master_guid":"`+primary.guid)
	if after := primary.managers() + standby.managers(); after != before {
		t.Errorf("an unchanged run restarted a manager: %s became %s", before, after)
	}

	// Each has the other, so both may be restarted, in turn.
	var both sync.WaitGroup
	both.Go(func() { primary.run("rdma_opensm", task("15", ", sweep_interval: 1"), true) })
	both.Go(func() { standby.run("rdma_opensm", task("1", ", sweep_interval: 1"), true) })
	both.Wait()

	primary.sh("kill -KILL " + primary.managers())
	lab.Eventually(t, time.Minute, "the standby to take over", func() bool {
		return regexp.MustCompile(`priority 1 state 3 SMINFO_MASTER`).MatchString(plain.sh("sminfo || :"))
	})
	shows(t, primary.run("rdma_opensm", task("15", ", sweep_interval: 1"), true), `"state":"master"`)

	standby.run("rdma_opensm", "{state: absent}", true)
	standby.run("rdma_opensm", "{state: absent}", false)
	standby.prints("pgrep -x -r R,S,D opensm || :; find /etc/opensm /etc/systemd ! -type d | grep -c rdmarun || :", "^0$")
}

func TestTheOnlyManager(t *testing.T) {
	_, nodes := startNodes(t, lab.FatTree(1, 2, 1))
	only := nodes[0]
	for options, want := range map[string]string{
		"{options: {adaptive_routing_mode: 1}}": `the host's OpenSM has no option "adaptive_routing_mode"`,
		"{options: {force_link_speed: 9}}":      "does not take 9 for force_link_speed, and would use 15",
		"{options: {part_enforce: sideways}}":   "would use both",
		"{routing_engine: ar_updn}":             `has no "ar_updn", only minhop, updn`,
		"{devices: mlx5_0}":                     `no "mlx5_0", only ibsim0/1`,
	} {
		only.fails("rdma_opensm", options, want)
	}
	only.prints("ls /etc/opensm", "^$")

	only.run("rdma_opensm", "{routing_engine: torus-2QoS}", true, "fell back to minhop")
	running := only.managers()
	const alone = "saquery shows no subnet manager on another host"
	only.fails("rdma_opensm", "{priority: 3}", alone)
	only.fails("rdma_opensm", "{state: absent}", alone)
	only.fails("rdma_port", "{devices: ibsim0, state: reset}", alone)
	if only.managers() != running {
		t.Error("a refused task touched the manager")
	}

	// A run that wrote the files and got no further is finished by the next.
	only.sh("sed -i '/routing_engine/d' " + configPath(only.guid) + "; touch " + staleMark(only.guid))
	shows(t, only.run("rdma_opensm", "{force: true}", true), `"routing_engine":"minhop"`)
	only.run("rdma_opensm", "{}", false)

	only.run("rdma_opensm", "{state: absent, force: true}", true)
	only.sh("mv /usr/libexec/ibsim/opensm /usr/libexec/ibsim/real; cat >/usr/libexec/ibsim/opensm <<'END'\n#!/bin/sh\n" +
		"case $2 in /etc/*) exit 1 ;; esac\nexec /usr/libexec/ibsim/real \"$@\"\nEND\nchmod 755 /usr/libexec/ibsim/opensm")
	only.fails("rdma_opensm", "{timeout: 1}", "does not stay up (see journalctl -u rdmarun-opensm@")
}

func TestAPortNeverHasTwoManagers(t *testing.T) {
	_, nodes := startNodes(t, lab.FatTree(1, 1, 2))
	n := nodes[0]
	n.sh("setsid opensm -dd >/dev/null 2>&1 </dev/null &")
	n.awaitState("ACTIVE")
	n.fails("rdma_opensm", "{force: true}", "opensm -dd (its -d flag is read as debug option 0")
	n.sh("kill " + n.managers())
	lab.Eventually(t, time.Minute, "OpenSM to end", func() bool { return n.managers() == "" })

	n.sh("systemctl start opensm@" + n.guid + ".service")
	lab.Eventually(t, time.Minute, "Debian's OpenSM", func() bool { return strings.Contains(n.sh("sminfo || :"), "MASTER") })
	n.sh("echo 'lmc 0' >/etc/opensm/opensm.conf")
	n.fails("rdma_opensm", "{}", "no subnet manager on another host")
	n.sh("rm /etc/opensm/opensm.conf")
	n.run("rdma_opensm", "{}", true)
	n.prints("pgrep -a -x -r R,S,D opensm", `^\d+ \S+ --config /etc/opensm/rdmarun/\S+$`)
	n.prints("systemctl start opensm.service 2>&1 || :", "masked")
}

func TestThePackageIsInstalledWithoutItsService(t *testing.T) {
	_, nodes := startNodes(t, lab.FatTree(1, 1, 1))
	n := nodes[0]
	n.sh(`mv /usr/sbin/opensm /root
		cd /usr/local/sbin
		cat >apt-get <<-'END'
			#!/bin/sh
			case $* in *install*opensm) mv /root/opensm /usr/sbin; systemctl start opensm.service 2>/root/postinst || : ;; esac
		END
		cat >dpkg-query <<-'END'
			#!/bin/sh
			[ ! -e /usr/sbin/opensm ] || printf 'opensm\tall\t3.3\tinstall ok installed\t\n'
		END
		chmod +x apt-get dpkg-query`)
	n.run("rdma_opensm", "{}", true)
	n.prints("cat /root/postinst", "masked")
	n.run("rdma_opensm", "{}", false)
}

func TestInfiniBandPorts(t *testing.T) {
	subnet, nodes := startNodes(t, lab.FatTree(1, 1, 2))
	manager, n, cable := nodes[0], nodes[1], lab.End{Node: "node2", Port: 1}
	n.fails("rdma_port", "{timeout: 1}", "ibsim0/1 has a link but no subnet manager")
	subnet.Unplug(t, cable)
	n.awaitState("DOWN")
	n.fails("rdma_port", "{timeout: 1}", "no cable")
	n.fails("rdma_opensm", "{timeout: 1}", "no cable")
	subnet.Replug(t, cable)
	manager.run("rdma_opensm", "{options: {sweep_interval: 1}}", true)
	n.run("rdma_port", "{}", false)

	n.run("rdma_port", "{devices: ibsim0/1, state: disabled}", true, "next reboot")
	n.prints("ibstat", "Physical state: Disabled")
	n.run("rdma_port", "{devices: ibsim0/1, state: disabled}", false, "next reboot")
	n.fails("rdma_port", "{timeout: 1}", "is disabled")
	n.run("rdma_port", "{state: enabled}", true)
	n.prints("ibstat", `State: Active\s+Physical state: LinkUp`)
	n.run("rdma_port", "{state: enabled}", false)
	shows(t, n.run("rdma_port", "{devices: ibsim0, state: reset}", true), `"state":"ACTIVE"`)
}

func TestARoCEResetKeepsAddressesAndRoutes(t *testing.T) {
	_, nodes := startNodes(t, lab.FatTree(1, 1, 1))
	n := nodes[0]
	n.sh(`ip link add roce0 type veth peer name switch0
		ip link set roce0 up; ip link set switch0 up
		ip address add 192.0.2.1/24 dev roce0
		ip address add 2001:db8::1/64 dev roce0 nodad
		ip route add 198.51.100.0/24 via 192.0.2.2 table 7
		ip route add 2001:db8:1::/64 via 2001:db8::2
		cd /sys/class/infiniband
		for pair in rxe0:roce0 rxe1:eth0; do
			mkdir -p ${pair%:*}/ports/1
			echo ${pair#*:} >${pair%:*}/parent
			echo Ethernet >${pair%:*}/ports/1/link_layer
			echo '4: ACTIVE' >${pair%:*}/ports/1/state
		done`)
	n.run("rdma_port", "{devices: rxe0, state: reset}", true)
	n.prints("cat /sys/class/net/roce0/carrier_down_count", "^[2-9]")
	n.prints("ip address show roce0; ip route show table 7; ip -6 route", `(?s)2001:db8::1/64.*198.51.100.0/24 via 192.0.2.2.*2001:db8:1::/64 via`)
	n.run("rdma_port", "{devices: rxe0, state: disabled}", true, "next reboot")
	n.prints("ip link show roce0", "state DOWN")
	n.run("rdma_port", "{devices: rxe0, state: enabled}", true)
	n.fails("rdma_port", "{devices: rxe1, state: disabled}", "it would cut the SSH session, which runs over eth0")
}

// runner runs rdma_opensm and rdma_port on one host.
type runner struct {
	t *testing.T
	*module.Host
}

func (r runner) run(name, arguments string, changed bool, warnings ...string) module.Result {
	r.t.Helper()
	result, err := moduletest.Run(r.t, modules.Find(name), r.Host, arguments)
	if err != nil || result.Changed != changed || !slices.EqualFunc(result.Warnings, warnings, strings.Contains) {
		r.t.Errorf("%s: %s %s: changed %v, warnings %q, error %v; want %v and %q", r.Name, name, arguments, result.Changed, result.Warnings, err, changed, warnings)
	}
	return result
}

func (r runner) fails(name, arguments, want string) {
	r.t.Helper()
	if _, err := moduletest.Run(r.t, modules.Find(name), r.Host, arguments); err == nil || !strings.Contains(err.Error(), want) {
		r.t.Errorf("%s: %s %s: error %v, want %q", r.Name, name, arguments, err, want)
	}
}

func shows(t *testing.T, result module.Result, wants ...string) {
	t.Helper()
	if result.Values == nil {
		t.Fatal("the result has no values")
	}
	for _, want := range wants {
		if values := strings.ReplaceAll(value.JSON(result.Values, ""), " ", ""); !strings.Contains(values, want) {
			t.Errorf("the result lacks %s: %s", want, values)
		}
	}
}

var modules = module.Table{Module(), port.Module()}
