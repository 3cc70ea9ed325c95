package run

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"rdmarun/internal/record"
	"rdmarun/playbooks/load"
	"rdmarun/playbooks/scope"
)

// stretch is a part of a play that each host goes through at its own pace, in a
// goroutine of its own. Only the one that holds the baton touches the state of
// the run, and it lets go only to wait and while its job runs.
type stretch struct {
	baton sync.Mutex
	// forks is nil where a host keeps its fork for the whole stretch.
	forks     slots
	throttles map[*load.Task]slots
	included  map[*load.Body]bool
	finished  record.Interleaving
}

// slots bounds how many hosts do something at once. nil is no bound.
type slots chan struct{}

func (s slots) take() (giveBack func()) {
	if s == nil {
		return func() {}
	}
	s <- struct{}{}
	return func() { <-s }
}

// freely runs steps with the hosts apart, except where they must meet.
func (b *batch) freely(ctx context.Context, steps []load.Step, hosts []*host, within frame) {
	for len(steps) > 0 {
		meeting := slices.IndexFunc(steps, b.Meets)
		if meeting < 0 {
			b.apart(ctx, steps, hosts, within)
			return
		}
		b.apart(ctx, steps[:meeting], hosts, within)
		b.inStep(ctx, steps[meeting:meeting+1], hosts, within)
		steps = steps[meeting+1:]
	}
}

func (b *batch) apart(ctx context.Context, steps []load.Step, hosts []*host, within frame) {
	s := &stretch{forks: make(slots, b.plan.Settings.Forks), throttles: map[*load.Task]slots{}, included: map[*load.Body]bool{}}
	var pins slots
	if b.Strategy == load.HostPinned {
		pins, s.forks = s.forks, nil
	}
	var group sync.WaitGroup
	for _, h := range hosts {
		own := within
		own.stretch, own.concerned = s, []*host{h}
		unpin := pins.take()
		group.Go(func() {
			defer unpin()
			s.baton.Lock()
			defer s.baton.Unlock()
			b.inStep(ctx, steps, []*host{h}, own)
		})
	}
	group.Wait()
	for _, task := range s.finished.Take() {
		slices.SortFunc(task.Results, func(x, y record.TaskResult) int { return cmp.Compare(b.hosts[x.Host].entry, b.hosts[y.Host].entry) })
		b.record.Tasks = append(b.record.Tasks, task)
	}
}

// aside lets the other hosts go on during work, if hosts are apart.
func (s *stretch) aside(work func()) {
	if s != nil {
		s.baton.Unlock()
		defer s.baton.Lock()
	}
	work()
}

// admits reports whether the play has yet to take in an included body's roles and handlers.
func (s *stretch) admits(body *load.Body) bool {
	if s == nil {
		return true
	}
	known := s.included[body]
	s.included[body] = true
	return !known
}

// beginCleaning keeps an abort from cutting into an always section.
func (h *host) beginCleaning() (end func()) {
	h.cleaning++
	return func() {
		h.cleaning--
		if cause := h.postponed; cause != nil {
			h.postponed = nil
			h.follow(*cause)
		}
	}
}

// taskAlone is task for a host that goes at its own pace.
func (b *batch) taskAlone(ctx context.Context, task *load.Task, h *host, within frame) *turn {
	s := within.stretch
	if _, known := s.throttles[task]; !known {
		s.throttles[task] = nil
		reader := scope.Reader{Evaluator: b.scopeOf(task, h).Evaluator()}
		if most := reader.Count(task.Throttle, 0); most > 0 {
			s.throttles[task] = make(slots, most)
		}
	}
	throttle := s.throttles[task]
	var unthrottle, unfork func()
	s.aside(func() { unthrottle, unfork = throttle.take(), s.forks.take() })
	defer unthrottle()
	defer unfork()
	// The play may have ended while the host waited.
	switch {
	case h.failure != nil:
		h.settle(h.failure)
		return &turn{}
	case ctx.Err() != nil:
		h.cut(interrupted)
		return &turn{}
	case !h.running():
		return &turn{}
	}
	t := b.begin(task, []*host{h}, within)
	j := t.jobOf(h, callAlone)
	s.aside(func() { t.perform(ctx, 0, j) })
	t.finish()
	return t
}
