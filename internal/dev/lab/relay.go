package lab

import (
	"net"
	"sync"
)

// relay joins a loopback port to a host, and is where its connections are
// frozen or cut.
type relay struct {
	listener net.Listener
	dial     func() (net.Conn, error)
	workers  sync.WaitGroup

	mu       sync.Mutex
	changed  *sync.Cond
	links    map[*link]bool
	frozen   bool
	refusing bool
	accepted int
	// allowance, if above zero, is how many more bytes reach the host before a freeze.
	allowance int
}

// link is one connection through the relay. Its fields are guarded by relay.mu.
type link struct {
	client, host  net.Conn
	cut, garbling bool
}

func newRelay(dial func() (net.Conn, error)) (*relay, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &relay{listener: listener, dial: dial, links: map[*link]bool{}}
	r.changed = sync.NewCond(&r.mu)
	r.workers.Go(r.accept)
	return r, nil
}

func (r *relay) port() int { return r.listener.Addr().(*net.TCPAddr).Port }

func (r *relay) accept() {
	for {
		client, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.workers.Go(func() { r.serve(client) })
	}
}

func (r *relay) serve(client net.Conn) {
	defer client.Close()
	l := &link{client: client}
	r.update(func() {
		r.accepted++
		r.links[l] = true
		l.cut = r.refusing
	})
	defer r.update(func() { delete(r.links, l) })
	if !r.flowing(l) {
		return
	}
	host, err := r.dial()
	if err != nil {
		return
	}
	defer host.Close()
	r.update(func() { l.host = host })
	var directions sync.WaitGroup
	directions.Go(func() { r.copy(l, host, client) })
	directions.Go(func() { r.copy(l, client, host) })
	directions.Wait()
}

// copy holds back the end of the stream too while frozen: a dead link does not
// tell one side that the other has gone.
func (r *relay) copy(l *link, to, from net.Conn) {
	buffer := make([]byte, 64<<10)
	for {
		n, readErr := from.Read(buffer)
		r.update(func() {
			if to == l.host && r.allowance > 0 {
				r.allowance -= n
				r.frozen = r.frozen || r.allowance <= 0
			}
		})
		if !r.flowing(l) {
			break
		}
		r.update(func() {
			if to == l.host && l.garbling && n > 0 {
				buffer[n-1] ^= 1
				l.garbling = false
			}
		})
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			break
		}
	}
	_ = to.Close()
}

// flowing waits out a freeze, and reports whether the link is still whole.
func (r *relay) flowing(l *link) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.frozen && !l.cut {
		r.changed.Wait()
	}
	return !l.cut
}

func (r *relay) update(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
	r.changed.Broadcast()
}

func (r *relay) cut() {
	r.update(func() {
		for l := range r.links {
			l.cut = true
			_ = l.client.Close()
			if l.host != nil {
				_ = l.host.Close()
			}
		}
	})
}

func (r *relay) garble() {
	r.update(func() {
		for l := range r.links {
			l.garbling = true
		}
	})
}

func (r *relay) refuse() {
	r.update(func() { r.refusing = true })
	r.cut()
}

func (r *relay) close() {
	_ = r.listener.Close()
	r.refuse()
	r.workers.Wait()
}
