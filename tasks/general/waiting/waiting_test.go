package waiting

import (
	"encoding/binary"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"rdmarun/internal/ansible/value"
	"rdmarun/internal/module"
	"rdmarun/internal/module/moduletest"
	"rdmarun/internal/sim/simhost"
	"rdmarun/transport"
)

func TestMain(m *testing.M) {
	if runtime.GOOS == "linux" {
		os.Exit(m.Run())
	}
}

// waits runs wait_for, and checks its error.
func waits(t *testing.T, host *module.Host, failure, format string, values ...any) module.Result {
	t.Helper()
	arguments := "{sleep: 0, " + fmt.Sprintf(format, values...) + "}"
	result, err := moduletest.Run(t, waitForModule(), host, arguments)
	if result.Changed || (err == nil) != (failure == "") || !strings.Contains(fmt.Sprint(err), failure) {
		t.Errorf("%s: changed is %v with the error %v, want %q", arguments, result.Changed, err, failure)
	}
	return result
}

func listen(t *testing.T) (*net.TCPListener, int) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener, listener.Addr().(*net.TCPAddr).Port
}

func TestAPortOfTheHostIsNotConnectedTo(t *testing.T) {
	host := moduletest.Host(t)
	listener, port := listen(t)
	waits(t, host, "", "port: %d", port)
	waits(t, host, "", "port: %d, host: localhost", port)
	waits(t, host, "", "port: %d, state: drained, active_connection_states: ESTABLISHED", port)
	waits(t, host, "Timeout when waiting for 127.0.0.2:", "port: %d, host: 127.0.0.2, timeout: 0", port)
	waits(t, host, "to stop", "port: %d, state: stopped, timeout: 0", port)

	client, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	first, err := listener.Accept()
	if err != nil || first.RemoteAddr().String() != client.LocalAddr().String() {
		t.Fatalf("the first connection was not the test's own: %v", err)
	}
	defer first.Close()
	waits(t, host, "to drain", "port: %d, state: drained, timeout: 0", port)
	waits(t, host, "", "port: %d, state: drained, exclude_hosts: 127.0.0.1", port)
	listener.Close()
	waits(t, host, "", "port: %d, state: stopped", port)
}

func TestWhatAPortSays(t *testing.T) {
	listener, port := listen(t)
	go func() {
		if conn, err := listener.Accept(); err == nil {
			fmt.Fprint(conn, "SSH-2.0-Test\r\n")
			conn.Close()
		}
	}()
	result := waits(t, moduletest.Host(t), "", `port: %d, search_regex: '^SSH-(?P<v>[\d.]+)(x)?', connect_timeout: 300`, port)
	groups, _ := result.Values.Get("match_groups")
	if named, _ := result.Values.Get("match_groupdict"); value.Text(groups)+value.Text(named) != "['2.0', None]{'v': '2.0'}" {
		t.Errorf("got %v and %v", groups, named)
	}
}

func TestAnotherMachinesPortIsProbedFromTheHost(t *testing.T) {
	h := simhost.New(t, map[string]string{"getent": "", "bash": `[ "$5" = 22 ] || exit 1; echo there; [ ! "$6" ] || { echo SSH-2.0; exec sleep 600; }`})
	waits(t, h.Host, "", "host: peer, port: 22")
	waits(t, h.Host, "", "host: peer, port: 22, search_regex: SSH, connect_timeout: 600")
	waits(t, h.Host, "search string FTP", "host: peer, port: 22, search_regex: FTP, connect_timeout: 1, timeout: 0")
	waits(t, h.Host, "no peer", "host: peer, port: 23, timeout: 0, msg: no peer")
	waits(t, h.Host, "the host itself", "host: peer, port: 22, state: drained")
}

func TestSocketTables(t *testing.T) {
	for line, order := range map[string]binary.ByteOrder{
		"0: 0201000A:4853 00000000:0000 0A": binary.LittleEndian, "0: 0A000102:4853 00000000:0000 0A": binary.BigEndian,
		"0: 0000000000000000FFFF00000201000A:4853 00000000000000000000000000000000:0000 0A": binary.LittleEndian,
	} {
		if got := parseSockets(line, order); len(got) != 1 || got[0].local != netip.MustParseAddr("10.0.1.2") || got[0].port != 18515 || got[0].state != "LISTEN" {
			t.Errorf("%s: got %v", line, got)
		}
	}
}

func TestPaths(t *testing.T) {
	host, file := moduletest.Host(t), filepath.Join(t.TempDir(), "it's")
	waits(t, host, "Timeout when waiting for file", "path: %q, timeout: 0", file)
	waits(t, host, "", "path: %q, state: absent", file)
	time.AfterFunc(100*time.Millisecond, func() { _ = os.WriteFile(file, []byte("a\n4: ACTIVE\n"), 0o644) })
	waits(t, host, "", "path: %q, search_regex: '^4: ACTIVE$'", file)
	waits(t, host, "search string DOWN", "path: %q, search_regex: DOWN, timeout: 0", file)
	waits(t, host, "", "path: %q, search_regex: DOWN, state: absent", file)
	waits(t, host, "to be absent", "path: %q, state: absent, timeout: 0", file)
	host.CheckMode = true
	if !waits(t, host, "", "path: %q, state: absent", file).Skipped {
		t.Error("check mode did not skip the wait")
	}
}

func TestConnection(t *testing.T) {
	simhost.New(t, nil).Keeps(connectionModule(), "{}")
	listener, port := listen(t)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	host := moduletest.HostAt(t, "down", transport.Target{Address: "127.0.0.1", Port: port, Password: "x", Options: "-F /dev/null"})
	if _, err := moduletest.Run(t, connectionModule(), host, "{timeout: 1}"); !strings.Contains(fmt.Sprint(err), "timed out after 1 s") {
		t.Errorf("got %v", err)
	}
}

func TestReboot(t *testing.T) {
	const bootID = simhost.Root + "/proc/sys/kernel/random/boot_id"
	h, mod := simhost.New(t, map[string]string{"reboot": "echo again >>" + bootID, "wall": "cat >/srv/wall", "systemctl": "echo running"}), rebootModule()
	h.Write(bootID, "first\n")
	h.Write(simhost.Root+"/proc/mounts", "s:/a /a nfs rw,proto=rdma 0 0\n")
	h.Fails(mod, "{}", "refusing to reboot")
	for _, h.CheckMode = range []bool{true, false} {
		result, err := moduletest.Run(t, mod, h.Host, "{force: true, msg: soon, test_command: 'test -s /srv/wall'}")
		if rebooted, _ := result.Values.Get("rebooted"); err != nil || !result.Changed || rebooted != true {
			t.Errorf("got %+v and %v", result, err)
		}
	}
	h.Prints("cat /srv/wall "+bootID, "soon\nfirst\nagain\n")
	h.Fails(mod, "{force: true, reboot_command: 'true', reboot_timeout: 1}", "has not gone down")
}
