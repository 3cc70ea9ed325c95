package lab

import (
	"context"
	"fmt"
	"net"
	"testing"
)

// Host is one machine of a Cluster.
type Host struct {
	// Name is node1, node2 and so on: the host name and the inventory name.
	Name string
	// Address and Port lead to the host's sshd from this machine.
	Address string
	Port    int
	// InnerAddress leads to it on port 22 from the other hosts, as does Name.
	InnerAddress string

	key   keyPair
	relay *relay
	// pid leads to an OpenSSH host's namespaces.
	pid string
	run func(ctx context.Context, script string) (string, error)
}

// Run runs a script as root under sh -e and returns its standard output. It
// works while the host is frozen or refusing. A script that leaves something
// in the background must redirect that job's output.
func (h *Host) Run(ctx context.Context, script string) (string, error) {
	output, err := h.run(ctx, script)
	if err != nil {
		err = fmt.Errorf("%s: %w", h.Name, err)
	}
	return output, err
}

// MustRun is Run for a script that must succeed. It may be called in a cleanup.
func (h *Host) MustRun(tb testing.TB, script string) string {
	tb.Helper()
	output, err := h.Run(context.WithoutCancel(tb.Context()), script)
	if err != nil {
		tb.Fatalf("%v\nscript: %s\noutput: %s", err, script, output)
	}
	return output
}

// Freeze makes open and new connections fall silent. Neither end learns that
// the other has closed.
func (h *Host) Freeze() { h.relay.update(func() { h.relay.frozen = true }) }

// FreezeAfter freezes the host as that many more bytes are about to have reached it.
func (h *Host) FreezeAfter(bytes int) { h.relay.update(func() { h.relay.allowance = bytes }) }

// Frozen reports whether the host is frozen.
func (h *Host) Frozen() (frozen bool) {
	h.relay.update(func() { frozen = h.relay.frozen })
	return frozen
}

// Garble flips a bit of the next bytes that each open connection carries to the host.
func (h *Host) Garble() { h.relay.garble() }

// Relay returns a Host that only passes connections on to a loopback port, to freeze or cut them.
func Relay(tb testing.TB, port int) *Host {
	tb.Helper()
	relay, err := newRelay(func() (net.Conn, error) { return net.Dial("tcp4", fmt.Sprint("127.0.0.1:", port)) })
	Require(tb, err)
	tb.Cleanup(relay.close)
	return &Host{Address: "127.0.0.1", Port: relay.port(), relay: relay}
}

// Cut closes the open connections at both ends. New ones are unaffected.
func (h *Host) Cut() { h.relay.cut() }

// Refuse cuts the open connections and closes new ones as they arrive.
func (h *Host) Refuse() { h.relay.refuse() }

// Restore undoes Freeze, FreezeAfter and Refuse. What a freeze held back is delivered.
func (h *Host) Restore() {
	h.relay.update(func() { h.relay.frozen, h.relay.refusing, h.relay.allowance = false, false, 0 })
}

// Connections counts the connections made to Port so far.
func (h *Host) Connections() (count int) {
	h.relay.update(func() { count = h.relay.accepted })
	return count
}
