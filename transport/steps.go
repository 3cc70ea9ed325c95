package transport

import (
	"context"
)

// Step is one of several things to do in a row: a command or a push, a condition, or both.
type Step struct {
	// Condition is brief sh that must succeed for this step and the later ones to be taken.
	// It has no shell of its own, so it must not exit or change its shell's state.
	Condition string
	Command   *Command
	Push      *Push
}

// Outcome is how a Step went: a command's result, or a push's error.
type Outcome struct {
	Result
	Err error
}

// Failed reports whether the step ended its row.
func (o Outcome) Failed() bool { return o.Err != nil || o.Status != 0 }

// RunAll takes steps in order, as one user, up to the first that fails or whose condition does not hold.
// It returns the outcomes of those taken. Brief commands and small pushes share a round trip, and keep
// all their output. After an error, further steps may have been taken unseen.
func (c *Conn) RunAll(ctx context.Context, as Become, steps []Step) (outcomes []Outcome, err error) {
	for len(outcomes) < len(steps) {
		var more []Outcome
		var sent int
		err = c.holding(ctx, as, func(holder *session) (err error) {
			more, sent, err = c.runJoined(ctx, holder, steps[len(outcomes):])
			return err
		})
		if outcomes = append(outcomes, more...); err != nil || len(more) < sent || more[sent-1].Failed() {
			break
		}
	}
	return outcomes, err
}

// runJoined sends as many steps as can share a script, and at least one.
func (c *Conn) runJoined(ctx context.Context, holder *session, steps []Step) (outcomes []Outcome, sent int, err error) {
	var parts joined
	step := steps[0]
	for size := 0; len(parts) < len(steps) && size < longestJoined && (len(steps) > 1 || step.Condition != ""); {
		next, ok := c.partOf(holder, steps[len(parts)])
		if !ok {
			break
		}
		parts, size = append(parts, next), size+len(next.Script)
	}
	if len(parts) > 0 {
		outcomes, err = parts.runOn(ctx, holder)
		return outcomes, len(parts), explain(ctx, holder.link, err)
	}
	if step.Condition != "" {
		if outcomes, err = (joined{{condition: step.Condition}}).runOn(ctx, holder); len(outcomes) == 0 || err != nil {
			return nil, 1, explain(ctx, holder.link, err)
		}
	}
	var outcome Outcome
	if step.Push != nil {
		_, outcome.Err = c.send(ctx, c.newStaging(holder, *step.Push))
	} else {
		outcome.Result, outcome.Err = step.Command.runOn(ctx, holder.Shell)
		outcome.Err = explain(ctx, holder.link, outcome.Err)
	}
	return []Outcome{outcome}, 1, nil
}

// partOf fails for a step that needs a command of its own, if only to say what is wrong with it.
func (c *Conn) partOf(holder *session, step Step) (p part, ok bool) {
	p.condition = step.Condition
	switch command, push := step.Command, step.Push; {
	case push != nil && push.Differs && push.isPrinted():
		var err error
		p.push = c.newStaging(holder, *push)
		p.Command, err = p.push.inlineCommit()
		return p, err == nil
	case command == nil:
		return p, push == nil
	default:
		p.Command = *command
		return p, p.Brief && p.Timeout == 0 && p.Stdin == nil && p.Stdout == nil && p.Stderr == nil && p.check() == nil
	}
}
