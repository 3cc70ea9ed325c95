package traffic

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"rdmarun/internal/account"
	"rdmarun/internal/module"
	"rdmarun/internal/text/answer"
	"rdmarun/internal/text/hostlist"
	"rdmarun/tasks/host/clock"
	"rdmarun/tasks/host/script"
	"rdmarun/transport"
)

//go:embed lock.sh
var lockScript script.File

// foreignWait is the longest wait for a perftest that is no run's, and so may never end.
const foreignWait = 30 * time.Second

// answerWait allows for a host that is very slow.
const answerWait = 2 * time.Minute

// A claim is one try at a host's traffic lock. The lock is held by a command, and so ends with the run.
type claim struct {
	answer answer.Answer
	err    error
	cancel context.CancelFunc
	// answered is closed once the answer is whole, and done when the command has ended.
	answered, done chan struct{}
}

func (h *Guard) tryLock(ctx context.Context, who string) {
	c := &claim{answered: make(chan struct{}), done: make(chan struct{})}
	h.claim = c
	ctx, c.cancel = context.WithCancel(ctx)
	said := answer.Answer{}
	stream := &answer.Stream{Limit: 32 << 10, Record: func(key, value string) {
		if said[key] = append(said[key], value); key == "state" {
			close(c.answered)
		}
	}}
	var ended error
	go func() {
		defer close(c.done)
		result, err := h.On.Run(ctx, transport.Command{
			Script: script.SystemPath + answer.Writer + lockScript.With("root", h.Root, "who", who), Environment: []string{"LC_ALL=C"}, Stdout: stream,
		})
		ended = cmp.Or(err, errors.New(module.ErrorOutput(result)))
	}()
	select {
	case <-c.answered:
	case <-c.done:
	case <-time.After(answerWait):
		c.release()
	}
	if module.IsClosed(c.answered) {
		c.answer = said
	} else if c.err = ended; errors.Is(ended, transport.ErrUnreachable) {
		h.Err = ended
	}
}

func (c *claim) release() {
	if c.cancel == nil {
		return // a witness told of it
	}
	if c.answer.Text("state") == "held" || !module.IsClosed(c.answered) {
		c.cancel()
	}
	<-c.done
	c.cancel()
}

func (c *claim) foreign() bool { return len(c.answer["running"]) > 0 }

// obstacle says why the host cannot be measured now, or "". ours holds the ids of the locks that this run has.
func (c *claim) obstacle(ours map[string]bool) string {
	switch {
	case c.err != nil:
		return "its traffic lock could not be taken: " + c.err.Error()
	case c.answer.Text("state") == "taken" && !ours[c.answer.Text("id")]:
		return "another run is measuring on it: " + cmp.Or(strings.TrimSpace(c.answer.Text("holder")), "its owner cannot be seen")
	case c.foreign():
		return "a perftest that is not this run's is running on it: " + strings.TrimSpace(c.answer["running"][0])
	}
	return ""
}

// lost reports whether the lock ended before it was released, as it does with its connection.
func (c *claim) lost() bool {
	return c != nil && c.answer.Text("state") == "held" && module.IsClosed(c.done)
}

// lockOwner names this run to those that have to wait for it.
func lockOwner(fleet module.Fleet) string {
	machine, _ := os.Hostname() // Without one, the rest must do.
	owner := fmt.Sprintf("%s@%s, process %d", account.Current().Name, machine, os.Getpid())
	if fleet.Known.Run.ID != "" {
		owner += ", run " + fleet.Known.Run.ID
	}
	return owner
}

// Lock takes the hosts' traffic locks, and bars those whose lock it cannot get within the wait.
func Lock(ctx context.Context, fleet module.Fleet, hosts []*Guard, wait time.Duration) (unlock func()) {
	// Only the last answers count, and a witness may give those without any lock.
	contend := sync.OnceFunc(func() { contendFor(ctx, fleet, hosts, wait) })
	for _, h := range hosts {
		last, err := h.On.Observe(module.Question{Topic: "the traffic lock"}, func() (transport.Result, error) {
			contend()
			return transport.Result{Stdout: []byte(h.claim.answer.Format())}, h.claim.err
		})
		if h.claim == nil {
			h.claim = &claim{answer: answer.Parse(string(last.Stdout)), err: err}
		}
		if errors.Is(err, transport.ErrUnreachable) {
			h.Err = err
		}
		for _, idle := range h.claim.answer["waiting"] {
			h.Warnings = append(h.Warnings, "a perftest server that is not this run's waits for a client, whose traffic would lower the figures: "+strings.TrimSpace(idle))
		}
		if h.claim.answer.Text("state") == "unsupported" {
			h.Warnings = append(h.Warnings, "flock is not installed, so another run could measure at the same time")
		}
	}
	findBlocked(hosts)
	return func() {
		releaseAll(hosts)
		for _, h := range hosts {
			h.claim = nil
		}
	}
}

func releaseAll(hosts []*Guard) { module.InParallel(hosts, func(h *Guard) { h.claim.release() }) }

// contendFor leaves each host with its last claim. It waits with empty hands, so no two runs can wait for each other.
func contendFor(ctx context.Context, fleet module.Fleet, hosts []*Guard, wait time.Duration) {
	who, began := lockOwner(fleet), time.Now()
	try := func(some []*Guard) (blocked []*Guard) {
		module.InParallel(some, func(h *Guard) { h.tryLock(ctx, who) })
		return findBlocked(some)
	}
	worthWaiting := func(blocked []*Guard) bool {
		waited := time.Since(began)
		return ctx.Err() == nil && waited < wait && slices.ContainsFunc(blocked, func(h *Guard) bool {
			return h.claim.err == nil && (!h.claim.foreign() || waited < foreignWait)
		})
	}
	var announce sync.Once
	for blocked := try(hosts); worthWaiting(blocked); blocked = try(hosts) {
		announce.Do(func() {
			fleet.Progress.Warn(fmt.Sprintf("waiting up to %v for %s; %s: %s", wait, hostlist.Fold(namesOf(blocked)), blocked[0].On.Name, blocked[0].Barred))
		})
		releaseAll(hosts)
		for worthWaiting(blocked) {
			// Chance parts two runs that began together.
			_ = clock.Sleep(ctx, min(500*time.Millisecond+rand.N(2*time.Second), wait-time.Since(began))) // worthWaiting looks at ctx.
			watched := blocked
			blocked = try(watched)
			releaseAll(watched)
		}
	}
}

// findBlocked bars the hosts whose claims met an obstacle, and returns them.
func findBlocked(hosts []*Guard) (blocked []*Guard) {
	ours := map[string]bool{}
	for _, h := range hosts {
		if id := h.claim.answer.Text("id"); id != "" && h.claim.answer.Text("state") == "held" {
			ours[id] = true
		}
	}
	for _, h := range hosts {
		if h.Barred = h.claim.obstacle(ours); h.Barred != "" {
			blocked = append(blocked, h)
		}
	}
	return blocked
}
