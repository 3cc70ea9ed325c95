// Package sim runs simulated RDMA hosts for the demo and for tests. They speak
// real SSH and SFTP on loopback ports and run this machine's sh and coreutils,
// with stand-ins for the hardware and the vendor's tools.
//
// Hosts and stand-ins are the running program under other names, so a program
// that calls Start must call Dispatch first. Tests use package simtest instead.
package sim

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"rdmarun/internal/sim/hardware"
	"rdmarun/internal/sim/mellanox"
	"rdmarun/internal/sim/nccl"
	"rdmarun/internal/sim/perftest"
	"rdmarun/internal/sim/switches"
)

// Options describes a cluster.
type Options struct {
	Hosts  []hardware.Host
	Faults []hardware.Fault
	Layout hardware.Layout
	// Vendor is how every host's driver and firmware tools start out.
	Vendor mellanox.Setup
	// Unconfined does without namespaces. Commands then run on the real machine, as
	// the caller, so only those that change nothing may be sent; there is no SFTP. The inventory
	// points rdma_sysroot at each host's fake tree.
	Unconfined bool
	// Executable, if set, runs the hosts in place of this program. It must call Dispatch.
	Executable string
}

// ForbiddenError is Start's answer where hosts cannot have namespaces.
type ForbiddenError struct {
	Reason string
}

func (e *ForbiddenError) Error() string {
	return "simulated hosts cannot be confined here: " + e.Reason
}

// Cluster is a set of running hosts.
type Cluster struct {
	hosts               []*Host
	janitor             *janitor
	fabric, collectives net.Listener
	traffic             *perftest.Fabric
	switches            *switches.Service
	network             *hardware.Network
	closed              func() error

	changing    sync.Mutex
	description hardware.Description
}

// Start boots the hosts. They end with Close, or with this process.
func Start(options Options) (*Cluster, error) {
	description := hardware.Description{Hosts: options.Hosts, Faults: options.Faults, Layout: options.Layout}
	machines, err := description.Build()
	if err != nil {
		return nil, err
	}
	executable := options.Executable
	if executable == "" {
		if !dispatched {
			return nil, errors.New("this program cannot run hosts, as it has not called Dispatch (in a test, use simtest.Start)")
		}
		if executable, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	c := &Cluster{description: description}
	c.closed = sync.OnceValue(c.close)
	if c.janitor, err = startJanitor(executable); err != nil {
		return nil, err
	}
	shared := hostConfig{
		Hosts: hostsFile(machines), Vendor: options.Vendor, Confined: !options.Unconfined, Path: systemPath,
		Executable: executable, Fabric: c.path("fabric"), Switches: c.path(switchesFile), Collectives: c.path("collectives"),
	}
	if err := c.boot(machines, shared); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

func (c *Cluster) boot(machines []*hardware.Machine, shared hostConfig) error {
	key, err := writeClientKey(c.path(keyFile))
	if err != nil {
		return err
	}
	c.network = new(hardware.Network)
	if c.switches, err = switches.Listen(shared.Switches); err != nil {
		return fmt.Errorf("%w (is TMPDIR too long for a socket?)", err)
	}
	c.switches.Show(machines, c.network)
	if c.fabric, err = net.Listen("unix", shared.Fabric); err != nil {
		return err
	}
	var listening func(string, []int)
	if !shared.Confined {
		listening = c.showListeners
		if shared.Path, err = withoutPerftest(shared.Path, c.path("programs")); err != nil {
			return err
		}
	}
	c.traffic = perftest.NewFabric(machines, c.network, listening)
	c.traffic.Sys = func(host string) string { return c.Host(host).Root() + "/sys" }
	go c.traffic.Serve(c.fabric)
	if c.collectives, err = net.Listen("unix", shared.Collectives); err != nil {
		return err
	}
	go nccl.Serve(c.collectives, c.traffic.Sys)

	var group errgroup.Group
	group.SetLimit(2 * runtime.NumCPU())
	for _, machine := range machines {
		host := newHost(shared, machine, c.path("hosts", machine.Name), key)
		c.hosts = append(c.hosts, host)
		group.Go(host.start)
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return c.writeInventory()
}

// showListeners does for an unconfined host what the kernel does for the others.
func (c *Cluster) showListeners(host string, ports []int) {
	table := c.path("hosts", host, "proc/net/tcp")
	if os.WriteFile(table+".new", []byte(socketTable(ports)), 0o644) == nil {
		_ = os.Rename(table+".new", table) // It fails only when the cluster is going down.
	}
}

func hostsFile(machines []*hardware.Machine) string {
	var text strings.Builder
	text.WriteString("127.0.0.1 localhost\n")
	for _, machine := range machines {
		fmt.Fprintln(&text, machine.Address, machine.Name)
	}
	return text.String()
}

func (c *Cluster) path(names ...string) string {
	return filepath.Join(c.Folder(), filepath.Join(names...))
}

// Folder is the cluster's temporary folder, which is removed with it.
func (c *Cluster) Folder() string { return c.janitor.folder }

// Inventory is the path of an inventory that has all it takes to reach the hosts.
func (c *Cluster) Inventory() string { return c.path("hosts.yaml") }

// Hosts returns the hosts in the order of their description.
func (c *Cluster) Hosts() []*Host { return c.hosts }

// Host returns the host of that name, or nil.
func (c *Cluster) Host(name string) *Host {
	for _, host := range c.hosts {
		if host.Name() == name {
			return host
		}
	}
	return nil
}

// Close ends the hosts and all that runs on them, and removes the folder.
func (c *Cluster) Close() error { return c.closed() }

func (c *Cluster) close() error {
	var group sync.WaitGroup
	for _, host := range c.hosts {
		group.Go(host.stop)
	}
	group.Wait()
	if c.fabric != nil {
		c.fabric.Close()
	}
	if c.collectives != nil {
		c.collectives.Close()
	}
	if c.switches != nil {
		c.switches.Close()
	}
	return c.janitor.sweep()
}
