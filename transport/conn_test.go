package transport_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"rdmarun/transport"
)

func TestLocalContract(t *testing.T) {
	t.Parallel()
	testContract(t, func(t *testing.T) (*transport.Conn, transport.Become) {
		t.Helper()
		t.Parallel()
		return connect(t, transport.Target{Local: true}), transport.Become{}
	})
}

func TestSSHContract(t *testing.T) {
	t.Parallel()
	testContract(t, func(t *testing.T) (*transport.Conn, transport.Become) {
		t.Helper()
		t.Parallel()
		return connect(t, startServer(t).target("")), transport.Become{}
	})
}

func TestCommandsShareOneConnectionAndOneShell(t *testing.T) {
	host := startServer(t)
	s := subject{T: t, conn: connect(t, host.target(""))}
	const commands = 20
	for i := range commands {
		s.expect(fmt.Sprintf("echo %d", i), fmt.Sprintln(i))
	}
	// A shell is replaced when the machine's process ids wrap, so allow for that.
	if connections, sessions := host.connections.Load(), host.sessions.Load(); connections != 1 || sessions > 2 {
		t.Errorf("%d commands took %d connections and %d sessions", commands, connections, sessions)
	}
}

func TestPushWithoutSFTP(t *testing.T) {
	host := startServer(t, func(s *server) { s.SFTP = nil })
	pushesOnce(subject{T: t, conn: connect(t, host.target("")), dir: t.TempDir()})
}

func TestPushChecksFreeSpaceFirst(t *testing.T) {
	tools, dir := t.TempDir(), t.TempDir()
	writeFile(t, filepath.Join(tools, "df"), "#!/bin/sh\necho 'a disk 9000 7976 1024 89% /a 1 2 3 4% b'")
	t.Setenv("PATH", tools+":"+os.Getenv("PATH"))
	_, err := connect(t, transport.Target{Local: true}).Push(t.Context(), transport.Push{
		Source: transport.BytesSource(make([]byte, 2<<20)), Path: dir + "/file",
		Progress: func(int64, int64) { t.Error("bytes were sent") },
	})
	wantError(t, err, "not enough space: the file needs 3 MiB and 1 MiB are free")
}

func TestLostHostIsUnreachableAndThenReconnected(t *testing.T) {
	host := startServer(t)
	s := subject{T: t, conn: connect(t, host.target(""))}
	pid, err := s.interruptStubborn(t.Context(), host.DropConnections)
	if !errors.Is(err, transport.ErrUnreachable) {
		t.Errorf("got %v", err)
	}
	eventually(t, "the host ends the command by itself", func() bool { return !s.lives(pid) })
}

func startFreezable(t *testing.T, frozen *atomic.Bool) *server {
	t.Helper()
	return startServer(t, func(s *server) {
		s.admit = func(_ int32, socket net.Conn) net.Conn { return freezable{socket, frozen} }
	})
}

func TestKeepaliveTellsSilentCommandFromFrozenHost(t *testing.T) {
	t.Parallel()
	var frozen atomic.Bool
	target := startFreezable(t, &frozen).target("-o ServerAliveInterval=1 -o ServerAliveCountMax=2")
	s := subject{T: t, conn: connect(t, target)}
	s.expect("sleep 4; echo awake", "awake\n")
	_, err := s.interruptStubborn(t.Context(), func() { frozen.Store(true) })
	wantError(t, err, "the host stopped answering for 2s")
}

func TestHandshakeHasADeadline(t *testing.T) {
	var frozen atomic.Bool
	frozen.Store(true)
	target := startFreezable(t, &frozen).target("")
	target.Timeout = 300 * time.Millisecond
	refusedLogin(t, transport.Settings{}, target, "within 300ms")
}

func TestDialIsRetriedWhenTheServerShedsLoad(t *testing.T) {
	t.Parallel()
	host := startServer(t, func(s *server) {
		s.admit = func(n int32, socket net.Conn) net.Conn {
			if n <= 3 {
				_ = socket.Close()
			}
			return socket
		}
	})
	mustLogin(t, transport.Settings{}, host.target(""))
}

