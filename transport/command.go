// Package transport runs commands on hosts and moves files to and from them,
// over SSH or on the local machine. Hosts need a POSIX sh and coreutils.
package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"time"

	"rdmarun/transport/shell"
)

// Command is a script for a host's sh.
type Command struct {
	// Script may have any length, but bulk goes in Stdin. Values go into it through
	// Quote. It is not shown in the host's process list.
	Script string
	// Functions are lines of definitions that go ahead of Script. Steps that share a round trip send them once.
	Functions string
	// Stdin is the script's input, which is otherwise empty.
	Stdin []byte
	// Environment adds variables, as NAME=value.
	Environment []string
	Become      Become
	// Timeout, if set, ends the script's whole process group. The host enforces
	// it too, so it holds if the control machine dies.
	Timeout time.Duration
	// Brief lets the host start the script more cheaply, as a subshell. Such a script must not use $$, SIGINT, traps,
	// exec or the descriptors 4 and 5, signal its process group, or leave anything running. It is ended like any other.
	// With a Timeout it has a shell of its own, and only the last rule holds.
	Brief bool
	// Tidy says that a brief script exits only to fail, and leaves nothing in its shell but variables. Such steps need no subshell each.
	Tidy bool
	// MostBytes, if set, is how much of the standard output is kept.
	MostBytes int
	// Stdout and Stderr, if set, receive the outputs as they come, in place of the Result.
	Stdout, Stderr io.Writer
}

// Become names the user to act as, through sudo. The zero value is the login user.
type Become struct {
	User, Password string
	// Program and Flags, if set, stand in for "sudo" and "-H".
	Program, Flags string
}

// Check finds what is wrong with Program and Flags.
func (b Become) Check() error {
	_, err := shell.Sudo(b).Words()
	return err
}

// Result is what a command left. With an error, it holds the output so far.
type Result struct {
	Stdout, Stderr []byte
	// Status is the exit status: 128+n after signal n, and -1 if there is none.
	Status int
	// Truncated is set if a stream was cut at 16 MiB, or at MostBytes.
	Truncated bool
}

var (
	// ErrUnreachable marks a host that could not be connected to, or was lost.
	ErrUnreachable = errors.New("unreachable")
	// ErrTimeout marks a command that outlasted its Timeout.
	ErrTimeout = errors.New("timed out")
	// ErrNoStatus marks a command that gave no exit status though its host answers:
	// sudo refused it, it could not be sent, or its shell was killed.
	ErrNoStatus = errors.New("the command gave no exit status")
)

// markedError is an error that matches mark and keeps its own words.
type markedError struct {
	error
	mark error
}

func (m markedError) Unwrap() []error { return []error{m.error, m.mark} }

// Quote returns words as sh text that means exactly those words.
func Quote(words ...string) string { return shell.Quote(words...) }

const (
	longestScript = 100 << 10 // Linux allows 128 KiB for one environment variable
	longestOutput = 16 << 20
	// backstopDelay lets the control machine end a late command first, and gently.
	backstopDelay = 2 * time.Second
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

func (c Command) check() error {
	for _, setting := range c.Environment {
		if name, _, _ := strings.Cut(setting, "="); !variableName.MatchString(name) {
			return fmt.Errorf("%q cannot be the name of an environment variable", name)
		}
	}
	switch exports := c.exports(); {
	case len(exports) > longestScript:
		return fmt.Errorf("the command's environment is %d bytes; the limit is %d", len(exports), longestScript)
	case strings.Contains(exports, "\x00") || strings.Contains(c.Script, "\x00"):
		return errors.New("a command cannot hold a NUL byte")
	}
	return nil
}

func (c Command) exports() string {
	var script strings.Builder
	for _, setting := range c.Environment {
		name, text, _ := strings.Cut(setting, "=")
		script.WriteString("export " + name + "=" + Quote(text) + "; ")
	}
	return script.String()
}

// forShell sends a script ahead of its input, if it is too long to travel in the environment.
func (c Command) forShell(sh *shell.Shell) shell.Command {
	exports, script := c.exports(), c.Functions+c.Script
	if len(exports)+len(script) <= longestScript || c.Brief && c.Timeout == 0 && sh.RunsBrief() {
		return shell.Command{Script: exports + script, Stdin: c.Stdin, Brief: c.Brief}
	}
	reader := "cat"
	if len(c.Stdin) > 0 {
		// Only single bytes are sure to leave the rest of the input unread.
		reader = fmt.Sprintf("dd ibs=1 obs=65536 count=%d 2>/dev/null", len(script))
	}
	return shell.Command{
		Script: `rdmarun_script=$(` + reader + `) || exit; ` + exports + `eval "unset rdmarun_script; $rdmarun_script"`,
		Stdin:  slices.Concat([]byte(script), c.Stdin),
	}
}

func (c Command) runOn(ctx context.Context, sh *shell.Shell) (Result, error) {
	if err := c.check(); err != nil {
		return Result{Status: -1}, markedError{err, ErrNoStatus}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stdout, stderr := &shell.Capture{Limit: cmp.Or(c.MostBytes, longestOutput)}, &shell.Capture{Limit: longestOutput}
	command := c.forShell(sh)
	command.Stdout, command.Stderr = stdout, stderr
	stream := &abortingWriter{to: c.Stdout, abort: cancel}
	if c.Stdout != nil {
		command.Stdout = stream
	}
	errStream := &abortingWriter{to: c.Stderr, abort: cancel}
	if c.Stderr != nil {
		command.Stderr = errStream
	}
	if c.Timeout > 0 {
		command.Backstop = c.Timeout + backstopDelay
		timer := time.AfterFunc(c.Timeout, func() { cancel(fmt.Errorf("%w after %v", ErrTimeout, c.Timeout)) })
		defer timer.Stop()
	}
	status, err := sh.Run(ctx, command)
	if errors.Is(err, shell.ErrEnded) {
		err = markedError{err, ErrNoStatus}
	}
	result := Result{Stdout: stdout.Data, Stderr: stderr.Data, Status: status, Truncated: stdout.Truncated || stderr.Truncated}
	return result, cmp.Or(stream.err, errStream.err, err)
}

// abortingWriter ends the command when its output has nowhere to go.
type abortingWriter struct {
	to    io.Writer
	abort func(error)
	err   error
}

func (w *abortingWriter) Write(data []byte) (int, error) {
	if w.err == nil {
		if _, w.err = w.to.Write(data); w.err != nil {
			w.abort(w.err)
		}
	}
	return len(data), w.err
}

// failure returns nil for a script that succeeded, and otherwise what it said.
func (r Result) failure() error {
	if r.Status == 0 {
		return nil
	}
	said := cmp.Or(strings.TrimSpace(string(r.Stderr)), strings.TrimSpace(string(r.Stdout)), fmt.Sprintf("exit status %d", r.Status))
	return errors.New(shellPlace.ReplaceAllString(said[max(0, len(said)-4000):], ""))
}

// shellPlace is how sh starts a complaint: with a line of a script the user never sees.
var shellPlace = regexp.MustCompile(`(?m)^(/bin/sh|main): (eval: )?(line )?\d+: (eval: )?`)
