// Package shell keeps one sh running on a host and runs commands through it,
// one at a time, each in a single round trip. driver.sh is the host's side.
package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Process is a running /bin/sh that reads commands from its standard input.
type Process struct {
	Stdin          io.WriteCloser
	Stdout, Stderr io.Reader
	// Release frees the process's streams without killing it.
	Release func()
	// Pulse, if set, is how often the shell is sent a blank. sshd's ChannelTimeout
	// would take a silent command for an abandoned session, and so end it.
	Pulse time.Duration
}

// ErrEnded means that the shell, or the connection to it, is gone.
var ErrEnded = errors.New("the shell ended")

// Shell is a started shell. It is not safe for concurrent use.
type Shell struct {
	process        Process
	stdout, stderr *stream
	input          chan io.Reader
	endInput       func()
	farewell       string
	spent          bool
	pid            int
	// runsBrief is set if the driver can tell a subshell's processes from others.
	runsBrief bool
	// leftover goes ahead of the next text, which spares both ends a message.
	leftover string
	// takesBlanks is set while the input is read as sh text, and not as a password or a file.
	takesBlanks atomic.Bool
}

func attach(process Process) *Shell {
	s := &Shell{
		process:  process,
		stdout:   newStream(process.Stdout),
		stderr:   newStream(process.Stderr),
		input:    make(chan io.Reader, 8),
		farewell: newMarker(),
	}
	s.endInput = sync.OnceFunc(func() { close(s.input) })
	go s.feed()
	return s
}

// feed makes all writes, since they block while a host is frozen.
func (s *Shell) feed() {
	stdin := s.process.Stdin
	defer stdin.Close()
	pulse := time.Tick(s.process.Pulse)
	for err := error(nil); err == nil; {
		select {
		case text, open := <-s.input:
			if !open {
				return
			}
			_, err = io.Copy(stdin, text)
		case <-pulse:
			if s.takesBlanks.Load() {
				_, err = io.WriteString(stdin, " ")
			}
		}
	}
}

// send queues sh text. The braces keep a line that is cut short from running.
func (s *Shell) send(text string) {
	if !s.spent {
		s.input <- strings.NewReader("{ " + s.leftover + text + "\n}\n")
		s.leftover = ""
	}
}

// PID returns the id of the shell's process on its host.
func (s *Shell) PID() int { return s.pid }

// RunsBrief reports whether a brief command runs as a subshell, whose script may have any length.
func (s *Shell) RunsBrief() bool { return s.runsBrief }

// Usable reports whether the shell can take another command.
func (s *Shell) Usable() bool {
	select {
	case <-s.stdout.ended:
		return false
	default:
		return !s.spent
	}
}

// Command is a script to run, with its streams.
type Command struct {
	Script string
	Stdin  []byte
	// Backstop, if set, is when the host kills the command unasked.
	Backstop time.Duration
	// Brief marks a command that leaves nothing running. Without a Backstop it runs as a subshell.
	Brief          bool
	Stdout, Stderr io.Writer
}

// Run runs command and returns its exit status. If ctx ends first, it ends the command's
// process group, and the shell with it.
func (s *Shell) Run(ctx context.Context, command Command) (int, error) {
	if !s.Usable() {
		return -1, ErrEnded
	}
	marker := newMarker()
	outEnd, errEnd := s.stdout.expect(marker, command.Stdout), s.stderr.expect(marker, command.Stderr)
	var trailer string
	var ok bool
	if command.Brief && command.Backstop == 0 && s.runsBrief {
		s.send(fmt.Sprintf("rr_run_brief %s %s %s", marker, Quote(command.Script), QuoteBytes(command.Stdin)))
		trailer, ok = s.awaitBrief(ctx, outEnd)
	} else {
		s.send(fmt.Sprintf("rr_run %s %.0f %s %s %t", marker, math.Ceil(command.Backstop.Seconds()), Quote(command.Script), QuoteBytes(command.Stdin), command.Brief))
		trailer, ok = s.stdout.await(outEnd, ctx.Done())
	}
	if ok {
		_, ok = s.stderr.await(errEnd, ctx.Done())
	}
	number, held := strings.CutSuffix(trailer, " held")
	status, err := strconv.Atoi(number)
	if !ok || err != nil {
		return -1, s.fail(ctx)
	}
	if held {
		s.Close()
	}
	return status, nil
}

// awaitBrief asks now and then whether the command was killed, since nothing on the host waits for it.
func (s *Shell) awaitBrief(ctx context.Context, end <-chan string) (trailer string, ok bool) {
	for {
		moment, cancel := context.WithTimeout(ctx, time.Second)
		trailer, ok = s.stdout.await(end, moment.Done())
		cancel()
		if ok || ctx.Err() != nil {
			return trailer, ok
		}
		if !s.Usable() {
			return s.stdout.await(end, nil)
		}
		if len(s.input) == 0 {
			s.send("rr_poll")
		}
	}
}

// fail stops the shell and says why a request got no answer.
func (s *Shell) fail(ctx context.Context) error {
	cause := context.Cause(ctx)
	s.Stop()
	if cause != nil {
		return cause
	}
	return ErrEnded
}

// RemoveOnExit names the files and folders that the host removes if the shell ends.
// From the next command on, they take the place of those named before.
func (s *Shell) RemoveOnExit(paths ...string) {
	s.leftover = "rr_leftover=" + Quote(Quote(paths...)) + "\n"
}

// Receive writes data to the file at path. It uses up the shell.
func (s *Shell) Receive(ctx context.Context, path string, data io.Reader) error {
	defer s.Close()
	s.takesBlanks.Store(false)
	ready, done := newMarker(), newMarker()
	stderr := &Capture{Limit: 4 << 10}
	errEnd := s.stderr.expect(done, stderr)
	isReady := s.stdout.expect(ready, io.Discard)
	s.send(fmt.Sprintf(`printf '\036%s\n'; cat 2>&4 >%s; printf '\036%s%%s\n' $? >&4; exit`, ready, Quote(path), done))
	// sh reads ahead, so the data must not arrive before cat is about to start.
	if _, ok := s.stdout.await(isReady, ctx.Done()); !ok {
		return s.fail(ctx)
	}
	s.input <- data
	s.endInput()
	status, ok := s.stderr.await(errEnd, ctx.Done())
	if !ok {
		s.Close()
		return s.fail(ctx)
	}
	if status != "0" {
		return errors.New(strings.TrimSpace(string(stderr.Data)))
	}
	return nil
}

// Stop ends the shell, and waits until the host has cleaned up or stops answering.
func (s *Shell) Stop() {
	const longestSilence, longestWait = 5 * time.Second, 30 * time.Second
	s.stdout.abandon()
	s.stderr.abandon()
	if s.spent {
		return
	}
	defer s.Close()
	ctx, cancel := context.WithTimeout(context.Background(), longestWait)
	defer cancel()
	silence := time.AfterFunc(longestSilence, cancel)
	defer silence.Stop()
	gone := s.stdout.expect(s.farewell, writerFunc(func() { silence.Reset(longestSilence) }))
	s.endInput()
	s.stdout.await(gone, ctx.Done())
}

// Close ends the shell without waiting.
func (s *Shell) Close() {
	if !s.spent {
		s.spent = true
		s.endInput()
		go s.process.Release()
	}
}

// writerFunc is called for each write, whose data it drops.
type writerFunc func()

func (f writerFunc) Write(data []byte) (int, error) {
	f()
	return len(data), nil
}
