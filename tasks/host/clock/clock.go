// Package clock helps modules to wait.
package clock

import (
	"context"
	"time"
)

// Seconds returns the duration that an argument gives. One too long to hold becomes a century.
func Seconds[N int | float64](n N) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(float64(n), century) * float64(time.Second))
}

// Sleep waits for length, or returns ctx's error once that is done.
func Sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

// Poll calls try until it is done or fails, with pauses that double from first
// to longest. It also ends, without an error, once limit has passed.
func Poll(ctx context.Context, limit, first, longest time.Duration, try func() (done bool, err error)) error {
	deadline := time.Now().Add(limit)
	for pause := first; ; pause = min(2*pause, longest) {
		if done, err := try(); done || err != nil || time.Now().After(deadline) {
			return err
		}
		if err := Sleep(ctx, pause); err != nil {
			return err
		}
	}
}
