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

// freeSection is a part of a play that each host goes through at its own pace, in a
// goroutine of its own. Only the one that holds the mutex touches the state of
// the run, and it lets go only to wait and while its task runs.
type freeSection struct {
	mutex sync.Mutex
	// forks is nil where a host keeps its fork for the whole section.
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

// runFree runs steps with the hosts apart, except where they must meet.
func (b *batch) runFree(ctx context.Context, steps []load.Step, hosts []*host, within frame) {
	for len(steps) > 0 {
		meeting := slices.IndexFunc(steps, b.IsBarrier)
		if meeting < 0 {
			b.runFreeSection(ctx, steps, hosts, within)
			return
		}
		b.runFreeSection(ctx, steps[:meeting], hosts, within)
		b.runLinear(ctx, steps[meeting:meeting+1], hosts, within)
		steps = steps[meeting+1:]
	}
}

func (b *batch) runFreeSection(ctx context.Context, steps []load.Step, hosts []*host, within frame) {
	s := &freeSection{forks: make(slots, b.plan.Settings.Forks), throttles: map[*load.Task]slots{}, included: map[*load.Body]bool{}}
	var pins slots
	if b.Strategy == load.HostPinned {
		pins, s.forks = s.forks, nil
	}
	b.runtimeVars.Concurrent = true
	defer func() { b.runtimeVars.Concurrent = false }()
	var group sync.WaitGroup
	for _, h := range hosts {
		own := within
		own.section, own.concerned = s, []*host{h}
		unpin := pins.take()
		group.Go(func() {
			defer unpin()
			s.mutex.Lock()
			defer s.mutex.Unlock()
			b.runLinear(ctx, steps, []*host{h}, own)
		})
	}
	group.Wait()
	for _, task := range s.finished.Take() {
		slices.SortFunc(task.Results, func(x, y record.TaskResult) int { return cmp.Compare(b.hosts[x.Host].entry, b.hosts[y.Host].entry) })
		b.record.Tasks = append(b.record.Tasks, task)
	}
}

// unlocked lets the other hosts go on during work, if hosts are apart.
func (s *freeSection) unlocked(work func()) {
	if s != nil {
		s.mutex.Unlock()
		defer s.mutex.Lock()
	}
	work()
}

// firstInclude reports whether the play has yet to take in an included body's roles and handlers.
func (s *freeSection) firstInclude(body *load.Body) bool {
	if s == nil {
		return true
	}
	known := s.included[body]
	s.included[body] = true
	return !known
}

// enterAlways keeps an abort from cutting into an always section.
func (h *host) enterAlways() (end func()) {
	h.alwaysDepth++
	return func() {
		h.alwaysDepth--
		if cause := h.postponed; cause != nil {
			h.postponed = nil
			h.shareFailure(*cause)
		}
	}
}

// freeTask is task for a host that goes at its own pace.
func (b *batch) freeTask(ctx context.Context, task *load.Task, h *host, within frame) *taskRun {
	s := within.section
	if _, known := s.throttles[task]; !known {
		s.throttles[task] = nil
		reader := scope.Reader{Evaluator: b.scopeOf(task, h).Evaluator()}
		if most := reader.Count(task.Throttle, 0); most > 0 {
			s.throttles[task] = make(slots, most)
		}
	}
	throttle := s.throttles[task]
	var unthrottle, unfork func()
	s.unlocked(func() { unthrottle, unfork = throttle.take(), s.forks.take() })
	defer unthrottle()
	defer unfork()
	// The play may have ended while the host waited.
	switch {
	case h.failure != nil:
		h.recordFailure(h.failure)
		return &taskRun{}
	case ctx.Err() != nil:
		h.markCutShort(interrupted)
		return &taskRun{}
	case !h.running():
		return &taskRun{}
	}
	t := b.begin(task, []*host{h}, within)
	ht := t.onHost(h, t.callAlone)
	s.unlocked(func() { t.perform(ctx, 0, ht) })
	t.finish()
	return t
}
