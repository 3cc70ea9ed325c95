package lab

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"
)

// The lab's addresses come from the range set aside for benchmarks (RFC 2544).
const (
	managementSubnet = "198.18.0."
	fabricSubnet     = "198.19.0."
	maxHosts         = 253
)

// network is the namespace that holds a cluster's bridges. It has no route out.
type network struct {
	*sandbox
	namespace *os.File
}

// newNetwork is given the cluster's folder, since its first process outlives
// this one and so can remove the folder even after a kill.
func newNetwork(folder string) (*network, error) {
	box, err := newSandbox(ownNetwork, assign("folder", folder)+`
		trap 'rm -rf -- "$folder"' EXIT
		ip link set lo up
		ip link add management up type bridge
		ip link add fabric up type bridge
		ip address add `+managementSubnet+`254/24 dev management`)
	if err != nil {
		return nil, err
	}
	namespace, err := os.Open("/proc/" + box.pid() + "/ns/net")
	if err != nil {
		box.close()
		return nil, err
	}
	return &network{sandbox: box, namespace: namespace}, nil
}

// configure runs a script that sees this network but the machine's process ids.
func (n *network) configure(ctx context.Context, script string) error {
	cmd := exec.CommandContext(ctx, "nsenter", "--target", n.pid(), "--net", "sh", "-ec", script)
	cmd.Env = []string{systemPath}
	if _, err := capture(cmd); err != nil {
		return fmt.Errorf("configure the lab's network: %w", err)
	}
	return nil
}

func (n *network) dial(address string) (conn net.Conn, err error) {
	err = inNetwork(n.namespace, func() (err error) {
		conn, err = net.DialTimeout("tcp4", address, time.Minute)
		return err
	})
	return conn, err
}

func (n *network) close() {
	n.sandbox.close()
	_ = n.namespace.Close()
}