func TestHostsShareOneJumpConnection(t *testing.T) {
	host := startServer(t)
	bastion := startServer(t, func(s *server) {
		s.Config.PublicKeyCallback = host.Config.PublicKeyCallback
		s.Forward = func(address string) (net.Conn, error) { return net.Dial("tcp", address) }
	})
	target := host.target("-J gate@" + bastion.address.String())
	refusedLogin(t, transport.Settings{}, target, "jump host 127.0.0.1: the host key is not in")

	writeFile(t, host.known, host.knownLine(host.hostKey.PublicKey())+bastion.knownLine(bastion.hostKey.PublicKey()))
	bastion.connections.Store(0)
	dialer := newDialer(t, transport.Settings{})
	var group errgroup.Group
	for range 12 {
		group.Go(func() error { return login(t, dialer, target) })
	}
	if err := group.Wait(); err != nil || bastion.connections.Load() != 1 {
		t.Errorf("%d connections to the jump host: %v", bastion.connections.Load(), err)
	}
}

func TestFailedProxyCommandIsQuoted(t *testing.T) {
	t.Parallel()
	target := startServer(t).target(`-o ProxyCommand="sh -c 'echo no route to %h >&2'"`)
	target.Timeout = time.Second
	refusedLogin(t, transport.Settings{}, target, "the ProxyCommand said: no route to 127.0.0.1")
}

// sudoStandIn asks as sudo does, logs each try, and runs the command as the same user.
const sudoStandIn = `#!/bin/sh
[ "$2" = -S ] || { echo "sudo: a password is required" >&2; exit 1; }
while printf %s "$4" >&2 && IFS= read -r given; do
	echo "$given" >>"$0.tries"
	[ "$given" != "it's \$right" ] || { shift 7; exec "$@"; }
done
exit 1
`

func TestSudoPasswordIsTriedOnce(t *testing.T) {
	sudo := writeFile(t, filepath.Join(t.TempDir(), "sudo"), sudoStandIn)
	t.Setenv("PATH", filepath.Dir(sudo)+":"+os.Getenv("PATH"))
	conn := connect(t, startServer(t).target(""))
	for range 2 {
		for password, words := range map[string]string{"": "a password is required (give the password with -K", "wrong": "did not accept the password"} {
			_, err := conn.Run(t.Context(), transport.Command{Become: transport.Become{User: "root", Password: password}})
			wantError(t, err, words)
			if errors.Is(err, transport.ErrUnreachable) || !errors.Is(err, transport.ErrNoStatus) {
				t.Errorf("sudo's refusal has the wrong mark: %v", err)
			}
		}
	}
	subject{T: t, conn: conn, as: transport.Become{User: "root", Password: "it's $right"}}.expect("cat; echo in", "in\n")
	if tries := string(must(os.ReadFile(sudo + ".tries"))); strings.Count(tries, "wrong") != 1 {
		t.Errorf("sudo was given %q", tries)
	}
}

func TestALargeFileThatChangesIsFetched(t *testing.T) {
	for name, change := range map[string]string{"grows": `printf new >>"$FILE"`, "is rewritten": `printf new 1<>"$FILE"`} {
		t.Run(name, func(t *testing.T) {
			tools, content := t.TempDir(), randomBytes(17<<20)
			_, path := fileSource(t, content)
			// The change comes just before the host's first hash.
			writeFile(t, filepath.Join(tools, "openssl"), "#!/bin/sh\n[ -e \"$0.ran\" ] || { sleep 0.2; "+change+"; }\n: >\"$0.ran\"; exit 1")
			t.Setenv("PATH", tools+":"+os.Getenv("PATH"))
			t.Setenv("FILE", path)
			local := filepath.Join(tools, "copy")
			err := connect(t, transport.Target{Local: true}).Fetch(t.Context(), transport.Fetch{Path: path, LocalPath: local})
			if name == "is rewritten" {
				copy(content, "new")
			}
			if got, _ := os.ReadFile(local); err != nil || string(got) != string(content) {
				t.Errorf("fetched %d bytes that start with %.3q: %v", len(got), got, err)
			}
		})
	}
}
