package shell

import (
	"context"
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

//go:embed driver.sh
var driverFile string

// driver has no comments or indentation, since bash reads its input a byte at a time.
var driver = regexp.MustCompile(`(?m)^\t*(#.*)?\n|^\t+`).ReplaceAllString(driverFile, "")

// Start turns a fresh sh into a Shell. Whatever the login's start-up files print
// is dropped. With terminal, sudo is given one.
func Start(ctx context.Context, process Process, sudo Sudo, terminal bool) (*Shell, error) {
	s := attach(process)
	err := s.become(ctx, sudo, terminal)
	if err == nil {
		err = s.startDriver(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.takesBlanks.Store(true)
	return s, nil
}

// startDriver waits for a marker on both outputs, so that no noise from the login is still on its way.
func (s *Shell) startDriver(ctx context.Context) error {
	ready := newMarker()
	said, stderr := &lastOutput{}, &lastOutput{}
	outEnd, errEnd := s.stdout.expect(ready, said), s.stderr.expect(ready, stderr)
	s.send(fmt.Sprintf("printf '\\036%[1]s\\n' >&2\nrr_farewell=%[2]s\n%[3]s\nprintf '\\036%[1]s%%s\\n' \"$$ $rr_group\"", ready, s.farewell, driver))
	trailer, ok := s.stdout.await(outEnd, ctx.Done())
	pid, group, _ := strings.Cut(trailer, " ")
	s.pid, _ = strconv.Atoi(pid)
	s.runsBrief = group != ""
	if ok {
		_, ok = s.stderr.await(errEnd, ctx.Done())
	}
	switch {
	case ok:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return s.startError(said, stderr)
}

// StartError means that the shell ended before it was ready.
type StartError struct {
	// Said is what it printed.
	Said string
	// prompted is set if a password had been asked for.
	prompted bool
}

func (e *StartError) Error() string {
	if e.Said == "" {
		return "the login gave no shell"
	}
	return "the login gave no shell: " + e.Said
}

func (e *StartError) Unwrap() error { return ErrEnded }

// handshake sends script and waits for the marker ready. It answers prompt once
// only, since every wrong try brings the account nearer to being locked.
func (s *Shell) handshake(ctx context.Context, script, ready, prompt, password string) error {
	said, stderr := &lastOutput{}, &lastOutput{}
	isReady, isPrompted := s.stdout.expect(ready, said), s.stderr.expect(prompt, stderr)
	defer s.stderr.abandon()
	s.send(fmt.Sprintf("echo %[1]s; echo %[1]s >&2; %[2]s", endOfNoise, script))
	for answered := false; ; answered = true {
		select {
		case <-isReady:
			return nil
		case <-isPrompted:
			if answered {
				return ErrWrongPassword
			}
			isPrompted = s.stderr.expect(prompt, stderr)
			s.input <- strings.NewReader(password + "\n")
		case <-s.stdout.ended:
			refusal := s.startError(said, stderr)
			refusal.prompted = answered
			return refusal
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (s *Shell) startError(said, stderr *lastOutput) *StartError {
	select {
	case <-s.stderr.ended:
	case <-time.After(time.Second):
	}
	s.stderr.abandon()
	text := stderr.text()
	if text == "" {
		text = said.text()
	}
	return &StartError{Said: text}
}

// endOfNoise is printed, by a shell that has started, to disown what the login printed.
const endOfNoise = "--rdmarun--"

// lastOutput keeps the end of what is written to it, where the reason for a failure is.
type lastOutput struct{ data []byte }

func (o *lastOutput) Write(data []byte) (int, error) {
	o.data = append(o.data, data...)
	o.data = o.data[max(0, len(o.data)-2<<10):]
	return len(data), nil
}

func (o *lastOutput) text() string {
	parts := strings.Split(string(o.data), endOfNoise)
	return strings.TrimSpace(parts[len(parts)-1])
}
