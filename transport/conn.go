package transport

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"rdmarun/transport/shell"
	"rdmarun/transport/sshlink"
)

// Conn is the connection to one host. It connects when first used, and again
// after it was lost or closed; a command is never repeated. It is safe for
// concurrent use, but each concurrent call takes one of the host's SSH sessions.
type Conn struct {
	dialer *Dialer
	target Target

	// starting is held while connecting or starting a shell, and guards the next two.
	starting *semaphore.Weighted
	refused  map[string]error // by password
	// requireTTY is set once sudo has asked for a terminal.
	requireTTY bool

	mu   sync.Mutex
	link link
	idle []*session

	swept sync.Map
}

// session is a shell, with whom it runs as and over which link.
type session struct {
	*shell.Shell
	link link
	as   Become
}

// shellStartLimit allows for slow start-up files, directories and sudo.
const shellStartLimit = time.Minute

// Target returns what the connection was made for.
func (c *Conn) Target() Target { return c.target }

// Run runs a command. A status other than zero is no error. When ctx ends, the
// command's process group is ended before Run returns.
func (c *Conn) Run(ctx context.Context, command Command) (Result, error) {
	s, err := c.acquire(ctx, command.Become)
	if err != nil {
		return Result{Status: -1}, err
	}
	defer c.release(s)
	result, err := command.runOn(ctx, s.Shell)
	return result, explain(ctx, s.link, err)
}

// Connect does now what the user's first command would wait for.
func (c *Conn) Connect(ctx context.Context, as Become) error {
	s, err := c.acquire(ctx, as)
	if err == nil {
		c.release(s)
	}
	return err
}

// Close disconnects. Commands that still run are ended by the host.
func (c *Conn) Close() {
	c.closeIdle()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.link != nil {
		c.link.Close()
		c.link = nil
	}
}

// explain tells a lost host from a shell or transfer that failed by itself.
func explain(ctx context.Context, over link, err error) error {
	switch {
	case err == nil || errors.Is(err, ErrTimeout) || errors.Is(err, ErrUnreachable):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	}
	if lost := over.Ping(ctx); lost != nil {
		return markedError{lost, ErrUnreachable}
	}
	return err
}

// acquire returns a shell for the caller's sole use, until release.
func (c *Conn) acquire(ctx context.Context, as Become) (*session, error) {
	var shortOfSessions time.Time
	for {
		s, err := c.tryAcquire(ctx, as)
		if !errors.Is(err, sshlink.ErrNoSession) {
			return s, err
		}
		// sshd's MaxSessions is reached: make room, or wait for a command to end.
		if shortOfSessions.IsZero() {
			shortOfSessions = time.Now()
		} else if time.Since(shortOfSessions) > shellStartLimit {
			return nil, err
		}
		c.closeIdle()
		select {
		case <-ctx.Done():
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func (c *Conn) tryAcquire(ctx context.Context, as Become) (*session, error) {
	if err := c.starting.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.starting.Release(1)
	over, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	if as.User == "" || as.User == over.User() {
		as = Become{}
	}
	if s := c.takeIdle(as); s != nil {
		return s, nil
	}
	sh, err := c.startAs(ctx, over, as)
	if err != nil {
		return nil, explain(ctx, over, err)
	}
	return &session{Shell: sh, link: over, as: as}, nil
}

// startAs never gives sudo a password that it has refused, for whichever user.
func (c *Conn) startAs(ctx context.Context, over link, as Become) (*shell.Shell, error) {
	refusal := c.refused[as.Password]
	if refusal != nil {
		as.Password = "" // this user may need none
	}
	sh, err := startShell(ctx, over, as, c.requireTTY)
	if errors.Is(err, shell.ErrNeedsTerminal) {
		c.requireTTY = true
		sh, err = startShell(ctx, over, as, true)
	}
	if errors.Is(err, shell.ErrWrongPassword) {
		c.refused[as.Password] = err
	}
	if refusal != nil && errors.Is(err, ErrNoStatus) {
		return nil, refusal
	}
	return sh, err
}

func startShell(ctx context.Context, over link, as Become, terminal bool) (*shell.Shell, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, shellStartLimit,
		markedError{fmt.Errorf("no shell started within %v", shellStartLimit), ErrUnreachable})
	defer cancel()
	process, err := over.Spawn(ctx)
	if err != nil {
		return nil, markedError{err, ErrNoStatus}
	}
	sh, err := shell.Start(ctx, process, shell.Sudo(as), terminal)
	if _, denied := errors.AsType[*shell.StartError](err); denied {
		return nil, markedError{err, ErrUnreachable}
	} else if err != nil {
		return nil, markedError{err, ErrNoStatus}
	}
	return sh, nil
}

func (c *Conn) connect(ctx context.Context) (link, error) {
	c.mu.Lock()
	current := c.link
	c.mu.Unlock()
	if current != nil && current.Lost() == nil {
		return current, nil
	}
	c.Close()
	fresh, err := c.dialer.dial(ctx, c.target)
	if err != nil && ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, markedError{err, ErrUnreachable}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.link = fresh
	return fresh, nil
}

func (c *Conn) takeIdle(as Become) *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		i := slices.IndexFunc(c.idle, func(s *session) bool { return s.as == as })
		if i < 0 {
			return nil
		}
		s := c.idle[i]
		c.idle = slices.Delete(c.idle, i, i+1)
		if s.Usable() {
			return s
		}
		s.Close()
	}
}

func (c *Conn) release(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.Usable() && s.link == c.link {
		c.idle = append(c.idle, s)
	} else {
		s.Close()
	}
}

func (c *Conn) closeIdle() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, s := range c.idle {
		s.Close()
	}
	c.idle = nil
}
