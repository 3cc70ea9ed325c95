package module

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"rdmarun/transport"
)

// window is a run of a loop's items that share their round trips. Each item is a
// coroutine that runs the module as always, and waits where it would ask the host.
//
// First all items look at the host together. Then each plans in order, and its change
// is queued behind a condition that what it saw is still so. The host takes the queue
// up to the first failure or unmet condition. The items from there on have changed
// nothing, and are dropped, to be run again.
type window struct {
	turns []*Turn
	// keep is told of each item that stands, in order, and says whether the loop goes on. kept counts them.
	keep func(item int) bool
	kept int
	// host gives the connection and the user of all shared steps.
	host   *Host
	looked bool
	queue  []*queued
	// taken counts the steps of the queue that the host has taken.
	taken int
	// closed is set once no further item may plan, and over once none may be kept.
	closed, over bool
	locks        map[string]func()
	memo         Memo
}

// queued is a step, with the items whose change it makes.
type queued struct {
	transport.Step
	owners []*Turn
}

// Overlap runs up to count items of a loop, with the results and the order of changes that they would have
// one after another. run must give its Turn to the module's Host. keep is called for each item that
// stands, in order, and the others must be run again. An error is the lot of the first of those.
func Overlap(ctx context.Context, count int, run func(item int, turn *Turn), keep func(item int) (more bool)) error {
	w := &window{keep: keep, locks: map[string]func(){}}
	defer w.release()
	for item := 0; item < count && !w.over; item++ {
		t := &Turn{window: w, item: item}
		t.next, t.stop = iter.Pull(func(yield func(struct{}) bool) {
			t.yield = yield
			run(item, t)
		})
		w.turns = append(w.turns, t)
		if t.resume(); t.dropped {
			break
		}
		w.settle()
	}
	if err := w.look(ctx); err != nil {
		return err
	}
	w.plan()
	return w.change(ctx)
}

// settle keeps the items whose results no longer rest on anything.
func (w *window) settle() {
	for ; !w.over && w.kept < len(w.turns); w.kept++ {
		t := w.turns[w.kept]
		if !t.finished || t.dropped || t.after > w.taken {
			return
		}
		w.over = !w.keep(t.item)
	}
}

// look asks the host each different question once.
func (w *window) look(ctx context.Context) error {
	var steps []transport.Step
	positions, asked := map[string]int{}, map[*Turn]int{}
	for _, t := range w.turns[w.kept:] {
		if t.question == nil || t.dropped {
			continue
		}
		key := fmt.Sprintf("%q %s", t.question.Environment, t.question.Script)
		if _, known := positions[key]; !known {
			positions[key], steps = len(steps), append(steps, transport.Step{Command: t.question})
		}
		asked[t] = positions[key]
	}
	if w.looked = true; len(steps) == 0 {
		return nil
	}
	outcomes, err := w.host.Conn.RunAll(ctx, w.host.Become, steps)
	for t, position := range asked {
		if t.dropped = position >= len(outcomes); !t.dropped {
			t.answer = &outcomes[position]
		}
	}
	return err
}

func (w *window) plan() {
	for _, t := range w.turns[w.kept:] {
		if w.closed || w.over || t.dropped {
			t.dropped, w.closed = true, true
			continue
		}
		t.follows, t.planned = len(w.queue) > 0, true
		t.resume()
		t.dropped = t.dropped || t.follows && t.doubts > 0
		t.after, w.closed = len(w.queue), w.closed || t.dropped
		if !w.closed {
			w.settle()
		} else if !t.dropped {
			w.keepLast(t)
		}
	}
}

// keepLast keeps an item that used the host by itself, which outdates what the later ones saw.
func (w *window) keepLast(t *Turn) {
	for _, later := range w.turns[t.item+1:] {
		later.dropped = true
	}
	w.settle()
}

func (w *window) change(ctx context.Context) error {
	if len(w.queue) == 0 {
		return nil
	}
	steps := make([]transport.Step, len(w.queue))
	for i, q := range w.queue {
		steps[i] = q.Step
	}
	outcomes, err := w.host.Conn.RunAll(ctx, w.host.Become, steps)
	for i, outcome := range outcomes {
		owners := w.queue[i].owners
		if outcome.Failed() && len(owners) == 0 {
			break // The shell was killed before it had tested the condition.
		}
		if w.taken++; outcome.Failed() {
			// What several items did as one is not the first one's failure: that tries by itself, unless the step may have been taken.
			if len(owners) == 1 || errors.Is(outcome.Err, transport.ErrUnreachable) || errors.Is(outcome.Err, transport.ErrNoStatus) {
				owners[0].answer = &outcome
			}
			owners[0].resume()
			w.keepLast(owners[0])
			break
		}
		for _, t := range owners {
			t.answer = &outcome
			t.resume()
			w.settle()
		}
		w.settle()
	}
	return err
}

func (w *window) release() {
	for _, t := range w.turns {
		t.dropped = true
		t.stop()
	}
	for _, release := range w.locks {
		release()
	}
}
