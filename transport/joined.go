package transport

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"strings"

	"rdmarun/internal/lists"
)

// longestJoined bounds what the host's sh holds in memory.
const longestJoined = 512 << 10

// joined is one script of several steps, which marks both outputs at the end of each.
type joined []part

type part struct {
	Command
	condition string
	push      *staging
}

// sharedExports returns the steps' environment, if they can all run in one shell.
// Pushes can only with each other, since they leave their umask.
func (j joined) sharedExports() (exports string, shared bool) {
	scripts := lists.Filter(j, func(p part) bool { return p.Script != "" })
	if !slices.ContainsFunc(scripts, func(p part) bool { return p.push == nil }) {
		return "", true
	}
	if slices.ContainsFunc(scripts, func(p part) bool { return !p.Tidy || !slices.Equal(p.Environment, scripts[0].Environment) }) {
		return "", false
	}
	return scripts[0].exports(), true
}

// script exits with the status of the first step that fails, or with 0 at an unmet condition.
func (j joined) script(mark string) string {
	var text strings.Builder
	exports, shared := j.sharedExports()
	fmt.Fprintf(&text, "%s rr_step() { printf %s >&2; printf %[2]s; }\n", exports, mark)
	for _, functions := range lists.Distinct(lists.Map(j, func(p part) string { return p.Functions })) {
		text.WriteString(functions)
	}
	for _, p := range j {
		if p.condition != "" {
			text.WriteString("{ " + p.condition + "\n} >/dev/null 2>&1 || exit 0\n")
		}
		switch {
		case p.Script == "":
		case shared:
			text.WriteString("{ " + p.Script + "\n} || exit\n")
		default:
			text.WriteString("( " + p.exports() + p.Script + "\n) || exit\n")
		}
		text.WriteString("rr_step\n")
	}
	return text.String()
}

func (j joined) runOn(ctx context.Context, holder *session) (outcomes []Outcome, err error) {
	holder.RemoveOnExit(stagedPaths(lists.Filter(lists.Map(j, func(p part) *staging { return p.push }), func(s *staging) bool { return s != nil }))...)
	mark := rand.Text()
	rest, err := Command{Script: j.script(mark), Brief: true, MostBytes: math.MaxInt}.runOn(ctx, holder.Shell)
	for _, p := range j {
		var outcome Outcome
		var ended bool
		outcome.Stdout, rest.Stdout, ended = bytes.Cut(rest.Stdout, []byte(mark))
		outcome.Stderr, rest.Stderr, _ = bytes.Cut(rest.Stderr, []byte(mark))
		if ended {
			outcomes = append(outcomes, outcome)
			continue
		}
		if outcome.Status = rest.Status; err != nil || rest.Status == 0 {
			break
		}
		if p.push != nil {
			outcome = Outcome{Err: fmt.Errorf("sending %s: %w", p.push.Path, p.push.outcome(outcome.Result))}
			holder.Stop()
		}
		return append(outcomes, outcome), nil
	}
	return outcomes, err
}
