package module

import (
	"context"
	"errors"
	"slices"

	"rdmarun/transport"
)

// Turn is one item's part in Overlap. The nil Turn is that of a call that runs by itself.
type Turn struct {
	window *window
	item   int

	next  func() (struct{}, bool)
	stop  func()
	yield func(struct{}) bool

	question *transport.Command
	answer   *transport.Outcome
	// doubts counts what the item has read and no condition vouches for. That drops it if it follows a change.
	doubts           int
	planned, follows bool
	// after is how many steps of the queue the item's result rests on.
	after int
	// alone is set once the item talks to the host by itself.
	alone, finished, dropped bool
}

// errDropped ends an item that will be run again. Nobody sees it.
var errDropped = errors.New("the item must wait for those before it")

func (t *Turn) resume() {
	if _, waits := t.next(); !waits {
		t.finished = true
	}
}

// wait returns the answer that the window brings, if any.
func (t *Turn) wait() (answer *transport.Outcome, err error) {
	if t.answer = nil; !t.yield(struct{}{}) || t.dropped {
		return nil, errDropped
	}
	return t.answer, nil
}

// Due drops the item unless all before it have ended.
func (t *Turn) Due() error {
	if t == nil {
		return nil
	}
	if t.dropped = t.dropped || t.item != t.window.kept; t.dropped {
		return errDropped
	}
	return nil
}

// Alone is Due for an item that goes on to do what the later ones cannot foresee.
func (t *Turn) Alone() error {
	if err := t.Due(); err != nil || t == nil {
		return err
	}
	t.alone, t.window.closed = true, t.window.looked
	return nil
}

// Shares reports whether the item's steps go to the host with those of other items.
func (t *Turn) Shares() bool { return t != nil && !t.alone && !t.dropped }

// LooksAhead reports whether the item's next Look may be answered before earlier items have made their changes.
func (t *Turn) LooksAhead() bool { return t.Shares() && t.question == nil }

// Doubt says that the item reads something, other than by Look, that an earlier item may be about to change.
func (t *Turn) Doubt() {
	if t.Shares() {
		t.doubts++
	}
}

// Follows reports whether earlier items have changes queued.
func (t *Turn) Follows() bool { return t.Shares() && t.follows }

// Assume gives the condition, as in transport.Step, under which the answer to Look, or what was doubted, still holds.
// Without one, an item that Follows is dropped. The empty condition always holds.
func (t *Turn) Assume(condition string) {
	if t.doubts--; condition != "" {
		t.window.queue = append(t.window.queue, &queued{Step: transport.Step{Condition: condition}})
	}
}

// Queued counts the steps that the items have queued so far.
func (t *Turn) Queued() int { return len(t.window.queue) }

// Memo is shared by the items that overlap.
func (t *Turn) Memo() *Memo { return &t.window.memo }

// Look is Run for a brief command that changes nothing. In a loop, an item's first may be answered early: see Turn.Assume.
func (h *Host) Look(ctx context.Context, command transport.Command) (transport.Result, error) {
	t := h.Turn
	if t.LooksAhead() && t.window.host == nil {
		t.window.host = h
	}
	if !t.LooksAhead() || t.window.host.Conn != h.Conn || t.window.host.Become != h.Become {
		return h.Run(ctx, command)
	}
	t.question = new(h.completedCommand(command))
	t.doubts++
	answer, err := t.wait()
	if err != nil {
		return transport.Result{Status: -1}, err
	}
	return answer.Result, answer.Err
}

// Change takes a step that, if it succeeds, is the last thing that the module asks of the host.
func (h *Host) Change(ctx context.Context, step transport.Step) (transport.Result, error) {
	return h.change(ctx, step, nil)
}

// Amend is Change for a step that both does together with the last one queued. If that fails, it must have changed nothing.
func (h *Host) Amend(ctx context.Context, step, both transport.Step) (transport.Result, error) {
	return h.change(ctx, step, &both)
}

func (h *Host) change(ctx context.Context, step transport.Step, both *transport.Step) (transport.Result, error) {
	if t := h.Turn; t.Shares() && t.planned && (!t.follows || t.doubts == 0) {
		w := t.window
		if both == nil {
			both, w.queue = &step, append(w.queue, &queued{})
		}
		last := w.queue[len(w.queue)-1]
		last.Step, last.owners = h.completedStep(*both), append(last.owners, t)
		answer, err := t.wait()
		if t.alone = true; err != nil {
			return transport.Result{Status: -1}, err
		} else if answer != nil {
			return answer.Result, answer.Err
		}
	}
	if step.Push == nil {
		return h.Run(ctx, *step.Command)
	}
	_, err := h.Push(ctx, *step.Push)
	return transport.Result{}, err
}

func (h *Host) completedStep(step transport.Step) transport.Step {
	if step.Push != nil {
		return transport.Step{Push: new(h.completed(*step.Push))}
	}
	return transport.Step{Command: new(h.completedCommand(*step.Command))}
}

func (h *Host) completedCommand(command transport.Command) transport.Command {
	command.Become, command.Environment = h.Become, slices.Concat(h.Environment, command.Environment)
	return command
}

// Lock is Memo.Lock for a lock that is held during a Change.
func (h *Host) Lock(ctx context.Context, key string) (release func(), err error) {
	if t := h.Turn; t.Shares() {
		// Items that overlap hold their locks together, and wait for none, lest two hosts wait for each other.
		if lock := h.Memo.lock(key); t.window.locks[key] != nil || lock.TryAcquire(1) {
			t.window.locks[key] = func() { lock.Release(1) }
			return func() {}, nil
		}
	}
	if err := h.Turn.Alone(); err != nil {
		return nil, err
	}
	return h.Memo.Lock(ctx, key)
}
