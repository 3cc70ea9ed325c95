package facts

import (
	"errors"
	"net"
	"testing"
	"time"

	"rdmarun/internal/module"
	"rdmarun/transport"
)

func TestTheLimitOfAReadingLeavesOutTheLogin(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	dialer, err := transport.NewDialer(transport.Settings{HostKeyChecking: "off"})
	if err != nil {
		t.Fatal(err)
	}
	defer dialer.Close()
	away := transport.Target{Address: "127.0.0.1", Port: silent.Addr().(*net.TCPAddr).Port, Password: "unused", Timeout: 200 * time.Millisecond}
	for target, want := range map[transport.Target]error{away: transport.ErrUnreachable, {Local: true}: transport.ErrTimeout} {
		conn := dialer.Conn(target)
		if _, err := runWithin(t.Context(), module.Host{Conn: conn}, 20*time.Millisecond, "sleep 60"); !errors.Is(err, want) {
			t.Errorf("%+v: got %v, want %v", target, err, want)
		}
		conn.Close()
	}
}
