package transport

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"rdmarun/transport/sshconfig"
	"rdmarun/transport/sshlink"
)

// Target says how to reach a host. Zero fields take their values from Options,
// then from the user's SSH configuration, then from OpenSSH's defaults.
type Target struct {
	Address                 string
	Port                    int
	User, Password, KeyFile string
	// Options are arguments as for the ssh command, such as "-J bastion".
	Options string
	// Timeout bounds the connect, and then the handshake.
	Timeout time.Duration
	// Local means the control machine itself, without SSH.
	Local bool
}

// Settings apply to every connection of a Dialer.
type Settings struct {
	// HostKeyChecking is "strict", "accept-new" or "off". If it is empty, each
	// host's StrictHostKeyChecking option decides, and without that it is strict.
	HostKeyChecking string
	// Passphrase is asked at most once for each encrypted key. It may be nil.
	Passphrase func(keyFile string) (string, error)
}

// uploadsAtOnce is enough to fill the control machine's link.
const uploadsAtOnce = 64

// Dialer makes connections, and holds what they share: keys, known hosts and
// jump hosts.
type Dialer struct {
	ssh     *sshlink.Dialer
	uploads *semaphore.Weighted
}

// NewDialer returns a Dialer, to be closed after its connections.
func NewDialer(settings Settings) (*Dialer, error) {
	policy := sshconfig.HostKeyPolicy(settings.HostKeyChecking)
	switch policy {
	case "", sshconfig.Strict, sshconfig.AcceptNew, sshconfig.Off:
	default:
		return nil, fmt.Errorf("host key checking is strict, accept-new or off, not %q", policy)
	}
	return &Dialer{ssh: sshlink.NewDialer(policy, settings.Passphrase), uploads: semaphore.NewWeighted(uploadsAtOnce)}, nil
}

// Check finds, without using the network, what is wrong with target's settings.
// It asks for any passphrase that they need.
func (d *Dialer) Check(target Target) error {
	if target.Local {
		return nil
	}
	return d.ssh.Check(target.request())
}

// Conn returns a connection to target, which connects when it is first used.
func (d *Dialer) Conn(target Target) *Conn {
	return &Conn{dialer: d, target: target, starting: semaphore.NewWeighted(1), refused: map[string]error{}}
}

// Close closes the connections to jump hosts and to the agent.
func (d *Dialer) Close() { d.ssh.Close() }

func (d *Dialer) dial(ctx context.Context, target Target) (link, error) {
	if target.Local {
		return newLocalLink(), nil
	}
	connection, err := d.ssh.Dial(ctx, target.request())
	if err != nil {
		return nil, err
	}
	return connection, nil
}

func (t Target) request() sshconfig.Request {
	return sshconfig.Request{
		Name: t.Address, Port: t.Port, User: t.User, Password: t.Password,
		KeyFile: t.KeyFile, Arguments: t.Options, Timeout: t.Timeout,
	}
}
