package sshlink

import (
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// gatherBytes is as much as sshd reads at once.
	gatherBytes = 256 << 10
	// leastHeld is the size of the SSH library's own buffer. A shorter write ends a message.
	leastHeld   = 4 << 10
	longestHold = time.Millisecond
)

// gatheringConn joins large writes while an upload is under way. The SSH library
// makes two for every 32 KiB, and each costs both ends a system call.
type gatheringConn struct {
	net.Conn
	uploads atomic.Int32

	mu    sync.Mutex
	held  []byte
	timer *time.Timer
	err   error
}

func (c *gatheringConn) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	uploading := c.uploads.Load() > 0
	hold := uploading && len(data) >= leastHeld
	if len(c.held) == 0 && c.err == nil {
		if !uploading {
			c.held = nil
		}
		if !hold {
			return c.Conn.Write(data)
		}
		c.held = slices.Grow(c.held, 2*gatherBytes)
		c.timer = time.AfterFunc(longestHold, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.flush()
		})
	}
	if c.held = append(c.held, data...); !hold || len(c.held) >= gatherBytes {
		c.flush()
	}
	if c.err != nil {
		return 0, c.err
	}
	return len(data), nil
}

// flush closes a connection that fails, since its writer may have been told that all was well.
func (c *gatheringConn) flush() {
	if len(c.held) > 0 && c.err == nil {
		c.timer.Stop()
		if _, c.err = c.Conn.Write(c.held); c.err != nil {
			_ = c.Close()
		}
	}
	c.held = c.held[:0]
}
