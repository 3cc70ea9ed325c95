package sshlink

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"rdmarun/transport/shell"
)

// jumpHost is one connection that carries those of all the hosts behind it.
type jumpHost struct {
	link    atomic.Pointer[Link]
	dialing *semaphore.Weighted
	// failure spares each waiting host its own timeout, or its own refused login.
	failure  error
	failedAt time.Time
}

const jumpRetryPause = 5 * time.Second

func (d *Dialer) jumpLink(ctx context.Context, r *route) (*Link, error) {
	d.mu.Lock()
	jump := d.jumps[r.request]
	if jump == nil {
		jump = &jumpHost{dialing: semaphore.NewWeighted(1)}
		d.jumps[r.request] = jump
	}
	d.mu.Unlock()

	if err := jump.dialing.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer jump.dialing.Release(1)
	if link := jump.link.Load(); link != nil && link.Lost() == nil {
		return link, nil
	}
	if jump.failure != nil && time.Since(jump.failedAt) < jumpRetryPause {
		return nil, jump.failure
	}
	link, err := d.follow(ctx, r)
	if ctx.Err() == nil {
		jump.failure, jump.failedAt = err, time.Now()
	}
	jump.link.Store(link)
	return link, err
}

// proxyConn is a connection through the streams of a ProxyCommand.
type proxyConn struct {
	shell.Process
	stderr chan string
}

func startProxy(command string) (net.Conn, error) {
	process, err := shell.Spawn("/bin/sh", "-c", "exec "+command)
	if err != nil {
		return nil, err
	}
	proxy := &proxyConn{Process: process, stderr: make(chan string, 1)}
	go func() {
		said := &shell.Capture{Limit: 2 << 10}
		_, _ = io.Copy(said, process.Stderr)
		proxy.stderr <- strings.TrimSpace(string(said.Data))
	}()
	return proxy, nil
}

// explain adds what the command said to the error of a failed handshake.
func (p *proxyConn) explain(err error) error {
	select {
	case said := <-p.stderr:
		if said != "" {
			return fmt.Errorf("%w; the ProxyCommand said: %s", err, said)
		}
	case <-time.After(time.Second):
	}
	return err
}

func (p *proxyConn) Read(data []byte) (int, error)  { return p.Stdout.Read(data) }
func (p *proxyConn) Write(data []byte) (int, error) { return p.Stdin.Write(data) }

// Close leaves the command a moment to say why it failed.
func (p *proxyConn) Close() error {
	time.AfterFunc(200*time.Millisecond, p.Release)
	return p.Stdin.Close()
}

func (*proxyConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (*proxyConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (*proxyConn) SetDeadline(time.Time) error      { return errors.ErrUnsupported }
func (*proxyConn) SetReadDeadline(time.Time) error  { return errors.ErrUnsupported }
func (*proxyConn) SetWriteDeadline(time.Time) error { return errors.ErrUnsupported }
