package transport_test

import (
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/pkg/sftp"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"rdmarun/internal/sim/sshserver"
	"rdmarun/transport"
)

// server is an SSH server in this process whose host is this machine.
type server struct {
	sshserver.Server
	hostKey, clientKey ssh.Signer
	address            *net.TCPAddr
	keyFile, known     string
	// admit may refuse or wrap the nth connection.
	admit       func(n int32, socket net.Conn) net.Conn
	connections atomic.Int32
	sessions    atomic.Int32
}

// TestMain keeps the user's own keys and agent from the tests.
func TestMain(m *testing.M) {
	home := must(os.MkdirTemp("", "home-"))
	defer os.RemoveAll(home)
	if err := errors.Join(os.Setenv("HOME", home), os.Unsetenv("SSH_AUTH_SOCK")); err != nil {
		panic(err)
	}
	m.Run()
}

func must[T any](result T, err error) T {
	if err != nil {
		panic(err)
	}
	return result
}

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func newKey(t *testing.T) (ssh.Signer, string) {
	t.Helper()
	signer, text, err := sshserver.NewKey()
	if err != nil {
		t.Fatal(err)
	}
	return signer, writeFile(t, filepath.Join(t.TempDir(), "key"), string(text))
}

func startServer(t *testing.T, adjust ...func(*server)) *server {
	t.Helper()
	s := &server{}
	s.hostKey, _ = newKey(t)
	s.clientKey, s.keyFile = newKey(t)
	s.Config = sshserver.KeyConfig(s.hostKey, s.clientKey.PublicKey())
	s.Command = func(_ ssh.ConnMetadata, line string) *exec.Cmd {
		s.sessions.Add(1)
		command := exec.Command("/bin/sh", "-c", "printf 'Welcome\\033[0m'; echo 'rc: warning' >&2; "+line)
		command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		return command
	}
	s.SFTP = func(_ ssh.ConnMetadata, stream io.ReadWriteCloser) error { return must(sftp.NewServer(stream)).Serve() }
	listener := must(net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { _ = listener.Close() })
	s.address, _ = listener.Addr().(*net.TCPAddr)
	s.known = writeFile(t, filepath.Join(t.TempDir(), "known_hosts"), s.knownLine(s.hostKey.PublicKey()))
	for _, change := range adjust {
		change(s)
	}
	go func() { _ = s.Serve(doorman{listener, s}) }()
	return s
}

func (s *server) knownLine(key ssh.PublicKey) string {
	return knownhosts.Line([]string{s.address.String()}, key) + "\n"
}

func (s *server) target(options string) transport.Target {
	return transport.Target{
		Address: "127.0.0.1", Port: s.address.Port, User: "operator", KeyFile: s.keyFile,
		Options: options + " -F none -o UserKnownHostsFile=" + s.known,
	}
}

type doorman struct {
	net.Listener
	server *server
}

func (d doorman) Accept() (net.Conn, error) {
	socket, err := d.Listener.Accept()
	if err == nil {
		if n := d.server.connections.Add(1); d.server.admit != nil {
			socket = d.server.admit(n, socket)
		}
	}
	return socket, err
}

// freezable drops what the server writes once frozen is set.
type freezable struct {
	net.Conn
	frozen *atomic.Bool
}

func (f freezable) Write(data []byte) (int, error) {
	if f.frozen.Load() {
		return len(data), nil
	}
	return f.Conn.Write(data)
}

func newDialer(t *testing.T, settings transport.Settings) *transport.Dialer {
	t.Helper()
	dialer := must(transport.NewDialer(settings))
	t.Cleanup(dialer.Close)
	return dialer
}

func connect(t *testing.T, target transport.Target) *transport.Conn {
	t.Helper()
	conn := newDialer(t, transport.Settings{}).Conn(target)
	t.Cleanup(conn.Close)
	return conn
}

// login reports whether a command can be run on target.
func login(t *testing.T, dialer *transport.Dialer, target transport.Target) error {
	t.Helper()
	conn := dialer.Conn(target)
	defer conn.Close()
	result, err := conn.Run(t.Context(), transport.Command{Script: "echo in"})
	if err == nil && string(result.Stdout) != "in\n" {
		t.Errorf("the command printed %q", result.Stdout)
	}
	return err
}

func mustLogin(t *testing.T, settings transport.Settings, target transport.Target) {
	t.Helper()
	if err := login(t, newDialer(t, settings), target); err != nil {
		t.Error(err)
	}
}

func refusedLogin(t *testing.T, settings transport.Settings, target transport.Target, words string) {
	t.Helper()
	err := login(t, newDialer(t, settings), target)
	if !errors.Is(err, transport.ErrUnreachable) {
		t.Errorf("%v does not mark the host unreachable", err)
	}
	wantError(t, err, words)
}
