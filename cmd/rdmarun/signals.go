package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// interruptible returns a context that the first signal ends, with the exit
// status as its cause. A second signal has its default effect; the hosts then
// clean up by themselves as their connections close.
func interruptible(parent context.Context, onSignal func()) (ctx context.Context, stop func()) {
	// With SIGPIPE caught, a closed pipe is a write error and the run goes on.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	hangups := make(chan os.Signal, 1)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(hangups, syscall.SIGHUP)
	}
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		defer signal.Stop(signals)
		var received os.Signal
		select {
		case received = <-signals:
		case received = <-hangups:
		case <-ctx.Done():
			return
		}
		number, _ := received.(syscall.Signal)
		onSignal()
		cancel(exitSignal + exitStatus(number))
		// timeout and similar programs signal a process and then its group, which is one request.
		time.Sleep(repeatGrace)
	}()
	return ctx, func() { cancel(nil) }
}

const repeatGrace = 500 * time.Millisecond

// limitTime returns a context that ends at the deadline, as a signal would end it.
// release reports whether it did.
func limitTime(parent context.Context, deadline time.Time, onLimit func()) (ctx context.Context, release func() (reached bool)) {
	if deadline.IsZero() {
		return parent, func() bool { return false }
	}
	ctx, cancel := context.WithCancel(parent)
	timer := time.AfterFunc(time.Until(deadline), func() {
		onLimit()
		cancel()
	})
	return ctx, func() bool {
		defer cancel()
		return !timer.Stop()
	}
}
