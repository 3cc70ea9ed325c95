package perftest

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/record"
	"rdmarun/internal/sim"
	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/simtest"
	"rdmarun/inventory"
	"rdmarun/transport"
)

// simulate returns hosts that are reached over SSH. They need no namespaces, as the test changes nothing.
func simulate(t *testing.T, machines []hardware.Host, faults ...hardware.Fault) []*module.Host {
	t.Helper()
	cluster := simtest.Start(t, sim.Options{Hosts: machines, Faults: faults, Unconfined: true})
	inv, problems := inventory.Read(inventory.Origin{Sources: []string{cluster.Inventory()}})
	if err := problems.Err(); err != nil {
		t.Fatal(err)
	}
	var hosts []*module.Host
	for _, name := range inv.Hosts() {
		host := moduletest.HostAt(t, name, cluster.Target(cluster.Host(name)))
		host.Variables = moduletest.Variables(inv.Variables(name))
		hosts = append(hosts, host)
	}
	return hosts
}

func TestFaultsOfASimulatedCluster(t *testing.T) {
	t.Parallel()
	hosts := simulate(t, hardware.Alike(7, hardware.HDR(), hardware.RoCE100()),
		hardware.Fault{Kind: hardware.PortDown, At: "node01/mlx5_1/1"},
		hardware.Fault{Kind: hardware.PCIeX8, At: "node02/mlx5_0/1"},
		hardware.Fault{Kind: hardware.SlowReceive, At: "node03/mlx5_0/1"},
		hardware.Fault{Kind: hardware.Dead, At: "node05/mlx5_1/1"},
		hardware.Fault{Kind: hardware.Unreachable, At: "node07"})
	result := task{arguments: "duration: 1"}.run(t.Context(), t, hosts)
	expect(t, result.Update, "fail port_down node01/mlx5_1/1; fail pcie_degraded node02/mlx5_0/1; "+
		"fail low_bandwidth node03/mlx5_0/1; fail test_error node05/mlx5_1/1; untested node07; short")
	contains(t, result.Update.Findings[1].Evidence, "node02/mlx5_0/1 to ")
	contains(t, result.Update.Findings[1].Summary, "where similar ports get 19")
	if !errors.Is(result.Hosts[6].Err, transport.ErrUnreachable) {
		t.Error(result.Hosts[6].Err)
	}
}

func TestFaultsThatBlameNoLink(t *testing.T) {
	t.Parallel()
	hosts := simulate(t, hardware.Alike(5, hardware.RoCE100()),
		hardware.Fault{Kind: hardware.HighLatency, At: "node01"}, hardware.Fault{Kind: hardware.Firewalled, At: "node05"})
	fabric := task{arguments: "{tool: ib_write_lat, max_latency_us: 5}", adjust: func(wait *timeouts) { wait.linger = 200 * time.Millisecond }}.run(t.Context(), t, hosts).Update
	expect(t, fabric, "fail high_latency node01/mlx5_0/1; warn test_error; untested node05; short")
	contains(t, fabric.Findings[1].Summary, "TCP control port cannot be reached")
}

func TestOtherToolsAndRDMACM(t *testing.T) {
	t.Parallel()
	hosts := simulate(t, hardware.Alike(2, hardware.RoCE100()))
	for arguments, want := range map[string]string{
		"{duration: 1, tool: ib_read_bw, extra_args: -R}":        "",
		"{duration: 1, bidirectional: true}":                     "",
		"{duration: 1, tool: ib_atomic_bw}":                      "info not_judged",
		"{duration: 1, tool: ib_send_lat}":                       "",
		"{duration: 1, tool: ib_write_lat, max_latency_us: 0.1}": "fail inconclusive",
	} {
		expect(t, task{arguments: arguments}.run(t.Context(), t, hosts).Update, want)
	}
}

// atFirstRound is a record.Progress that acts as the first round starts.
type atFirstRound struct {
	moduletest.Silent
	act func()
}

func (a atFirstRound) RoundStarted(record.Round) { a.act() }

// freezable leads a host's SSH through a relay on loopback. Once frozen, it keeps
// the connections open and passes nothing, as a machine that has stopped does.
func freezable(t *testing.T, host *module.Host) (freeze func()) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	target := host.Conn.Target()
	behind := net.JoinHostPort(target.Address, strconv.Itoa(target.Port))
	var frozen atomic.Bool
	relay := func(from, to net.Conn) {
		defer to.Close()
		buffer := make([]byte, 32<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			if !frozen.Load() {
				_, _ = to.Write(buffer[:n])
			}
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", behind); err == nil {
				go relay(near, far)
				go relay(far, near)
			}
		}
	}()
	target.Port = int(netip.MustParseAddrPort(listener.Addr().String()).Port())
	target.Options = "-F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
	host.Conn = moduletest.HostAt(t, host.Name, target).Conn
	return func() { frozen.Store(true) }
}

func TestAHostThatFreezesIsNotBlamed(t *testing.T) {
	t.Parallel()
	for name, index := range map[string]int{"node01": 0, "node02": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hosts := simulate(t, hardware.Alike(4, hardware.HDR()))
			freeze := freezable(t, hosts[index])
			midTest := atFirstRound{act: sync.OnceFunc(func() { time.AfterFunc(300*time.Millisecond, freeze) })}
			result := task{
				arguments: "{duration: 1, timeout: 8}", fleet: module.Fleet{Progress: midTest},
				adjust: func(wait *timeouts) { wait.listen, wait.answer = 8*time.Second, 5*time.Second },
			}.run(t.Context(), t, hosts)
			expect(t, result.Update, "untested "+name+"; short")
			if !errors.Is(result.Hosts[index].Err, transport.ErrUnreachable) {
				t.Error(result.Hosts[index].Err)
			}
		})
	}
}

func TestAHostLostDuringTheRun(t *testing.T) {
	t.Parallel()
	hosts := simulate(t, hardware.Alike(4, hardware.HDR()))
	gone := simulate(t, hardware.Alike(1, hardware.HDR()), hardware.Fault{Kind: hardware.Unreachable, At: "node01"})[0]
	lose := atFirstRound{act: sync.OnceFunc(func() { hosts[0].Conn = gone.Conn })}
	result := task{arguments: "duration: 1", fleet: module.Fleet{Progress: lose}}.run(t.Context(), t, hosts)
	expect(t, result.Update, "untested node01; short")
	if !errors.Is(result.Hosts[0].Err, transport.ErrUnreachable) || result.Hosts[1].Err != nil {
		t.Errorf("%+v", result.Hosts)
	}
}
