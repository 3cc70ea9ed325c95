package run

import (
	"context"
	"maps"
	"slices"
	"sync"

	"rdmarun/transport"
)

// How many hosts may work through one delegate at once. sshd allows a
// connection 10 sessions, and a task may take more than one.
const (
	sshSharers   = 3
	localSharers = 64
)

// connections keeps one connection for each host and way to it.
type connections struct {
	dialer *transport.Dialer
	mutex  sync.Mutex
	links  map[string]map[transport.Target]*link
}

// link is a connection, which the hosts that delegate to it take turns at.
type link struct {
	conn  *transport.Conn
	slots chan struct{}
}

func newConnections(dialer *transport.Dialer) *connections {
	return &connections{dialer: dialer, links: map[string]map[transport.Target]*link{}}
}

func (c *connections) link(host string, target transport.Target) *link {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.links[host] == nil {
		c.links[host] = map[transport.Target]*link{}
	}
	if c.links[host][target] == nil {
		sharers := sshSharers
		if target.Local {
			sharers = localSharers
		}
		c.links[host][target] = &link{conn: c.dialer.Conn(target), slots: make(chan struct{}, sharers)}
	}
	return c.links[host][target]
}

func (l *link) acquire(ctx context.Context) bool {
	select {
	case l.slots <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (l *link) release() { <-l.slots }

func (l *link) close() {
	for range cap(l.slots) {
		l.slots <- struct{}{}
	}
	l.conn.Close()
	for range cap(l.slots) {
		l.release()
	}
}

// reset closes the hosts' connections, which open again when next used. It waits
// for the tasks that other hosts have delegated to them.
func (c *connections) reset(hosts []string) {
	var group sync.WaitGroup
	c.mutex.Lock()
	for _, host := range hosts {
		for _, l := range c.links[host] {
			group.Go(l.close)
		}
	}
	c.mutex.Unlock()
	group.Wait()
}

func (c *connections) close() { c.reset(slices.Collect(maps.Keys(c.links))) }
